//! `code_definition`

use deskgate_code::Target;

use super::{
    prelude::*,
    targeting::{located, summary, targeted},
};

targeted! {
    /// Find where a symbol is declared, with its signature, docs and type.
    pub struct CodeDefinition {
        /// Also list what overrides or extends it.
        #[serde(default)]
        implementations: bool,
    }
}

impl Tool for CodeDefinition {
    const SPEC: Spec = Spec {
        name: "code_definition",
        title: "Find a definition",
        nature: Nature::Reads,
        set: ToolSet::Standard,
    };
    type Work = (Target, Self);

    fn summary(&self) -> String {
        summary(self.target())
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Self::Work> {
        Ok((located(planner, self.target())?, self))
    }

    fn execute((target, call): Self::Work, run: &Execution<'_>) -> Result<Outcome> {
        run.with_code(|view| view.definition(&target, call.implementations)).map(Outcome::from)
    }
}
