//! `project_list`

use super::{NO_PROJECTS, prelude::*};

/// List the projects that the owner has registered, with each one's permission mode.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProjectList {}

impl Tool for ProjectList {
    const SPEC: Spec = Spec {
        name: "project_list",
        title: "List projects",
        nature: Nature::Lists,
        set: ToolSet::Minimal,
    };
    type Work = ();

    fn summary(&self) -> String {
        String::new()
    }

    fn plan(self, _: &mut Planner<'_>) -> Result<()> {
        Ok(())
    }

    fn execute((): (), run: &Execution<'_>) -> Result<Outcome> {
        let projects = run.caller.visible_projects();
        let lines: Vec<_> =
            projects.map(|project| format!("{} ({} mode)", project.name, project.mode)).collect();
        Ok(if lines.is_empty() { NO_PROJECTS.to_owned() } else { lines.join("\n") }.into())
    }
}
