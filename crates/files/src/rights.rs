//! Who may use a file or folder, in a form that the history can keep and give back.

use std::{collections::BTreeMap, io};

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, File, Metadata};
use serde::{Deserialize, Serialize};

use crate::{Place, Root};

/// With no mode, a new entry gets the usual rights and an old one keeps its own. Windows has none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rights {
    pub mode: Option<u32>,
    /// User and group. Without them, only the mode is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    owner: Option<(u32, u32)>,
    /// Linux's access lists and user attributes.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty", with = "crate::base64_values")]
    attributes: BTreeMap<String, Vec<u8>>,
}

impl Rights {
    /// Whether they let in the same people, as far as both are known.
    pub fn agree(&self, other: &Self) -> bool {
        let is_same_list = || self.lists().eq(other.lists());
        self.mode.zip(other.mode).is_none_or(|(own, other)| own == other)
            && self.owner.zip(other.owner).is_none_or(|(own, other)| own == other && is_same_list())
    }

    /// These were meant to follow `then`, and the file has `now`. What somebody has set since stays.
    pub fn rebase(&mut self, then: &Self, now: &Self) {
        if self.mode.is_none() || then.mode.is_none() || self == then || !then.agree(now) {
            self.clone_from(now);
        } else if self.owner.is_none() {
            *self = Self { mode: self.mode, ..now.clone() };
        }
    }

    /// The mode for a file that has come to be in `group`. Another group gets no more than everyone does.
    #[cfg(unix)]
    pub(crate) fn mode_in(&self, group: u32) -> Option<u32> {
        let is_other = self.owner.is_some_and(|(_, own)| own != group);
        self.mode.map(|mode| if is_other { mode & (!0o2070 | (mode & 0o7) << 3) } else { mode })
    }

    fn lists(&self) -> impl Iterator<Item = (&String, &Vec<u8>)> {
        self.attributes.iter().filter(|(name, _)| !name.starts_with("user."))
    }

    #[cfg(unix)]
    pub(crate) fn of(file: &File, found: &Metadata) -> io::Result<Self> {
        use cap_std::fs::MetadataExt;
        Ok(Self {
            mode: Some(found.mode() & 0o7777),
            owner: Some((found.uid(), found.gid())),
            attributes: deskgate_platform::attributes(file)?,
        })
    }

    #[cfg(windows)]
    pub(crate) fn of(_: &File, _: &Metadata) -> io::Result<Self> {
        Ok(Self::default())
    }

    /// Of a folder that cannot be opened, only the mode is known.
    pub(crate) fn of_folder(parent: &Dir, name: &str, found: &Metadata) -> Self {
        #[cfg(unix)]
        let mode = Some(cap_std::fs::MetadataExt::mode(found) & 0o7777);
        #[cfg(windows)]
        let mode = None;
        // By now it may be a pipe, whose opening would never end.
        let open = || parent.open_dir_nofollow(name)?.open(".");
        let rights = mode.and_then(|_: u32| Self::of(&open().ok()?, found).ok());
        rights.unwrap_or(Self { mode, ..Self::default() })
    }

    /// Sets all but the mode, which a write can clear parts of.
    #[cfg(unix)]
    pub(crate) fn give(&self, file: &File) -> io::Result<()> {
        use std::os::unix::fs::fchown;
        let Some((user, group)) = self.owner else { return Ok(()) };
        // Only root may give a file away, but anyone may give it to a group of their own.
        _ = fchown(file, Some(user), Some(group)).or_else(|_| fchown(file, None, Some(group)));
        deskgate_platform::set_attributes(file, &self.attributes)
    }
}

impl Root {
    /// Those of the file that is at `place` now.
    pub fn rights(&self, place: &Place) -> io::Result<Rights> {
        if cfg!(windows) {
            return Ok(Rights::default());
        }
        let (file, found) = self.open_place(place)?;
        Rights::of(&file, &found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rights(mode: u32, group: Option<u32>) -> Rights {
        Rights { mode: Some(mode), owner: group.map(|group| (1, group)), ..Rights::default() }
    }

    #[test]
    fn a_bare_mode_takes_the_rest_from_the_file() {
        let mut wanted = rights(0o640, None);
        wanted.rebase(&rights(0o740, None), &rights(0o740, Some(5)));
        assert_eq!(wanted, rights(0o640, Some(5)));
    }

    #[test]
    #[cfg(unix)]
    fn another_group_gains_nothing() {
        assert_eq!(rights(0o660, Some(5)).mode_in(5), Some(0o660));
        assert_eq!(rights(0o660, Some(5)).mode_in(6), Some(0o600));
        assert_eq!(rights(0o664, Some(5)).mode_in(6), Some(0o644));
    }
}
