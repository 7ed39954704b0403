//! The watched file list. Each use first catches up with the watcher, so it is never stale; where
//! nothing can watch, or the watcher lost track, it scans.

use std::{
    cmp::Ordering,
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    fs, mem,
    ops::{Deref, Range},
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use deskgate_files::{Root, guard};

use crate::{
    Contents, Entry, Kind, path_order,
    rules::{RULE_NAMES, Rules, repository_files},
    scan::{Scan, split_name},
    walk,
    watch::Watcher,
};

/// Past this many changed paths, nobody is taking them, and "all" costs less to remember.
const MOST_DIRTY: usize = 50_000;

pub struct FileList {
    contents: Contents,
    watcher: Option<Watcher>,
    entries: BTreeMap<Key, Entry>,
    rules: HashMap<Arc<str>, Arc<Rules>>,
    repositories: BTreeSet<Arc<str>>,
    ignored_repositories: BTreeSet<Arc<str>>,
    /// Files with rules that the watcher does not see, and their times.
    unwatched: Vec<(PathBuf, Option<SystemTime>)>,
    dirty: Dirty,
    visible: Option<Arc<Vec<Entry>>>,
    /// The secret and protected paths, once they have been asked for.
    guarded: Option<BTreeSet<Arc<str>>>,
}

/// The paths that may have changed.
pub enum Dirty {
    All,
    Paths(HashSet<Arc<str>>),
}

/// Entries that are not ignored, in [`path_order`].
pub struct Listing {
    all: Arc<Vec<Entry>>,
    range: Range<usize>,
    is_of_project: bool,
}

#[derive(PartialEq, Eq)]
struct Key(Arc<str>);

impl FileList {
    pub fn new(contents: Contents) -> Self {
        Self {
            contents,
            watcher: None,
            entries: BTreeMap::new(),
            rules: HashMap::new(),
            repositories: BTreeSet::new(),
            ignored_repositories: BTreeSet::new(),
            unwatched: Vec::new(),
            dirty: Dirty::All,
            visible: None,
            guarded: None,
        }
    }

    pub fn sync(&mut self, root: &Root) {
        let rules_hold = self.unwatched.iter().all(|(file, time)| modified(file) == *time);
        let changed = self
            .watcher
            .as_mut()
            .filter(|_| rules_hold)
            .and_then(|watcher| watcher.changes(root.path()));
        let Some(mut units) = changed.and_then(|paths| {
            paths.iter().map(|path| self.unit_of(path)).collect::<Option<Vec<_>>>()
        }) else {
            return self.rescan(root);
        };
        units.sort_unstable_by(|a, b| path_order(a, b));
        units.dedup_by(|later, earlier| is_within(later, earlier));
        for unit in units {
            self.refresh(root, &unit);
        }
    }

    /// What is below `start`, or `start` itself if it is a file. It is listed even if it is ignored.
    pub fn listing(&mut self, root: &Root, start: &str) -> Listing {
        self.sync(root);
        if !self.rules.contains_key(start) {
            return walk(root, start, None).into();
        }
        let all = self.visible.get_or_insert_with(|| {
            Arc::new(self.entries.values().filter(|entry| !entry.ignored).cloned().collect())
        });
        let first = all.partition_point(|entry| path_order(&entry.path, start).is_le());
        let range =
            first..first + all[first..].partition_point(|entry| is_within(&entry.path, start));
        Listing { all: all.clone(), range, is_of_project: true }
    }

    /// The entries with a secret or a protected name, ignored ones too. Also the closed folders,
    /// and each `HEAD`, which can make its folder a repository.
    pub fn guarded(&mut self, root: &Root) -> impl Iterator<Item = &Entry> {
        self.sync(root);
        let Self { entries, guarded, .. } = self;
        let paths = guarded.get_or_insert_with(|| guarded_among(entries.values()).collect());
        paths.retain(|path| entries.contains_key(&Key(path.clone())));
        paths.iter().filter_map(|path| entries.get(&Key(path.clone())))
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.entries.values()
    }

    pub fn get(&self, path: &Arc<str>) -> Option<&Entry> {
        self.entries.get(&Key(path.clone()))
    }

    /// As of the last sync, whether a file is ignored, or would be if it were there.
    pub fn ignores(&self, root: &Root, path: &str) -> bool {
        let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        let mut rules = None;
        folders.chain([path]).any(|own| {
            rules = self.rules.get(parent(own)).or(rules);
            rules.is_some_and(|rules| rules.ignores(&root.path().join(own), own != path))
        })
    }

    /// The folders that hold a `.git`.
    pub fn repositories(&self) -> impl Iterator<Item = &str> {
        self.repositories.iter().map(Deref::deref)
    }

    /// The ignored folders that do, where their contents are listed.
    pub fn ignored_repositories(&self) -> impl Iterator<Item = &str> {
        self.ignored_repositories.iter().map(Deref::deref)
    }

    /// What may have changed since this was last asked.
    pub fn take_dirty(&mut self) -> Dirty {
        mem::replace(&mut self.dirty, Dirty::Paths(HashSet::new()))
    }

    /// What has to be read again when `path` changes. `None` is everything.
    fn unit_of(&self, path: &str) -> Option<String> {
        let mut unit = path;
        if RULE_NAMES.contains(&split_name(path).1) && self.rules.contains_key(parent(path)) {
            unit = parent(path);
        }
        while !unit.is_empty() && !self.rules.contains_key(parent(unit)) {
            unit = parent(unit);
        }
        (!unit.is_empty()).then(|| unit.to_owned())
    }

    fn rescan(&mut self, root: &Root) {
        *self =
            Self { watcher: Watcher::new(root.path(), self.contents), ..Self::new(self.contents) };
        let (rules, files) = match self.contents {
            Contents::Project => Rules::above(root.path(), root.path()),
            Contents::All => Default::default(),
        };
        self.unwatched = files.into_iter().map(|file| (file.clone(), modified(&file))).collect();
        self.take_in(root, |scan| scan.top(&rules));
    }

    fn refresh(&mut self, root: &Root, unit: &str) {
        let below = self.entries.range(Key(unit.into())..).map(|(_, entry)| entry);
        let old: Vec<_> = below.take_while(|entry| is_within(&entry.path, unit)).cloned().collect();
        for entry in &old {
            self.entries.remove(&Key(entry.path.clone()));
            if entry.kind == Kind::Folder {
                self.rules.remove(&entry.path);
                self.repositories.remove(&entry.path);
                self.ignored_repositories.remove(&entry.path);
            }
        }
        let Some(rules) = self.rules.get(parent(unit)).cloned() else { return };
        let new = self.take_in(root, |scan| scan.entry_at(unit, &rules));
        match &mut self.visible {
            // The same entries, in new versions.
            Some(visible) if new == old => {
                let visible = Arc::make_mut(visible);
                for entry in &new {
                    if let Ok(index) =
                        visible.binary_search_by(|listed| path_order(&listed.path, &entry.path))
                    {
                        visible[index] = entry.clone();
                    }
                }
            }
            visible => *visible = None,
        }
        if let Dirty::Paths(paths) = &mut self.dirty {
            paths.extend(old.into_iter().chain(new).map(|entry| entry.path));
            if paths.len() > MOST_DIRTY {
                self.dirty = Dirty::All;
            }
        }
    }

    fn take_in(&mut self, root: &Root, read: impl FnOnce(&mut Scan<'_>)) -> Vec<Entry> {
        let mut scan = Scan::new(root, self.contents, self.watcher.as_ref());
        read(&mut scan);
        let Scan { entries, rules, repositories, mut ignored_repositories, .. } = scan;
        let keyed = entries.iter().map(|entry| (Key(entry.path.clone()), entry.clone()));
        if self.entries.is_empty() {
            self.entries = keyed.collect();
        } else {
            self.entries.extend(keyed);
        }
        self.rules.extend(rules);
        if let Some(guarded) = &mut self.guarded {
            guarded.extend(guarded_among(entries.iter()));
        }
        let links = entries.iter().filter(|entry| {
            entry.kind == Kind::Link && RULE_NAMES.contains(&split_name(&entry.path).1)
        });
        let shared =
            repositories.iter().flat_map(|folder| repository_files(&root.path().join(&**folder)));
        for file in shared.chain(links.map(|entry| root.path().join(&*entry.path))) {
            if self.unwatched.iter().all(|(known, _)| *known != file) {
                self.unwatched.push((file.clone(), modified(&file)));
            }
        }
        self.repositories.extend(repositories);
        ignored_repositories.retain(|top| self.get(top).is_some_and(|entry| !entry.closed));
        self.ignored_repositories.extend(ignored_repositories);
        entries
    }
}

impl Listing {
    /// All of the project's entries, and where these are among them. `None` for a folder that is ignored or outside.
    pub fn in_project(&self) -> Option<(&[Entry], Range<usize>)> {
        self.is_of_project.then(|| (&self.all[..], self.range.clone()))
    }
}

impl Deref for Listing {
    type Target = [Entry];

    fn deref(&self) -> &[Entry] {
        &self.all[self.range.clone()]
    }
}

impl From<Vec<Entry>> for Listing {
    fn from(entries: Vec<Entry>) -> Self {
        Self { range: 0..entries.len(), all: Arc::new(entries), is_of_project: false }
    }
}

impl Ord for Key {
    fn cmp(&self, other: &Self) -> Ordering {
        path_order(&self.0, &other.0)
    }
}

impl PartialOrd for Key {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

fn guarded_among<'e>(entries: impl Iterator<Item = &'e Entry>) -> impl Iterator<Item = Arc<str>> {
    let is_guarded = |entry: &&Entry| {
        entry.closed
            || entry.path.ends_with("HEAD")
            || guard::is_secret(&entry.path)
            || guard::is_protected(&entry.path)
    };
    entries.filter(is_guarded).map(|entry| entry.path.clone())
}

fn is_within(path: &str, folder: &str) -> bool {
    crate::within(path, folder).is_some()
}

fn parent(path: &str) -> &str {
    split_name(path).0
}

pub fn modified(file: &Path) -> Option<SystemTime> {
    fs::metadata(file).and_then(|found| found.modified()).ok()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn paths(entries: &[Entry]) -> Vec<&str> {
        entries.iter().map(|entry| &*entry.path).collect()
    }

    #[test]
    fn an_overflow_of_the_watcher_loses_nothing() {
        let temp = tempfile::tempdir().unwrap();
        let root = Root::open(temp.path(), &temp.path().join("none")).unwrap();
        let mut list = FileList::new(Contents::Project);
        list.sync(&root);
        list.take_dirty();
        (0..20_000)
            .for_each(|number| fs::write(temp.path().join(number.to_string()), "x").unwrap());
        assert_eq!(list.listing(&root, "").len(), 20_000);
        assert!(match list.take_dirty() {
            Dirty::All => true,
            Dirty::Paths(paths) => paths.len() == 20_000,
        });
    }

    #[test]
    fn a_worktree_has_the_exclusions_of_its_repository() {
        let temp = tempfile::tempdir().unwrap();
        for (path, text) in [
            ("main/.git/info/exclude", "hidden\n"),
            ("main/.git/worktrees/side/commondir", "../..\n"),
            ("side/.git", "gitdir: ../main/.git/worktrees/side\n"),
            ("side/hidden", ""),
            ("side/shown", ""),
        ] {
            let file = temp.path().join(path);
            fs::create_dir_all(file.parent().unwrap())
                .and_then(|()| fs::write(file, text))
                .unwrap();
        }
        let root = Root::open(&temp.path().join("side"), &temp.path().join("none")).unwrap();
        assert_eq!(paths(&FileList::new(Contents::Project).listing(&root, "")), ["shown"]);
    }

    #[cfg(unix)]
    #[test]
    fn an_ignore_file_that_is_a_link_is_followed_as_it_changes() {
        let temp = tempfile::tempdir().unwrap();
        let root = Root::open(temp.path(), &temp.path().join("none")).unwrap();
        let rules = temp.path().join("rules");
        fs::write(&rules, "").unwrap();
        fs::File::open(&rules).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        std::os::unix::fs::symlink("rules", temp.path().join(".ignore")).unwrap();
        let mut list = FileList::new(Contents::Project);
        assert_eq!(paths(&list.listing(&root, "")), [".ignore", "rules"]);
        fs::write(rules, "rules").unwrap();
        assert_eq!(paths(&list.listing(&root, "")), [".ignore"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 200, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn the_list_always_equals_a_scan(
            steps in prop::collection::vec((0..6, "[abc](/[abc]){0,2}", "[abc](/[abc])?", "(!?[abc*]/?\n){0,2}", any::<bool>()), 1..25),
        ) {
            let temp = tempfile::tempdir().unwrap();
            let root = Root::open(temp.path(), &temp.path().join("none")).unwrap();
            let mut list = FileList::new(Contents::Project);
            for (action, one, other, rules, looks) in steps {
                let (one, other) = (temp.path().join(one), temp.path().join(other));
                let folder = one.parent().unwrap();
                _ = match action {
                    0 | 1 => fs::create_dir_all(folder).and_then(|()| fs::write(&one, "x")),
                    2 => fs::rename(&one, other),
                    3 => fs::remove_dir_all(&one).or_else(|_| fs::remove_file(&one)),
                    4 => fs::create_dir_all(one.join(".git")),
                    _ => fs::write(folder.join(".gitignore"), rules),
                };
                if looks {
                    let (listed, scanned) = (list.listing(&root, ""), walk(&root, "", None));
                    prop_assert_eq!(paths(&listed), paths(&scanned));
                }
            }
        }
    }
}
