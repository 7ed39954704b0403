//! `code_context`

use deskgate_code::Target;

use super::{
    prelude::*,
    targeting::{located, summary, targeted},
};

targeted! {
    /// Get a symbol's code, what it uses, its callers and its tests in one reply: enough to change it.
    pub struct CodeContext {}
}

impl Tool for CodeContext {
    const SPEC: Spec = Spec {
        name: "code_context",
        title: "Show a symbol in context",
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
        run.with_code(|view| view.context(&target)).map(Outcome::from)
    }
}
