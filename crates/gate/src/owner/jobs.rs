//! The owner's view of jobs.

use std::sync::Arc;

use deskgate_api::{IoContext, JobOutput, JobView, OWNER, Result, error, visible, visible_line};
use deskgate_shell::Job;

use crate::{
    action::{Action, State},
    core::Core,
};

const ENDED_SHOWN: u32 = 30;
const STRETCH: usize = 64 * 1024;

/// Those that run, oldest first so that a new one moves none, and then the latest that have ended.
pub(crate) fn list(core: &Core) -> Result<Vec<JobView>> {
    let mut actions = core.actions.all();
    actions.retain(|action| action.live_job().is_some());
    for row in core.store.latest_actions("execute_shell", ENDED_SHOWN)? {
        if actions.iter().all(|action| action.id != row.id) {
            actions.push(Action::revive(core, &row));
        }
    }
    let config = core.config();
    let view = |action: &Arc<Action>| {
        let progress = job_of(action)?.progress();
        let client = config.actor(&action.client_id)?;
        let project =
            config.projects.iter().find(|project| Some(&project.id) == action.project_id.as_ref());
        Some(JobView {
            id: action.job_id(),
            client: client.to_owned(),
            project: project.map_or("a removed project", |project| &project.name).to_owned(),
            command: visible_line(&action.summary),
            sandboxed: progress.sandboxed,
            running: !progress.gone,
            state: progress
                .ending
                .filter(|_| progress.gone)
                .map_or_else(|| "running".to_owned(), |ending| ending.to_string()),
            seconds: progress.duration.as_secs(),
        })
    };
    Ok(actions.iter().filter_map(view).collect())
}

/// With no cursor, the end of what there is.
pub(crate) fn output(core: &Core, id: &str, cursor: Option<u64>) -> Result<JobOutput> {
    let (_, job) = find(core, id)?;
    let progress = job.progress();
    let start = cursor.unwrap_or(progress.printed.saturating_sub(STRETCH as u64));
    let excerpt = job.excerpt(start, STRETCH, progress.printed).about("The job's stored output")?;
    let is_complete =
        progress.gone && (excerpt.end == progress.printed || excerpt.end == excerpt.start);
    let is_cut = cursor.is_none() && start > 0;
    Ok(JobOutput { text: visible(&excerpt.text), cursor: excerpt.end, is_complete, is_cut })
}

pub(crate) fn stop(core: &Core, id: &str) -> Result<()> {
    let (action, job) = find(core, id)?;
    action.mark_cancelled();
    job.cancel();
    deskgate_platform::end_marked(&core.mark(&action.job_id()));
    core.log(&action, Some(OWNER), "stopped");
    Ok(())
}

fn find(core: &Core, id: &str) -> Result<(Arc<Action>, Arc<Job>)> {
    let action = core.actions.find_any(core, id)?;
    let found = action.and_then(|action| Some((action.clone(), job_of(&action)?)));
    found.ok_or_else(|| error!(NotFound, "There is no job {id}. `deskgate jobs` shows them."))
}

fn job_of(action: &Action) -> Option<Arc<Job>> {
    match &*action.state.borrow() {
        State::Job(job) | State::Ended(job, _) => Some(job.clone()),
        _ => None,
    }
}
