//! Takes a parsed call through plan and decide, and on to execution or the queue.

use std::{borrow::Cow, sync::Arc, time::Duration};

use deskgate_api::{Result, Scope};
use deskgate_policy::{Effect, Standing, Verdict, decide};

use crate::{
    Nature,
    action::{Action, State},
    core::Core,
    execution::{Execution, contained, record},
    planner::Planner,
    queue::{self, Request},
    tool::{Call, Outcome},
};

pub(crate) struct Parsed {
    pub action: Arc<Action>,
    pub nature: Nature,
    pub call: Box<dyn Call>,
    pub arguments: serde_json::Value,
    pub purpose: Option<String>,
    pub wait: Duration,
    /// The scopes of this connection or token, when they are fewer than the client's.
    pub scopes: Option<Vec<Scope>>,
    pub tools: deskgate_api::ToolSet,
}

/// Blocks until the call is done, queued, has become a job or has joined an earlier one, and leaves that in its action.
pub(crate) fn start(core: &Arc<Core>, parsed: Parsed, may_join: bool) {
    let (action, nature) = (parsed.action.clone(), parsed.nature);
    let state =
        match contained(|| if may_join { core.actions.claim(core, &action) } else { Ok(None) }) {
            Ok(None) => None,
            Ok(Some(first)) => {
                core.log(&first, None, "joined");
                Some(State::Repeats(first))
            }
            // It is not recorded, since its key belongs to another call.
            Err(error) => {
                core.log(&action, None, &error.code.to_string());
                Some(State::Done(error.into()))
            }
        };
    if let Some(state) = state {
        action.state.send_replace(state);
    } else if let Some(outcome) = contained(|| advance(core, parsed)).transpose() {
        record(core, &action, nature, outcome);
    }
}

/// `None` when the call now waits for the owner.
fn advance(core: &Arc<Core>, parsed: Parsed) -> Result<Option<Outcome>> {
    let Parsed { action, nature, call, arguments, purpose, wait, scopes, tools } = parsed;
    let caller = core.caller(&action)?;
    let mut client = Cow::Borrowed(caller.client());
    if let Some(scopes) = scopes {
        client.to_mut().scopes.retain(|scope| scopes.contains(scope));
    }
    if client.tools != tools {
        client.to_mut().tools = tools;
    }
    let standing = Standing { client: &client, ..caller.standing(core.now()) };
    let root = caller.project().map(|project| core.root(project)).transpose()?;

    let one_edit_at_a_time = core.lock_edits(&action, nature);
    let mut planner = Planner::new(core, standing, root.as_ref());
    (planner.purpose, planner.wait) = (purpose.clone(), wait);
    if let Some(scope) = nature.scope() {
        planner.declare(Effect::Use { scope })?;
    }
    let work = match call.plan(&mut planner) {
        Err(error) if !planner.saw_guarded => return Err(error),
        work => work,
    };

    let effects = planner.effects;
    match decide(standing, &effects) {
        Verdict::Refuse(refusal) => Err(refusal),
        Verdict::Ask => {
            drop(one_edit_at_a_time);
            if let Some(first) = core.actions.claim(core, &action)? {
                return Ok(Some(Outcome::Follow(first, None)));
            }
            queue::enter(core, &action, standing, Request { effects, work, arguments, purpose })
                .map(|()| None)
        }
        Verdict::Allow(permit) => {
            let run = Execution {
                permit,
                core,
                action: &action,
                caller: &caller,
                root: root.as_ref(),
                picked: Default::default(),
                is_step: false,
            };
            run.run(work?, nature).map(Some)
        }
    }
}
