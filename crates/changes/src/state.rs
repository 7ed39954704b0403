//! A short account of the repository that holds a folder.

use std::path::Path;

use deskgate_api::Result;
use git2::{Repository, RepositoryState, Status, StatusOptions};

use crate::repository::{Repo, unreadable};

#[derive(Debug, Default, PartialEq, Eq)]
pub struct GitState {
    /// `None` on a detached head.
    pub branch: Option<String>,
    /// The short id and subject of the last commit.
    pub head: Option<String>,
    /// Commits ahead of and behind the upstream branch.
    pub upstream: Option<(usize, usize)>,
    /// A merge, rebase or the like that is under way.
    pub operation: Option<String>,
    /// Git's letter for each change, and the path relative to the folder.
    pub changes: Vec<(char, String)>,
}

/// `None` when no repository holds `folder`.
pub fn git_state(folder: &Path) -> Result<Option<GitState>> {
    Repo::holding(folder)?
        .map(|repo| read(&repo.git, Path::new(&repo.own_path(folder))).map_err(unreadable))
        .transpose()
}

fn read(repository: &Repository, prefix: &Path) -> Result<GitState, git2::Error> {
    let mut options = StatusOptions::new();
    options.include_untracked(true).exclude_submodules(true).disable_pathspec_match(true);
    if !prefix.as_os_str().is_empty() {
        options.recurse_untracked_dirs(true).pathspec(prefix)?;
    }
    let statuses = repository.statuses(Some(&mut options))?;
    let changes = statuses.iter().filter_map(|entry| {
        let path = Path::new(entry.path().ok()?).strip_prefix(prefix).ok()?;
        Some((letter(entry.status()), path.to_str()?.to_owned()))
    });
    let head = repository.find_reference("HEAD")?;
    let target = head.symbolic_target()?;
    let commit = head.peel_to_commit().ok();
    let upstream = || {
        let upstream = repository.branch_upstream_name(target?).ok()?;
        let upstream = repository.refname_to_id(str::from_utf8(&upstream).ok()?).ok()?;
        repository.graph_ahead_behind(commit.as_ref()?.id(), upstream).ok()
    };
    let operation = repository.state();
    Ok(GitState {
        branch: target.map(|name| name.trim_start_matches("refs/heads/").to_owned()),
        head: commit.as_ref().map(|commit| {
            let subject = String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default());
            format!("{:.8} {subject}", commit.id().to_string())
        }),
        upstream: upstream(),
        operation: (operation != RepositoryState::Clean).then(|| format!("{operation:?}")),
        changes: changes.collect(),
    })
}

fn letter(status: Status) -> char {
    match status {
        _ if status.is_conflicted() => 'U',
        _ if status.is_wt_deleted() || status.is_index_deleted() => 'D',
        _ if status.is_index_new() => 'A',
        _ if status.is_wt_new() => '?',
        _ => 'M',
    }
}
