//! The handle that the window and the CLI hold.

pub(crate) mod clients;
mod grants;
mod history;
mod jobs;
pub(crate) mod projects;
mod settings;

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use deskgate_api::{
    Approval, Client, Credential, Error, IoContext, Millis, OWNER, OwnerRequest, Program, Project,
    Result, Revision, SandboxState, Settings, ToolSet, TunnelKind, bail, error,
};
use deskgate_changes::History;
use deskgate_platform::{DataDir, create_private_dir, end_marked};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use tokio::{runtime::Handle, sync::watch};

use crate::{
    Entrance,
    access::consent,
    action::State,
    core::{Core, Serving},
    handoff, queue, schema, upkeep,
};

#[derive(Clone)]
pub struct Owner(Arc<Core>);

/// Counts in one of the core's counters while it lives.
pub struct Presence(Arc<Core>, fn(&Core) -> &AtomicUsize);

impl Owner {
    /// The caller holds the data folder's lock.
    pub fn open(data: DataDir) -> Result<Self> {
        Self::open_with_clock(data, deskgate_platform::now)
    }

    pub fn open_with_clock(
        data: DataDir,
        clock: impl Fn() -> Millis + Send + Sync + 'static,
    ) -> Result<Self> {
        create_private_dir(&data.join("jobs")).about("The data folder")?;
        let core = Core::open(data, Box::new(clock))?;
        upkeep::recover(&core)?;
        Ok(Self(core))
    }

    /// Lets calls execute on `runtime`. `summon` is called when a request would wait unseen.
    pub fn serve(&self, runtime: &Handle, summon: impl Fn() + Send + Sync + 'static) -> Entrance {
        let core = &self.0;
        core.serving.get_or_init(|| Serving { runtime: runtime.clone(), summon: Box::new(summon) });
        queue::review(core);
        runtime.spawn(queue::expire(core.clone()));
        runtime.spawn(upkeep::prune_regularly(core.clone()));
        runtime.spawn(upkeep::trim_when_idle(core.clone()));
        runtime.spawn(upkeep::prepare_for_commands(core.clone()));
        Entrance(core.clone())
    }

