//! Starting a process on Linux without a copy of the server's memory.
//!
//! The standard library forks when a process has anything to do before its program starts. A fork
//! takes time in step with the indexes in memory, and stalls every other thread meanwhile. Here the
//! process borrows that memory until its program starts, as `posix_spawn` has it do.

use std::{
    ffi::{CString, OsStr, c_char, c_int, c_void},
    fs::File,
    io, mem,
    os::{fd::AsFd, unix::ffi::OsStrExt},
    ptr,
};

use rustix::{
    io::retry_on_intr,
    process::{Pid, WaitOptions, chdir, waitpid},
    stdio::{dup2_stderr, dup2_stdin, dup2_stdout},
};

use crate::Launch;

const STACK_BYTES: usize = 256 << 10;

/// What the new process is to do, and how that went.
struct Errand<'a> {
    work: &'a dyn Fn() -> io::Result<()>,
    blocked: libc::sigset_t,
    outcome: io::Result<()>,
}

/// The caller has to wait for the process.
#[expect(unsafe_code)]
pub(crate) fn spawn(launch: &Launch) -> io::Result<Pid> {
    let Launch { command, streams, steps } = launch;
    let text = |text: &OsStr| CString::new(text.as_bytes());
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let words = words.map(text).collect::<Result<Vec<_>, _>>()?;
    let variables = command
        .get_envs()
        .filter_map(|(name, value)| Some(text(&[name, value?].join(OsStr::new("=")))))
        .collect::<Result<Vec<_>, _>>()?;
    let folder = command.get_current_dir().map(|folder| text(folder.as_os_str())).transpose()?;
    let [arguments, environment] = [&words, &variables].map(|texts| -> Vec<*const c_char> {
        texts.iter().map(|text| text.as_ptr()).chain([ptr::null()]).collect()
    });
    let nowhere = File::options().read(true).write(true).open("/dev/null")?;
    let [input, output, errors] =
        streams.each_ref().map(|stream| stream.as_ref().map_or(nowhere.as_fd(), AsFd::as_fd));
    let work = || {
        dup2_stdin(input)?;
        dup2_stdout(output)?;
        dup2_stderr(errors)?;
        folder.as_deref().map(chdir).transpose()?;
        steps.iter().try_for_each(|step| step())?;
        // SAFETY: both lists end in a null pointer, and their texts outlive the call.
        unsafe { libc::execve(arguments[0], arguments.as_ptr(), environment.as_ptr()) };
        Err(io::Error::last_os_error())
    };
    // SAFETY: bare system calls on what was made above, and steps that promise the same.
    unsafe { start(&work) }
}

/// Does `work` in a process of its own, which has one thread.
///
/// # Safety
///
/// As for [`Launch::first`].
#[expect(unsafe_code)]
pub(crate) unsafe fn aside(work: &dyn Fn() -> io::Result<()>) -> io::Result<()> {
    // SAFETY: the caller's promise.
    match reap(unsafe { start(work) }?)? {
        true => Ok(()),
        false => Err(io::ErrorKind::Interrupted.into()),
    }
}

/// Returns once the process has started a program or ended.
///
/// # Safety
///
/// As for [`Launch::first`].
#[expect(unsafe_code)]
unsafe fn start(work: &dyn Fn() -> io::Result<()>) -> io::Result<Pid> {
    let mut stack = Box::<[u128]>::new_uninit_slice(STACK_BYTES / size_of::<u128>());
    // SAFETY: a set of signals holds only numbers. This thread sleeps for as long as the process
    // uses its `errand` and `stack`, and no handler runs there, since every signal is blocked.
    let (started, outcome) = unsafe {
        let (mut all, mut blocked) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut blocked);
        let mut errand = Errand { work, blocked, outcome: Ok(()) };
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
        let top = stack.as_mut_ptr_range().end;
        let pid = libc::clone(run, top.cast(), flags, (&raw mut errand).cast());
        let started = Pid::from_raw(pid.max(0)).ok_or_else(io::Error::last_os_error);
        libc::pthread_sigmask(libc::SIG_SETMASK, &blocked, ptr::null_mut());
        (started, errand.outcome)
    };
    let pid = started?;
    outcome.map(|()| pid).inspect_err(|_| _ = reap(pid))
}

