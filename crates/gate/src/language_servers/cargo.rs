//! A project's Cargo workspaces, as far as only a new rust-analyzer takes in a change to them.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    time::SystemTime,
};

use deskgate_index::{FileList, modified};

const MOST_WORKSPACES: usize = 10;

#[derive(PartialEq)]
pub(super) struct Cargo {
    /// Those to load. Left to itself, rust-analyzer looks one folder deep.
    pub manifests: Vec<PathBuf>,
    has_lock: bool,
    /// It would run a changed one, and not read what that writes.
    build_scripts: Vec<Option<SystemTime>>,
}

impl Cargo {
    pub fn now(project: &Path, files: &FileList) -> Self {
        let [manifests, locks, scripts] = ["Cargo.toml", "Cargo.lock", "build.rs"].map(|name| {
            let folders = files.entries().filter_map(|entry| entry.path.strip_suffix(name));
            let whole = folders.filter(|folder| folder.is_empty() || folder.ends_with('/'));
            whole.map(Path::new).collect::<BTreeSet<_>>()
        });
        let is_top =
            |folder: &&&Path| !folder.ancestors().skip(1).any(|above| manifests.contains(above));
        let mut tops: Vec<_> = manifests.iter().filter(is_top).collect();
        // One that cannot be loaded, such as a template, would spoil the answers for all.
        let has_lock = tops.iter().any(|top| locks.contains(*top));
        tops.retain(|top| locks.contains(*top) == has_lock);
        tops.truncate(MOST_WORKSPACES);
        let time = |folder: &&Path| modified(&project.join(folder).join("build.rs"));
        Self {
            manifests: tops.iter().map(|top| project.join(top).join("Cargo.toml")).collect(),
            has_lock,
            build_scripts: scripts.intersection(&manifests).map(time).collect(),
        }
    }
}
