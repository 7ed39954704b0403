//! The state that both handles share.

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{
        Arc, OnceLock, Weak,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
};

use deskgate_api::{
    Activity, Client, Millis, OWNER, Project, Result, Revision, error, visible_line,
};
use deskgate_changes::HookFolders;
use deskgate_files::Root;
use deskgate_platform::DataDir;
use deskgate_policy::Standing;
use deskgate_store::{Config, Store};
use parking_lot::{ArcMutexGuard, Mutex, RawMutex, RwLock};
use tokio::{runtime::Handle, sync::watch};

use crate::{
    Nature,
    access::consent::Consents,
    action::{Action, Actions},
    mask::{masked_start, without_secrets},
    workspace::Workspaces,
};

pub(crate) type Clock = Box<dyn Fn() -> Millis + Send + Sync>;

pub(crate) struct Core {
    /// For a task that must not keep the core alive.
    pub this: Weak<Self>,
    pub data: DataDir,
    pub store: Store,
    pub actions: Actions,
    pub consents: Consents,
    pub handoffs: crate::handoff::Runs,
    pub hooks: HookFolders,
    pub sessions: crate::sessions::Sessions,
    pub workspaces: Workspaces,
    pub revision: watch::Sender<Revision>,
    /// How many consoles and desktop programs show the queue, indexed by `Program`.
    pub attendants: [AtomicUsize; 2],
    /// How many connection tests are running. While there is one, only reading is allowed.
    pub testers: AtomicUsize,
    /// Set while a server runs. Without one, nothing executes.
    pub serving: OnceLock<Serving>,
    pub stopping: AtomicBool,
    /// Set by a pause that could not be saved, as on a full disk.
    pub is_held: AtomicBool,
    /// Held while a request leaves the queue, so that it leaves once.
    pub deciding: Mutex<()>,
    config: RwLock<Arc<Config>>,
    configuring: Mutex<()>,
    edit_locks: Mutex<HashMap<String, Arc<Mutex<()>>>>,
    clock: Clock,
}

pub(crate) struct Serving {
    pub runtime: Handle,
    /// Tries to bring up a window when nothing shows the queue.
    pub summon: Box<dyn Fn() + Send + Sync>,
}

/// A client and its project, as the configuration has them at one moment.
#[derive(Clone)]
pub(crate) struct Caller {
    pub config: Arc<Config>,
    client: usize,
    project: Option<usize>,
}

impl Core {
    pub fn open(data: DataDir, clock: Clock) -> Result<Arc<Self>> {
        let revision = watch::Sender::new(Revision::default());
        let on_activity = revision.clone();
        let store =
            Store::open(&data, move || on_activity.send_modify(|revision| revision.activity += 1))?;
        let config = RwLock::new(Arc::new(store.config()?));
        Ok(Arc::new_cyclic(|this| Self {
            this: this.clone(),
            config,
            workspaces: Workspaces::new(data.join("index")),
            data,
            store,
            actions: Actions::default(),
            consents: Consents::default(),
            testers: AtomicUsize::new(0),
            handoffs: Default::default(),
            hooks: HookFolders::default(),
            sessions: Default::default(),
            revision,
            attendants: Default::default(),
            serving: OnceLock::new(),
            stopping: AtomicBool::new(false),
            is_held: AtomicBool::new(false),
            deciding: Mutex::default(),
            configuring: Mutex::default(),
            edit_locks: Mutex::default(),
            clock,
        }))
    }

    pub fn now(&self) -> Millis {
        (self.clock)()
    }

    /// A `full` mode whose time is up has ended here, before anything is decided by it.
    pub fn config(&self) -> Arc<Config> {
        let is_over = |project: &Project| {
            project.full_until.is_some_and(|limit| !(limit.since..limit.at).contains(&self.now()))
        };
        let config = self.config.read().clone();
        if !config.projects.iter().any(is_over) {
            return config;
        }
        let mut config = self.config.write();
        for project in
            Arc::make_mut(&mut config).projects.iter_mut().filter(|project| is_over(project))
        {
            project.mode = project.full_until.take().map_or(project.mode, |limit| limit.then);
            // The caller may be in the middle of a change to the stored configuration.
            let (core, id) = (self.this.clone(), project.id.clone());
            std::thread::spawn(move || {
                core.upgrade().map(|core| crate::owner::projects::end_full_mode(&core, &id))
            });
        }
        config.clone()
    }

    /// Runs a change to the stored configuration, one at a time, and then loads the result.
    pub fn configure<T>(&self, change: impl FnOnce(&Config) -> Result<T>) -> Result<T> {
        let _one_at_a_time = self.configuring.lock();
        let value = change(&self.config())?;
        let mut config = self.store.config()?;
        config.settings.paused |= self.is_held.load(Ordering::Relaxed);
        *self.config.write() = Arc::new(config);
        self.revision.send_modify(|revision| revision.config += 1);
        Ok(value)
    }

