//! Works out what a sandboxed command can touch in its project.

pub(crate) mod watch;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use deskgate_api::{Project, Result, bail};
use deskgate_changes::{GitSetting, bare_controls, git_controls, git_folder_of};
use deskgate_files::{Root, guard, is_absent};
use deskgate_index::Kind;
use deskgate_sandbox::{Confinement, hosts::REGISTRIES};
use serde::{Deserialize, Serialize};

use crate::core::Core;

/// Each takes a mount, which costs time at every start.
const MOST_GUARDED: usize = 500;
/// What packages bring, such as a bundle of certificates, is not the owner's.
const DEPENDENCIES: &[&str] = &["node_modules", "site-packages"];
/// How many unlisted folders are looked into for secret files, and how far into each.
const MOST_OUTPUTS: usize = 100;
/// Gives git the staged content of a blanked file, so that it never commits the blanks.
const FILTER: &str =
    "[filter \"deskgate\"]\n\tclean = git cat-file blob :%f\n\trequired = true\n\tsmudge = cat\n";

/// What a sandboxed command has beyond its project.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Reach {
    pub hosts: Vec<String>,
    /// Real paths. One in the project lifts the guard on it.
    pub paths: Vec<PathBuf>,
}

/// The project's files that other programs run, and those that hold secrets.
#[derive(Default)]
pub(crate) struct Guarded {
    pub protected: BTreeSet<PathBuf>,
    secrets: BTreeSet<String>,
}

impl Core {
    /// Holds a project's temporary folder and package caches.
    pub fn sandbox_store(&self, project_id: &str) -> PathBuf {
        self.data.join("sandbox").join(project_id)
    }

    pub fn guarded(&self, project_id: &str, root: &Root) -> Guarded {
        let (workspace, mut found) = (self.workspaces.get(project_id), Guarded::default());
        let mut files = workspace.files.lock();
        let entries: Vec<_> = files
            .guarded(root)
            .filter(|entry| !entry.path.split('/').any(|name| DEPENDENCIES.contains(&name)))
            .cloned()
            .collect();
        // A build copies .env to the top of its output.
        let outputs = entries
            .iter()
            .filter(|entry| entry.closed && !entry.path.ends_with("__pycache__"))
            .take(MOST_OUTPUTS);
        for folder in outputs.map(|entry| &entry.path) {
            let names = std::fs::read_dir(root.path().join(&**folder))
                .into_iter()
                .flatten()
                .flatten()
                .take(MOST_OUTPUTS);
            let files = names.filter(|name| name.file_type().is_ok_and(|kind| kind.is_file()));
            let paths = files.map(|name| format!("{folder}/{}", name.file_name().display()));
            found.secrets.extend(paths.filter(|path| guard::is_secret(path)));
        }
        for entry in &entries {
            if let Some(folder) = entry
                .path
                .strip_suffix("HEAD")
                .filter(|folder| folder.is_empty() || folder.ends_with('/'))
            {
                found.protected.extend(bare_controls(&root.path().join(folder)));
            }
            if guard::is_protected(&entry.path) {
                let is_outermost = entry
                    .path
                    .rsplit_once('/')
                    .is_none_or(|(folder, _)| !guard::is_protected(folder));
                found.protected.extend(is_outermost.then(|| root.path().join(&*entry.path)));
            }
            // A folder counts when all that it holds is secret, and a virtual environment may be called .env.
            let judged = if entry.kind == Kind::Folder {
                format!("{}/-", entry.path)
            } else {
                entry.path.to_string()
            };
            found.secrets.extend(guard::is_secret(&judged).then(|| entry.path.to_string()));
        }
        let tops: Vec<_> = files
            .repositories()
            .map(|top| root.path().join(top).components().collect::<PathBuf>())
            .collect();
        drop(files);
        for top in tops.iter().map(PathBuf::as_path).chain([root.path()]).collect::<BTreeSet<_>>() {
            found.protected.extend(git_controls(top));
            let hooks = self.hooks.around(top).into_iter();
            found.protected.extend(hooks.filter(|hooks| {
                hooks.exists() && hooks.starts_with(root.path()) && hooks != root.path()
            }));
        }
        found
    }

