//! The one way in which a decision comes through a client: the owner has allowed that client to
//! put a request to its user, for one answer that saves no grant.

use std::{sync::Arc, time::Duration};

use deskgate_api::{Decision, Result, Span, bail, limits::DEFAULT_WAIT_SECONDS};
use deskgate_changes::History;
use deskgate_files::{Place, guard};
use deskgate_platform::random_token;
use deskgate_policy::Effect;

use crate::{
    Reply, Requester,
    action::{Action, Pending},
    card,
    core::Caller,
    queue,
    report::report,
};

/// A client's form has to show the whole request.
const MOST_BYTES: usize = 16 * 1024;

/// What a client should ask its user. The ticket is good for one answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Question {
    pub message: String,
    pub ticket: String,
}

pub enum Answer {
    Allow,
    Deny(Option<String>),
    /// The user closed the form, so the request goes on waiting.
    None,
}

pub(crate) fn check_allowed(caller: &Caller) -> Result<()> {
    if !caller.client().relays {
        bail!(
            Refused,
            "The owner has not let this client relay decisions. They decide in Deskgate; call action_status."
        );
    }
    Ok(())
}

pub(crate) fn ask(action: &Action, pending: &Pending) -> Result<Question> {
    // The card of such a request shows the very thing that the client may not see yet.
    let guarded = |effect: &Effect| {
        matches!(
            effect,
            Effect::Read { secret: true, .. }
                | Effect::ReadOutside { .. }
                | Effect::WriteOutside { .. }
                | Effect::Uncertain
                | Effect::SetAside { .. }
                | Effect::AddProject
                | Effect::Screen { .. }
        )
    };
    let message = pending.card.in_words();
    // An undo reads nothing, and its card can still show such a file.
    let is_private =
        |path: &str| guard::is_secret(path) || History::is_git_data(&Place::from_text(path));
    let shows_private = card::diffs(&pending.card.previews).any(|diff| is_private(&diff.path));
    if pending.effects.iter().any(guarded) || shows_private || message.len() > MOST_BYTES {
        bail!(
            Refused,
            "This request can be decided only in Deskgate itself. Tell the owner, then call action_status."
        );
    }
    let ticket = random_token(&format!("{}.", action.id));
    action.swap_ticket(Some(ticket.clone()));
    Ok(Question { message, ticket })
}

impl Requester {
    /// Passes on the user's answer to a [`Question`], and waits for the request's result.
    pub async fn answer(&self, ticket: &str, answer: Answer) -> Reply {
        let (this, ticket) = (self.clone(), ticket.to_owned());
        let wait = Duration::from_secs(if matches!(answer, Answer::None) {
            0
        } else {
            DEFAULT_WAIT_SECONDS
        });
        match tokio::task::spawn_blocking(move || this.relay(&ticket, answer)).await {
            Ok(Ok(action)) => report(&self.core, action, wait).await,
            Ok(Err(error)) => error.into(),
            Err(_) => deskgate_api::error!(
                Internal,
                "Deskgate failed on this answer. Its log has the details."
            )
            .into(),
        }
    }

    fn relay(&self, ticket: &str, answer: Answer) -> Result<Arc<Action>> {
        let caller = self.caller()?;
        check_allowed(&caller)?;
        let action = self.core.actions.find(
            &self.core,
            self.client_id(),
            ticket.split('.').next().unwrap_or_default(),
        )?;
        if action.swap_ticket(None).is_none_or(|issued| issued != ticket) {
            bail!(
                Conflict,
                "That question was not asked, or was answered already. Call action_status."
            );
        }
        let decision = match answer {
            Answer::Allow => Decision::allow(Span::Once),
            Answer::Deny(reason) => Decision::Deny { reason },
            Answer::None => return Ok(action),
        };
        if action.pending().is_some() {
            queue::decide(
                &self.core,
                &action.id,
                decision,
                &format!("user of {}", caller.client().name),
            )?;
            self.core.enforce();
        }
        Ok(action)
    }
}
