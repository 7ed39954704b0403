//! The rows for code navigation without a language server, beside ripgrep and bare parsing.

use std::{
    path::Path,
    process::Command,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use serde_json::json;

use super::{
    calls::time,
    corpus,
    search::ripgrep,
    stage::{Deskgate, Stage, release},
    table::{Figure, Table},
};
use crate::shell::output;

/// Each corpus has a rare symbol and a common one.
pub fn rows(_: &Stage, table: &mut Table) -> Result<()> {
    on(
        table,
        "Django",
        &corpus::django()?,
        ["sensitive_post_parameters", "QuerySet.filter"],
        true,
    )?;
    on(table, "Linux", &corpus::linux()?, ["kmem_cache_shrink", "kfree"], true)?;
    on(table, "viem", &corpus::typescript()?, ["recoverPublicKey", "Hex"], false)?;
    on(table, "Cargo", &corpus::rust()?, ["compile_with_exec", "CargoResult"], false)
}

fn on(
    table: &mut Table,
    name: &str,
    project: &Path,
    [rare, common]: [&str; 2],
    has_goals: bool,
) -> Result<()> {
    let scan = ripgrep(project, rare)?;
    let first =
        Deskgate::new(project, "ask")?.stdio()?.call("code_definition", json!({"symbol": rare}))?;
    ensure!(first.text.contains(&format!("{rare} at ")), "{}", first.text);
    table.within(
        &format!("First definition, with no file list or index, {name}"),
        first.time.into(),
        "ripgrep",
        scan,
        has_goals.then_some(4.0 * scan.0),
    );
    let runs = if name == "Linux" { 1 } else { 5 };
    let mut runs = (0..runs).map(|_| index(project)).collect::<Result<Vec<_>>>()?;
    let ratio = |(_, ours, floor): &(_, Figure, Figure)| ours.0 / floor.0;
    runs.sort_by(|a, b| ratio(a).total_cmp(&ratio(b)));
    let (deskgate, ours, floor) = runs.swap_remove(runs.len() / 2);
    drop(runs);
    table.within(
        &format!("Complete symbol index, {name}"),
        ours,
        "parsing alone",
        floor,
        has_goals.then_some(1.5 * floor.0),
    );

    for (transport, mut client) in
        deskgate.clients()?.into_iter().take(if has_goals { 2 } else { 1 })
    {
        let calls = [
            ("Definition", "code_definition", rare, " at "),
            ("References", "code_references", rare, " references to "),
            (
                "First 100 references to a common symbol",
                "code_references",
                common,
                "First 100 references",
            ),
        ];
        for (index, (work, tool, symbol, expected)) in
            calls.into_iter().enumerate().take(if transport == "stdio" { 3 } else { 2 })
        {
            let ours = time(&mut client, 30, tool, json!({"symbol": symbol}), expected)?;
            table.beats(
                &format!("{work}, {name}, {transport}"),
                ours,
                "ripgrep",
                scan,
                (has_goals && index < 2).then_some(12.0),
            );
        }
    }
    if name == "Linux" {
        let pid = deskgate.cli(&["status"])?["pid"].to_string();
        let mib = |field| super::startup::memory(&pid, field);
        table.within(
            "Peak memory while indexing, Linux",
            mib("VmHWM:")?,
            "afterwards",
            mib("VmRSS:")?,
            Some(500.0),
        );
    }
    deskgate.cli(&["stop"])?;
    let restarted = deskgate.stdio()?.call("code_definition", json!({"symbol": rare}))?.time;
    table.beats(
        &format!("First definition after a restart, {name}"),
        restarted.into(),
        "ripgrep",
        scan,
        None,
    );
    Ok(())
}

/// A server with the project's index, the time that took from nothing, and the time of bare parsing.
fn index(project: &Path) -> Result<(Deskgate, Figure, Figure)> {
    let deskgate = Deskgate::new(project, "ask")?;
    deskgate.stdio()?;
    // A new server runs the login shell to learn the `PATH`, which is no part of indexing.
    std::thread::sleep(Duration::from_secs(2));
    let start = Instant::now();
    output(Command::new(release("examples/parse")).current_dir(project))?;
    let (floor, start) = (start.elapsed(), Instant::now());
    deskgate.cli(&["inspect"])?;
    Ok((deskgate, start.elapsed().into(), floor.into()))
}
