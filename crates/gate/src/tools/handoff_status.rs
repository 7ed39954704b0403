//! `handoff_status`

use std::time::{Duration, Instant};

use deskgate_api::{Handoff, PlanState, limits::DEFAULT_WAIT_SECONDS, shorten};

use super::prelude::*;
use crate::{
    handoff::{DECISIONS, DIFF, PLAN, QUESTIONS, REPORT, current},
    overview::read,
};

/// Get the current plan, decisions and open questions, and the agent's report and diff.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HandoffStatus {
    /// Wait until an agent has finished the plan.
    #[serde(default)]
    wait: bool,
}

/// A plan's step can be stored in either form.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum Wait {
    For(Duration),
    Default(bool),
}

impl Tool for HandoffStatus {
    const SPEC: Spec = Spec {
        name: "handoff_status",
        title: "Check the handoff",
        nature: Nature::Reads,
        set: ToolSet::Standard,
    };
    type Work = Wait;

    fn summary(&self) -> String {
        String::new()
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Self::Work> {
        Ok(Wait::For(if self.wait { planner.wait } else { Duration::ZERO }))
    }

    fn execute(wait: Self::Work, run: &Execution<'_>) -> Result<Outcome> {
        let wait = match wait {
            Wait::For(wait) => wait,
            Wait::Default(waits) => {
                Duration::from_secs(if waits { DEFAULT_WAIT_SECONDS } else { 0 })
            }
        };
        let (root, start) = (run.root()?, Instant::now());
        let is_open = || {
            current(root, run.core)
                .is_some_and(|now| matches!(now.state, PlanState::Waiting | PlanState::Running))
        };
        while start.elapsed() < wait && is_open() {
            std::thread::sleep(Duration::from_millis(100));
        }
        let now = current(root, run.core);
        let mut text = match &now {
            Some(Handoff { state: PlanState::Waiting, .. }) => {
                "The plan is waiting for a chat to carry it out, or for the owner to start an agent.".to_owned()
            }
            Some(Handoff { state, cause, .. }) => {
                format!("The plan is {state}. {cause}").trim_end().to_owned()
            }
            None => "There is no plan. Save one with handoff_write.".to_owned(),
        };
        // The report and the diff of an earlier plan would mislead.
        let results =
            if now.is_some_and(|now| now.has_results) { &[REPORT, DIFF][..] } else { &[] };
        for (path, content) in [PLAN, DECISIONS, QUESTIONS]
            .iter()
            .chain(results)
            .filter_map(|path| Some((path, read(root, path)?)))
        {
            let (content, room) = (content.trim(), PAGE_BYTES / 5);
            let shown = match content.len().saturating_sub(room) {
                0 => content.to_owned(),
                // The newest decisions come last.
                over if *path == DECISIONS => format!(
                    "[earlier: file_read]\n…{}",
                    &content[content.ceil_char_boundary(over)..]
                ),
                _ => format!("{}\n[more: file_read]", shorten(content, room)),
            };
            text += &format!("\n\n{path}:\n{shown}");
        }
        Ok(text.into())
    }
}
