//! Confines a command to its project: bubblewrap with seccomp on Linux, `sandbox-exec` on macOS.
//!
//! The caller says what the command may touch. This crate adds the system and the owner's
//! toolchains, and enforces it.

// With no sandbox to launch, Windows uses only the probe and the names of hosts.
#![cfg_attr(windows, allow(dead_code))]

mod hint;
mod home;
pub mod hosts;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(unix)]
mod macos;
mod probe;
mod proxy;
mod writers;

use std::{
    io,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use deskgate_platform::Launch;
pub use hint::{Ran, hint, network_hint};
use parking_lot::Mutex;
pub use probe::state;
pub use proxy::{connect_elsewhere, join, serve};
pub use writers::{Oversight, Writers};

/// What a command can reach. All paths are absolute, and have no link in them.
#[derive(Default)]
pub struct Confinement {
    /// The project, and what else the command can read and change.
    pub writable: Vec<PathBuf>,
    /// Within those, what it cannot change.
    pub read_only: Vec<PathBuf>,
    /// Within those, what it cannot read.
    pub secrets: Vec<PathBuf>,
    /// Among the secrets, those that read as blank lines where the system can do that.
    pub blanked: Vec<PathBuf>,
    /// Names that it cannot create, for a system that guards by name.
    pub protected_names: &'static [&'static str],
    /// The paths on which the owner lifted that guard.
    pub lifted: Vec<PathBuf>,
    /// Keeps it from creating those names where the system does not.
    pub oversight: Option<Oversight>,
    /// The process groups of the project's other jobs.
    pub neighbours: Vec<u32>,
    /// Deskgate's data.
    pub hidden: PathBuf,
    /// Holds the temporary folder and the package caches that the project's jobs share.
    pub store: PathBuf,
    /// Files to put in its home folder, by relative name.
    pub home_files: Vec<(&'static str, String)>,
    /// Files out of its reach that it has to see as existing. They are empty.
    pub placeholders: Vec<PathBuf>,
    /// What the proxy lets through. With none, there is no proxy.
    pub hosts: Vec<String>,
    /// Ports on the owner's loopback that it can connect to.
    pub ports: Vec<u16>,
}

/// Keeps a running command's proxy and ports open.
pub struct Confined {
    _held: Vec<Box<dyn Send + Sync>>,
    pub refused: Refused,
    /// There is one where a guard is a mount, which is lost when its file is replaced.
    pub cover: Option<Cover>,
}

/// Guards a path from a command that is already running. With `true`, it is hidden too.
pub type Cover = Arc<dyn Fn(&Path, bool) -> io::Result<()> + Send + Sync>;

pub type Refused = Arc<Mutex<Refusals>>;

/// The first of what a command was turned down.
#[derive(Clone, Default)]
pub struct Refusals {
    pub hosts: Vec<String>,
    /// Granted hosts that did not answer.
    pub unreachable: Vec<String>,
    /// Whether it was granted any host.
    pub has_proxy: bool,
    /// Protected paths that it tried to write.
    pub paths: Vec<PathBuf>,
}

/// Whether a confined command's processes all end with its output.
pub const CONTAINS_PROCESSES: bool = cfg!(target_os = "linux");

/// What packages bring in these folders, such as certificates or editor settings, is not the owner's.
pub const DEPENDENCIES: &[&str] = &["node_modules", "site-packages"];

/// Variables that lead to the owner's desktop, agents or folders, or to a proxy out of reach.
const DROPPED: &[&str] = &[
    "XDG_",
    "DBUS_",
    "SSH_",
    "GPG_",
    "DOCKER_",
    "DISPLAY",
    "WAYLAND_",
    "XAUTHORITY",
    "TMUX",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "TMP",
    "TEMP",
    "GIT_CONFIG_GLOBAL",
    "GIT_ASKPASS",
    "CARGO_TARGET_DIR",
    "RUSTC_WRAPPER",
];

impl Confinement {
    /// A command that runs `inner`, with its folder and the variables that were set on it.
    /// Needs a Tokio runtime if there are hosts or ports.
    pub fn wrap(&self, inner: &Command, on_terminal: bool) -> io::Result<(Launch, Confined)> {
        let mut confined = Confined { _held: Vec::new(), refused: Refused::default(), cover: None };
        let mut launch = self.launcher(inner, on_terminal, &mut confined)?;
        // These would try for a minute before they say that there is no network.
        let retries = ["npm_config_fetch_retries", "pnpm_config_fetch_retries", "PIP_RETRIES"];
        launch
            .command
            .envs(retries.iter().filter(|_| self.hosts.is_empty()).map(|name| (name, "0")));
        launch.command.arg(inner.get_program()).args(inner.get_args());
        Ok((launch, confined))
    }

    fn launcher(
        &self,
        inner: &Command,
        on_terminal: bool,
        confined: &mut Confined,
    ) -> io::Result<Launch> {
        #[cfg(unix)]
        if cfg!(target_os = "macos") {
            return macos::launcher(self, inner, confined).map(Launch::new);
        }
        #[cfg(target_os = "linux")]
        return linux::launcher(self, inner, on_terminal, confined);
        #[cfg(not(target_os = "linux"))]
        {
            _ = (inner, on_terminal, confined);
            Err(io::Error::other("this system has no sandbox that suits development"))
        }
    }

    fn can_write(&self, path: &Path) -> bool {
        self.writable.iter().any(|folder| path.starts_with(folder))
    }
}

impl Confined {
    fn hold(&mut self, value: impl Send + Sync + 'static) {
        self._held.push(Box::new(value));
    }
}

/// Cuts running jobs off from the owner's ports that are not among `ports` any more.
pub fn keep_only_ports(store: &Path, ports: &[u16]) {
    #[cfg(target_os = "linux")]
    linux::keep_only_ports(store, ports);
    #[cfg(not(target_os = "linux"))]
    let _ = (store, ports);
}

/// What was set on `command` under this name.
fn variable<'c>(command: &'c Command, wanted: &str) -> Option<&'c std::ffi::OsStr> {
    command.get_envs().find(|(name, _)| *name == wanted)?.1
}

