//! Compares paths with the baseline, one by one, and keeps what is new.

use std::{
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use cap_std::fs::{Dir, Metadata};
use deskgate_api::{Result, limits::KEPT_BYTES};
use deskgate_files::{Change, Located, Place, Root, State, snapshot_in};
use deskgate_platform::now;

use super::{
    History, objects,
    tables::{Known, Tables},
};

pub(super) const MOST_BYTES: u64 = 2 << 30;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cover {
    /// In no list: it is gone, or lies in a folder that is not covered.
    Unlisted,
    No,
    UpTo(u64),
    /// A `.git` folder. Undo leaves a new repository in place.
    Repository,
}

/// One pass over the sighted paths.
pub(super) struct Pass<'a> {
    root: &'a Root,
    trusts_stamps: bool,
    pub is_first: bool,
    /// When the latest command began, in nanoseconds, less a tick of the file system's clock.
    pub since: i128,
    parent: Option<(PathBuf, Dir)>,
    /// A folder whose contents were not covered until now, and so are not news.
    adopted: Option<String>,
    room: u64,
    pub changes: Vec<Change>,
    pub lost: Vec<String>,
    /// The hashes of changed files that were written before the command began, and so came from elsewhere.
    pub aged: Vec<String>,
}

impl<'a> Pass<'a> {
    pub fn new(root: &'a Root, trusts_stamps: bool, is_first: bool) -> Self {
        Self {
            root,
            trusts_stamps,
            is_first,
            since: 0,
            parent: None,
            adopted: None,
            room: MOST_BYTES,
            changes: Vec::new(),
            lost: Vec::new(),
            aged: Vec::new(),
        }
    }

    /// Paths come in order, so most share their folder with the one before.
    fn folder_of<'p>(&mut self, place: &'p Place) -> Option<(&Dir, &'p str)> {
        let (folder, name) = (place.as_path().parent()?, place.as_path().file_name()?.to_str()?);
        if self.parent.as_ref().is_none_or(|(open, _)| open != folder) {
            self.parent = self.root.parent(place).ok().map(|(dir, _)| (folder.to_owned(), dir));
        }
        self.parent.as_ref().map(|(_, dir)| (dir, name))
    }

    pub fn metadata(&mut self, place: &Place) -> Option<Metadata> {
        self.folder_of(place).and_then(|(dir, name)| dir.symlink_metadata(name).ok())
    }

    pub fn look_at(
        &mut self,
        tables: &Tables<'_>,
        path: &str,
        cover: Cover,
        old: Option<Known>,
        scratch: &Path,
    ) -> Result<()> {
        // No watcher reports such a file from now on, so this look at it is the last.
        let is_last = cover == Cover::Unlisted && old.is_some();
        self.compare(tables, path, cover, old, scratch)?;
        if is_last { tables.set_known(path, None) } else { Ok(()) }
    }

    fn compare(
        &mut self,
        tables: &Tables<'_>,
        path: &str,
        cover: Cover,
        old: Option<Known>,
        scratch: &Path,
    ) -> Result<()> {
        let place = Place::from_text(path);
        let (was_seen, old_stamp, before) =
            old.map_or((false, String::new(), None), |old| (true, old.stamp, old.state));
        let was_uncovered = was_seen && before.is_none();
        let root = self.root;
        let is_renamed = || cover == Cover::Unlisted && root.is_miscased(&place);
        let Some(found) = self.metadata(&place).filter(|_| !is_renamed()) else {
            if was_uncovered {
                self.lost.push(path.to_owned());
            }
            self.note(place, before, None);
            return if was_seen { tables.set_known(path, None) } else { Ok(()) };
        };
        let stamp = stamp(&found);
        let most = match cover {
            // What was covered stays so, however it grows.
            _ if before.as_ref().is_some_and(|state| !State::is_folder(Some(state))) => {
                Some(KEPT_BYTES as u64)
            }
            Cover::Unlisted => return Ok(()),
            Cover::No => None,
            Cover::UpTo(most) => Some(most.min(self.room)),
            Cover::Repository => Some(0),
        };
        let most = most.filter(|most| found.is_dir() || found.len() <= *most);
        if self.trusts_stamps
            && !stamp.is_empty()
            && stamp == old_stamp
            && most.is_some() != was_uncovered
        {
            return Ok(());
        }
        if was_uncovered
            && found.is_file()
            && cover != Cover::No
            && (stamp != old_stamp && !old_stamp.is_empty()
                || !self.trusts_stamps && changed_at(&found) >= self.since)
        {
            self.lost.push(path.to_owned());
        }
        let snapshot = most
            .and_then(|_| self.folder_of(&place))
            .and_then(|(dir, name)| snapshot_in(dir, name, &found).ok());
        let Some((mut state, bytes)) = snapshot else {
            if before.is_some_and(|state| !State::is_folder(Some(&state))) {
                self.lost.push(path.to_owned());
            }
            return tables.set_known(path, Some(&Known { stamp, state: None }));
        };
        match (state.hash(), before.as_ref()) {
            (Some(hash), Some(old))
                if old.hash() != Some(hash)
                    && objects::same_staging(tables, &place, old, &bytes, scratch) =>
            {
                state = old.clone()
            }
            (Some(hash), _) if !tables.has_blob(hash)? => tables.add_blob(hash, &bytes)?,
            _ => {}
        }
        self.room = self.room.saturating_sub(if was_seen { 0 } else { bytes.len() as u64 });
        let is_adopted =
            self.adopted.as_ref().is_some_and(|folder| Path::new(path).starts_with(folder));
        if !is_adopted && (was_uncovered || cover == Cover::Repository && !was_seen) {
            self.adopted = Some(path.to_owned());
        } else if !is_adopted || was_seen {
            let is_aged = !self.is_first
                && written_at(&found) < self.since
                && !State::same_content(before.as_ref(), Some(&state))
                && !History::is_git_data(&place);
            self.aged.extend(state.hash().filter(|_| is_aged).map(str::to_owned));
            self.note(place, before, Some(state.clone()));
        }
        tables.set_known(path, Some(&Known { stamp, state: Some(state) }))
    }

    fn note(&mut self, place: Place, before: Option<State>, after: Option<State>) {
        if !self.is_first && !State::same(before.as_ref(), after.as_ref()) {
            self.changes.push(Change { at: Located::of(place), before, after });
        }
    }
}

/// When the entry last changed in any way, in nanoseconds. Unlike its modified time, no program can set this.
pub(super) fn changed_at(found: &Metadata) -> i128 {
    #[cfg(unix)]
    return i128::from(cap_std::fs::MetadataExt::ctime(found)) * 1_000_000_000
        + i128::from(cap_std::fs::MetadataExt::ctime_nsec(found));
    #[cfg(not(unix))]
    return written_at(found);
}

fn written_at(found: &Metadata) -> i128 {
    let at = found.modified().ok().and_then(|at| at.into_std().duration_since(UNIX_EPOCH).ok());
    at.map_or_default(|since| since.as_nanos() as i128)
}

/// Empty for an entry so fresh that it could change again within its file system's tick.
fn stamp(found: &Metadata) -> String {
    let at = changed_at(found);
    if i128::from(now()) - at / 1_000_000 < 2000 {
        String::new()
    } else {
        format!("{at} {}", found.len())
    }
}
