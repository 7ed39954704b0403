//! `frontend_inspect`

use deskgate_api::Scope;
use deskgate_frontend::Pointer;
use deskgate_policy::Effect;

use super::prelude::*;

/// Learn why an element looks as it does: box, styles, contrast, and the CSS rules that win or are
/// overridden, with their file and line.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FrontendInspect {
    /// From frontend_session_start.
    id: String,
    element: Option<String>,
    /// With y, a point in CSS pixels instead.
    x: Option<f64>,
    y: Option<f64>,
}

impl Tool for FrontendInspect {
    const SPEC: Spec = Spec {
        name: "frontend_inspect",
        title: "Inspect an element",
        nature: Nature::Inspects,
        set: ToolSet::Standard,
    };
    type Work = (String, Pointer);

    fn summary(&self) -> String {
        format!("{} {}", self.id, self.element.as_deref().unwrap_or("a point"))
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Self::Work> {
        planner.declare(Effect::Use { scope: Scope::Read })?;
        Ok((self.id, Pointer::new(self.element, self.x, self.y)?))
    }

    fn execute((id, pointer): Self::Work, run: &Execution<'_>) -> Result<Outcome> {
        run.session(&id)?
            .with_page(run, |page| page.inspect(&pointer, &|name| run.sources(name)))
            .map(Outcome::Reply)
    }
}
