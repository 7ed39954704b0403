//! Changing a setting by its name.

use std::sync::atomic::Ordering;

use deskgate_api::{Result, Settings, bail, error};
use serde_json::Value;

use super::json;
use crate::core::Core;

pub(crate) fn set(core: &Core, name: &str, text: &str) -> Result<Settings> {
    let value = serde_json::from_str(text).unwrap_or_else(|_| Value::from(text));
    let mut unsaved = None;
    let settings = core.configure(|config| {
        let mut all = json(&config.settings)?;
        let Some(slot) = all.get_mut(name) else {
            bail!(NotFound, "There is no setting {name:?}. `deskgate settings get` shows them.");
        };
        *slot = value.clone();
        let settings: Settings = serde_json::from_value(all)
            .map_err(|cause| error!(InvalidArgument, "{name}: {cause}."))?;
        if settings.approval_seconds == 0
            || settings.history_days == 0
            || [settings.port, settings.tunnel_port].contains(&Some(0))
        {
            bail!(InvalidArgument, "{name} has to be at least 1.");
        }
        if settings.language_servers.iter().any(|server| server.command.is_empty()) {
            bail!(InvalidArgument, "Each language server needs a command, such as [\"ruby-lsp\"].");
        }
        (!settings.model_url.is_empty())
            .then(|| crate::local_model::address(&settings, ""))
            .transpose()?;
        let saved = core.store.put_setting(name, &value);
        if name != "paused" || core.serving.get().is_none() {
            return saved.map(|()| settings);
        }
        // The job that has to be stopped may be what fills the disk.
        core.is_held.store(settings.paused && saved.is_err(), Ordering::Relaxed);
        unsaved = saved.err();
        Ok(settings)
    })?;
    match name {
        "paused" => core.log_owner(if settings.paused { "pause" } else { "resume" }, None, ""),
        _ => core.log_owner("settings set", None, &format!("{name} = {value}")),
    }
    if let Some(error) = unsaved.filter(|_| core.config().settings.paused) {
        let state =
            if settings.paused { "paused only until Deskgate stops" } else { "still paused" };
        bail!(Io, "Access is {state}, as the change was not saved. {}", error.message);
    }
    Ok(settings)
}
