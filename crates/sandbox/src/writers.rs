//! Tells the files that a project's jobs cannot have made from those that they may have.

use std::{collections::HashSet, path::Path, sync::Arc, time::SystemTime};

use parking_lot::Mutex;

/// The look at each write, where mounts alone cannot guard a name.
#[derive(Clone)]
pub struct Oversight {
    /// Whether writing an absolute path is refused.
    pub forbids: Arc<dyn Fn(&Path) -> bool + Send + Sync>,
    pub writers: Arc<Writers>,
}

/// The threads that were let through to write.
#[derive(Default)]
pub struct Writers(Mutex<State>);

#[derive(Default)]
struct State {
    threads: HashSet<u32>,
    /// When the last of them was seen to be done.
    settled_at: Option<SystemTime>,
    is_lost: bool,
}

impl Writers {
    /// A time after which no job has created, moved or opened a file for writing.
    pub fn quiet_since(&self) -> Option<SystemTime> {
        let mut state = self.0.lock();
        if !state.threads.is_empty() {
            #[cfg(target_os = "linux")]
            state.threads.retain(|thread| crate::linux::may_be_writing(*thread));
            state.settled_at = Some(SystemTime::now());
        }
        state.settled_at.filter(|_| state.threads.is_empty() && !state.is_lost)
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn note(&self, thread: u32) {
        self.0.lock().threads.insert(thread);
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn lose_track(&self) {
        self.0.lock().is_lost = true;
    }
}
