//! What a plan would do, as far as permission is concerned.

use deskgate_api::{Scope, Segment};
use serde::{Deserialize, Serialize};

/// Paths are the real ones, with every link resolved: relative inside the project, and absolute
/// outside it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "effect", rename_all = "snake_case")]
pub enum Effect {
    /// Calling a tool at all.
    Use {
        scope: Scope,
    },
    Read {
        path: String,
        secret: bool,
    },
    /// `protected` marks a file that other programs execute.
    Write {
        path: String,
        secret: bool,
        protected: bool,
    },
    /// `folder` is the path itself for a folder, and its parent for a file.
    ReadOutside {
        path: String,
        folder: String,
        secret: bool,
    },
    WriteOutside {
        path: String,
        secret: bool,
    },
    Run(Run),
    /// A sandboxed command connecting to a host.
    Network {
        host: String,
    },
    /// A sandboxed command reading and changing an absolute path that is otherwise closed to it.
    Reach {
        path: String,
    },
    /// A sandboxed command beside a secret file that is staged or stashed. Unless that `is_known`,
    /// the path is of a git folder that cannot be checked.
    SetAside {
        path: String,
        is_known: bool,
    },
    /// Seeing a display, a program's windows or their list.
    Screen {
        target: String,
        layout: String,
    },
    /// Opening an address in the owner's own browser.
    Open,
    /// Loading an origin in the managed browser. The project's dev server `is_own`.
    Browse {
        origin: String,
        is_own: bool,
    },
    /// Clicking and typing in the managed browser.
    Interact,
    /// Registering a folder, which the owner picks.
    AddProject,
    /// Renaming or removing a project.
    ManageProjects,
    /// Changing files in a way that may take other people's work with it.
    Uncertain,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Run {
    pub command: String,
    pub shell: String,
    pub cwd: String,
    /// Whether the client also feeds the command, which can be a program in itself.
    pub has_input: bool,
    pub sandboxed: bool,
    /// Empty unless the command is plain words.
    pub steps: Vec<Segment>,
}

impl Effect {
    /// The path that this effect changes.
    pub fn written(&self) -> Option<&String> {
        match self {
            Effect::Write { path, .. } | Effect::WriteOutside { path, .. } => Some(path),
            _ => None,
        }
    }

    pub fn scope(&self) -> Scope {
        match self {
            Effect::Use { scope } => *scope,
            Effect::Read { .. } | Effect::ReadOutside { .. } => Scope::Read,
            Effect::Write { .. }
            | Effect::WriteOutside { .. }
            | Effect::AddProject
            | Effect::ManageProjects
            | Effect::Uncertain => Scope::Write,
            Effect::Run(_)
            | Effect::Network { .. }
            | Effect::Reach { .. }
            | Effect::SetAside { .. } => Scope::Commands,
            Effect::Screen { .. } | Effect::Open => Scope::Screen,
            Effect::Browse { .. } | Effect::Interact => Scope::Frontend,
        }
    }
}
