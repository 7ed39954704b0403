//! `code_references`

use deskgate_code::Target;

use super::{
    prelude::*,
    targeting::{located, summary, targeted},
};

targeted! {
    /// List the uses of a symbol, by the symbol that holds them. Unlike text_search, it leaves out
    /// comments, strings and namesakes.
    pub struct CodeReferences {
        /// Default 100, at most 1000.
        max_results: Option<usize>,
        /// From a reply that was cut.
        cursor: Option<String>,
    }
}

impl Tool for CodeReferences {
    const SPEC: Spec = Spec {
        name: "code_references",
        title: "Find references",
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
        let Ok(skipped) = call.cursor.as_deref().map_or(Ok(0), str::parse) else {
            bail!(
                InvalidArgument,
                "cursor is not one that code_references gave. Copy it, or leave it out."
            );
        };
        let most = call.max_results.unwrap_or(100).clamp(1, 1000);
        run.with_code(|view| view.uses(&target, skipped, most)).map(Outcome::from)
    }
}
