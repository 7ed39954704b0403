//! Requests that wait for the owner, and the owner's answers.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Millis, named_enum};

/// One card in the queue. Every text in it has had its invisible characters made visible.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Approval {
    pub id: String,
    pub client: String,
    pub project: Option<String>,
    pub tool: String,
    pub title: String,
    /// The client's own words, which nothing has checked.
    pub purpose: Option<String>,
    pub previews: Vec<Preview>,
    /// What the request can reach, and why it asks.
    pub notes: Vec<String>,
    /// What allowing it for an hour or always would grant. Empty when it can only be allowed once.
    pub grants: Vec<String>,
    pub offers_all_edits: bool,
    /// Whether the owner has to pick a folder to allow it.
    pub needs_folder: bool,
    pub created_at: Millis,
    pub expires_at: Millis,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Preview {
    Diff(FileDiff),
    Command { command: String, shell: String, cwd: String, stdin: Option<String> },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileDiff {
    pub path: String,
    pub change: Change,
    pub added: usize,
    pub removed: usize,
    /// Unified hunks, without the file header.
    pub hunks: String,
}

named_enum! {
    pub enum Change {
        Added,
        Modified,
        Deleted,
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "decision", rename_all = "snake_case")]
pub enum Decision {
    Deny { reason: Option<String> },
    Allow { span: Span, folder: Option<PathBuf> },
}

named_enum! {
    /// How far a yes reaches.
    pub enum Span {
        Once,
        Hour,
        Always,
        AllEditsForHour,
    }
}

impl Decision {
    pub fn allow(span: Span) -> Self {
        Decision::Allow { span, folder: None }
    }
}
