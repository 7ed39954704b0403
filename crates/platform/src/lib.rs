//! What differs between operating systems: the data folder, local sockets and process lifetimes.
//!
//! This is the only crate with `unsafe` code.

mod access;
mod arena;
mod browser;
#[cfg(windows)]
mod console;
mod data_dir;
mod git;
mod heap;
pub mod ipc;
mod launch;
mod lineage;
pub mod log;
#[cfg(target_os = "linux")]
mod namespace;
mod ports;
mod priority;
#[cfg(target_os = "linux")]
mod referral;
#[cfg(windows)]
mod session;
mod spawn;
mod terminal;
mod token;
mod tree;
#[cfg(target_os = "linux")]
mod vfork;

use std::time::{SystemTime, UNIX_EPOCH};

pub use access::copy_access;
#[cfg(unix)]
pub use access::{attributes, set_attributes};
pub use arena::with_syntax_tree;
pub use browser::{Throwaway, browser_with_pipes};
pub use data_dir::{DataDir, create_private_dir, home_dir};
pub use git::{open_repository, tune_git};
pub use heap::{trim_heap, tune_heap};
pub use launch::Launch;
pub use lineage::{JOB_VARIABLE, end_marked, is_any_running, is_marked, lineage};
#[cfg(target_os = "linux")]
pub use namespace::{Namespaces, Overlay, pass_descriptors};
pub use ports::{Listener, listeners};
pub use priority::{give_way, lower_thread_priority, prefer_turns_of};
#[cfg(target_os = "linux")]
pub use referral::{Call, Referrals};
#[cfg(windows)]
pub use session::is_session_locked;
pub use spawn::{
    has_display, hide_console, limit_memory, own_program, sibling_program, spawn_detached,
};
pub use terminal::{Streams, host_terminal_if_asked};
pub use token::{random_id, random_token, sha256, sha256_hex};
pub use tree::ProcessTree;

/// Writes a line to the server's log. Unlike `eprintln!`, it does not panic when the disk is full.
#[macro_export]
macro_rules! warn {
    ($($message:tt)*) => {{
        $crate::log::write(format_args!($($message)*))
    }};
}

/// Milliseconds since the Unix epoch.
pub fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or_default(|since| since.as_millis() as i64)
}
