//! Who may use a file or folder, in a form that the history can keep and give back.

use std::{collections::BTreeMap, io};

use cap_std::fs::{Dir, File, Metadata};
use serde::{Deserialize, Serialize};

use crate::{Place, Root, open_in};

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
    /// Whether they agree in all that is known of both.
    pub fn agree(&self, other: &Self) -> bool {
        match self.owner.and(other.owner) {
            Some(_) => self == other,
            None => self.mode.zip(other.mode).is_none_or(|(own, other)| own == other),
        }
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
        let rights = mode.and_then(|_: u32| Self::of(&parent.open(name).ok()?, found).ok());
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
        let (file, found) = self.parent(place).and_then(|(dir, name)| open_in(&dir, &name))?;
        Rights::of(&file, &found)
    }
}
