//! The one definition of a tool, from which its schema, annotations and reference page follow.

use std::sync::Arc;

use deskgate_api::{Result, Scope, ToolSet, error, shorten};
use deskgate_files::ChangeSet;
use deskgate_shell::Job;
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, value::RawValue};

use crate::{Reply, action::Action, card::Showing, execution::Execution, planner::Planner};

/// Implemented by a tool's argument type, whose doc comments are what the model reads.
pub(crate) trait Tool: DeserializeOwned + JsonSchema + Send + 'static {
    const SPEC: Spec;
    /// The arguments that take an attachment from the chat.
    const FILE_ARGUMENTS: &[&str] = &[];
    /// Whether this edit can take so long that the owner's decision should not wait for it.
    const IS_SLOW: bool = false;

    /// Exactly what will be done. It is stored while the owner decides.
    type Work: Serialize + DeserializeOwned + Send + 'static;

    /// A line for the activity log.
    fn summary(&self) -> String;

    /// Works out the work, declaring each effect to the planner. Changes nothing.
    fn plan(self, planner: &mut Planner<'_>) -> Result<Self::Work>;

    /// Puts on the owner's card what the effects alone do not say.
    fn show(_work: &Self::Work, _card: &mut Showing<'_>) {}

    /// For a tool that gets contents from [`Planner::file`] alone. In a plan, such steps can change
    /// a file one after another.
    fn chained(_work: &mut Self::Work) -> Option<&mut ChangeSet> {
        None
    }

    fn execute(work: Self::Work, run: &Execution<'_>) -> Result<Outcome>;
}

#[derive(Clone, Copy, Debug)]
pub struct Spec {
    pub name: &'static str,
    pub title: &'static str,
    pub nature: Nature,
    /// The smallest set that has this tool.
    pub set: ToolSet,
}

/// What kind of thing a tool does. Its scope, annotations and shared arguments follow from this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    /// Tells what exists. Works in no project and never waits.
    Lists,
    /// Reads in a project.
    Reads,
    /// Changes a project's files.
    Edits,
    /// Runs a command in a project.
    Runs,
    /// Does several things in a project, each of which needs its own scope.
    Combines,
    /// Looks at the screen.
    Sees,
    /// Opens something on the owner's desktop.
    Opens,
    /// Looks at a page in the managed browser.
    Inspects,
    /// Starts or uses the managed browser.
    Drives,
    /// Changes which projects there are.
    Manages,
    /// Waits for the client's own request or job.
    Follows,
    /// Ends the client's own request or job, or has it decided.
    Steers,
}

pub(crate) enum Outcome {
    Reply(Reply),
    Job(Arc<Job>),
    Follow(Arc<Action>, Option<u64>),
}

/// A tool with its types erased.
pub(crate) struct Definition {
    pub spec: Spec,
    pub file_arguments: &'static [&'static str],
    pub is_slow: bool,
    pub schema: fn() -> Value,
    pub parse: fn(&Value) -> Result<Box<dyn Call>>,
    pub revive: fn(&RawValue) -> serde_json::Result<Box<dyn Work>>,
}

pub(crate) trait Call: Send {
    fn summary(&self) -> String;
    fn plan(self: Box<Self>, planner: &mut Planner<'_>) -> Result<Box<dyn Work>>;
}

pub(crate) trait Work: Send {
    fn store(&self) -> serde_json::Result<Box<RawValue>>;
    fn show(&self, card: &mut Showing<'_>);
    fn chained(&mut self) -> Option<&mut ChangeSet>;
    fn execute(self: Box<Self>, run: &Execution<'_>) -> Result<Outcome>;
}

impl Nature {
    pub fn scope(self) -> Option<Scope> {
        match self {
            Nature::Lists | Nature::Reads => Some(Scope::Read),
            Nature::Edits | Nature::Manages => Some(Scope::Write),
            Nature::Runs => Some(Scope::Commands),
            Nature::Sees | Nature::Opens => Some(Scope::Screen),
            Nature::Inspects | Nature::Drives => Some(Scope::Frontend),
            // These reach only what the client was already allowed to start.
            Nature::Follows | Nature::Steers | Nature::Combines => None,
        }
    }

    pub fn is_read_only(self) -> bool {
        matches!(
            self,
            Nature::Lists | Nature::Reads | Nature::Follows | Nature::Sees | Nature::Inspects
        )
    }

    pub fn is_open_world(self) -> bool {
        matches!(self, Nature::Runs | Nature::Opens | Nature::Drives | Nature::Combines)
    }

    pub(crate) fn in_project(self) -> bool {
        !matches!(self, Nature::Lists | Nature::Manages | Nature::Follows | Nature::Steers)
    }

    /// Whether doing it twice differs from doing it once.
    pub fn runs_once(self) -> bool {
        matches!(
            self,
            Nature::Edits
                | Nature::Runs
                | Nature::Manages
                | Nature::Opens
                | Nature::Drives
                | Nature::Combines
        )
    }
}

impl Definition {
    pub const fn of<T: Tool>() -> Self {
        Self {
            spec: T::SPEC,
            file_arguments: T::FILE_ARGUMENTS,
            is_slow: T::IS_SLOW,
            schema: crate::schema::of::<T>,
            parse: |arguments| Ok(Box::new(parse::<T>(arguments)?)),
            revive: |stored| Ok(Box::new(Planned::<T>(serde_json::from_str(stored.get())?))),
        }
    }
}

pub(crate) fn parse<T: DeserializeOwned>(arguments: &Value) -> Result<T> {
    serde_path_to_error::deserialize(arguments).map_err(|error| {
        let (path, cause) = (error.path().to_string(), error.inner().to_string());
        let place = if path == "." || cause.contains(&format!("`{path}`")) {
            String::new()
        } else {
            format!("{path}: ")
        };
        error!(
            InvalidArgument,
            "{}. Check the tool's schema and call again.",
            shorten(&(place + &cause), 400)
        )
    })
}

pub(crate) struct Planned<T: Tool>(pub T::Work);

impl<T: Tool> Call for T {
    fn summary(&self) -> String {
        Tool::summary(self)
    }

    fn plan(self: Box<Self>, planner: &mut Planner<'_>) -> Result<Box<dyn Work>> {
        Ok(Box::new(Planned::<T>(Tool::plan(*self, planner)?)))
    }
}

impl<T: Tool> Work for Planned<T> {
    fn store(&self) -> serde_json::Result<Box<RawValue>> {
        serde_json::value::to_raw_value(&self.0)
    }

    fn show(&self, card: &mut Showing<'_>) {
        T::show(&self.0, card);
    }

    fn chained(&mut self) -> Option<&mut ChangeSet> {
        T::chained(&mut self.0)
    }

    fn execute(self: Box<Self>, run: &Execution<'_>) -> Result<Outcome> {
        T::execute(self.0, run)
    }
}

impl From<String> for Outcome {
    fn from(text: String) -> Self {
        Outcome::Reply(text.into())
    }
}
