//! Reads a tree from the disk, by directory handle. Links are listed and never followed.

use std::{
    cmp::Ordering,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use cap_std::fs::{Dir, FileType};
use deskgate_files::{Place, Root};
use rayon::prelude::*;

use crate::{folder::Folder, rules::Rules, watch::Watcher};

/// An ignored folder with more than this in it is taken for generated.
const SMALL_FOLDER: usize = 200;
const FOLDERS_WORTH_SHARING: usize = 4;
const DEEPEST: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Relative to the root, with `/`.
    pub path: Arc<str>,
    pub kind: Kind,
    /// It, or a folder that holds it, is excluded by an ignore file.
    pub ignored: bool,
    /// A folder whose contents are not listed.
    pub closed: bool,
    pub(crate) version: Version,
}

/// Is renewed whenever the watcher reports the entry, or the list is scanned.
#[derive(Clone, Copy, Debug, Eq)]
pub(crate) struct Version {
    pub number: u64,
    /// Whether a write is reported before the next call.
    pub is_prompt: bool,
    /// Whether a report led to it.
    pub is_news: bool,
}

impl Version {
    fn new(is_prompt: bool, is_news: bool) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self { number: NEXT.fetch_add(1, Relaxed), is_prompt, is_news }
    }
}

/// A version is no part of what an entry is.
impl PartialEq for Version {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
    Link,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    /// Without `.git`, and with ignored folders closed unless they are small.
    Project,
    /// Everything, as for the inside of a `.git` folder.
    All,
}

pub(crate) struct Scan<'a> {
    pub root: &'a Root,
    pub contents: Contents,
    pub watcher: Option<&'a Watcher>,
    pub entries: Vec<Entry>,
    /// The rules inside each folder that was read and is not ignored.
    pub rules: Vec<(Arc<str>, Arc<Rules>)>,
    /// The folders that hold a `.git`.
    pub repositories: Vec<Arc<str>>,
    /// The ignored ones that do, of which some may have been closed since.
    pub ignored_repositories: Vec<Arc<str>>,
    is_news: bool,
}

/// The entries below `start` that are not ignored, in [`path_order`], read afresh.
pub fn walk(root: &Root, start: &str, depth: Option<usize>) -> Vec<Entry> {
    let place = Place::Inside(start.to_owned());
    let Ok(dir) = Folder::at(root, &place) else {
        let is_file = root.metadata(&place).is_ok_and(|found| found.is_file());
        return Vec::from_iter(is_file.then(|| Entry {
            path: start.into(),
            kind: Kind::File,
            ignored: false,
            closed: false,
            version: Version::new(false, false),
        }));
    };
    let mut scan = Scan::new(root, Contents::Project, None);
    scan.folder(
        dir,
        start.into(),
        Some(&Rules::above(root.path(), &root.absolute(&place)).0),
        depth.unwrap_or(DEEPEST).min(DEEPEST),
        usize::MAX,
    );
    scan.entries.retain(|entry| !entry.ignored);
    scan.entries
}

impl<'a> Scan<'a> {
    pub fn new(root: &'a Root, contents: Contents, watcher: Option<&'a Watcher>) -> Self {
        Self {
            root,
            contents,
            watcher,
            entries: Vec::new(),
            rules: Vec::new(),
            repositories: Vec::new(),
            ignored_repositories: Vec::new(),
            is_news: false,
        }
    }

    /// Reads the entry at `path`, and all below it. `rules` are those of its folder.
    pub fn entry_at(&mut self, path: &str, rules: &Arc<Rules>) {
        self.is_news = true;
        let place = Place::Inside(path.to_owned());
        let Ok((dir, name)) = self.root.parent(&place) else { return };
        if let Ok(found) = dir.symlink_metadata(&name)
            && !self.root.is_miscased(&place)
        {
            self.entry(&dir, path.into(), found.file_type(), Some(rules), DEEPEST, usize::MAX);
        }
    }

    pub fn top(&mut self, rules: &Arc<Rules>) {
        if let Ok(dir) = Folder::at(self.root, &Place::Inside(String::new())) {
            self.folder(dir, "".into(), Some(rules), DEEPEST, usize::MAX);
        }
    }

