//! What starting a Chromium browser needs of the system.

use std::{
    io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use crate::{Launch, Streams};

/// A folder that is removed when this is dropped, and on Unix even when Deskgate is killed.
pub struct Throwaway {
    pub path: PathBuf,
    janitor: Option<std::process::Child>,
}

impl Throwaway {
    pub fn create(path: PathBuf) -> io::Result<Self> {
        crate::create_private_dir(&path)?;
        let mut command = Command::new("/bin/sh");
        // Its input ends when Deskgate does, and the browser a moment later.
        command
            .args(["-c", r#"trap '' HUP INT TERM; read -r _; sleep 1; rm -rf -- "$0""#])
            .arg(&path);
        command
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        Ok(Self { janitor: cfg!(unix).then(|| command.spawn()).transpose()?, path })
    }
}

impl Drop for Throwaway {
    fn drop(&mut self) {
        // A process that was just killed can still hold or add a file.
        let removed = (0..40).any(|attempt| {
            std::thread::sleep(std::time::Duration::from_millis(attempt.min(1) * 25));
            std::fs::remove_dir_all(&self.path).is_ok()
        });
        self.janitor
            .iter_mut()
            .filter(|_| removed)
            .for_each(|janitor| _ = janitor.kill().and_then(|()| janitor.wait()));
    }
}

/// A command for the browser with its debugging protocol on a pair of pipes, which no other process
/// can reach as it could a port. The last value has to live until the command has been spawned.
#[cfg(unix)]
pub fn browser_with_pipes(program: &Path) -> io::Result<(Launch, Streams, impl Sized + use<>)> {
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#])
        .arg(program)
        .arg("--remote-debugging-pipe");
    // Chromium does not start as root with its own sandbox on.
    command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    let mut launch = Launch::new(command);
    let streams = Streams::pipes(&mut launch, true)?;
    Ok((launch, streams, ()))
}

#[cfg(windows)]
#[expect(unsafe_code)]
pub fn browser_with_pipes(program: &Path) -> io::Result<(Launch, Streams, impl Sized + use<>)> {
    use std::os::windows::io::AsRawHandle;

    use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
    let ((reads, input), (output, writes)) = (io::pipe()?, io::pipe()?);
    let handles = [reads.as_raw_handle(), writes.as_raw_handle()];
    for handle in handles {
        // SAFETY: this only changes a flag of a handle that is open.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT) };
    }
    let mut command = Command::new(program);
    command.arg("--remote-debugging-pipe").arg(format!(
        "--remote-debugging-io-pipes={},{}",
        handles[0] as usize, handles[1] as usize
    ));
    Ok((
        Launch::new(command),
        Streams { output: Box::new(output), input: Some(Box::new(input)) },
        (reads, writes),
    ))
}
