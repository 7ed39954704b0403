//! Keeps the history within its bounds of age and size.

use std::time::{Duration, UNIX_EPOCH};

use deskgate_api::{Millis, Result};
use deskgate_store::failure;

use super::{History, objects::Objects};

/// The mark that holds the number of the last checkpoint that was dropped.
pub(super) const PRUNED_THROUGH: &str = "pruned_through";

impl History {
    /// Drops checkpoints from before `oldest`, then more until the contents that only they need come
    /// to `most_bytes`. The latest one always stays.
    pub fn prune(&self, oldest: Millis, most_bytes: i64) -> Result<()> {
        Objects::all(&self.folder).iter().for_each(|objects| {
            objects.prune(UNIX_EPOCH + Duration::from_millis(oldest.max(0) as u64))
        });
        let tables = self.tables();
        let surplus = "SELECT sum(length(data)) FROM blobs WHERE hash NOT IN
                       (SELECT state ->> 'sha256' FROM baseline WHERE state ->> 'sha256' IS NOT NULL)";
        let mut through =
            tables.number("SELECT max(number) FROM checkpoints WHERE at < ?", [oldest])?;
        loop {
            let last = tables.last_number()?;
            if let Some(through) = through.map(|through| through.min(last - 1)) {
                self.drop_through(through)?;
            }
            let first = tables.number("SELECT min(number) FROM checkpoints", [])?.unwrap_or(last);
            if first == last || tables.number(surplus, [])?.unwrap_or(0) <= most_bytes {
                break;
            }
            through = Some(first + (last - first) / 4);
        }
        let [free, all] = ["freelist_count", "page_count"]
            .map(|name| tables.number(&format!("PRAGMA {name}"), []).ok().flatten().unwrap_or(0));
        if free > 16 * 1024 && free > all / 2 {
            self.db.execute_batch("VACUUM").map_err(failure)?;
        }
        Ok(())
    }

    fn drop_through(&self, number: i64) -> Result<()> {
        self.write(|tables| {
            tables.run("DELETE FROM checkpoints WHERE number <= ?", [number])?;
            tables.set_mark(PRUNED_THROUGH, number)?;
            tables.run(
                "DELETE FROM blobs WHERE hash NOT IN (SELECT hash FROM (
                     SELECT state ->> 'sha256' AS hash FROM baseline
                     UNION SELECT before ->> 'sha256' FROM changes
                     UNION SELECT after ->> 'sha256' FROM changes
                 ) WHERE hash IS NOT NULL)",
                [],
            )
        })
    }
}