    /// With no rules, the folder is an ignored one. False when there came to be over `most` entries.
    fn folder(
        &mut self,
        folder: Folder,
        path: Arc<str>,
        rules: Option<&Arc<Rules>>,
        depth: usize,
        most: usize,
    ) -> bool {
        let absolute = self.absolute(&path);
        // Watching first leaves no gap in which a change could go unseen.
        if let Some(watcher) = self.watcher {
            watcher.add(folder.handle(), &absolute, &path);
        }
        let Ok((dir, found)) = folder.read(most.saturating_add(1)) else { return false };
        let typed = |(name, kind): (String, FileType)| match kind == FileType::unknown() {
            true => dir.symlink_metadata(&name).ok().map(|found| (name, found.file_type())),
            false => Some((name, kind)),
        };
        let mut names: Vec<_> = found.into_iter().filter_map(typed).collect();
        names.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let has = |wanted: &str| {
            self.contents == Contents::Project
                && names.binary_search_by(|(name, _)| name.as_str().cmp(wanted)).is_ok()
        };
        let rules = rules.map(|rules| rules.within(&absolute, has));
        if let Some(rules) = &rules {
            let is_repository = has(".git");
            self.rules.push((path.clone(), rules.clone()));
            self.repositories.extend(is_repository.then(|| path.clone()));
        } else if has(".git") {
            self.ignored_repositories.push(path.clone());
        }
        let read = |scan: &mut Self, (name, kind): &(String, FileType)| {
            let path = if path.is_empty() {
                name.as_str().into()
            } else {
                [&path, "/", name].concat().into()
            };
            scan.entry(&dir, path, *kind, rules.as_ref(), depth, most);
            scan.entries.len() <= most
        };
        // An ignored folder is read in order, since the reading stops when it proves large.
        if rules.is_none()
            || depth == 1
            || names.iter().filter(|(_, kind)| kind.is_dir()).count() < FOLDERS_WORTH_SHARING
        {
            return names.iter().all(|named| read(self, named));
        }
        let blank =
            || Self { is_news: self.is_news, ..Self::new(self.root, self.contents, self.watcher) };
        let parts = names.par_iter().fold(blank, |mut part, named| {
            read(&mut part, named);
            part
        });
        for part in parts.collect::<Vec<_>>() {
            self.entries.extend(part.entries);
            self.rules.extend(part.rules);
            self.repositories.extend(part.repositories);
            self.ignored_repositories.extend(part.ignored_repositories);
        }
        true
    }

    fn entry(
        &mut self,
        parent: &Dir,
        path: Arc<str>,
        found: FileType,
        rules: Option<&Arc<Rules>>,
        depth: usize,
        most: usize,
    ) {
        let (name, absolute) = (split_name(&path).1, self.absolute(&path));
        let kind = match found {
            _ if name == ".git"
                || name.starts_with(".deskgate-")
                || absolute == self.root.hidden() =>
            {
                return;
            }
            found if found.is_symlink() => Kind::Link,
            found if found.is_dir() => Kind::Folder,
            found if found.is_file() => Kind::File,
            _ => return,
        };
        let ignored = rules.is_none_or(|rules| rules.ignores(&absolute, kind == Kind::Folder));
        let index = self.entries.len();
        let version = Version::new(self.watcher.is_some_and(Watcher::is_prompt), self.is_news);
        self.entries.push(Entry { path: path.clone(), kind, ignored, closed: false, version });
        if kind == Kind::Folder {
            let most = if ignored { most.min(index + 1 + SMALL_FOLDER) } else { most };
            let dir = (depth > 1 && !(ignored && is_build_output(name)))
                .then(|| Folder::open(parent, name).ok())
                .flatten();
            let is_read = dir.is_some_and(|dir| {
                self.folder(dir, path.clone(), rules.filter(|_| !ignored), depth - 1, most)
            });
            // Within an ignored folder, the outermost one is what gets closed.
            if !is_read && (rules.is_some() || self.entries.len() <= most) {
                self.entries.truncate(index + 1);
                self.entries[index].closed = true;
            }
        }
    }

    fn absolute(&self, path: &str) -> PathBuf {
        let top = self.root.path();
        let mut absolute = PathBuf::with_capacity(top.as_os_str().len() + 1 + path.len());
        absolute.push(top);
        absolute.extend(Some(path).filter(|path| !path.is_empty()));
        absolute
    }
}

/// Whether an ignored folder of this name holds build output, dependencies or a cache.
fn is_build_output(name: &str) -> bool {
    const NAMES: &[&str] = &[
        "node_modules",
        "__pycache__",
        ".venv",
        "venv",
        "target",
        "build",
        "dist",
        "out",
        "obj",
        "coverage",
        "vendor",
        "Pods",
        ".next",
        ".nuxt",
        ".svelte-kit",
        ".turbo",
        ".gradle",
        ".build",
        ".tox",
        ".terraform",
    ];
    NAMES.contains(&name) || name.ends_with("cache") || name.ends_with(".egg-info")
}

/// Orders paths by name at each level, so that a folder's contents follow it directly.
pub fn path_order(a: &str, b: &str) -> Ordering {
    let shared = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    let rank =
        |path: &str| path.as_bytes().get(shared).map(|byte| if *byte == b'/' { 0 } else { *byte });
    rank(a).cmp(&rank(b))
}

/// What follows `folder` in a path that is at or below it.
pub fn within<'p>(path: &'p str, folder: &str) -> Option<&'p str> {
    if folder.is_empty() {
        return Some(path);
    }
    let rest = path.strip_prefix(folder)?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// A path's folder and its last name.
pub(crate) fn split_name(path: &str) -> (&str, &str) {
    path.bytes()
        .rposition(|byte| byte == b'/')
        .map_or(("", path), |at| (&path[..at], &path[at + 1..]))
}
