//! Registering, changing and removing projects.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use deskgate_api::{
    Commands, FullUntil, IoContext, MINUTE, Millis, Mode, Project, ProjectChange, Result, bail,
    error,
};
use deskgate_platform::random_id;
use deskgate_store::Config;

use super::check_name;
use crate::core::Core;

const LONGEST_FULL_MINUTES: u32 = 7 * 24 * 60;

pub(crate) fn add(
    core: &Core,
    path: &Path,
    name: Option<String>,
    mode: Option<Mode>,
) -> Result<Project> {
    let project = core.configure(|config| {
        let path = check_folder(core, config, path)?;
        let name = match name {
            Some(name) => free_name(config, &name, None)?,
            None => default_name(config, &path)?,
        };
        let mode = mode.unwrap_or_default();
        let project = Project {
            id: random_id("prj"),
            name,
            path,
            mode,
            commands: Commands::default(),
            ports: Vec::new(),
            language_servers: Default::default(),
            dev_command: String::new(),
            dev_url: String::new(),
            full_until: None,
        };
        core.store.put_project(&project).map(|()| project)
    })?;
    let summary = format!("{} in {} mode", project.path.display(), project.mode);
    core.log_owner("project add", Some(&project.name), &summary);
    Ok(project)
}

pub(crate) fn set(core: &Core, name: &str, change: ProjectChange) -> Result<Project> {
    let former = find(&core.config(), name)?.name.clone();
    let project = core.configure(|config| {
        let old = find(config, name)?;
        let is_own = |port: &&u16| {
            [Some(0), config.settings.port, config.settings.tunnel_port].contains(&Some(**port))
        };
        if let Some(port) = change.ports.iter().flatten().find(is_own) {
            bail!(
                InvalidArgument,
                "Port {port} cannot be opened to commands. Name the port of a server of yours."
            );
        }
        change
            .dev_url
            .iter()
            .filter(|url| !url.is_empty())
            .try_for_each(|url| deskgate_frontend::web_address(url).map(drop))?;
        let name = change.name.map(|name| free_name(config, &name, Some(old))).transpose()?;
        let full_until = match (change.mode, change.minutes) {
            (Some(Mode::Full), Some(minutes @ 1..=LONGEST_FULL_MINUTES)) => {
                let then = old.full_until.map_or(
                    if old.mode == Mode::Full { Mode::default() } else { old.mode },
                    |limit| limit.then,
                );
                Some(FullUntil {
                    since: core.now(),
                    at: core.now() + Millis::from(minutes) * MINUTE,
                    then,
                })
            }
            (_, Some(_)) => bail!(
                InvalidArgument,
                "Only full mode can be limited, to between a minute and a week. Give that mode too."
            ),
            (Some(_), None) => None,
            (None, None) => old.full_until,
        };
        let project = Project {
            full_until,
            name: name.unwrap_or_else(|| old.name.clone()),
            mode: change.mode.unwrap_or(old.mode),
            commands: change.commands.unwrap_or(old.commands),
            ports: change.ports.unwrap_or_else(|| old.ports.clone()),
            language_servers: change.language_servers.unwrap_or(old.language_servers),
            dev_command: change.dev_command.unwrap_or_else(|| old.dev_command.clone()),
            dev_url: change.dev_url.unwrap_or_else(|| old.dev_url.clone()),
            ..old.clone()
        };
        core.store.put_project(&project).map(|()| project)
    })?;
    deskgate_sandbox::keep_only_ports(&core.sandbox_store(&project.id), &project.ports);
    let limit = project
        .full_until
        .map(|limit| format!(" for {} min", (limit.at - limit.since) / MINUTE))
        .unwrap_or_default();
    let summary = format!(
        "{} mode{limit}, commands {}, ports {:?}, language servers {}",
        project.mode, project.commands, project.ports, project.language_servers
    );
    let renamed = (former != project.name).then(|| format!("renamed from {former}, "));
    core.log_owner("project set", Some(&project.name), &(renamed.unwrap_or_default() + &summary));
    Ok(project)
}

/// Stores that the time of `full` mode is up, and stops the jobs that it allowed.
pub(crate) fn end_full_mode(core: &Arc<Core>, id: &str) -> Result<()> {
    core.enforce();
    let project = core.configure(|config| {
        let project = find(config, id)?;
        core.store.put_project(project).map(|()| project.clone())
    })?;
    core.log_owner("full mode ran out", Some(&project.name), &format!("{} mode", project.mode));
    Ok(())
}

/// Forgets the project. Its files stay.
pub(crate) fn remove(core: &Core, name: &str) -> Result<()> {
    let project = core.configure(|config| {
        let project = find(config, name)?;
        core.store.remove_project(&project.id).map(|()| project.clone())
    })?;
    let history = deskgate_changes::History::folder(&core.data, &project.id);
    _ = std::fs::write(history.join(crate::upkeep::REMOVED), "");
    core.log_owner("project remove", Some(&project.name), &project.path.to_string_lossy());
    Ok(())
}

/// Finds a project by its name or id.
pub(crate) fn find<'c>(config: &'c Config, name: &str) -> Result<&'c Project> {
    let found = config
        .projects
        .iter()
        .find(|project| project.id == name || project.name.eq_ignore_ascii_case(name));
    found.ok_or_else(|| {
        error!(NotFound, "There is no project {name:?}. `deskgate project list` shows them.")
    })
}

/// The real path of a folder that can become a project.
pub(crate) fn check_folder(core: &Core, config: &Config, path: &Path) -> Result<PathBuf> {
    let shown = path.display();
    let real = dunce::canonicalize(path).about(&shown)?;
    if !real.is_dir() || real.to_str().is_none() {
        bail!(
            InvalidPath,
            "{shown} is not a folder with a Unicode name. Choose the project's folder."
        );
    }
    if real.starts_with(core.data.path()) || real.parent().is_none() && cfg!(unix) {
        bail!(
            InvalidPath,
            "{shown} is Deskgate's data or the whole system. Choose a project's folder."
        );
    }
    // The library that confines paths cannot list or rename there.
    if real.to_string_lossy().starts_with(r"\\?\UNC\") {
        bail!(
            InvalidPath,
            "{shown} is on a network share or in WSL. Choose a local folder, or run Deskgate there."
        );
    }
    if let Some(project) = config.projects.iter().find(|project| project.path == real) {
        bail!(Exists, "{shown} is registered already, as {}.", project.name);
    }
    Ok(real)
}

pub(crate) fn free_name(config: &Config, name: &str, renamed: Option<&Project>) -> Result<String> {
    let name = check_name(name)?;
    if find(config, &name).is_ok_and(|holder| Some(holder) != renamed) {
        bail!(Exists, "A project is called {name} already. Choose another name.");
    }
    Ok(name)
}

/// The folder's name, with a number if that is taken.
fn default_name(config: &Config, path: &Path) -> Result<String> {
    let folder = path.file_name().map_or("project".into(), |name| name.to_string_lossy());
    let folder = check_name(&folder.chars().take(60).collect::<String>())?;
    let numbered = (2..).map(|number| format!("{folder}-{number}"));
    let mut names = [folder.clone()].into_iter().chain(numbered);
    Ok(names.find(|name| find(config, name).is_err()).unwrap_or_default())
}
