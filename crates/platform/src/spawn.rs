//! Starting Deskgate's own programs in the background.

use std::{
    env, io,
    path::PathBuf,
    process::{Child, Command, Stdio},
};

/// Finds a program beside this one, or else on the `PATH`.
pub fn sibling_program(name: &str) -> Option<PathBuf> {
    let file = format!("{name}{}", env::consts::EXE_SUFFIX);
    let beside = env::current_exe().ok()?.with_file_name(&file);
    let path = env::var_os("PATH").unwrap_or_default();
    let installed =
        env::split_paths(&path).filter(|dir| dir.is_absolute()).map(|dir| dir.join(&file));
    [beside].into_iter().chain(installed).find(|program| program.is_file())
}

/// This program's file. After an update that is its successor, which is beside where it was.
pub fn own_program() -> io::Result<PathBuf> {
    let own = env::current_exe()?;
    Ok(own
        .to_str()
        .and_then(|path| path.strip_suffix(" (deleted)"))
        .map(PathBuf::from)
        .unwrap_or(own))
}

/// Keeps a console window from flashing up on Windows.
pub fn hide_console(command: &mut Command) -> &mut Command {
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(
        command,
        windows_sys::Win32::System::Threading::CREATE_NO_WINDOW,
    );
    command
}

/// Makes this process fail to allocate past `bytes`, where the system can.
pub fn limit_memory(bytes: u64) {
    #[cfg(unix)]
    let _ = rustix::process::setrlimit(
        rustix::process::Resource::Data,
        rustix::process::Rlimit { current: Some(bytes), maximum: Some(bytes) },
    );
    #[cfg(windows)]
    let _ = bytes;
}

/// Whether a window could be opened.
pub fn has_display() -> bool {
    let set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    cfg!(any(windows, target_os = "macos")) || set("DISPLAY") || set("WAYLAND_DISPLAY")
}

/// Starts a program that outlives this one, its terminal and its pipes.
pub fn spawn_detached(command: &mut Command) -> io::Result<Child> {
    detach(command.stdin(Stdio::null()).stdout(Stdio::null()));
    command.spawn()
}

#[cfg(unix)]
#[expect(unsafe_code)]
fn detach(command: &mut Command) {
    use std::os::unix::process::CommandExt;
    // SAFETY: `setsid` is a bare system call, so it is safe between fork and exec.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
}

#[cfg(windows)]
#[expect(unsafe_code)]
fn detach(command: &mut Command) {
    use std::os::windows::{io::AsRawHandle, process::CommandExt};

    use windows_sys::Win32::{
        Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation},
        System::Threading::{CREATE_NEW_PROCESS_GROUP, DETACHED_PROCESS},
    };
    // A child inherits every inheritable handle. Holding our pipes, it would keep the client that
    // started us from ever seeing them close.
    for handle in
        [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()]
    {
        // SAFETY: this only changes a flag, and fails harmlessly on an invalid handle.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
    command.creation_flags(DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP);
}