/// Removes a folder that no job uses. Overlays and Go leave folders in it that are closed to their owner.
pub fn remove_store(store: &Path) {
    #[cfg(unix)]
    {
        use std::{fs, os::unix::fs::PermissionsExt};
        let mut folders = vec![store.to_owned()];
        while let Some(folder) = folders.pop() {
            _ = fs::set_permissions(&folder, fs::Permissions::from_mode(0o700));
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            let inner = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
            folders.extend(inner.map(|entry| entry.path()));
        }
    }
    _ = std::fs::remove_dir_all(store);
}

/// Shows what runs in a project's sandbox the packages that the owner has installed meanwhile.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub fn refresh_caches(store: &Path) {
    #[cfg(target_os = "linux")]
    linux::refresh_caches(store);
}

/// The ports on which a project's jobs listen, where they have a loopback of their own.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub fn job_ports(store: &Path) -> Vec<u16> {
    #[cfg(target_os = "linux")]
    return linux::job_ports(store);
    #[cfg(not(target_os = "linux"))]
    Vec::new()
}

/// It reaches the job even if another program has that port on the owner's loopback.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub async fn connect_to_job(store: &Path, port: u16) -> Option<tokio::net::TcpStream> {
    #[cfg(target_os = "linux")]
    return linux::connect_to_job(store, port).await;
    #[cfg(not(target_os = "linux"))]
    None
}

/// A launcher with the environment of `inner`, less what is of no use inside.
fn with_environment(launcher: &Path, inner: &Command) -> Command {
    let mut command = Command::new(launcher);
    let kept = inner.get_envs().filter_map(|(name, value)| {
        let upper = name.to_string_lossy().to_ascii_uppercase();
        // An address can hold a password, whatever its variable is called.
        let address = value?.to_str().filter(|text| text.contains("://") && text.contains('@'));
        let value =
            address.map_or(value?.to_owned(), |text| home::without_credentials(text).into());
        (!DROPPED.iter().any(|start| upper.starts_with(start))).then_some((name, value))
    });
    command.env_clear().envs(kept);
    command
}

/// A task that ends when this is dropped.
pub struct Task(tokio::task::AbortHandle);

impl Task {
    fn spawn(work: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(tokio::spawn(work).abort_handle())
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}
