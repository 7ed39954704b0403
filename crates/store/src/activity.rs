//! The activity log, and the thread that writes it in batches.

use std::{mem, sync::Arc, thread, time::Duration};

use deskgate_api::{Activity, ActivityFilter, ActivityKind, Millis, OWNER, Result};
use parking_lot::{Mutex, MutexGuard};
use rusqlite::{Connection, Row, params};

use crate::{
    Store,
    column::{all, run},
    failure,
};

const BATCH_DELAY: Duration = Duration::from_millis(50);
/// Calls need the database too, so a search lets go of it after this many entries.
const SEARCHED_AT_ONCE: i64 = 5000;
const MOST_ACTIVITY: i64 = 500_000;
const MOST_ACTIONS: i64 = 50_000;

enum Entry {
    Activity(Activity),
    /// The action with this id can no longer be joined.
    Settled(String),
}

pub(crate) struct Backlog {
    connection: Arc<Mutex<Connection>>,
    entries: Mutex<Vec<Entry>>,
    on_written: Box<dyn Fn() + Send + Sync>,
}

impl Store {
    pub fn log(&self, activity: Activity) {
        self.backlog.push(Entry::Activity(activity));
    }

    pub fn settle_action(&self, id: &str) {
        self.backlog.push(Entry::Settled(id.to_owned()));
    }

    /// Writes the backlog now.
    pub fn flush(&self) {
        self.backlog.write();
    }

    /// The newest entries before number `before`, newest first.
    pub fn activity(
        &self,
        limit: u32,
        before: Option<i64>,
        filter: &ActivityFilter,
    ) -> Result<Vec<Activity>> {
        self.flush();
        let ActivityFilter { text, actor, project, kind } = filter;
        let kind = match kind {
            ActivityKind::All => "?6 = ?6",
            ActivityKind::Calls => "actor != ?6",
            ActivityKind::Decisions => "actor = ?6",
            ActivityKind::Problems => {
                "?6 = ?6 AND outcome NOT IN ('ok', 'pending', 'joined', 'started', 'exit 0', 'cancelled') AND outcome NOT LIKE '%allowed%'"
            }
        };
        let query = format!(
            "SELECT * FROM activity WHERE number < ?1 AND number >= ?7 AND (?3 IS NULL OR actor = ?3 COLLATE NOCASE)
             AND (?4 IS NULL OR project = ?4 COLLATE NOCASE) AND {kind}
             AND (?5 = '%%' OR summary LIKE ?5 ESCAPE '!' OR concat_ws(' ', actor, project, event, outcome, action) LIKE replace(replace(?5, '!_', '_'), ' ', '_') ESCAPE '!')
             ORDER BY number DESC LIMIT ?2"
        );
        let pattern =
            format!("%{}%", text.trim().replace('!', "!!").replace('%', "!%").replace('_', "!_"));
        let ends =
            "SELECT (SELECT min(number) FROM activity), (SELECT max(number) + 1 FROM activity)";
        let (first, end): (Option<i64>, Option<i64>) =
            self.with(|db| db.query_row(ends, [], |row| row.try_into()))?;
        let (mut found, mut end) = (Vec::new(), end.unwrap_or(0).min(before.unwrap_or(i64::MAX)));
        while found.len() < limit as usize && first.is_some_and(|first| first < end) {
            let (db, room) = (self.connection.lock(), limit as usize - found.len());
            let values = params![end, room, actor, project, pattern, OWNER, end - SEARCHED_AT_ONCE];
            found.extend(all(&db, &query, values, activity).map_err(failure)?);
            MutexGuard::unlock_fair(db);
            end -= SEARCHED_AT_ONCE;
        }
        Ok(found)
    }

    /// Drops history from before `oldest` or beyond the caps, and grants that have run out.
    pub fn prune(&self, oldest: Millis, now: Millis) -> Result<()> {
        self.with(|db| {
            run(
                db,
                "DELETE FROM activity WHERE at < ? OR number <= (SELECT max(number) FROM activity) - ?",
                [oldest, MOST_ACTIVITY],
            )?;
            run(
                db,
                "DELETE FROM actions WHERE stage = 'done'
                 AND (updated_at < ? OR rowid <= (SELECT max(rowid) FROM actions) - ?)",
                [oldest, MOST_ACTIONS],
            )?;
            run(db, "DELETE FROM grants WHERE expires_at < ?", [now])
        })
    }
}

