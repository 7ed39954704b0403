// A table of times, with a row for each piece of work and a column for each subject.

const RUNS = 6;

export class Timings {
  rows = new Map();

  constructor(columns) {
    this.columns = columns;
  }

  /** Notes the time of the first run, and the median of five more. What `prepare` gives goes to `work`. */
  time = async (name, column, work, prepare = () => {}) => {
    const times = [];
    for (let run = 0; run < RUNS; run++) {
      const [prepared, start] = [await prepare(), performance.now()];
      await work(prepared);
      times.push(performance.now() - start);
    }
    const [first, ...rest] = times;
    const cells = this.rows.getOrInsertComputed(name, () => this.columns.map(() => []));
    cells[column].push({ first, median: rest.sort((a, b) => a - b)[rest.length >> 1] });
  };

  print() {
    const figure = (time) => (time < 10 ? time.toFixed(1) : time.toFixed(0));
    const cell = (ways) => {
      const medians = ways.map(({ median }) => figure(median)).join(" / ");
      return ways[0].first > 3 * ways[0].median + 20 ? `${medians} (${figure(ways[0].first)})` : medians;
    };
    console.log(`| Milliseconds | ${this.columns.join(" | ")} |\n|---|${"---|".repeat(this.columns.length)}`);
    for (const [name, cells] of this.rows) console.log(`| ${name} | ${cells.map(cell).join(" | ")} |`);
  }
}
