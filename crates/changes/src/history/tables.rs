//! The history's statements.

use deskgate_api::{Result, error};
use deskgate_files::{Change, Located, Place, State};
use deskgate_platform::{now, random_id};
use deskgate_store::{
    column::{all, json, run, to_json},
    failure,
};
use rusqlite::{Connection, Params, Row, params};

use super::{Checkpoint, Origin};

pub(super) struct Tables<'a>(pub &'a Connection);

/// A path as it was last seen.
pub(super) struct Known {
    pub stamp: String,
    /// `None` for what undo does not cover.
    pub state: Option<State>,
}

impl Tables<'_> {
    pub fn rows<T>(
        &self,
        query: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        all(self.0, query, params, read).map_err(failure)
    }

    pub fn run(&self, statement: &str, params: impl Params) -> Result<()> {
        run(self.0, statement, params).map_err(failure)
    }

    pub fn number(&self, query: &str, params: impl Params) -> Result<Option<i64>> {
        Ok(self.rows(query, params, |row| row.get(0))?.pop().flatten())
    }

    pub fn mark(&self, name: &str) -> Result<Option<i64>> {
        self.number("SELECT value FROM marks WHERE name = ?", [name])
    }

    pub fn set_mark(&self, name: &str, value: i64) -> Result<()> {
        self.run("REPLACE INTO marks VALUES (?, ?)", params![name, value])
    }

    pub fn has_blob(&self, hash: &str) -> Result<bool> {
        Ok(self.number("SELECT 1 FROM blobs WHERE hash = ?", [hash])?.is_some())
    }

    pub fn add_blob(&self, hash: &str, bytes: &[u8]) -> Result<()> {
        self.run(
            "INSERT OR IGNORE INTO blobs VALUES (?, ?)",
            params![hash, lz4_flex::block::compress_prepend_size(bytes)],
        )
    }

    pub fn blob(&self, hash: &str) -> Result<Vec<u8>> {
        let packed: Option<Vec<u8>> =
            self.rows("SELECT data FROM blobs WHERE hash = ?", [hash], |row| row.get(0))?.pop();
        let bytes =
            packed.and_then(|packed| lz4_flex::block::decompress_size_prepended(&packed).ok());
        let whole = bytes.filter(|bytes| deskgate_platform::sha256_hex(bytes) == hash);
        whole.ok_or_else(|| error!(Expired, "The history no longer has that version of a file."))
    }

    pub fn known(&self, path: &str) -> Result<Option<Known>> {
        Ok(self.rows("SELECT * FROM baseline WHERE path = ?", [path], known)?.pop())
    }

    pub fn all_known(&self) -> Result<Vec<(String, Known)>> {
        self.rows("SELECT * FROM baseline", [], |row| Ok((row.get("path")?, known(row)?)))
    }

    pub fn set_known(&self, path: &str, known: Option<&Known>) -> Result<()> {
        match known {
            Some(Known { stamp, state }) => self.run(
                "REPLACE INTO baseline VALUES (?, ?, ?)",
                [path, stamp, &to_json(state).map_err(failure)?],
            ),
            None => self.run("DELETE FROM baseline WHERE path = ?", [path]),
        }
    }

    /// Records what happened to these paths outside Deskgate, before a tool changes them further.
    pub fn catch_up(&self, changes: &[Change]) -> Result<()> {
        let mut outside = Vec::new();
        for change in changes.iter().filter(|change| matches!(change.at.place, Place::Inside(_))) {
            let seen = self.known(&change.at.place.text())?;
            let is_covered = seen.as_ref().is_some_and(|seen| seen.state.is_some());
            let before = seen.and_then(|seen| seen.state);
            if is_covered && !State::same(before.as_ref(), change.before.as_ref()) {
                outside.push(Change {
                    at: change.at.clone(),
                    before,
                    after: change.before.clone(),
                });
            }
        }
        self.add_changes(&random_id("chk"), None, false, &outside)
    }

    pub fn advance_baseline(&self, changes: &[Change]) -> Result<()> {
        let is_watched = |change: &&Change| {
            matches!(change.at.place, Place::Inside(_))
                || super::History::is_git_data(&change.at.place)
        };
        changes.iter().filter(is_watched).try_for_each(|change| {
            let known = change
                .after
                .clone()
                .map(|state| Known { stamp: String::new(), state: Some(state) });
            self.set_known(&change.at.place.text(), known.as_ref())
        })
    }

    /// Adds to a checkpoint, which is made if need be. A path keeps the state that it first had.
    pub fn add_changes(
        &self,
        id: &str,
        origin: Option<&Origin>,
        overlapped: bool,
        changes: &[Change],
    ) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        self.run(
            "INSERT INTO checkpoints VALUES (NULL, ?1, ?2, ?3, ?4)
             ON CONFLICT (id) DO UPDATE SET overlapped = overlapped OR ?4",
            params![id, now(), to_json(&origin).map_err(failure)?, overlapped],
        )?;
        // RETURNING would build a table for its one row.
        let number = self.number("SELECT number FROM checkpoints WHERE id = ?", [id])?;
        changes.iter().try_for_each(|change| {
            let [before, after] =
                [&change.before, &change.after].map(|state| to_json(state).map_err(failure));
            let statement =
                "INSERT INTO changes VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET after = ?4";
            self.run(statement, params![number, change.at.place.text(), before?, after?])
        })
    }

    pub fn remove_checkpoint(&self, id: &str) -> Result<()> {
        self.run("DELETE FROM checkpoints WHERE id = ?", [id])?;
        // The highest number is given out again, and a review must not count for its next owner.
        let lower = "UPDATE marks SET value = min(value, ?) WHERE name LIKE 'review %'";
        self.run(lower, [self.last_number()?])
    }

    pub fn last_number(&self) -> Result<i64> {
        Ok(self.number("SELECT max(number) FROM checkpoints", [])?.unwrap_or(0))
    }

    pub fn checkpoint(&self, id: &str) -> Result<Option<Checkpoint>> {
        Ok(self
            .rows("SELECT * FROM checkpoints WHERE id = ? AND origin != 'null'", [id], checkpoint)?
            .pop())
    }

    /// From `first` on, newest first.
    pub fn checkpoints(
        &self,
        first: i64,
        client_id: Option<&str>,
        limit: i64,
    ) -> Result<Vec<Checkpoint>> {
        let query = "SELECT * FROM checkpoints WHERE number >= ?1 AND origin != 'null'
                     AND (?2 IS NULL OR origin ->> 'client_id' = ?2) ORDER BY number DESC LIMIT ?3";
        self.rows(query, params![first, client_id, limit], checkpoint)
    }

    pub fn changes(&self, number: i64) -> Result<Vec<Change>> {
        self.rows("SELECT * FROM changes WHERE number = ? AND before != after", [number], change)
    }

    /// Everyone's changes from checkpoint `first` on, oldest first.
    pub fn changes_from(&self, first: i64) -> Result<Vec<Change>> {
        self.rows("SELECT * FROM changes WHERE number >= ? ORDER BY number", [first], change)
    }
}

fn known(row: &Row<'_>) -> rusqlite::Result<Known> {
    Ok(Known { stamp: row.get("stamp")?, state: json(row, "state")? })
}

fn checkpoint(row: &Row<'_>) -> rusqlite::Result<Checkpoint> {
    Ok(Checkpoint {
        number: row.get("number")?,
        id: row.get("id")?,
        at: row.get("at")?,
        origin: json(row, "origin")?,
        overlapped: row.get("overlapped")?,
    })
}

fn change(row: &Row<'_>) -> rusqlite::Result<Change> {
    let at = Located::of(Place::from_text(&row.get::<_, String>("path")?));
    Ok(Change { at, before: json(row, "before")?, after: json(row, "after")? })
}
