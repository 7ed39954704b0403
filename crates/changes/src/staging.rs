//! A repository's staging area, kept in memory, and the files that it cannot vouch for.

use std::{
    borrow::Cow,
    fs::File,
    hash::{DefaultHasher, Hash, Hasher},
    io::{Read, Seek, SeekFrom},
    path::Path,
    sync::Arc,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use cap_std::fs::Metadata;
use deskgate_files::Root;
use deskgate_index::{FileList, Kind, Reader, path_order, within};
use git2::{Error, FileMode, IndexEntry, IndexEntryExtendedFlag, Oid, Repository};
use parking_lot::Mutex;
use rayon::prelude::*;

pub(crate) struct Staging {
    /// It only holds the entries, so it has no pack open and its settings do not count.
    keeper: Repository,
    written: Option<Written>,
    /// A hash of what is staged, which outlasts git's rewriting the file with new times.
    pub contents: u64,
    /// Those in the project, in [`path_order`].
    tracked: Vec<Tracked>,
}

/// The file's time, size and closing checksum.
pub(crate) type Written = (SystemTime, u64, [u8; 20]);

struct Tracked {
    /// The project's name for it.
    path: Arc<str>,
    /// Without its path.
    entry: IndexEntry,
}

impl Staging {
    /// `in_project` gives the project's name for a path of the repository.
    pub fn read(
        top: &Path,
        in_project: impl Fn(&str) -> Option<Cow<'_, str>>,
    ) -> Result<Self, Error> {
        let keeper = deskgate_platform::open_repository(top)?;
        // Taken before the read, so that a change during it shows.
        let written = written(keeper.path());
        let (mut contents, mut tracked) = (DefaultHasher::new(), Vec::new());
        for mut entry in keeper.index()?.iter() {
            let path = std::mem::take(&mut entry.path);
            (entry.id, entry.mode, entry.flags, entry.flags_extended, &path).hash(&mut contents);
            let path = str::from_utf8(&path).ok().and_then(&in_project);
            tracked.extend(path.map(|path| Tracked { path: path.into(), entry }));
        }
        tracked.sort_by(|a, b| path_order(&a.path, &b.path));
        Ok(Self { keeper, written, contents: contents.finish(), tracked })
    }

    /// `git` is the repository that is at its top now.
    pub fn is_current(&self, git: &Repository) -> bool {
        self.written.is_some() && self.written == written(git.path())
    }

    pub fn len(&self) -> usize {
        self.tracked.len()
    }

    pub fn skips(&self, path: &str) -> bool {
        self.find(path).is_some_and(Tracked::is_skipped)
    }

    /// Each submodule's path in the project, and its staged commit.
    pub fn submodules(&self) -> impl Iterator<Item = (&str, Oid)> {
        let links = self.tracked.iter().filter(|own| own.entry.mode == u32::from(FileMode::Commit));
        links.map(|own| (&*own.path, own.entry.id))
    }

    /// The repository as it is now, with these entries. Drop it before another thread gets them.
    pub fn repository(&self, top: &Path) -> Result<Repository, Error> {
        let git = deskgate_platform::open_repository(top)?;
        git.set_index(&mut self.keeper.index()?)?;
        Ok(git)
    }

    /// The project's paths around `start` that are untracked, or may differ from what is staged.
    /// Each tracked file is looked at, since no watcher hears of a write through a new hard link.
    pub fn doubts(&self, root: &Root, files: &Mutex<FileList>, start: &str) -> Vec<Arc<str>> {
        let mut doubts = self.untracked(root, &mut files.lock());
        doubts.retain(|path| within(path, start).is_some() || within(start, path).is_some());
        let written_at = self.written.map_or(UNIX_EPOCH, |(at, ..)| at);
        let is_in_doubt = |reader: &mut Reader<'_>, tracked: &Tracked| {
            let is_same = |found: Metadata| is_as_staged(&found, &tracked.entry, written_at);
            within(&tracked.path, start).is_some()
                && !tracked.is_skipped()
                && !reader.metadata(&tracked.path).is_some_and(is_same)
        };
        let changed = self.tracked.par_iter().with_min_len(256).map_init(
            || Reader::new(root),
            |reader, tracked| is_in_doubt(reader, tracked).then(|| tracked.path.clone()),
        );
        doubts.par_extend(changed.flatten_iter());
        doubts
    }

    fn untracked(&self, root: &Root, files: &mut FileList) -> Vec<Arc<str>> {
        files.sync(root);
        let mut tracked = self.tracked.iter().map(|tracked| &tracked.path).peekable();
        let is_untracked = |path: &Arc<str>| {
            while tracked.next_if(|own| *own != path && path_order(own, path).is_lt()).is_some() {}
            tracked.next_if_eq(&path).is_none()
        };
        let leaves = files
            .entries()
            .filter(|entry| entry.kind != Kind::Folder || entry.closed || entry.ignored);
        let tops = files.repositories().filter(|top| self.find(top).is_none());
        leaves
            .map(|entry| entry.path.clone())
            .filter(is_untracked)
            .chain(tops.map(Arc::from))
            .collect()
    }

    fn find(&self, path: &str) -> Option<&Tracked> {
        let place = self.tracked.binary_search_by(|tracked| path_order(&tracked.path, path));
        self.tracked.get(place.ok()?)
    }
}

impl Tracked {
    /// Git does not look at the files that a sparse checkout leaves out, and libgit2 would.
    fn is_skipped(&self) -> bool {
        IndexEntryExtendedFlag::from_bits_truncate(self.entry.flags_extended).is_skip_worktree()
    }
}

pub(crate) fn written(git_folder: &Path) -> Option<Written> {
    let path = git_folder.join("index");
    // A pipe would never open.
    let found = path.metadata().ok().filter(|found| found.is_file())?;
    let (mut file, mut checksum) = (File::open(path).ok()?, [0; 20]);
    file.seek(SeekFrom::End(-20)).and_then(|_| file.read_exact(&mut checksum)).ok()?;
    Some((found.modified().ok()?, found.len(), checksum))
}

/// Git's own test. A file that was written as late as the staging area could have changed unseen.
fn is_as_staged(found: &Metadata, entry: &IndexEntry, written_at: SystemTime) -> bool {
    let time = |at: git2::IndexTime| {
        UNIX_EPOCH + Duration::new(u64::from(at.seconds() as u32), at.nanoseconds())
    };
    #[cfg(unix)]
    let is_same_file = {
        use cap_std::fs::MetadataExt;
        let own = (
            found.ctime() as i32,
            found.ctime_nsec() as u32,
            found.ino() as u32,
            found.mode() & 0o170_100,
        );
        own == (entry.ctime.seconds(), entry.ctime.nanoseconds(), entry.ino, entry.mode & 0o170_100)
    };
    #[cfg(windows)]
    let is_same_file = found.is_file();
    is_same_file
        && found.len() == u64::from(entry.file_size)
        && found.modified().is_ok_and(|at| at.into_std() == time(entry.mtime))
        && time(entry.mtime) < written_at
}
