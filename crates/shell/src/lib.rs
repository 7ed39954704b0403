//! Jobs: commands that run apart from any request, with their output on disk.

mod environment;
mod job;
mod login;
mod output;
mod program;
mod steps;

pub use environment::{installed, owner_path, prepare};
pub use job::{Ending, Job, JobRecord, JobSpec, Progress};
pub use output::{Excerpt, printed_in};
pub use program::Shell;
