//! Brings the baseline up to date with the disk, and gives the differences to whoever made them.

use std::{
    collections::{BTreeSet, HashMap},
    mem,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use cap_std::fs::{Dir, Metadata};
use deskgate_api::{Result, bail, limits::KEPT_BYTES};
use deskgate_files::{Change, Located, Place, Root, State, snapshot_in};
use deskgate_index::{Contents, Dirty, Entry, FileList, Kind, path_order};
use deskgate_platform::{now, random_id};

use super::{
    History,
    objects::{self, Objects},
    tables::{Known, Tables},
};
use crate::git_folder_of;

/// The mark that says when the first baseline was complete.
pub(super) const BASELINE_AT: &str = "baseline_at";
const MOST_BYTES: u64 = 2 << 30;
const MOST_FILES: usize = 300_000;
const IGNORED_BYTES: u64 = 1 << 20;
const BUILT: &[&str] = &[
    "o",
    "a",
    "so",
    "dll",
    "exe",
    "obj",
    "pdb",
    "pyc",
    "class",
    "dylib",
    "rlib",
    "ko",
    "d",
    "tsbuildinfo",
];
/// Not covered even where nothing ignores them.
const DEPENDENCIES: &[&str] =
    &["node_modules", "__pycache__", ".venv", ".pytest_cache", ".mypy_cache", ".ruff_cache"];
/// So that the database's log stays small during a first baseline.
const BATCH: usize = 2000;

#[derive(Clone, Copy, PartialEq)]
enum Cover {
    /// In no list: it is gone, or lies in a folder that is not covered.
    Unlisted,
    No,
    UpTo(u64),
    /// A `.git` folder. Undo leaves a new repository in place.
    Repository,
}

/// The paths to look at.
struct Sighted {
    paths: Vec<(String, Cover)>,
    /// Whether these are all paths, of which most will be unchanged.
    all: bool,
    /// Git folders that have lost objects.
    robbed: Vec<PathBuf>,
}

/// One pass over the sighted paths.
struct Pass<'a> {
    root: &'a Root,
    trusts_stamps: bool,
    is_first: bool,
    /// When the latest command began, in nanoseconds, less a tick of the file system's clock.
    since: i128,
    parent: Option<(PathBuf, Dir)>,
    /// A folder whose contents were not covered until now, and so are not news.
    adopted: Option<String>,
    room: u64,
    changes: Vec<Change>,
    lost: Vec<String>,
}

impl History {
    /// Whether commands in this project can be undone. Before the first baseline, this looks at every file.
    pub fn check_size(&mut self, root: &Root) -> Result<()> {
        let recently = self.too_large_at.is_some_and(|at| at.elapsed() < Duration::from_secs(600));
        if self.in_step || self.tables().mark(BASELINE_AT)?.is_some() {
            return Ok(());
        }
        let fits = || {
            let mut files = self.files.lock();
            files.sync(root);
            let mut pass = Pass::new(root, true, true);
            let covered = files.entries().filter_map(|entry| {
                Some(entry).zip(if let Cover::UpTo(most) = cover(entry) {
                    Some(most)
                } else {
                    None
                })
            });
            let sizes = covered.map(|(entry, most)| {
                pass.metadata(&Place::Inside(entry.path.to_string()))
                    .map_or_default(|found| found.len())
                    .min(most + 1)
                    % (most + 1)
            });
            sizes
                .enumerate()
                .try_fold(0, |total, (index, size)| {
                    Some(total + size).filter(|total| *total <= MOST_BYTES && index < MOST_FILES)
                })
                .is_some()
        };
        if recently || !fits() {
            self.too_large_at = self.too_large_at.filter(|_| recently).or(Some(Instant::now()));
            bail!(
                TooLarge,
                "The project has over 2 GiB or {MOST_FILES} files that no ignore file excludes."
            );
        }
        Ok(())
    }

    pub(super) fn absorb(&mut self, root: &Root) -> Result<()> {
        self.check_size(root)?;
        // If this fails part of the way, the next time looks at everything.
        let was_in_step = mem::replace(&mut self.in_step, false);
        let Sighted { mut paths, all, robbed } = self.sight(root, !was_in_step);
        if !paths.is_empty() || all || !robbed.is_empty() {
            let mut known: Option<HashMap<_, _>> =
                all.then(|| self.tables().all_known()).transpose()?.map(HashMap::from_iter);
            paths.extend(
                known
                    .iter()
                    .flat_map(|known| known.keys())
                    .map(|path| (path.clone(), Cover::Unlisted)),
            );
            paths.sort_by(|a, b| path_order(&a.0, &b.0));
            paths.dedup_by(|later, earlier| later.0 == earlier.0);

            let mut pass = Pass::new(root, all, self.tables().mark(BASELINE_AT)?.is_none());
            let running_for = self
                .windows
                .last()
                .map_or_default(|window| window.began.elapsed().as_nanos() as i128);
            pass.since = i128::from(now() - 10) * 1_000_000 - running_for;
            pass.changes.extend(robbed.iter().map(|folder| objects::loss(root, folder)));
            for batch in paths.chunks(BATCH).chain([&[][..]]) {
                self.write(|tables| {
                    for (path, cover) in batch {
                        let old = known
                            .as_mut()
                            .map_or_else(|| tables.known(path), |known| Ok(known.remove(path)))?;
                        pass.look_at(tables, path, *cover, old, &self.folder)?;
                    }
                    self.attribute(tables, &mem::take(&mut pass.changes))
                })?;
            }
            if pass.is_first {
                self.tables().set_mark(BASELINE_AT, now())?;
            }
            self.windows
                .iter_mut()
                .for_each(|window| window.lost.extend(pass.lost.iter().take(20).cloned()));
        }
        self.in_step = true;
        Ok(())
    }

