//! A child process with everything that it starts, which never outlives Deskgate.
//!
//! On Windows the tree is a Job Object that the system ends when our handle closes. On Unix it is
//! a session, which also cuts it off from the owner's terminal, and a watchdog ends it if we are
//! killed.

#[cfg(unix)]
mod unix;
#[cfg(unix)]
mod watchdog;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use unix::ProcessTree;
#[cfg(windows)]
pub use windows::ProcessTree;
