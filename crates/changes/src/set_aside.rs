//! Secret files that git holds although no commit has them: staged or stashed ones.
//!
//! Git's objects are packed together, so a sandbox cannot hide one. Whoever can run git reads these.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    fs,
    path::{Path, PathBuf},
};

use deskgate_files::guard::is_secret;
use git2::{Error, ObjectType, Oid, Repository, Tree};
use parking_lot::Mutex;

use crate::{
    git_folder_of,
    repository::read_small,
    staging::{Written, written},
};

/// Commits that are on no branch's tip, and that what is staged can have come from.
const SOURCES: &[&str] = &["HEAD~", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD", "ORIG_HEAD"];
const AUTOSTASHES: &[&str] = &["rebase-merge/autostash", "rebase-apply/autostash"];
const MOST_TIPS: usize = 200;

/// By the git folder of a working tree. Each answer holds until what it is based on changes.
#[derive(Default)]
pub struct SetAside(Mutex<HashMap<PathBuf, (Basis, BTreeSet<String>)>>);

#[derive(PartialEq)]
struct Basis {
    staging: Option<Written>,
    head: Option<Oid>,
    stashes: Vec<Oid>,
}

impl SetAside {
    /// By the repository's names for them, or `None` if it cannot be read. All worktrees count,
    /// since they share their objects.
    pub fn secrets(&self, top: &Path) -> Option<BTreeSet<String>> {
        // Git does not take an empty folder for a repository either.
        let common = git_folder_of(top).filter(|folder| folder.join("objects").exists());
        let worktrees = common.iter().flat_map(|common| fs::read_dir(common.join("worktrees")));
        let worktrees = worktrees.flatten().flatten().map(|own| own.path());
        let (mut known, mut all) = (self.0.lock(), BTreeSet::new());
        for folder in worktrees.filter(|own| own.join("index").exists()).chain(common.clone()) {
            let git = Repository::open_bare(&folder).ok()?;
            let basis = Basis::of(&git).ok()?;
            if known.get(&folder).is_none_or(|(earlier, _)| *earlier != basis) {
                let found = basis.secrets(&git).ok()?;
                known.insert(folder.clone(), (basis, found));
            }
            all.extend(known[&folder].1.iter().cloned());
        }
        Some(all)
    }
}

impl Basis {
    fn of(git: &Repository) -> Result<Self, Error> {
        // Asking for a log that does not exist would create it.
        let mut stashes: Vec<_> = match git.reference_has_log("refs/stash")? {
            true => git.reflog("refs/stash")?.iter().map(|entry| entry.id_new()).collect(),
            false => git.refname_to_id("refs/stash").into_iter().collect(),
        };
        let named = AUTOSTASHES.iter().filter_map(|file| read_small(&git.path().join(file)));
        stashes.extend(named.flat_map(|id| Oid::from_str_ext(id.trim(), git.object_format())));
        stashes.extend(git.refname_to_id("MERGE_AUTOSTASH"));
        Ok(Self { staging: written(git), head: git.refname_to_id("HEAD").ok(), stashes })
    }

    fn secrets(&self, git: &Repository) -> Result<BTreeSet<String>, Error> {
        let (index, head) = (git.index()?, self.head.and_then(|id| tree_of(git, id)));
        let empty = Oid::hash_object_ext(ObjectType::Blob, &[], git.object_format())?;
        let staged =
            index.iter().map(|entry| (String::from_utf8_lossy_owned(entry.path), entry.id));
        let mut found: Vec<_> = staged.filter(|(path, _)| is_secret(path)).collect();
        for stash in &self.stashes {
            // Its parents are the commit that it was made on, what was staged and what was untracked.
            let stash = git.find_commit(*stash)?;
            let base = stash.parent(0)?.tree()?;
            for part in stash.parents().skip(1).chain([stash.clone()]) {
                differing(git, &part.tree()?, Some(&base), "", &mut found)?;
            }
        }
        found.retain(|(_, id)| *id != empty);
        head.iter().for_each(|head| drop_committed(head, &mut found));
        if !found.is_empty() {
            let sources = SOURCES.iter().flat_map(|name| git.revparse_single(name));
            let tips = git.branches(None)?.flatten().filter_map(|(own, _)| own.get().target());
            let commits = sources.map(|source| source.id()).chain(tips.take(MOST_TIPS));
            commits
                .filter_map(|id| tree_of(git, id))
                .for_each(|own| drop_committed(&own, &mut found));
        }
        // A file that was moved is committed under another name.
        if let Some(head) = head.filter(|_| !found.is_empty()) {
            let mut committed = Vec::new();
            differing(git, &head, None, "", &mut committed)?;
            let committed: HashSet<_> = committed.into_iter().map(|(_, id)| id).collect();
            found.retain(|(_, id)| !committed.contains(id));
        }
        Ok(found.into_iter().map(|(path, _)| path).collect())
    }
}

fn tree_of(git: &Repository, commit: Oid) -> Option<Tree<'_>> {
    git.find_commit(commit).ok()?.tree().ok()
}

fn drop_committed(tree: &Tree<'_>, found: &mut Vec<(String, Oid)>) {
    found.retain(|(path, id)| !tree.get_path(Path::new(path)).is_ok_and(|own| own.id() == *id));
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
