//! Linux namespaces that are held open by descriptors, so that no process has to stay in them.
//!
//! A process with threads cannot enter a user namespace, so each step happens in a child, before
//! its program starts. That code makes bare system calls and allocates nothing.

use std::{
    ffi::CString,
    fs::File,
    io::{self, BufRead, BufReader, IoSlice, IoSliceMut},
    mem::MaybeUninit,
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::{ffi::OsStrExt, net::UnixDatagram},
    },
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::Arc,
};

use rustix::{
    io::{FdFlags, fcntl_setfd, retry_on_intr},
    mount::{
        MountFlags, MountPropagationFlags, mount, mount_bind_recursive, mount_change, mount_remount,
    },
    net::{
        AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
        SendAncillaryMessage, SendFlags, SocketFlags, SocketType, recvmsg, sendmsg, socket_with,
    },
    thread::{UnshareFlags, move_into_link_name_space, unshare_unsafe},
};

use crate::{Launch, vfork::aside};

/// Tells its process id, and lives until its input closes.
const HOLD: [&str; 3] = ["/bin/sh", "-c", "echo $$; read _"];

/// A user and a network namespace, and maybe one for mounts, in the order of entering.
#[derive(Clone)]
pub struct Namespaces(Vec<Arc<File>>);

/// A folder that also shows what is in `below`, while all writes stay in it.
pub struct Overlay {
    pub folder: PathBuf,
    pub below: PathBuf,
    /// An empty folder beside it, for the kernel's use.
    pub work: PathBuf,
}

impl Namespaces {
    /// Keeps the namespaces in which `launcher` runs a program. Also gives their count and their
    /// table of TCP sockets, for IPv4 and for IPv6.
    pub fn adopt(launcher: &mut Command) -> io::Result<(Self, Vec<[File; 2]>)> {
        while_held(launcher.args(HOLD), |process| {
            let open = |name| File::open(process.join(name));
            let own = vec![Arc::new(open("ns/user")?), Arc::new(open("ns/net")?)];
            let names = [("net/sockstat", "net/tcp"), ("net/sockstat6", "net/tcp6")];
            let tables = names
                .into_iter()
                .filter_map(|(count, table)| Some([open(count).ok()?, open(table).ok()?]));
            Ok((Self(own), tables.collect()))
        })
    }

