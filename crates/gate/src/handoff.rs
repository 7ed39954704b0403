//! The plan in `.ai-bridge/`, and how far it has come. The files have CodexPro's names.

mod run;

use std::collections::HashMap;

use deskgate_api::{Handoff, PlanState, visible};
use deskgate_files::Root;
use deskgate_platform::sha256_hex;
use parking_lot::Mutex;
pub(crate) use run::start;
use serde::Deserialize;
use serde_json::Value;

use crate::{core::Core, overview::read};

pub(crate) const PLAN: &str = ".ai-bridge/current-plan.md";
pub(crate) const DECISIONS: &str = ".ai-bridge/decisions.md";
pub(crate) const QUESTIONS: &str = ".ai-bridge/open-questions.md";
pub(crate) const REPORT: &str = ".ai-bridge/agent-status.md";
pub(crate) const DIFF: &str = ".ai-bridge/implementation-diff.patch";
pub(crate) const BUNDLE: &str = ".ai-bridge/pro-context.md";
pub(crate) const STATE: &str = ".ai-bridge/handoff-run-state.json";
const LOG: &str = ".ai-bridge/execution-log.jsonl";

/// The latest run in each project's folder. It is not in a file, which a client could write.
#[derive(Default)]
pub(crate) struct Runs(Mutex<HashMap<std::path::PathBuf, Progress>>);

#[derive(Clone, Default)]
struct Progress {
    jobs: Vec<String>,
    is_live: bool,
}

pub(crate) fn current(root: &Root, core: &Core) -> Option<Handoff> {
    // A run stays live until its files are written, so this comes first.
    let Progress { jobs, is_live } =
        core.handoffs.0.lock().get(root.path()).cloned().unwrap_or_default();
    let plan = read(root, PLAN).filter(|plan| !plan.trim().is_empty());
    // An agent can stash or remove it.
    let plan = plan.or(is_live.then(String::new))?;
    let sha256 = sha256_hex(&plan);
    let run: Value =
        read(root, STATE).and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
    let stored = PlanState::deserialize(&run["state"]).ok().filter(|_| run["plan_hash"] == sha256);
    let (state, has_results) = match stored {
        _ if is_live => (PlanState::Running, false),
        // A crash leaves the files as they were.
        Some(PlanState::Running) => (PlanState::Failed, false),
        Some(PlanState::Waiting) | None => (PlanState::Waiting, false),
        Some(state) => (state, true),
    };
    let cause = match (state, has_results) {
        (PlanState::Failed, false) => {
            "Deskgate stopped while the agent ran. History has what it changed."
        }
        (_, true) => run["cause"].as_str().unwrap_or_default(),
        _ => "",
    };
    let (plan, cause) = (visible(&plan), visible(cause));
    Some(Handoff { plan, sha256, state, cause, has_results, jobs })
}
