//! A process tree as a Job Object.

use std::{io, process::ExitStatus};

use process_wrap::tokio::{ChildWrapper, CommandWrap, CreationFlags, JobObject, KillOnDrop};
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

use crate::Launch;

pub struct ProcessTree {
    child: Box<dyn ChildWrapper>,
    pid: u32,
}

impl ProcessTree {
    pub fn spawn(launch: Launch) -> io::Result<Self> {
        let command = tokio::process::Command::from(std::process::Command::from(launch));
        let child = CommandWrap::from(command)
            .wrap(CreationFlags(CREATE_NO_WINDOW))
            .wrap(KillOnDrop)
            .wrap(JobObject)
            .spawn()?;
        let pid = child.id().ok_or_else(|| io::Error::other("the process has no id"))?;
        Ok(Self { child, pid })
    }

    /// For a launch that was given [`crate::Streams::terminal`], whose host does the rest.
    pub fn spawn_on_terminal(launch: Launch) -> io::Result<Self> {
        Self::spawn(launch)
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
        !matches!(self.child.try_wait(), Ok(None))
    }

    /// Windows has no way to ask a tree to end.
    pub fn interrupt(&mut self) {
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
    }
}
