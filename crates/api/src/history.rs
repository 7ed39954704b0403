//! Checkpoints as the owner sees them.

use serde::{Deserialize, Serialize};

use crate::{FileDiff, Millis};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckpointView {
    pub id: String,
    pub at: Millis,
    pub project: String,
    pub actor: String,
    pub tool: String,
    pub summary: String,
    pub files: usize,
    /// Whether others may have changed files while the command ran.
    pub overlapped: bool,
    pub undone: Option<Undone>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Undone {
    #[strum(to_string = "undone")]
    Wholly,
    #[strum(to_string = "partly undone")]
    Partly,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckpointDetail {
    /// What can be undone by itself: each file, and each repository's own data as one.
    pub choices: Vec<String>,
    pub diffs: Vec<FileDiff>,
}

/// Ends the refusal of an undo that is not certain.
pub const PICK_FILES: &str = " Pick with --only FILE, or pass --all.";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum UndoChoice {
    /// Everything, unless a command overlapped other activity.
    IfCertain,
    All,
    Only(Vec<String>),
}
