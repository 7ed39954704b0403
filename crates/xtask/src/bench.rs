//! Measures Deskgate beside its peers in one run. Every timed reply is checked for the right answer.

mod calls;
mod changes;
mod client;
mod code;
mod corpus;
pub mod order;
mod page;
mod search;
mod stage;
mod startup;
mod table;
mod tasks;

use std::{env, process::Command};

use anyhow::{Result, ensure};

use self::{stage::Stage, table::Table};
use crate::{
    setup::{self, Need},
    shell::{self, cargo, command, root},
};

type Row = fn(&Stage, &mut Table) -> Result<()>;

const ROWS: &[(&str, Row)] = &[
    ("launch", startup::launch),
    ("memory", startup::console_memory),
    ("desktop", startup::desktop_memory),
    ("read", calls::read),
    ("edit", calls::edit),
    ("echo", calls::echo),
    ("changes", changes::rows),
    ("search", search::rows),
    ("code", code::rows),
    ("page", page::rows),
    ("tasks", tasks::rows),
];

/// Set in the second stage, which runs with no network because some peers report to their makers.
const ISOLATED: &str = "DESKGATE_BENCH_ISOLATED";

pub fn run(chosen: &[String]) -> Result<()> {
    let names: Vec<_> = ROWS.iter().map(|(name, _)| *name).collect();
    ensure!(chosen.iter().all(|row| names.contains(&&**row)), "The rows are: {}", names.join(", "));
    ensure!(cfg!(target_os = "linux"), "The bench needs Linux.");
    let wanted = |name: &str| chosen.is_empty() || chosen.iter().any(|row| row == name);
    let peers = root().join("tests/peers");
    if env::var_os(ISOLATED).is_none() {
        setup::provide(&[Need::Console, Need::Desktop, Need::Bench])?;
        shell::run(&mut cargo(if wanted("desktop") {
            "build --release --bins --examples"
        } else {
            "build --release --package deskgate"
        }))?;
        wanted("code")
            .then(|| {
                shell::run(&mut cargo(
                    "build --release --package deskgate --package deskgate-code --example parse",
                ))
            })
            .transpose()?;
        corpus::django()?;
        (wanted("changes") || wanted("search") || wanted("code"))
            .then(corpus::linux)
            .transpose()?;
        (wanted("search") || wanted("code"))
            .then(|| corpus::typescript().and(corpus::rust()))
            .transpose()?;
        let mut isolated: Command = setup::node(&peers)?.command(&peers, "unshare");
        return shell::become_(
            isolated
                .args(["--net", "--map-root-user"])
                .arg(env::current_exe()?)
                .arg("bench")
                .args(chosen)
                .env(ISOLATED, "1"),
        );
    }
    shell::output(command("ip link set lo up").env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin"))?;
    let stage = Stage::new(peers)?;
    let mut table = Table::start();
    ROWS.iter().filter(|(name, _)| wanted(name)).try_for_each(|(_, row)| row(&stage, &mut table))
}
