//! `frontend_snapshot`

use deskgate_frontend::Wanted;

use super::prelude::*;

/// Get a picture of the page, its elements with ids such as e12, and any overflow, low contrast,
/// new console errors and failed requests.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FrontendSnapshot {
    /// From frontend_session_start.
    id: String,
    /// Only what is inside this one.
    element: Option<String>,
    /// Only elements with this text.
    text: Option<String>,
    /// Only what changed since the last snapshot.
    #[serde(default)]
    changes: bool,
    /// Default true.
    picture: Option<bool>,
}

impl Tool for FrontendSnapshot {
    const SPEC: Spec = Spec {
        name: "frontend_snapshot",
        title: "Look at the page",
        nature: Nature::Inspects,
        set: ToolSet::Standard,
    };
    type Work = Self;

    fn summary(&self) -> String {
        self.id.clone()
    }

    fn plan(self, _: &mut Planner<'_>) -> Result<Self::Work> {
        Ok(self)
    }

    fn execute(call: Self::Work, run: &Execution<'_>) -> Result<Outcome> {
        let Self { id, element, text, changes, picture } = call;
        let wanted = Wanted {
            element,
            text,
            only_changes: changes,
            without_picture: picture == Some(false),
        };
        run.session(&id)?.with_page(run, |page| page.snapshot(&wanted)).map(Outcome::Reply)
    }
}
