//! `code_reindex`

use super::prelude::*;

/// Throw the project's index away, build it again and restart its language servers. They keep
/// themselves current, so this is rarely needed.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CodeReindex {}

impl Tool for CodeReindex {
    const SPEC: Spec = Spec {
        name: "code_reindex",
        title: "Rebuild the index",
        nature: Nature::Reads,
        set: ToolSet::Full,
    };
    type Work = ();

    fn summary(&self) -> String {
        String::new()
    }

    fn plan(self, _: &mut Planner<'_>) -> Result<Self::Work> {
        Ok(())
    }

    fn execute((): Self::Work, run: &Execution<'_>) -> Result<Outcome> {
        let (project, root) = (run.project()?, run.root()?);
        let workspace = run.core.workspaces.get(&project.id);
        workspace.sketches.clear();
        workspace.code.clear();
        workspace.stop_servers();
        Ok(run.core.index_state(project, root, true).to_string().into())
    }
}
