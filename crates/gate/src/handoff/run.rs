//! Gives the plan to a local agent, again until the owner's check passes, and writes the results.

use std::{sync::Arc, time::Duration};

use deskgate_api::{
    Assignment, Change, FileDiff, IoContext, OWNER, PlanState, Project, Result, bail, error,
};
use deskgate_changes::{History, Origin};
use deskgate_files::{ChangeSet, Place, Root, guard};
use deskgate_platform::{random_id, sha256_hex};
use deskgate_shell::{Ending, Job, JobSpec, Shell};
use deskgate_store::Stage;
use serde_json::json;
use tokio::runtime::Handle;

use super::{DIFF, LOG, PLAN, Progress, REPORT, STATE};
use crate::{
    Nature,
    action::{Action, State},
    card::DIFF_BYTES,
    core::Core,
    execution::{contained, end_checkpoint, record},
    mask::masked_start,
    overview::read,
    tool::Outcome,
};

const LONGEST: Duration = Duration::from_secs(3600);
/// The agent gets these, and the check does not.
const MODEL_KEYS: &[&str] =
    &["ANTHROPIC_", "CLAUDE_", "CODEX_", "GEMINI_", "OPENAI_", "OPENCODE_", "OPENROUTER_"];
const TAIL_BYTES: usize = 3 << 10;

struct Run {
    core: Arc<Core>,
    project: Project,
    root: Root,
    runtime: Handle,
    assignment: Assignment,
    /// The text that the owner was shown.
    plan: String,
    earlier_report: Option<String>,
    steps: Vec<Step>,
}

/// One command, of the agent or of the check.
#[derive(Clone)]
struct Step {
    action: Arc<Action>,
    job: Arc<Job>,
}

/// Returns once the agent has started. It gets the very text that has the assignment's hash.
pub(crate) fn start(core: &Arc<Core>, project: &Project, assignment: Assignment) -> Result<()> {
    let serving = core.serving.get().ok_or_else(|| {
        error!(Unavailable, "No server is running to carry this out. Start Deskgate first.")
    })?;
    let root = core.root(project)?;
    let Some(plan) = read(&root, PLAN).filter(|plan| sha256_hex(plan) == assignment.sha256) else {
        bail!(Stale, "The plan has changed since it was shown. Look at it again.")
    };
    assignment.check.iter().try_for_each(|check| Shell::choose(None)?.check(check))?;
    let mut runs = core.handoffs.0.lock();
    if core.config().settings.paused || runs.get(root.path()).is_some_and(|run| run.is_live) {
        bail!(
            Busy,
            "Access is paused, or an agent has this plan already. `deskgate jobs` shows it."
        );
    }
    runs.insert(root.path().to_owned(), Progress { jobs: Vec::new(), is_live: true });
    drop(runs);
    let mut run = Run {
        core: core.clone(),
        project: project.clone(),
        runtime: serving.runtime.clone(),
        earlier_report: read(&root, REPORT),
        steps: Vec::new(),
        root,
        assignment,
        plan,
    };
    let first = run.ask_agent("")?;
    // The server does not wait for a thread of its own when it stops.
    std::thread::spawn(move || {
        if let Err(error) = contained(|| run.carry_on(first)) {
            deskgate_platform::warn!("A handoff's result could not be written: {error}");
        }
    });
    Ok(())
}

impl Run {
    fn carry_on(&mut self, mut agent: Step) -> Result<()> {
        let (last, cause) = match self.take_rounds(&mut agent) {
            Ok(last) => (last, None),
            Err(error) => (agent.clone(), Some(error.message)),
        };
        self.conclude(&agent, &last, cause)
    }

