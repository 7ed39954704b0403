//! The log of every call and decision.

use serde::{Deserialize, Serialize};

use crate::{Millis, named_enum};

/// Holds names as they were at the time, so that it outlives the client and the project.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Activity {
    /// Rises with time. The database assigns it.
    pub number: i64,
    pub at: Millis,
    /// A client's name, or `owner`.
    pub actor: String,
    pub project: Option<String>,
    /// A tool's name, or what the owner did.
    pub event: String,
    pub summary: String,
    /// `ok`, `pending`, `running`, `joined`, a decision or an error code.
    pub outcome: String,
    pub action: Option<String>,
}

/// Every part that is given has to fit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ActivityFilter {
    /// Found in any column, whatever its case.
    pub text: String,
    pub actor: Option<String>,
    pub project: Option<String>,
    pub kind: ActivityKind,
}

named_enum! {
    #[derive(Default)]
    pub enum ActivityKind {
        #[default]
        All,
        /// What clients did.
        Calls,
        /// What the owner did.
        Decisions,
        /// What failed, or was refused or denied.
        Problems,
    }
}

/// The actor of whatever the owner does. No client can take this name.
pub const OWNER: &str = "owner";
