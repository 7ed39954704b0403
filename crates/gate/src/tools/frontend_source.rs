//! `frontend_source`

use deskgate_api::Scope;
use deskgate_frontend::Pointer;
use deskgate_policy::Effect;

use super::prelude::*;

/// Get the file, line and components that made an element, in React, Vue or Svelte.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FrontendSource {
    /// From frontend_session_start.
    id: String,
    element: Option<String>,
    /// With y, a point in CSS pixels instead.
    x: Option<f64>,
    y: Option<f64>,
}

impl Tool for FrontendSource {
    const SPEC: Spec = Spec {
        name: "frontend_source",
        title: "Find an element's source",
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
            .with_page(run, |page| page.source(&pointer, &|name| run.sources(name)))
            .map(Outcome::Reply)
    }
}
