//! Works out how to take checkpoints back, without destroying anything that came later.

use std::{
    cmp::Reverse,
    collections::HashSet,
    path::{Path, PathBuf},
};

use deskgate_api::{IoContext, Result, bail, error, shorten};
use deskgate_files::{Change, ChangeSet, Place, Root, State};
use serde::{Deserialize, Serialize};

use super::{
    Checkpoint, History, Origin,
    git_data::packs_of,
    objects::{self, Objects},
};

/// How many of the latest checkpoints are searched for the cause of a conflict.
const LATER_LOOKED_AT: i64 = 50;

pub struct Selection<'a> {
    /// With none, the latest.
    pub id: Option<&'a str>,
    /// Also every later checkpoint.
    pub and_later: bool,
    /// Only this client's checkpoints.
    pub client_id: Option<&'a str>,
    /// Only these of [`Undo::choices`].
    pub only: Option<&'a [String]>,
}

#[derive(Serialize, Deserialize)]
pub struct Undo {
    pub set: ChangeSet,
    /// The git folders whose lost objects come back too.
    git_folders: Vec<PathBuf>,
    /// How git's packed refs stood when it was planned.
    packs: Option<Vec<String>>,
    /// Whether some of it may be other people's work, or the only copy of something.
    pub overlapped: bool,
    pub summary: String,
    checkpoints: Vec<String>,
}

impl History {
    pub fn plan_undo(&mut self, root: &Root, selection: &Selection<'_>) -> Result<Undo> {
        self.absorb_if_in_use(root)?;
        let Selection { id, and_later, client_id, .. } = *selection;
        let first = match id {
            Some(id) => self.find(id)?.filter(|found| {
                client_id.is_none_or(|own| found.origin.client_id.as_deref() == Some(own))
            }),
            None => self.latest_in_force(client_id)?,
        };
        let first = first.ok_or_else(|| match id {
            Some(id) => error!(
                NotFound,
                "There is no checkpoint {} here. Copy the id from the reply of the change.",
                shorten(id, 40)
            ),
            None => error!(NotFound, "There is nothing to undo in this project."),
        })?;
        let chosen = if and_later {
            self.tables().checkpoints(first.number, client_id, i64::MAX)?
        } else {
            vec![first]
        };
        let (undo, has_loss) = self.plan(root, chosen, selection)?;
        if undo.set.changes.is_empty() && !has_loss {
            bail!(
                Conflict,
                "That is undone already or overridden, so nothing was changed. For an earlier change, give its id."
            );
        }
        Ok(undo)
    }

    /// Takes back just these, as one.
    pub fn plan_undo_of(&mut self, root: &Root, mut chosen: Vec<Checkpoint>) -> Result<Undo> {
        self.absorb_if_in_use(root)?;
        chosen.sort_by_key(|checkpoint| Reverse(checkpoint.number));
        let all = Selection { id: None, and_later: true, client_id: None, only: None };
        self.plan(root, chosen, &all).map(|(undo, _)| undo)
    }

    fn absorb_if_in_use(&mut self, root: &Root) -> Result<()> {
        if self.is_in_use() { self.absorb(root) } else { Ok(()) }
    }

