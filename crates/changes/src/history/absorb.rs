//! Brings the baseline up to date with the disk, and gives the differences to whoever made them.

use std::{
    collections::{BTreeSet, HashMap},
    mem,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use deskgate_api::{Result, bail, limits::KEPT_BYTES};
use deskgate_files::{Change, Place, Root};
use deskgate_index::{Contents, Dirty, Entry, FileList, Kind, path_order};
use deskgate_platform::{now, random_id};

use super::{
    History,
    objects::{self, Objects},
    pass::{Cover, MOST_BYTES, Pass},
    tables::Tables,
};
use crate::git_folder_of;

/// The mark that says when the first baseline was complete.
pub(super) const BASELINE_AT: &str = "baseline_at";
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
const PART: usize = 64;

pub struct BaselinePart(Vec<(Arc<str>, Cover)>);

/// The paths to look at.
struct Sighted {
    paths: Vec<(String, Cover)>,
    /// Whether these are all paths, of which most will be unchanged.
    all: bool,
    /// Git folders that have lost objects.
    robbed: Vec<PathBuf>,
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

    /// The files of the first baseline, in parts so small that an edit can come between them.
    pub fn baseline_parts(&mut self, root: &Root) -> Result<Vec<BaselinePart>> {
        self.check_size(root)?;
        let files = self.files.lock();
        let all = files.entries().filter(|entry| entry.kind == Kind::File);
        let all = all.map(|entry| (entry.path.clone(), cover(entry)));
        let all: Vec<_> = all.filter(|(_, cover)| matches!(cover, Cover::UpTo(_))).collect();
        Ok(all.chunks(PART).map(|part| BaselinePart(part.to_vec())).collect())
    }

    /// Leaves the first baseline only a glance at these files. False once that has been taken.
    pub fn keep_ahead(&self, root: &Root, part: &BaselinePart) -> Result<bool> {
        if self.has_baseline() {
            return Ok(false);
        }
        let mut pass = Pass::new(root, true, true);
        self.write(|tables| {
            for (path, cover) in &part.0 {
                pass.look_at(tables, path, *cover, tables.known(path)?, &self.folder)?;
            }
            Ok(true)
        })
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
            for window in &mut self.windows {
                window.lost.extend(pass.lost.iter().take(20).cloned());
                window.aged.extend(pass.aged.iter().cloned());
            }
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
        let tops = files.repositories().chain(files.ignored_repositories());
        let tops: Vec<_> = tops.map(|top| root.absolute(&Place::Inside(top.to_owned()))).collect();
        // A worktree or submodule has a file in place of the folder.
        let links = tops.iter().map(|top| top.join(".git")).filter(|link| link.is_file());
        let links: Vec<_> = links.map(|link| root.place_of(&link).text()).collect();
        all |= mem::replace(&mut self.git_links, links) != self.git_links;
        let tops = tops.iter().map(PathBuf::as_path).chain(around);
        let nested: BTreeSet<_> = tops.filter_map(git_folder_of).collect();
        let is_outermost =
            |folder: &&PathBuf| !folder.ancestors().skip(1).any(|outer| nested.contains(outer));
        let folders: BTreeSet<_> = nested.iter().filter(is_outermost).cloned().collect();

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
        let edited = self.edited.drain().map(|path| {
            let cover = match Self::is_git_data(&Place::from_text(&path)) {
                true => Cover::UpTo(KEPT_BYTES as u64),
                false => files.get(&path.as_str().into()).map_or(Cover::Unlisted, cover),
            };
            (path, cover)
        });
        paths.extend(edited);
        let links = self.git_links.iter().filter(|_| all);
        paths.extend(links.map(|link| (link.clone(), Cover::UpTo(IGNORED_BYTES))));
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