    /// Gives the last step, and leaves `agent` at the agent's last.
    fn take_rounds(&mut self, agent: &mut Step) -> Result<Step> {
        let mut rounds = self.assignment.rounds;
        loop {
            // A check can pass although the agent has done nothing.
            let succeeded = self.succeeds(agent);
            let Some(check) = self.assignment.check.clone().filter(|_| succeeded) else {
                return Ok(agent.clone());
            };
            let check = self.begin(check, None)?;
            rounds = rounds.saturating_sub(1);
            if self.succeeds(&check) || rounds == 0 || !check.has_exited() {
                return Ok(check);
            }
            *agent = self.ask_agent(&format!(
                "After the last attempt, `{}` still fails. Its output ended:\n\n{}",
                check.action.summary,
                check.job.tail(TAIL_BYTES)
            ))?;
        }
    }

    fn ask_agent(&mut self, feedback: &str) -> Result<Step> {
        let task = format!(
            "Carry out this plan in the current folder. Then write what you did, and what is left, to {REPORT}.\n\n{}\n{feedback}",
            self.plan
        );
        self.begin(self.assignment.command.clone(), Some(task))
    }

    /// Only the agent gets a `task`.
    fn begin(&mut self, command: String, task: Option<String>) -> Result<Step> {
        let (core, shell, _inside) = (&self.core, Shell::choose(None)?, self.runtime.enter());
        shell.check(&command)?;
        let action = Action::new(random_id("act"), OWNER, Some(&self.project.id), "execute_shell");
        let action = Arc::new(action.describing(command.clone(), String::new(), None));
        core.may_go_on(&action)?;
        core.store.put_action(&action.row(Stage::Running, String::new(), core.now()))?;
        core.actions.insert(core, action.clone());
        action.settle(core);
        let start = || {
            self.write(&action, vec![(STATE, self.state(&action, PlanState::Running, ""))])?;
            core.history(&self.project.id, |history| {
                history.begin(&self.root, &action.checkpoint_id(), core.origin(&action))
            })?;
            Job::start(JobSpec {
                shell,
                command,
                cwd: self.root.path().to_owned(),
                credentials: if task.is_some() { MODEL_KEYS } else { &[] },
                stdin: task,
                is_interactive: false,
                confinement: None,
                timeout: LONGEST,
                mark: core.mark(&action.job_id()),
                log: core.job_log(&action.job_id()),
            })
            .inspect_err(|_| _ = end_checkpoint(core, &action, false))
        };
        let job = start();
        record(core, &action, Nature::Runs, job.clone().map(Outcome::Job));
        let step = Step { job: job?, action };
        self.note(|progress| progress.jobs.push(step.action.job_id()));
        self.steps.push(step.clone());
        Ok(step)
    }

    /// Waits until what the step changed is recorded.
    fn succeeds(&self, step: &Step) -> bool {
        let mut states = step.action.state.subscribe();
        _ = self.runtime.block_on(states.wait_for(|state| matches!(state, State::Ended(..))));
        step.ending() == Ending::Exited(0)
    }

    /// `obstacle` is why the next step could not begin.
    fn conclude(&self, agent: &Step, last: &Step, obstacle: Option<String>) -> Result<()> {
        let (command, ending) = (masked_start(&last.action.summary, 200), last.ending());
        let (state, cause) = match ending {
            _ if let Some(obstacle) = obstacle => (PlanState::Failed, obstacle),
            Ending::Exited(0) => (PlanState::Completed, String::new()),
            Ending::Exited(code) => {
                (PlanState::Failed, format!("`{command}` ended with exit {code}."))
            }
            Ending::TimedOut => (PlanState::TimedOut, format!("`{command}` took over an hour.")),
            Ending::Cancelled | Ending::Interrupted => {
                (PlanState::Failed, "The owner stopped it.".to_owned())
            }
        };
        let output = |step: &Step| {
            let command = masked_start(&step.action.summary, 200);
            format!("The output of `{command}` ended:\n\n{}\n", step.job.tail(TAIL_BYTES))
        };
        let own = read(&self.root, REPORT).filter(|now| Some(now) != self.earlier_report.as_ref());
        let is_shown = own.is_none() && Arc::ptr_eq(&agent.job, &last.job);
        let mut report =
            own.unwrap_or_else(|| format!("The agent wrote no report. {}", output(agent)));
        if state != PlanState::Completed && !is_shown {
            report = format!("{}\n{report}", output(last));
        }
        let state = self.state(&last.action, state, &cause);
        let log = format!("{}{state}\n", read(&self.root, LOG).unwrap_or_default());
        let files = vec![(DIFF, self.patch()?), (REPORT, report), (LOG, log), (STATE, state)];
        self.write(&last.action, files)
    }

