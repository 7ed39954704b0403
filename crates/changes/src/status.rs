//! Which paths differ from the last commit. libgit2 looks at every file on one thread, so it is asked
//! only about those that the staging area cannot vouch for.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashSet},
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use cap_std::fs::Metadata;
use deskgate_files::{Place, Root};
use deskgate_index::{FileList, Kind, Reader, modified, within};
use git2::{Error, IndexEntry, IndexEntryExtendedFlag, Status, StatusOptions, StatusShow};
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::repository::Repo;

/// By the repository's names for its paths.
pub(crate) type Statuses = BTreeMap<String, Status>;

const MOST_REMEMBERED: usize = 64;

impl Repo {
    /// For what is at or below `start` in the project.
    pub fn statuses(
        &self,
        root: &Root,
        files: &Mutex<FileList>,
        start: &str,
    ) -> Result<Statuses, Error> {
        let (index, own) =
            (self.git.index()?, self.own_path(&root.absolute(&Place::Inside(start.to_owned()))));
        let staged: Vec<_> = index.iter().collect();
        let scope = Vec::from_iter((!own.is_empty()).then(|| own.clone()));
        let mut all = self.staged(&staged, &scope)?;

        // One of the two is empty: the repository's top is above the project's, or below it.
        let (above, below) =
            (self.own_path(root.path()), root.relative(&self.top).unwrap_or_default());
        let tracked =
            staged.iter().filter_map(|entry| Some((str::from_utf8(&entry.path).ok()?, entry)));
        let tracked: Vec<_> = tracked.filter(|(path, _)| within(path, &own).is_some()).collect();
        // Git does not look at the files that a sparse checkout leaves out, and libgit2 would.
        let is_skipped = |entry: &IndexEntry| {
            IndexEntryExtendedFlag::from_bits_truncate(entry.flags_extended).is_skip_worktree()
        };
        let skipped: HashSet<_> =
            tracked.iter().filter(|(_, entry)| is_skipped(entry)).map(|(path, _)| *path).collect();
        let written_at = index.path().and_then(modified).unwrap_or(UNIX_EPOCH);
        let is_in_doubt = |reader: &mut Reader<'_>, path: &str, entry| {
            let found =
                within(path, &above).and_then(|path| reader.metadata(&joined(&below, path)));
            !is_skipped(entry)
                && !found.is_some_and(|found| is_as_staged(&found, entry, written_at))
        };
        let doubts = tracked.par_iter().with_min_len(256).map_init(
            || Reader::new(root),
            |reader, (path, entry)| is_in_doubt(reader, path, entry).then(|| (*path).to_owned()),
        );
        let mut doubts: Vec<_> = doubts.flatten_iter().collect();

        let names: HashSet<_> = tracked.iter().map(|(path, _)| *path).collect();
        let untracked = |path: &str| {
            let path = joined(&above, within(path, &below).filter(|path| !path.is_empty())?);
            let is_near = within(&path, &own).is_some() || within(&own, &path).is_some();
            (!names.contains(&*path) && is_near).then(|| path.into_owned())
        };
        let mut files = files.lock();
        files.sync(root);
        let leaves = files
            .entries()
            .filter(|entry| entry.kind != Kind::Folder || entry.closed || entry.ignored);
        doubts.extend(
            leaves.map(|entry| &*entry.path).chain(files.repositories()).filter_map(untracked),
        );
        drop(files);

        let asked = if doubts.len() > 100 + tracked.len() / 4 { &scope } else { &doubts };
        if !doubts.is_empty() {
            let found = self
                .ask(StatusShow::Workdir, asked)?
                .into_iter()
                .filter(|(path, _)| within(path, &own).is_some() && !skipped.contains(&**path));
            found.for_each(|(path, status)| all.entry(path).or_insert(status).insert(status));
        }
        Ok(all)
    }

    /// It takes reading every tree of the commit, so the last answer is kept.
    fn staged(&self, entries: &[IndexEntry], scope: &[String]) -> Result<Statuses, Error> {
        static LAST: Mutex<BTreeMap<PathBuf, (u64, Statuses)>> = Mutex::new(BTreeMap::new());
        let mut basis = DefaultHasher::new();
        (self.head_tree().map(|tree| tree.id()), scope).hash(&mut basis);
        entries.iter().for_each(|entry| {
            (entry.id, entry.mode, entry.flags, entry.flags_extended, &entry.path).hash(&mut basis)
        });
        if let Some((_, known)) =
            LAST.lock().get(&self.top).filter(|(then, _)| *then == basis.finish())
        {
            return Ok(known.clone());
        }
        let (found, mut last) = (self.ask(StatusShow::Index, scope)?, LAST.lock());
        if last.len() >= MOST_REMEMBERED {
            last.clear();
        }
        last.insert(self.top.clone(), (basis.finish(), found.clone()));
        Ok(found)
    }

    /// No paths stands for all.
    fn ask(&self, show: StatusShow, paths: &[String]) -> Result<Statuses, Error> {
        let mut options = StatusOptions::new();
        options.show(show).include_untracked(true).recurse_untracked_dirs(true).no_refresh(true);
        options.exclude_submodules(true).disable_pathspec_match(true);
        paths.iter().try_for_each(|path| options.pathspec(Path::new(path)).map(drop))?;
        let found = self.git.statuses(Some(&mut options))?;
        Ok(found
            .iter()
            .filter_map(|entry| Some((entry.path().ok()?.to_owned(), entry.status())))
            .collect())
    }
}

/// Git's own test. A file that was written as late as the staging area could have changed unseen.
fn is_as_staged(found: &Metadata, entry: &IndexEntry, written_at: SystemTime) -> bool {
    let time = |at: git2::IndexTime| {
        UNIX_EPOCH + Duration::new(u64::from(at.seconds() as u32), at.nanoseconds())
    };
    #[cfg(unix)]
    let is_same_file = {
        use cap_std::fs::MetadataExt;
        let own = (
            found.ctime() as i32,
            found.ctime_nsec() as u32,
            found.ino() as u32,
            found.mode() & 0o170_100,
        );
        own == (entry.ctime.seconds(), entry.ctime.nanoseconds(), entry.ino, entry.mode & 0o170_100)
    };
    #[cfg(windows)]
    let is_same_file = found.is_file();
    is_same_file
        && found.len() == u64::from(entry.file_size)
        && found.modified().is_ok_and(|at| at.into_std() == time(entry.mtime))
        && time(entry.mtime) < written_at
}

fn joined<'p>(folder: &str, path: &'p str) -> Cow<'p, str> {
    if folder.is_empty() { path.into() } else { [folder, "/", path].concat().into() }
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
            let files = Mutex::new(FileList::new(Contents::Project));
            for (action, name, text) in steps {
                let path = top.join(&name);
                _ = match action {
                    0..4 => fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, text)),
                    4 if path != root.path() => fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path)),
                    5 => fs::write(top.join(".gitignore"), text),
                    6 => fs::write(top.join(".ignore"), text),
                    7 => git(&format!("add -f {name}")),
                    8 if path != root.path() => git(&format!("init {name}")).and_then(|()| fs::write(path.join("own"), "")),
                    _ => git("add -A").and_then(|()| git("commit -m Next")),
                };
                let repo = Repo::holding(&top).unwrap().unwrap();
                let own = repo.own_path(&root.absolute(&Place::Inside(start.to_owned())));
                let mut expected = repo.ask(StatusShow::IndexAndWorkdir, &[]).unwrap();
                expected.retain(|path, _| within(path, &own).is_some());
                prop_assert_eq!(repo.statuses(&root, &files, start).unwrap(), expected);
            }
        }
    }
}
