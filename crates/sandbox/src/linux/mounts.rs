//! Bubblewrap's arguments for each kind of mount.

use std::{
    fs::File,
    io::{self, Seek, Write},
    os::fd::{AsRawFd, OwnedFd},
    path::{Path, PathBuf},
    process::Command,
};

use deskgate_platform::{Launch, pass_descriptors};
use rustix::fs::{CWD, MemfdFlags, Mode, OFlags, ResolveFlags, memfd_create, openat2};

/// What a hidden file becomes. With `/dev/null`, a watcher of the file would see every write to that.
pub(super) const COVER: &str = "/dev/full";

pub(super) enum Mount {
    Processes,
    Devices,
    /// A folder of the host, read-only.
    Shown(PathBuf),
    /// A folder of the project's store.
    Own(PathBuf),
    Link(PathBuf),
    /// A folder in memory that ends with the job.
    Empty,
    /// As `Empty`, for holding other mounts, and read-only in the end.
    Parents,
    File(String),
    /// The host's own path. Running jobs can change it, so it is opened first and through no link.
    Writable,
    ReadOnly,
    /// A read-only file with other content.
    Replaced(String),
    /// There, but it cannot be opened.
    Hidden,
}

pub(super) struct Mounts {
    pub command: Command,
    passed: Vec<OwnedFd>,
}

impl Mounts {
    pub fn new(command: Command) -> Self {
        Self { command, passed: Vec::new() }
    }

    pub fn add(&mut self, path: &Path, mount: Mount) -> io::Result<()> {
        let open = || {
            let flags = OFlags::PATH | OFlags::CLOEXEC;
            openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)
        };
        let command = &mut self.command;
        match mount {
            Mount::Processes => command.arg("--proc"),
            Mount::Devices => command.arg("--dev"),
            Mount::Shown(source) => command.arg("--ro-bind").arg(source),
            Mount::Own(source) => command.arg("--bind").arg(source),
            Mount::Link(target) => command.arg("--symlink").arg(target),
            Mount::Empty | Mount::Parents => command.arg("--tmpfs"),
            Mount::File(text) => self.with_data("--file", text.as_bytes())?,
            Mount::Writable => self.with_descriptor("--bind-fd", open()?),
            Mount::ReadOnly => self.with_descriptor("--ro-bind-fd", open()?),
            Mount::Replaced(text) => self.with_data("--ro-bind-data", text.as_bytes())?,
            Mount::Hidden if path.is_dir() => command.arg("--tmpfs").arg(path).arg("--remount-ro"),
            // Git cannot commit a device over the real file, as it would an empty file.
            Mount::Hidden => command.args(["--ro-bind", COVER]),
        }
        .arg(path);
        Ok(())
    }

    pub fn with_data(&mut self, option: &str, data: &[u8]) -> io::Result<&mut Command> {
        let mut file = File::from(memfd_create("deskgate", MemfdFlags::CLOEXEC)?);
        file.write_all(data)?;
        file.rewind()?;
        Ok(self.with_descriptor(option, file.into()))
    }

    /// A file for bubblewrap to write to.
    pub fn with_report(&mut self, option: &str) -> io::Result<File> {
        let file = memfd_create("deskgate", MemfdFlags::CLOEXEC)?;
        self.with_descriptor(option, file.try_clone()?);
        Ok(file.into())
    }

    fn with_descriptor(&mut self, option: &str, descriptor: OwnedFd) -> &mut Command {
        let number = descriptor.as_raw_fd().to_string();
        self.passed.push(descriptor);
        self.command.args([option, &number])
    }

    pub fn finish(self) -> Launch {
        let mut launch = Launch::new(self.command);
        pass_descriptors(&mut launch, self.passed);
        launch
    }
}
