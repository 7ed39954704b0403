//! Picking up after the last run, and keeping history within its bounds.

use std::{
    fs,
    path::Path,
    sync::Arc,
    time::{Duration, SystemTime},
};

use deskgate_api::{DAY, Millis, OWNER, Result};
use deskgate_changes::History;
use deskgate_files::journal::{self, RolledBack};
use deskgate_shell::{Job, JobRecord};
use deskgate_store::Stage;

use crate::{
    Nature, Reply,
    action::{Action, State, StoredResult},
    core::Core,
    execution::{end_checkpoint, store_result},
    queue, tools,
};

const MOST_LOG_BYTES: u64 = 1 << 30;
const MOST_LOGS: usize = 5000;
/// In the history's folder of a project that the owner has removed.
pub(crate) const REMOVED: &str = "removed";

/// Restores the queue, and closes whatever a crash cut off.
pub(crate) fn recover(core: &Core) -> Result<()> {
    for RolledBack { id, root } in
        journal::recover(&History::journals(&core.data), core.data.path())
    {
        if let Some(project) = core.config().projects.iter().find(|project| project.path == root) {
            _ = core.history(&project.id, |history| history.forget(&id));
        }
    }
    _ = fs::remove_dir_all(core.browser_profile(""));
    let mut cut_off = Vec::new();
    for row in core.store.open_actions()? {
        let action = Action::revive(core, &row);
        let usable = match row.stage {
            Stage::Pending => queue::restore(&action, &row).is_ok(),
            Stage::Running => false,
            Stage::Done => true,
        };
        if !usable {
            cut_off.push(action.clone());
            store_result(core, &action, &interrupted(core, &action, &row.detail));
            core.log(&action, None, "interrupted");
            action.mark_ended(core.now());
        }
        // No repeat ever joins what the owner started.
        if action.client_id == OWNER {
            action.settle(core);
        }
        core.actions.insert(core, action);
    }
    if !cut_off.is_empty() {
        deskgate_platform::end_marked(&core.mark_prefix());
    }
    // Whatever has changed since the last look may be the work of the commands that were running.
    cut_off.retain(|action| {
        tools::find(&action.tool).is_ok_and(|tool| tool.spec.nature == Nature::Runs)
            && core.caller(action).is_ok()
    });
    for (action, project_id) in
        cut_off.iter().filter_map(|action| Some((action, action.project_id.as_ref()?)))
    {
        _ = core.history(project_id, |history| {
            history.resume(&action.checkpoint_id(), core.origin(action), true);
            Ok(())
        });
    }
    cut_off.iter().for_each(|action| _ = end_checkpoint(core, action, false));
    Ok(())
}

/// `detail` is what was stored when its job began, if it had one.
fn interrupted(core: &Core, action: &Action, detail: &str) -> StoredResult {
    let log = core.job_log(&action.job_id());
    let Ok(begun) = serde_json::from_str::<JobRecord>(detail) else {
        return StoredResult::Reply(Reply::interrupted());
    };
    let record = JobRecord { printed: deskgate_shell::printed_in(&log), ..begun };
    action.state.send_replace(State::Ended(Job::recorded(record, log), String::new()));
    StoredResult::Job(record, String::new())
}

/// Probes the sandbox and learns the owner's `PATH`, once the first calls are over.
pub(crate) async fn prepare_for_commands(core: Arc<Core>) {
    tokio::time::sleep(Duration::from_millis(500)).await;
    tokio::task::spawn_blocking(move || {
        deskgate_shell::prepare();
        deskgate_sandbox::state(&core.data);
    });
}

/// Gives back the memory that a spell of calls has freed, once it is over. Each thread's heap keeps
/// its own spare memory, so a long spell is not waited out.
pub(crate) async fn trim_when_idle(core: Arc<Core>) {
    use tokio::time::timeout;
    let mut revision = core.revision.subscribe();
    while revision.changed().await.is_ok() {
        let rest = async {
            while let Ok(Ok(())) = timeout(Duration::from_secs(2), revision.changed()).await {}
        };
        _ = timeout(Duration::from_secs(10), rest).await;
        _ = tokio::task::spawn_blocking(deskgate_platform::trim_heap).await;
    }
}

/// Prunes soon after the start, when the first calls are over, and then every quarter of an hour.
pub(crate) async fn prune_regularly(core: Arc<Core>) {
    tokio::time::sleep(Duration::from_secs(20)).await;
    for round in (0..96).cycle() {
        let core = core.clone();
        if let Ok(Err(error)) = tokio::task::spawn_blocking(move || prune(&core, round == 0)).await
        {
            deskgate_platform::warn!("Old history could not be removed: {error}");
        }
        tokio::time::sleep(Duration::from_secs(900)).await;
    }
}

fn prune(core: &Core, all: bool) -> Result<()> {
    let oldest = believed_time(core)? - Millis::from(core.config().settings.history_days) * DAY;
    let kept = Duration::from_millis((core.now() - oldest).max(0) as u64);
    drop(core.actions.swept(core));
    core.store.prune(oldest, core.now())?;
    prune_histories(core, oldest, kept, all);
    core.prune_screenshots(oldest);
    prune_indexes(core, kept);
    prune_sandboxes(core, kept, all);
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
        let surplus = index >= MOST_LOGS || total > MOST_LOG_BYTES || age > kept;
        if surplus && !running.contains(&path) {
            _ = fs::remove_file(path);
        }
    }
    deskgate_platform::trim_heap();
    Ok(())
}

