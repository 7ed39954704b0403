//! The commits that made a path what it is, newest first. libgit2's own walk knows no paths, and would
//! also list what a merge threw away.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, HashSet},
    path::Path,
};

use git2::{Commit, Error, ErrorCode, Oid, Repository};

pub(crate) struct Ancestry<'r> {
    git: &'r Repository,
    /// Empty for the whole repository.
    path: &'r str,
    /// By time, and then in the order of finding.
    waiting: BinaryHeap<(i64, Reverse<usize>, Oid)>,
    seen: HashSet<Oid>,
}

impl<'r> Ancestry<'r> {
    pub fn new(git: &'r Repository, path: &'r str, newest: Oid) -> Self {
        Self { git, path, waiting: [(0, Reverse(0), newest)].into(), seen: [newest].into() }
    }

    pub fn is_done(&self) -> bool {
        self.waiting.is_empty()
    }

    /// Looks at one more commit, and gives it if it is `wanted` and changed the path.
    pub fn step(&mut self, wanted: bool) -> Result<Option<Commit<'r>>, Error> {
        let Some((.., id)) = self.waiting.pop() else { return Ok(None) };
        let commit = self.git.find_commit(id)?;
        let mut parents: Vec<_> = commit.parents().collect();
        let mut is_change = true;
        if !self.path.is_empty() && (wanted || parents.len() > 1) {
            let own = entry(&commit, Path::new(self.path))?;
            let theirs = parents.iter().map(|parent| entry(parent, Path::new(self.path)));
            let alike =
                theirs.collect::<Result<Vec<_>, _>>()?.iter().position(|other| *other == own);
            is_change = alike.is_none() && (own.is_some() || !parents.is_empty());
            // The path came from that parent, so the others gave it nothing.
            if let Some(alike) = alike {
                parents = vec![parents.swap_remove(alike)];
            }
        }
        for parent in parents {
            if self.seen.insert(parent.id()) {
                self.waiting.push((parent.time().seconds(), Reverse(self.seen.len()), parent.id()));
            }
        }
        Ok((wanted && is_change).then_some(commit))
    }
}

/// The id and mode of what a commit has at a path.
pub(crate) fn entry(commit: &Commit<'_>, path: &Path) -> Result<Option<(Oid, i32)>, Error> {
    match commit.tree()?.get_path(path) {
        Err(error)
            if error.code() == ErrorCode::NotFound && error.class() == git2::ErrorClass::Tree =>
        {
            Ok(None)
        }
        found => found.map(|entry| Some((entry.id(), entry.filemode()))),
    }
}
