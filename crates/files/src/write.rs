//! Gives a new file or folder its content and its rights.

use std::io::{self, Write};

use cap_std::fs::{Dir, File, OpenOptions};
use deskgate_platform::copy_access;

use crate::{Place, Rights, Root, State};

/// How much of its rights a new file could be given.
#[derive(PartialEq, Eq)]
pub(crate) enum Kept {
    All,
    /// Its group had more access than everyone, and the owner is not in that group.
    NotGroup,
}

/// `old` is the file that it takes the place of.
#[cfg(unix)]
pub(crate) fn write_new(
    dir: &Dir,
    name: &str,
    bytes: &[u8],
    rights: &Rights,
    old: Option<File>,
) -> io::Result<Kept> {
    use cap_std::fs::{MetadataExt, OpenOptionsExt, Permissions, PermissionsExt};
    let private_at_first = if rights.mode.is_some() { 0o600 } else { 0o666 };
    let mut file = dir
        .open_with(name, OpenOptions::new().write(true).create_new(true).mode(private_at_first))?;
    rights.give(&file)?;
    old.map(|old| copy_access(&old, &file)).transpose()?;
    file.write_all(bytes)?;
    let now = file.metadata()?;
    let mode = rights.mode_in(now.gid());
    // On a network drive, setting the mode can rewrite the list that has just set it.
    let other = mode.filter(|mode| *mode != now.mode() & 0o7777);
    other.map(|mode| file.set_permissions(Permissions::from_mode(mode))).transpose()?;
    file.sync_data()?;
    Ok(if mode == rights.mode { Kept::All } else { Kept::NotGroup })
}

#[cfg(windows)]
pub(crate) fn write_new(
    dir: &Dir,
    name: &str,
    bytes: &[u8],
    _: &Rights,
    old: Option<File>,
) -> io::Result<Kept> {
    let mut file = dir.open_with(name, OpenOptions::new().write(true).create_new(true))?;
    old.map(|old| copy_access(&old, &file)).transpose()?;
    file.write_all(bytes)?;
    file.sync_data().map(|()| Kept::All)
}

#[cfg(unix)]
pub(crate) fn set_folder_rights(
    root: &Root,
    place: &Place,
    state: Option<&State>,
) -> io::Result<()> {
    let dir = root.folder(place)?;
    let Some(rights @ Rights { mode: Some(mode), .. }) = state.and_then(State::rights) else {
        return Ok(());
    };
    // One that cannot be opened may be about to get the mode that allows that.
    dir.open(".").map_or(Ok(()), |folder| rights.give(&folder))?;
    dir.set_permissions(".", cap_std::fs::PermissionsExt::from_mode(*mode))
}

#[cfg(windows)]
pub(crate) fn set_folder_rights(root: &Root, place: &Place, _: Option<&State>) -> io::Result<()> {
    root.folder(place).map(drop)
}