    /// Adds a mount namespace that has these overlays.
    #[expect(unsafe_code)]
    pub fn overlay(&mut self, overlays: &[Overlay]) -> io::Result<()> {
        let mounts = overlays.iter().map(Overlay::arguments).collect::<io::Result<Vec<_>>>()?;
        let mut launch = Launch::new(Command::new(HOLD[0]));
        launch.command.args(&HOLD[1..]);
        self.enter(&mut launch);
        let mount_all = move || {
            // SAFETY: the child has one thread, and its descriptors are not being unshared.
            unsafe { unshare_unsafe(UnshareFlags::NEWNS) }?;
            mount_change(c"/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?;
            Ok(mounts.iter().try_for_each(|(folder, options)| {
                mount(c"overlay", &**folder, c"overlay", MountFlags::empty(), &**options)
            })?)
        };
        // SAFETY: bare system calls, on strings that were made above.
        unsafe { launch.first(mount_all) };
        let mounts = while_held(&mut launch.into(), |process| File::open(process.join("ns/mnt")))?;
        self.0.push(Arc::new(mounts));
        Ok(())
    }

    /// Has the overlays on these folders forget what they have looked up, and so what was missing.
    #[expect(unsafe_code)]
    pub fn refresh(&self, folders: &[PathBuf]) -> io::Result<()> {
        let folders = folders.iter().map(|folder| CString::new(folder.as_os_str().as_bytes()));
        let folders = folders.collect::<Result<Vec<_>, _>>()?;
        let mut launch = Launch::new(Command::new(HOLD[0]));
        launch.command.args(["-c", ""]);
        self.enter(&mut launch);
        let remount = move || {
            Ok(folders
                .iter()
                .try_for_each(|own| mount_remount(&**own, MountFlags::empty(), c""))?)
        };
        // SAFETY: bare system calls, on strings that were made above.
        unsafe { launch.first(remount) };
        Command::from(launch).status().map(drop)
    }

    /// Has `launch` start inside.
    #[expect(unsafe_code)]
    pub fn enter(&self, launch: &mut Launch) {
        let all = self.clone();
        // SAFETY: `setns` is a bare system call.
        unsafe { launch.first(move || all.move_in()) };
    }

    fn move_in(&self) -> io::Result<()> {
        Ok(self.0.iter().try_for_each(|space| move_into_link_name_space(space.as_fd(), None))?)
    }

    /// Puts a read-only mount of `source` on `target`, in the mount namespace of the process `pid`.
    #[expect(unsafe_code)]
    pub fn cover(&self, pid: u32, source: &Path, target: &Path) -> io::Result<()> {
        let [source, target] =
            [source, target].map(|path| CString::new(path.as_os_str().as_bytes()));
        let (source, target) = (source?, target?);
        let theirs =
            Self(vec![self.0[0].clone(), Arc::new(File::open(format!("/proc/{pid}/ns/mnt"))?)]);
        let cover = || {
            theirs.move_in()?;
            mount_bind_recursive(&*source, &*target)?;
            let flags =
                MountFlags::BIND | MountFlags::RDONLY | MountFlags::NOSUID | MountFlags::NODEV;
            Ok(mount_remount(&*target, flags, c"")?)
        };
        // SAFETY: bare system calls, on strings that were made above.
        unsafe { aside(&cover) }
    }

    /// A TCP socket that belongs to the network inside, wherever it is then bound or connected.
    #[expect(unsafe_code)]
    pub fn socket(&self, is_ipv6: bool) -> io::Result<OwnedFd> {
        let family = if is_ipv6 { AddressFamily::INET6 } else { AddressFamily::INET };
        let (ours, theirs) = UnixDatagram::pair()?;
        let send = || {
            self.move_in()?;
            let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
            let socket = socket_with(family, SocketType::STREAM, flags, None)?;
            send_descriptor(&theirs, socket.as_fd())
        };
        // SAFETY: bare system calls, with buffers on the stack.
        unsafe { aside(&send) }?;
        receive_descriptor(&ours, RecvFlags::DONTWAIT).ok_or(io::ErrorKind::UnexpectedEof.into())
    }
}

const ROOM: usize = rustix::cmsg_space!(ScmRights(1));

pub(crate) fn send_descriptor(over: impl AsFd, sent: BorrowedFd<'_>) -> io::Result<()> {
    let (sent, mut room) = ([sent], [MaybeUninit::uninit(); ROOM]);
    let mut message = SendAncillaryBuffer::new(&mut room);
    message.push(SendAncillaryMessage::ScmRights(&sent));
    Ok(sendmsg(over, &[IoSlice::new(&[0])], &mut message, SendFlags::empty()).map(drop)?)
}

pub(crate) fn receive_descriptor(over: impl AsFd, flags: RecvFlags) -> Option<OwnedFd> {
    let mut room = [MaybeUninit::uninit(); ROOM];
    let mut message = RecvAncillaryBuffer::new(&mut room);
    let flags = flags | RecvFlags::CMSG_CLOEXEC;
    _ = retry_on_intr(|| recvmsg(&over, &mut [IoSliceMut::new(&mut [0])], &mut message, flags));
    message.drain().find_map(|part| match part {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    })
}

impl Overlay {
    fn arguments(&self) -> io::Result<(CString, CString)> {
        let escaped = |path: &Path| {
            path.to_string_lossy().replace('\\', r"\\").replace(',', r"\,").replace(':', r"\:")
        };
        let [below, folder, work] =
            [&self.below, &self.folder, &self.work].map(|path| escaped(path));
        let options = format!("userxattr,lowerdir={below},upperdir={folder},workdir={work}");
        Ok((CString::new(self.folder.as_os_str().as_bytes())?, CString::new(options)?))
    }
}

/// Leaves these descriptors open in `launch`, and in no other child.
#[expect(unsafe_code)]
pub fn pass_descriptors(launch: &mut Launch, passed: Vec<OwnedFd>) {
    let keep = move || Ok(passed.iter().try_for_each(|fd| fcntl_setfd(fd, FdFlags::empty()))?);
    // SAFETY: `fcntl` is a bare system call.
    unsafe { launch.first(keep) };
}

/// Runs `look` on the `/proc` folder of a command that ends in [`HOLD`].
fn while_held<T>(
    command: &mut Command,
    look: impl FnOnce(&Path) -> io::Result<T>,
) -> io::Result<T> {
    command.env_clear().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let (mut child, mut pid) = (command.spawn()?, String::new());
    child.stdout.take().map(|output| BufReader::new(output).read_line(&mut pid));
    let found = pid.trim().parse::<u32>().map(|pid| look(Path::new(&format!("/proc/{pid}"))));
    let said = child.wait_with_output()?.stderr;
    found
        .unwrap_or_else(|_| Err(io::Error::other(String::from_utf8_lossy(&said).trim().to_owned())))
}