/// The time by which ages count. A date is believed once the clock has run on from it for a day, so
/// that a wrong one does not make all history old at once.
fn believed_time(core: &Core) -> Result<Millis> {
    let (stored, now) = (core.store.recall::<Option<[Millis; 2]>>("dates seen")?, core.now());
    let [believed, latest] = match stored {
        Some([_, latest]) if now - latest >= DAY => [latest, now],
        Some([believed, latest]) => [believed, latest.min(now)],
        None => [now, now],
    };
    if stored != Some([believed, latest]) {
        core.store.remember("dates seen", &[believed, latest])?;
    }
    Ok(now.min(believed + 2 * DAY))
}

/// The histories that are in use, or with `all` every one. That of a removed project is deleted.
/// One that is only unknown waits for `kept`, since a backup of the database may come back.
fn prune_histories(core: &Core, oldest: Millis, kept: Duration, all: bool) {
    let is_removed = |id: &str| core.config().projects.iter().all(|project| project.id != id);
    let most_bytes = i64::from(core.config().settings.history_mib) << 20;
    core.workspaces.release(is_removed);
    let folders = fs::read_dir(History::folder(&core.data, "")).into_iter().flatten().flatten();
    for id in folders.filter_map(|folder| folder.file_name().into_string().ok()) {
        let used_at = core.workspaces.used_at(&id);
        if is_removed(&id) && used_at.is_none() {
            let folder = History::folder(&core.data, &id);
            let mut files = fs::read_dir(&folder).into_iter().flatten().flatten();
            if folder.join(REMOVED).exists() || files.all(|file| is_older(&file.path(), kept)) {
                _ = fs::remove_dir_all(folder);
            }
        } else if all || used_at.is_some() {
            if let Err(error) = core.history(&id, |history| history.prune(oldest, most_bytes)) {
                deskgate_platform::warn!("The history of {id} could not be pruned: {error}");
            }
            core.workspaces.set_used_at(&id, used_at);
        }
    }
}

/// Those of a removed project go, and those that have not grown for `kept` and are not in use.
fn prune_indexes(core: &Core, kept: Duration) {
    for folder in fs::read_dir(&core.workspaces.indexes).into_iter().flatten().flatten() {
        let id = folder.file_name().to_string_lossy().into_owned();
        let mut files = fs::read_dir(folder.path()).into_iter().flatten().flatten();
        let is_recent = files.any(|file| !is_older(&file.path(), kept));
        let answers = fs::read_dir(folder.path().join("answers")).into_iter().flatten().flatten();
        answers
            .map(|answer| answer.path())
            .filter(|path| is_older(path, kept))
            .for_each(|path| _ = fs::remove_file(path));
        let is_wanted = is_recent && core.config().projects.iter().any(|project| project.id == id);
        if !is_wanted && core.workspaces.used_at(&id).is_none() {
            _ = fs::remove_dir_all(folder.path());
        }
    }
}

/// The temporary folder and the caches of a project go when it has not been used for `kept`. With
/// `all`, so does what has lain that long in the temporary folder of one that has no job.
fn prune_sandboxes(core: &Core, kept: Duration, all: bool) {
    for folder in fs::read_dir(core.sandbox_store("")).into_iter().flatten().flatten() {
        let id = folder.file_name().to_string_lossy().into_owned();
        let (marker, is_in_use) =
            (folder.path().join("used"), core.workspaces.used_at(&id).is_some());
        let is_removed = core.config().projects.iter().all(|project| project.id != id);
        if !is_in_use && (is_removed || is_older(&marker, kept)) {
            deskgate_sandbox::remove_store(&folder.path());
        } else if is_in_use || !marker.exists() {
            _ = fs::write(marker, "\n");
        }
        let temp = folder.path().join("tmp");
        if all && core.process_groups(&id).is_empty() && !temp.is_symlink() {
            let entries = fs::read_dir(temp).into_iter().flatten().flatten();
            for path in entries.filter(|entry| is_untouched(entry, kept)).map(|entry| entry.path())
            {
                _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
            }
        }
    }
}

/// With all that is below it. Links are not followed.
fn is_untouched(entry: &fs::DirEntry, age: Duration) -> bool {
    let Ok(found) = entry.metadata() else { return false };
    let below = || fs::read_dir(entry.path()).into_iter().flatten().flatten();
    // A copy can keep its source's time.
    let times = [found.modified(), found.created()].into_iter().flatten();
    times.max().is_some_and(|at| at.elapsed().unwrap_or_default() > age)
        && (!found.is_dir() || below().all(|inner| is_untouched(&inner, age)))
}

fn is_older(path: &Path, age: Duration) -> bool {
    deskgate_index::modified(path).is_some_and(|at| at.elapsed().unwrap_or_default() > age)
}

#[cfg(test)]
mod tests;
