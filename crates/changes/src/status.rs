//! Which paths differ from the last commit. libgit2 looks at every file on one thread, so it is asked
//! only about those that the staging area cannot vouch for.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
    sync::Arc,
};

use deskgate_files::{Place, Root};
use deskgate_index::{FileList, within};
use git2::{Error, Oid, Repository, Status, StatusOptions, StatusShow};
use parking_lot::Mutex;

use crate::{repository::Repo, staging::Staging};

/// By the repository's names for its paths.
pub(crate) type Statuses = BTreeMap<String, Status>;

/// What is remembered of a project's repositories from one look to the next.
pub struct Repositories {
    pub(crate) files: Arc<Mutex<FileList>>,
    /// By the working tree's top.
    known: Mutex<HashMap<PathBuf, (Staging, Staged)>>,
}

/// What is staged, which takes reading every tree of the commit.
struct Staged {
    /// The commit's tree, and the staging area's contents.
    basis: (Option<Oid>, u64),
    statuses: Statuses,
}

impl Repositories {
    pub fn new(files: Arc<Mutex<FileList>>) -> Self {
        Self { files, known: Mutex::default() }
    }

    /// For what is at or below `start` in the project.
    pub(crate) fn statuses(
        &self,
        repo: &Repo,
        root: &Root,
        start: &str,
    ) -> Result<Statuses, Error> {
        // One of the two is empty: the repository's top is above the project's, or below it.
        let (above, below) =
            (repo.own_path(root.path()), root.relative(&repo.top).unwrap_or_default());
        let own = repo.own_path(&root.absolute(&Place::Inside(start.to_owned())));
        let mut known = self.known.lock();
        let (staging, staged) = known.remove(&repo.top).unzip();
        let staging = match staging.filter(|staging| staging.is_current(&repo.git)) {
            Some(staging) => staging,
            None => Staging::read(&repo.top, |path| moved(path, &above, &below))?,
        };
        let basis = (repo.head_tree().map(|tree| tree.id()), staging.contents);
        let staged = match staged.filter(|staged| staged.basis == basis) {
            Some(staged) => staged,
            None => {
                let statuses = ask(
                    &staging.repository(&repo.top)?,
                    StatusShow::Index,
                    std::slice::from_ref(&above),
                )?;
                Staged { basis, statuses }
            }
        };

        let doubts = staging.doubts(root, &self.files, start);
        let doubts: Vec<_> = doubts
            .iter()
            .filter_map(|path| Some(moved(path, &below, &above)?.into_owned()))
            .collect();
        let mut all = staged.statuses.clone();
        if !doubts.is_empty() {
            let asked = if doubts.len() > 100 + staging.len() / 4 {
                std::slice::from_ref(&own)
            } else {
                &doubts
            };
            let found = ask(&staging.repository(&repo.top)?, StatusShow::Workdir, asked)?;
            let is_skipped =
                |path: &str| moved(path, &above, &below).is_some_and(|path| staging.skips(&path));
            for (path, status) in found.into_iter().filter(|(path, _)| !is_skipped(path)) {
                all.entry(path).or_insert(status).insert(status);
            }
        }
        for (path, staged) in staging.submodules() {
            let is_moved = |own: &Cow<'_, str>| {
                repo.inner_head(Path::new(&**own)).is_some_and(|head| head != staged)
            };
            if let Some(own) = moved(path, &below, &above).filter(is_moved) {
                all.entry(own.into_owned())
                    .or_insert(Status::WT_MODIFIED)
                    .insert(Status::WT_MODIFIED);
            }
        }
        known.insert(repo.top.clone(), (staging, staged));
        all.retain(|path, _| within(path, &own).is_some());
        Ok(all)
    }
}

/// An empty path stands for all.
fn ask(git: &Repository, show: StatusShow, paths: &[String]) -> Result<Statuses, Error> {
    let mut options = StatusOptions::new();
    options.show(show).include_untracked(true).recurse_untracked_dirs(true).no_refresh(true);
    // libgit2 would look at every file of a submodule, and follow its `.git` file anywhere.
    options.exclude_submodules(!matches!(show, StatusShow::Index)).disable_pathspec_match(true);
    let mut paths = paths.iter().filter(|path| !path.is_empty());
    paths.try_for_each(|path| options.pathspec(Path::new(path)).map(drop))?;
    let found = git.statuses(Some(&mut options))?;
    Ok(found
        .iter()
        .filter_map(|entry| Some((entry.path().ok()?.to_owned(), entry.status())))
        .collect())
}

/// The path with `to` in the place of `from`, if it is below that.
fn moved<'p>(path: &'p str, from: &str, to: &str) -> Option<Cow<'p, str>> {
    let rest = within(path, from).filter(|rest| !rest.is_empty())?;
    Some(if to.is_empty() { rest.into() } else { [to, "/", rest].concat().into() })
}

#[cfg(test)]
mod tests {
    use std::{fs, process::Command};

    use deskgate_index::Contents;
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 60, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn the_statuses_are_those_of_a_full_look(
            steps in prop::collection::vec((0..11, "[ab](/(a|b|build)){0,2}", "[ab]/?|build|"), 1..20),
            (project, start) in prop::sample::select(&[("r", ""), ("r", "b"), ("r/a", ""), ("r/a", "build"), ("", "r")][..]),
        ) {
            let temp = tempfile::tempdir().unwrap();
            let top = dunce::canonicalize(temp.path()).unwrap().join("r");
            fs::create_dir_all(top.join(if project == "r/a" { "a" } else { "" })).unwrap();
            let git = |line: &str| {
                let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
                Command::new("git").args(identity).args(line.split(' ')).current_dir(&top).output().map(drop)
            };
            git("init").unwrap();
            let root = Root::open(&top.with_file_name(project).components().collect::<PathBuf>(), &top.join("none")).unwrap();
            let repositories = Repositories::new(Arc::new(Mutex::new(FileList::new(Contents::Project))));
            for (action, name, text) in steps {
                let path = top.join(&name);
                _ = match action {
                    0..4 => fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, text)),
                    4 if path != root.path() => fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path)),
                    5 => fs::write(top.join(".gitignore"), text),
                    6 => fs::write(top.join(".ignore"), text),
                    7 => git(&format!("add -f {name}")),
                    8 if path != root.path() => git(&format!("init {name}")).and_then(|()| fs::write(path.join("own"), "")),
                    // Git vouches only for files that are older than the staging area.
                    9 => git("add -A").map(|()| std::thread::sleep(std::time::Duration::from_millis(12))).and_then(|()| git("update-index --force-write-index")),
                    _ => git("add -A").and_then(|()| git("commit -m Next")),
                };
                let repo = Repo::holding(&top).unwrap().unwrap();
                let own = repo.own_path(&root.absolute(&Place::Inside(start.to_owned())));
                let mut expected = ask(&repo.git, StatusShow::IndexAndWorkdir, &[]).unwrap();
                expected.retain(|path, _| within(path, &own).is_some());
                prop_assert_eq!(repositories.statuses(&repo, &root, start).unwrap(), expected);
            }
        }
    }
}
