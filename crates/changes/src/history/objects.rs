//! The inside of a `.git` folder.
//!
//! Refs, the staging area and configuration are plain files, and are checkpointed like any other.
//! Objects never change, and can be large, so each is kept by a hard link instead. That outlasts a
//! command that deletes or prunes them, and costs no space until then.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use deskgate_files::{Change, Located, Place, Root, State};
use deskgate_index::{Entry, Kind};
use deskgate_platform::sha256_hex;
use git2::{Index, ObjectFormat};

use super::{History, tables::Tables};

/// The name, in a git folder, of the stand-in change that says that objects were lost.
pub(super) const LOSS: &str = "lost objects";
/// Lists the git folder that a folder of kept objects belongs to.
const SOURCE: &str = "source";

pub(super) struct Objects {
    kept: PathBuf,
    git: PathBuf,
}

pub(super) fn is_stored_object(path: &str) -> bool {
    path.split_once("objects/").is_some_and(|(above, _)| {
        !above.contains("refs/") && (above.is_empty() || above.ends_with('/'))
    })
}

/// Files that git rewrites in passing, and that nobody would want back.
pub(super) fn is_incidental(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    let in_logs = path.split('/').any(|name| name == "logs")
        && !path.starts_with("refs/")
        && !path.ends_with("logs/refs/stash");
    in_logs
        || name.ends_with(".lock")
        || matches!(name, "FETCH_HEAD" | "ORIG_HEAD" | "COMMIT_EDITMSG" | "AUTO_MERGE" | "gc.pid")
        || path == "info/refs"
}

pub(super) fn loss(root: &Root, git: &Path) -> Change {
    Change {
        at: Located::of(root.place_of(&git.join(LOSS))),
        before: Some(State::Link { target: LOSS.to_owned() }),
        after: None,
    }
}

pub(super) fn is_loss(change: &Change) -> bool {
    change.at.place.as_path().ends_with(LOSS) && History::is_git_data(&change.at.place)
}

/// libgit2 reads a staging area only from a file.
pub(super) fn read_index(bytes: &[u8], format: ObjectFormat, scratch: &Path) -> Option<Index> {
    let file = tempfile::NamedTempFile::new_in(scratch).ok()?;
    fs::write(&file, bytes).ok()?;
    Index::open_ext(file.path(), format).ok()
}

/// Whether `place` is a staging area that stages the same as it did. Even `git status` rewrites it.
pub(super) fn same_staging(
    tables: &Tables<'_>,
    place: &Place,
    old: &State,
    bytes: &[u8],
    scratch: &Path,
) -> bool {
    let staged = |bytes: &[u8]| {
        let formats = [ObjectFormat::Sha1, ObjectFormat::Sha256];
        let index = formats.into_iter().find_map(|format| read_index(bytes, format, scratch))?;
        Some(
            index
                .iter()
                .map(|entry| (entry.path, entry.id, entry.mode, entry.flags, entry.flags_extended))
                .collect::<Vec<_>>(),
        )
    };
    let is_index = place.as_path().ends_with("index") && History::is_git_data(place);
    is_index
        && old
            .hash()
            .and_then(|hash| staged(&tables.blob(hash).ok()?))
            .is_some_and(|old| Some(old) == staged(bytes))
}

impl Objects {
    pub fn of(history: &Path, git: &Path) -> Self {
        Self {
            kept: history
                .join(format!("objects-{}", &sha256_hex(git.as_os_str().as_encoded_bytes())[..12])),
            git: git.to_owned(),
        }
    }

    /// Every git folder of which objects are kept.
    pub fn all(history: &Path) -> Vec<Self> {
        let folders = fs::read_dir(history).into_iter().flatten().flatten();
        folders
            .filter_map(|folder| {
                Some(Self::of(
                    history,
                    Path::new(&fs::read_to_string(folder.path().join(SOURCE)).ok()?),
                ))
            })
            .collect()
    }

    pub fn git_folder(&self) -> &Path {
        &self.git
    }

