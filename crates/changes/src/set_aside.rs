//! Secret files that git holds although no commit has them: staged or stashed ones.
//!
//! Git's objects are packed together, so a sandbox cannot hide one. Whoever can run git reads these.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::{Path, PathBuf},
};

use deskgate_files::guard::is_secret;
use git2::{Error, ObjectType, Oid, Repository, Tree};
use parking_lot::Mutex;

use crate::{
    git_folder_of,
    staging::{Written, written},
};

/// The commits that what is staged can have come from.
const SOURCES: &[&str] = &["HEAD", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD", "ORIG_HEAD"];

/// By the working tree's top. Each answer holds until what it is based on changes.
#[derive(Default)]
pub struct SetAside(Mutex<HashMap<PathBuf, (Basis, BTreeSet<String>)>>);

#[derive(PartialEq)]
struct Basis {
    staging: Option<Written>,
    sources: Vec<Oid>,
    stashes: Vec<Oid>,
}

impl SetAside {
    /// By the repository's names for them, or `None` if it cannot be read.
    pub fn secrets(&self, top: &Path) -> Option<BTreeSet<String>> {
        // Git does not take an empty folder for a repository either.
        if !git_folder_of(top).is_some_and(|folder| folder.join("objects").exists()) {
            return Some(BTreeSet::new());
        }
        let git = Repository::open(top).ok()?;
        let basis = Basis::of(&git).ok()?;
        let mut known = self.0.lock();
        if known.get(top).is_none_or(|(earlier, _)| *earlier != basis) {
            let found = basis.secrets(&git).ok()?;
            known.insert(top.to_owned(), (basis, found));
        }
        Some(known[top].1.clone())
    }
}

impl Basis {
    fn of(git: &Repository) -> Result<Self, Error> {
        // Asking for a log that does not exist would create it.
        let stashes = match git.reference_has_log("refs/stash")? {
            true => git.reflog("refs/stash")?.iter().map(|entry| entry.id_new()).collect(),
            false => git.refname_to_id("refs/stash").into_iter().collect(),
        };
        let sources = SOURCES.iter().filter_map(|name| git.refname_to_id(name).ok()).collect();
        Ok(Self { staging: written(git), sources, stashes })
    }

    fn secrets(&self, git: &Repository) -> Result<BTreeSet<String>, Error> {
        let mut found = self.staged(git)?;
        for stash in &self.stashes {
            // Its parents are the commit that it was made on, what was staged and what was untracked.
            let stash = git.find_commit(*stash)?;
            let base = stash.parent(0)?.tree()?;
            for part in stash.parents().skip(1).chain([stash.clone()]) {
                differing(git, &part.tree()?, Some(&base), "", &mut found)?;
            }
        }
        // A file that was moved is committed under another name.
        if let Some(head) = self.sources.first().filter(|_| !found.is_empty()) {
            let mut committed = Vec::new();
            differing(git, &git.find_commit(*head)?.tree()?, None, "", &mut committed)?;
            let committed: HashSet<_> = committed.into_iter().map(|(_, id)| id).collect();
            found.retain(|(_, id)| !committed.contains(id));
        }
        Ok(found.into_iter().map(|(path, _)| path).collect())
    }

    fn staged(&self, git: &Repository) -> Result<Vec<(String, Oid)>, Error> {
        let trees: Vec<_> =
            self.sources.iter().filter_map(|id| git.find_commit(*id).ok()?.tree().ok()).collect();
        let is_committed = |path: &str, id: Oid| {
            trees.iter().any(|tree| tree.get_path(Path::new(path)).is_ok_and(|own| own.id() == id))
        };
        let index = git.index()?;
        let entries =
            index.iter().map(|entry| (String::from_utf8_lossy_owned(entry.path), entry.id));
        Ok(entries.filter(|(path, id)| is_secret(path) && !is_committed(path, *id)).collect())
    }
}

/// Adds the secret files of `tree` that `base` lacks or has in another version.
fn differing(
    git: &Repository,
    tree: &Tree<'_>,
    base: Option<&Tree<'_>>,
    folder: &str,
    found: &mut Vec<(String, Oid)>,
) -> Result<(), Error> {
    // A crafted tree could be deep enough to overflow the stack.
    if folder.len() > 2048 {
        return Err(Error::from_str("too deep"));
    }
    for entry in tree {
        let old = base.and_then(|base| base.get_name_bytes(entry.name_bytes())).map(|old| old.id());
        if old == Some(entry.id()) {
            continue;
        }
        let path = format!("{folder}{}", String::from_utf8_lossy(entry.name_bytes()));
        if entry.kind() == Some(ObjectType::Tree) {
            let old = old.and_then(|old| git.find_tree(old).ok());
            differing(git, &git.find_tree(entry.id())?, old.as_ref(), &(path + "/"), found)?;
        } else if is_secret(&path) {
            found.push((path, entry.id()));
        }
    }
    Ok(())
}
