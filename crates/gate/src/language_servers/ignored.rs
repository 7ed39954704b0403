//! What a language server reads although the project ignores it: generated code and installed packages.

use std::{collections::BTreeMap, path::PathBuf, time::SystemTime};

use deskgate_code::{Language, News};
use deskgate_files::Root;
use deskgate_index::{Entry, FileList, Kind, modified};

/// An install changes one of these in `node_modules`, whichever program makes it.
const RECEIPTS: [&str; 5] =
    ["", ".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"];

type Times = BTreeMap<PathBuf, SystemTime>;

#[derive(Clone)]
pub(super) struct Ignored {
    sources: Times,
    /// Packages have too many files to follow, so these stand for them.
    installs: Times,
}

impl Ignored {
    pub fn now(root: &Root, files: &FileList) -> Self {
        let ignored: Vec<_> = files.entries().filter(|entry| entry.ignored).collect();
        let timed = |path: PathBuf| modified(&path).map(|time| (path, time));
        let sources = ignored
            .iter()
            .filter(|entry| entry.kind == Kind::File && Language::of(&entry.path).is_some())
            .map(|entry| root.path().join(&*entry.path));
        let installs = ignored.iter().flat_map(|entry| signs_of_installs(root, entry));
        Self {
            sources: sources.filter_map(timed).collect(),
            installs: installs.filter_map(timed).collect(),
        }
    }

    /// `None` if packages have changed, which only a new server takes in.
    pub fn news_since(&self, earlier: &Self) -> Option<Vec<(PathBuf, News)>> {
        let present =
            self.sources.iter().filter_map(|(path, time)| match earlier.sources.get(path) {
                None => Some((path.clone(), News::Created)),
                Some(before) => (before != time).then(|| (path.clone(), News::Changed)),
            });
        let gone = earlier.sources.keys().filter(|path| !self.sources.contains_key(*path));
        (self.installs == earlier.installs)
            .then(|| present.chain(gone.map(|path| (path.clone(), News::Deleted))).collect())
    }
}

fn signs_of_installs(root: &Root, entry: &Entry) -> Vec<PathBuf> {
    let folder = || root.path().join(&*entry.path);
    if entry.path.rsplit('/').next() == Some("node_modules") {
        RECEIPTS.map(|name| folder().join(name)).into()
    } else if entry.closed && folder().join("pyvenv.cfg").exists() {
        let versions = folder().join("lib").read_dir().into_iter().flatten().flatten();
        let libraries = versions.map(|version| version.path()).chain([folder().join("Lib")]);
        libraries.map(|library| library.join("site-packages")).collect()
    } else {
        Vec::new()
    }
}