    fn attribute(&self, tables: &Tables<'_>, changes: &[Change]) -> Result<()> {
        if self.windows.is_empty() {
            return tables.add_changes(&random_id("chk"), None, false, changes);
        }
        self.windows.iter().try_for_each(|window| {
            tables.add_changes(&window.id, Some(&window.origin), window.overlapped, changes)
        })
    }

    fn sight(&mut self, root: &Root, mut all: bool) -> Sighted {
        // The time that the look itself takes is not the command's.
        self.windows.iter_mut().for_each(|window| window.overlapped = window.is_overlapped());
        let files = self.files.clone();
        let mut files = files.lock();
        files.sync(root);
        let around = root
            .path()
            .ancestors()
            .skip(1)
            .find(|folder| folder.join(".git").exists())
            .filter(|_| files.repositories().next() != Some(""));
        let tops = files
            .repositories()
            .map(|folder| root.absolute(&Place::Inside(folder.to_owned())))
            .chain(around.map(Path::to_owned));
        let mut folders: BTreeSet<_> = tops.filter_map(|top| git_folder_of(&top)).collect();
        let nested = folders.clone();
        folders.retain(|folder| {
            !nested.iter().any(|outer| outer != folder && folder.starts_with(outer))
        });

        let mut robbed: Vec<_> = self
            .git
            .keys()
            .filter(|folder| !folders.contains(*folder) && !folder.exists())
            .cloned()
            .collect();
        all |= !self.git.keys().eq(&folders);
        self.git.retain(|folder, _| folders.contains(folder));
        let mut dirty = vec![files.take_dirty()];
        for folder in folders {
            let inside = Root::open(&folder, root.hidden());
            let list = self.git.entry(folder).or_insert_with(|| FileList::new(Contents::All));
            inside.iter().for_each(|inside| list.sync(inside));
            dirty.push(list.take_dirty());
        }
        all |= dirty.iter().any(|dirty| matches!(dirty, Dirty::All));

        let chosen = |list: &FileList, dirty: &Dirty| -> Vec<(Arc<str>, Option<Entry>)> {
            match dirty {
                Dirty::Paths(paths) if !all => {
                    paths.iter().map(|path| (path.clone(), list.get(path).cloned())).collect()
                }
                _ => {
                    list.entries().map(|entry| (entry.path.clone(), Some(entry.clone()))).collect()
                }
            }
        };
        let mut paths: Vec<_> = chosen(&files, &dirty[0])
            .into_iter()
            .map(|(path, entry)| (path.to_string(), entry.as_ref().map_or(Cover::Unlisted, cover)))
            .collect();
        for ((folder, list), dirty) in self.git.iter().zip(&dirty[1..]) {
            let (stored, rest): (Vec<_>, Vec<_>) = chosen(list, dirty)
                .into_iter()
                .partition(|(path, _)| objects::is_stored_object(path));
            if Objects::of(&self.folder, folder).keep(&stored, all) {
                robbed.push(folder.clone());
            }
            let rest = rest.into_iter().filter(|(path, _)| !objects::is_incidental(path));
            paths.extend(rest.map(|(path, _)| {
                (root.place_of(&folder.join(&*path)).text(), Cover::UpTo(KEPT_BYTES as u64))
            }));
            paths.extend(all.then(|| (root.place_of(folder).text(), Cover::Repository)));
        }
        Sighted { paths, all, robbed }
    }
}

fn cover(entry: &Entry) -> Cover {
    let mut names = entry.path.rsplit('/');
    let name = names.next().unwrap_or_default();
    let is_built = entry.kind == Kind::File
        && name.rsplit_once('.').is_some_and(|(stem, end)| {
            !stem.is_empty() && BUILT.contains(&end) || stem.starts_with('.') && end == "cmd"
        });
    match entry {
        _ if names.any(|folder| DEPENDENCIES.contains(&folder)) => Cover::Unlisted,
        _ if entry.closed || entry.ignored && is_built || DEPENDENCIES.contains(&name) => Cover::No,
        Entry { ignored: true, .. } => Cover::UpTo(IGNORED_BYTES),
        _ => Cover::UpTo(KEPT_BYTES as u64),
    }
}

