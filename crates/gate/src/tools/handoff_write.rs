//! `handoff_write`

use deskgate_api::PlanState;
use deskgate_files::ChangeSet;
use deskgate_platform::sha256_hex;

use super::{
    editing::{commit, replace},
    prelude::*,
};
use crate::handoff::{DECISIONS, PLAN, QUESTIONS, STATE};

/// Save a plan in .ai-bridge/ for a later chat, or for a local agent that the owner starts.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HandoffWrite {
    /// Markdown. It replaces the current plan.
    plan: Option<String>,
    /// Added to those made so far.
    decisions: Option<String>,
    /// Replaces the open questions.
    questions: Option<String>,
}

impl Tool for HandoffWrite {
    const SPEC: Spec = Spec {
        name: "handoff_write",
        title: "Write a handoff",
        nature: Nature::Edits,
        set: ToolSet::Standard,
    };
    type Work = ChangeSet;

    fn summary(&self) -> String {
        self.plan.as_deref().and_then(|plan| plan.lines().next()).unwrap_or_default().to_owned()
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Self::Work> {
        let before = if self.plan.is_some() { planner.handoff()? } else { None };
        if before.as_ref().is_some_and(|before| before.state == PlanState::Running) {
            bail!(
                Busy,
                "An agent is working on the current plan. Wait for it with handoff_status."
            );
        }
        let mut set = ChangeSet::default();
        // The same plan again asks for another try.
        let hash = self.plan.as_deref().map(|plan| sha256_hex(joined("", plan)));
        if before
            .is_some_and(|before| before.state != PlanState::Waiting && Some(before.sha256) == hash)
        {
            replace(planner, &mut set, STATE, |_| "{}".to_owned())?;
        }
        for (path, text) in
            [(PLAN, self.plan), (DECISIONS, self.decisions), (QUESTIONS, self.questions)]
        {
            let Some(text) = text else { continue };
            let whole = |old: &str| joined(if path == DECISIONS { old } else { "" }, &text);
            replace(planner, &mut set, path, whole)?;
        }
        if set.changes.is_empty() {
            bail!(InvalidArgument, "Give plan, decisions or questions.");
        }
        Ok(set)
    }

    fn show(set: &ChangeSet, card: &mut Showing<'_>) {
        card.changes(set);
    }

    fn execute(set: Self::Work, run: &Execution<'_>) -> Result<Outcome> {
        Ok(format!("Saved in .ai-bridge/ ({}). The owner can give the plan to an agent in Deskgate, or with `deskgate handoff run`.", commit(run, set)?).into())
    }
}

fn joined(old: &str, new: &str) -> String {
    format!("{}\n\n{}", old.trim_end(), new.trim()).trim_start().to_owned() + "\n"
}
