//! A short account of the repository that holds a folder.

use std::path::Path;

use deskgate_api::Result;
use deskgate_files::Root;
use git2::{RepositoryState, Status};

use crate::{
    Repositories,
    repository::{Repo, unreadable},
};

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

/// `None` when no repository holds the project.
pub fn git_state(root: &Root, all: &Repositories) -> Result<Option<GitState>> {
    Repo::holding(root.path())?.map(|repo| read(&repo, root, all).map_err(unreadable)).transpose()
}

fn read(repo: &Repo, root: &Root, all: &Repositories) -> Result<GitState, git2::Error> {
    let (repository, statuses) = (&repo.git, all.statuses(repo, root, "")?);
    // One new folder can hold more files than are shown.
    let (new, tracked): (Vec<_>, Vec<_>) =
        statuses.iter().partition(|(_, status)| letter(**status) == '?');
    let changes = tracked.into_iter().chain(new).filter_map(|(own, status)| {
        Some((letter(*status), repo.project_path(root, Path::new(own))?))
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
