//! `code_diagnostics`

use deskgate_code::Language;

use super::prelude::*;

/// List errors and warnings from a language server, or else syntax errors.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CodeDiagnostics {
    /// A file or folder. Default: the files that have changed, and their importers.
    path: Option<String>,
}

impl Tool for CodeDiagnostics {
    const SPEC: Spec = Spec {
        name: "code_diagnostics",
        title: "Check for errors",
        nature: Nature::Reads,
        set: ToolSet::Standard,
    };
    type Work = Option<String>;

    fn summary(&self) -> String {
        self.path.clone().unwrap_or_default()
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Self::Work> {
        self.path.map(|path| planner.inside(&path)).transpose()
    }

    fn execute(path: Self::Work, run: &Execution<'_>) -> Result<Outcome> {
        let and_importers = path.is_none();
        let paths = match path {
            Some(path) => vec![path],
            None => {
                let changed =
                    run.core.changes(run.project()?, run.root()?, "", None)?.files.into_iter();
                changed.map(|(path, _)| path).filter(|path| Language::of(path).is_some()).collect()
            }
        };
        if paths.is_empty() {
            return Ok("No source file has changed. Give path to check others.".to_owned().into());
        }
        run.with_code(|view| view.diagnostics(&paths, and_importers)).map(Outcome::from)
    }
}