    /// `chosen` has the newest first. It also tells whether they lost any of git's objects.
    fn plan(
        &mut self,
        root: &Root,
        chosen: Vec<Checkpoint>,
        selection: &Selection<'_>,
    ) -> Result<(Undo, bool)> {
        let Selection { and_later, client_id, only, .. } = *selection;
        let first = chosen.last().ok_or_else(|| error!(NotFound, "There is nothing to undo."))?;
        let (mut paths, is_chosen) = (self.net_changes(chosen.iter().rev())?, chooser(only));
        paths.retain(|(change, _)| is_chosen(change));
        let is_found = |name: &&String| {
            paths.iter().any(|(change, _)| change.at.place.as_path().starts_with(name))
        };
        if let Some(name) = only.into_iter().flatten().find(|name| !is_found(name)) {
            bail!(
                NotFound,
                "{} is not among its files. Name it as the history does.",
                shorten(name, 200)
            );
        }
        let own: Vec<_> = paths.iter().map(|(change, _)| change).collect();
        if !self.is_in_use() && own.iter().any(|change| Self::is_git_data(&change.at.place)) {
            self.absorb(root)?;
        }
        self.check_branch(first.number, &own)?;
        let packed = self.packed_since(root, first.number, &own)?;
        let git_folders = self.robbed(root, first.number, &own)?;
        let has_loss = paths.iter().any(|(change, _)| objects::is_loss(change));

        let places: HashSet<_> = paths.iter().map(|(change, _)| change.at.place.clone()).collect();
        let (mut changes, mut conflicts) = (Vec::new(), Vec::new());
        for (Change { at, mut before, after }, broken) in
            paths.into_iter().filter(|(change, _)| !objects::is_loss(change))
        {
            if !broken && packed.contains(&at.place) {
                changes.push(Change { at, before: None, after: before });
                continue;
            }
            let Ok(found) = root.snapshot(&at.place) else {
                conflicts.push(at.shown);
                continue;
            };
            // After a change of case, one name stands for nothing while the other leads to the entry.
            let is_other =
                |real: Place| before.is_none() || after.is_none() && places.contains(&real);
            let found = found.filter(|_| !root.recased(&at.place).is_some_and(is_other));
            let is_staging = |(found, after): (&(State, Vec<u8>), &State)| {
                objects::same_staging(&self.tables(), &at.place, after, &found.1, &self.folder)
            };
            let now = found.as_ref().map(|(state, _)| state);
            if let Some(State::File { rights, .. }) = &mut before
                && let Some(State::File { rights: current, .. }) = now
            {
                rights.rebase(after.as_ref().and_then(State::rights).unwrap_or(current), current);
            }
            if State::same(now, before.as_ref()) {
                continue;
            }
            if !broken
                && (State::same_content(now, after.as_ref())
                    || found.as_ref().zip(after.as_ref()).is_some_and(is_staging))
            {
                // Where a file is moved back, this shows whether somebody has set its rights since.
                let then = if before.is_none()
                    && State::same_content(now, after.as_ref())
                    && !State::is_folder(now)
                {
                    after
                } else {
                    now.cloned()
                };
                changes.push(Change { at, before: then, after: before });
            } else if !State::same_content(now, before.as_ref()) {
                conflicts.push(at.shown);
            }
        }
        if !conflicts.is_empty() {
            let paths: HashSet<_> = conflicts.iter().collect();
            let is_conflict = |change: &Change| paths.contains(&change.at.shown);
            let mut later = match and_later {
                true => Vec::new(),
                false => self.tables().checkpoints(first.number + 1, client_id, LATER_LOOKED_AT)?,
            };
            later.retain(|later| {
                self.changes_of(later).is_ok_and(|own| own.iter().any(is_conflict))
            });
            let ids: Vec<_> = later.iter().take(5).map(|later| &*later.id).collect();
            let advice = match ids[..] {
                [] => "Undo that work first, or edit by hand.".to_owned(),
                _ => format!("Undo {} first, or all that came later too.", ids.join(", ")),
            };
            bail!(
                Conflict,
                "Undoing this would destroy later work in {}. Nothing was changed. {advice}",
                shorten(&conflicts.join(", "), 2000)
            );
        }
        let what = match first.origin.undoes.first() {
            Some(undone) => format!("{} (the undo of {undone})", first.id),
            None => format!(
                "{} ({} {})",
                first.id,
                first.origin.tool,
                shorten(&first.origin.summary, 80)
            ),
        };
        let summary = if chosen.len() > 1 {
            format!("{what} and the {} after it", chosen.len() - 1)
        } else {
            what
        };
        let undo = Undo {
            packs: Some(packs_of(root, &changes)),
            set: ChangeSet::of(changes),
            git_folders,
            overlapped: chosen.iter().any(|checkpoint| checkpoint.overlapped),
            summary,
            checkpoints: chosen.into_iter().map(|checkpoint| checkpoint.id).collect(),
        };
        Ok((undo, has_loss))
    }

    /// Carries out an undo, as the checkpoint `id`.
    pub fn undo(&mut self, root: &Root, id: &str, origin: Origin, undo: Undo) -> Result<()> {
        let now = packs_of(root, &undo.set.changes);
        if undo.packs.is_some_and(|then| now.iter().any(|own| !then.contains(own))) {
            bail!(
                Stale,
                "Git has packed its refs since this was planned, so nothing was changed. Ask again."
            );
        }
        // No other gets its lost objects back, since those include what the owner has purged.
        let folders = [undo.git_folders, self.lacking(root, &undo.set.changes)].concat();
        let restore = |history: &Self| {
            let present = folders.iter().filter(|git| git.is_dir());
            present
                .map(|git| Objects::of(&history.folder, git))
                .try_for_each(|objects| objects.restore())
                .about("The repository's objects")
        };
        // Objects come back before the refs that name them, unless their folder has to come back first.
        restore(self)?;
        if !undo.set.changes.is_empty() {
            self.apply(root, id, Origin { undoes: undo.checkpoints, ..origin }, undo.set)?;
        }
        restore(self)
    }

    /// What the owner can pick among: each file, and each repository's own data as one.
    pub fn choices(changes: &[Change]) -> Vec<String> {
        let mut choices: Vec<_> = changes
            .iter()
            .filter(|change| !Self::is_folder_only(change))
            .map(|change| choice_of(&change.at.place))
            .collect();
        choices.sort();
        choices.dedup();
        choices
    }
}

impl Undo {
    /// For the activity log, which must not get the part of a command that its summary has.
    pub fn subject(&self, files: &[String]) -> String {
        let later = if self.checkpoints.len() > 1 { " and later" } else { "" };
        format!(
            "{}{later} in {}",
            self.checkpoints.first().map_or_default(String::as_str),
            files.join(", ")
        )
    }

    pub fn keep_only(&mut self, only: &[String]) {
        self.set.changes.retain(chooser(Some(only)));
    }
}

fn choice_of(place: &Place) -> String {
    let is_git_folder = |folder: &&Path| folder.to_string_lossy().ends_with(".git");
    let git = place
        .as_path()
        .ancestors()
        .filter(is_git_folder)
        .last()
        .filter(|_| History::is_git_data(place));
    git.map_or_else(|| place.text(), |git| git.to_string_lossy().into_owned())
}

/// Tells whether a change is among the picked paths. A folder goes along with what is in it.
fn chooser(only: Option<&[String]>) -> impl Fn(&Change) -> bool {
    let picked: HashSet<_> = only.into_iter().flatten().map(Path::new).collect();
    let holders: HashSet<_> = picked.iter().flat_map(|path| path.ancestors()).collect();
    move |change| {
        let path = change.at.place.as_path();
        only.is_none()
            || path.ancestors().any(|folder| picked.contains(folder))
            || History::is_folder_only(change) && holders.contains(path)
    }
}
