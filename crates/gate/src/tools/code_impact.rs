//! `code_impact`

use deskgate_code::Target;

use super::{
    prelude::*,
    targeting::{located, summary, targeted},
};

targeted! {
    /// List what depends on a symbol, or with path alone on a file, and the tests and commands that
    /// verify it.
    pub struct CodeImpact {}
}

impl Tool for CodeImpact {
    const SPEC: Spec = Spec {
        name: "code_impact",
        title: "Show what a change affects",
        nature: Nature::Reads,
        set: ToolSet::Standard,
    };
    type Work = Target;

    fn summary(&self) -> String {
        summary(self.target())
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Self::Work> {
        located(planner, self.target())
    }

    fn execute(target: Self::Work, run: &Execution<'_>) -> Result<Outcome> {
        let impact = run.with_code(|view| view.impact(&target))?;
        Ok(run.core.with_checks(run.project()?, run.root()?, impact).into())
    }
}
