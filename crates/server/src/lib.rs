//! Deskgate's listeners, and the way that its own programs reach them.
//!
//! MCP arrives over HTTP or, from the stdio adapter, over a local socket; both get a `Requester`.
//! The Owner API has a local socket of its own and no TCP route.

mod control;
mod endpoint;
mod http;
mod launch;
mod link;
mod local;
mod mcp;
mod server;
mod sockets;

pub use deskgate_gate::LocalOptions;
pub use launch::ensure_running;
pub use link::{Link, connect_mcp};
pub use mcp::{check_message, rpc_error, too_large};
pub use server::Server;
