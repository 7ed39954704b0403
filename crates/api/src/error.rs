//! The one error type that reaches clients and the owner.

use std::fmt;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A stable code, and a message that names the cause and the next step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    pub code: Code,
    pub message: String,
}

/// The variants' doc comments are the error table of the tool reference.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumMessage,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Code {
    /// An argument is missing, unknown or has a wrong value.
    InvalidArgument,
    /// The path is malformed, or names something that is not an ordinary file or folder.
    InvalidPath,
    /// A path that has to stay in the project leaves it.
    OutsideProject,
    /// No such file, project, tool or id.
    NotFound,
    /// The file or name exists already.
    Exists,
    /// The file changed since it was read, or while the request waited.
    Stale,
    /// The text to replace is not in the file.
    NoMatch,
    /// The text to replace is in the file more than once.
    Ambiguous,
    /// The file is not text, or its encoding cannot hold the new text.
    Encoding,
    /// A stated limit on size was passed.
    TooLarge,
    /// A stated limit on pending requests or running jobs was reached.
    Busy,
    /// The request contradicts an earlier one or later work.
    Conflict,
    /// The project's mode or the client's permissions do not allow this.
    Refused,
    /// The owner said no.
    Denied,
    /// The owner did not answer in time.
    Expired,
    /// The request was withdrawn before it ran.
    Cancelled,
    /// The command ran past its time limit and was ended.
    Timeout,
    /// Deskgate stopped while the work ran. It is never run again by itself.
    Interrupted,
    /// The credential is missing, wrong or revoked.
    Unauthorized,
    /// Something that the call needs is not there: a folder, a program or the server.
    Unavailable,
    /// The operating system refused.
    Io,
    /// A fault in Deskgate.
    Internal,
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    /// Describes a failed system call on `subject`, which must be fit for a client to see.
    pub fn io(subject: impl fmt::Display, error: &std::io::Error) -> Self {
        use std::io::ErrorKind as Kind;
        match error.kind() {
            Kind::NotFound => crate::error!(NotFound, "{subject} does not exist."),
            Kind::NotADirectory => {
                crate::error!(NotFound, "{subject} has a file where a folder would have to be.")
            }
            Kind::StorageFull | Kind::QuotaExceeded => {
                crate::error!(Io, "{subject}: the disk is full. Free some space and try again.")
            }
            Kind::FileTooLarge => crate::error!(TooLarge, "{subject}: {error}."),
            _ => crate::error!(Io, "{subject}: {error}."),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code, self.message)
    }
}

impl std::error::Error for Error {}

/// Names what a failed system call was about.
pub trait IoContext<T> {
    fn about(self, subject: impl fmt::Display) -> Result<T>;
}

impl<T> IoContext<T> for std::io::Result<T> {
    fn about(self, subject: impl fmt::Display) -> Result<T> {
        self.map_err(|error| Error::io(subject, &error))
    }
}

/// Builds an [`Error`] from a [`Code`] variant and a format string.
#[macro_export]
macro_rules! error {
    ($code:ident, $($message:tt)+) => {
        $crate::Error::new($crate::Code::$code, format!($($message)+))
    };
}

/// Returns early with an [`error!`].
#[macro_export]
macro_rules! bail {
    ($($error:tt)+) => {
        return Err($crate::error!($($error)+))
    };
}
