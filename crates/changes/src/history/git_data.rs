//! What an undo has to know of git, to leave a repository whole.

use std::{
    fs,
    path::{Path, PathBuf},
};

use deskgate_api::{Result, bail};
use deskgate_files::{Change, Root, State};
use git2::{Index, Oid, Repository};

use super::{
    History,
    objects::{LOSS, Objects},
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

    /// Refuses to bring back a ref or a staging area that names an object which nobody has any more.
    pub(super) fn check_objects(
        &self,
        root: &Root,
        changes: &[Change],
        robbed: &[PathBuf],
    ) -> Result<()> {
        for change in changes.iter().filter(|change| Self::is_git_data(&change.at.place)) {
            let path = root.absolute(&change.at.place);
            let hash = change.after.as_ref().and_then(State::hash);
            let (Some(hash), Some(git)) = (hash, repository_of(&path)) else { continue };
            let Ok(repository) = Repository::open_bare(git) else { continue };
            let Ok(objects) = repository.odb() else { continue };
            let gone = robbed
                .iter()
                .find_map(|own| Objects::of(&self.folder, own).gone_from(&git.join("objects")));
            gone.inspect(|gone| _ = objects.add_disk_alternate(&gone.to_string_lossy()));
            let named = self.named_objects(&repository, &path, &self.tables().blob(hash)?);
            // A partial clone lacks objects by design.
            let is_partial =
                || fs::read_to_string(git.join("config")).is_ok_and(|own| own.contains("promisor"));
            if named.iter().any(|id| !id.is_zero() && !objects.exists(*id)) && !is_partial() {
                bail!(
                    Conflict,
                    "Git has since been made to forget what {} named, so nothing was changed. The owner can take back the other files.",
                    change.at.shown
                );
            }
        }
        Ok(())
    }

    fn named_objects(&self, repository: &Repository, path: &Path, bytes: &[u8]) -> Vec<Oid> {
        if path.ends_with("index") {
            let file = tempfile::NamedTempFile::new_in(&self.folder).ok();
            let index = file
                .filter(|file| fs::write(file, bytes).is_ok())
                .and_then(|file| Index::open_ext(file.path(), repository.object_format()).ok());
            let entries = index.iter().flat_map(Index::iter);
            return entries
                .filter(|own| own.mode != SUBMODULE && own.file_size > 0)
                .map(|own| own.id)
                .collect();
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

    /// Whether it is a ref whose file `git gc` has since moved, as it was, into `packed-refs`.
    pub(super) fn is_packed(&self, root: &Root, change: &Change) -> bool {
        let path = root.absolute(&change.at.place);
        let is_packed = || {
            let git = repository_of(&path)?;
            let name = path.strip_prefix(git).ok().filter(|name| name.starts_with("refs"))?;
            let id = self.tables().blob(change.after.as_ref()?.hash()?).ok()?;
            let packed = fs::read_to_string(git.join("packed-refs")).ok()?;
            let mut lines = packed.lines().filter_map(|line| line.split_once(' '));
            Some(lines.any(|(own, called)| {
                own.as_bytes() == id.trim_ascii() && Path::new(called) == name
            }))
        };
        Self::is_git_data(&change.at.place) && !path.exists() && is_packed() == Some(true)
    }
}

/// The git folder that has the objects for one of git's files.
fn repository_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join("objects").is_dir() && folder.join("HEAD").is_file())
}
