//! The rows for text search, beside ripgrep.

use std::{
    path::Path,
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use serde_json::json;

use super::{
    calls::time,
    corpus,
    stage::{Deskgate, Stage},
    table::{Figure, Table, median},
};
use crate::shell::{command, output};

pub fn rows(_: &Stage, table: &mut Table) -> Result<()> {
    on(
        table,
        "Django",
        &corpus::django()?,
        ["sensitive_post_parameters", r"def get_\w+_(model|user)\("],
        2,
    )?;
    on(table, "Linux", &corpus::linux()?, ["kmem_cache_shrink", r"static int \w+_oom_\w+\("], 20)
}

/// The index gets `seconds` to fill, after the first search has started it.
fn on(
    table: &mut Table,
    name: &str,
    project: &Path,
    queries: [&str; 2],
    seconds: u64,
) -> Result<()> {
    let ripgrep = |query: &str| {
        median(5, |_| {
            let start = Instant::now();
            output(
                command("rg --smart-case --line-number --regexp")
                    .args([query, "."])
                    .current_dir(project),
            )
            .map(|_| start.elapsed())
        })
    };
    let theirs = [ripgrep(queries[0])?, ripgrep(queries[1])?];
    let deskgate = Deskgate::new(project, "ask")?;
    let arguments = |index: usize| json!({"query": queries[index], "regex": index == 1});
    let first = deskgate.stdio()?.call("text_search", arguments(0))?.time;
    let first = Figure::from(first);
    table.beats(
        &format!("First search, with no file list or index, {name}"),
        first,
        "ripgrep",
        theirs[0],
        Some(1.0),
    );
    thread::sleep(Duration::from_secs(seconds));
    for (transport, mut client) in deskgate.clients()? {
        for (index, kind) in ["literal", "regex"].into_iter().enumerate() {
            let ours = time(&mut client, 50, "text_search", arguments(index), " matches in ")?;
            table.beats(
                &format!("Rare {kind}, {name}, {transport}"),
                ours,
                "ripgrep",
                theirs[index],
                Some(18.0),
            );
        }
    }
    Ok(())
}
