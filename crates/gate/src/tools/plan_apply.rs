//! `plan_apply`

use super::prelude::*;
use crate::plan::{Plan, Step, summary};

/// Make up to 64 calls in one, such as edits, a test command and show_changes, with one approval and
/// one checkpoint. Steps run in order unless after is given, and a failure skips those after it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PlanApply {
    steps: Vec<Step>,
    /// Take the edits back if a step fails.
    #[serde(default)]
    rollback: bool,
}

impl Tool for PlanApply {
    const SPEC: Spec = Spec {
        name: "plan_apply",
        title: "Carry out several steps",
        nature: Nature::Combines,
        set: ToolSet::Standard,
    };
    type Work = Plan;

    fn summary(&self) -> String {
        summary(&self.steps)
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Self::Work> {
        Plan::admit(self.steps, planner, false, self.rollback)
    }

    fn show(plan: &Plan, card: &mut Showing<'_>) {
        plan.show(card);
    }

    fn execute(plan: Self::Work, run: &Execution<'_>) -> Result<Outcome> {
        plan.run(run).map(Outcome::Reply)
    }
}
