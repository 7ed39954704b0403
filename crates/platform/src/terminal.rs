//! A child's input and output: a pipe, or a pseudo-terminal.

use std::io::{self, Read, Write};

use crate::Launch;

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
    pub fn pipes(launch: &mut Launch, has_input: bool) -> io::Result<Self> {
        let (output, writer) = io::pipe()?;
        launch.streams = [None, Some(writer.try_clone()?.into()), Some(writer.into())];
        let mut streams = Self { output: Box::new(output), input: None };
        if has_input {
            let (reader, input) = io::pipe()?;
            launch.streams[0] = Some(reader.into());
            streams.input = Some(Box::new(input));
        }
        Ok(streams)
    }

    #[cfg(unix)]
    pub fn terminal(launch: &mut Launch) -> io::Result<Self> {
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
        launch.streams = [theirs.try_clone()?, theirs.try_clone()?, theirs].map(Some);
        Ok(Self { output: Box::new(ours.try_clone()?), input: Some(Box::new(ours)) })
    }

    /// Puts a console's host in the command's place. The arguments have to be quoted already.
    #[cfg(windows)]
    pub fn terminal(launch: &mut Launch) -> io::Result<Self> {
        let inner = &launch.command;
        let mut line = std::ffi::OsString::from(format!("\"{}\"", inner.get_program().display()));
        line.extend(inner.get_args().flat_map(|argument| [" ".as_ref(), argument]));
        let mut host = std::process::Command::new(crate::own_program()?);
        host.arg(HOST_FLAG).arg(line).env_clear();
        host.envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
        inner.get_current_dir().map(|folder| host.current_dir(folder));
        launch.command = host;
        Self::pipes(launch, true)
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
