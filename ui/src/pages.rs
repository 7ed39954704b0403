//! The window's pages.

mod activity;
mod approvals;
mod clients;
mod grants;
mod projects;

pub use activity::ActivityLog;
pub use approvals::Approvals;
pub use clients::Clients;
pub use grants::Grants;
pub use projects::Projects;
