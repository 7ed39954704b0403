//! The execute and record steps.

use std::{
    path::Path,
    sync::{Arc, atomic::Ordering},
};

use deskgate_api::{Picked, Project, Result, count, error, shorten, visible_line};
use deskgate_changes::{History, Recorded};
use deskgate_files::{Change, Place, Root};
use deskgate_policy::Permit;
use deskgate_shell::{Ending, Job};
use deskgate_store::Stage;

use crate::{
    Nature,
    action::{Action, State, StoredResult},
    core::{Caller, Core},
    enforce::Freedom,
    tool::{Outcome, Work},
};

/// What a tool gets to do its work with. None can be made without a [`Permit`].
pub(crate) struct Execution<'a> {
    pub permit: Permit,
    pub core: &'a Arc<Core>,
    pub action: &'a Arc<Action>,
    pub caller: &'a Caller,
    pub root: Option<&'a Root>,
    pub picked: Picked,
    /// A step's reply goes to its plan, which may cut it.
    pub is_step: bool,
}

impl Execution<'_> {
    pub fn root(&self) -> Result<&Root> {
        self.root.ok_or_else(|| error!(Internal, "This tool works in no project."))
    }

    pub fn project(&self) -> Result<&Project> {
        self.caller.project().ok_or_else(|| error!(Internal, "This tool works in no project."))
    }

    pub fn history<T>(&self, work: impl FnOnce(&mut History, &Root) -> Result<T>) -> Result<T> {
        self.core.history(&self.project()?.id, |history| work(history, self.root()?))
    }

    /// From the first report on, the call is answered with its id when its wait is over.
    pub fn report_progress(&self, progress: String) -> Result<()> {
        let Self { core, action, .. } = self;
        if action.progress.lock().replace(progress).is_none() {
            if !action.is_stored() {
                core.store.put_action(&action.row(Stage::Running, String::new(), core.now()))?;
                core.actions.insert(core, Arc::clone(action));
            }
            action.state.send_replace(State::Working);
        }
        Ok(())
    }

    /// Runs `work` as an action of its own, with the permit of this one, and logs it.
    pub fn run_part(
        &self,
        tool: &str,
        summary: &str,
        nature: Nature,
        work: Box<dyn Work>,
    ) -> Arc<Action> {
        let action = Action::new(
            deskgate_platform::random_id("act"),
            &self.action.client_id,
            self.action.project_id.as_deref(),
            tool,
        );
        let action = Arc::new(action.describing(
            shorten(summary, 300).into_owned(),
            self.action.id.clone(),
            None,
        ));
        self.core.actions.insert(self.core, action.clone());
        action.settle(self.core);
        let _one_edit_at_a_time = self.core.lock_edits(&action, nature);
        let run = Execution {
            permit: self.permit.clone(),
            action: &action,
            picked: Picked::default(),
            is_step: true,
            ..*self
        };
        record(self.core, &action, nature, contained(|| run.run(work, nature)));
        action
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
        action.mark_allowed(Freedom::of(self.caller.project()), self.permit.grants());
        if self.permit.by_grant() {
            core.log(action, None, "allowed by a grant");
        }
        match self.caller.project().zip(self.root).filter(|_| nature == Nature::Edits) {
            Some((project, root)) => core.unwatched(project, root, || work.execute(&self)),
            None => work.execute(&self),
        }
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
            // A refusal that can pass does not use up the call's idempotency key.
            let is_kept = action.is_stored()
                || action.key.is_some()
                    && !matches!(reply.outcome(), "refused" | "busy" | "unavailable");
            core.log_with(action, None, reply.outcome(), &reply.for_log.detail);
            if is_kept {
                // What was read with the owner's leave is secret or private, so it stays off the disk.
                let kept = match nature.is_read_only() && reply.code.is_none() {
                    true => error!(
                        Expired,
                        "What was read is no longer held. Call {} again.", action.tool
                    )
                    .into(),
                    false => reply.clone(),
                };
                // The reply need not wait for the record. A crash in between counts as an interruption.
                action.state.send_replace(State::Done(reply));
                store_result(core, action, &StoredResult::Reply(kept));
                return action.mark_ended(core.now());
            }
            action.mark_ended(core.now());
            State::Done(reply)
        }
        Outcome::Follow(target, cursor) => {
            if nature == Nature::Runs && action.is_stored() {
                let sent =
                    format!("That was sent to {}. Follow it with shell_status.", target.job_id());
                store_result(core, action, &StoredResult::Reply(sent.into()));
            }
            core.log(action, None, if nature == Nature::Reads { "joined" } else { "ok" });
            action.mark_ended(core.now());
            State::Follows(target, cursor)
        }
        Outcome::Job(job) => {
            core.log(action, None, "started");
            action.state.send_replace(State::Job(job.clone()));
            // Until now, a change by the owner would not have found this job.
            core.cancel_if_barred(action);
            // After a crash, this leads the owner to its output.
            let mut begun = job.progress();
            begun.ending = Some(Ending::Interrupted);
            let detail = serde_json::to_string(&begun.record()).unwrap_or_default();
            _ = core.store.put_action(&action.row(Stage::Running, detail, core.now()));
            tokio::spawn(record_job(core.clone(), action.clone(), job));
            return;
        }
    };
    action.state.send_replace(state);
}

