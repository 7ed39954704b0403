//! A child's input and output: a pipe, or a pseudo-terminal.

use std::{
    io::{self, Read, Write},
    process::Stdio,
};

use tokio::process::Command;

pub(crate) const COLUMNS: u16 = 200;
pub(crate) const ROWS: u16 = 50;
#[cfg(windows)]
const HOST_FLAG: &str = "--host-terminal";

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
        tcsetwinsize(
            &theirs,
            Winsize { ws_row: ROWS, ws_col: COLUMNS, ws_xpixel: 0, ws_ypixel: 0 },
        )?;
        command.stdin(theirs.try_clone()?).stdout(theirs.try_clone()?).stderr(theirs);
        Ok(Self { output: Box::new(ours.try_clone()?), input: Some(Box::new(ours)) })
    }

    /// Puts a console's host in the command's place. The arguments have to be quoted already.
    #[cfg(windows)]
    pub fn terminal(command: &mut Command) -> io::Result<Self> {
        let inner = command.as_std();
        let mut line = std::ffi::OsString::from(format!("\"{}\"", inner.get_program().display()));
        line.extend(inner.get_args().flat_map(|argument| [" ".as_ref(), argument]));
        let mut host = Command::new(crate::own_program()?);
        host.arg(HOST_FLAG).arg(line).env_clear();
        host.envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
        inner.get_current_dir().map(|folder| host.current_dir(folder));
        *command = host;
        Self::pipes(command, true)
    }
}

/// Each program calls this first. It does not return if this process is a console's host.
pub fn host_terminal_if_asked() {
    #[cfg(windows)]
    if let [_, flag, line] = &std::env::args_os().collect::<Vec<_>>()[..]
        && flag == HOST_FLAG
    {
        let code = crate::console::host(line)
            .inspect_err(|error| crate::warn!("The console could not be opened: {error}"));
        std::process::exit(code.unwrap_or(1) as i32);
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
