//! `frontend_session_stop`

use deskgate_api::Scope;
use deskgate_policy::Effect;

use super::prelude::*;

/// Close the managed browser, and end the dev server if it was started for that.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FrontendSessionStop {
    id: String,
}

impl Tool for FrontendSessionStop {
    const SPEC: Spec = Spec {
        name: "frontend_session_stop",
        title: "Close the page",
        nature: Nature::Steers,
        set: ToolSet::Standard,
    };
    type Work = String;

    fn summary(&self) -> String {
        self.id.clone()
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Self::Work> {
        planner.declare(Effect::Use { scope: Scope::Frontend }).map(|()| self.id)
    }

    fn execute(id: Self::Work, run: &Execution<'_>) -> Result<Outcome> {
        let id = run.session(&id)?.id.clone();
        run.core.sessions.stop(&id);
        Ok(format!("Closed {id}.").into())
    }
}
