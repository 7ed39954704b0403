//! A path that differs from the last commit, as git would compare it.

use std::{collections::HashMap, path::PathBuf};

use deskgate_api::Result;
use deskgate_files::Root;
use git2::{AttrCheckFlags, AttrValue, FileMode, ObjectType, Oid, Status};

use crate::{
    page::{Version, Versions, on_disk},
    repository::Repo,
};

pub(crate) struct Changed<'r> {
    pub repo: &'r Repo,
    /// The repository's name for it.
    pub own: PathBuf,
    /// Its id and mode in the last commit.
    pub committed: Option<(Oid, i32)>,
    pub status: Status,
}

impl Changed<'_> {
    /// `deleted` has the paths that are gone, with their modes, by what they held.
    pub fn versions(
        &self,
        root: &Root,
        path: &str,
        deleted: &HashMap<Oid, (String, i32)>,
    ) -> Result<Versions> {
        let Self { repo, own, committed, status } = self;
        let before = committed.map(|(id, mode)| repo.version(id, mode)).transpose()?;
        let after = match repo.inner_head(own) {
            Some(head) => Some(repo.version(head, FileMode::Commit.into())?),
            // A submodule that is not checked out.
            None if let Some((id, mode)) = *committed
                && mode == i32::from(FileMode::Commit)
                && !status.is_index_deleted() =>
            {
                Some(repo.version(id, mode)?)
            }
            None => on_disk(root, path)?.map(|found| self.as_staged(found, before.as_ref())),
        };
        let new = after
            .as_ref()
            .filter(|new| before.is_none() && !deleted.is_empty() && !new.bytes.is_empty());
        let mode = new.and_then(|new| new.mode);
        let id = new.and_then(|new| {
            Oid::hash_object_ext(ObjectType::Blob, &new.bytes, repo.git.object_format()).ok()
        });
        let is_converted = ["filter", "working-tree-encoding"]
            .iter()
            .any(|name| !matches!(self.attribute(name), AttrValue::Unspecified | AttrValue::False));
        let is_same = before.as_ref().map(|old| (&old.bytes, old.mode))
            == after.as_ref().map(|new| (&new.bytes, new.mode));
        let is_staged =
            status.intersects(Status::INDEX_NEW | Status::INDEX_MODIFIED | Status::INDEX_DELETED);
        let notes = [
            (status.is_conflicted(), "unmerged"),
            (is_same && is_staged, "but the staged version differs"),
            (
                is_converted && before.is_some() && after.is_some(),
                "compared without the filter that git puts it through",
            ),
        ];
        Ok(Versions {
            before,
            after,
            notes: notes
                .iter()
                .filter(|(applies, _)| *applies)
                .map(|(_, note)| (*note).to_owned())
                .collect(),
            moved_from: id
                .and_then(|id| deleted.get(&id))
                .filter(|(_, old)| mode.is_none_or(|mode| mode == *old as u32 & 0o777))
                .map(|(path, _)| path.clone()),
        })
    }

    /// With the mode and line endings that git would store.
    fn as_staged(&self, Version { mut bytes, mode }: Version, before: Option<&Version>) -> Version {
        let config = self.repo.git.config().ok();
        let is_on = |name| {
            let config = config.as_ref()?;
            // As for `core.autocrlf = input`.
            config.get_bool(name).or_else(|_| config.get_string(name).map(|_| true)).ok()
        };
        let is_normalised = match self.attribute("text") {
            AttrValue::Unspecified => {
                self.attribute("eol") != AttrValue::Unspecified
                    || is_on("core.autocrlf") == Some(true)
            }
            text => text != AttrValue::False,
        };
        if is_normalised
            && !bytes.contains(&0)
            && before.is_none_or(|before| !before.bytes.contains(&b'\r'))
        {
            let lines = bytes.split_inclusive(|byte| *byte == b'\n');
            bytes = lines
                .flat_map(|line| {
                    line.strip_suffix(b"\r\n").map_or([line, &[]], |line| [line, b"\n"])
                })
                .flatten()
                .copied()
                .collect();
        }
        let mode = mode.filter(|_| is_on("core.filemode") != Some(false));
        Version { bytes, mode: mode.map(|mode| if mode & 0o100 == 0 { 0o644 } else { 0o755 }) }
    }

    fn attribute(&self, name: &str) -> AttrValue<'_> {
        AttrValue::from_bytes(
            self.repo.git.get_attr_bytes(&self.own, name, AttrCheckFlags::default()).ok().flatten(),
        )
    }
}
