//! A shell that ends the process groups which are left when Deskgate ends.

use std::{
    io::{self, Write},
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
};

use parking_lot::Mutex;

/// Each line replaces the list of groups. The pipe closes when Deskgate ends, however it ends.
/// Where there is a /proc, processes that left their group are then found by their job's mark.
const SCRIPT: &str = r#"
    trap '' HUP INT TERM
    while read -r line; do groups=$line; done
    for group in $groups; do kill -s KILL -- -$group; done
    for file in $(grep -lzs "^DESKGATE_JOB=[0-9a-f]*[.]$PPID[.]" /proc/[0-9]*/environ); do
        file=${file#/proc/}; kill -s KILL ${file%/environ}
    done"#;

static STATE: Mutex<(Vec<u32>, Option<Child>)> = Mutex::new((Vec::new(), None));

pub fn update(change: impl FnOnce(&mut Vec<u32>)) -> io::Result<()> {
    let (groups, watchdog) = &mut *STATE.lock();
    change(groups);
    let line = groups.iter().map(|group| format!("{group} ")).collect::<String>() + "\n";
    let tell = |child: &mut Child| match &mut child.stdin {
        Some(stdin) => stdin.write_all(line.as_bytes()),
        None => Err(io::ErrorKind::BrokenPipe.into()),
    };
    if watchdog.as_mut().is_some_and(|child| tell(child).is_ok()) {
        return Ok(());
    }
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", SCRIPT])
        .env_clear()
        .env("PATH", "/usr/bin:/bin")
        .current_dir("/")
        .process_group(0);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    tell(watchdog.insert(command.spawn()?))
}
