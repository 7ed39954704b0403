//! Prints the results as a Markdown table.

use std::time::Duration;

use anyhow::Result;

pub struct Table;

/// A measured amount, where less is better.
#[derive(Clone, Copy)]
pub struct Figure(pub f64, pub &'static str);

impl From<Duration> for Figure {
    fn from(time: Duration) -> Self {
        Self(time.as_secs_f64() * 1000.0, "ms")
    }
}

impl Table {
    pub fn start() -> Self {
        println!("| Work | Deskgate | Beside | Ratio | Goal | Met |\n|---|---|---|---|---|---|");
        Self
    }

    /// The goal is to be `times` better than the peer.
    pub fn beats(
        &mut self,
        work: &str,
        ours: Figure,
        peer: &str,
        theirs: Figure,
        times: Option<f64>,
    ) {
        let ratio = theirs.0 / ours.0;
        let goal = times.map(|times| (format!("{times}x"), ratio >= times));
        self.row(work, ours, &format!("{theirs}, {peer}"), &format!("{ratio:.1}x"), goal);
    }

    /// The goal is to stay at or under `limit`.
    pub fn within(
        &mut self,
        work: &str,
        ours: Figure,
        baseline: &str,
        theirs: Figure,
        limit: Option<f64>,
    ) {
        let goal =
            limit.map(|limit| (format!("at most {}", Figure(limit, ours.1)), ours.0 <= limit));
        self.row(work, ours, &format!("{theirs}, {baseline}"), "", goal);
    }

    fn row(
        &mut self,
        work: &str,
        ours: Figure,
        beside: &str,
        ratio: &str,
        goal: Option<(String, bool)>,
    ) {
        let (goal, met) =
            goal.map_or((String::new(), ""), |(goal, met)| (goal, if met { "yes" } else { "no" }));
        println!("| {work} | {ours} | {beside} | {ratio} | {goal} | {met} |");
    }
}

impl std::fmt::Display for Figure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.1 == "calls" {
            return write!(f, "{} call{}", self.0, if self.0 == 1.0 { "" } else { "s" });
        }
        let decimals = [10.0, 100.0].iter().filter(|bound| self.0 < **bound).count();
        write!(f, "{:.decimals$} {}", self.0, self.1)
    }
}

/// The median of `runs` times, after a tenth as many again to warm up.
pub fn median(runs: usize, mut time: impl FnMut(usize) -> Result<Duration>) -> Result<Figure> {
    let mut times =
        (0..runs + runs / 10).map(&mut time).collect::<Result<Vec<_>>>()?.split_off(runs / 10);
    times.sort();
    Ok(times[runs / 2].into())
}

/// For each of `N` that are compared, the median of its turns. They take turns, since the machine's
/// speed changes by more than they differ. `turn` is told whose it is, and the round.
pub fn in_turns<const N: usize>(
    rounds: usize,
    mut turn: impl FnMut(usize, usize) -> Result<Figure>,
) -> Result<[Figure; N]> {
    let mut all = [(); N].map(|()| Vec::new());
    for round in 0..rounds {
        for (index, times) in all.iter_mut().enumerate() {
            times.push(turn(index, round)?);
        }
    }
    Ok(all.map(|mut times| {
        times.sort_by(|a, b| a.0.total_cmp(&b.0));
        times[rounds / 2]
    }))
}
