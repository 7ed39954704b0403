//! What an undo has to know of git, to leave a repository whole.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    fs,
    path::{Path, PathBuf},
};

use deskgate_api::{Error, Result, bail, error};
use deskgate_files::{Change, Place, Root, State};
use deskgate_platform::sha256_hex;
use git2::{Index, Oid, Repository};

use super::{
    History,
    objects::{LOSS, Objects, read_index},
};

const SUBMODULE: u32 = 0o160000;

impl History {
    /// Refs and the staging area only make sense on the branch that they were changed on.
    pub(super) fn check_branch(&self, first: i64, own: &[&Change]) -> Result<()> {
        let git_folders = own
            .iter()
            .map(|change| &change.at.place)
            .filter(|place| Self::is_git_data(place) && place.as_path().ends_with("index"));
        let heads: Vec<_> =
            git_folders.map(|index| index.as_path().with_file_name("HEAD")).collect();
        if heads.is_empty() {
            return Ok(());
        }
        let is_any_head = |change: &Change| change.at.place.as_path().ends_with("HEAD");
        let mut all = self.tables().changes_from(first)?;
        all.retain(is_any_head);
        for head in heads {
            let is_head = |change: &Change| change.at.place.as_path() == head;
            let moves: Vec<_> = all.iter().filter(|change| is_head(change)).collect();
            let has_moved = moves.first().zip(moves.last()).is_some_and(|(first, last)| {
                !State::same_content(first.before.as_ref(), last.after.as_ref())
            });
            if has_moved && !own.iter().any(|change| is_head(change)) {
                bail!(
                    Conflict,
                    "Another branch has been checked out since, so nothing was changed. Switch back first."
                );
            }
        }
        Ok(())
    }

    /// The git folders among those of `own` that a command has taken objects from, from checkpoint `first` on.
    pub(super) fn robbed(&self, root: &Root, first: i64, own: &[&Change]) -> Result<Vec<PathBuf>> {
        let by_command = "SELECT 1 FROM changes JOIN checkpoints USING (number) WHERE number >= ? AND path = ? AND origin != 'null'";
        let mut robbed = Vec::new();
        for git in Objects::all(&self.folder).iter().map(Objects::git_folder) {
            let loss = root.place_of(&git.join(LOSS)).text();
            if own.iter().any(|change| root.absolute(&change.at.place).starts_with(git))
                && self.tables().number(by_command, rusqlite::params![first, loss])?.is_some()
            {
                robbed.push(git.to_owned());
            }
        }
        Ok(robbed)
    }

    /// The git folders that may lack an object which `changes` would name.
    pub(super) fn lacking(&self, root: &Root, changes: &[Change]) -> Vec<PathBuf> {
        let may_lack = |path: &Path, hash: &str| {
            let has_all = || {
                let repository = Repository::open_bare(repository_of(path)?).ok()?;
                let named = self.named_objects(&repository, path, &self.tables().blob(hash).ok()?);
                let objects = repository.odb().ok()?;
                Some(named.iter().all(|id| id.is_zero() || objects.exists(*id)))
            };
            let is_repositorys = !path.iter().any(|name| name == "refs" || name == "worktrees");
            path.ends_with("HEAD") && is_repositorys && !path.exists() || has_all() != Some(true)
        };
        let files = changes
            .iter()
            .filter_map(|own| Some((root.absolute(&own.at.place), own.after.as_ref()?.hash()?)));
        let files: Vec<_> = files.collect();
        let all = Objects::all(&self.folder).into_iter().map(|own| own.git_folder().to_owned());
        all.filter(|git| {
            files.iter().any(|(path, hash)| path.starts_with(git) && may_lack(path, hash))
        })
        .collect()
    }