    /// `can_undo` is false when a lost repository could not be brought back.
    pub fn confinement(
        &self,
        project: &Project,
        root: &Root,
        guarded: &Guarded,
        reach: &Reach,
        can_undo: bool,
    ) -> Result<Confinement> {
        let (top, git) = (root.path(), GitSetting::of(root.path()));
        let repository = git_folder_of(top);
        let mut writable: Vec<_> =
            reach.paths.iter().cloned().chain([top.to_owned()]).chain(repository.clone()).collect();
        keep_outermost(&mut writable);

        // A repository that is opened to the command keeps its own guards.
        let opened = reach
            .paths
            .iter()
            .filter(|path| !path.starts_with(top))
            .flat_map(|path| git_controls(path));
        let protected =
            guarded.protected.iter().cloned().chain(opened).chain(repository.filter(|_| !can_undo));
        let is_lifted = |path: &Path| {
            reach.paths.iter().any(|named| named.starts_with(top) && path.starts_with(named))
        };
        let mounts = |paths: Vec<PathBuf>| {
            let real = paths.into_iter().filter_map(|path| dunce::canonicalize(path).ok());
            let is_due = |path: &PathBuf| {
                !is_lifted(path)
                    && !top.starts_with(path)
                    && writable.iter().any(|open| path.starts_with(open))
            };
            let mut real = real.filter(is_due).collect();
            keep_outermost(&mut real);
            real
        };
        // What is committed can be had from git anyway, and is mostly a fixture that tests need.
        let secrets = self.secrets(project, root, guarded)?.into_iter();
        let secrets = secrets.filter(|path| path.contains(".env") || !git.is_committed(path));
        let (read_only, secrets) =
            (mounts(protected.collect()), mounts(secrets.map(|path| top.join(path)).collect()));
        if read_only.len() + secrets.len() > MOST_GUARDED {
            bail!(
                TooLarge,
                "The project has over {MOST_GUARDED} secret or protected files, which is more than the sandbox can guard. Ask with unconfined: true."
            );
        }

        // Git stops at a file that it cannot read, unless that is ignored.
        let pattern = |path: &PathBuf| {
            Some(format!("\n/{}", escaped(path.strip_prefix(top).ok()?.to_str()?)))
        };
        let ignored = git.ignored() + &secrets.iter().filter_map(pattern).collect::<String>();
        let can_blank = |path: &&PathBuf| {
            root.relative(path)
                .is_some_and(|path| !path.contains(char::is_whitespace) && git.can_filter(&path))
        };
        let blanked: Vec<_> = secrets.iter().filter(can_blank).cloned().collect();
        let filtered =
            blanked.iter().filter_map(pattern).map(|line| line + " filter=deskgate").collect();
        let registries = &self.config().settings.registry_hosts;
        let hosts = reach.hosts.iter().flat_map(|host| {
            if host == REGISTRIES { &registries[..] } else { std::slice::from_ref(host) }
        });
        Ok(Confinement {
            home_files: vec![
                (".gitconfig", git.config() + FILTER),
                (".config/git/ignore", ignored),
                (".config/git/attributes", filtered),
            ],
            hosts: hosts.cloned().collect(),
            ports: project.ports.clone(),
            protected_names: guard::PROTECTED_NAMES,
            hidden: self.data.path().to_owned(),
            store: self.sandbox_store(&project.id),
            writable,
            blanked,
            read_only,
            secrets,
        })
    }

    /// With those seen earlier, since a job can make the file list pass over a folder by ignoring it.
    fn secrets(
        &self,
        project: &Project,
        root: &Root,
        guarded: &Guarded,
    ) -> Result<BTreeSet<String>> {
        let name = format!("secrets of {}", project.id);
        let earlier: BTreeSet<String> = self.store.recall(&name)?;
        let is_gone = |path: &&String| {
            root.path().join(path).symlink_metadata().is_err_and(|error| is_absent(&error))
        };
        let all: BTreeSet<_> =
            earlier.iter().filter(|path| !is_gone(path)).chain(&guarded.secrets).cloned().collect();
        if all != earlier {
            self.store.remember(&name, &all)?;
        }
        // A job can also make a folder unreadable, and then open it again from the next one.
        if let Some(path) =
            all.iter().find(|path| root.path().join(path).symlink_metadata().is_err())
        {
            bail!(
                Refused,
                "{path} cannot be looked at, so it cannot be hidden from the command. The owner can mend its folder's permissions."
            );
        }
        Ok(all)
    }
}

fn keep_outermost(paths: &mut Vec<PathBuf>) {
    paths.sort();
    paths.dedup_by(|inner, outer| inner.starts_with(outer));
}

fn escaped(path: &str) -> String {
    path.chars().flat_map(|c| "*?[\\ ".contains(c).then_some('\\').into_iter().chain([c])).collect()
}
