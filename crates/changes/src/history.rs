//! One project's checkpoints, in a database of its own beside Deskgate's.
//!
//! A file tool says what it changes. What a command changed is found by comparing the paths that
//! the watcher reports with a baseline, so after the first time the cost follows the size of the
//! change. Nothing here writes to the project's repository, except to undo.

mod absorb;
mod edit;
mod git_data;
mod objects;
mod pass;
mod preview;
mod prune;
mod review;
mod tables;
mod undo;
mod undone;

use std::{
    collections::{BTreeMap, HashSet},
    mem,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use deskgate_api::{Code, IoContext, Millis, Result};
use deskgate_files::{Change, Place, Root, State};
use deskgate_index::FileList;
use deskgate_platform::{DataDir, create_private_dir};
use deskgate_store::failure;
use parking_lot::Mutex;
pub use review::Since;
use serde::{Deserialize, Serialize};
use tables::Tables;
pub use undo::{Selection, Undo};

/// Nothing tells who wrote a file. In a command that takes longer than this, a person could have.
const ALONE_FOR: Duration = Duration::from_millis(500);

pub struct History {
    db: rusqlite::Connection,
    /// Holds the database and the kept git objects.
    folder: PathBuf,
    journals: PathBuf,
    files: Arc<Mutex<FileList>>,
    /// The inside of each `.git` folder.
    git: BTreeMap<PathBuf, FileList>,
    /// The `.git` files, which no list has.
    git_links: Vec<String>,
    /// What tools have put in the baseline since. A list never hears of one that is gone again.
    edited: HashSet<String>,
    /// Whether the baseline has taken in all that the lists have reported.
    in_step: bool,
    /// When the project was last found too large, which takes a look at every file.
    too_large_at: Option<Instant>,
    windows: Vec<Window>,
    /// When the latest edit or undo began to change files.
    pub edited_at: Option<Instant>,
}

/// Who made a checkpoint, and how.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Origin {
    /// `None` for the owner.
    pub client_id: Option<String>,
    pub actor: String,
    pub tool: String,
    pub summary: String,
    /// For an undo, the checkpoints that it took back.
    pub undoes: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Checkpoint {
    number: i64,
    pub id: String,
    pub at: Millis,
    pub origin: Origin,
    /// Whether undoing it takes the owner: others may have changed files while the command ran, or
    /// it may have moved something that undo does not cover.
    pub overlapped: bool,
}

/// What a command did.
#[derive(Default)]
pub struct Recorded {
    pub changes: Vec<Change>,
    /// What it removed or changed that undo does not cover.
    pub lost: Vec<String>,
}

/// The time in which changes count as a running command's.
struct Window {
    id: String,
    origin: Origin,
    began: Instant,
    overlapped: bool,
    lost: Vec<String>,
    /// The hashes of files that it has brought from somewhere.
    aged: HashSet<String>,
}

impl History {
    pub fn folder(data: &DataDir, project_id: &str) -> PathBuf {
        data.join("history").join(project_id)
    }

    pub fn journals(data: &DataDir) -> PathBuf {
        data.join("journal")
    }

    pub fn open(data: &DataDir, project_id: &str, files: Arc<Mutex<FileList>>) -> Result<Self> {
        let (folder, journals) = (Self::folder(data, project_id), Self::journals(data));
        [&folder, &journals]
            .into_iter()
            .try_for_each(|folder| create_private_dir(folder))
            .about("The data folder")?;
        let db = deskgate_store::open_database(
            &folder.join("history.db"),
            &[include_str!("../migrations/1.sql"), include_str!("../migrations/2.sql")],
        )?;
        Ok(Self {
            db,
            folder,
            journals,
            files,
            git: BTreeMap::new(),
            git_links: Vec::new(),
            edited: HashSet::new(),
            in_step: false,
            too_large_at: None,
            windows: Vec::new(),
            edited_at: None,
        })
    }

    /// Starts counting changes as a command's. False if the project is too large for that.
    pub fn begin(&mut self, root: &Root, id: &str, origin: Origin) -> Result<bool> {
        match self.absorb(root) {
            Err(error) if error.code == Code::TooLarge => Ok(false),
            absorbed => absorbed.map(|()| self.resume(id, origin, false)).map(|()| true),
        }
    }

    /// Counts changes as a command's from the last look on, as for one that a crash cut off.
    pub fn resume(&mut self, id: &str, origin: Origin, overlapped: bool) {
        self.windows.iter_mut().for_each(|window| window.overlapped = true);
        let overlapped = overlapped || !self.windows.is_empty();
        self.windows.push(Window {
            id: id.to_owned(),
            origin,
            began: Instant::now(),
            overlapped,
            lost: Vec::new(),
            aged: HashSet::new(),
        });
    }

    /// What the command has changed so far. Unless it `goes_on`, that ends its checkpoint.
    pub fn end(&mut self, root: Result<&Root>, id: &str, goes_on: bool) -> Result<Recorded> {
        let absorbed = root.and_then(|root| self.absorb(root));
        let window = self.windows.iter_mut().find(|window| window.id == id);
        let (lost, mut aged) = window
            .map_or_default(|window| (mem::take(&mut window.lost), mem::take(&mut window.aged)));
        self.windows.retain(|window| window.id != id || goes_on);
        absorbed?;
        let changes = self.find(id)?.map(|checkpoint| self.changes_of(&checkpoint)).transpose()?;
        let changes = changes.unwrap_or_default();
        for hash in changes.iter().filter_map(|change| change.before.as_ref()?.hash()) {
            aged.remove(hash);
        }
        // A copy keeps its source's time too.
        if !aged.is_empty() {
            let own: HashSet<_> = changes.iter().map(|change| change.at.place.text()).collect();
            let others =
                self.tables().all_known()?.into_iter().filter(|(path, _)| !own.contains(path));
            for state in others.filter_map(|(_, known)| known.state) {
                state.hash().inspect(|hash| _ = aged.remove(*hash));
            }
        }
        // What it added may be all that is left of something that is not covered, as after a move.
        if !aged.is_empty() || !lost.is_empty() && changes.iter().any(|own| own.before.is_none()) {
            self.tables().run("UPDATE checkpoints SET overlapped = TRUE WHERE id = ?", [id])?;
        }
        Ok(Recorded { changes, lost })
    }

    /// Makes one checkpoint of several, and gives those that it took in. It takes none if someone else
    /// changed one of their files in between.
    pub fn merge(&self, ids: &[String], id: &str, origin: &Origin) -> Result<Vec<String>> {
        let ended = ids.iter().filter(|id| self.windows.iter().all(|window| window.id != **id));
        let mut parts =
            ended.filter_map(|id| self.find(id).transpose()).collect::<Result<Vec<_>>>()?;
        parts.sort_by_key(|part| part.number);
        let Some((first, last)) = parts.first().zip(parts.last()) else { return Ok(Vec::new()) };
        let numbers =
            serde_json::json!(parts.iter().map(|part| part.number).collect::<Vec<_>>()).to_string();
        let foreign = "SELECT 1 FROM changes WHERE number BETWEEN ?1 AND ?2 AND number NOT IN (SELECT value FROM json_each(?3))
                       AND path IN (SELECT path FROM changes WHERE number IN (SELECT value FROM json_each(?3)))";
        if self
            .tables()
            .number(foreign, rusqlite::params![first.number, last.number, numbers])?
            .is_some()
        {
            return Ok(Vec::new());
        }
        self.write(|tables| {
            // The last number stays, so that a review in between does not count for all of it.
            for part in parts.iter().rev().skip(1) {
                let earlier = "INSERT INTO changes SELECT ?1, path, before, after FROM changes WHERE number = ?2
                               ON CONFLICT DO UPDATE SET before = excluded.before";
                tables.run(earlier, [last.number, part.number])?;
                tables.remove_checkpoint(&part.id)?;
            }
            let (origin, overlapped) = (serde_json::json!(origin).to_string(), parts.iter().any(|part| part.overlapped));
            let renamed = "UPDATE checkpoints SET id = ?, origin = ?, overlapped = ? WHERE number = ?";
            tables.run(renamed, rusqlite::params![id, origin, overlapped, last.number])?;
            let is_empty = tables.changes(last.number)?.is_empty();
            is_empty.then(|| tables.remove_checkpoint(id)).transpose()
        })?;
        Ok(parts.into_iter().map(|part| part.id).collect())
    }

    pub fn is_in_use(&self) -> bool {
        !self.windows.is_empty()
    }

    pub fn find(&self, id: &str) -> Result<Option<Checkpoint>> {
        self.tables().checkpoint(id)
    }

    /// Newest first. With a client, only its own.
    pub fn latest(&self, client_id: Option<&str>, limit: u32) -> Result<Vec<Checkpoint>> {
        self.tables().checkpoints(0, client_id, limit.into())
    }

    pub fn changes_of(&self, checkpoint: &Checkpoint) -> Result<Vec<Change>> {
        self.tables().changes(checkpoint.number)
    }

    /// What `checkpoints`, the oldest first, did together to each path, and whether anyone else came
    /// in between.
    pub fn net_changes<'a>(
        &self,
        checkpoints: impl IntoIterator<Item = &'a Checkpoint>,
    ) -> Result<Vec<(Change, bool)>> {
        let mut paths = BTreeMap::new();
        for checkpoint in checkpoints {
            for change in self.changes_of(checkpoint)? {
                let (net, broken) =
                    paths.entry(change.at.place.text()).or_insert_with(|| (change.clone(), false));
                *broken |= [&change.before, &change.after]
                    .iter()
                    .all(|state| !State::same_content(net.after.as_ref(), state.as_ref()));
                net.after = change.after;
            }
        }
        Ok(paths.into_values().collect())
    }

    /// Those of `ids` that have not been pruned.
    pub fn find_all<'a>(
        &self,
        ids: impl IntoIterator<Item = &'a String>,
    ) -> Result<Vec<Checkpoint>> {
        ids.into_iter().filter_map(|id| self.find(id).transpose()).collect()
    }

    /// Whether a change only makes or removes a folder.
    pub fn is_folder_only(change: &Change) -> bool {
        [&change.before, &change.after]
            .iter()
            .all(|state| state.is_none() || State::is_folder(state.as_ref()))
    }

    /// Whether `place` is inside a `.git` folder, and so stands for refs or the staging area.
    pub fn is_git_data(place: &Place) -> bool {
        place.as_path().components().any(|name| {
            Path::new(&name).extension().is_some_and(|end| end == "git")
                || name.as_os_str() == ".git"
        }) && (matches!(place, Place::Outside(_))
            || place.text().split('/').any(|name| name == ".git"))
    }

    fn tables(&self) -> Tables<'_> {
        Tables(&self.db)
    }

    fn write<T>(&self, work: impl FnOnce(&Tables<'_>) -> Result<T>) -> Result<T> {
        let transaction = self.db.unchecked_transaction().map_err(failure)?;
        let value = work(&Tables(&transaction))?;
        transaction.commit().map(|()| value).map_err(failure)
    }
}

impl Window {
    fn is_overlapped(&self) -> bool {
        self.overlapped || self.began.elapsed() > ALONE_FOR
    }
}
