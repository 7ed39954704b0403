//! The programs that may call tools, and how far each may go.

use serde::{Deserialize, Serialize};

use crate::{Millis, named_enum};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Client {
    pub id: String,
    pub name: String,
    pub route: Route,
    pub scopes: Vec<Scope>,
    /// Ids of the projects that it sees. `None` is every project, and an empty list is none.
    pub projects: Option<Vec<String>>,
    pub tools: ToolSet,
    /// Whether replies carry `structuredContent` beside their text.
    pub structured: bool,
    /// Whether its user may decide its requests, once each, in a form of its own.
    pub relays: bool,
    pub revoked: bool,
    pub created_at: Millis,
    /// The OAuth client id that it signed in with.
    pub oauth_id: Option<String>,
    pub seen: Seen,
}

/// What a client has done through the tunnel at its present address.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seen {
    pub admitted: bool,
    /// A hash of the tool list that it last got.
    pub listed: Option<String>,
    pub called: bool,
}

named_enum! {
    /// What a client that does not sign in presents.
    pub enum Credential {
        LocalToken,
        TunnelToken,
        SecretUrl,
    }
}

named_enum! {
    /// Which listener a client may use. A credential is worthless on the other one.
    pub enum Route {
        Local,
        Tunnel,
    }
}

named_enum! {
    pub enum Scope {
        Read,
        Write,
        Commands,
        Screen,
        Frontend,
    }
}

named_enum! {
    /// Ordered by size: each set holds the ones before it.
    #[derive(Default)]
    pub enum ToolSet {
        Minimal,
        #[default]
        Standard,
        Full,
    }
}

/// A new client's credential. Only its hash is stored, so it is shown once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewClient {
    pub name: String,
    pub url: String,
    pub token: String,
}

impl Client {
    pub fn sees(&self, project_id: &str) -> bool {
        self.projects.as_ref().is_none_or(|ids| ids.iter().any(|id| id == project_id))
    }
}

impl Scope {
    pub fn meaning(self) -> &'static str {
        match self {
            Scope::Read => "read and search files",
            Scope::Write => "change files",
            Scope::Commands => "run commands",
            Scope::Screen => "see the screen",
            Scope::Frontend => "inspect web pages",
        }
    }
}
