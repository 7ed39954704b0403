//! `shell_status`

use super::prelude::*;

/// Wait for a job to end, and get the start and end of its output. With cursor, get the output
/// from there on, as soon as there is some.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ShellStatus {
    id: String,
    /// From an earlier reply, or 0.
    cursor: Option<u64>,
}

impl Tool for ShellStatus {
    const SPEC: Spec = Spec {
        name: "shell_status",
        title: "Follow a job",
        nature: Nature::Follows,
        set: ToolSet::Minimal,
    };
    type Work = Self;

    fn summary(&self) -> String {
        self.id.clone()
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Self> {
        Ok(Self { id: planner.own_action(&self.id)?, ..self })
    }

    fn execute(work: Self, run: &Execution<'_>) -> Result<Outcome> {
        Ok(Outcome::Follow(run.own_action(&work.id)?, work.cursor))
    }
}
