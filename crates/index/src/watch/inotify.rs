//! Watching on Linux. The kernel queues an event before the write that caused it returns, so
//! reading the queue dry is a complete sync, and no thread has to wait on it.

use std::{
    collections::HashMap,
    mem::MaybeUninit,
    os::fd::OwnedFd,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use cap_std::fs::Dir;
use parking_lot::Mutex;
use rustix::{
    fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags},
    io::Errno,
};

use crate::Contents;

/// File systems that others can change unseen: NFS, SMB, CIFS, SMB2, FUSE, 9p, Ceph, AFS and VirtualBox's.
const SHARED: [u32; 9] = [
    0x6969,
    0x517B,
    0xFF53_4D42,
    0xFE53_4D42,
    0x6573_5546,
    0x0102_1997,
    0x00C3_6400,
    0x5346_414F,
    0x786F_4256,
];

pub(crate) struct Watcher {
    queue: OwnedFd,
    /// Whether some folder could not be watched.
    has_gap: AtomicBool,
    folders: Mutex<HashMap<i32, Arc<str>>>,
    /// Tells when another folder has taken the top's name.
    top: (u64, u64),
}

impl Watcher {
    pub fn new(top: &Path, _: Contents) -> Option<Self> {
        let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
        Some(Self { queue, has_gap: false.into(), folders: Mutex::default(), top: identity(top)? })
    }

    pub fn add(&self, dir: &Dir, folder: &Path, path: &Arc<str>) {
        if !self.is_prompt() {
            return;
        }
        let events = WatchFlags::CREATE
            | WatchFlags::DELETE
            | WatchFlags::MOVE
            | WatchFlags::MODIFY
            | WatchFlags::ATTRIB;
        // Writing through a memory map shows only when the file is closed.
        let flags = events
            | WatchFlags::CLOSE_WRITE
            | WatchFlags::ONLYDIR
            | WatchFlags::DONT_FOLLOW
            | WatchFlags::EXCL_UNLINK;
        let is_shared =
            rustix::fs::fstatfs(dir).is_ok_and(|found| SHARED.contains(&(found.f_type as u32)));
        match inotify::add_watch(&self.queue, folder, flags) {
            Ok(watch) if !is_shared => _ = self.folders.lock().insert(watch, path.clone()),
            // Its own folder will report that it has gone or changed.
            Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS) => {}
            _ => self.has_gap.store(true, Relaxed),
        }
    }

    /// Whether a write is reported before the next call, so that what was read can be relied on.
    pub fn is_prompt(&self) -> bool {
        !self.has_gap.load(Relaxed)
    }

    /// The paths that have changed, or `None` if that is not known.
    pub fn changes(&mut self, top: &Path) -> Option<Vec<String>> {
        let mut buffer = [MaybeUninit::uninit(); 16 * 1024];
        (self.is_prompt() && identity(top) == Some(self.top)).then_some(())?;
        let (mut reader, folders) =
            (inotify::Reader::new(&self.queue, &mut buffer), self.folders.get_mut());
        let mut paths = Vec::new();
        loop {
            let event = match reader.next() {
                Err(Errno::AGAIN) => return Some(paths),
                event => event.ok().filter(|event| {
                    !event.events().intersects(ReadFlags::QUEUE_OVERFLOW | ReadFlags::UNMOUNT)
                })?,
            };
            if event.events().contains(ReadFlags::IGNORED) {
                folders.remove(&event.wd()).is_none_or(|folder| !folder.is_empty()).then_some(())?;
            } else if let Some((folder, Ok(name))) =
                folders.get(&event.wd()).zip(event.file_name().map(|name| name.to_str()))
            {
                paths.push(if folder.is_empty() {
                    name.to_owned()
                } else {
                    format!("{folder}/{name}")
                });
            }
        }
    }
}

fn identity(folder: &Path) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    std::fs::metadata(folder).ok().map(|found| (found.dev(), found.ino()))
}
