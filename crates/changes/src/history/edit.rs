//! Carrying out what a file tool has planned, as a checkpoint.
//!
//! The checkpoint is stored before any file changes. Storing it after the reply would be a little
//! quicker, but on a full disk would leave an edit that cannot be undone.

use std::time::Instant;

use deskgate_api::{IoContext, Result, bail};
use deskgate_files::{Change, ChangeSet, Place, Root, State, journal};

use super::{History, Origin, absorb, tables::Tables};

impl History {
    /// Records `set` as the checkpoint `id`, and then carries it out, whole or not at all.
    pub fn apply(
        &mut self,
        root: &Root,
        id: &str,
        origin: Origin,
        mut set: ChangeSet,
    ) -> Result<()> {
        if !self.windows.is_empty() {
            self.absorb(root)?;
            self.windows.iter_mut().for_each(|window| window.overlapped = true);
        }
        set.is_undo = !origin.undoes.is_empty();
        set.complete(root);
        set.refresh_rights(root);
        let has_baseline = self.write(|tables| {
            set.changes.iter().try_for_each(|change| keep_contents(tables, root, &set, change))?;
            let has_baseline = tables.mark(absorb::BASELINE_AT)?.is_some();
            if has_baseline {
                tables.catch_up(&set.changes)?;
            }
            tables.add_changes(id, Some(&origin), false, &set.changes).map(|()| has_baseline)
        })?;
        let began = Instant::now();
        if let Err(error) =
            journal::apply(root, &self.journals, id, &set, |hash| self.tables().blob(hash))
        {
            _ = self.forget(id);
            return Err(error);
        }
        self.edited_at = Some(began);
        let places = set.changes.iter().map(|change| &change.at.place);
        let listed = places.filter(|own| matches!(own, Place::Inside(_)) || Self::is_git_data(own));
        self.edited.extend(listed.filter(|_| has_baseline).map(Place::text));
        // The files are changed now, whatever comes of this. If it fails, they later look changed from outside.
        let has_new = set.note_new_rights(root);
        if has_baseline || has_new {
            _ = self.write(|tables| {
                has_new
                    .then(|| tables.add_changes(id, Some(&origin), false, &set.changes))
                    .transpose()?;
                has_baseline.then(|| tables.advance_baseline(&set.changes)).transpose()
            });
        }
        Ok(())
    }

    /// Drops a checkpoint whose changes never came about.
    pub fn forget(&self, id: &str) -> Result<()> {
        self.tables().remove_checkpoint(id)
    }
}

/// Makes sure that the history has both sides of a change.
fn keep_contents(tables: &Tables<'_>, root: &Root, set: &ChangeSet, change: &Change) -> Result<()> {
    let [before, after] =
        [&change.before, &change.after].map(|state| state.as_ref().and_then(State::hash));
    for hash in [before, after].into_iter().flatten() {
        match set.content(hash) {
            _ if tables.has_blob(hash)? => {}
            Some(bytes) => tables.add_blob(hash, bytes)?,
            None if Some(hash) == before => {
                match root.snapshot(&change.at.place).about(&change.at.shown)? {
                    Some((found, bytes)) if found.hash() == before => {
                        tables.add_blob(hash, &bytes)?
                    }
                    _ => bail!(
                        Stale,
                        "{} changed after this was planned, so nothing was written. Read it again, then repeat the change.",
                        change.at.shown
                    ),
                }
            }
            // A moved file's content comes in with the change that removes it.
            None => {}
        }
    }
    Ok(())
}