impl Backlog {
    pub(crate) fn new(
        connection: Arc<Mutex<Connection>>,
        on_written: Box<dyn Fn() + Send + Sync>,
    ) -> Arc<Self> {
        Arc::new(Self { connection, entries: Mutex::default(), on_written })
    }

    /// The first entry of a batch starts its writer, so an idle server has no thread to wake.
    fn push(self: &Arc<Self>, entry: Entry) {
        let mut entries = self.entries.lock();
        entries.push(entry);
        if entries.len() == 1 {
            let backlog = Arc::downgrade(self);
            thread::spawn(move || {
                thread::sleep(BATCH_DELAY);
                backlog.upgrade().inspect(|backlog| backlog.write());
            });
        }
    }

    fn write(&self) {
        // Taking the batch under the connection's lock keeps batches in order.
        let mut connection = self.connection.lock();
        let entries = mem::take(&mut *self.entries.lock());
        if entries.is_empty() {
            return;
        }
        if let Err(error) = write(&mut connection, &entries) {
            deskgate_platform::warn!(
                "{} activity entries could not be saved: {error}",
                entries.len()
            );
        }
        drop(connection);
        (self.on_written)();
    }
}

fn write(connection: &mut Connection, entries: &[Entry]) -> rusqlite::Result<()> {
    let db = connection.transaction()?;
    for entry in entries {
        match entry {
            Entry::Activity(Activity {
                at,
                actor,
                project,
                event,
                summary,
                outcome,
                action,
                ..
            }) => {
                run(
                    &db,
                    "INSERT INTO activity VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
                    params![at, actor, project, event, summary, outcome, action],
                )?;
            }
            Entry::Settled(id) => run(&db, "UPDATE actions SET joinable = 0 WHERE id = ?", [id])?,
        }
    }
    db.commit()
}

fn activity(row: &Row<'_>) -> rusqlite::Result<Activity> {
    Ok(Activity {
        number: row.get("number")?,
        at: row.get("at")?,
        actor: row.get("actor")?,
        project: row.get("project")?,
        event: row.get("event")?,
        summary: row.get("summary")?,
        outcome: row.get("outcome")?,
        action: row.get("action")?,
    })
}

#[cfg(test)]
mod tests {
    use deskgate_platform::DataDir;

    use super::*;
    use crate::{ActionRow, Stage};

    #[test]
    fn only_the_latest_entries_and_results_are_kept() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&DataDir::open(folder.path()).unwrap(), || {}).unwrap();
        // The caps go by row numbers, so the first and the last row stand for all.
        let kept_after = |table: &str, distance: i64| {
            let renumber = format!(
                "UPDATE {table} SET rowid = 2 + ? WHERE rowid = (SELECT max(rowid) FROM {table})"
            );
            store.with(|db| run(db, &renumber, [distance])).unwrap();
            store.prune(0, 0).unwrap();
            let count = format!("SELECT count(*) FROM {table}");
            store.with(|db| db.query_row(&count, [], |row| row.get::<_, i64>(0))).unwrap()
        };
        for (id, stage) in [("waits", Stage::Pending), ("old", Stage::Done), ("new", Stage::Done)] {
            store.log(Activity::default());
            let text = String::new;
            let row = ActionRow {
                id: id.into(),
                client_id: text(),
                project_id: None,
                tool: text(),
                summary: text(),
                fingerprint: text(),
                idempotency_key: None,
                updated_at: 0,
                joinable: false,
                stage,
                detail: text(),
            };
            store.put_action(&row).unwrap();
        }
        store.flush();
        let around = |table, most| [most - 2, most - 1, most].map(|far| kept_after(table, far));
        assert_eq!(around("activity", MOST_ACTIVITY), [3, 2, 1]);
        assert_eq!(around("actions", MOST_ACTIONS), [3, 3, 2]);
    }
}
