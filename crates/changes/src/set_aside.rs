//! Secret files that git holds although no commit has them: staged or stashed ones.
//!
//! Git's objects are packed together, so a sandbox cannot hide one. Whoever can run git reads these.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use deskgate_files::guard::is_secret;
use deskgate_index::modified;
use git2::{Error, ObjectType, Oid, Repository, RepositoryOpenFlags, Tree};
use parking_lot::Mutex;

use crate::{
    git_folder_of,
    repository::read_small,
    staging::{Written, written},
};

/// Commits that are on no branch's tip, and that what is staged can have come from.
const SOURCES: &[&str] = &["HEAD~", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD", "ORIG_HEAD"];
const AUTOSTASHES: &[&str] = &["rebase-merge/autostash", "rebase-apply/autostash"];
/// Beside those, the files that change when a stash is made or dropped.
const STASH_FILES: &[&str] = &["logs/refs/stash", "refs/stash", "MERGE_AUTOSTASH", "reftable"];
const MOST_TIPS: usize = 200;
const DEEPEST: usize = 16;

/// By git folder. An answer is kept until its staging area or a stash changes.
#[derive(Default)]
pub struct SetAside(Mutex<HashMap<PathBuf, (Stamp, Vec<PathBuf>)>>);

type Stamp = (Option<Written>, Vec<Option<SystemTime>>);

/// By their full paths.
#[derive(Default)]
pub struct Held {
    pub secrets: BTreeSet<PathBuf>,
    /// Git folders that cannot be read.
    pub unchecked: Vec<PathBuf>,
}

impl SetAside {
    /// For the repositories of these working trees, with all their worktrees and submodules.
    pub fn held(&self, tops: impl IntoIterator<Item = PathBuf>) -> Held {
        let mut folders = BTreeSet::new();
        for common in tops.into_iter().filter_map(|top| git_folder_of(&top)) {
            git_folders(common, 0, &mut folders);
        }
        let (mut known, mut held) = (self.0.lock(), Held::default());
        known.retain(|folder, _| folders.contains(folder));
        for folder in folders {
            let files = AUTOSTASHES.iter().chain(STASH_FILES);
            let stamp =
                (written(&folder), files.map(|file| modified(&folder.join(file))).collect());
            if known.get(&folder).is_none_or(|(earlier, _)| *earlier != stamp) {
                let Ok(found) = secrets_of(&folder) else {
                    held.unchecked.push(folder);
                    continue;
                };
                known.insert(folder.clone(), (stamp, found));
            }
            held.secrets.extend(known[&folder].1.iter().cloned());
        }
        held
    }
}

/// A submodule's name can have slashes, so not every folder on the way is a repository.
fn git_folders(folder: PathBuf, depth: usize, found: &mut BTreeSet<PathBuf>) {
    let is_repository = folder.join("HEAD").exists();
    let holders = match is_repository {
        true if !found.insert(folder.clone()) => return,
        true => vec![folder.join("worktrees"), folder.join("modules")],
        false => vec![folder],
    };
    let entries = holders.iter().flat_map(fs::read_dir).flatten().flatten();
    for entry in entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())) {
        if depth < DEEPEST {
            git_folders(entry.path(), depth + 1, found);
        }
    }
}

fn secrets_of(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    deskgate_platform::tune_git();
    // A working tree can be gone.
    let git = Repository::open_ext(folder, RepositoryOpenFlags::NO_SEARCH, None::<&Path>)
        .or_else(|_| Repository::open_bare(folder))?;
    let (index, head) =
        (git.index()?, git.refname_to_id("HEAD").ok().and_then(|id| tree_of(&git, id)));
    let staged = index.iter().map(|entry| (String::from_utf8_lossy_owned(entry.path), entry.id));
    let mut found: Vec<_> = staged.filter(|(path, _)| is_secret(path)).collect();
    for stash in stashes(&git)? {
        // Its parents are the commit that it was made on, what was staged and what was untracked.
        let stash = git.find_commit(stash)?;
        let base = stash.parent(0)?.tree()?;
        for part in stash.parents().skip(1).chain([stash.clone()]) {
            differing(&git, &part.tree()?, Some(&base), "", &mut found)?;
        }
    }
    let empty = Oid::hash_object_ext(ObjectType::Blob, &[], git.object_format())?;
    found.retain(|(_, id)| *id != empty);
    head.iter().for_each(|head| drop_committed(head, &mut found));
    if !found.is_empty() {
        let sources = SOURCES.iter().flat_map(|name| git.revparse_single(name));
        let tips = git.branches(None)?.flatten().filter_map(|(own, _)| own.get().target());
        let commits = sources.map(|source| source.id()).chain(tips.take(MOST_TIPS));
        commits.filter_map(|id| tree_of(&git, id)).for_each(|own| drop_committed(&own, &mut found));
    }
    // A file that was moved is committed under another name.
    if let Some(head) = head.filter(|_| !found.is_empty()) {
        let mut committed = Vec::new();
        differing(&git, &head, None, "", &mut committed)?;
        let committed: HashSet<_> = committed.into_iter().map(|(_, id)| id).collect();
        found.retain(|(_, id)| !committed.contains(id));
    }
    let top = git.workdir().unwrap_or(folder);
    Ok(found.into_iter().map(|(path, _)| top.join(path)).collect())
}

fn stashes(git: &Repository) -> Result<Vec<Oid>, Error> {
    let named = AUTOSTASHES.iter().filter_map(|file| read_small(&git.path().join(file)));
    let mut all: Vec<_> =
        named.flat_map(|id| Oid::from_str_ext(id.trim(), git.object_format())).collect();
    all.extend(git.refname_to_id("MERGE_AUTOSTASH"));
    // Worktrees share the main one's stashes.
    if git.path() == git.commondir() {
        all.extend(git.refname_to_id("refs/stash"));
        // Asking for a log that does not exist would create it.
        if git.reference_has_log("refs/stash")? {
            all.extend(git.reflog("refs/stash")?.iter().map(|entry| entry.id_new()));
        }
    }
    Ok(all)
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
