//! The execute and record steps.

use std::{
    path::PathBuf,
    sync::{Arc, atomic::Ordering},
};

use deskgate_api::{Project, Result, error};
use deskgate_files::Root;
use deskgate_policy::Permit;
use deskgate_shell::{Ending, Job};
use deskgate_store::Stage;

use crate::{
    Nature, Reply,
    action::{Action, State, StoredResult},
    core::{Caller, Core},
    tool::{Outcome, Work},
};

/// What a tool gets to do its work with. None can be made without a [`Permit`].
pub(crate) struct Execution<'a> {
    pub permit: Permit,
    pub core: &'a Arc<Core>,
    pub action: &'a Arc<Action>,
    pub caller: &'a Caller,
    pub root: Option<&'a Root>,
    /// The folder that the owner picked while approving.
    pub folder: Option<PathBuf>,
}

impl Execution<'_> {
    pub fn root(&self) -> Result<&Root> {
        self.root.ok_or_else(|| error!(Internal, "This tool works in no project."))
    }

    pub fn project(&self) -> Result<&Project> {
        self.caller.project().ok_or_else(|| error!(Internal, "This tool works in no project."))
    }

    /// A request or job of the calling client.
    pub fn own_action(&self, id: &str) -> Result<Arc<Action>> {
        self.core.actions.find(self.core, &self.action.client_id, id)
    }

    pub fn run(self, work: Box<dyn Work>, nature: Nature) -> Result<Outcome> {
        let Self { core, action, .. } = self;
        if nature.runs_once() {
            // With this row in place, a crash from here on is reported and never leads to a rerun.
            core.store.put_action(&action.row(Stage::Running, String::new(), core.now()))?;
        }
        if self.permit.by_grant() {
            core.log(action, None, "allowed by a grant");
        }
        let outcome = work.execute(&self)?;
        if nature == Nature::Edits {
            core.actions.supersede(core, action);
        }
        Ok(outcome)
    }
}

/// Runs `work`, and turns a panic into an error so that one call cannot hang or end the server.
pub(crate) fn contained<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or_else(|_| {
        Err(error!(Internal, "Deskgate failed on this call. Its log has the details."))
    })
}

/// Stores, logs and publishes how an action turned out.
pub(crate) fn record(
    core: &Arc<Core>,
    action: &Arc<Action>,
    nature: Nature,
    outcome: Result<Outcome>,
) {
    let state = match outcome.unwrap_or_else(|error| Outcome::Reply(error.into())) {
        Outcome::Reply(reply) => {
            // What was read with the owner's leave is secret or private, so it stays off the disk.
            let kept = match nature.is_read_only() && reply.code.is_none() {
                true => {
                    error!(Expired, "What was read is no longer held. Call {} again.", action.tool)
                        .into()
                }
                false => reply.clone(),
            };
            // A refusal that can pass does not use up the call's idempotency key.
            if action.is_stored() || !matches!(reply.outcome(), "refused" | "busy" | "unavailable")
            {
                store_result(core, action, &StoredResult::Reply(kept));
            }
            core.log(action, None, reply.outcome());
            action.mark_ended(core.now());
            State::Done(reply)
        }
        Outcome::Follow(target, cursor) => {
            core.log(action, None, if nature == Nature::Reads { "joined" } else { "ok" });
            action.mark_ended(core.now());
            State::Follows(target, cursor)
        }
        Outcome::Job(job) => {
            core.log(action, None, "started");
            tokio::spawn(record_job(core.clone(), action.clone(), job.clone()));
            State::Job(job)
        }
    };
    action.state.send_replace(state);
}

pub(crate) fn store_result(core: &Core, action: &Action, result: &StoredResult) {
    if action.is_stored() || action.key.is_some() {
        let detail = serde_json::to_string(result).unwrap_or_default();
        if let Err(error) = core.store.put_action(&action.row(Stage::Done, detail, core.now())) {
            eprintln!("The result of {} could not be saved: {error}", action.id);
        }
    }
}

async fn record_job(core: Arc<Core>, action: Arc<Action>, job: Arc<Job>) {
    job.wait_for(|progress| progress.ending.is_some()).await;
    let Some(first) = job.progress().record() else { return };
    let (result, outcome) = match first.ending {
        Ending::Cancelled if core.stopping.load(Ordering::Relaxed) => {
            (StoredResult::Reply(Reply::interrupted()), "interrupted".to_owned())
        }
        Ending::Cancelled => (StoredResult::Job(first), "cancelled".to_owned()),
        Ending::TimedOut => (StoredResult::Job(first), "timeout".to_owned()),
        Ending::Exited(code) => (StoredResult::Job(first), format!("exit {code}")),
    };
    store_result(&core, &action, &result);
    core.log(&action, None, &outcome);
    job.wait_for(|progress| progress.gone).await;
    if let Some(last) = job.progress().record().filter(|last| last.printed > first.printed) {
        store_result(&core, &action, &StoredResult::Job(last));
    }
    action.mark_ended(core.now());
}
