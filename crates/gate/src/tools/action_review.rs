//! `action_review`

use super::prelude::*;
use crate::{Reply, relay};

/// Put a pending request to the user in a form of this client, for a one-time decision. Works only
/// if the owner has allowed that for this client.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ActionReview {
    id: String,
}

impl Tool for ActionReview {
    const SPEC: Spec = Spec {
        name: "action_review",
        title: "Review a request",
        nature: Nature::Steers,
        set: ToolSet::Full,
    };
    type Work = String;

    fn summary(&self) -> String {
        self.id.clone()
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<String> {
        planner.own_action(&self.id)
    }

    fn execute(id: String, run: &Execution<'_>) -> Result<Outcome> {
        relay::check_allowed(run.caller)?;
        let action = run.own_action(&id)?;
        let Some(pending) = action.pending() else { return Ok(Outcome::Follow(action, None)) };
        let unasked = deskgate_api::error!(
            Unavailable,
            "This connection cannot show a form. The owner decides in Deskgate; call action_status."
        );
        let mut reply = Reply { question: Some(relay::ask(&action, &pending)?), ..unasked.into() };
        reply.for_log.outcome = Some("offered");
        Ok(Outcome::Reply(reply))
    }
}
