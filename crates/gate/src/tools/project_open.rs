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
        let project = run.project()?;
        Ok(overview::describe(project, run.root()?, &run.core.workspaces.get(&project.id).files)
            .into())
    }
}
