//! What is held in memory for a project that is in use: its file list, indexes and history.

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use deskgate_api::Result;
use deskgate_changes::{History, Origin, Repositories, SetAside};
use deskgate_code::CodeIndex;
use deskgate_files::{Located, Place, Root};
use deskgate_index::{Contents, FileList, Listing, Sketch, Table, walk};
use deskgate_sandbox::Writers;
use parking_lot::Mutex;

use crate::{action::Action, confine::watch::Watch, core::Core, language_servers::Running};

const IDLE: Duration = Duration::from_secs(30 * 60);

pub(crate) struct Workspace {
    pub files: Arc<Mutex<FileList>>,
    pub repositories: Repositories,
    pub set_aside: SetAside,
    history: Mutex<Option<History>>,
    /// Taken before the history, where both are.
    pub watch: Mutex<Watch>,
    /// A copy of the history's, which can be busy for seconds.
    pub edited_at: Mutex<Option<Instant>>,
    pub writers: Arc<Writers>,
    pub sketches: Arc<Table<Sketch>>,
    pub code: CodeIndex,
    pub servers: Running,
}

pub(crate) struct Workspaces {
    /// Holds a folder of indexes for each project.
    pub indexes: PathBuf,
    all: Mutex<HashMap<String, (Arc<Workspace>, Instant)>>,
}

impl Workspaces {
    pub fn new(indexes: PathBuf) -> Self {
        Self { indexes, all: Mutex::default() }
    }

    pub fn get(&self, project_id: &str) -> Arc<Workspace> {
        let new = || {
            let folder = self.indexes.join(project_id);
            let files = Arc::new(Mutex::new(FileList::new(Contents::Project)));
            Arc::new(Workspace {
                sketches: Table::new(folder.join("text")),
                code: CodeIndex::new(&folder),
                servers: Running::default(),
                repositories: Repositories::new(files.clone()),
                set_aside: SetAside::default(),
                files,
                history: Mutex::default(),
                watch: Mutex::default(),
                edited_at: Mutex::default(),
                writers: Arc::default(),
            })
        };
        let mut all = self.all.lock();
        let (workspace, used_at) =
            all.entry(project_id.to_owned()).or_insert_with(|| (new(), Instant::now()));
        *used_at = Instant::now();
        workspace.clone()
    }

    /// Frees the memory and watches of projects that are idle, or that `is_unwanted` names.
    pub fn release(&self, is_unwanted: impl Fn(&str) -> bool) {
        self.all.lock().retain(|id, (workspace, used_at)| {
            let in_use = Arc::strong_count(workspace) > 1
                || workspace.watch.lock().is_in_use()
                || workspace.history.lock().as_ref().is_some_and(History::is_in_use);
            in_use || used_at.elapsed() < IDLE && !is_unwanted(id)
        });
    }

    pub fn used_at(&self, project_id: &str) -> Option<Instant> {
        self.all.lock().get(project_id).map(|(_, at)| *at)
    }

    /// Keeps upkeep from counting as use. With no time, the project is released.
    pub fn set_used_at(&self, project_id: &str, at: Option<Instant>) {
        match at {
            Some(at) => self
                .all
                .lock()
                .get_mut(project_id)
                .into_iter()
                .for_each(|(_, used_at)| *used_at = at),
            None => self.release(|id| id == project_id),
        }
    }
}

impl Core {
    /// Runs `work` on a project's history, which is opened on first use. One runs at a time.
    pub fn history<T>(
        &self,
        project_id: &str,
        work: impl FnOnce(&mut History) -> Result<T>,
    ) -> Result<T> {
        let workspace = self.workspaces.get(project_id);
        let mut slot = workspace.history.lock();
        let history = match &mut *slot {
            Some(history) => history,
            empty => empty.insert(History::open(&self.data, project_id, workspace.files.clone())?),
        };
        let result = work(history);
        *workspace.edited_at.lock() = history.edited_at;
        result.map_err(deskgate_store::naming(format_args!("history/{project_id}/history.db")))
    }

    /// What is at or below `start` in `root`, which [`Root::around`] gave for `at`.
    pub fn listing(&self, project_id: &str, at: &Located, root: &Root, start: &str) -> Listing {
        match at.place {
            Place::Inside(_) => self.workspaces.get(project_id).files.lock().listing(root, start),
            Place::Outside(_) => walk(root, start, None).into(),
        }
    }

    pub fn origin(&self, action: &Action) -> Origin {
        let actor = self.config().actor(&action.client_id).map(str::to_owned);
        Origin {
            client_id: Some(action.client_id.clone()),
            actor: actor.unwrap_or_default(),
            tool: action.tool.clone(),
            summary: action.summary.clone(),
            undoes: Vec::new(),
        }
    }
}
