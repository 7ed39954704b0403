//! What has changed in a project, and taking it back.
//!
//! Git is read in-process. libgit2 has no hooks, filter drivers, text converters or file system
//! monitor, so nothing in a repository's configuration can start a program through it.

mod ancestry;
mod blame;
mod changed;
mod controls;
mod generated;
mod history;
mod hooks;
pub mod log;
mod page;
mod repository;
mod set_aside;
mod staging;
mod state;
mod status;
mod uncommitted;

pub use controls::{CONTROLS, GitSetting, bare_controls, git_controls, is_harmless_control};
pub use history::{Checkpoint, History, Origin, Recorded, Selection, Since, Undo};
pub use hooks::HookFolders;
pub use page::Page;
pub use repository::git_folder_of;
pub use set_aside::{Held, SetAside};
pub use state::{GitState, git_state};
pub use status::Repositories;
pub use uncommitted::uncommitted;
