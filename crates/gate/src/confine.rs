//! Works out what a sandboxed command can touch in its project.

mod guarded;
mod names;
pub(crate) mod watch;

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
};

use deskgate_api::{Commands, Mode, Project, Result, bail};
use deskgate_changes::{GitSetting, git_controls, git_folder_of};
use deskgate_files::{Root, guard};
use deskgate_index::Kind;
use deskgate_policy::Effect;
use deskgate_sandbox::{Confinement, hosts::REGISTRIES};
use guarded::Guarded;
use serde::{Deserialize, Serialize};

use crate::core::Core;

/// Each takes a mount, which costs time at every start.
const MOST_GUARDED: usize = 500;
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

impl Reach {
    pub fn effects(&self) -> Vec<Effect> {
        let hosts = self.hosts.iter().map(|host| Effect::Network { host: host.clone() });
        let paths =
            self.paths.iter().map(|path| Effect::Reach { path: path.display().to_string() });
        hosts.chain(paths).collect()
    }

    /// The paths of the project on which the guard is lifted.
    fn lifted(&self, top: &Path) -> Vec<PathBuf> {
        self.paths.iter().filter(|path| path.starts_with(top)).cloned().collect()
    }
}

impl Core {
    /// Holds a project's temporary folder and package caches.
    pub fn sandbox_store(&self, project_id: &str) -> PathBuf {
        self.data.join("sandbox").join(project_id)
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
        let lifted = reach.lifted(top);
        let mounts = |paths: Vec<PathBuf>| {
            let real = paths.into_iter().filter_map(|path| dunce::canonicalize(path).ok());
            let is_due = |path: &PathBuf| {
                !lifted.iter().any(|named| path.starts_with(named))
                    && !top.starts_with(path)
                    && writable.iter().any(|open| path.starts_with(open))
            };
            let mut real = real.filter(is_due).collect();
            keep_outermost(&mut real);
            real
        };
        // What is committed can be had from git anyway, and is mostly a fixture that tests need.
        let all = self.secrets(project, root, guarded)?;
        let secrets = all.iter().filter(|path| {
            (path.contains(".env") || !git.is_committed(path))
                && !is_guarded_inside(&git, top, path, &all)
        });
        let (read_only, secrets) =
            (mounts(protected.collect()), mounts(secrets.map(|path| top.join(path)).collect()));
        if read_only.len() + secrets.len() > MOST_GUARDED {
            bail!(
                TooLarge,
                "The project has over {MOST_GUARDED} secret or protected files, which is more than the sandbox can guard. Ask with unconfined: true."
            );
        }

        let (home_files, blanked) = git_files(&git, root, &secrets);
        let registries = &self.config().settings.registry_hosts;
        let hosts = reach.hosts.iter().flat_map(|host| {
            if host == REGISTRIES { &registries[..] } else { std::slice::from_ref(host) }
        });
        Ok(Confinement {
            home_files,
            placeholders: git.worktree_links(),
            hosts: hosts.cloned().collect(),
            ports: project.ports.clone(),
            protected_names: guard::PROTECTED_NAMES,
            oversight: Some(self.oversight(project, root, &read_only, &lifted)),
            neighbours: self.process_groups(&project.id),
            lifted,
            hidden: self.data.path().to_owned(),
            store: self.sandbox_store(&project.id),
            writable,
            blanked,
            read_only,
            secrets,
        })
    }

    /// The `.env` files that the project's commands do not get.
    pub fn hidden_environments(&self, project: &Project, root: &Root) -> Vec<String> {
        let is_confined = project.commands == Commands::Sandbox
            && matches!(project.mode, Mode::Ask | Mode::Edit | Mode::Project);
        if !is_confined {
            return Vec::new();
        }
        let workspace = self.workspaces.get(&project.id);
        let mut files = workspace.files.lock();
        let named = files.guarded(root).filter(|entry| entry.kind != Kind::Folder);
        let found = named.map(|entry| &*entry.path).filter(|path| {
            path.contains(".env") && guard::is_secret(path) && !guarded::is_dependency(path)
        });
        let found: Vec<_> = found.map(str::to_owned).collect();
        drop(files);
        let works = !found.is_empty() && deskgate_sandbox::state(&self.data).works();
        if works { found } else { Vec::new() }
    }

    pub fn process_groups(&self, project_id: &str) -> Vec<u32> {
        let actions = self.actions.all().into_iter();
        let own = actions.filter(|action| action.project_id.as_deref() == Some(project_id));
        own.filter_map(|action| action.live_job()?.sandboxed_group()).collect()
    }
}

/// Whether it is a tracked folder, each of whose entries is judged by itself. Were it hidden whole,
/// git would take its files for deleted.
fn is_guarded_inside(git: &GitSetting, top: &Path, path: &str, all: &BTreeSet<String>) -> bool {
    let is_listed = |entry: io::Result<fs::DirEntry>| {
        entry.is_ok_and(|entry| all.contains(&format!("{path}/{}", entry.file_name().display())))
    };
    fs::read_dir(top.join(path))
        .is_ok_and(|mut entries| git.can_filter(path) && entries.all(is_listed))
}

/// Git's files for the home folder, and the secrets that it can treat as unchanged. Git stops at a
/// file that it cannot read, unless that is ignored.
fn git_files(
    git: &GitSetting,
    root: &Root,
    secrets: &[PathBuf],
) -> (Vec<(&'static str, String)>, Vec<PathBuf>) {
    let pattern = |path: &PathBuf| Some(format!("\n/{}", escaped(&root.relative(path)?)));
    let ignored = git.ignored() + &secrets.iter().filter_map(pattern).collect::<String>();
    let can_blank = |path: &&PathBuf| {
        path.is_file()
            && root
                .relative(path)
                .is_some_and(|path| !path.contains(char::is_whitespace) && git.can_filter(&path))
    };
    let blanked: Vec<_> = secrets.iter().filter(can_blank).cloned().collect();
    let filtered =
        blanked.iter().filter_map(pattern).map(|line| line + " filter=deskgate").collect();
    let files = vec![
        (".gitconfig", git.config() + FILTER),
        (".config/git/ignore", ignored),
        (".config/git/attributes", filtered),
    ];
    (files, blanked)
}

fn keep_outermost(paths: &mut Vec<PathBuf>) {
    paths.sort();
    paths.dedup_by(|inner, outer| inner.starts_with(outer));
}

fn escaped(path: &str) -> String {
    path.chars().flat_map(|c| "*?[\\ ".contains(c).then_some('\\').into_iter().chain([c])).collect()
}
