//! What a call answers.

use std::sync::Arc;

use deskgate_api::{Error, error};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The text says everything. The other fields repeat the parts that a program branches on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Reply {
    pub status: ReplyStatus,
    pub text: String,
    /// The id of the request or job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The code of the error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// What to ask the user. The rest of the reply is for a client that cannot ask.
    #[serde(skip)]
    pub question: Option<crate::Question>,
    #[serde(skip)]
    pub attachments: Vec<Attachment>,
    #[serde(skip)]
    pub(crate) for_log: ForLog,
    #[serde(skip)]
    pub(crate) for_plan: ForPlan,
}

/// What a plan has to know of a step, and cannot read from its text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct ForPlan {
    /// The project's files that it found.
    pub files: Option<Box<[String]>>,
    /// Whether the client has reviewed all changes, once it gets this reply whole.
    pub ends_review: bool,
}

/// What the activity log should say of a call, beyond its arguments and its error.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct ForLog {
    pub outcome: Option<&'static str>,
    pub detail: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Attachment {
    Picture {
        media_type: &'static str,
        bytes: Arc<[u8]>,
    },
    /// A file that the client can fetch.
    Link {
        project_id: String,
        path: String,
        size: u64,
    },
    File {
        media_type: &'static str,
        bytes: Arc<[u8]>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReplyStatus {
    Ok,
    Pending,
    Running,
    Error,
}

impl Reply {
    pub(crate) fn new(status: ReplyStatus, text: String, id: Option<String>) -> Self {
        Self {
            status,
            text,
            id,
            code: None,
            exit_code: None,
            question: None,
            attachments: Vec::new(),
            for_log: ForLog::default(),
            for_plan: ForPlan::default(),
        }
    }

    pub(crate) fn naming(text: String, files: Vec<String>) -> Self {
        Self { for_plan: ForPlan { files: Some(files.into()), ends_review: false }, ..text.into() }
    }

    pub(crate) fn interrupted() -> Self {
        Self::from(error!(
            Interrupted,
            "Deskgate stopped while this ran, and did not run it again. Check what it did before \
             you repeat it."
        ))
    }

    /// The word for the activity log.
    pub(crate) fn outcome(&self) -> &str {
        self.for_log.outcome.or(self.code.as_deref()).unwrap_or("ok")
    }
}

impl From<String> for Reply {
    fn from(text: String) -> Self {
        Self::new(ReplyStatus::Ok, text, None)
    }
}

impl From<Error> for Reply {
    fn from(error: Error) -> Self {
        Self {
            code: Some(error.code.to_string()),
            ..Self::new(ReplyStatus::Error, error.to_string(), None)
        }
    }
}
