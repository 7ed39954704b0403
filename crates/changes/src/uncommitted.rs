//! What differs from the last commit, in every repository that has a part in the project.

use std::path::Path;

use deskgate_api::Result;
use deskgate_files::{Place, Root};
use git2::{FileMode, Oid};

use crate::{
    Repositories,
    page::{Page, on_disk, render},
    repository::{Repo, unreadable},
};

/// `None` when no repository has a part in `start`.
pub fn uncommitted(
    root: &Root,
    all: &Repositories,
    start: &str,
    cursor: Option<&str>,
) -> Result<Option<Page>> {
    let absolute = |path: &str| root.absolute(&Place::Inside(path.to_owned()));
    let nested: Vec<_> = {
        let mut list = all.files.lock();
        list.sync(root);
        list.repositories().map(str::to_owned).collect()
    };
    let below =
        nested.iter().filter(|folder| *folder != start && Path::new(folder).starts_with(start));
    let repos = [start]
        .into_iter()
        .chain(below.map(String::as_str))
        .map(|path| Repo::holding(&absolute(path)));
    let repos: Vec<_> = repos.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    let mut files: Vec<(String, (&Repo, Option<Oid>))> = Vec::new();
    for repo in &repos {
        let tree = repo.head_tree();
        let statuses = all.statuses(repo, root, start).map_err(unreadable)?;
        // A path that ends in a slash is another repository.
        for own in statuses.keys().filter(|path| !path.ends_with('/')).map(Path::new) {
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
