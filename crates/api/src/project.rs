//! Registered folders and their permission modes.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Millis, named_enum};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Project {
    /// Stays the same when the project is renamed.
    pub id: String,
    pub name: String,
    /// Absolute, with every link resolved.
    pub path: PathBuf,
    pub mode: Mode,
    /// Set while `full` mode is limited in time.
    pub full_until: Option<FullUntil>,
    pub commands: Commands,
    /// Ports on the owner's loopback that sandboxed commands can connect to.
    pub ports: Vec<u16>,
    pub language_servers: LanguageServers,
    /// How its dev server starts. If this is empty, package.json tells.
    pub dev_command: String,
    /// Where its dev server answers. If this is empty, its processes tell.
    pub dev_url: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FullUntil {
    pub since: Millis,
    pub at: Millis,
    pub then: Mode,
}

named_enum! {
    #[derive(Default)]
    pub enum Mode {
        ReadOnly,
        Handoff,
        #[default]
        Ask,
        Edit,
        Project,
        Full,
    }
}

named_enum! {
    /// The switch for commands that stands beside the mode.
    #[derive(Default)]
    pub enum Commands {
        Off,
        #[default]
        Sandbox,
        Unconfined,
    }
}

named_enum! {
    /// Whether installed language servers, which run the project's code, may start.
    #[derive(Default)]
    pub enum LanguageServers {
        /// Where commands run without asking.
        #[default]
        Auto,
        On,
        Off,
    }
}

impl Project {
    /// As [`Mode::meaning`], with the switch for commands.
    pub fn meaning(&self) -> &'static str {
        match (self.mode, self.commands) {
            (Mode::Project, Commands::Unconfined) => {
                "reading, edits and commands run, with no sandbox"
            }
            (Mode::Ask, Commands::Off) => "reading runs; edits wait for approval; commands are off",
            (Mode::Edit | Mode::Project, Commands::Off) => {
                "reading and edits run; commands are off"
            }
            (Mode::Full, Commands::Off) => {
                "everything runs without approval, except the use of secret files; commands are off"
            }
            (mode, _) => mode.meaning(),
        }
    }
}

impl Mode {
    /// What the mode means, in one line that suits both the owner and a model.
    pub fn meaning(self) -> &'static str {
        match self {
            Mode::ReadOnly => "reading only; edits and commands are refused",
            Mode::Handoff => "reading, and writing plans under .ai-bridge/; nothing else",
            Mode::Ask => "reading runs; edits and commands wait for approval",
            Mode::Edit => "reading and edits run; commands wait for approval",
            Mode::Project => {
                "reading and edits run; commands run in a sandbox, and ask for anything beyond it"
            }
            Mode::Full => "everything runs without approval, except the use of secret files",
        }
    }
}
