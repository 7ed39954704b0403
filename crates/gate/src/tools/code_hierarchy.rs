//! `code_hierarchy`

use deskgate_code::{Direction, Relation, Target};

use super::{
    prelude::*,
    targeting::{located, summary, targeted},
};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Calls,
    Types,
    Imports,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Way {
    Incoming,
    Outgoing,
}

targeted! {
    /// Show calls, types or imports as a tree. For imports, path alone is enough.
    pub struct CodeHierarchy {
        /// Default calls.
        kind: Option<Kind>,
        /// incoming (default) for callers, subtypes or importers.
        direction: Option<Way>,
        /// Default 2, at most 6.
        depth: Option<usize>,
    }
}

impl Tool for CodeHierarchy {
    const SPEC: Spec = Spec {
        name: "code_hierarchy",
        title: "Show a hierarchy",
        nature: Nature::Reads,
        set: ToolSet::Full,
    };
    type Work = (Target, Self);

    fn summary(&self) -> String {
        summary(self.target())
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Self::Work> {
        Ok((located(planner, self.target())?, self))
    }

    fn execute((target, call): Self::Work, run: &Execution<'_>) -> Result<Outcome> {
        let relation = match call.kind {
            None | Some(Kind::Calls) => Relation::Calls,
            Some(Kind::Types) => Relation::Types,
            Some(Kind::Imports) => Relation::Imports,
        };
        let direction = match call.direction {
            None | Some(Way::Incoming) => Direction::Incoming,
            Some(Way::Outgoing) => Direction::Outgoing,
        };
        let depth = call.depth.unwrap_or(2).clamp(1, 6);
        run.with_code(|view| view.hierarchy(&target, relation, direction, depth)).map(Outcome::from)
    }
}
