//! The command line.

use std::{path::PathBuf, str::FromStr};

use clap::{
    Parser, Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};
use deskgate_api::{ActivityKind, Commands, LanguageServers, Mode, Scope, ToolSet, TunnelKind};
use strum::VariantNames;

/// Lets AI clients work in the projects that you choose, and gives you the last word.
#[derive(Parser)]
#[command(name = "deskgate", version)]
pub struct Cli {
    /// Report as JSON
    #[arg(long, global = true)]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the server in the foreground. On a terminal it asks for approvals
    Serve(ServeArgs),
    /// Speak MCP on standard input and output, starting a server if there is none
    Mcp(McpArgs),
    /// Connect ChatGPT, step by step
    Setup {
        /// Show the configuration for apps on this computer instead
        #[arg(long)]
        local: bool,
    },
    /// Choose the tunnel, or show how the connection stands
    Tunnel {
        #[arg(value_parser = tunnel_kinds())]
        kind: Option<String>,
        #[command(flatten)]
        args: TunnelArgs,
        /// Read the tunnel's token or key from standard input, and keep it in the keyring. An empty one removes it
        #[arg(long, requires = "kind")]
        credential_stdin: bool,
    },
    /// Check the installation, and say how to mend what is wrong
    Doctor,
    /// Show each request as it arrives, and allow only reading meanwhile
    ConnectionTest,
    /// Show whether the server runs, and where
    Status,
    /// Stop the server and its jobs, and wait for it to exit
    Stop,
    /// Choose the folders that clients can work in
    #[command(subcommand)]
    Project(ProjectCommand),
    /// Choose who can connect, and how far each may go
    #[command(subcommand)]
    Client(ClientCommand),
    /// Show the requests that wait for you
    Approvals,
    /// Allow a request, once unless a flag says otherwise, or a sign-in
    Approve {
        /// The request's id, or the code that a sign-in's page shows
        id: String,
        #[command(flatten)]
        limits: Limits,
        /// Also allow the like of it for an hour
        #[arg(long, group = "span")]
        hour: bool,
        /// Also allow the like of it until you revoke the grant
        #[arg(long, group = "span")]
        always: bool,
        /// Also allow commands that start as the request proposes, until you revoke the grant
        #[arg(long, group = "span")]
        prefix: bool,
        /// Also allow this client all ordinary edits in the project for an hour
        #[arg(long, group = "span")]
        all_edits: bool,
        /// The folder to register, for a request to add a project
        #[arg(long, value_name = "DIR")]
        folder: Option<PathBuf>,
        /// For an undo that lets you pick: a file to take back. The default is all
        #[arg(long, value_name = "FILE", value_parser = as_listed)]
        only: Option<Vec<String>>,
    },
    /// Refuse a request
    Deny {
        id: String,
        /// Passed on to the client
        #[arg(long)]
        reason: Option<String>,
    },
    /// Show or revoke saved grants
    Grants {
        #[command(subcommand)]
        command: Option<GrantsCommand>,
    },
    /// Show the commands that run or ran, follow one, or stop one
    Jobs {
        #[command(subcommand)]
        command: Option<JobsCommand>,
    },
    /// Show the pictures of your screen that were sent, save one or delete one
    Screenshots {
        #[command(subcommand)]
        command: Option<ScreenshotsCommand>,
    },
    /// Show the latest calls and decisions
    Activity {
        #[arg(long, default_value_t = 50)]
        limit: u32,
        /// Only entries with this text
        #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
        search: String,
        #[arg(long)]
        client: Option<String>,
        #[arg(long)]
        project: Option<String>,
        #[arg(long, default_value = "all", value_parser = named::<ActivityKind>())]
        kind: ActivityKind,
        /// Print every entry that fits, as JSON Lines
        #[arg(long, conflicts_with = "limit")]
        export: bool,
    },
    /// Show the latest changes, or the diff of one
    History {
        id: Option<String>,
        #[arg(long, conflicts_with = "id")]
        project: Option<String>,
        #[arg(long, default_value_t = 30)]
        limit: u32,
    },
    /// Index a project's code, and show the progress and what is covered
    Inspect {
        /// The default is the project that holds this folder, or the only one
        project: Option<String>,
    },
    /// Show which symbols the uncommitted changes touch, what depends on them, and their risks
    Review {
        /// The default is the project that holds this folder, or the only one
        project: Option<String>,
    },
    /// Print the code that matters most to a task as Markdown, for a chat that has no tools
    Context {
        /// Names or words that the task is about
        query: Vec<String>,
        #[arg(long)]
        project: Option<String>,
        /// A file or folder of the project that comes first
        #[arg(long = "path", value_name = "PATH")]
        paths: Vec<String>,
        /// The default is 50000
        #[arg(long)]
        tokens: Option<usize>,
    },
    /// Show the plan that a client has left, or give it to a local agent
    Handoff {
        #[arg(long, global = true)]
        project: Option<String>,
        #[command(subcommand)]
        command: Option<HandoffCommand>,
    },
    /// Check a receipt against the activity log
    Receipt {
        receipt: String,
        /// A file with the reply that ended in it, to check that too
        #[arg(long, value_name = "FILE")]
        reply: Option<PathBuf>,
    },
    /// Take back a change, by default the latest
    Undo {
        id: Option<String>,
        /// Take the latest change of this project
        #[arg(long, conflicts_with = "id")]
        project: Option<String>,
        /// Also take back every later change in the project
        #[arg(long)]
        and_later: bool,
        /// Take back only this file, or .git for refs and the staging area
        #[arg(long, value_name = "FILE", value_parser = as_listed)]
        only: Option<Vec<String>>,
        /// Take back every file, even if others may have changed some meanwhile
        #[arg(long, conflicts_with = "only")]
        all: bool,
    },
    /// Refuse every call and stop every job, until `resume`
    Pause,
    /// Accept calls again
    Resume,
    /// Start at sign-in with no window, or show whether Deskgate does
    Autostart {
        #[arg(value_parser = ["on", "off"])]
        state: Option<String>,
    },
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Show or change settings
    #[command(subcommand)]
    Settings(SettingsCommand),
    /// Call a tool as the client `terminal`, under the same rules as any other
    Call {
        tool: String,
        /// A JSON object, or - to read it from standard input
        #[arg(default_value = "{}")]
        arguments: String,
    },
}

