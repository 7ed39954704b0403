//! Which grants an effect can earn, and which effects a grant covers.

use std::path::Path;

use deskgate_api::Rule;

use crate::{Effect, Standing, asking};

/// The rules that would let these effects run without asking, or `None` when one of them has to be
/// decided each time.
pub fn rules_for(standing: Standing<'_>, effects: &[Effect]) -> Option<Vec<Rule>> {
    let mut rules = Vec::new();
    for effect in asking(standing, effects).ok()? {
        if !granted(standing, effect) && !rules.iter().any(|rule| covers(rule, effect)) {
            rules.push(rule_for(effect)?);
        }
    }
    Some(rules)
}

pub(crate) fn granted(standing: Standing<'_>, effect: &Effect) -> bool {
    let Standing { client, project, grants, now } = standing;
    grants.iter().any(|grant| {
        grant.client_id == client.id
            && project.is_some_and(|project| project.id == grant.project_id)
            // A clock that was set back must not stretch a timed grant.
            && grant.expires_at.is_none_or(|end| (grant.created_at..end).contains(&now))
            && covers(&grant.rule, effect)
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
        Effect::Run(run) => Rule::Command { command: run.command, shell: run.shell, cwd: run.cwd },
        Effect::Use { .. }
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
        (Rule::ReadSecret { path: granted }, Effect::Read { path, .. }) => granted == path,
        (Rule::ReadOutside { folder }, Effect::ReadOutside { path, secret: false, .. }) => {
            below(path, folder)
        }
        (Rule::Command { command, shell, cwd }, Effect::Run(run)) => {
            !run.has_input && (command, shell, cwd) == (&run.command, &run.shell, &run.cwd)
        }
        _ => false,
    }
}
