//! `plan_run`

use super::prelude::*;
use crate::plan::{Plan, Step, summary};

/// Make up to 64 read-only calls in one, in parallel. An argument can be {"files_of": ID}: the files
/// that an earlier step found.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PlanRun {
    steps: Vec<Step>,
}

impl Tool for PlanRun {
    const SPEC: Spec = Spec {
        name: "plan_run",
        title: "Read several things",
        nature: Nature::Reads,
        set: ToolSet::Standard,
    };
    type Work = Plan;

    fn summary(&self) -> String {
        summary(&self.steps)
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Self::Work> {
        Plan::admit(self.steps, planner, true, false)
    }

    fn show(plan: &Plan, card: &mut Showing<'_>) {
        plan.show(card);
    }

    fn execute(plan: Self::Work, run: &Execution<'_>) -> Result<Outcome> {
        plan.run(run).map(Outcome::Reply)
    }
}