#[derive(clap::Args)]
pub struct ServeArgs {
    /// Register this folder, if it is not yet
    #[arg(long = "project", value_name = "DIR")]
    pub projects: Vec<PathBuf>,
    /// Choose the tunnel. The choice is saved
    #[arg(long, value_name = "KIND", value_parser = tunnel_kinds())]
    pub tunnel: Option<String>,
    #[command(flatten)]
    pub args: TunnelArgs,
}

#[derive(clap::Args)]
pub struct TunnelArgs {
    /// The tunnel's public address, such as https://mcp.example.com
    #[arg(long, value_name = "URL")]
    pub public_url: Option<String>,
    /// The SSH destination, the Cloudflare tunnel's name or the OpenAI tunnel's id
    #[arg(long)]
    pub target: Option<String>,
    /// For ssh: the port on the server that its proxy forwards to [default: 7464]
    #[arg(long, value_name = "PORT")]
    pub remote_port: Option<u16>,
}

/// What a client can see and do.
#[derive(clap::Args)]
pub struct Limits {
    /// The only projects that the client sees
    #[arg(long, value_name = "NAME", num_args = 0.., value_delimiter = ',')]
    pub projects: Option<Vec<String>>,
    /// Let the client see every project, also future ones
    #[arg(long, conflicts_with = "projects")]
    pub all_projects: bool,
    /// What the client may do
    #[arg(long, value_name = "SCOPE", num_args = 0.., value_delimiter = ',', value_parser = named::<Scope>())]
    pub scopes: Option<Vec<Scope>>,
    /// The client's tool set
    #[arg(long, value_name = "SET", value_parser = named::<ToolSet>())]
    pub tools: Option<ToolSet>,
}

#[derive(clap::Args)]
pub struct McpArgs {
    /// The client's name, which is added on first use
    #[arg(long, value_name = "NAME", default_value = "local")]
    pub client: String,
    /// Refuse edits and commands on this connection
    #[arg(long)]
    pub read_only: bool,
    #[arg(long, value_name = "SET", value_parser = named::<ToolSet>())]
    pub tools: Option<ToolSet>,
}

