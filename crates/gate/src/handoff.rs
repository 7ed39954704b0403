//! The plan in `.ai-bridge/`, and the local agent that the owner gives it to. The files have CodexPro's names.

use std::{sync::Arc, time::Duration};

use deskgate_api::{Handoff, OWNER, Project, Result, bail, error, visible};
use deskgate_files::{ChangeSet, Place, Root, guard};
use deskgate_platform::{random_id, sha256_hex};
use deskgate_shell::{Ending, Job, JobSpec, Shell};
use deskgate_store::Stage;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{
    Nature,
    action::{Action, State},
    core::Core,
    execution::{end_checkpoint, record},
    overview::read,
    tool::Outcome,
};

pub(crate) const PLAN: &str = ".ai-bridge/current-plan.md";
pub(crate) const DECISIONS: &str = ".ai-bridge/decisions.md";
pub(crate) const QUESTIONS: &str = ".ai-bridge/open-questions.md";
pub(crate) const REPORT: &str = ".ai-bridge/agent-status.md";
pub(crate) const DIFF: &str = ".ai-bridge/implementation-diff.patch";
pub(crate) const BUNDLE: &str = ".ai-bridge/pro-context.md";
const STATE: &str = ".ai-bridge/handoff-run-state.json";
const LOG: &str = ".ai-bridge/execution-log.jsonl";
const LONGEST: Duration = Duration::from_secs(3600);
const TAIL_BYTES: usize = 8 << 10;

pub(crate) fn current(root: &Root, core: &Core) -> Option<Handoff> {
    let plan = read(root, PLAN).filter(|plan| !plan.trim().is_empty())?;
    let (sha256, run) = (
        sha256_hex(&plan),
        read(root, STATE)
            .and_then(|text| serde_json::from_str::<Value>(&text).ok())
            .unwrap_or_default(),
    );
    let is_live = || {
        core.actions
            .all()
            .iter()
            .any(|action| run["job"] == action.job_id() && !action.is_settled())
    };
    let state = match run["state"].as_str().filter(|_| run["plan_hash"] == sha256) {
        _ if is_live() => "running",
        // A crash leaves the file as it was.
        Some("running") => "failed",
        Some(state @ ("completed" | "failed" | "timed_out")) => state,
        _ => "waiting",
    };
    Some(Handoff { plan: visible(&plan), sha256, state: state.to_owned() })
}

/// Gives the job's id. The agent gets the very text that has this hash.
pub(crate) fn run(
    core: &Arc<Core>,
    project: &Project,
    sha256: &str,
    command: String,
    feedback: &str,
) -> Result<String> {
    let serving = core.serving.get().ok_or_else(|| {
        error!(Unavailable, "No server is running to carry this out. Start Deskgate first.")
    })?;
    let (root, _inside, shell) =
        (core.root(project)?, serving.runtime.enter(), Shell::choose(None)?);
    let Some(plan) = read(&root, PLAN).filter(|plan| sha256_hex(plan) == sha256) else {
        bail!(Stale, "The plan has changed since it was shown. Look at it again.")
    };
    static STARTING: Mutex<()> = Mutex::new(());
    let _one_at_a_time = STARTING.lock();
    if core.config().settings.paused
        || current(&root, core).is_some_and(|now| now.state == "running")
    {
        bail!(
            Busy,
            "Access is paused, or an agent has this plan already. `deskgate jobs` shows it."
        );
    }
    shell.check(&command)?;
    let action = Arc::new(
        Action::new(random_id("act"), OWNER, Some(&project.id), "execute_shell").describing(
            command.clone(),
            String::new(),
            None,
        ),
    );
    let state = |state: &str| json!({"state": state, "plan_hash": sha256, "job": action.job_id(), "at": core.now()});
    let (running, report) = (state("running"), read(&root, REPORT));
    core.store.put_action(&action.row(Stage::Running, String::new(), core.now()))?;
    core.actions.insert(core, action.clone());
    let start = || {
        write(core, project, &action, vec![(STATE, running.to_string())])?;
        core.history(&project.id, |history| {
            history.begin(&root, &action.checkpoint_id(), core.origin(&action))
        })?;
        let stdin = Some(format!(
            "Carry out this plan in the current folder. Then write what you did, and what is left, to {REPORT}.\n\n{plan}\n{feedback}"
        ));
        let (cwd, mark, log) =
            (root.path().to_owned(), core.mark(&action.job_id()), core.job_log(&action.job_id()));
        Job::start(JobSpec {
            shell,
            command,
            cwd,
            stdin,
            is_interactive: false,
            confinement: None,
            timeout: LONGEST,
            mark,
            log,
        })
        .inspect_err(|_| _ = end_checkpoint(core, &action, false))
    };
    let job = start();
    record(core, &action, Nature::Runs, job.clone().map(Outcome::Job));
    let (job, id, core, project) =
        (job.inspect_err(|_| action.settle(core))?, action.job_id(), core.clone(), project.clone());
    let goes_on = !feedback.is_empty();
    tokio::spawn(async move {
        _ = action.state.subscribe().wait_for(|state| matches!(state, State::Ended(..))).await;
        tokio::task::spawn_blocking(move || {
            _ = conclude(&core, &project, &action, &job, running, report, goes_on).inspect_err(
                |error| {
                    deskgate_platform::warn!("A handoff's result could not be written: {error}")
                },
            );
            action.settle(&core);
        });
    });
    Ok(id)
}

