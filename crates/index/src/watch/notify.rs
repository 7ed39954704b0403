//! Watching on Windows and macOS, whose events arrive late. To sync, this makes a marker file and
//! waits for its event. The marker goes in `.git`, so a folder without one is scanned instead.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc,
    },
    time::Duration,
};

use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher as _};
use parking_lot::Mutex;

use crate::Contents;

const QUEUED: usize = 16 * 1024;
const PATIENCE: Duration = Duration::from_millis(500);

pub(crate) struct Watcher {
    _watcher: RecommendedWatcher,
    events: Mutex<mpsc::Receiver<Event>>,
    lost_track: Arc<AtomicBool>,
    git: PathBuf,
}

impl Watcher {
    pub fn new(top: &Path, contents: Contents) -> Option<Self> {
        let git =
            Some(if contents == Contents::Project { top.join(".git") } else { top.to_owned() })
                .filter(|git| git.is_dir())?;
        let ((sender, events), lost_track) =
            (mpsc::sync_channel(QUEUED), Arc::new(AtomicBool::new(false)));
        let lost = lost_track.clone();
        let handler = move |event: notify::Result<Event>| {
            if !event.is_ok_and(|event| !event.need_rescan() && sender.try_send(event).is_ok()) {
                lost.store(true, Ordering::Relaxed);
            }
        };
        let mut watcher = notify::recommended_watcher(handler).ok()?;
        watcher.watch(top, RecursiveMode::Recursive).ok()?;
        Some(Self { _watcher: watcher, events: events.into(), lost_track, git })
    }

    /// These systems can hold back the news of a write until its file is closed.
    pub fn is_prompt(&self) -> bool {
        false
    }

    /// The one watch covers every folder.
    pub fn add(&self, _: &cap_std::fs::Dir, _: &Path, _: &Arc<str>) {}

    /// The paths that have changed, or `None` if that is not known.
    pub fn changes(&mut self, top: &Path) -> Option<Vec<String>> {
        let marker = self.git.join(format!(".deskgate-{}", deskgate_platform::random_id("sync")));
        fs::write(&marker, "").and_then(|()| fs::remove_file(&marker)).ok()?;
        let mut paths = Vec::new();
        loop {
            let event = self
                .events
                .get_mut()
                .recv_timeout(PATIENCE)
                .ok()
                .filter(|_| !self.lost_track.load(Ordering::Relaxed))?;
            if event.paths.contains(&marker) {
                return Some(paths);
            }
            // A folder counts as modified whenever one of its entries is.
            let is_noise = |path: &Path| {
                matches!(event.kind, EventKind::Modify(notify::event::ModifyKind::Any))
                    && path.is_dir()
            };
            for path in event
                .paths
                .iter()
                .filter(|path| !is_noise(path) && (self.git == top || !path.starts_with(&self.git)))
            {
                paths.push(
                    path.strip_prefix(top).ok()?.to_str()?.replace(std::path::MAIN_SEPARATOR, "/"),
                );
            }
        }
    }
}