    fn state(&self, action: &Action, state: PlanState, cause: &str) -> String {
        // Agents tick off what they have done.
        let hash = sha256_hex(read(&self.root, PLAN).as_ref().unwrap_or(&self.plan));
        let (job, at) = (action.job_id(), self.core.now());
        json!({"state": state, "plan_hash": hash, "cause": cause, "job": job, "at": at}).to_string()
    }

    /// What the steps changed in all, as `git apply` takes it.
    fn patch(&self) -> Result<String> {
        let is_shown = |place: &Place| {
            matches!(place, Place::Inside(path) if !guard::is_secret(path) && !path.starts_with(".ai-bridge"))
                && !History::is_git_data(place)
        };
        self.core.history(&self.project.id, |history| {
            let ids: Vec<_> = self.steps.iter().map(|step| step.action.checkpoint_id()).collect();
            let mut changes = history.net_changes(&history.find_all(&ids)?)?;
            changes.retain(|(net, _)| is_shown(&net.at.place) && net.before != net.after);
            let mut patch = String::new();
            // Taken one at a time, a move is a deletion and an addition.
            for (change, _) in changes {
                let room = DIFF_BYTES.saturating_sub(patch.len());
                let diffs = history.diffs(&self.root, &ChangeSet::of(vec![change]), room);
                patch.extend(diffs.iter().map(unified));
            }
            Ok(patch)
        })
    }

    fn write(&self, action: &Action, files: Vec<(&str, String)>) -> Result<()> {
        let Self { core, project, root, .. } = self;
        let (mut set, _one_edit_at_a_time) = (ChangeSet::default(), core.lock_project(&project.id));
        for (path, text) in files {
            let at = root.locate(path)?;
            if at.place != Place::Inside(path.to_owned()) {
                bail!(InvalidPath, "{path} leads elsewhere through a link. Remove the link.");
            }
            let before = root.snapshot(&at.place).about(path)?;
            set.put(at, before, Some(text.into_bytes()), None);
        }
        let origin = Origin {
            tool: "handoff".to_owned(),
            summary: "its state and result".to_owned(),
            ..core.origin(action)
        };
        core.history(&project.id, |history| history.apply(root, &random_id("chk"), origin, set))
    }

    fn note(&self, change: impl FnOnce(&mut Progress)) {
        self.core.handoffs.0.lock().get_mut(self.root.path()).map(change);
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.note(|progress| progress.is_live = false);
        self.core.revision.send_modify(|revision| revision.queue += 1);
    }
}

impl Step {
    /// The owner may have stopped it just as it ended.
    fn ending(&self) -> Ending {
        let ending = self.job.progress().ending.filter(|_| !self.action.is_cancelled());
        ending.unwrap_or(Ending::Cancelled)
    }

    fn has_exited(&self) -> bool {
        matches!(self.ending(), Ending::Exited(_))
    }
}

/// The notes on a file go before its header, where `git apply` passes over them.
fn unified(diff: &FileDiff) -> String {
    let FileDiff { path, change, hunks, .. } = diff;
    let notes = hunks.split_inclusive('\n').take_while(|line| line.starts_with('\\'));
    let (notes, hunks) = hunks.split_at(notes.map(str::len).sum());
    let mut text: String =
        notes.lines().map(|note| format!("# {path}:{}\n", note.trim_prefix("\\"))).collect();
    let side = |absent: Change, prefix: &str| {
        if *change == absent { "/dev/null".to_owned() } else { format!("{prefix}/{path}") }
    };
    if !hunks.is_empty() {
        text += &format!("--- {}\n+++ {}\n", side(Change::Added, "a"), side(Change::Deleted, "b"));
    } else if text.is_empty() {
        text = format!("# {path}: {change}, with no lines\n");
    }
    text + hunks
}
