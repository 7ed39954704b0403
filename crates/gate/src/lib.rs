//! The gate: every call goes parse → plan → decide → execute → record.
//!
//! The gate has two handles. A [`Requester`], which an [`Entrance`] gives to a known client, can
//! call tools and do nothing else. The [`Owner`] decides requests and changes what is allowed.

mod access;
mod action;
mod bundle;
mod card;
mod code;
mod confine;
mod core;
mod dev_server;
mod enforce;
mod execution;
mod gallery;
mod handoff;
mod language_servers;
mod local_model;
mod mask;
mod overview;
mod owner;
mod pipeline;
mod plan;
mod planner;
mod queue;
mod reference;
mod relay;
mod reply;
mod report;
mod requester;
mod schema;
mod sessions;
mod tool;
mod tools;
mod upkeep;
mod workspace;

pub use access::{ConsentRequest, ConsentState, Door, Entrance, Issued, LocalOptions, Redemption};
pub use deskgate_documents::extract_if_asked;
pub use deskgate_shell::owner_path;
pub use owner::{Owner, Presence, json};
pub use reference::tool_reference;
pub use relay::{Answer, Question};
pub use reply::{Attachment, Reply, ReplyStatus};
pub use requester::Requester;
pub use schema::Listing;
pub use tool::{Nature, Spec};
pub use tools::INSTRUCTIONS;
