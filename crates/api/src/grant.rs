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
    /// Running exactly this command.
    Command { command: String, shell: String, cwd: String },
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
            Rule::ReadOutside { folder } => format!("read any ordinary file in {folder}"),
            Rule::Command { command, shell, cwd } => {
                let place = if cwd.is_empty() { "the project's folder" } else { cwd };
                format!("run exactly `{command}` with {shell} in {place}")
            }
        };
        f.write_str(&visible_line(&words))
    }
}
