//! Decides whether a plan runs, asks or is refused.
//!
//! Everything here is a pure function of the client, the project, the grants, the effects and the
//! time. Only this crate can make a [`Permit`], and nothing executes without one.

mod effect;
mod prefix;
mod rules;

use deskgate_api::{Client, Commands, Error, Grant, Millis, Mode, Project, error};
pub use effect::{Effect, Run};
pub use rules::{prefix_rules_for, rules_for};

/// Everything that a decision depends on, besides the effects.
#[derive(Clone, Copy)]
pub struct Standing<'a> {
    pub client: &'a Client,
    pub project: Option<&'a Project>,
    pub grants: &'a [Grant],
    pub now: Millis,
}

#[derive(Debug)]
pub enum Verdict {
    Allow(Permit),
    Ask,
    Refuse(Error),
}

/// Proof that a plan may run.
#[derive(Clone, Debug)]
pub struct Permit {
    /// The ids of the grants that it rests on.
    grants: Vec<String>,
    approved: bool,
}

impl Permit {
    pub fn by_owner(&self) -> bool {
        self.approved
    }

    /// Whether a saved grant stood in for the owner.
    pub fn by_grant(&self) -> bool {
        !self.approved && !self.grants.is_empty()
    }

    pub fn grants(&self) -> &[String] {
        &self.grants
    }
}

/// The strictest answer among the effects wins.
pub fn decide(standing: Standing<'_>, effects: &[Effect]) -> Verdict {
    match asking(standing, effects).map(|asking| rules::used(standing, &asking)) {
        Err(refusal) => Verdict::Refuse(refusal),
        Ok((grants, true)) => Verdict::Allow(Permit { grants, approved: false }),
        Ok(_) => Verdict::Ask,
    }
}

/// Turns the owner's yes into a permit. It answers what asks, and never what is refused: the mode
/// may have been tightened while the request waited.
pub fn approve(standing: Standing<'_>, effects: &[Effect]) -> Result<Permit, Error> {
    asking(standing, effects)
        .map(|asking| Permit { grants: rules::used(standing, &asking).0, approved: true })
}

/// Whether commands are still open to this client in this project, if only by asking.
pub fn may_run(standing: Standing<'_>) -> bool {
    asking(standing, &[Effect::Run(Run::default())]).is_ok()
}

/// The effects that need the owner or a grant.
fn asking<'e>(standing: Standing<'_>, effects: &'e [Effect]) -> Result<Vec<&'e Effect>, Error> {
    let Standing { client, project, .. } = standing;
    if client.revoked {
        return Err(error!(
            Unauthorized,
            "The owner revoked this client. Ask them to add it again."
        ));
    }
    if project.is_some_and(|project| !client.sees(&project.id)) {
        return Err(error!(Refused, "This client may not use that project. Call project_list."));
    }
    let mut asking = Vec::new();
    for effect in effects {
        let scope = effect.scope();
        if !client.scopes.contains(&scope) {
            let meaning = scope.meaning();
            return Err(error!(
                Refused,
                "This client may not {meaning}. The owner can give it the `{scope}` scope."
            ));
        }
        if asks(project, effect)? {
            asking.push(effect);
        }
    }
    Ok(asking)
}

/// The table of modes.
fn asks(project: Option<&Project>, effect: &Effect) -> Result<bool, Error> {
    let Some(Project { name, mode, commands, .. }) = project else {
        return match effect {
            Effect::Use { .. } => Ok(false),
            Effect::AddProject | Effect::ManageProjects => Ok(true),
            _ => Err(error!(Refused, "This needs a project. Call project_list.")),
        };
    };
    let refusal = || {
        let meaning = mode.meaning();
        error!(Refused, "{name} is in {mode} mode: {meaning}. Only the owner can change that.")
    };
    let changes_nothing = matches!(mode, Mode::ReadOnly | Mode::Handoff);
    match effect {
        Effect::Use { .. } => Ok(false),
        Effect::AddProject | Effect::ManageProjects => Ok(true),
        Effect::Uncertain | Effect::SetAside { .. } => Ok(true),
        Effect::Read { secret, .. } => Ok(*secret),
        Effect::ReadOutside { secret, .. } => Ok(*secret || *mode != Mode::Full),
        Effect::Write { path, secret, protected } => match mode {
            Mode::ReadOnly => Err(refusal()),
            Mode::Handoff if !path.starts_with(".ai-bridge/") => Err(refusal()),
            Mode::Ask => Ok(true),
            Mode::Handoff | Mode::Edit | Mode::Project => Ok(*secret || *protected),
            Mode::Full => Ok(*secret),
        },
        Effect::Screen { .. } => Ok(*mode != Mode::Full),
        Effect::Browse { is_own: true, .. } => Ok(false),
        Effect::WriteOutside { .. }
        | Effect::Open
        | Effect::Browse { .. }
        | Effect::Interact
        | Effect::Run(_)
        | Effect::Network { .. }
        | Effect::Reach { .. }
            if changes_nothing =>
        {
            Err(refusal())
        }
        Effect::Interact => Ok(false),
        Effect::Network { .. } | Effect::Reach { .. } | Effect::Open | Effect::Browse { .. } => {
            Ok(*mode != Mode::Full)
        }
        Effect::WriteOutside { secret, .. } => Ok(*secret || *mode != Mode::Full),
        Effect::Run(run) => match (mode, commands) {
            (_, Commands::Off) => {
                Err(error!(Refused, "Commands are off in {name}. Only the owner can turn them on."))
            }
            (Mode::Full, _) | (Mode::Project, Commands::Unconfined) => Ok(false),
            (Mode::Project, _) => Ok(!run.sandboxed),
            _ => Ok(true),
        },
    }
}

#[cfg(test)]
mod tests;
