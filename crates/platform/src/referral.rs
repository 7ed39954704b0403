//! System calls that a seccomp filter refers to Deskgate, and that wait for its answer.

use std::{
    ffi::OsStr,
    io, mem,
    os::{
        fd::{AsRawFd, BorrowedFd, OwnedFd},
        unix::{ffi::OsStrExt, net::UnixStream},
    },
    path::PathBuf,
};

use rustix::{
    event::{PollFd, PollFlags, poll},
    io::retry_on_intr,
    net::RecvFlags,
};

use crate::{
    Launch,
    namespace::{receive_descriptor, send_descriptor},
};

/// Has the kernel switch straight to the thread that it wakes. Linux 6.6 and later know it.
const SYNC_WAKE_UP: libc::c_ulong = 1;

/// The referred calls of one command and all that it starts.
pub struct Referrals(UnixStream);

pub struct Call {
    pub thread: u32,
    pub number: i64,
    pub arguments: [u64; 6],
}

impl Referrals {
    /// `launch` has to be in a user namespace of ours by then, which lets it set a filter.
    #[expect(unsafe_code)]
    pub fn of(launch: &mut Launch, filter: &'static [libc::sock_filter]) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        let install = move || {
            let program =
                libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
            let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER
                | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
            // SAFETY: the kernel only reads the program, which outlives the call.
            let listener = unsafe {
                libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program)
            };
            if listener < 0 {
                return Ok(rustix::io::write(&theirs, &[0]).map(drop)?);
            }
            // SAFETY: the descriptor stays open until the exec.
            send_descriptor(&theirs, unsafe { BorrowedFd::borrow_raw(listener as i32) })
        };
        // SAFETY: bare system calls, with buffers on the stack.
        unsafe { launch.first(install) };
        Ok(Self(ours))
    }

    /// Answers each call with an error number, or lets it go on, until no process is left.
    /// False at once if nothing is referred: before Linux 5.19, or under another such filter.
    pub fn answer(self, mut judge: impl FnMut(&Call) -> Option<i32>) -> bool {
        let Some(listener) = receive_descriptor(&self.0, RecvFlags::empty()) else { return false };
        prefer_direct_wakes(&listener);
        loop {
            let mut waiting = [PollFd::new(&listener, PollFlags::IN)];
            let polled = retry_on_intr(|| poll(&mut waiting, None));
            if polled.is_err() || !waiting[0].revents().contains(PollFlags::IN) {
                return true;
            }
            answer_one(&listener, &mut judge);
        }
    }
}

#[expect(unsafe_code)]
fn prefer_direct_wakes(listener: &OwnedFd) {
    // SAFETY: the argument is a number, and no address.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
}

#[expect(unsafe_code)]
fn answer_one(listener: &OwnedFd, judge: impl FnOnce(&Call) -> Option<i32>) {
    // SAFETY: it holds only numbers, and the kernel wants them zero.
    let mut asked: libc::seccomp_notif = unsafe { mem::zeroed() };
    // SAFETY: the request's number encodes the size of `asked`.
    if unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut asked) } < 0
    {
        return;
    }
    let call = Call { thread: asked.pid, number: asked.data.nr.into(), arguments: asked.data.args };
    let (error, flags) = match judge(&call) {
        Some(error) => (-error, 0),
        None => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
    };
    let answer = libc::seccomp_notif_resp { id: asked.id, val: 0, error, flags };
    // SAFETY: as above. It fails if the caller was killed meanwhile.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &answer) };
}

impl Call {
    /// The path that an argument points to. The caller can still change it before the kernel reads it.
    #[expect(unsafe_code)]
    pub fn path(&self, argument: usize) -> Option<PathBuf> {
        let mut bytes = [0u8; libc::PATH_MAX as usize];
        let at = |iov_base| libc::iovec { iov_base, iov_len: libc::PATH_MAX as usize };
        let (ours, theirs) = (at(bytes.as_mut_ptr().cast()), at(self.arguments[argument] as _));
        // SAFETY: only `bytes` is written. The other address is read in the other process.
        let read = unsafe { libc::process_vm_readv(self.thread as i32, &ours, 1, &theirs, 1, 0) };
        let text = bytes[..read.try_into().ok()?].split(|byte| *byte == 0).next()?;
        Some(OsStr::from_bytes(text).into())
    }
}