impl<'a> Pass<'a> {
    fn new(root: &'a Root, trusts_stamps: bool, is_first: bool) -> Self {
        Self {
            root,
            trusts_stamps,
            is_first,
            since: 0,
            parent: None,
            adopted: None,
            room: MOST_BYTES,
            changes: Vec::new(),
            lost: Vec::new(),
        }
    }

    /// Paths come in order, so most share their folder with the one before.
    fn folder_of<'p>(&mut self, place: &'p Place) -> Option<(&Dir, &'p str)> {
        let (folder, name) = (place.as_path().parent()?, place.as_path().file_name()?.to_str()?);
        if self.parent.as_ref().is_none_or(|(open, _)| open != folder) {
            self.parent = self.root.parent(place).ok().map(|(dir, _)| (folder.to_owned(), dir));
        }
        self.parent.as_ref().map(|(_, dir)| (dir, name))
    }

    fn metadata(&mut self, place: &Place) -> Option<Metadata> {
        self.folder_of(place).and_then(|(dir, name)| dir.symlink_metadata(name).ok())
    }

    fn look_at(
        &mut self,
        tables: &Tables<'_>,
        path: &str,
        cover: Cover,
        old: Option<Known>,
        scratch: &Path,
    ) -> Result<()> {
        let place = Place::from_text(path);
        let (was_seen, old_stamp, before) =
            old.map_or((false, String::new(), None), |old| (true, old.stamp, old.state));
        let was_uncovered = was_seen && before.is_none();
        let Some(found) = self.metadata(&place) else {
            if was_uncovered {
                self.lost.push(path.to_owned());
            }
            self.note(place, before, None);
            return if was_seen { tables.set_known(path, None) } else { Ok(()) };
        };
        let stamp = stamp(&found);
        let most = match cover {
            Cover::Unlisted => return if was_seen { tables.set_known(path, None) } else { Ok(()) },
            // What was covered stays so, however it grows.
            _ if before.as_ref().is_some_and(|state| !State::is_folder(Some(state))) => {
                Some(KEPT_BYTES as u64)
            }
            Cover::No => None,
            Cover::UpTo(most) => Some(most.min(self.room)),
            Cover::Repository => Some(0),
        };
        let most = most.filter(|most| found.is_dir() || found.len() <= *most);
        if self.trusts_stamps
            && !stamp.is_empty()
            && stamp == old_stamp
            && most.is_some() != was_uncovered
        {
            return Ok(());
        }
        if was_uncovered
            && found.is_file()
            && cover != Cover::No
            && (stamp != old_stamp && !old_stamp.is_empty()
                || !self.trusts_stamps && changed_at(&found) >= self.since)
        {
            self.lost.push(path.to_owned());
        }
        let snapshot = most
            .and_then(|_| self.folder_of(&place))
            .and_then(|(dir, name)| snapshot_in(dir, name, &found).ok());
        let Some((mut state, bytes)) = snapshot else {
            if before.is_some_and(|state| !State::is_folder(Some(&state))) {
                self.lost.push(path.to_owned());
            }
            return tables.set_known(path, Some(&Known { stamp, state: None }));
        };
        match (state.hash(), before.as_ref()) {
            (Some(hash), Some(old))
                if old.hash() != Some(hash)
                    && objects::same_staging(tables, &place, old, &bytes, scratch) =>
            {
                state = old.clone()
            }
            (Some(hash), _) if !tables.has_blob(hash)? => tables.add_blob(hash, &bytes)?,
            _ => {}
        }
        self.room = self.room.saturating_sub(if was_seen { 0 } else { bytes.len() as u64 });
        let is_adopted =
            self.adopted.as_ref().is_some_and(|folder| Path::new(path).starts_with(folder));
        if !is_adopted && (was_uncovered || cover == Cover::Repository && !was_seen) {
            self.adopted = Some(path.to_owned());
        } else if !is_adopted || was_seen {
            self.note(place, before, Some(state.clone()));
        }
        tables.set_known(path, Some(&Known { stamp, state: Some(state) }))
    }

    fn note(&mut self, place: Place, before: Option<State>, after: Option<State>) {
        if !self.is_first && !State::same(before.as_ref(), after.as_ref()) {
            self.changes.push(Change { at: Located::of(place), before, after });
        }
    }
}

/// When the entry last changed in any way, in nanoseconds. Unlike its modified time, no program can set this.
pub(super) fn changed_at(found: &Metadata) -> i128 {
    #[cfg(unix)]
    return i128::from(cap_std::fs::MetadataExt::ctime(found)) * 1_000_000_000
        + i128::from(cap_std::fs::MetadataExt::ctime_nsec(found));
    #[cfg(not(unix))]
    return found
        .modified()
        .ok()
        .and_then(|at| at.into_std().duration_since(std::time::UNIX_EPOCH).ok())
        .map_or_default(|since| since.as_nanos() as i128);
}

/// Empty for an entry so fresh that it could change again within its file system's tick.
fn stamp(found: &Metadata) -> String {
    let at = changed_at(found);
    if i128::from(now()) - at / 1_000_000 < 2000 {
        String::new()
    } else {
        format!("{at} {}", found.len())
    }
}
