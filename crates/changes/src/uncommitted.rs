//! What differs from the last commit, in every repository that has a part in the project.

use std::path::Path;

use deskgate_api::Result;
use deskgate_files::{Place, Root};
use git2::{FileMode, Oid, StatusOptions};

use crate::{
    page::{Page, on_disk, render},
    repository::{Repo, unreadable},
};

/// `nested` are the project's folders that hold a `.git`. `None` when no repository has a part in `start`.
pub fn uncommitted(
    root: &Root,
    nested: &[String],
    start: &str,
    cursor: Option<&str>,
) -> Result<Option<Page>> {
    let absolute = |path: &str| root.absolute(&Place::Inside(path.to_owned()));
    let below =
        nested.iter().filter(|folder| *folder != start && Path::new(folder).starts_with(start));
    let repos = [start]
        .into_iter()
        .chain(below.map(String::as_str))
        .map(|path| Repo::holding(&absolute(path)));
    let repos: Vec<_> = repos.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    let mut files: Vec<(String, (&Repo, Option<Oid>))> = Vec::new();
    for repo in &repos {
        let mut options = StatusOptions::new();
        options
            .include_untracked(true)
            .recurse_untracked_dirs(true)
            .exclude_submodules(true)
            .disable_pathspec_match(true);
        let own = repo.own_path(&absolute(start));
        if !own.is_empty() {
            options.pathspec(own).map_err(unreadable)?;
        }
        let tree = repo.head_tree();
        for entry in &repo.git.statuses(Some(&mut options)).map_err(unreadable)? {
            // A path that ends in a slash is another repository.
            let Some(own) = entry.path().ok().filter(|path| !path.ends_with('/')).map(Path::new)
            else {
                continue;
            };
            let committed = tree
                .as_ref()
                .and_then(|tree| tree.get_path(own).ok())
                .filter(|entry| entry.filemode() != i32::from(FileMode::Tree));
            let path = repo
                .project_path(root, own)
                .filter(|path| !absolute(path).starts_with(root.hidden()));
            files.extend(path.map(|path| (path, (repo, committed.map(|entry| entry.id())))));
        }
    }
    let load = |path: &str, (repo, committed): &(&Repo, Option<Oid>)| {
        Ok((committed.map(|id| repo.blob(id)).transpose()?, on_disk(root, path)?))
    };
    Ok((!repos.is_empty()).then(|| render("Changes since the last commit", files, cursor, load)))
}
