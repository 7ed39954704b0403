//! The rows for text search, beside ripgrep.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::Result;
use serde_json::json;

use super::{
    calls::time,
    corpus,
    stage::{Deskgate, Stage},
    table::{Figure, Table, in_turns, median},
};
use crate::shell::{command, output};

const KINDS: [&str; 4] = ["Rare literal", "Rare regex", "Common word", "Two letters"];

pub fn rows(_: &Stage, table: &mut Table) -> Result<()> {
    on(
        table,
        "Django",
        &corpus::django()?,
        &["sensitive_post_parameters", r"def get_\w+_(model|user)\("],
        true,
    )?;
    on(
        table,
        "Linux",
        &corpus::linux()?,
        &["kmem_cache_shrink", r"static int \w+_oom_\w+\("],
        true,
    )?;
    on(
        table,
        "viem",
        &corpus::typescript()?,
        &["recoverPublicKey", r"class \w+Nonce\w*Error", "export", "zk"],
        false,
    )?;
    on(
        table,
        "Cargo",
        &corpus::rust()?,
        &["rustc_workspace_wrapper", r"fn \w+_lockfile\(", "self", "zy"],
        false,
    )
}

/// One scan of the project.
pub fn ripgrep(project: &Path, query: &str) -> Result<Figure> {
    median(5, |_| scan(project, query))
}

fn scan(project: &Path, query: &str) -> Result<Duration> {
    let start = Instant::now();
    output(
        command("rg --smart-case --line-number --regexp").args([query, "."]).current_dir(project),
    )?;
    Ok(start.elapsed())
}

fn on(
    table: &mut Table,
    name: &str,
    project: &Path,
    queries: &[&str],
    has_goals: bool,
) -> Result<()> {
    let theirs = queries.iter().map(|query| ripgrep(project, query)).collect::<Result<Vec<_>>>()?;
    let arguments = |index: usize| json!({"query": queries[index], "regex": index == 1});
    let cold = |deskgate: &Deskgate| Ok(deskgate.stdio()?.call("text_search", arguments(0))?.time);
    let [first, beside] = in_turns(9, |index, _| match index {
        0 => cold(&Deskgate::new(project, "ask")?).map(Figure::from),
        _ => scan(project, queries[0]).map(Figure::from),
    })?;
    let deskgate = Deskgate::new(project, "ask")?;
    cold(&deskgate)?;
    let work = format!("First search, with no file list or index, {name}");
    table.beats(&work, first, "ripgrep", beside, has_goals.then_some(1.0));
    deskgate.wait_until_idle()?;
    for (transport, mut client) in
        deskgate.clients()?.into_iter().take(if has_goals { 2 } else { 1 })
    {
        for (index, kind) in KINDS.iter().enumerate().take(queries.len()) {
            let ours = time(&mut client, 50, "text_search", arguments(index), " in ")?;
            table.beats(
                &format!("{kind}, {name}, {transport}"),
                ours,
                "ripgrep",
                theirs[index],
                has_goals.then_some(18.0),
            );
        }
    }
    Ok(())
}
