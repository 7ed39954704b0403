//! Jobs and the sandbox, as the owner sees them.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobView {
    pub id: String,
    pub client: String,
    pub project: String,
    pub command: String,
    pub sandboxed: bool,
    /// Whether any of its processes is left.
    pub running: bool,
    /// `running`, `exit 0`, `timeout` or `cancelled`.
    pub state: String,
    pub seconds: u64,
}

/// A stretch of a job's output, with its invisible characters made visible.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobOutput {
    pub text: String,
    /// Where the next stretch starts.
    pub cursor: u64,
    /// Whether there will be no more.
    pub is_complete: bool,
    /// Whether its start is left out.
    pub is_cut: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum SandboxState {
    Works { by: String },
    Missing { why: String },
}

impl SandboxState {
    pub fn works(&self) -> bool {
        matches!(self, Self::Works { .. })
    }
}

impl fmt::Display for SandboxState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Works { by } => write!(f, "Commands are sandboxed with {by}."),
            Self::Missing { why } => {
                write!(f, "There is no sandbox ({why}), so commands run unconfined, and ask first.")
            }
        }
    }
}
