//! Where git looks for hooks, which can be any folder of the project.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

use deskgate_index::modified;
use parking_lot::Mutex;

/// Bounds how long a change to an included or global configuration file goes unseen.
const TRUSTED_FOR: Duration = Duration::from_secs(2);

/// Remembers each repository's hooks, because opening a repository costs as much as an edit.
#[derive(Default)]
pub struct HookFolders(Mutex<HashMap<PathBuf, Known>>);

struct Known {
    read_at: Instant,
    /// The repository's configuration and its hooks folder, with their times.
    sources: Vec<(PathBuf, Option<SystemTime>)>,
    hooks: Vec<PathBuf>,
}

impl HookFolders {
    /// The real paths of the hooks folder of each repository around `path`, and of the scripts
    /// that hooks link to.
    pub fn around(&self, path: &Path) -> Vec<PathBuf> {
        let mut known = self.0.lock();
        known.retain(|_, known| known.read_at.elapsed() < TRUSTED_FOR);
        let mut hooks = Vec::new();
        for top in path.ancestors().filter(|folder| folder.join(".git").exists()) {
            let fresh =
                |known: &Known| known.sources.iter().all(|(path, time)| modified(path) == *time);
            if !known.get(top).is_some_and(fresh) {
                known.insert(top.to_owned(), read(top));
            }
            hooks.extend(known[top].hooks.iter().cloned());
        }
        hooks
    }
}

fn read(top: &Path) -> Known {
    let common = deskgate_platform::open_repository(top)
        .map_or_else(|_| top.join(".git"), |git| git.commondir().to_owned());
    let config = common.join("config");
    let config_time = modified(&config);
    // A repository in a format that libgit2 cannot open still has a readable configuration.
    let settings = deskgate_platform::open_repository(top)
        .and_then(|git| git.config())
        .or_else(|_| git2::Config::open(&config));
    let chosen = settings.and_then(|settings| settings.get_path("core.hooksPath"));
    let folder = chosen.map_or_else(|_| common.join("hooks"), |path| top.join(path));
    let sources = vec![(config, config_time), (folder.clone(), modified(&folder))];
    let links = fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let paths = links.filter(|path| path.is_symlink()).chain([folder.clone()]);
    let hooks = paths
        .map(|path| dunce::canonicalize(&path).unwrap_or_else(|_| path.components().collect()));
    Known { read_at: Instant::now(), sources, hooks: hooks.collect() }
}
