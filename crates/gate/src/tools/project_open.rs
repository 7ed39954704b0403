//! `project_open`

use super::prelude::*;
use crate::overview;

/// Start here. One reply gives a project's layout, languages, git state, check commands and its
/// instructions for agents (AGENTS.md or CLAUDE.md).
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProjectOpen {}

impl Tool for ProjectOpen {
    const SPEC: Spec = Spec {
        name: "project_open",
        title: "Open a project",
        nature: Nature::Reads,
        set: ToolSet::Minimal,
    };
    type Work = ();

    fn summary(&self) -> String {
        String::new()
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<()> {
        planner.reading(".").map(drop)
    }

    fn execute((): (), run: &Execution<'_>) -> Result<Outcome> {
        Ok(overview::describe(run.core, run.project()?, run.root()?).into())
    }
}
