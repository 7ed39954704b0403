//! Decisions that the owner saved.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Millis, visible_line};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grant {
    pub id: String,
    pub client_id: String,
    pub project_id: String,
    pub rule: Rule,
    pub created_at: Millis,
    pub expires_at: Option<Millis>,
}

impl Grant {
    /// A clock that was set back must not stretch a timed grant.
    pub fn holds(&self, now: Millis) -> bool {
        self.expires_at.is_none_or(|end| (self.created_at..end).contains(&now))
    }
}

/// What a grant covers. Project paths are relative, with `/`; an empty one is the whole project.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Rule {
    /// Changing ordinary files at or below `path`. Never secret or protected ones.
    Edit { path: String },
    /// Reading one secret file of the project.
    ReadSecret { path: String },
    /// Reading ordinary files at or below an absolute folder.
    ReadOutside { folder: String },
    /// Running exactly this command, while its words lead to the same programs.
    Command { command: String, shell: String, cwd: String, sandboxed: bool, steps: Vec<Segment> },
    /// Running `program` with plain words that start with these.
    Prefix { program: String, words: Vec<String>, unconfined: Option<Unconfined> },
    /// Connecting to a host, or to the package registries, from the sandbox.
    Network { host: String },
    /// Reading and changing what is at or below an absolute path, from the sandbox.
    Reach { path: String },
    /// Running sandboxed commands while git holds a staged or stashed version of a secret file.
    SetAside { path: String },
    /// Seeing a display, a program's windows or their list, while the displays are laid out like this.
    Screen { target: String, layout: String },
    /// Loading an origin in the managed browser.
    Browse { origin: String },
}

/// One program that a command runs.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Segment {
    /// The real path that its first word leads to.
    pub program: String,
    pub words: Vec<String>,
    /// Whether a pipe leads into it.
    pub is_fed: bool,
}

/// What narrows a prefix that runs with all of the owner's access.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unconfined {
    pub cwd: String,
    /// The only options that may follow.
    pub options: Vec<String>,
    /// What the first other word has to be, such as a remote or a host.
    pub target: Option<String>,
}

/// A grant as the owner sees it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GrantView {
    pub id: String,
    pub client: String,
    pub project: String,
    pub allows: String,
    pub rule: Rule,
    pub expires_at: Option<Millis>,
}

/// Completes the sentence "This client may …".
impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = match self {
            Rule::Edit { path } if path.is_empty() => "edit any ordinary file".to_owned(),
            Rule::Edit { path } => format!("edit ordinary files at or below {path}"),
            Rule::ReadSecret { path } => format!("read the secret file {path}"),
            Rule::ReadOutside { folder } => format!("read any ordinary file in or below {folder}"),
            Rule::Command { command, shell, cwd, sandboxed, .. } => {
                let how = if *sandboxed { "in the sandbox" } else { "unconfined" };
                format!("run exactly `{command}` with {shell} in {}, {how}", place(cwd))
            }
            Rule::Prefix { words, unconfined: None, .. } => {
                format!("run `{} …` in the sandbox", words.join(" "))
            }
            Rule::Prefix {
                words, unconfined: Some(Unconfined { cwd, options, target }), ..
            } => {
                let options = if options.is_empty() {
                    "no options".to_owned()
                } else {
                    format!("no options but {}", options.join(" "))
                };
                let rest = target.as_ref().map(|target| format!(" {target} …")).unwrap_or_default();
                format!(
                    "run `{}{rest}` unconfined in {}, with {options}",
                    words.join(" "),
                    place(cwd)
                )
            }
            Rule::Network { host } if host == "registries" => {
                "connect to package registries from the sandbox".to_owned()
            }
            Rule::Network { host } => format!("connect to {host} from the sandbox"),
            Rule::Screen { target, .. } => {
                format!("see {target}, while your displays are arranged as now")
            }
            Rule::Browse { origin } => format!("load and use {origin} in the managed browser"),
            Rule::SetAside { path } => {
                format!("read what is staged or stashed of {path} from the sandbox")
            }
            Rule::Reach { path } => format!("read and change {path} from the sandbox"),
        };
        f.write_str(&visible_line(&words))
    }
}

fn place(cwd: &str) -> &str {
    if cwd.is_empty() { "the project's folder" } else { cwd }
}
