//! The Owner API: everything that the window and the CLI can ask for.
//!
//! Each variant's doc comment names the type of its reply, where it has one.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{
    Commands, Credential, Decision, LanguageServers, Mode, Scope, Terms, ToolSet, TunnelConfig,
    TunnelStatus, UndoChoice, named_enum,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Request {
    Owner(OwnerRequest),
    Server(ServerRequest),
}

/// Requests that the gate answers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum OwnerRequest {
    /// `Vec<Project>`
    Projects,
    /// `Project`
    AddProject {
        path: PathBuf,
        name: Option<String>,
        mode: Option<Mode>,
    },
    /// `Project`
    SetProject {
        project: String,
        change: ProjectChange,
    },
    RemoveProject {
        project: String,
    },
    /// `IndexState`. With `build`, what is missing is indexed in the background.
    Index {
        project: String,
        build: bool,
    },
    /// `IndexState`, once the indexing is over or after half a second
    AwaitIndex {
        project: String,
    },
    /// `String`: what the uncommitted changes touch, and their risks
    Review {
        project: String,
    },
    /// `Option<Handoff>`
    Handoff {
        project: String,
    },
    /// `()`. The agent runs unconfined.
    RunHandoff {
        project: String,
        assignment: crate::Assignment,
    },
    /// `String`: Markdown for a chat that has no tools
    Bundle {
        project: String,
        wish: crate::BundleWish,
    },
    /// `String`: what it stands for
    VerifyReceipt {
        receipt: String,
        reply: Option<String>,
    },
    /// `Vec<Client>`
    Clients,
    /// `Client`
    SetClient {
        client: String,
        change: ClientChange,
    },
    RevokeClient {
        client: String,
    },
    /// `Vec<Approval>`, oldest first
    Approvals,
    /// `Option<String>`: why work that was allowed failed at once
    Decide {
        id: String,
        decision: Decision,
    },
    /// `Vec<Consent>`: a few of the sign-ins that wait
    Consents,
    /// `Consent`. A script can give an id as the code.
    FindConsent {
        code: String,
    },
    /// With no terms, the answer is no.
    DecideConsent {
        code: String,
        terms: Option<Terms>,
    },
    /// `Vec<GrantView>`
    Grants,
    RevokeGrant {
        id: String,
    },
    /// `Vec<String>`: the project's test, lint and build commands, which each client that sees it
    /// may now run in the sandbox
    GrantChecks {
        project: String,
    },
    /// `SandboxState`
    Sandbox,
    /// `Vec<JobView>`
    Jobs,
    /// `JobOutput`. With no cursor, the end of it.
    JobOutput {
        id: String,
        cursor: Option<u64>,
    },
    StopJob {
        id: String,
    },
    /// `Vec<Screenshot>`, newest first
    Screenshots,
    /// `EncodedPicture`: one that was sent, or that a request waits to send
    Picture {
        id: String,
    },
    DeleteScreenshot {
        id: String,
    },
    /// `Vec<Activity>`, newest first
    Activity {
        limit: u32,
        before: Option<i64>,
        filter: crate::ActivityFilter,
    },
    /// `Vec<CheckpointView>`, newest first
    History {
        project: Option<String>,
        limit: u32,
    },
    /// `CheckpointDetail`
    Checkpoint {
        id: String,
    },
    /// `String`: what was done. With no id, the latest change, in `project` if that is given.
    Undo {
        id: Option<String>,
        project: Option<String>,
        and_later: bool,
        choice: UndoChoice,
    },
    /// `Settings`
    Settings,
    /// `Settings`. The value is JSON, or else plain text.
    SetSetting {
        name: String,
        value: String,
    },
}

/// Requests about the server and its listeners.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ServerRequest {
    /// `Status`
    Status,
    /// `NewClient`
    AddClient {
        name: String,
        read_only: bool,
        tools: ToolSet,
        credential: Credential,
    },
    /// `Connection`
    Connection,
    /// With no config, the tunnel is turned off. With no credential, the saved one stays,
    /// and an empty one removes it.
    SetTunnel {
        config: Option<TunnelConfig>,
        credential: Option<String>,
    },
    /// `bool`: whether Deskgate starts at sign-in, after any change
    Autostart {
        on: Option<bool>,
    },
    /// `Vec<Finding>`
    Doctor,
    /// `Vec<Arrival>`: the latest requests with a higher number
    Arrivals {
        after: u64,
    },
    /// Refuses all but reading until the caller's connection ends.
    OnlyReads,
    /// `Revision`, as soon as it differs from `seen`. With `by`, the caller counts as showing the
    /// queue to the owner until its connection ends.
    Watch {
        seen: Option<Revision>,
        by: Option<Program>,
    },
    /// `bool`: whether a desktop program is attached, and so was asked to show its window.
    ShowWindow,
    /// `bool`: whether this was an idle console server, which now stops.
    HandOver,
    Stop,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ProjectChange {
    pub name: Option<String>,
    pub mode: Option<Mode>,
    /// With `full` mode: when the earlier mode comes back.
    pub minutes: Option<u32>,
    pub commands: Option<Commands>,
    pub ports: Option<Vec<u16>>,
    pub language_servers: Option<LanguageServers>,
    /// Empty to have it detected again, as for the address.
    pub dev_command: Option<String>,
    pub dev_url: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ClientChange {
    pub projects: Option<ProjectChoice>,
    pub scopes: Option<Vec<Scope>>,
    pub tools: Option<ToolSet>,
    pub structured: Option<bool>,
    pub relays: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ProjectChoice {
    All,
    Named(Vec<String>),
}

named_enum! {
    pub enum Program {
        Console,
        Desktop,
    }
}

/// Counters that rise when their part of the state changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revision {
    pub queue: u64,
    pub config: u64,
    pub activity: u64,
    /// The tunnel, its traffic and the sign-ins that wait.
    pub connection: u64,
    /// Rises when the window should be shown.
    pub summons: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    pub running: bool,
    pub pid: Option<u32>,
    pub program: Option<Program>,
    pub version: String,
    /// The local MCP endpoint, while the server runs.
    pub url: Option<String>,
    pub tunnel: Option<TunnelStatus>,
    pub data_folder: PathBuf,
    pub pending: usize,
    pub paused: bool,
}

impl From<OwnerRequest> for Request {
    fn from(request: OwnerRequest) -> Self {
        Request::Owner(request)
    }
}

impl From<ServerRequest> for Request {
    fn from(request: ServerRequest) -> Self {
        Request::Server(request)
    }
}
