//! The `PATH` that the owner has in a terminal, which a desktop launch does not pass on.

use std::{
    env,
    ffi::OsString,
    io::{BufRead, BufReader},
    path::PathBuf,
    process::Command,
    sync::mpsc,
    thread,
    time::Duration,
};

use deskgate_platform::{Launch, ProcessTree, Streams};

const PATIENCE: Duration = Duration::from_secs(3);

/// What only Deskgate's own launch had comes first, as an activated environment does. Relative
/// entries are dropped, since they would let a project stand in for any program.
pub(crate) fn path() -> OsString {
    let split = |path: OsString| env::split_paths(&path).collect::<Vec<_>>();
    let login = ask_the_shell().map(split).unwrap_or_default();
    let mut all: Vec<PathBuf> = env::var_os("PATH").map(split).unwrap_or_default();
    if login.iter().any(|folder| !all.contains(folder)) {
        all.retain(|folder| !login.contains(folder));
        all.extend(login);
    }
    env::join_paths(all.into_iter().filter(|folder| folder.is_absolute())).unwrap_or_default()
}

/// Running `env` needs no syntax, so it works in fish and nushell too.
fn ask_the_shell() -> Option<OsString> {
    let shell = env::var_os("SHELL").filter(|_| cfg!(unix))?;
    let mut command = Command::new(shell);
    command.args(["-l", "-i", "-c", "/usr/bin/env"]).current_dir("/");
    let mut launch = Launch::inheriting(command);
    let output = Streams::pipes(&mut launch, false).ok()?.output;
    let _ended_on_return = ProcessTree::spawn(launch).ok()?;
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let lines = BufReader::new(output).split(b'\n').map_while(Result::ok);
        let mut lines = lines.filter_map(|line| String::from_utf8(line).ok());
        lines.find_map(|line| sender.send(line.strip_prefix("PATH=")?.into()).ok())
    });
    receiver.recv_timeout(PATIENCE).ok()
}
