//! Deskgate's listeners, and the way that its own programs reach them.
//!
//! MCP arrives over HTTP, locally or through a tunnel, or from the stdio adapter over a local socket.
//! Each gets a `Requester`.
//! The Owner API has a local socket of its own and no TCP route.

mod autostart;
mod card;
mod connection;
mod control;
mod doctor;
mod elicit;
mod endpoint;
mod http;
mod launch;
mod link;
mod local;
mod mcp;
mod oauth;
mod public;
mod resource;
mod server;
mod sockets;
mod traffic;
mod tunnel;

pub use deskgate_gate::{LocalOptions, extract_if_asked};
pub use launch::ensure_running;
pub use link::{Link, connect_mcp};
pub use mcp::{check_message, rpc_error, too_large};
pub use server::Server;
pub use tunnel::find_program;