pub(crate) fn store_result(core: &Core, action: &Action, result: &StoredResult) {
    if action.is_stored() || action.key.is_some() {
        let detail = serde_json::to_string(result).unwrap_or_default();
        if let Err(error) = core.store.put_action(&action.row(Stage::Done, detail, core.now())) {
            deskgate_platform::warn!("The result of {} could not be saved: {error}", action.id);
        }
    }
}

async fn record_job(core: Arc<Core>, action: Arc<Action>, job: Arc<Job>) {
    job.wait_for(|progress| progress.ending.is_some()).await;
    let lingers = !job.progress().gone;
    let step = |is_first: bool, goes_on: bool| {
        let (core, action, job) = (core.clone(), action.clone(), job.clone());
        tokio::task::spawn_blocking(move || record_end(&core, &action, job, is_first, goes_on))
    };
    _ = step(true, lingers).await;
    if lingers {
        job.wait_for(|progress| progress.gone).await;
        _ = step(false, false).await;
    }
    action.mark_ended(core.now());
}

/// Runs when the shell has ended, and again when what it left behind has.
fn record_end(core: &Core, action: &Action, job: Arc<Job>, is_first: bool, goes_on: bool) {
    let Some(mut record) = job.progress().record() else { return };
    let mut notes = core.end_watch(action, goes_on);
    let changes = match contained(|| end_checkpoint(core, action, goes_on)) {
        Ok(recorded) => describe(action, &recorded),
        Err(error) => format!("[What it changed cannot be undone. {}]", error.message),
    };
    if !changes.is_empty() {
        core.actions.supersede(core, action);
    }
    notes.extend(sandbox_hint(core, action, &job));
    notes.extend(Some(changes).filter(|changes| !changes.is_empty()));
    let changes = notes.join("\n");
    if is_first && record.ending == Ending::Cancelled && core.stopping.load(Ordering::Relaxed) {
        record.ending = Ending::Interrupted;
    }
    store_result(core, action, &StoredResult::Job(record, changes.clone()));
    action.state.send_replace(State::Ended(job, changes));
    if is_first {
        core.log(action, None, &record.ending.to_string());
    }
}

fn sandbox_hint(core: &Core, action: &Action, job: &Job) -> Option<String> {
    let progress = Some(job.progress()).filter(|progress| progress.sandboxed)?;
    let caller = core.caller(action).ok()?;
    let project = caller.project()?;
    deskgate_sandbox::hint(deskgate_sandbox::Ran {
        output: &job.tail(8192),
        failed: progress.ending != Some(Ending::Exited(0)),
        refused: &job.refused(),
        project: project.path.to_str()?,
        is_secret: deskgate_files::guard::is_secret,
        exists: &|path| {
            core.root(project).is_ok_and(|root| {
                let place = root.locate(path).map(|at| at.place);
                place.is_ok_and(|place| {
                    matches!(place, Place::Inside(_)) && root.metadata(&place).is_ok()
                })
            })
        },
        is_installed: &|name| {
            !name.contains('/') && deskgate_shell::installed(name, &project.path).is_some()
        },
    })
}

pub(crate) fn end_checkpoint(core: &Core, action: &Action, goes_on: bool) -> Result<Recorded> {
    let (config, id) = (core.config(), action.project_id.as_deref().unwrap_or_default());
    let root = crate::owner::projects::find(&config, id).and_then(|project| core.root(project));
    core.history(id, |history| {
        history.end(root.as_ref().map_err(Clone::clone), &action.checkpoint_id(), goes_on)
    })
}

fn describe(action: &Action, recorded: &Recorded) -> String {
    let list = |names: &[String]| {
        let names: Vec<_> = names.iter().take(40).map(|name| changed_name(name)).collect();
        visible_line(&shorten(&names.join(", "), 300))
    };
    let files = History::choices(&recorded.changes);
    let what = match &files[..] {
        [] => "folders".to_owned(),
        [git] if Path::new(git).ends_with(".git") => list(&files),
        _ => format!("{}: {}", count(files.len(), "file"), list(&files)),
    };
    let is_new = |own: &Change| own.before.is_none() && !History::is_git_data(&own.at.place);
    let verb = if recorded.changes.iter().all(is_new) { "created" } else { "changed" };
    let changed = (!recorded.changes.is_empty())
        .then(|| format!("[{} {verb} {what}]", action.checkpoint_id()));
    let lost =
        (!recorded.lost.is_empty()).then(|| format!("[Beyond undo: {}]", list(&recorded.lost)));
    changed.into_iter().chain(lost).collect::<Vec<_>>().join("\n")
}

/// For a client, one of [`History::choices`].
pub(crate) fn changed_name(name: &str) -> String {
    match name {
        _ if Path::new(name).is_absolute() => "the repository".to_owned(),
        _ if Path::new(name).ends_with(".git") => {
            format!("git's refs, staging or settings in {name}")
        }
        _ => name.to_owned(),
    }
}
