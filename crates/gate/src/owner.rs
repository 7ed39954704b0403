//! The handle that the window and the CLI hold.

pub(crate) mod clients;
mod grants;
pub(crate) mod projects;
mod settings;

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use deskgate_api::{
    Approval, IoContext, Millis, OwnerRequest, Program, Result, Revision, Route, Settings, ToolSet,
    bail, error,
};
use deskgate_platform::{DataDir, create_private_dir, end_marked};
use serde::Serialize;
use serde_json::Value;
use tokio::{runtime::Handle, sync::watch};

use crate::{
    Entrance,
    action::State,
    core::{Core, Serving},
    queue, upkeep,
};

#[derive(Clone)]
pub struct Owner(Arc<Core>);

/// While it lives, requests count as being shown to the owner.
pub struct Attendance(Arc<Core>, Program);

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
        Entrance(core.clone())
    }

    /// Blocks on the disk.
    pub fn handle(&self, request: OwnerRequest) -> Result<Value> {
        let core = &self.0;
        let reply = match request {
            OwnerRequest::Projects => return json(&core.config().projects),
            OwnerRequest::Clients => return json(&core.config().clients),
            OwnerRequest::Approvals => return json(self.approvals()),
            OwnerRequest::Grants => return json(grants::list(core)),
            OwnerRequest::Activity { limit, before } => {
                return json(core.store.activity(limit, before)?);
            }
            OwnerRequest::Settings => return json(self.settings()),
            OwnerRequest::Decide { id, decision } => json(queue::decide(core, &id, decision)?),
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
            OwnerRequest::SetSetting { name, value } => json(settings::set(core, &name, &value)?),
        };
        self.enforce();
        reply
    }

    /// Adds a client, and returns the token that it has to present on `route`.
    pub fn add_client(
        &self,
        name: &str,
        route: Route,
        read_only: bool,
        tools: ToolSet,
    ) -> Result<String> {
        clients::add(&self.0, name, route, read_only, tools)
    }

    pub fn settings(&self) -> Settings {
        self.0.config().settings.clone()
    }

    pub fn remember_port(&self, port: u16) -> Result<()> {
        self.0.configure(|_| self.0.store.put_setting("port", &port.into()))
    }

    pub fn approvals(&self) -> Vec<Approval> {
        queue::review(&self.0);
        queue::waiting(&self.0).into_iter().map(|(_, pending)| pending.card.clone()).collect()
    }

    pub fn pending_count(&self) -> usize {
        queue::waiting(&self.0).len()
    }

    pub fn revisions(&self) -> watch::Receiver<Revision> {
        self.0.revision.subscribe()
    }

    pub fn attend(&self, by: Program) -> Attendance {
        self.0.attendants[by as usize].fetch_add(1, Ordering::Relaxed);
        Attendance(self.0.clone(), by)
    }

    /// Asks an attached desktop program for its window, and tells whether there is one.
    pub fn show_window(&self) -> bool {
        self.0.revision.send_modify(|revision| revision.summons += 1);
        self.0.attendants[Program::Desktop as usize].load(Ordering::Relaxed) > 0
    }

    /// Whether stopping now would cut off no job and no call. Requests that nobody waits on survive.
    pub fn is_idle(&self) -> bool {
        self.0.actions.all().iter().all(|action| {
            let working = matches!(*action.state.borrow(), State::Working);
            !working && action.state.receiver_count() == 0 && action.live_job().is_none()
        })
    }

    /// Ends every job and saves what is unsaved.
    pub async fn shut_down(&self) {
        let core = &self.0;
        core.stopping.store(true, Ordering::Relaxed);
        let jobs: Vec<_> =
            core.actions.all().iter().filter_map(|action| action.live_job()).collect();
        jobs.iter().for_each(|job| job.cancel());
        for job in jobs {
            _ = tokio::time::timeout(
                Duration::from_secs(3),
                job.wait_for(|progress| progress.gone),
            )
            .await;
        }
        end_marked(&core.mark_prefix());
        core.store.flush();
    }

    /// Applies a change of policy to what is already waiting or running.
    fn enforce(&self) {
        let core = &self.0;
        queue::review(core);
        let paused = core.config().settings.paused;
        for action in core.actions.all() {
            let may_run = core
                .caller(&action)
                .is_ok_and(|caller| deskgate_policy::may_run(caller.standing(core.now())));
            action.live_job().filter(|_| paused || !may_run).inspect(|job| job.cancel());
        }
        if paused {
            end_marked(&core.mark_prefix());
        }
    }
}

impl Drop for Attendance {
    fn drop(&mut self) {
        self.0.attendants[self.1 as usize].fetch_sub(1, Ordering::Relaxed);
    }
}

fn json(value: impl Serialize) -> Result<Value> {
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
