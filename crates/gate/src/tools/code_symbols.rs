//! `code_symbols`

use super::prelude::*;

/// Find symbols by part of their name, the best first. With path alone, outline that file.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CodeSymbols {
    /// Such as `cart_total`, `CartTot` or `Cart.tot`.
    query: Option<String>,
    /// A file or folder.
    path: Option<String>,
    /// Default 30, at most 200.
    max_results: Option<usize>,
    /// Even in a long outline.
    #[serde(default)]
    signatures: bool,
}

impl Tool for CodeSymbols {
    const SPEC: Spec = Spec {
        name: "code_symbols",
        title: "Find symbols",
        nature: Nature::Reads,
        set: ToolSet::Standard,
    };
    type Work = (String, Self);

    fn summary(&self) -> String {
        self.query.clone().or(self.path.clone()).unwrap_or_default()
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Self::Work> {
        if self.query.is_none() && self.path.is_none() {
            bail!(InvalidArgument, "Give query, or the path of a file to outline.");
        }
        Ok((planner.inside(self.path.as_deref().unwrap_or("."))?, self))
    }

    fn execute((path, call): Self::Work, run: &Execution<'_>) -> Result<Outcome> {
        let most = call.max_results.unwrap_or(30).clamp(1, 200);
        let answer = run.with_code(|view| match &call.query {
            Some(query) => view.search_symbols(query, &path, most),
            None => view.outline(&path, call.signatures),
        });
        answer.map(Outcome::from)
    }
}
