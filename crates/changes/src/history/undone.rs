//! Tells which checkpoints are undone, and how far.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

use deskgate_api::{Result, Undone};
use deskgate_files::{Change, Place, State};
use deskgate_platform::now;

use super::{Checkpoint, History};

impl History {
    /// The newest checkpoint that changed something and is neither undone nor an undo, so that
    /// repeated undos step back. A job that still runs counts from its start.
    pub fn latest_in_force(&self, client_id: Option<&str>) -> Result<Option<Checkpoint>> {
        let latest = self.latest(None, 2000)?;
        let undos = undos_in_force(&latest);
        let mut by_start: Vec<_> = latest.iter().collect();
        // A job's checkpoint goes just behind the first one that ended after the job began.
        by_start.sort_by_cached_key(|own| {
            let window = self.windows.iter().find(|window| window.id == own.id);
            let began = window.map(|window| now() - window.began.elapsed().as_millis() as i64);
            let is_later = |other: &&Checkpoint| {
                let has_ended = self.windows.iter().all(|window| window.id != other.id);
                has_ended && began.is_some_and(|began| other.at > began)
            };
            let first_later = began.and_then(|_| latest.iter().rfind(is_later));
            let number = first_later.map_or(own.number, |later| later.number.min(own.number));
            Reverse((number, window.is_none(), window.map(|window| window.began)))
        });
        for checkpoint in
            by_start.into_iter().filter(|checkpoint| !undos.contains_key(&*checkpoint.id))
        {
            let origin = &checkpoint.origin;
            if origin.undoes.is_empty()
                && client_id.is_none_or(|own| origin.client_id.as_deref() == Some(own))
                && self.changes_of(checkpoint)?.iter().any(differs)
            {
                return Ok(Some(checkpoint.clone()));
            }
        }
        Ok(None)
    }

    /// Those of `latest` that are undone.
    pub fn how_far_undone(&self, latest: &[Checkpoint]) -> Result<HashMap<String, Undone>> {
        let (undos, mut settled, mut undone) =
            (undos_in_force(latest), HashMap::new(), HashMap::new());
        for (checkpoint, undos) in latest.iter().filter_map(|own| Some((own, undos.get(&*own.id)?)))
        {
            let mut left = self.changes_of(checkpoint)?;
            left.retain(|change| differs(change) && !Self::is_folder_only(change));
            for undo in undos {
                if !settled.contains_key(&undo.id) {
                    settled.insert(&undo.id, self.settled_by(undo)?);
                }
                left.retain(|change| !settled[&undo.id].contains(&change.at.place));
            }
            let how = if left.is_empty() { Undone::Wholly } else { Undone::Partly };
            undone.insert(checkpoint.id.clone(), how);
        }
        Ok(undone)
    }

    /// The paths that `undo` put back, and those where its checkpoints together came to nothing.
    fn settled_by(&self, undo: &Checkpoint) -> Result<HashSet<Place>> {
        let net = self.net_changes(self.find_all(&undo.origin.undoes)?.iter().rev())?;
        let void = net.into_iter().map(|(change, _)| change).filter(|change| !differs(change));
        Ok(void.chain(self.changes_of(undo)?).map(|change| change.at.place).collect())
    }
}

/// By the id that they take back, the undos in `latest` that are not undone themselves.
fn undos_in_force(latest: &[Checkpoint]) -> HashMap<&str, Vec<&Checkpoint>> {
    let mut undos = HashMap::<_, Vec<_>>::new();
    for undo in latest {
        if !undos.contains_key(&*undo.id) {
            undo.origin.undoes.iter().for_each(|id| undos.entry(&**id).or_default().push(undo));
        }
    }
    undos
}

fn differs(change: &Change) -> bool {
    !State::same(change.before.as_ref(), change.after.as_ref())
}
