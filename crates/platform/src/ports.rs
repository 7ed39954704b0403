//! Which processes listen on this computer's TCP ports.

use std::path::PathBuf;

use listeners::{Protocol, SocketState};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

pub struct Listener {
    pub port: u16,
    pub pid: u32,
    /// The first argument after the program that is no option, as a path: the script of an interpreter.
    pub script: Option<PathBuf>,
}

/// Those of other users may be missing.
pub fn listeners() -> Vec<Listener> {
    let (Ok(all), Ok(mut system)) = (listeners::get_all(), System::new()) else {
        return Vec::new();
    };
    let details = ProcessRefreshKind::nothing()
        .without_tasks()
        .with_cmd(UpdateKind::Always)
        .with_cwd(UpdateKind::Always);
    let listening = all
        .into_iter()
        .filter(|found| found.protocol == Protocol::TCP && found.state == SocketState::Listen);
    let described = listening.map(|found| {
        let pid = Pid::from_u32(found.process.pid);
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, details);
        let script = system.process(pid).and_then(|process| {
            let word = process
                .cmd()
                .iter()
                .skip(1)
                .find(|word| !word.to_string_lossy().starts_with('-'))?;
            dunce::canonicalize(process.cwd()?.join(word)).ok()
        });
        Listener { port: found.socket.port(), pid: pid.as_u32(), script }
    });
    described.collect()
}
