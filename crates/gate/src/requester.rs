//! The handle that MCP holds. It can call tools and nothing else. This is also the parse step.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use deskgate_api::{
    Client, Project, Result, Route, Scope, Seen, ToolSet, bail, error,
    limits::{DEFAULT_WAIT_SECONDS, MAX_WAIT_SECONDS, REPLY_BYTES},
    shorten,
};
use deskgate_platform::{random_id, sha256_hex};
use serde_json::{Map, Value};

use crate::{
    Listing, Reply, ReplyStatus,
    action::{Action, State},
    core::{Caller, Core},
    pipeline::{self, Parsed},
    report::report,
    schema::{self, SHARED, Shared},
    tool, tools,
};

#[derive(Clone)]
pub struct Requester {
    pub(crate) core: Arc<Core>,
    client_id: String,
    /// Fewer scopes than the client has, for this connection or token alone.
    pub(crate) scopes: Option<Vec<Scope>>,
    /// The sign-in that it came by.
    pub(crate) session: Option<String>,
    pub(crate) tools: Option<ToolSet>,
    /// The project that holds this folder is the default one.
    pub(crate) folder: Option<PathBuf>,
}

impl Requester {
    pub(crate) fn new(core: &Arc<Core>, client: &Client) -> Self {
        Self {
            core: core.clone(),
            client_id: client.id.clone(),
            scopes: None,
            session: None,
            tools: None,
            folder: None,
        }
    }

