//! A call that can outlive its request, and the rules by which a repeat joins it.

use std::{sync::Arc, time::Instant};

use deskgate_api::{Approval, MINUTE, Millis, Result, Rule, bail, error, limits::JOBS_PER_CLIENT};
use deskgate_policy::Effect;
use deskgate_shell::{Job, JobRecord};
use deskgate_store::{ActionRow, Stage};
use parking_lot::{Mutex, MutexGuard};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::{Reply, core::Core, enforce::Freedom};

/// How long after its end an unclaimed result counts as a reply that was just lost.
const LOST_REPLY_WINDOW: Millis = 10 * MINUTE;

pub(crate) struct Action {
    pub id: String,
    pub client_id: String,
    pub project_id: Option<String>,
    pub tool: String,
    pub summary: String,
    /// Equal for calls that ask for the same thing.
    pub fingerprint: String,
    pub key: Option<String>,
    pub state: watch::Sender<State>,
    /// How far long work has come.
    pub progress: Mutex<Option<String>>,
    arrived: Instant,
    marks: Mutex<Marks>,
}

#[derive(Clone)]
pub(crate) enum State {
    /// Being planned or executed.
    Working,
    Pending(Arc<Pending>),
    Job(Arc<Job>),
    /// A job whose shell has ended, and a line about what it changed.
    Ended(Arc<Job>, String),
    /// Its answer is another action's, from a cursor in that one's output.
    Follows(Arc<Action>, Option<u64>),
    /// It asks for what this earlier one did, and gets that one's answer.
    Repeats(Arc<Action>),
    Done(Reply),
}

