//! What differs from the last commit, in every repository that has a part in the project.

use std::{
    collections::{BTreeMap, HashMap},
    fmt::Write,
    path::{Path, PathBuf},
};

use deskgate_api::{Result, visible_line};
use deskgate_files::{Place, Root};
use git2::{FileMode, Index};

use crate::{
    Repositories,
    changed::Changed,
    generated::fold_generated,
    page::{Page, render},
    repository::{Repo, unreadable},
};

const MOST_NAMED: usize = 20;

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
    let (below, broken): (Vec<_>, Vec<_>) =
        below.partition(|folder| crate::git_folder_of(&absolute(folder)).is_some());
    let repos = [start]
        .into_iter()
        .chain(below.into_iter().map(String::as_str))
        .map(|path| Repo::holding(&absolute(path)));
    let repos: Vec<_> = repos.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    let mut files = BTreeMap::new();
    for repo in &repos {
        let tree = repo.head_tree();
        for (own, status) in all.statuses(repo, root, start).map_err(unreadable)? {
            // A path that ends in a slash is another repository.
            let (is_repository, own) = (own.ends_with('/'), PathBuf::from(own.trim_suffix('/')));
            let committed = tree.as_ref().and_then(|tree| tree.get_path(&own).ok());
            let committed = committed
                .map(|entry| (entry.id(), entry.filemode()))
                .filter(|(_, mode)| *mode != i32::from(FileMode::Tree));
            let path = repo.project_path(root, &own).filter(|path| {
                !absolute(path).starts_with(root.hidden())
                    && (!is_repository || path != start && repo.inner_head(&own).is_some())
            });
            // A file can be in an outer repository and in an inner one.
            if let Some(path) = path {
                files.entry(path).or_insert(Changed { repo, own, committed, status });
            }
        }
    }
    // Looking up an attribute would read the whole staging area again.
    repos
        .iter()
        .for_each(|repo| _ = Index::new().and_then(|mut empty| repo.git.set_index(&mut empty)));
    let deleted = files
        .iter()
        .filter(|(_, file)| file.status.is_wt_deleted() || file.status.is_index_deleted());
    let deleted: HashMap<_, _> = deleted
        .filter_map(|(path, file)| file.committed.map(|(id, mode)| (id, (path.clone(), mode))))
        .collect();
    let load = |path: &str, file: &Changed<'_>| file.versions(root, path, &deleted);
    let mut files = Vec::from_iter(files);
    let folded = fold_generated(&mut files, start, |file| file.committed.is_none());
    let mut page = render("Changes since the last commit", files, cursor, true, load);
    page.text.extend(cursor.is_none().then_some(folded));
    for folder in broken.iter().take(MOST_NAMED).filter(|_| cursor.is_none()) {
        _ = write!(
            page.text,
            "\n[{} has a .git file that leads to no repository of its own, so only its tracked files are sure to show]",
            visible_line(folder)
        );
    }
    Ok((!repos.is_empty()).then_some(page))
}