    /// The client's tools. The list does not depend on modes or scopes, because clients cache it.
    pub fn tools(&self) -> Result<impl Iterator<Item = &'static Listing> + use<>> {
        let caller = self.caller()?;
        self.note(|seen| seen.listed = Some(schema::fingerprint(caller.client())));
        Ok(schema::listed(self.tool_set(&caller)))
    }

    /// The client's name and route.
    pub fn identity(&self) -> Option<(String, Route)> {
        self.caller().ok().map(|caller| (caller.client().name.clone(), caller.client().route))
    }

    pub fn uses_oauth(&self) -> bool {
        self.caller().is_ok_and(|caller| caller.client().oauth_id.is_some())
    }

    /// If `tool` needs a scope that this requester lacks: that one, with those that it has.
    pub fn scopes_wanted_for(&self, tool: &str) -> Option<Vec<Scope>> {
        let needed = tools::find(tool).ok()?.spec.nature.scope()?;
        let mut scopes = self.caller().ok()?.client().scopes.clone();
        scopes.retain(|scope| self.has_scope(Some(*scope)));
        (!scopes.contains(&needed)).then(|| [&scopes[..], &[needed]].concat())
    }

    /// Keeps the evidence that set-up shows, for a client behind the tunnel. It rarely changes.
    pub(crate) fn note(&self, change: impl Fn(&mut Seen)) {
        let changed = || {
            let caller =
                self.caller().ok().filter(|caller| caller.client().route == Route::Tunnel)?;
            let mut seen = caller.client().seen.clone();
            change(&mut seen);
            (seen != caller.client().seen).then(|| Client { seen, ..caller.client().clone() })
        };
        if changed().is_some() {
            _ = self.core.configure(|_| {
                changed().map_or(Ok(()), |client| self.core.store.put_client(&client, None))
            });
        }
    }

    pub fn client_id(&self) -> &str {
        &self.client_id
    }

    pub fn wants_cards(&self) -> bool {
        self.core.config().settings.tool_cards
    }

    pub fn wants_structured(&self) -> bool {
        self.caller().is_ok_and(|caller| caller.client().structured)
    }

    /// Calls a tool. Dropping the future stops the waiting, and never the work.
    pub async fn call(&self, tool: &str, arguments: Map<String, Value>) -> Reply {
        let mut reply = self.try_call(tool, arguments).await.unwrap_or_else(|error| {
            let action = Action::new(String::new(), &self.client_id, None, &shorten(tool, 60));
            self.core.log(&action, None, &error.code.to_string());
            error.into()
        });
        self.note(|seen| seen.called |= reply.status != ReplyStatus::Error);
        if reply.text.len() > REPLY_BYTES {
            reply.text = shorten(&reply.text, REPLY_BYTES - 100).into_owned()
                + "\n[cut at the reply limit: ask for less]";
        }
        reply
    }

    async fn try_call(&self, tool: &str, arguments: Map<String, Value>) -> Result<Reply> {
        let core = &self.core;
        let parsed = self.parse(tool, arguments)?;
        let wait = parsed.wait;
        let action = parsed.action.clone();
        // A narrowed connection must not reach a result that a wider one asked for.
        let may_join = self.may_join(parsed.nature);
        // Looking for a repeat can wait for the database, which the connections' thread must not.
        let own_core = core.clone();
        tokio::task::spawn_blocking(move || pipeline::start(&own_core, parsed, may_join));
        let mut reply = report(core, action.clone(), wait).await;
        let is_repeat = matches!(*action.state.borrow(), State::Repeats(_));
        if is_repeat && action.key.is_none() && reply.status != ReplyStatus::Pending {
            reply.text +=
                "\n[This is the result of the identical call before it. Nothing ran twice.]";
        }
        // The owner may have cut the client off while it waited.
        let config = core.caller(&action)?.config;
        let is_signed_in = |id: &String| {
            config
                .tokens
                .values()
                .any(|token| token.session.as_ref().is_some_and(|session| session.id == *id))
        };
        if !self.session.as_ref().is_none_or(is_signed_in) {
            bail!(Unauthorized, "This sign-in has ended. Sign in again.");
        }
        Ok(reply)
    }

    fn parse(&self, tool: &str, mut arguments: Map<String, Value>) -> Result<Parsed> {
        let caller = self.caller()?;
        if caller.config.settings.paused {
            bail!(Refused, "The owner has paused all access. Ask them to resume it.");
        }
        if self.core.data.is_lost() {
            self.core.revision.send_modify(|revision| revision.config += 1);
            bail!(Unavailable, "Deskgate's data folder is gone, so it stops. Tell the owner.");
        }
        let definition = tools::find(tool)?;
        let spec = definition.spec;
        if spec.set > self.tool_set(&caller) {
            bail!(
                Refused,
                "{tool} is not among this client's tools. The owner can give it the {} set.",
                spec.set
            );
        }
        if !spec.nature.is_read_only() && self.core.testers.load(Ordering::Relaxed) > 0 {
            bail!(
                Refused,
                "The owner is running a connection test, so only reading is allowed for now."
            );
        }
        arguments.retain(|_, value| !value.is_null());
        let shared = Map::from_iter(SHARED.iter().filter_map(|name| arguments.remove_entry(*name)));
        let shared: Shared = tool::parse(&shared.into())?;
        if shared.idempotency_key.as_ref().is_some_and(|key| key.len() > 200) {
            bail!(
                InvalidArgument,
                "idempotency_key is longer than 200 bytes. Use a short, unique one."
            );
        }
        let mut arguments = Value::from(arguments);
        let call = (definition.parse)(&arguments)?;
        // Input for a job goes to the project that the job runs in.
        let job = arguments["id"].as_str().filter(|_| spec.nature == crate::Nature::Runs);
        let job =
            job.map(|id| self.core.actions.find(&self.core, &self.client_id, id)).transpose()?;
        let session =
            arguments["id"].as_str().filter(|_| spec.nature.scope() == Some(Scope::Frontend));
        let session = session.map(|id| self.core.sessions.find(&self.client_id, id)).transpose()?;
        let named = session
            .map(|session| session.project_id.clone())
            .or(shared.project)
            .or_else(|| job?.project_id.clone());
        let project = match spec.nature.in_project() {
            true => Some(&*choose_project(&caller, named.as_deref(), self.folder.as_deref())?.id),
            false => None,
        };
        arguments.sort_all_objects();
        let fingerprint = sha256_hex(format!("{tool} {project:?} {arguments}"));
        let keyed = self.may_join(spec.nature);
        let key = shared.idempotency_key.filter(|key| keyed && !key.is_empty());
        let action = Action::new(random_id("act"), &self.client_id, project, tool).describing(
            shorten(&call.summary(), 300).into_owned(),
            fingerprint,
            key,
        );
        let wait = shared
            .wait_seconds
            .unwrap_or(DEFAULT_WAIT_SECONDS as f64)
            .clamp(0.0, MAX_WAIT_SECONDS as f64);
        Ok(Parsed {
            action: Arc::new(action),
            nature: spec.nature,
            call,
            arguments,
            purpose: shared.purpose.filter(|purpose| !purpose.trim().is_empty()),
            wait: Duration::from_secs_f64(wait),
            scopes: self.scopes.clone(),
            tools: self.tool_set(&caller),
        })
    }

    pub(crate) fn caller(&self) -> Result<Caller> {
        Caller::new(self.core.config(), &self.client_id)
    }

    fn tool_set(&self, caller: &Caller) -> ToolSet {
        self.tools.unwrap_or(caller.client().tools)
    }

    /// A plan can need any scope, so one is shared only with a connection that can run commands.
    fn may_join(&self, nature: crate::Nature) -> bool {
        let combined = [Scope::Read, Scope::Write, Scope::Commands]
            .map(|scope| (nature == crate::Nature::Combines).then_some(scope));
        nature.runs_once()
            && combined.into_iter().chain([nature.scope()]).all(|scope| self.has_scope(scope))
    }

    fn has_scope(&self, scope: Option<Scope>) -> bool {
        scope.zip(self.scopes.as_ref()).is_none_or(|(scope, scopes)| scopes.contains(&scope))
    }
}

fn choose_project<'c>(
    caller: &'c Caller,
    name: Option<&str>,
    folder: Option<&Path>,
) -> Result<&'c Project> {
    let projects: Vec<_> = caller.visible_projects().collect();
    let holds_folder =
        |project: &&&Project| folder.is_some_and(|folder| folder.starts_with(&project.path));
    let chosen = match (name.filter(|name| !name.is_empty()), &projects[..]) {
        (Some(name), _) => projects
            .iter()
            .find(|project| project.name.eq_ignore_ascii_case(name) || project.id == name),
        (None, [only]) => Some(only),
        (None, _) => projects
            .iter()
            .filter(holds_folder)
            .max_by_key(|project| project.path.as_os_str().len()),
    };
    chosen.copied().ok_or_else(|| {
        let names = projects.iter().map(|project| &*project.name).collect::<Vec<_>>().join(", ");
        match name {
            _ if projects.is_empty() => error!(NotFound, "{}", tools::NO_PROJECTS),
            Some(name) => error!(
                NotFound,
                "There is no project {:?}. Use one of: {names}.",
                shorten(name, 80)
            ),
            None => error!(
                InvalidArgument,
                "There are several projects. Set project to one of: {names}."
            ),
        }
    })
}
