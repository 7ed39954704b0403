//! The window's pages.

mod activity;
mod approvals;
pub mod clients;
mod connect;
mod grants;
mod handoff;
mod history;
mod jobs;
mod projects;
mod screenshots;
mod settings;
mod welcome;

pub use activity::ActivityLog;
pub use approvals::Approvals;
pub use clients::Clients;
pub use connect::Connect;
pub use grants::Grants;
pub use history::History;
pub use jobs::Jobs;
pub use projects::Projects;
pub use screenshots::Screenshots;
pub use settings::SettingsPage;
