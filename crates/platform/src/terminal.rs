//! A child's input and output: a pipe, or a pseudo-terminal.

use std::{
    io::{self, Read, Write},
    process::Stdio,
};

use tokio::process::Command;

/// Our ends. Both of the child's output streams arrive as one, which keeps their order.
pub struct Streams {
    pub output: Box<dyn Read + Send>,
    pub input: Option<Box<dyn Write + Send>>,
}

impl Streams {
    pub fn pipes(command: &mut Command, has_input: bool) -> io::Result<Self> {
        let (output, writer) = io::pipe()?;
        command.stdout(writer.try_clone()?).stderr(writer).stdin(Stdio::null());
        let mut streams = Self { output: Box::new(output), input: None };
        if has_input {
            let (reader, input) = io::pipe()?;
            command.stdin(reader);
            streams.input = Some(Box::new(input));
        }
        Ok(streams)
    }

    #[cfg(unix)]
    pub fn terminal(command: &mut Command) -> io::Result<Self> {
        use std::fs::File;

        use rustix::{
            fs::{Mode, OFlags, open},
            pty::{grantpt, ptsname, unlockpt},
            termios::{Winsize, tcsetwinsize},
        };
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let ours = File::from(open("/dev/ptmx", flags, Mode::empty())?);
        grantpt(&ours)?;
        unlockpt(&ours)?;
        let theirs = open(&*ptsname(&ours, Vec::new())?, flags, Mode::empty())?;
        tcsetwinsize(&theirs, Winsize { ws_row: 50, ws_col: 200, ws_xpixel: 0, ws_ypixel: 0 })?;
        command.stdin(theirs.try_clone()?).stdout(theirs.try_clone()?).stderr(theirs);
        Ok(Self { output: Box::new(ours.try_clone()?), input: Some(Box::new(ours)) })
    }

    /// An input that stays open serves prompts and most interpreters, though it is no console.
    #[cfg(windows)]
    pub fn terminal(command: &mut Command) -> io::Result<Self> {
        Self::pipes(command, true)
    }
}

/// Makes the child's input its controlling terminal, so that Ctrl-C reaches it. It has to lead a
/// session by then.
#[cfg(unix)]
#[expect(unsafe_code)]
pub(crate) fn control(command: &mut Command) {
    // SAFETY: `ioctl` is a bare system call, so it is safe between fork and exec.
    unsafe { command.pre_exec(|| Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)) };
}
