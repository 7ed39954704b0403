//! A repository's staging area, kept in memory, and the files that it cannot vouch for.

use std::{
    borrow::Cow,
    fs::File,
    hash::{DefaultHasher, Hash, Hasher},
    io::{Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use cap_std::fs::Metadata;
use deskgate_files::Root;
use deskgate_index::{FileList, Kind, Reader, has_one_name, path_order, within};
use git2::{Error, IndexEntry, IndexEntryExtendedFlag, Repository};
use parking_lot::Mutex;
use rayon::prelude::*;

pub(crate) struct Staging {
    /// It only holds the entries, so it has no pack open and its settings do not count.
    keeper: Repository,
    top: PathBuf,
    written: Option<Written>,
    /// A hash of what is staged, which outlasts git's rewriting the file with new times.
    pub contents: u64,
    /// Those in the project, in [`path_order`].
    tracked: Vec<Tracked>,
}

/// The file's time, size and closing checksum.
type Written = (SystemTime, u64, [u8; 20]);

struct Tracked {
    /// The project's name for it.
    path: Arc<str>,
    /// Its place among the entries.
    number: usize,
    /// Git does not look at the files that a sparse checkout leaves out, and libgit2 would.
    is_skipped: bool,
    /// The version of its entry in the file list when it was last found as staged.
    vouched: Option<u64>,
}

impl Staging {
    /// `in_project` gives the project's name for a path of the repository.
    pub fn read(
        top: &Path,
        in_project: impl Fn(&str) -> Option<Cow<'_, str>>,
    ) -> Result<Self, Error> {
        let keeper = Repository::open(top)?;
        // Taken before the read, so that a change during it shows.
        let written = written(&keeper);
        let (mut contents, mut tracked) = (DefaultHasher::new(), Vec::new());
        for (number, entry) in keeper.index()?.iter().enumerate() {
            (entry.id, entry.mode, entry.flags, entry.flags_extended, &entry.path)
                .hash(&mut contents);
            let is_skipped =
                IndexEntryExtendedFlag::from_bits_truncate(entry.flags_extended).is_skip_worktree();
            let path = str::from_utf8(&entry.path).ok().and_then(&in_project);
            tracked.extend(path.map(|path| Tracked {
                path: path.into(),
                number,
                is_skipped,
                vouched: None,
            }));
        }
        tracked.sort_by(|a, b| path_order(&a.path, &b.path));
        Ok(Self { keeper, top: top.to_owned(), written, contents: contents.finish(), tracked })
    }

    pub fn is_current(&self) -> bool {
        self.written.is_some() && self.written == written(&self.keeper)
    }

    pub fn len(&self) -> usize {
        self.tracked.len()
    }

    pub fn skips(&self, path: &str) -> bool {
        self.find(path).is_some_and(|tracked| tracked.is_skipped)
    }

    /// The repository as it is now, with these entries. Drop it before another thread gets them.
    pub fn repository(&self) -> Result<Repository, Error> {
        let git = Repository::open(&self.top)?;
        git.set_index(&mut self.keeper.index()?)?;
        Ok(git)
    }

    /// The project's paths around `start` that are untracked, or may differ from what is staged.
    pub fn doubts(
        &mut self,
        root: &Root,
        files: &Mutex<FileList>,
        start: &str,
    ) -> Result<Vec<Arc<str>>, Error> {
        let (versions, mut doubts) = self.beside(root, &mut files.lock());
        doubts.retain(|path| within(path, start).is_some() || within(start, path).is_some());
        let index = self.keeper.index()?;
        let unvouched = self.tracked.iter_mut().zip(versions).filter(|(tracked, version)| {
            (version.is_none() || tracked.vouched != *version)
                && !tracked.is_skipped
                && within(&tracked.path, start).is_some()
        });
        let unvouched: Vec<_> = unvouched
            .map(|(tracked, version)| (index.get(tracked.number), tracked, version))
            .collect();
        let written_at = self.written.map_or(UNIX_EPOCH, |(at, ..)| at);
        let changed = unvouched.into_par_iter().with_min_len(256).map_init(
            || Reader::new(root),
            |reader, (entry, tracked, version)| {
                let found = reader.metadata(&tracked.path).filter(|found| {
                    entry.is_some_and(|entry| is_as_staged(found, &entry, written_at))
                });
                tracked.vouched = version.filter(|_| found.as_ref().is_some_and(has_one_name));
                found.is_none().then(|| tracked.path.clone())
            },
        );
        doubts.par_extend(changed.flatten_iter());
        Ok(doubts)
    }

    /// The version that the list has of each tracked file, and what it has that is not tracked.
    fn beside(&self, root: &Root, files: &mut FileList) -> (Vec<Option<u64>>, Vec<Arc<str>>) {
        files.sync(root);
        let (mut versions, mut untracked, mut next) = (vec![None; self.len()], Vec::new(), 0);
        for entry in files.entries() {
            let is_entry = |tracked: &Tracked| tracked.path == entry.path;
            let is_before = |tracked: &&Tracked| {
                !is_entry(tracked) && path_order(&tracked.path, &entry.path).is_lt()
            };
            next += self.tracked[next..].iter().take_while(is_before).count();
            if self.tracked.get(next).is_some_and(is_entry) {
                versions[next] = entry.watched_version();
                next += 1;
            } else if entry.kind != Kind::Folder || entry.closed || entry.ignored {
                untracked.push(entry.path.clone());
            }
        }
        untracked
            .extend(files.repositories().filter(|top| self.find(top).is_none()).map(Arc::from));
        (versions, untracked)
    }

    fn find(&self, path: &str) -> Option<&Tracked> {
        let place = self.tracked.binary_search_by(|tracked| path_order(&tracked.path, path));
        self.tracked.get(place.ok()?)
    }
}

fn written(git: &Repository) -> Option<Written> {
    let path = git.path().join("index");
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
