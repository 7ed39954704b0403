//! Jobs: commands that run apart from any request, with their output on disk.

mod environment;
mod job;
mod output;
mod program;

pub use job::{Ending, Job, JobRecord, JobSpec, Progress};
pub use output::Excerpt;
pub use program::Shell;
