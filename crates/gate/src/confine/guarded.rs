//! Finds a project's files that other programs run, and those that hold secrets.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use deskgate_api::{Project, Result, bail};
use deskgate_changes::{Held, bare_controls, git_controls};
use deskgate_files::{Root, guard, is_absent};
use deskgate_index::{Entry, FileList, Kind};
use deskgate_policy::Effect;
use deskgate_sandbox::DEPENDENCIES;

use crate::core::Core;

/// How many unlisted folders are looked into for secret files, and how far into each.
const MOST_OUTPUTS: usize = 100;

#[derive(Clone, Default)]
pub(crate) struct Guarded {
    pub protected: BTreeSet<PathBuf>,
    pub secrets: BTreeSet<String>,
}

impl Core {
    pub fn guarded(&self, project_id: &str, root: &Root) -> Guarded {
        let workspace = self.workspaces.get(project_id);
        let mut files = workspace.files.lock();
        let entries: Vec<_> =
            files.guarded(root).filter(|entry| !is_dependency(&entry.path)).cloned().collect();
        let tops = tops(root, &files);
        drop(files);

        let mut protected: BTreeSet<_> =
            entries.iter().flat_map(|entry| protected_by(root, entry)).collect();
        for top in &tops {
            protected.extend(git_controls(top));
            protected.extend(self.hooks_inside(root, top).filter(|hooks| hooks.exists()));
        }
        let named =
            entries.iter().filter(|entry| is_secret(entry)).map(|entry| entry.path.to_string());
        Guarded { protected, secrets: named.chain(secrets_in_output(root, &entries)).collect() }
    }

    /// The secret files that a command could read through git.
    pub fn set_aside(&self, project_id: &str, root: &Root) -> Vec<Effect> {
        let workspace = self.workspaces.get(project_id);
        let mut files = workspace.files.lock();
        files.sync(root);
        let mut tops = tops(root, &files);
        tops.extend(files.ignored_repositories().map(|top| root.path().join(top)));
        drop(files);
        let Held { secrets, unchecked } = workspace.set_aside.held(tops);
        let name = |path: &PathBuf| root.place_of(path).text();
        let secrets = secrets.iter().map(name).filter(|path| !is_dependency(path));
        let unchecked =
            unchecked.iter().map(|path| Effect::SetAside { path: name(path), is_known: false });
        secrets.map(|path| Effect::SetAside { path, is_known: true }).chain(unchecked).collect()
    }

    /// Where in the project the repository at `top` looks for hooks.
    pub(super) fn hooks_inside(&self, root: &Root, top: &Path) -> impl Iterator<Item = PathBuf> {
        let hooks = self.hooks.around(top).into_iter();
        hooks.filter(|hooks| hooks.starts_with(root.path()) && hooks != root.path())
    }

    /// With those seen earlier, since a job can make the file list pass over a folder by ignoring it.
    pub(super) fn secrets(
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

/// The project's top, and those of the repositories in it.
fn tops(root: &Root, files: &FileList) -> BTreeSet<PathBuf> {
    let inner = files.repositories().map(|top| root.path().join(top).components().collect());
    inner.chain([root.path().to_owned()]).collect()
}

pub(super) fn is_dependency(path: &str) -> bool {
    path.split('/').any(|name| DEPENDENCIES.contains(&name))
}

/// The entry itself, or the controls of the repository whose `HEAD` it is.
fn protected_by(root: &Root, entry: &Entry) -> BTreeSet<PathBuf> {
    let (folder, name) = entry.path.rsplit_once('/').unwrap_or(("", &entry.path));
    let mut found =
        if name == "HEAD" { bare_controls(&root.path().join(folder)) } else { BTreeSet::new() };
    let is_outermost = guard::is_protected(&entry.path) && !guard::is_protected(folder);
    found.extend(is_outermost.then(|| root.path().join(&*entry.path)));
    found
}

/// A folder counts when all that it holds is secret, and a virtual environment may be called `.env`.
fn is_secret(entry: &Entry) -> bool {
    match entry.kind {
        Kind::Folder => guard::is_secret(&format!("{}/-", entry.path)),
        Kind::File | Kind::Link => guard::is_secret(&entry.path),
    }
}

/// A build copies `.env` to the top of its output.
fn secrets_in_output(root: &Root, entries: &[Entry]) -> impl Iterator<Item = String> {
    let outputs =
        entries.iter().filter(|entry| entry.closed && !entry.path.ends_with("__pycache__"));
    let paths = outputs.take(MOST_OUTPUTS).flat_map(|folder| {
        let names =
            std::fs::read_dir(root.path().join(&*folder.path)).into_iter().flatten().flatten();
        let files = names
            .take(MOST_OUTPUTS)
            .filter(|name| name.file_type().is_ok_and(|kind| kind.is_file()));
        files.map(|name| format!("{}/{}", folder.path, name.file_name().display()))
    });
    paths.filter(|path| guard::is_secret(path))
}