#[derive(Subcommand)]
pub enum ProjectCommand {
    /// Register a folder
    Add {
        dir: PathBuf,
        /// The default is the folder's name
        #[arg(long)]
        name: Option<String>,
        /// The default is ask
        #[arg(long, value_parser = named::<Mode>())]
        mode: Option<Mode>,
    },
    /// Show the projects
    List,
    /// Change a project's mode, name or switch for commands
    Set {
        project: String,
        #[arg(long, value_parser = named::<Mode>())]
        mode: Option<Mode>,
        /// With --mode full: go back to the earlier mode after this long
        #[arg(long, requires = "mode")]
        minutes: Option<u32>,
        #[arg(long)]
        name: Option<String>,
        #[arg(long, value_parser = named::<Commands>())]
        commands: Option<Commands>,
        /// The ports on this computer that its sandboxed commands can connect to
        #[arg(long, value_name = "PORT", num_args = 0.., value_delimiter = ',')]
        ports: Option<Vec<u16>>,
        /// They run the project's code, in the sandbox where there is one. auto allows that where commands run without asking
        #[arg(long, value_parser = named::<LanguageServers>())]
        language_servers: Option<LanguageServers>,
        /// How its dev server starts, if package.json does not tell. An empty one is detected again
        #[arg(long, value_name = "COMMAND")]
        dev_command: Option<String>,
        /// Where its dev server answers. The managed browser loads that without asking
        #[arg(long, value_name = "URL")]
        dev_url: Option<String>,
    },
    /// Forget a project, its grants and its undo history. Its files stay
    Remove { project: String },
}

#[derive(Subcommand)]
pub enum ClientCommand {
    /// Add a client that connects over HTTP, and show its address and token
    Add {
        name: String,
        #[arg(long)]
        read_only: bool,
        /// Make the token one for the tunnel, and not for this computer
        #[arg(long, group = "credential")]
        tunnel: bool,
        /// Make a secret address on the tunnel, for "no authentication" in ChatGPT
        #[arg(long, group = "credential")]
        secret_url: bool,
        #[arg(long, value_name = "SET", default_value = "standard", value_parser = named::<ToolSet>())]
        tools: ToolSet,
    },
    /// Show the clients
    List,
    /// Change what a client can see and do
    Set {
        client: String,
        #[command(flatten)]
        limits: Limits,
        /// Let its user decide its requests, once each, in a form of its own (action_review)
        #[arg(long, value_name = "BOOL")]
        relay: Option<bool>,
        /// Add outputSchema and structuredContent
        #[arg(long, value_name = "BOOL")]
        structured: Option<bool>,
    },
    /// Cut a client off, and end its requests, jobs and grants
    Revoke { client: String },
}

#[derive(Subcommand)]
pub enum GrantsCommand {
    /// Let clients run a project's test, lint and build commands in the sandbox
    Checks { project: String },
    /// Revoke one grant
    Revoke { id: String },
}

#[derive(Subcommand)]
pub enum SettingsCommand {
    /// Show one setting, or all
    Get { name: Option<String> },
    /// Change a setting
    Set { name: String, value: String },
}

fn tunnel_kinds() -> PossibleValuesParser {
    PossibleValuesParser::new([TunnelKind::VARIANTS, &["off"]].concat())
}

/// Parses an enum by its variants' names, and lists them in the help.
fn named<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse::<T>())
}

#[derive(Subcommand)]
pub enum JobsCommand {
    /// Print a job's output, and follow it until the job ends
    Show { id: String },
    /// End a job with all of its processes
    Stop { id: String },
}

#[derive(Subcommand)]
pub enum ScreenshotsCommand {
    /// Write one to a new file. A request that still waits works too
    Save { id: String, file: PathBuf },
    /// Delete one from the gallery
    Delete { id: String },
}

#[derive(Subcommand)]
pub enum HandoffCommand {
    /// Run an agent on the plan, with all of your access
    Run(Agent),
    /// Run it on each new plan, until you press Ctrl-C
    Watch(Agent),
    /// Run it again with the check's output, until the check passes
    Loop {
        #[command(flatten)]
        agent: Agent,
        /// A command of yours, such as "cargo test"
        #[arg(long, value_name = "COMMAND")]
        check: String,
        #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
        rounds: u32,
    },
    /// Bring a plan or a patch back from a chat, through the usual approval
    Apply {
        /// - for standard input
        file: PathBuf,
    },
}

#[derive(clap::Args)]
pub struct Agent {
    /// codex, claude, opencode, or a command that reads its task from standard input
    pub agent: String,
    /// Do not show the plan and ask first
    #[arg(long)]
    pub yes: bool,
}

/// A path, in which invisible characters may be spelled out.
fn as_listed(path: &str) -> Result<String, std::convert::Infallible> {
    Ok(deskgate_api::unspelled(path))
}
