//! `action_status`

use super::prelude::*;

/// Wait for a call that answered `pending` or `running`, and get its result.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ActionStatus {
    id: String,
}

impl Tool for ActionStatus {
    const SPEC: Spec = Spec {
        name: "action_status",
        title: "Follow a request",
        nature: Nature::Follows,
        set: ToolSet::Minimal,
    };
    type Work = String;

    fn summary(&self) -> String {
        self.id.clone()
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<String> {
        planner.own_action(&self.id)
    }

    fn execute(id: String, run: &Execution<'_>) -> Result<Outcome> {
        Ok(Outcome::Follow(run.own_action(&id)?, None))
    }
}
