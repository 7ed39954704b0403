//! The rows for starting and for standing idle.

use std::{
    fs,
    process::{Command, Stdio},
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use serde_json::json;

use super::{
    stage::{Deskgate, Stage, release},
    table::{Figure, Table, median},
};
use crate::shell::{command, output, root};

const SETTLING: Duration = Duration::from_secs(3);

pub fn launch(stage: &Stage, table: &mut Table) -> Result<()> {
    let deskgate = Deskgate::new(&root(), "ask")?;
    let ours = median(20, |_| {
        deskgate.cli(&["stop"])?;
        let start = Instant::now();
        deskgate.stdio().map(|_client| start.elapsed())
    })?;
    let theirs = median(20, |_| {
        let start = Instant::now();
        stage.filesystem_server(&root()).map(|_client| start.elapsed())
    })?;
    table.beats(
        "Launch to tool list, no server running",
        ours,
        "filesystem server",
        theirs,
        Some(5.0),
    );
    Ok(())
}

pub fn console_memory(stage: &Stage, table: &mut Table) -> Result<()> {
    let ours = idle_console()?;
    let peer = stage.filesystem_server(&root())?;
    sleep(SETTLING);
    let pid = peer.pid().context("no process")?.to_string();
    let [resident, private] = [memory(&pid, "VmRSS:")?, memory(&pid, "RssAnon:")?];
    let work = "Idle memory, console server, small project";
    table.within(work, ours[0], "filesystem server", resident, Some(15.0));
    table.within("The private part of that", ours[1], "filesystem server", private, None);
    Ok(())
}

/// Its resident and its private size, when the program is read from the disk as at sign-in. A file
/// that has just been written is cached in larger blocks, which count whole.
fn idle_console() -> Result<[Figure; 2]> {
    output(&mut command("sync"))?;
    let forget = format!("if={}", release("deskgate").display());
    output(command("dd iflag=nocache count=0 status=none").arg(forget))?;
    let deskgate = Deskgate::new(&root(), "ask")?;
    let mut client = deskgate.stdio()?;
    client.call("project_open", json!({}))?;
    client.call("text_search", json!({"query": "fn main"}))?;
    client.call("file_read", json!({"path": "Cargo.toml"}))?;
    sleep(SETTLING);
    let pid = deskgate.cli(&["status"])?["pid"].to_string();
    Ok([memory(&pid, "VmRSS:")?, memory(&pid, "RssAnon:")?])
}

pub fn desktop_memory(_: &Stage, table: &mut Table) -> Result<()> {
    let deskgate = Deskgate::new(&root(), "ask")?;
    let measure = |program: &str, arguments: &[&str]| {
        let mut session = deskgate.configure(command("xvfb-run --auto-servernum dbus-run-session"));
        let mut session = session
            .arg(release(program))
            .args(arguments)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        sleep(SETTLING * 2);
        let pid = output(
            Command::new("pgrep")
                .args(["--newest", "--full"])
                .arg(format!("^{}", release(program).display())),
        )?;
        let figure = memory(pid.trim(), "VmRSS:");
        output(command("kill").arg(pid.trim()))?;
        session.wait()?;
        figure
    };
    let (ours, bare) =
        (measure("deskgate-desktop", &["--headless"])?, measure("examples/bare_tray", &[])?);
    table.within(
        "Idle memory, desktop program with no window",
        ours,
        "bare Tauri with a tray",
        bare,
        Some(bare.0 + 15.0),
    );
    Ok(())
}

/// `field` is one of `/proc/PID/status`.
pub fn memory(pid: &str, field: &str) -> Result<Figure> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let kib = status
        .lines()
        .find_map(|line| line.strip_prefix(field)?.trim().strip_suffix(" kB")?.parse::<f64>().ok());
    Ok(Figure(kib.context("no resident size")? / 1024.0, "MiB"))
}