    /// Blocks on the disk.
    pub fn handle(&self, request: OwnerRequest) -> Result<Value> {
        let core = &self.0;
        let named = |name: &str| projects::find(&core.config(), name).cloned();
        let reply = match request {
            OwnerRequest::Projects => return json(&core.config().projects),
            OwnerRequest::Clients => return json(&core.config().clients),
            OwnerRequest::Approvals => return json(self.approvals()),
            OwnerRequest::Consents => return json(consent::list(core)),
            OwnerRequest::FindConsent { code } => return json(consent::find(core, &code)?),
            OwnerRequest::DecideConsent { code, terms } => {
                json(consent::decide(core, &code, terms)?)
            }
            OwnerRequest::Grants => return json(grants::list(core)),
            OwnerRequest::Activity { limit, before, filter } => {
                return json(core.store.activity(limit, before, &filter)?);
            }
            OwnerRequest::History { project, limit } => {
                return json(history::list(core, project.as_deref(), limit)?);
            }
            OwnerRequest::Checkpoint { id } => return json(history::detail(core, &id)?),
            OwnerRequest::Undo { id, project, and_later, choice } => {
                json(history::undo(core, id, project.as_deref(), and_later, choice)?)
            }
            OwnerRequest::Index { project, build } => {
                let project = named(&project)?;
                return json(core.index_state(&project, &core.root(&project)?, build));
            }
            OwnerRequest::AwaitIndex { project } => {
                let project = named(&project)?;
                // Each look at the progress goes through every file, and slows the index.
                core.workspaces.get(&project.id).code.wait_until_filled(Duration::from_secs(2));
                return json(core.index_state(&project, &core.root(&project)?, false));
            }
            OwnerRequest::Review { project } => return json(core.review(&named(&project)?)?),
            OwnerRequest::Handoff { project } => {
                return json(handoff::current(&core.root(&named(&project)?)?, core));
            }
            OwnerRequest::RunHandoff { project, assignment } => {
                json(handoff::start(core, &named(&project)?, assignment)?)
            }
            OwnerRequest::Bundle { project, wish } => {
                let project = named(&project)?;
                return json(core.bundle(&project, &core.root(&project)?, &wish)?.0);
            }
            OwnerRequest::VerifyReceipt { receipt, reply } => {
                return json(crate::plan::verify(core, &receipt, reply.as_deref())?);
            }
            OwnerRequest::Screenshots => return json(core.screenshots()),
            OwnerRequest::Picture { id } => return json(core.picture(&id)?),
            OwnerRequest::DeleteScreenshot { id } => {
                core.delete_screenshot(&id)?;
                core.log_owner("screenshot delete", None, &id);
                json(())
            }
            OwnerRequest::Sandbox => return json(self.sandbox()),
            OwnerRequest::Jobs => return json(jobs::list(core)?),
            OwnerRequest::JobOutput { id, cursor } => {
                return json(jobs::output(core, &id, cursor)?);
            }
            OwnerRequest::StopJob { id } => json(jobs::stop(core, &id)?),
            OwnerRequest::GrantChecks { project } => json(grants::for_checks(core, &project)?),
            OwnerRequest::Settings => return json(self.settings()),
            OwnerRequest::Decide { id, decision } => {
                json(queue::decide(core, &id, decision, OWNER)?)
            }
            OwnerRequest::AddProject { path, name, mode } => {
                json(projects::add(core, &path, name, mode)?)
            }
            OwnerRequest::SetProject { project, change } => {
                json(projects::set(core, &project, change)?)
            }
            OwnerRequest::RemoveProject { project } => json(projects::remove(core, &project)?),
            OwnerRequest::SetClient { client, change } => {
                json(clients::set(core, &client, change)?)
            }
            OwnerRequest::RevokeClient { client } => json(clients::revoke(core, &client)?),
            OwnerRequest::RevokeGrant { id } => json(grants::revoke(core, &id)?),
            OwnerRequest::SetSetting { name, value } => {
                settings::set(core, &name, &value).and_then(json)
            }
        };
        core.enforce();
        reply
    }

    /// Adds a client, and returns its token.
    pub fn add_client(
        &self,
        name: &str,
        credential: Credential,
        read_only: bool,
        tools: ToolSet,
    ) -> Result<String> {
        clients::add(&self.0, name, credential, read_only, tools)
    }

    pub fn choose_tunnel(&self, kind: Option<TunnelKind>) -> Result<()> {
        clients::choose_tunnel(&self.0, kind)
    }

    pub fn injected_token(&self) -> Result<String> {
        clients::injected_token(&self.0)
    }

    pub fn forget_traffic(&self) -> Result<()> {
        consent::forget_traffic(&self.0)
    }

    /// The names of clients that hold an older tool list than they would get now.
    pub fn outdated_clients(&self) -> Vec<String> {
        let outdated = |client: &Client| {
            client.seen.listed.as_ref().is_some_and(|listed| *listed != schema::fingerprint(client))
        };
        self.clients()
            .into_iter()
            .filter(|client| !client.revoked && outdated(client))
            .map(|client| client.name)
            .collect()
    }

    pub fn clients(&self) -> Vec<Client> {
        self.0.config().clients.clone()
    }

    pub fn projects(&self) -> Vec<Project> {
        self.0.config().projects.clone()
    }

    /// The local model's name, if one is set up.
    pub fn local_model(&self) -> Option<Result<String>> {
        let settings = self.settings();
        (!settings.model_url.is_empty()).then(|| crate::local_model::Model::probe(&settings))
    }

    /// The folder of a project's history, and why it cannot be opened.
    pub fn history_fault(&self, project_id: &str) -> Option<(PathBuf, Error)> {
        let folder =
            Some(History::folder(&self.0.data, project_id)).filter(|folder| folder.exists())?;
        self.0.history(project_id, |_| Ok(())).err().map(|error| (folder, error))
    }

    pub fn sandbox(&self) -> SandboxState {
        deskgate_sandbox::state(&self.0.data)
    }

