//! Writes the linker script that puts side by side the functions which every server runs.
//!
//! Linux maps a program in blocks of 64 KiB or more. Left where the compiler puts them, these
//! functions touch most blocks of the file, which makes an idle server large and a cold start slow.

use std::{collections::BTreeSet, fs, process::Stdio, thread::sleep, time::Duration};

use anyhow::{Result, ensure};
use regex::Regex;
use serde_json::json;

use super::stage::{Deskgate, release, scratch};
use crate::{
    setup::{self, Need},
    shell::{cargo, command, root, run},
};

const SCRIPT: &str = "crates/cli/order.ld";
/// Longer names differ only in types, and those change often.
const LONGEST: usize = 160;

pub fn write() -> Result<()> {
    setup::provide(&[Need::Console, Need::Order])?;
    run(&mut cargo("build --release --package deskgate"))?;
    // A crate's hash, a reference to an earlier part of the name and a closing number all vary.
    let unstable = Regex::new(r"(Cs[[:alnum:]]{9,11}_|B[[:alnum:]]{0,2}_|\.\d+$)+")?;
    let pattern = |name: &str| {
        let mut pattern = unstable.replace_all(name, "*").into_owned();
        if pattern.len() > LONGEST {
            pattern = format!("{}*", pattern[..LONGEST].trim_end_matches('*'));
        }
        format!(".text.{pattern}\n")
    };
    let patterns: BTreeSet<_> = functions_run()?.iter().map(|name| pattern(name)).collect();
    // Code that runs once, as at the start, has sections of another name. It is small.
    let script = format!(
        "/* Written by `cargo xtask order`. */\nSECTIONS {{ .text : {{ *(\n.text.unlikely.*\n{}) *(.text .text.*) }} }} INSERT BEFORE .init;\n",
        String::from_iter(patterns)
    );
    Ok(fs::write(root().join(SCRIPT), script)?)
}

/// Of a server that starts, and is asked to find and read something over each transport.
fn functions_run() -> Result<Vec<String>> {
    let (deskgate, folder) = (Deskgate::new(&root(), "ask")?, scratch()?);
    let profile = folder.path().join("profile");
    let tracer =
        "valgrind --quiet --tool=callgrind --demangle=no --compress-strings=no --separate-recs=1";
    let mut server = deskgate
        .configure(command(tracer))
        .arg(format!("--callgrind-out-file={}", profile.display()))
        .args([release("deskgate"), "serve".into()])
        .stdin(Stdio::null())
        .spawn()?;
    while deskgate.cli(&["status"])?["running"] != true {
        ensure!(server.try_wait()?.is_none(), "The server did not start.");
        sleep(Duration::from_secs(5));
    }
    for (_, mut client) in deskgate.clients()? {
        client.call("project_list", json!({}))?;
        client.call("project_open", json!({}))?;
        client.call("directory_list", json!({"path": "crates"}))?;
        client.call("text_search", json!({"query": "approval queue"}))?;
        client.call("file_read", json!({"path": "README.md"}))?;
    }
    // Its upkeep begins after 20 seconds.
    sleep(Duration::from_secs(25));
    deskgate.cli(&["stop"])?;
    server.wait()?;

    let (mut is_own, mut names) = (false, Vec::new());
    for line in fs::read_to_string(profile)?.lines() {
        match line.split_once('=') {
            Some(("ob", program)) => is_own = program.ends_with("/deskgate"),
            Some(("fn", name)) if is_own && !name.contains(' ') && !name.starts_with("0x") => {
                names.push(name.to_owned())
            }
            _ => {}
        }
    }
    Ok(names)
}
