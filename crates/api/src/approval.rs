//! Requests that wait for the owner, and the owner's answers.

use std::{fmt::Write, path::PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Millis, named_enum};

/// One card in the queue. Every text in it has had its invisible characters made visible.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Approval {
    pub id: String,
    pub client: String,
    pub project: Option<String>,
    pub tool: String,
    pub title: String,
    /// The client's own words, which nothing has checked.
    pub purpose: Option<String>,
    pub previews: Vec<Preview>,
    /// What the request can reach, and why it asks.
    pub notes: Vec<String>,
    /// Whether and how it can be taken back, if it changes anything.
    #[serde(default)]
    pub undo: Option<String>,
    /// Whether it is a sandboxed command that asks for nothing more.
    #[serde(default)]
    pub is_confined: bool,
    /// What allowing it for an hour or always would grant. Empty when it can only be allowed once.
    pub grants: Vec<String>,
    /// What allowing commands that start like it would grant, where that can be offered.
    pub prefix_grants: Vec<String>,
    pub offers_all_edits: bool,
    /// The files among which the owner picks, for an undo that may hold other people's work.
    pub choices: Vec<String>,
    /// Whether the owner has to pick a folder to allow it.
    pub needs_folder: bool,
    pub created_at: Millis,
    pub expires_at: Millis,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Preview {
    Diff(FileDiff),
    Command {
        command: String,
        shell: String,
        cwd: String,
        stdin: Option<String>,
        timeout_seconds: u64,
    },
    /// Text for a command that is running.
    Input {
        command: String,
        text: String,
    },
    Picture(crate::EncodedPicture),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileDiff {
    pub path: String,
    pub change: Change,
    pub added: usize,
    pub removed: usize,
    /// Unified hunks, without the file header.
    pub hunks: String,
}

named_enum! {
    pub enum Change {
        Added,
        Modified,
        Deleted,
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "decision", rename_all = "snake_case")]
pub enum Decision {
    Deny { reason: Option<String> },
    Allow { span: Span, picked: Picked },
}

/// What the owner chooses while allowing a request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Picked {
    pub folder: Option<PathBuf>,
    /// Some of the card's choices. `None` is all.
    pub only: Option<Vec<String>>,
}

named_enum! {
    /// How far a yes reaches.
    pub enum Span {
        Once,
        Hour,
        Always,
        AlwaysByPrefix,
        AllEditsForHour,
    }
}

/// The heading of a command's preview.
pub fn command_setting(shell: &str, cwd: &str, timeout_seconds: u64) -> String {
    let cwd = if cwd.is_empty() { "the project's folder" } else { cwd };
    let limit = match timeout_seconds {
        ..120 => format!("{timeout_seconds} s"),
        _ => format!("{} min", timeout_seconds.div_ceil(60)),
    };
    format!("With {shell}, in {cwd}, for up to {limit}")
}

impl Approval {
    /// The whole request, if a notification has room for it.
    pub fn in_brief(&self) -> Option<String> {
        match &self.previews[..] {
            [Preview::Command { command, cwd, stdin: None, .. }]
                if self.is_confined
                    && cwd.is_empty()
                    && command.len() <= 60
                    && command.is_ascii()
                    && !command.contains(['\n', '\t']) =>
            {
                Some(format!("Run in the sandbox: {command}"))
            }
            _ => None,
        }
    }

    /// The card as plain text. Whatever the client wrote stands behind a bar, so that it cannot
    /// pass for Deskgate's words.
    pub fn in_words(&self) -> String {
        let quoted =
            |text: &str| text.lines().map(|line| format!("  │ {line}\n")).collect::<String>();
        let place =
            self.project.as_ref().map(|project| format!(" in {project}")).unwrap_or_default();
        let mut text = format!("{} asks{place}: {}\n", self.client, self.title);
        if let Some(purpose) = &self.purpose {
            _ = write!(text, "  Its reason, in its own words:\n{}", quoted(purpose));
        }
        for preview in &self.previews {
            match preview {
                Preview::Diff(FileDiff { path, change, added, removed, hunks }) => {
                    _ = write!(text, "  {path} ({change}, +{added} -{removed})\n{}", quoted(hunks));
                }
                Preview::Picture(_) => {
                    _ = writeln!(
                        text,
                        "  To see the picture: deskgate screenshots save {} FILE",
                        self.id
                    )
                }
                Preview::Input { command, text: input } => {
                    _ = write!(text, "  Typed into {command}:\n{}", quoted(input))
                }
                Preview::Command { command, shell, cwd, stdin, timeout_seconds } => {
                    _ = write!(
                        text,
                        "  {}:\n{}",
                        command_setting(shell, cwd, *timeout_seconds),
                        quoted(command)
                    );
                    stdin
                        .as_ref()
                        .inspect(|input| _ = write!(text, "  Its input:\n{}", quoted(input)));
                }
            }
        }
        self.notes.iter().chain(&self.undo).for_each(|note| _ = writeln!(text, "  {note}"));
        text
    }
}

impl Decision {
    pub fn allow(span: Span) -> Self {
        Decision::Allow { span, picked: Picked::default() }
    }
}
