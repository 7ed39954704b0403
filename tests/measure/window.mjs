// How quickly the window opens and shows a request, and what an idle server costs.
//
//   PROFILE=release node measure/window.mjs

import fs from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { addDesktop, Window } from "../support/window.mjs";
import { native, program, World } from "../support/world.mjs";

const world = new World(native, {});
await world.cli("project", "add", world.project);
for (let spare = 1; spare < 20; spare++) {
  world.write({ [`../spare${spare}/a`]: "" });
  await world.cli("project", "add", world.path(`../spare${spare}`), "--mode", "full");
}
const worker = await world.stdio(["--client", "worker"]);
for (let run = 0; run < 1000; run++)
  await worker.call("execute_shell", { project: `spare${1 + (run % 19)}`, command: `echo ${run} > a` });
await world.cli("stop");
const database = new DatabaseSync(`${world.data}/deskgate.db`);
database.exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100000)
  INSERT INTO activity SELECT NULL, ${Date.now()}, 'local', 'app', 'file_read', 'src/file' || i || '.js', 'ok', NULL FROM n`);
database.close();
await addDesktop(world);

const { pid } = world.spawn(["--headless"], [program("deskgate-desktop")]);
await sleep(25_000);
const ticks = () =>
  fs
    .readFileSync(`/proc/${pid}/stat`, "utf8")
    .split(" ")
    .slice(13, 15)
    .reduce((sum, part) => sum + Number(part), 0);
const before = ticks();
await sleep(20_000);
console.log(`Processor time in 20 idle seconds, with no window: ${10 * (ticks() - before)} ms`);
await world.cli("stop");

const launched = Date.now();
const window = await Window.open(world);
console.log(`From launch to the first page, with WebDriver's own start: ${Date.now() - launched} ms`);

/** The median time from the start of `act` to the frame after the page has come to satisfy `condition`. */
async function time(name, runs, act, condition, undo) {
  const times = [];
  for (let run = 0; run < runs; run++) {
    await window.script(`window.at = 0; new MutationObserver((_, own) => {
      if (${condition}) own.disconnect() || requestAnimationFrame(() => (window.at = Date.now()));
    }).observe(document.body, { subtree: true, childList: true })`);
    const start = Date.now();
    const made = await act();
    await sleep(900);
    times.push((await window.script("return window.at")) - start);
    await undo(made);
    await sleep(500);
  }
  console.log(`${name}: ${times.sort((a, b) => a - b)[runs >> 1]} ms`);
}
const client = await world.stdio([], { cwd: world.project });
const [hasCard, deny] = ["document.querySelector('.approval')", (id) => world.cli("deny", id)];
let number = 0;
const write = (lines) => () =>
  client.ask("file_write", { path: `${number++}.js`, content: "const a = f(1);\n".repeat(lines) });
await time("From a call to its card", 9, write(5), hasCard, deny);
await time("The same with a diff of 10,000 lines", 3, write(10_000), hasCard, deny);
const open = (page) => () => window.script(`document.querySelector('[title="${page}"]').click()`);
await time(
  "Activity with 100,000 entries",
  3,
  open("Activity"),
  "document.querySelectorAll('tr').length > 50",
  open("Grants"),
);
await open("Activity")();
const search = (text) => () =>
  window.script(
    `const field = document.querySelector('[aria-label=Search]'); field.value = '${text}'; field.dispatchEvent(new Event('input', { bubbles: true }))`,
  );
await time(
  "A search for its oldest",
  3,
  search("file1.js"),
  "document.querySelectorAll('tr').length === 2",
  search(""),
);
const isLoaded = "!document.body.innerText.includes('Loading…')";
const pages = await window.script("return [...document.querySelectorAll('nav [title]')].map((link) => link.title)");
for (const page of pages) await time(page, 3, open(page), isLoaded, open(page === "Grants" ? "Settings" : "Grants"));
await world.close();