    pub fn settings(&self) -> Settings {
        self.0.config().settings.clone()
    }

    /// Saves the port that a listener picked as the setting `name`.
    pub fn remember_port(&self, name: &str, port: u16) -> Result<()> {
        self.0.configure(|_| self.0.store.put_setting(name, &port.into()))
    }

    /// Keeps a value for the server.
    pub fn remember(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.0.store.remember(name, value)
    }

    pub fn recall<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        self.0.store.recall(name)
    }

    pub fn approvals(&self) -> Vec<Approval> {
        queue::review(&self.0);
        let config = self.0.config();
        // The owner may have renamed its project since.
        let name = |id: &str| Some(projects::find(&config, id).ok()?.name.clone());
        let cards = queue::waiting(&self.0).into_iter().map(|(action, pending)| Approval {
            project: action.project_id.as_deref().and_then(name),
            ..pending.card.clone()
        });
        cards.collect()
    }

    pub fn pending_count(&self) -> usize {
        queue::waiting(&self.0).len()
    }

    pub fn revisions(&self) -> watch::Receiver<Revision> {
        self.0.revision.subscribe()
    }

    /// While the result lives, requests count as being shown to the owner.
    pub fn attend(&self, by: Program) -> Presence {
        match by {
            Program::Console => {
                Presence::new(&self.0, |core| &core.attendants[Program::Console as usize])
            }
            Program::Desktop => {
                Presence::new(&self.0, |core| &core.attendants[Program::Desktop as usize])
            }
        }
    }

    /// While the result lives, only reading is allowed.
    pub fn allow_only_reads(&self) -> Presence {
        Presence::new(&self.0, |core| &core.testers)
    }

    /// Asks an attached desktop program for its window, and tells whether there is one.
    pub fn show_window(&self) -> bool {
        self.0.revision.send_modify(|revision| revision.summons += 1);
        self.0.attendants[Program::Desktop as usize].load(Ordering::Relaxed) > 0
    }

    /// Whether stopping now would cut off no job, call or pause. Requests that nobody waits on survive.
    pub fn is_idle(&self) -> bool {
        self.0.sessions.is_empty()
            && !self.0.is_held.load(Ordering::Relaxed)
            && self.0.actions.all().iter().all(|action| {
                let working = matches!(*action.state.borrow(), State::Working);
                !working && action.state.receiver_count() == 0 && action.live_job().is_none()
            })
    }

    /// Ends every job and saves what is unsaved.
    pub async fn shut_down(&self) {
        let core = &self.0;
        core.stopping.store(true, Ordering::Relaxed);
        core.review_sessions();
        let running: Vec<_> = core
            .actions
            .all()
            .into_iter()
            .filter_map(|action| Some((action.live_job()?, action)))
            .collect();
        running.iter().for_each(|(job, _)| job.cancel());
        for (job, action) in running {
            let recorded = async {
                job.wait_for(|progress| progress.gone).await;
                _ = action
                    .state
                    .subscribe()
                    .wait_for(|state| matches!(state, State::Ended(..)))
                    .await;
            };
            _ = tokio::time::timeout(Duration::from_secs(5), recorded).await;
        }
        end_marked(&core.mark_prefix());
        core.store.flush();
    }
}

impl Presence {
    fn new(core: &Arc<Core>, counter: fn(&Core) -> &AtomicUsize) -> Self {
        counter(core).fetch_add(1, Ordering::Relaxed);
        Self(core.clone(), counter)
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        self.1(&self.0).fetch_sub(1, Ordering::Relaxed);
    }
}

pub fn json(value: impl Serialize) -> Result<Value> {
    serde_json::to_value(value)
        .map_err(|error| error!(Internal, "The reply cannot be written: {error}."))
}

/// Names are shown on cards and typed by models, so they are short and hide nothing.
pub(crate) fn check_name(name: &str) -> Result<String> {
    let name = name.trim();
    if name.is_empty() || name.chars().count() > 64 || deskgate_api::visible_line(name) != name {
        bail!(InvalidArgument, "A name needs 1 to 64 visible characters. Choose another.");
    }
    Ok(name.to_owned())
}
