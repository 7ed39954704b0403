//! Types shared by the window, the CLI and the core. No I/O, so that it builds for wasm.

mod activity;
mod approval;
mod client;
mod connection;
mod error;
mod grant;
mod handoff;
mod history;
mod index;
mod job;
pub mod limits;
mod project;
mod request;
mod screen;
mod settings;
mod text;
mod tunnel;

pub use activity::*;
pub use approval::*;
pub use client::*;
pub use connection::*;
pub use error::*;
pub use grant::*;
pub use handoff::*;
pub use history::*;
pub use index::*;
pub use job::*;
pub use project::*;
pub use request::*;
pub use screen::*;
pub use settings::*;
pub use text::*;
pub use tunnel::*;

/// Milliseconds since the Unix epoch.
pub type Millis = i64;

pub const SECOND: Millis = 1000;
pub const MINUTE: Millis = 60 * SECOND;
pub const HOUR: Millis = 60 * MINUTE;
pub const DAY: Millis = 24 * HOUR;

/// Declares a plain enum whose variants have one kebab-case name in JSON, on the command line
/// and in the database.
macro_rules! named_enum {
    ($(#[$meta:meta])* pub enum $name:ident { $($body:tt)* }) => {
        #[derive(
            Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash,
            serde::Serialize, serde::Deserialize,
            strum::Display, strum::EnumString, strum::VariantArray, strum::VariantNames,
        )]
        $(#[$meta])*
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case")]
        pub enum $name { $($body)* }
    };
}
pub(crate) use named_enum;
