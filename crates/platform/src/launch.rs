//! A program to start: its command, its streams, and what its process does first.

use std::{
    env,
    ffi::OsString,
    io,
    process::{Command, Stdio},
};

#[cfg(unix)]
pub(crate) type Stream = std::os::fd::OwnedFd;
#[cfg(windows)]
pub(crate) type Stream = std::os::windows::io::OwnedHandle;

#[cfg(unix)]
type Step = Box<dyn Fn() -> io::Result<()> + Send + Sync>;

pub struct Launch {
    /// Only the program's path, arguments, folder and variables count. Streams are set through
    /// [`crate::Streams`].
    pub command: Command,
    /// Input, output and errors. One that is missing leads nowhere.
    pub(crate) streams: [Option<Stream>; 3],
    #[cfg(unix)]
    pub(crate) steps: Vec<Step>,
}

impl Launch {
    /// It gets only the variables that are set on `command`.
    pub fn new(command: Command) -> Self {
        Self::with_variables(command, Vec::new())
    }

    /// It gets Deskgate's own variables too, but for those that `command` removes by name.
    pub fn inheriting(command: Command) -> Self {
        Self::with_variables(command, env::vars_os().collect())
    }

    fn with_variables(mut command: Command, inherited: Vec<(OsString, OsString)>) -> Self {
        let own: Vec<_> = command
            .get_envs()
            .map(|(name, value)| (name.to_owned(), value.map(OsString::from)))
            .collect();
        command.env_clear().envs(inherited);
        for (name, value) in own {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        Self {
            command,
            streams: Default::default(),
            #[cfg(unix)]
            steps: Vec::new(),
        }
    }

    /// Gives its errors a pipe of their own.
    pub fn separate_errors(&mut self) -> io::Result<io::PipeReader> {
        let (reader, writer) = io::pipe()?;
        self.streams[2] = Some(writer.into());
        Ok(reader)
    }

    /// As [`crate::limit_memory`], for each process that it leads to.
    #[cfg_attr(unix, expect(unsafe_code))]
    pub fn limit_memory(&mut self, bytes: u64) {
        #[cfg(unix)]
        // SAFETY: `setrlimit` is a bare system call.
        unsafe {
            self.first(move || {
                crate::limit_memory(bytes);
                Ok(())
            })
        };
        #[cfg(windows)]
        let _ = bytes;
    }

    /// Has the new process take `step` before the program starts.
    ///
    /// # Safety
    ///
    /// Other threads may hold any lock, and the process may share their memory. So `step` makes only
    /// bare system calls, writes only to its stack, and neither allocates nor panics.
    #[cfg(unix)]
    #[expect(unsafe_code)]
    pub(crate) unsafe fn first(
        &mut self,
        step: impl Fn() -> io::Result<()> + Send + Sync + 'static,
    ) {
        self.steps.push(Box::new(step));
    }
}

impl From<Launch> for Command {
    #[cfg_attr(unix, expect(unsafe_code))]
    fn from(launch: Launch) -> Self {
        let mut command = launch.command;
        let [input, output, errors] =
            launch.streams.map(|stream| stream.map_or_else(Stdio::null, Stdio::from));
        command.stdin(input).stdout(output).stderr(errors);
        #[cfg(unix)]
        for step in launch.steps {
            // SAFETY: `Launch::first` asks for more than this does.
            unsafe { std::os::unix::process::CommandExt::pre_exec(&mut command, step) };
        }
        command
    }
}
