//! A process tree as a session.

use std::{io, os::unix::process::ExitStatusExt, process::ExitStatus, thread};

use rustix::{
    io::retry_on_intr,
    process::{self, Pid, Signal, WaitId, WaitIdOptions, WaitOptions},
};
use tokio::sync::watch;

use super::watchdog;
use crate::Launch;

pub struct ProcessTree {
    /// The first process, which leads the group.
    leader: Pid,
    /// Closes when the leader has ended. Until its status is taken, no other process gets its id.
    is_running: watch::Receiver<()>,
    status: Option<ExitStatus>,
}

impl ProcessTree {
    pub fn spawn(launch: Launch) -> io::Result<Self> {
        Self::in_session(launch, false)
    }

    /// For a launch that was given [`crate::Streams::terminal`]. Ctrl-C there then reaches it.
    pub fn spawn_on_terminal(launch: Launch) -> io::Result<Self> {
        Self::in_session(launch, true)
    }

    #[expect(unsafe_code)]
    fn in_session(mut launch: Launch, takes_terminal: bool) -> io::Result<Self> {
        let lead = move || {
            process::setsid()?;
            takes_terminal.then(|| process::ioctl_tiocsctty(rustix::stdio::stdin())).transpose()?;
            Ok(())
        };
        // SAFETY: both are bare system calls.
        unsafe { launch.first(lead) };
        #[cfg(target_os = "linux")]
        let leader = crate::vfork::spawn(&launch)?;
        #[cfg(not(target_os = "linux"))]
        let leader = Pid::from_child(&std::process::Command::from(launch).spawn()?);
        let (running, is_running) = watch::channel(());
        let tree = Self { leader, is_running, status: None };
        // A thread, because whoever started Deskgate may have blocked the signal for an ending.
        thread::Builder::new().spawn(move || {
            let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
            _ = retry_on_intr(|| process::waitid(WaitId::Pid(leader), options));
            drop(running);
        })?;
        watchdog::update(|groups| groups.push(tree.pid()))?;
        Ok(tree)
    }

    pub fn pid(&self) -> u32 {
        self.leader.as_raw_pid() as u32
    }

    /// Waits for the first process alone.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        _ = self.is_running.changed().await;
        self.status()?.ok_or_else(|| io::Error::other("the process cannot be waited for"))
    }

    fn status(&mut self) -> io::Result<Option<ExitStatus>> {
        if self.status.is_none() {
            let ended = process::waitpid(Some(self.leader), WaitOptions::NOHANG)?;
            self.status = ended.map(|(_, status)| ExitStatus::from_raw(status.as_raw()));
        }
        Ok(self.status)
    }

    /// Whether nothing is left of the tree. Call it after [`Self::wait`].
    pub fn is_empty(&mut self) -> bool {
        process::test_kill_process_group(self.leader).is_err()
    }

    /// Asks the tree to end, so that it can remove its lock files.
    pub fn interrupt(&mut self) {
        _ = process::kill_process_group(self.leader, Signal::TERM);
    }

    pub fn kill(&mut self) {
        _ = process::kill_process_group(self.leader, Signal::KILL);
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        if !self.is_empty() {
            self.kill();
        }
        _ = watchdog::update(|groups| groups.retain(|group| *group != self.pid()));
        if let Ok(None) = self.status() {
            let leader = Some(self.leader);
            let reap = move || retry_on_intr(|| process::waitpid(leader, WaitOptions::empty()));
            _ = thread::Builder::new().spawn(reap);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{process::Command, time::Duration};

    use super::*;

    fn tree(script: &str) -> ProcessTree {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]);
        ProcessTree::spawn(Launch::inheriting(command)).unwrap()
    }

    #[tokio::test]
    async fn each_tree_keeps_its_own_ending() {
        let mut trees: Vec<_> = (0..20).map(|code| tree(&format!("exit {code}"))).collect();
        let mut killed = tree("sleep 600");
        for (code, tree) in trees.iter_mut().enumerate().rev() {
            assert_eq!(tree.wait().await.unwrap().code(), Some(code as i32));
            assert_eq!(tree.wait().await.unwrap().code(), Some(code as i32));
        }
        assert!(!killed.is_empty());
        killed.kill();
        assert_eq!(killed.wait().await.unwrap().signal(), Some(Signal::KILL.as_raw()));
    }

    #[test]
    fn a_tree_that_is_dropped_leaves_no_process() {
        let tree = tree("exec sleep 600");
        let leader = tree.leader;
        let is_gone = || process::test_kill_process(leader).is_err();
        assert!(!is_gone());
        drop(tree);
        assert!((0..6000).inspect(|_| thread::sleep(Duration::from_millis(10))).any(|_| is_gone()));
    }
}