    fn named_objects(&self, repository: &Repository, path: &Path, bytes: &[u8]) -> Vec<Oid> {
        if path.ends_with("index") {
            let index = read_index(bytes, repository.object_format(), &self.folder);
            let entries = index.iter().flat_map(Index::iter);
            return entries.filter(|own| own.mode != SUBMODULE).map(|own| own.id).collect();
        }
        let names_commits = path.ends_with("HEAD")
            || path.ends_with("packed-refs")
            || path.iter().any(|name| name == "refs");
        let text = String::from_utf8_lossy(if names_commits { bytes } else { &[] });
        // A line of the stash's log has the id of the entry before it first.
        let ids = text
            .lines()
            .filter_map(|line| line.split(' ').nth(usize::from(path.ends_with("logs/refs/stash"))));
        ids.filter(|id| id.len() >= 40)
            .filter_map(|id| Oid::from_str_ext(id, repository.object_format()).ok())
            .collect()
    }

    /// A ref has a file or a line in `packed-refs`, and `git gc` moves it there. This gives those of `own`
    /// that were only moved, and refuses where comparing files would miss later work.
    pub(super) fn packed_since(
        &self,
        root: &Root,
        first: i64,
        own: &[&Change],
    ) -> Result<HashSet<Place>> {
        let text = |state: &Option<State>| {
            let bytes = state.as_ref().and_then(State::hash).map(|hash| self.tables().blob(hash));
            Ok::<_, Error>(
                String::from_utf8_lossy(&bytes.transpose()?.unwrap_or_default()).into_owned(),
            )
        };
        let places: HashSet<_> = own.iter().map(|change| &change.at.place).collect();
        let (mut moved, mut packs) = (HashSet::new(), HashMap::new());
        for Change { at, before, after } in
            own.iter().filter(|own| Self::is_git_data(&own.at.place))
        {
            let path = root.absolute(&at.place);
            let Some(git) = repository_of(&path) else { continue };
            let file = git.join("packed-refs");
            if path == file {
                let [before, after] = [packed(&text(before)?), packed(&text(after)?)];
                let mut changed = before
                    .keys()
                    .chain(after.keys())
                    .filter(|name| before.get(*name) != after.get(*name));
                let is_newer = |name: &&PathBuf| {
                    git.join(name).is_file() && !places.contains(&root.place_of(&git.join(name)))
                };
                changed.find(is_newer).map_or(Ok(()), |name| Err(overtaken(name)))?;
                continue;
            }
            let (name, place) = (path.strip_prefix(git).unwrap_or(&path), root.place_of(&file));
            let is_changed = "SELECT 1 FROM changes WHERE number >= ? AND path = ?";
            let now = packs
                .entry(file.clone())
                .or_insert_with(|| packed(&fs::read_to_string(&file).unwrap_or_default()));
            if let Some(id) = now.get(name).filter(|_| !path.exists() && !places.contains(&place))
                && self
                    .tables()
                    .number(is_changed, rusqlite::params![first, place.text()])?
                    .is_some()
            {
                if before.is_none() || text(after)?.trim() != id {
                    return Err(overtaken(name));
                }
                moved.insert(at.place.clone());
            }
        }
        Ok(moved)
    }
}

/// The hash of each `packed-refs` that has a say about a file of `changes`.
pub(super) fn packs_of(root: &Root, changes: &[Change]) -> Vec<String> {
    let own = changes.iter().filter(|change| History::is_git_data(&change.at.place));
    let folders: BTreeSet<_> = own
        .filter_map(|change| Some(repository_of(&root.absolute(&change.at.place))?.to_owned()))
        .collect();
    folders
        .iter()
        .filter_map(|git| fs::read(git.join("packed-refs")).ok())
        .map(sha256_hex)
        .collect()
}

/// Each ref of a `packed-refs`, with its id.
fn packed(text: &str) -> HashMap<PathBuf, String> {
    let lines =
        text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(' '));
    lines.map(|(id, name)| (name.into(), id.to_owned())).collect()
}

fn overtaken(name: &Path) -> Error {
    error!(
        Conflict,
        "Git has packed or changed {} since, so nothing was changed. Take that back with git itself.",
        name.display()
    )
}

/// The git folder that has the objects for one of git's files.
fn repository_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join("objects").is_dir() && folder.join("HEAD").is_file())
}