    /// The client and project of an action, if the owner has kept both.
    pub fn caller(&self, action: &Action) -> Result<Caller> {
        let caller = Caller::new(self.config(), &action.client_id)?;
        match &action.project_id {
            Some(id) => caller.with_project(id),
            None => Ok(caller),
        }
    }

    pub fn root(&self, project: &Project) -> Result<Root> {
        Root::open(&project.path, self.data.path())
    }

    /// Held from planning an edit to writing it, so that parallel edits of a file all apply.
    pub fn lock_edits(
        &self,
        action: &Action,
        nature: Nature,
    ) -> Option<ArcMutexGuard<RawMutex, ()>> {
        action
            .project_id
            .as_ref()
            .filter(|_| nature == Nature::Edits)
            .map(|id| self.lock_project(id))
    }

    pub fn lock_project(&self, id: &str) -> ArcMutexGuard<RawMutex, ()> {
        let lock = self.edit_locks.lock().entry(id.to_owned()).or_default().clone();
        lock.lock_arc()
    }

    pub fn job_log(&self, job_id: &str) -> PathBuf {
        self.data.join("jobs").join(job_id)
    }

    /// The start of every job's mark. It differs between data folders, so that Deskgate can be
    /// developed through Deskgate.
    pub fn mark_prefix(&self) -> String {
        format!("{}.", self.data.tag())
    }

    /// The mark of the processes of a job, browser or language server. Our process id in it lets the watchdog find them.
    pub fn mark(&self, id: &str) -> String {
        format!("{}{}.{id}", self.mark_prefix(), std::process::id())
    }

    /// Logs something that `actor`, or else the action's client, did about an action.
    pub fn log(&self, action: &Action, actor: Option<&str>, outcome: &str) {
        self.log_with(action, actor, outcome, "");
    }

    /// As [`Self::log`], with `detail` after the action's summary.
    pub fn log_with(&self, action: &Action, actor: Option<&str>, outcome: &str, detail: &str) {
        let summary = match (without_secrets(&action.summary), detail) {
            (summary, "") => summary,
            (summary, _) => format!("{summary}: {}", masked_start(detail, 600)).into(),
        };
        let config = self.config();
        let project =
            config.projects.iter().find(|project| Some(&project.id) == action.project_id.as_ref());
        self.store.log(Activity {
            at: self.now(),
            actor: actor.or(config.actor(&action.client_id)).unwrap_or("removed client").to_owned(),
            project: project.map(|project| project.name.clone()),
            event: action.tool.clone(),
            summary: visible_line(&summary),
            outcome: outcome.to_owned(),
            action: action.is_stored().then(|| action.id.clone()),
            ..Activity::default()
        });
    }

    /// Logs a change that the owner made.
    pub fn log_owner(&self, event: &str, project: Option<&str>, summary: &str) {
        self.store.log(Activity {
            at: self.now(),
            actor: OWNER.to_owned(),
            project: project.map(str::to_owned),
            event: event.to_owned(),
            summary: visible_line(&masked_start(summary, 2000)),
            outcome: "ok".to_owned(),
            ..Activity::default()
        });
    }
}

impl Caller {
    pub fn new(config: Arc<Config>, client_id: &str) -> Result<Self> {
        let client =
            config.clients.iter().position(|client| client.id == client_id && !client.revoked);
        let revoked =
            || error!(Unauthorized, "The owner revoked this client. Ask them to add it again.");
        Ok(Self { client: client.ok_or_else(revoked)?, project: None, config })
    }

    pub fn with_project(self, id: &str) -> Result<Self> {
        let seen = |project: &Project| project.id == id && self.client().sees(id);
        let gone = || error!(NotFound, "The owner withdrew that project. Call project_list.");
        let project = self.config.projects.iter().position(seen).ok_or_else(gone)?;
        Ok(Self { project: Some(project), ..self })
    }

    pub fn client(&self) -> &Client {
        &self.config.clients[self.client]
    }

    pub fn project(&self) -> Option<&Project> {
        self.project.map(|index| &self.config.projects[index])
    }

    pub fn visible_projects(&self) -> impl Iterator<Item = &Project> {
        self.config.projects.iter().filter(|project| self.client().sees(&project.id))
    }

    pub fn standing(&self, now: Millis) -> Standing<'_> {
        Standing {
            client: self.client(),
            project: self.project(),
            grants: &self.config.grants,
            now,
        }
    }
}
