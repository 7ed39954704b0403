//! `project_manage`

use deskgate_api::{ProjectChange, error};
use deskgate_policy::Effect;

use super::prelude::*;
use crate::owner::{check_name, projects};

/// Ask the owner to add, rename or remove a project. The owner always decides, and picks the
/// folder of a new one. Removing deletes no file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProjectManage {
    action: Action,
    /// The project's name. For add, the name to give it.
    name: Option<String>,
    /// For rename.
    new_name: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Add,
    Rename,
    Remove,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    Add {
        name: Option<String>,
    },
    /// `was` is the name that its card has.
    Rename {
        id: String,
        was: Option<String>,
        name: String,
    },
    Remove {
        id: String,
        was: Option<String>,
    },
}

impl Tool for ProjectManage {
    const SPEC: Spec = Spec {
        name: "project_manage",
        title: "Manage projects",
        nature: Nature::Manages,
        set: ToolSet::Full,
    };
    type Work = Work;

    fn summary(&self) -> String {
        let [name, new_name] =
            [&self.name, &self.new_name].map(|name| name.as_deref().unwrap_or_default());
        match self.action {
            Action::Add if name.is_empty() => "Add a project".to_owned(),
            Action::Add => format!("Add a project called {name}"),
            Action::Rename => format!("Rename the project {name} to {new_name}"),
            Action::Remove => {
                format!("Remove the project {name} from Deskgate, with its undo history")
            }
        }
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Work> {
        let Self { action, name, new_name } = self;
        let id = || {
            let wanted = name.as_deref().unwrap_or_default();
            let found = planner
                .projects()
                .into_iter()
                .find(|project| project.name.eq_ignore_ascii_case(wanted));
            found
                .map(|project| project.id)
                .ok_or_else(|| error!(NotFound, "Set name to a project from project_list."))
        };
        let (work, effect) = match (action, new_name) {
            (Action::Add, _) => (
                Work::Add { name: name.as_deref().map(check_name).transpose()? },
                Effect::AddProject,
            ),
            (Action::Rename, Some(new_name)) => (
                Work::Rename { id: id()?, name: check_name(&new_name)?, was: name },
                Effect::ManageProjects,
            ),
            (Action::Rename, None) => bail!(InvalidArgument, "rename needs new_name."),
            (Action::Remove, _) => (Work::Remove { id: id()?, was: name }, Effect::ManageProjects),
        };
        planner.declare(effect).map(|()| work)
    }

    fn execute(work: Work, run: &Execution<'_>) -> Result<Outcome> {
        let core = run.core;
        if let Work::Rename { id, was: Some(was), .. } | Work::Remove { id, was: Some(was) } = &work
            && !projects::find(&core.config(), id)?.name.eq_ignore_ascii_case(was)
        {
            bail!(Stale, "That project has been renamed since this was asked. Call project_list.");
        }
        let text = match work {
            Work::Add { name } => {
                let folder = run
                    .picked
                    .folder
                    .as_ref()
                    .ok_or_else(|| error!(Denied, "The owner picked no folder."))?;
                let project = projects::add(core, folder, name, None)?;
                core.configure(|config| {
                    let own =
                        config.clients.iter().find(|client| client.id == run.action.client_id);
                    let Some(mut client) = own.filter(|own| own.projects.is_some()).cloned() else {
                        return Ok(());
                    };
                    client.projects.iter_mut().for_each(|seen| seen.push(project.id.clone()));
                    core.store.put_client(&client, None)
                })?;
                format!("Added {} in {} mode. Call project_open.", project.name, project.mode)
            }
            Work::Rename { id, name, .. } => {
                let project = projects::set(
                    core,
                    &id,
                    ProjectChange { name: Some(name), ..Default::default() },
                )?;
                format!("The project is called {} now.", project.name)
            }
            Work::Remove { id, .. } => projects::remove(core, &id)
                .map(|()| "Removed. Its files are untouched.".to_owned())?,
        };
        Ok(text.into())
    }
}
