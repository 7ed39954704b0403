//! The server's local sockets: Unix sockets, or named pipes on Windows. Both admit this user only.

#[cfg_attr(unix, path = "ipc/unix.rs")]
#[cfg_attr(windows, path = "ipc/windows.rs")]
mod system;

pub use system::{Listener, Reader, Writer, connect, limit_wait};

#[derive(Clone, Copy, Debug)]
pub enum Channel {
    /// The Owner API.
    Owner,
    /// MCP from the stdio adapter, which can only make requests.
    Mcp,
}

impl Channel {
    fn name(self) -> &'static str {
        match self {
            Channel::Owner => "owner",
            Channel::Mcp => "mcp",
        }
    }
}

/// An accepted connection.
pub struct Connection {
    pub reader: system::AsyncReader,
    pub writer: system::AsyncWriter,
    /// The process at the other end, where the system tells.
    pub pid: Option<u32>,
}
