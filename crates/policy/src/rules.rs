//! Which grants an effect can earn, and which effects a grant covers.

use std::{collections::BTreeSet, path::Path};

use deskgate_api::{Grant, Rule};

use crate::{Effect, Run, Standing, asking, prefix};

/// The rules that would let these effects run without asking, or `None` when one of them has to be
/// decided each time.
pub fn rules_for(standing: Standing<'_>, effects: &[Effect]) -> Option<Vec<Rule>> {
    let mut rules = Vec::new();
    for effect in asking(standing, effects).ok()? {
        if covering(standing, effect).is_none() && !rules.iter().any(|rule| covers(rule, effect)) {
            rules.push(rule_for(effect)?);
        }
    }
    Some(rules)
}

/// As [`rules_for`], with a prefix for each step of the command. `None` when one has none to offer.
pub fn prefix_rules_for(standing: Standing<'_>, effects: &[Effect]) -> Option<Vec<Rule>> {
    let mut rules = rules_for(standing, effects)?;
    rules.remove(rules.iter().position(|rule| matches!(rule, Rule::Command { .. }))?);
    let run = effects
        .iter()
        .find_map(|effect| if let Effect::Run(run) = effect { Some(run) } else { None })?;
    for step in run.steps.first().map(|_| &run.steps)? {
        let saved = in_force(standing).map(|grant| &grant.rule);
        if !saved.chain(&rules).any(|rule| prefix::covers(rule, run, step)) {
            rules.push(prefix::propose(run, step)?);
        }
    }
    Some(rules)
}

/// The ids of the grants that cover any of these effects, and whether they cover all.
pub(crate) fn used(standing: Standing<'_>, effects: &[&Effect]) -> (Vec<String>, bool) {
    let found: Vec<_> = effects.iter().filter_map(|effect| covering(standing, effect)).collect();
    let ids: BTreeSet<_> = found.iter().flatten().map(|grant| &grant.id).collect();
    (ids.into_iter().cloned().collect(), found.len() == effects.len())
}

/// One grant, or one for each step of a command.
fn covering<'a>(standing: Standing<'a>, effect: &Effect) -> Option<Vec<&'a Grant>> {
    if let Some(grant) = in_force(standing).find(|grant| covers(&grant.rule, effect)) {
        return Some(vec![grant]);
    }
    match effect {
        Effect::Run(run) if !run.has_input && !run.steps.is_empty() => {
            let cover = |step| in_force(standing).find(|own| prefix::covers(&own.rule, run, step));
            run.steps.iter().map(cover).collect()
        }
        _ => None,
    }
}

fn in_force(standing: Standing<'_>) -> impl Iterator<Item = &Grant> {
    let Standing { client, project, grants, now } = standing;
    grants.iter().filter(move |grant| {
        grant.client_id == client.id
            && project.is_some_and(|project| project.id == grant.project_id)
            && grant.holds(now)
    })
}

fn rule_for(effect: &Effect) -> Option<Rule> {
    let rule = match effect.clone() {
        // A file at the top earns a rule for itself, since its folder is the whole project.
        Effect::Write { path, .. } => match path.rsplit_once('/') {
            Some((folder, _)) => Rule::Edit { path: folder.to_owned() },
            None => Rule::Edit { path },
        },
        Effect::Read { path, .. } => Rule::ReadSecret { path },
        Effect::ReadOutside { folder, .. } => Rule::ReadOutside { folder },
        Effect::Run(Run { command, shell, cwd, sandboxed, steps, .. }) => {
            Rule::Command { command, shell, cwd, sandboxed, steps }
        }
        Effect::Network { host } => Rule::Network { host },
        Effect::Reach { path } => Rule::Reach { path },
        Effect::SetAside { path, .. } => Rule::SetAside { path },
        Effect::Screen { target, layout } => Rule::Screen { target, layout },
        Effect::Browse { origin, .. } => Rule::Browse { origin },
        Effect::Use { .. }
        | Effect::Open
        | Effect::Interact
        | Effect::WriteOutside { .. }
        | Effect::AddProject
        | Effect::ManageProjects
        | Effect::Uncertain => return None,
    };
    covers(&rule, effect).then_some(rule)
}

fn covers(rule: &Rule, effect: &Effect) -> bool {
    let below = |path: &str, folder: &str| Path::new(path).starts_with(folder);
    match (rule, effect) {
        (Rule::Edit { path: folder }, Effect::Write { path, secret: false, protected: false }) => {
            below(path, folder)
        }
        (Rule::ReadSecret { path: granted }, Effect::Read { path, .. })
        | (Rule::SetAside { path: granted }, Effect::SetAside { path, .. }) => granted == path,
        (Rule::ReadOutside { folder }, Effect::ReadOutside { path, secret: false, .. }) => {
            below(path, folder)
        }
        (Rule::Command { command, shell, cwd, sandboxed, steps }, Effect::Run(run)) => {
            !run.has_input
                && (command, shell, cwd, sandboxed, steps)
                    == (&run.command, &run.shell, &run.cwd, &run.sandboxed, &run.steps)
        }
        (Rule::Network { host: granted }, Effect::Network { host }) => granted == host,
        (Rule::Reach { path: granted }, Effect::Reach { path }) => below(path, granted),
        (Rule::Screen { target, layout }, Effect::Screen { target: seen, layout: now }) => {
            (target, layout) == (seen, now)
        }
        (Rule::Browse { origin: granted }, Effect::Browse { origin, .. }) => granted == origin,
        _ => false,
    }
}
