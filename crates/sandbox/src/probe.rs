//! Tries the sandbox with a command that has to succeed at two things and fail at three.

use std::{
    fs, io,
    path::Path,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use deskgate_api::SandboxState;
use deskgate_platform::DataDir;
use parking_lot::Mutex;

use crate::Confinement;

const SCRIPT: &str = "echo > open && echo > \"${TMPDIR:-/tmp}/own\" && cat \"${TMPDIR:-/tmp}/own\" && ! cat secret && ! (echo > fixed) && ! cat ../outside";

/// A failure can pass, as with a full disk, or when the owner installs what was missing.
const FAILURE_HOLDS: Duration = Duration::from_secs(2);

pub fn state(data: &DataDir) -> SandboxState {
    static LAST: Mutex<Option<(SandboxState, Instant)>> = Mutex::new(None);
    let mut last = LAST.lock();
    last.take_if(|(state, at)| !state.works() && at.elapsed() > FAILURE_HOLDS);
    let by = if cfg!(target_os = "linux") { "bubblewrap and seccomp" } else { "sandbox-exec" };
    let tried = || match probe(data) {
        Ok(()) => SandboxState::Works { by: by.to_owned() },
        Err(error) => SandboxState::Missing { why: error.to_string() },
    };
    last.get_or_insert_with(|| (tried(), Instant::now())).0.clone()
}

fn probe(data: &DataDir) -> io::Result<()> {
    let top = tempfile::Builder::new().prefix("probe").tempdir_in(data.path())?.keep();
    let outcome = probe_in(&top);
    crate::remove_store(&top);
    outcome
}

fn probe_in(top: &Path) -> io::Result<()> {
    let project = top.join("project");
    fs::create_dir(&project)?;
    ["secret", "fixed", "../outside"]
        .iter()
        .try_for_each(|name| fs::write(project.join(name), ""))?;
    let confinement = Confinement {
        read_only: vec![project.join("fixed")],
        secrets: vec![project.join("secret")],
        writable: vec![project.clone()],
        hidden: top.join("data"),
        store: top.join("data/store"),
        ..Confinement::default()
    };
    let mut inner = Command::new("/bin/sh");
    inner.args(["-c", SCRIPT]).current_dir(&project).env("PATH", "/usr/bin:/bin");
    let (launch, _confined) = confinement.wrap(&inner, false)?;
    let output = Command::from(launch).stderr(Stdio::piped()).output()?;
    if output.status.success() && project.join("open").exists() {
        return Ok(());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    Err(io::Error::other(
        said.lines().next().unwrap_or("it did not confine a trial command").to_owned(),
    ))
}