    /// Keeps the objects that are there, and tells whether any has gone. A missing one is marked, so
    /// that it counts once.
    pub fn keep(&self, objects: &[(Arc<str>, Option<Entry>)], are_all: bool) -> bool {
        let is_object = |path: &str| {
            !path.contains("tmp_") && !path.contains("objects/info/") && !path.ends_with(".lock")
        };
        let present = objects.iter().filter(|(path, entry)| {
            is_object(path) && entry.as_ref().is_some_and(|entry| entry.kind == Kind::File)
        });
        let present: HashSet<_> = present.map(|(path, _)| Path::new(&**path)).collect();
        if !self.kept.exists() && !present.is_empty() {
            _ = fs::create_dir_all(&self.kept).and_then(|()| {
                fs::write(self.kept.join(SOURCE), self.git.to_string_lossy().as_bytes())
            });
        }
        for path in present.iter().filter(|path| !self.kept.join("live").join(path).exists()) {
            _ = link(&self.git.join(path), &self.kept.join("live").join(path));
        }
        let candidates = if are_all {
            files_in(&self.kept.join("live"))
        } else {
            objects.iter().map(|(path, _)| PathBuf::from(&**path)).collect()
        };
        let gone = candidates.iter().filter(|path| {
            !present.contains(path.as_path()) && self.kept.join("live").join(path).is_file()
        });
        gone.filter(|path| self.retire(path).is_ok()).count() > 0
    }

    /// Puts back every kept object that the repository lacks.
    pub fn restore(&self) -> io::Result<()> {
        for kept in ["live", "gone"].map(|part| self.kept.join(part)) {
            // A pack counts from the moment that its index is there.
            let mut paths = files_in(&kept);
            paths.sort_by_key(|path| path.extension().is_some_and(|end| end == "idx"));
            paths
                .iter()
                .filter(|path| !self.git.join(path).exists())
                .try_for_each(|path| link(&kept.join(path), &self.git.join(path)))?;
        }
        Ok(())
    }

    /// Lets go of objects that left the repository before `oldest`.
    pub fn prune(&self, oldest: std::time::SystemTime) {
        if !self.git.exists() {
            self.keep(&[], true);
        }
        let gone = self.kept.join("gone");
        let is_old = |path: &PathBuf| {
            // The move into this folder is the last change that Unix notes for the file itself.
            #[cfg(unix)]
            let left = fs::metadata(path).ok().map(|found| {
                std::time::UNIX_EPOCH
                    + std::time::Duration::from_secs(
                        std::os::unix::fs::MetadataExt::ctime(&found) as u64
                    )
            });
            #[cfg(not(unix))]
            let left = path.parent().and_then(deskgate_index::modified);
            left.is_some_and(|at| at < oldest)
        };
        let old: Vec<_> =
            files_in(&gone).iter().map(|path| gone.join(path)).filter(is_old).collect();
        old.iter().for_each(|path| _ = fs::remove_file(path));
    }

    fn retire(&self, path: &Path) -> io::Result<()> {
        let (from, to) = (self.kept.join("live").join(path), self.kept.join("gone").join(path));
        fs::create_dir_all(to.parent().unwrap_or(&to))?;
        _ = fs::remove_file(&to);
        fs::rename(from, to)
    }
}

/// A hard link, or a copy where the two are on different drives.
fn link(from: &Path, to: &Path) -> io::Result<()> {
    if fs::hard_link(from, to).is_ok() {
        return Ok(());
    }
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    fs::hard_link(from, to).or_else(|_| {
        let partial = to.with_extension("tmp_copy");
        fs::copy(from, &partial)
            .and_then(|_| fs::rename(&partial, to))
            .inspect_err(|_| _ = fs::remove_file(&partial))
    })
}

/// Relative to `folder`.
fn files_in(folder: &Path) -> Vec<PathBuf> {
    let below = |entry: fs::DirEntry| match entry.file_type() {
        Ok(kind) if kind.is_dir() => files_in(&entry.path())
            .iter()
            .map(|path| Path::new(&entry.file_name()).join(path))
            .collect(),
        _ => vec![entry.file_name().into()],
    };
    fs::read_dir(folder).into_iter().flatten().flatten().flat_map(below).collect()
}
