//! A child process with everything that it starts, which never outlives Deskgate.
//!
//! On Windows the tree is a Job Object that the system ends when our handle closes. On Unix it is
//! a session, which also cuts it off from the owner's terminal, and a watchdog ends it if we are
//! killed.

use std::{io, process::ExitStatus};

use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::process::Command;

pub struct ProcessTree {
    child: Box<dyn ChildWrapper>,
    pid: u32,
}

impl ProcessTree {
    pub fn spawn(command: Command) -> io::Result<Self> {
        Self::spawn_with(command, |_| {})
    }

    /// For a command that was given [`crate::Streams::terminal`].
    pub fn spawn_on_terminal(command: Command) -> io::Result<Self> {
        #[cfg(unix)]
        return Self::spawn_with(command, crate::terminal::control);
        #[cfg(windows)]
        return Self::spawn(command);
    }

    fn spawn_with(command: Command, last: impl FnOnce(&mut Command)) -> io::Result<Self> {
        let mut command = CommandWrap::from(command);
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessSession);
        #[cfg(windows)]
        {
            use process_wrap::tokio::{CreationFlags, JobObject, KillOnDrop};
            let flags = CreationFlags(windows_sys::Win32::System::Threading::CREATE_NO_WINDOW);
            command.wrap(flags).wrap(KillOnDrop).wrap(JobObject);
        }
        let child = command.spawn_with(|command| {
            last(command);
            command.spawn()
        })?;
        let pid = child.id().ok_or_else(|| io::Error::other("the process has no id"))?;
        let tree = Self { child, pid };
        #[cfg(unix)]
        watchdog::update(|groups| groups.push(pid))?;
        Ok(tree)
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// Waits for the first process alone.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.inner_mut().wait().await
    }

    /// Whether nothing is left of the tree. Call it after [`Self::wait`].
    pub fn is_empty(&mut self) -> bool {
        #[cfg(unix)]
        return rustix::process::Pid::from_raw(self.pid as i32)
            .is_none_or(|group| rustix::process::test_kill_process_group(group).is_err());
        #[cfg(windows)]
        return !matches!(self.child.try_wait(), Ok(None));
    }

    /// Asks the tree to end, so that it can remove its lock files. Windows has no such request.
    pub fn interrupt(&mut self) {
        #[cfg(unix)]
        let _ = self.child.signal(rustix::process::Signal::TERM.as_raw());
        #[cfg(windows)]
        self.kill();
    }

    pub fn kill(&mut self) {
        _ = self.child.start_kill();
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        if !self.is_empty() {
            self.kill();
        }
        #[cfg(unix)]
        let _ = watchdog::update(|groups| groups.retain(|group| *group != self.pid));
    }
}

#[cfg(unix)]
mod watchdog {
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
}
