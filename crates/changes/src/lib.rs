//! Git state, read in-process.
//!
//! libgit2 has no hooks, filter drivers, text converters or file system monitor, so nothing in a
//! repository's configuration can start a program through it.

mod hooks;
mod state;

pub use hooks::HookFolders;
pub use state::{GitState, git_state};
