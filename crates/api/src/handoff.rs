//! A plan that waits for a local agent.

use serde::{Deserialize, Serialize};

/// Each agent's name, and the command that has it read its task from standard input.
pub const AGENTS: [(&str, &str); 3] = [
    ("codex", "codex exec --sandbox workspace-write --skip-git-repo-check -"),
    ("claude", "claude --print --permission-mode acceptEdits"),
    ("opencode", "opencode run"),
];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Handoff {
    /// With its invisible characters made visible.
    pub plan: String,
    pub sha256: String,
    pub state: PlanState,
    /// Why it has failed.
    pub cause: String,
    /// Whether the report and the diff in `.ai-bridge/` are this plan's.
    pub has_results: bool,
    /// Those of the latest run, in order.
    pub jobs: Vec<String>,
}

/// It is stored under CodexPro's names, and shown in plain words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum PlanState {
    Waiting,
    Running,
    Completed,
    Failed,
    #[strum(to_string = "timed out")]
    TimedOut,
}

/// A plan that the owner gives to an agent.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Assignment {
    /// It runs only if the plan still has this hash.
    pub sha256: String,
    pub command: String,
    /// Runs after the agent. While it fails, the agent gets its output and another round.
    pub check: Option<String>,
    pub rounds: u32,
}

/// What a context bundle is to be about.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct BundleWish {
    pub query: String,
    /// Files or folders that come first.
    pub paths: Vec<String>,
    pub tokens: Option<usize>,
}
