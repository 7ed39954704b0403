//! Listing and revoking saved grants, and the preset for a project's checks.

use deskgate_api::{Grant, GrantView, Result, Rule, Scope, bail, error};
use deskgate_platform::random_id;
use deskgate_shell::Shell;

use super::{clients, projects};
use crate::core::Core;

/// The grants that are in force.
pub(crate) fn list(core: &Core) -> Vec<GrantView> {
    let config = core.config();
    let current = config.grants.iter().filter(|grant| grant.holds(core.now()));
    let views = current.filter_map(|grant| {
        Some(GrantView {
            id: grant.id.clone(),
            client: clients::find(&config, &grant.client_id).ok()?.name.clone(),
            project: projects::find(&config, &grant.project_id).ok()?.name.clone(),
            allows: grant.rule.to_string(),
            rule: grant.rule.clone(),
            expires_at: grant.expires_at,
        })
    });
    views.collect()
}

pub(crate) fn revoke(core: &Core, id: &str) -> Result<()> {
    let grant = list(core).into_iter().find(|grant| grant.id == id);
    let grant = grant
        .ok_or_else(|| error!(NotFound, "There is no grant {id}. `deskgate grants` shows them."))?;
    core.configure(|_| core.store.remove_grant(id))?;
    core.cancel_resting_on(id);
    core.log_owner(
        "grant revoke",
        Some(&grant.project),
        &format!("{} may no longer {}", grant.client, grant.allows),
    );
    Ok(())
}

/// Lets each client that can run commands in the project run its checks in the sandbox.
pub(crate) fn for_checks(core: &Core, name: &str) -> Result<Vec<String>> {
    if !deskgate_sandbox::state(&core.data).works() {
        bail!(
            Unavailable,
            "Checks run project code, so they are granted only in a sandbox. `deskgate doctor` says why there is none."
        );
    }
    let project = projects::find(&core.config(), name)?.clone();
    let root = core.root(&project)?;
    let checks = crate::overview::checks(&root, &core.workspaces.get(&project.id).files);
    let steps: Vec<_> =
        checks.iter().flat_map(|check| Shell::Bash.steps(&check.command, root.path())).collect();
    if steps.is_empty() {
        bail!(
            NotFound,
            "No test, lint or build command with an installed program was found. Allow one when it asks."
        );
    }
    let granted: Vec<_> = steps.iter().map(|step| step.words.join(" ")).collect();
    core.configure(|config| {
        let clients = config.clients.iter().filter(|client| {
            !client.revoked && client.sees(&project.id) && client.scopes.contains(&Scope::Commands)
        });
        let mut grants: Vec<_> = clients
            .flat_map(|client| {
                steps.iter().map(|step| Grant {
                    id: random_id("grant"),
                    client_id: client.id.clone(),
                    project_id: project.id.clone(),
                    rule: Rule::Prefix {
                        program: step.program.clone(),
                        words: step.words.clone(),
                        unconfined: None,
                    },
                    created_at: core.now(),
                    expires_at: None,
                })
            })
            .collect();
        if grants.is_empty() {
            bail!(
                NotFound,
                "No client can run commands in {} yet. Connect one first.",
                project.name
            );
        }
        grants.retain(|new| {
            !config.grants.iter().any(|old| {
                (&old.client_id, &old.project_id, &old.rule, old.expires_at)
                    == (&new.client_id, &new.project_id, &new.rule, None)
            })
        });
        core.store.add_grants(&grants)
    })?;
    core.log_owner("grant checks", Some(&project.name), &granted.join(", "));
    Ok(granted)
}
