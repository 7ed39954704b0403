//! `code_overview`

use super::prelude::*;

/// Survey a project's code: languages, entry points, areas and their dependencies, and the most
/// used symbols.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CodeOverview {
    /// A folder. Default: the whole project.
    path: Option<String>,
}

impl Tool for CodeOverview {
    const SPEC: Spec = Spec {
        name: "code_overview",
        title: "Survey the code",
        nature: Nature::Reads,
        set: ToolSet::Standard,
    };
    type Work = String;

    fn summary(&self) -> String {
        self.path.clone().unwrap_or_default()
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Self::Work> {
        planner.inside(self.path.as_deref().unwrap_or("."))
    }

    fn execute(below: Self::Work, run: &Execution<'_>) -> Result<Outcome> {
        let overview = run.with_code(|view| Ok(view.overview(&below)))?;
        Ok(format!("{}{overview}", run.core.index_state(run.project()?, run.root()?, false)).into())
    }
}
