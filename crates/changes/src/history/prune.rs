//! Keeps the history within its bounds of age and size.

use std::time::{Duration, UNIX_EPOCH};

use deskgate_api::{Error, Millis, Result};
use deskgate_platform::now;
use deskgate_store::failure;

use super::{History, objects::Objects};

/// The mark that holds the number of the last checkpoint that was dropped.
pub(super) const PRUNED_THROUGH: &str = "pruned_through";
const CAN_BE_UNDONE: &str = "number IN (SELECT number FROM checkpoints WHERE origin != 'null')";

impl History {
    /// Drops checkpoints from before `oldest`, then more until the contents that only they need come
    /// to `most_bytes`. Those of running commands stay, and size never costs the latest one that can be undone.
    pub fn prune(&self, oldest: Millis, most_bytes: i64) -> Result<()> {
        Objects::all(&self.folder).iter().for_each(|objects| {
            objects.prune(UNIX_EPOCH + Duration::from_millis(oldest.max(0) as u64))
        });
        let tables = self.tables();
        let running = self.find_all(self.windows.iter().map(|window| &window.id))?;
        let (running, last) = (running.iter().map(|own| own.number).min(), tables.last_number()?);
        let latest = self.latest(None, 1)?.pop().map_or(last, |own| own.number);
        let staying = running.unwrap_or(latest).min(latest);
        // One that was made while the clock was wrong takes no later date with it.
        let recent = "SELECT min(number) FROM checkpoints WHERE at BETWEEN ? AND ?";
        let recent =
            tables.number(recent, [oldest, now()])?.into_iter().chain(running).fold(last, i64::min);
        let old = "SELECT max(number) FROM checkpoints WHERE at < ? AND number < ?";
        if let Some(through) = tables.number(old, [oldest, recent])? {
            self.drop_through(through)?;
        }
        let exempt = unneeded_by(&format!("number >= ?1 AND {CAN_BE_UNDONE}"));
        let surplus = format!("SELECT sum(length(data)) FROM blobs WHERE {exempt}");
        let is_over =
            || Ok::<_, Error>(tables.number(&surplus, [staying])?.unwrap_or(0) > most_bytes);
        // What only a review of outside changes would show is worth less than an undo.
        for needing in ["TRUE", CAN_BE_UNDONE] {
            if !is_over()? {
                return self.give_back_space();
            }
            tables.run(&format!("DELETE FROM blobs WHERE {}", unneeded_by(needing)), [])?;
        }
        while is_over()?
            && let Some(first) =
                tables.number("SELECT min(number) FROM checkpoints WHERE number < ?", [staying])?
        {
            self.drop_through(first + (staying - first) / 4)?;
        }
        self.give_back_space()
    }

    fn give_back_space(&self) -> Result<()> {
        let tables = self.tables();
        let [free, all] = ["freelist_count", "page_count"]
            .map(|name| tables.number(&format!("PRAGMA {name}"), []).ok().flatten().unwrap_or(0));
        if free > 16 * 1024 && free > all / 2 {
            self.db.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)").map_err(failure)?;
        }
        Ok(())
    }

    fn drop_through(&self, number: i64) -> Result<()> {
        self.write(|tables| {
            tables.run("DELETE FROM checkpoints WHERE number <= ?", [number])?;
            tables.set_mark(PRUNED_THROUGH, number)?;
            tables.run(&format!("DELETE FROM blobs WHERE {}", unneeded_by("TRUE")), [])
        })
    }
}

/// The condition for blobs that neither the baseline needs, nor the changes that meet `changes`.
fn unneeded_by(changes: &str) -> String {
    format!(
        "hash NOT IN (SELECT hash FROM (
             SELECT state ->> 'sha256' AS hash FROM baseline
             UNION SELECT before ->> 'sha256' FROM changes WHERE {changes}
             UNION SELECT after ->> 'sha256' FROM changes WHERE {changes}
         ) WHERE hash IS NOT NULL)"
    )
}
