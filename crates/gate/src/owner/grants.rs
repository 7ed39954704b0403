//! Listing and revoking saved grants.

use deskgate_api::{GrantView, Result, error};

use super::{clients, projects};
use crate::core::Core;

/// The grants that are in force.
pub(crate) fn list(core: &Core) -> Vec<GrantView> {
    let config = core.config();
    let current =
        config.grants.iter().filter(|grant| grant.expires_at.is_none_or(|end| core.now() < end));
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
    core.log_owner(
        "grant revoke",
        Some(&grant.project),
        &format!("{} may no longer {}", grant.client, grant.allows),
    );
    Ok(())
}