#[expect(unsafe_code)]
extern "C" fn run(errand: *mut c_void) -> c_int {
    // SAFETY: `start` passes its errand, and sleeps. The handlers are this process's own copy.
    unsafe {
        let errand = &mut *errand.cast::<Errand<'_>>();
        for signal in 1..=libc::SIGRTMAX() {
            // What Deskgate was started to ignore stays ignored. Rust ignores a broken pipe itself.
            if libc::signal(signal, libc::SIG_DFL) == libc::SIG_IGN && signal != libc::SIGPIPE {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &errand.blocked, ptr::null_mut());
        errand.outcome = (errand.work)();
    }
    0
}

/// Whether the process came to its own end, and was not killed.
fn reap(pid: Pid) -> io::Result<bool> {
    let ended = retry_on_intr(|| waitpid(Some(pid), WaitOptions::empty()))?;
    Ok(ended.is_some_and(|(_, status)| status.exited()))
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::Streams;

    fn output(mut launch: Launch) -> io::Result<String> {
        let output = Streams::pipes(&mut launch, false)?.output;
        let pid = spawn(&launch)?;
        drop(launch);
        let text = io::read_to_string(output);
        assert!(reap(pid)?);
        text
    }

    fn shell(script: &str) -> Command {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]);
        command
    }

    #[test]
    fn a_program_gets_its_folder_and_only_the_variables_that_it_is_given() {
        let command = || {
            let mut command = shell(r#"cat; pwd; echo "$OWN ${CARGO_PKG_NAME-none}" >&2"#);
            command.current_dir("/dev").env("OWN", "é=1");
            command
        };
        assert_eq!(output(Launch::new(command())).unwrap(), "/dev\né=1 none\n");
        assert_eq!(output(Launch::inheriting(command())).unwrap(), "/dev\né=1 deskgate-platform\n");
        let mut without = command();
        without.env_remove("CARGO_PKG_NAME");
        assert_eq!(output(Launch::inheriting(without)).unwrap(), "/dev\né=1 none\n");
    }

    #[test]
    fn a_broken_pipe_ends_a_program_and_no_signal_is_blocked() {
        let script = "yes | head -1; exec grep SigBlk /proc/self/status";
        assert_eq!(output(Launch::new(shell(script))).unwrap(), "y\nSigBlk:\t0000000000000000\n");
    }

    #[test]
    #[expect(unsafe_code)]
    fn a_step_that_fails_keeps_the_program_from_starting() {
        let folder = tempfile::tempdir().unwrap();
        let attempt = |outcome: Result<(), rustix::io::Errno>| {
            let mut launch = Launch::new(shell("echo > ran"));
            launch.command.current_dir(&folder);
            // SAFETY: it does nothing.
            unsafe { launch.first(move || Ok(outcome?)) };
            (output(launch).err().map(|error| error.kind()), folder.path().join("ran").exists())
        };
        let denied = Some(io::ErrorKind::PermissionDenied);
        assert_eq!(attempt(Err(rustix::io::Errno::PERM)), (denied, false));
        assert_eq!(attempt(Ok(())), (None, true));
    }

    #[test]
    fn what_cannot_start_is_an_error() {
        let kind = |command| output(Launch::new(command)).unwrap_err().kind();
        assert_eq!(kind(Command::new("/no/such/program")), io::ErrorKind::NotFound);
        let mut elsewhere = shell("true");
        elsewhere.current_dir("/no/such/folder");
        assert_eq!(kind(elsewhere), io::ErrorKind::NotFound);
    }
}
