//! Finding the repository that holds a path, and keeping to the project's part of it.

use std::{
    fs,
    path::{Path, PathBuf},
};

use deskgate_api::{Error, Result, bail, error};
use deskgate_files::Root;
use git2::{FileMode, Oid, Repository, Tree};

use crate::page::Version;

pub(crate) struct Repo {
    pub git: Repository,
    /// The working tree's top, which may be above the project or below it.
    pub top: PathBuf,
}

impl Repo {
    /// The innermost repository that holds `path`.
    pub fn holding(path: &Path) -> Result<Option<Self>> {
        let Some(top) = path.ancestors().find(|folder| folder.join(".git").exists()) else {
            return Ok(None);
        };
        if git_folder_of(top).is_none() {
            bail!(
                Refused,
                "A .git file here points at a repository that does not point back. Run git with execute_shell."
            );
        }
        Ok(Some(Self {
            git: deskgate_platform::open_repository(top).map_err(unreadable)?,
            top: top.to_owned(),
        }))
    }

    /// The repository's name for a path of the project. A path above it stands for all of it.
    pub fn own_path(&self, absolute: &Path) -> String {
        absolute
            .strip_prefix(&self.top)
            .map(|path| path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))
            .unwrap_or_default()
    }

    /// The project's name for a path of the repository, if it is in the project.
    pub fn project_path(&self, root: &Root, own: &Path) -> Option<String> {
        root.relative(&self.top.join(own)).map(|path| path.trim_end_matches('/').to_owned())
    }

    pub fn blob(&self, id: Oid) -> Result<Vec<u8>> {
        if self.git.odb().and_then(|odb| odb.read_header(id)).map_err(unreadable)?.0
            > deskgate_api::limits::EDIT_BYTES
        {
            bail!(TooLarge, "too large to compare");
        }
        Ok(self.git.find_blob(id).map_err(unreadable)?.content().to_vec())
    }

    /// An entry of a tree, as git's diff shows it.
    pub fn version(&self, id: Oid, mode: i32) -> Result<Version> {
        if mode == i32::from(FileMode::Commit) {
            return Ok(Version {
                bytes: format!("Subproject commit {id}\n").into_bytes(),
                mode: None,
            });
        }
        let is_link = mode == i32::from(FileMode::Link);
        Ok(Version { bytes: self.blob(id)?, mode: (!is_link).then_some(mode as u32 & 0o777) })
    }

    /// The commit that is checked out in a repository at this path of the working tree.
    pub fn inner_head(&self, own: &Path) -> Option<Oid> {
        let top = self.top.join(own);
        // A link could lead out of the project.
        dunce::canonicalize(&top).ok().filter(|real| *real == top)?;
        git_folder_of(&top)
            .and_then(|_| deskgate_platform::open_repository(&top).ok())?
            .refname_to_id("HEAD")
            .ok()
    }

    pub fn head_tree(&self) -> Option<Tree<'_>> {
        self.git.head().and_then(|head| head.peel_to_tree()).ok()
    }
}

/// The folder that holds the refs and objects of the working tree at `top`. A `.git` file can name
/// any folder, so it counts only if that folder names this tree in turn, as a worktree's or a
/// submodule's does.
pub fn git_folder_of(top: &Path) -> Option<PathBuf> {
    let link = top.join(".git");
    let found = fs::symlink_metadata(&link).ok()?;
    if found.is_dir() {
        return Some(link);
    }
    let folder =
        dunce::canonicalize(top.join(read_small(&link)?.strip_prefix("gitdir:")?.trim())).ok()?;
    let resolve = |path: &str| dunce::canonicalize(folder.join(path.trim())).ok();
    if read_small(&folder.join("gitdir")).and_then(|back| resolve(&back)) == Some(link) {
        return resolve(&read_small(&folder.join("commondir"))?);
    }
    let tree = git2::Config::open(&folder.join("config")).ok()?.get_string("core.worktree").ok()?;
    (resolve(&tree)? == top).then_some(folder)
}

/// A pipe would never open.
pub(crate) fn read_small(file: &Path) -> Option<String> {
    fs::metadata(file).ok().filter(|found| found.is_file() && found.len() < 8192)?;
    fs::read_to_string(file).ok()
}

/// libgit2's messages hold absolute paths, so only the kind of failure is passed on.
pub(crate) fn unreadable(cause: git2::Error) -> Error {
    if cause.code() == git2::ErrorCode::Owner {
        return error!(
            Unavailable,
            "The repository belongs to another user. The owner can add it to git's safe.directory."
        );
    }
    error!(
        Unavailable,
        "The repository cannot be read ({:?}, {:?}). Use git through execute_shell.",
        cause.class(),
        cause.code()
    )
}
