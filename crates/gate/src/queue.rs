//! The approval queue: how a request enters it, and each way in which it leaves.

use std::{
    collections::HashSet,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use deskgate_api::{
    Approval, Decision, Error, Grant, HOUR, MINUTE, Millis, Picked, Result, Rule, SECOND, Span,
    bail, error,
    limits::{PENDING_BYTES_PER_CLIENT, PENDING_PER_CLIENT},
    shorten, visible_line,
};
use deskgate_platform::random_id;
use deskgate_policy::{Effect, Permit, Standing, Verdict};
use deskgate_store::{ActionRow, Stage};
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use crate::{
    Nature, Reply,
    action::{Action, Offered, Pending, State, StoredResult},
    card,
    core::Core,
    execution::{Execution, contained, record},
    planner::Planner,
    tool::Work,
    tools,
};

pub(crate) struct Request {
    pub effects: Vec<Effect>,
    /// An error when planning failed on a file that the client may not read unasked.
    pub work: Result<Box<dyn Work>>,
    pub arguments: Value,
    pub purpose: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct StoredPlan {
    pending: Arc<Pending>,
    work: Result<Box<RawValue>>,
    /// For planning again after a neighbouring edit.
    arguments: Value,
}

impl StoredPlan {
    fn write(card: Approval, rules: Offered, request: Request) -> Result<(Arc<Pending>, String)> {
        let Request { effects, work, arguments, .. } = request;
        let work = match work {
            Ok(work) => Ok(work.store().map_err(unstorable)?),
            Err(error) => Err(error),
        };
        let stored_bytes = work.as_ref().map_or_default(|work| work.get().len());
        let pending = Arc::new(Pending { card, effects, rules, stored_bytes });
        let detail = serde_json::to_string(&Self { pending: pending.clone(), work, arguments });
        Ok((pending, detail.map_err(unstorable)?))
    }

    fn read(core: &Core, action: &Action) -> Result<Self> {
        let stored = core.store.action(&action.id)?.map(|row| row.detail).unwrap_or_default();
        serde_json::from_str(&stored).map_err(unstorable)
    }
}

pub(crate) fn enter(
    core: &Arc<Core>,
    action: &Arc<Action>,
    standing: Standing<'_>,
    request: Request,
) -> Result<()> {
    let lifetime = Millis::from(core.config().settings.approval_seconds) * SECOND;
    let (card, rules) = card::draw(core, action, standing, &request, lifetime);
    let (pending, detail) = StoredPlan::write(card, rules, request)?;
    {
        let _deciding = core.deciding.lock();
        let own =
            waiting(core).into_iter().filter(|(other, _)| other.client_id == action.client_id);
        let sizes: Vec<_> = own.map(|(_, other)| other.stored_bytes).collect();
        if sizes.len() >= PENDING_PER_CLIENT
            || sizes.iter().sum::<usize>() + pending.stored_bytes > PENDING_BYTES_PER_CLIENT
        {
            bail!(
                Busy,
                "{} requests wait for the owner already, and the limit is {PENDING_PER_CLIENT} or 256 MiB. Let them be decided first.",
                sizes.len()
            );
        }
        core.store.put_action(&action.row(Stage::Pending, detail, core.now()))?;
        core.log(action, None, "pending");
        action.state.send_replace(State::Pending(pending));
    }
    core.revision.send_modify(|revision| revision.queue += 1);
    if let Some(serving) = core.serving.get().filter(|_| !is_attended(core)) {
        (serving.summon)();
    }
    Ok(())
}

/// Puts a stored request back in the queue after a restart.
pub(crate) fn restore(action: &Action, row: &ActionRow) -> Result<()> {
    let plan: StoredPlan = serde_json::from_str(&row.detail).map_err(unstorable)?;
    action.state.send_replace(State::Pending(plan.pending));
    Ok(())
}

pub(crate) fn is_attended(core: &Core) -> bool {
    core.attendants.iter().any(|count| count.load(Ordering::Relaxed) > 0)
}

/// The queue, oldest first.
pub(crate) fn waiting(core: &Core) -> Vec<(Arc<Action>, Arc<Pending>)> {
    core.actions
        .all()
        .into_iter()
        .filter_map(|action| action.pending().map(|pending| (action, pending)))
        .collect()
}

/// Gives the error of work that was allowed and then failed at once.
pub(crate) fn decide(
    core: &Arc<Core>,
    id: &str,
    decision: Decision,
    actor: &str,
) -> Result<Option<String>> {
    review(core);
    let deciding = core.deciding.lock();
    let Some((action, pending)) = waiting(core).into_iter().find(|(action, _)| action.id == id)
    else {
        bail!(NotFound, "No request {id} is waiting. It may have been decided or have expired.");
    };
    let (span, picked) = match decision {
        Decision::Allow { span, picked } => (span, picked),
        Decision::Deny { reason } => {
            let reason = reason.as_deref().unwrap_or_default().trim();
            let mut denial = Reply::from(match reason {
                "" => error!(
                    Denied,
                    "The owner said no. Ask them what they want instead of trying again."
                ),
                _ => error!(Denied, "The owner said no: {}", shorten(reason, 4000)),
            });
            denial.for_log.detail = reason.to_owned();
            return close(core, &action, denial, Some(actor)).map(|()| None);
        }
    };
    let (rules, outcome) = match span {
        Span::Once => (Vec::new(), "allowed once"),
        Span::Hour if !pending.rules.exact.is_empty() => {
            (pending.rules.exact.clone(), "allowed for an hour")
        }
        Span::Always if !pending.rules.exact.is_empty() => {
            (pending.rules.exact.clone(), "allowed always")
        }
        Span::AlwaysByPrefix if !pending.rules.by_prefix.is_empty() => {
            (pending.rules.by_prefix.clone(), "allowed always")
        }
        Span::AllEditsForHour if pending.card.offers_all_edits => {
            (vec![Rule::Edit { path: String::new() }], "all edits allowed for an hour")
        }
        _ if !pending.rules.exact.is_empty() => bail!(
            InvalidArgument,
            "This request does not offer that kind of grant. Allow it once, for an hour or always."
        ),
        _ => bail!(
            InvalidArgument,
            "That cannot be saved as a grant for this request. Allow it once."
        ),
    };
    let choices: std::collections::HashSet<_> = pending.card.choices.iter().collect();
    if picked.only.iter().flatten().any(|file| !choices.contains(file)) {
        bail!(InvalidArgument, "That is not among the files that this request lets you pick.");
    }
    match (&picked.folder, pending.card.needs_folder) {
        (None, true) => {
            bail!(InvalidArgument, "This request needs a folder. Pick one, or pass --folder.")
        }
        (Some(folder), true) => {
            _ = crate::owner::projects::check_folder(core, &core.config(), folder)?
        }
        (Some(_), false) => bail!(InvalidArgument, "This request takes no folder."),
        (None, false) => {}
    }
    let permit =
        deskgate_policy::approve(core.caller(&action)?.standing(core.now()), &pending.effects)?;
    save_grants(core, &action, rules, span)?;
    release(core, &action, permit, picked, Some((actor, outcome)))?;
    drop(deciding);
    review(core);
    let state = action.state.borrow().clone();
    Ok(match state {
        State::Done(reply) if reply.code.is_some() => Some(visible_line(&reply.text)),
        _ => None,
    })
}

/// Takes a request back for its client, and tells whether it was still in the queue.
pub(crate) fn withdraw(core: &Core, action: &Action) -> Result<bool> {
    let _deciding = core.deciding.lock();
    match action.pending() {
        Some(_) => {
            close(core, action, error!(Cancelled, "The request was withdrawn before it ran."), None)
                .map(|()| true)
        }
        None => Ok(false),
    }
}

/// Judges each waiting request again, since time or a change by the owner may have settled it.
pub(crate) fn review(core: &Arc<Core>) {
    let _deciding = core.deciding.lock();
    let now = core.now();
    for (action, _) in waiting(core) {
        // Running one request can replan or close the next.
        let Some(pending) = action.pending() else { continue };
        let verdict = core
            .caller(&action)
            .map(|caller| deskgate_policy::decide(caller.standing(now), &pending.effects));
        let settled = match verdict {
            // A clock that was set back must not stretch the wait.
            _ if !(pending.card.created_at - MINUTE..pending.card.expires_at).contains(&now) => {
                let expired = error!(
                    Expired,
                    "The owner did not answer in time, so nothing ran. Ask them, then call again."
                );
                close(core, &action, expired, None)
            }
            _ if core.config().settings.paused => close(
                core,
                &action,
                error!(Refused, "The owner paused all access, so nothing ran."),
                None,
            ),
            Err(refusal) | Ok(Verdict::Refuse(refusal)) => close(core, &action, refusal, None),
            Ok(Verdict::Allow(permit)) if core.serving.get().is_some() => {
                release(core, &action, permit, Picked::default(), None)
            }
            Ok(_) => Ok(()),
        };
        if let Err(error) = settled {
            deskgate_platform::warn!("{} could not leave the queue: {error}", action.id);
        }
    }
}

/// Expires requests on time. It sleeps for as long as the queue is empty.
pub(crate) async fn expire(core: Arc<Core>) {
    let mut revision = core.revision.subscribe();
    loop {
        let seen = *revision.borrow();
        // Reading the configuration ends a `full` mode whose time is up.
        let modes =
            core.config().projects.iter().filter_map(|project| Some(project.full_until?.at)).min();
        let next =
            waiting(&core).iter().map(|(_, pending)| pending.card.expires_at).chain(modes).min();
        // The cap notices a clock that jumped or a computer that slept.
        let delay = next
            .map(|next| Duration::from_millis((next - core.now()).clamp(50, 5 * SECOND) as u64));
        let changed = async {
            _ = revision.wait_for(|now| (now.queue, now.config) != (seen.queue, seen.config)).await
        };
        if tokio::time::timeout(delay.unwrap_or(Duration::MAX), changed).await.is_err() {
            let core = core.clone();
            _ = tokio::task::spawn_blocking(move || review(&core)).await;
        }
    }
}

/// Ends a request without running it. The caller holds `deciding`.
fn close(core: &Core, action: &Action, why: impl Into<Reply>, actor: Option<&str>) -> Result<()> {
    let reply: Reply = why.into();
    let detail = serde_json::to_string(&StoredResult::Reply(reply.clone())).map_err(unstorable)?;
    core.store.put_action_durably(&action.row(Stage::Done, detail, core.now()))?;
    core.log_with(action, actor, reply.outcome(), &reply.for_log.detail);
    action.mark_ended(core.now());
    action.state.send_replace(State::Done(reply));
    core.revision.send_modify(|revision| revision.queue += 1);
    Ok(())
}

/// Runs the stored plan, once. The caller holds `deciding`.
fn release(
    core: &Arc<Core>,
    action: &Arc<Action>,
    permit: Permit,
    picked: Picked,
    decision: Option<(&str, &str)>,
) -> Result<()> {
    let Some(serving) = core.serving.get() else {
        bail!(Unavailable, "No server is running to carry this out. Start Deskgate first.");
    };
    let tool = tools::find(&action.tool)?;
    let plan = StoredPlan::read(core, action)?;
    core.store.put_action_durably(&action.row(Stage::Running, String::new(), core.now()))?;
    decision.inspect(|(actor, decision)| core.log(action, Some(actor), decision));
    action.state.send_replace(State::Working);
    core.revision.send_modify(|revision| revision.queue += 1);

    let StoredPlan { pending: released, work, .. } = plan;
    let (nature, own_core, own_action) = (tool.spec.nature, core.clone(), action.clone());
    let run = move || {
        let (core, action) = (&own_core, &own_action);
        let execute = || {
            let _one_edit_at_a_time = core.lock_edits(action, nature);
            let caller = core.caller(action)?;
            let root = caller.project().map(|project| core.root(project)).transpose()?;
            let work = (tool.revive)(&work?).map_err(unstorable)?;
            Execution {
                permit,
                core,
                action,
                caller: &caller,
                root: root.as_ref(),
                picked,
                is_step: false,
            }
            .run(work, nature)
        };
        record(core, action, nature, contained(execute));
    };
    // Running an edit here puts it before whatever the owner allows next.
    if tool.is_slow || nature != Nature::Edits {
        serving.runtime.spawn_blocking(run);
    } else {
        let _runtime = serving.runtime.enter();
        run();
    }

    let written: HashSet<_> = released.effects.iter().filter_map(Effect::written).collect();
    for (other, pending) in waiting(core) {
        let same_file =
            pending.effects.iter().filter_map(Effect::written).any(|path| written.contains(path));
        if same_file && other.project_id == action.project_id && replan(core, &other).is_err() {
            let stale = error!(
                Stale,
                "Another change reached the file first. Read it again, then repeat the edit."
            );
            close(core, &other, stale, None)?;
        }
    }
    Ok(())
}

/// Moves a waiting edit onto the file as a neighbouring edit left it, if it still adds and removes
/// the very lines that its card shows. The caller holds `deciding`.
fn replan(core: &Core, action: &Action) -> Result<()> {
    let StoredPlan { pending: old, arguments, .. } = StoredPlan::read(core, action)?;
    let caller = core.caller(action)?;
    let root = caller.project().map(|project| core.root(project)).transpose()?;
    let standing = caller.standing(core.now());
    let mut planner = Planner::new(core, standing, root.as_ref());
    let work = (tools::find(&action.tool)?.parse)(&arguments)?.plan(&mut planner)?;
    let same_effects =
        planner.effects.iter().collect::<HashSet<_>>().is_subset(&old.effects.iter().collect());
    let request =
        Request { effects: old.effects.clone(), work: Ok(work), arguments, purpose: None };
    let previews = card::draw(core, action, standing, &request, 0).0.previews;
    if !same_effects || !card::changed_lines(&previews).eq(card::changed_lines(&old.card.previews))
    {
        bail!(Stale, "It would change other lines now.");
    }
    let (pending, detail) =
        StoredPlan::write(Approval { previews, ..old.card.clone() }, old.rules.clone(), request)?;
    core.store.put_action(&action.row(Stage::Pending, detail, core.now()))?;
    action.state.send_replace(State::Pending(pending));
    Ok(())
}

fn save_grants(core: &Core, action: &Action, rules: Vec<Rule>, span: Span) -> Result<()> {
    let Some(project_id) = action.project_id.as_ref().filter(|_| !rules.is_empty()) else {
        return Ok(());
    };
    let now = core.now();
    let grant = |rule| Grant {
        id: random_id("grant"),
        client_id: action.client_id.clone(),
        project_id: project_id.clone(),
        rule,
        created_at: now,
        expires_at: (!matches!(span, Span::Always | Span::AlwaysByPrefix)).then_some(now + HOUR),
    };
    let caller = core.caller(action)?;
    let allowed: Vec<_> =
        rules.iter().map(|rule| format!("{} may {rule}", caller.client().name)).collect();
    core.configure(|_| core.store.add_grants(&rules.into_iter().map(grant).collect::<Vec<_>>()))?;
    let project = caller.project().map(|project| &*project.name);
    allowed.iter().for_each(|line| core.log_owner("grant", project, line));
    Ok(())
}

fn unstorable(error: serde_json::Error) -> Error {
    error!(
        Internal,
        "The stored request cannot be used ({error}). Deny it, and have it sent again."
    )
}