fn conclude(
    core: &Core,
    project: &Project,
    action: &Action,
    job: &Job,
    mut state: Value,
    earlier_report: Option<String>,
    goes_on: bool,
) -> Result<()> {
    let (root, progress) = (core.root(project)?, job.progress());
    state["at"] = core.now().into();
    // Agents tick off what they have done.
    state["plan_hash"] = read(&root, PLAN).map(sha256_hex).into();
    state["state"] = match progress.ending {
        Some(Ending::Exited(0)) => "completed",
        Some(Ending::TimedOut) => "timed_out",
        _ => "failed",
    }
    .into();
    let diffs = core.history(&project.id, |history| {
        let mut changes = history.find(&action.checkpoint_id())?.map(|checkpoint| history.changes_of(&checkpoint)).transpose()?.unwrap_or_default();
        changes.retain(|change| matches!(&change.at.place, Place::Inside(path) if !guard::is_secret(path) && !path.starts_with(".ai-bridge") && !deskgate_changes::History::is_git_data(&change.at.place)));
        Ok(history.diffs(&root, &ChangeSet::of(changes), crate::card::DIFF_BYTES))
    })?;
    let side = |is_there: bool, prefix: &str, path: &str| {
        if is_there { format!("{prefix}/{path}") } else { "/dev/null".to_owned() }
    };
    let patch: String = diffs
        .iter()
        .map(|diff| {
            format!(
                "--- {}\n+++ {}\n{}",
                side(diff.change != deskgate_api::Change::Added, "a", &diff.path),
                side(diff.change != deskgate_api::Change::Deleted, "b", &diff.path),
                diff.hunks
            )
        })
        .collect();
    // A later round of a loop adds to what the earlier ones left.
    let earlier = |path| read(&root, path).filter(|_| goes_on).unwrap_or_default();
    let mut files = vec![
        (DIFF, earlier(DIFF) + &patch),
        (LOG, format!("{}{state}\n", read(&root, LOG).unwrap_or_default())),
        (STATE, state.to_string()),
    ];
    if read(&root, REPORT) == earlier_report {
        let tail = job.tail(TAIL_BYTES);
        files.push((
            REPORT,
            format!(
                "`{}` wrote no report. Its output ended:\n\n{tail}\n{}",
                action.summary,
                earlier(REPORT)
            ),
        ));
    }
    write(core, project, action, files)
}

fn write(
    core: &Core,
    project: &Project,
    action: &Action,
    files: Vec<(&str, String)>,
) -> Result<()> {
    let (root, mut set, _one_edit_at_a_time) =
        (core.root(project)?, ChangeSet::default(), core.lock_project(&project.id));
    for (path, text) in files {
        let at = root.locate(path)?;
        if at.place != Place::Inside(path.to_owned()) {
            bail!(InvalidPath, "{path} leads elsewhere through a link. Remove the link.");
        }
        let before = deskgate_api::IoContext::about(root.snapshot(&at.place), path)?;
        set.put(at, before, Some(text.into_bytes()), None);
    }
    let origin = deskgate_changes::Origin {
        tool: "handoff".to_owned(),
        summary: "its state and result".to_owned(),
        ..core.origin(action)
    };
    core.history(&project.id, |history| history.apply(&root, &random_id("chk"), origin, set))
}
