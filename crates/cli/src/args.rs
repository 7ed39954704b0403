//! The command line.

use std::{path::PathBuf, str::FromStr};

use clap::{
    Parser, Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};
use deskgate_api::{Commands, Mode, Scope, ToolSet};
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
    /// Allow a request, once unless a flag says otherwise
    Approve {
        id: String,
        /// Also allow the like of it for an hour
        #[arg(long, group = "span")]
        hour: bool,
        /// Also allow the like of it until you revoke the grant
        #[arg(long, group = "span")]
        always: bool,
        /// Also allow this client all ordinary edits in the project for an hour
        #[arg(long, group = "span")]
        all_edits: bool,
        /// The folder to register, for a request to add a project
        #[arg(long, value_name = "DIR")]
        folder: Option<PathBuf>,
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
    /// Show the latest calls and decisions
    Activity {
        #[arg(long, default_value_t = 50)]
        limit: u32,
    },
    /// Refuse every call and stop every job, until `resume`
    Pause,
    /// Accept calls again
    Resume,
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
        #[arg(long)]
        name: Option<String>,
        #[arg(long, value_parser = named::<Commands>())]
        commands: Option<Commands>,
    },
    /// Forget a project and its grants. Its files stay
    Remove { project: String },
}

#[derive(Subcommand)]
pub enum ClientCommand {
    /// Add a client that connects over HTTP, and show its address and token
    Add {
        name: String,
        #[arg(long)]
        read_only: bool,
        #[arg(long, value_name = "SET", default_value = "standard", value_parser = named::<ToolSet>())]
        tools: ToolSet,
    },
    /// Show the clients
    List,
    /// Change what a client can see and do
    Set {
        client: String,
        /// The only projects that it sees
        #[arg(long, value_name = "NAME", num_args = 0.., value_delimiter = ',')]
        projects: Option<Vec<String>>,
        /// Let it see every project, also future ones
        #[arg(long, conflicts_with = "projects")]
        all_projects: bool,
        #[arg(long, value_name = "SCOPE", num_args = 0.., value_delimiter = ',', value_parser = named::<Scope>())]
        scopes: Option<Vec<Scope>>,
        #[arg(long, value_name = "SET", value_parser = named::<ToolSet>())]
        tools: Option<ToolSet>,
        /// Add outputSchema and structuredContent
        #[arg(long, value_name = "BOOL")]
        structured: Option<bool>,
    },
    /// Cut a client off, and end its requests, jobs and grants
    Revoke { client: String },
}

#[derive(Subcommand)]
pub enum GrantsCommand {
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

/// Parses an enum by its variants' names, and lists them in the help.
fn named<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse::<T>())
}