/// What the owner is shown and asked to allow. The work itself waits in the database.
#[derive(Serialize, Deserialize)]
pub(crate) struct Pending {
    pub card: Approval,
    pub effects: Vec<Effect>,
    /// The grants that the card spells out.
    pub rules: Offered,
    pub stored_bytes: usize,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Offered {
    pub exact: Vec<Rule>,
    pub by_prefix: Vec<Rule>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StoredResult {
    Reply(Reply),
    Job(JobRecord, String),
}

#[derive(Default)]
struct Marks {
    /// It has a row in the database.
    stored: bool,
    /// An identical call is a new call now.
    settled: bool,
    began: Option<Instant>,
    /// It holds one of its client's places for a job.
    has_job: bool,
    /// What its project let commands do unasked when it began.
    freedom: Freedom,
    /// The ids of the grants that let it begin.
    grants: Vec<String>,
    /// What its sandbox has beyond the project.
    reach: Vec<Effect>,
    /// Its client has called it off, perhaps before it had a job.
    is_cancelled: bool,
    /// How far into its job's output a reply has gone.
    told: u64,
    /// Good for one answer that the client relays.
    ticket: Option<String>,
    /// When its result was stored and its last process ended.
    ended_at: Option<Millis>,
}

/// The actions that are unfinished, or that a repeat could still join.
#[derive(Default)]
pub(crate) struct Actions(Mutex<Vec<Arc<Action>>>);

impl Action {
    pub fn new(id: String, client_id: &str, project_id: Option<&str>, tool: &str) -> Self {
        Self {
            id,
            client_id: client_id.to_owned(),
            project_id: project_id.map(str::to_owned),
            tool: tool.to_owned(),
            summary: String::new(),
            fingerprint: String::new(),
            key: None,
            state: watch::Sender::new(State::Working),
            progress: Mutex::default(),
            arrived: Instant::now(),
            marks: Mutex::default(),
        }
    }

    pub fn describing(self, summary: String, fingerprint: String, key: Option<String>) -> Self {
        Self { summary, fingerprint, key, ..self }
    }

    /// Revives a stored action. Unless it is done, the caller gives it its state.
    pub fn revive(core: &Core, row: &ActionRow) -> Arc<Self> {
        let action =
            Self::new(row.id.clone(), &row.client_id, row.project_id.as_deref(), &row.tool)
                .describing(
                    row.summary.clone(),
                    row.fingerprint.clone(),
                    row.idempotency_key.clone(),
                );
        let done = row.stage == Stage::Done;
        *action.marks.lock() = Marks {
            stored: true,
            settled: !row.joinable,
            began: (row.stage != Stage::Pending).then_some(action.arrived),
            ended_at: done.then_some(row.updated_at),
            ..Marks::default()
        };
        action.state.send_replace(match done.then(|| serde_json::from_str(&row.detail)) {
            Some(Ok(StoredResult::Reply(reply))) => State::Done(reply),
            Some(Ok(StoredResult::Job(record, changes))) => {
                State::Ended(Job::recorded(record, core.job_log(&action.job_id())), changes)
            }
            _ => State::Done(Reply::interrupted()),
        });
        Arc::new(action)
    }

    /// A command's job shares its action's random part, so either id finds it.
    pub fn job_id(&self) -> String {
        self.id.replacen("act_", "job_", 1)
    }

    pub fn checkpoint_id(&self) -> String {
        self.id.replacen("act_", "chk_", 1)
    }

    pub fn pending(&self) -> Option<Arc<Pending>> {
        match &*self.state.borrow() {
            State::Pending(pending) => Some(pending.clone()),
            _ => None,
        }
    }

    /// Its job, while any of its processes lives.
    pub fn live_job(&self) -> Option<Arc<Job>> {
        match &*self.state.borrow() {
            State::Job(job) | State::Ended(job, _) if !job.progress().gone => Some(job.clone()),
            _ => None,
        }
    }

    pub fn is_stored(&self) -> bool {
        self.marks.lock().stored
    }

    /// The row to store for `stage`. From now on the action counts as stored.
    pub fn row(&self, stage: Stage, detail: String, now: Millis) -> ActionRow {
        let mut marks = self.marks.lock();
        marks.stored = true;
        if stage == Stage::Running {
            marks.began.get_or_insert_with(Instant::now);
        }
        ActionRow {
            id: self.id.clone(),
            client_id: self.client_id.clone(),
            project_id: self.project_id.clone(),
            tool: self.tool.clone(),
            summary: self.summary.clone(),
            fingerprint: self.fingerprint.clone(),
            idempotency_key: self.key.clone(),
            updated_at: now,
            joinable: !marks.settled,
            stage,
            detail,
        }
    }

    pub fn swap_ticket(&self, ticket: Option<String>) -> Option<String> {
        std::mem::replace(&mut self.marks.lock().ticket, ticket)
    }

    pub fn mark_allowed(&self, freedom: Freedom, grants: &[String]) {
        let mut marks = self.marks.lock();
        (marks.freedom, marks.grants) = (freedom, grants.to_vec());
    }

    pub fn mark_reach(&self, reach: Vec<Effect>) {
        self.marks.lock().reach = reach;
    }

    pub fn reach(&self) -> Vec<Effect> {
        self.marks.lock().reach.clone()
    }

    pub fn rests_on(&self, grant_id: &str) -> bool {
        self.marks.lock().grants.iter().any(|own| own == grant_id)
    }

    pub fn freedom(&self) -> Freedom {
        self.marks.lock().freedom
    }

    pub fn told(&self) -> u64 {
        self.marks.lock().told
    }

    pub fn mark_told(&self, end: u64) {
        let mut marks = self.marks.lock();
        marks.told = marks.told.max(end);
    }

    pub fn mark_cancelled(&self) {
        self.marks.lock().is_cancelled = true;
    }

    pub fn is_cancelled(&self) -> bool {
        self.marks.lock().is_cancelled
    }

    pub fn mark_ended(&self, now: Millis) {
        self.marks.lock().ended_at = Some(now);
    }

    /// Ends the time in which an identical call joins this one.
    pub fn settle(&self, core: &Core) {
        let mut marks = self.marks.lock();
        if !std::mem::replace(&mut marks.settled, true) && marks.stored {
            core.store.settle_action(&self.id);
        }
    }

    fn is_over(&self, now: Millis) -> bool {
        let marks = self.marks.lock();
        marks.ended_at.is_some_and(|ended| marks.settled || (now - ended).abs() > LOST_REPLY_WINDOW)
    }
}

impl Actions {
    pub fn all(&self) -> Vec<Arc<Action>> {
        self.0.lock().clone()
    }

    pub fn insert(&self, core: &Core, action: Arc<Action>) {
        self.swept(core).push(action);
    }

    /// The list, without the actions that nothing can join any more.
    pub fn swept(&self, core: &Core) -> MutexGuard<'_, Vec<Arc<Action>>> {
        let (now, mut live) = (core.now(), self.0.lock());
        live.retain(|action| {
            let over = action.is_over(now);
            if over {
                action.settle(core);
            }
            !over
        });
        live
    }

    /// Enters `new`, unless it repeats an earlier call, which is then returned.
    pub fn claim(&self, core: &Core, new: &Arc<Action>) -> Result<Option<Arc<Action>>> {
        let mut live = self.swept(core);
        if live.iter().any(|action| Arc::ptr_eq(action, new)) {
            return Ok(None);
        }
        let mut own = live.iter().filter(|action| action.client_id == new.client_id);
        let first = match &new.key {
            None => own
                .find(|action| {
                    action.fingerprint == new.fingerprint && !action.marks.lock().settled
                })
                .cloned(),
            Some(key) => match own.find(|action| action.key == new.key) {
                Some(action) => Some(action.clone()),
                None => core
                    .store
                    .action_by_key(&new.client_id, key)?
                    .map(|row| Action::revive(core, &row)),
            },
        };
        match &first {
            Some(first) if first.fingerprint != new.fingerprint => bail!(
                Conflict,
                "That idempotency_key belongs to a different call, {}. Use a new key for a new call.",
                first.id
            ),
            Some(_) => {}
            None => live.push(new.clone()),
        }
        Ok(first)
    }

    /// Finds an action by its id or its job's id, for the client that made it.
    pub fn find(&self, core: &Core, client_id: &str, id: &str) -> Result<Arc<Action>> {
        let action = self.find_any(core, id)?;
        let own =
            action.filter(|action| action.client_id == client_id && core.caller(action).is_ok());
        own.ok_or_else(|| {
            let id = deskgate_api::shorten(id, 40);
            error!(
                NotFound,
                "This client has no request or job {id}. Copy the id from the reply that gave it."
            )
        })
    }

    pub fn find_any(&self, core: &Core, id: &str) -> Result<Option<Arc<Action>>> {
        let wanted = id.trim().replacen("job_", "act_", 1);
        let live = self.0.lock().iter().find(|action| action.id == wanted).cloned();
        match live {
            Some(action) => Ok(Some(action)),
            None => Ok(core.store.action(&wanted)?.map(|row| Action::revive(core, &row))),
        }
    }

    pub fn reserve_job(&self, new: &Action) -> Result<()> {
        let live = self.0.lock();
        let runs = |action: &&Arc<Action>| {
            let starting = matches!(*action.state.borrow(), State::Working);
            action.client_id == new.client_id
                && action.marks.lock().has_job
                && (starting || action.live_job().is_some())
        };
        if live.iter().filter(runs).count() >= JOBS_PER_CLIENT {
            bail!(
                Busy,
                "{JOBS_PER_CLIENT} jobs are running already. Wait for one, or end one with shell_cancel."
            );
        }
        new.marks.lock().has_job = true;
        Ok(())
    }

    /// After `change` altered the project, what its client started earlier is out of date, and
    /// asking for it again means it.
    pub fn supersede(&self, core: &Core, change: &Action) {
        for earlier in self.0.lock().iter() {
            // An undo that waits has picked the latest change of its own time.
            let picked =
                (earlier.summary == crate::tools::LATEST_CHANGE).then_some(earlier.arrived);
            let began = earlier.marks.lock().began.or(picked);
            let began_before = began.is_some_and(|began| began < change.arrived);
            if began_before
                && (&earlier.client_id, &earlier.project_id)
                    == (&change.client_id, &change.project_id)
            {
                earlier.settle(core);
            }
        }
    }
}
