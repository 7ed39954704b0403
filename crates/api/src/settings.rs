//! Settings that hold for the whole data folder.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// The local listener's port. The first start picks it.
    pub port: Option<u16>,
    /// The tunnel listener's port. The first tunnel picks it.
    pub tunnel_port: Option<u16>,
    /// How long a request waits for the owner before it counts as denied.
    pub approval_seconds: u32,
    /// How long activity, results and job output are kept.
    pub history_days: u32,
    /// How much of earlier file versions is kept for each project, in MiB.
    pub history_mib: u32,
    /// How many screenshots the gallery keeps, for at most `history_days`.
    pub screenshots_kept: u32,
    /// How long a managed browser stays open without a call.
    pub browser_idle_seconds: u32,
    /// The hosts that `file_import` downloads from. `*.` covers subdomains.
    pub import_hosts: Vec<String>,
    /// The hosts that `network: true` opens to a sandboxed command.
    pub registry_hosts: Vec<String>,
    /// Servers for other languages, or in place of the usual ones.
    pub language_servers: Vec<LanguageServer>,
    /// A local model's OpenAI-compatible address, such as `http://127.0.0.1:11434/v1`. Empty is off.
    pub model_url: String,
    /// Empty for the first that it lists.
    pub model_name: String,
    /// Whether `project_open` names the skills in the owner's home folder.
    pub share_skills: bool,
    /// Whether `agent_history` reads the owner's Codex transcripts.
    pub share_agent_history: bool,
    /// Whether clients that can are offered cards for some replies.
    pub tool_cards: bool,
    pub theme: Theme,
    /// Without them, the window opens for a request.
    pub notifications: bool,
    /// Refuses every call while it is set.
    pub paused: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LanguageServer {
    /// A program on the `PATH`, and its arguments.
    pub command: Vec<String>,
    /// The files that it is for, such as `rb`.
    pub extensions: Vec<String>,
}

crate::named_enum! {
    pub enum Theme {
        System,
        Light,
        Dark,
    }
}

/// The public registries of Rust, Node, Python, Go, .NET, Java and Ruby.
const REGISTRIES: &[&str] = &[
    "*.crates.io",
    "*.npmjs.org",
    "*.yarnpkg.com",
    "pypi.org",
    "*.pythonhosted.org",
    "*.golang.org",
    "*.nuget.org",
    "*.maven.apache.org",
    "*.maven.org",
    "*.gradle.org",
    "rubygems.org",
    "*.rubygems.org",
];

const REGIONS: &[&str] = &[
    "australiaeast",
    "centralus",
    "eastus",
    "eastus2",
    "northcentralus",
    "northeu",
    "polandcentral",
    "southcentralus",
    "ukwest",
    "westus",
    "westus2",
    "westus3",
];

impl Default for Settings {
    fn default() -> Self {
        // Anyone can register a name on Azure's storage, so these are listed one by one.
        let azure =
            REGIONS.iter().map(|region| format!("oaisdmntpr{region}.blob.core.windows.net"));
        let import_hosts = ["*.oaiusercontent.com".to_owned()].into_iter().chain(azure).collect();
        Self {
            history_mib: 1024,
            import_hosts,
            registry_hosts: REGISTRIES.iter().map(|host| (*host).to_owned()).collect(),
            language_servers: Vec::new(),
            screenshots_kept: 100,
            browser_idle_seconds: 900,
            theme: Theme::System,
            notifications: true,
            model_url: String::new(),
            model_name: String::new(),
            share_skills: false,
            share_agent_history: false,
            tool_cards: false,
            port: None,
            tunnel_port: None,
            approval_seconds: 600,
            history_days: 30,
            paused: false,
        }
    }
}
