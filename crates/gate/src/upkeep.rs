//! Picking up after the last run, and keeping history within its bounds.

use std::{
    fs,
    sync::Arc,
    time::{Duration, SystemTime},
};

use deskgate_api::{DAY, Millis, Result};
use deskgate_store::Stage;

use crate::{
    Reply,
    action::{Action, StoredResult},
    core::Core,
    execution::store_result,
    queue,
};

const MOST_LOG_BYTES: u64 = 1 << 30;
const MOST_LOGS: usize = 5000;

/// Restores the queue, and closes whatever a crash cut off.
pub(crate) fn recover(core: &Core) -> Result<()> {
    let mut crashed = false;
    for row in core.store.open_actions()? {
        let action = Action::revive(core, &row);
        let usable = match row.stage {
            Stage::Pending => queue::restore(&action, &row).is_ok(),
            Stage::Running => false,
            Stage::Done => true,
        };
        if !usable {
            crashed = true;
            store_result(core, &action, &StoredResult::Reply(Reply::interrupted()));
            core.log(&action, None, "interrupted");
            action.mark_ended(core.now());
        }
        core.actions.insert(action);
    }
    if crashed {
        deskgate_platform::end_marked(&core.mark_prefix());
    }
    Ok(())
}

/// Prunes soon after the start, when the first calls are over, and then every quarter of an hour.
pub(crate) async fn prune_regularly(core: Arc<Core>) {
    tokio::time::sleep(Duration::from_secs(20)).await;
    loop {
        let core = core.clone();
        if let Ok(Err(error)) = tokio::task::spawn_blocking(move || prune(&core)).await {
            eprintln!("Old history could not be removed: {error}");
        }
        tokio::time::sleep(Duration::from_secs(900)).await;
    }
}

fn prune(core: &Core) -> Result<()> {
    let kept = Millis::from(core.config().settings.history_days) * DAY;
    core.store.prune(core.now() - kept, core.now())?;
    let running: Vec<_> =
        core.actions.all().iter().map(|action| core.job_log(&action.job_id())).collect();
    let logs = fs::read_dir(core.data.join("jobs")).into_iter().flatten().flatten();
    let mut logs: Vec<_> = logs
        .filter_map(|log| {
            let metadata = log.metadata().ok()?;
            let age =
                SystemTime::now().duration_since(metadata.modified().ok()?).unwrap_or_default();
            Some((age, metadata.len(), log.path()))
        })
        .collect();
    logs.sort();
    let mut total = 0;
    for (index, (age, bytes, path)) in logs.into_iter().enumerate() {
        total += bytes;
        let surplus =
            index >= MOST_LOGS || total > MOST_LOG_BYTES || age.as_millis() > kept as u128;
        if surplus && !running.contains(&path) {
            _ = fs::remove_file(path);
        }
    }
    Ok(())
}
