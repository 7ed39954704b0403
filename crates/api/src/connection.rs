//! Connecting a client from outside, and the evidence of how far it has come.

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Millis, ProjectChoice, Route, Scope, ToolSet, TunnelConfig, TunnelStatus, named_enum};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Connection {
    pub config: Option<TunnelConfig>,
    pub tunnel: Option<TunnelStatus>,
    pub steps: Vec<Step>,
    /// When anyone's request last came through the tunnel.
    pub last_request_at: Option<Millis>,
    /// When a known client's did.
    pub last_client_request_at: Option<Millis>,
    /// What the owner has to put right, such as a changed address or an outdated tool list.
    pub warnings: Vec<String>,
}

/// A step of set-up. It is done only when real traffic has shown so.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub title: String,
    pub done: bool,
    /// What to do now. Empty for a step that is done or has to wait.
    pub advice: String,
}

/// A sign-in that waits for the owner. Its code is not here: only the browser shows that.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Consent {
    pub id: String,
    /// The name that it gives itself.
    pub client: String,
    /// The host that gets the access. Unlike the name, this cannot be made up.
    pub returns_to: String,
    /// The known client that this would sign in again, with its grants.
    pub known_as: Option<String>,
    pub scopes: Vec<Scope>,
    /// Those of its scopes that the known client does not have now.
    pub new_scopes: Vec<Scope>,
    /// Those that the known client has, and does not ask for this time.
    pub kept_scopes: Vec<Scope>,
    pub projects: ProjectChoice,
    pub tools: ToolSet,
    pub expires_at: Millis,
}

/// What the owner gives a sign-in. Whatever is left out is as the [`Consent`] has it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Terms {
    pub scopes: Option<Vec<Scope>>,
    pub projects: Option<ProjectChoice>,
    pub tools: Option<ToolSet>,
}

/// A request that reached a listener. It holds no credential and no argument.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Arrival {
    pub number: u64,
    pub at: Millis,
    pub route: Route,
    pub client: Option<String>,
    pub request: String,
    /// The HTTP status of a request that was answered without reaching MCP.
    pub status: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub level: Level,
    pub finding: String,
    pub remedy: Option<String>,
}

named_enum! {
    pub enum Level {
        Ok,
        Warning,
        Fault,
    }
}

impl Consent {
    /// What the client has afterwards, unless the owner picks others.
    pub fn all_scopes(&self) -> Vec<Scope> {
        [&self.scopes[..], &self.kept_scopes].concat()
    }

    pub fn in_words(&self) -> String {
        let more: Vec<_> = self.new_scopes.iter().map(|scope| scope.meaning()).collect();
        let more = if more.is_empty() {
            String::new()
        } else {
            format!(" It asks for more than you gave it: to {}.", more.join(", "))
        };
        let kept: Vec<_> = self.kept_scopes.iter().map(|scope| scope.meaning()).collect();
        let kept =
            (!kept.is_empty()).then(|| format!(" You have also let it {}.", kept.join(", ")));
        let more = more + &kept.unwrap_or_default();
        let known = self
            .known_as
            .as_ref()
            .map(|name| format!(" It would be {name} again, and keep its grants.{more}"));
        let Self { client, returns_to, .. } = self;
        format!(
            "An app that calls itself {client} wants to connect. Access would go to {returns_to}.{}",
            known.unwrap_or_default()
        )
    }
}

/// For each app on this computer: its name, where its configuration goes, and that configuration.
pub fn local_configurations(program: &str) -> [(&'static str, &'static str, String); 6] {
    let entry = |name: &str| json!({"command": program, "args": ["mcp", "--client", name]});
    let under = |key: &str, name: &str| format!("{:#}", json!({key: {"deskgate": entry(name)}}));
    // Codex passes on no other variables, and a server that it starts has to find the desktop.
    let variables = "DESKGATE_HOME XDG_DATA_HOME XDG_RUNTIME_DIR DISPLAY WAYLAND_DISPLAY XAUTHORITY DBUS_SESSION_BUS_ADDRESS SSH_AUTH_SOCK";
    let codex = format!(
        "[mcp_servers.deskgate]\ncommand = {}\nargs = [\"mcp\", \"--client\", \"codex\"]\nenv_vars = {}",
        json!(program),
        json!(Vec::from_iter(variables.split(' ')))
    );
    let command = [program, "mcp", "--client", "opencode"];
    let opencode = json!({"mcp": {"deskgate": {"type": "local", "command": command}}});
    [
        ("Claude Desktop", "claude_desktop_config.json", under("mcpServers", "claude-desktop")),
        ("Claude Code", ".mcp.json in the project", under("mcpServers", "claude-code")),
        ("Codex", "~/.codex/config.toml", codex),
        ("Cursor", "~/.cursor/mcp.json", under("mcpServers", "cursor")),
        ("OpenCode", "~/.config/opencode/opencode.json", format!("{opencode:#}")),
        ("VS Code", ".vscode/mcp.json in the project", under("servers", "vscode")),
    ]
}
