//! Linux keeps access lists as extended attributes.
//!
//! Capabilities and signatures are never carried over, since they vouch for the old content.

use std::{
    collections::BTreeMap,
    io,
    os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd},
};

use xattr::FileExt;

const LISTS: &str = "system.posix_acl_";

/// Lends any open file to `xattr`.
struct Lent<'a>(BorrowedFd<'a>);

impl AsRawFd for Lent<'_> {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_raw_fd()
    }
}

impl FileExt for Lent<'_> {}

/// The access lists and user attributes.
pub fn attributes(file: &impl AsFd) -> io::Result<BTreeMap<String, Vec<u8>>> {
    starting(file, &[LISTS, "user."])
}

/// It ends with just these access lists, though it may have inherited others.
pub fn set_attributes(file: &impl AsFd, attributes: &BTreeMap<String, Vec<u8>>) -> io::Result<()> {
    let (lent, lists) = (Lent(file.as_fd()), starting(file, &[LISTS])?);
    let (wanted, notes): (Vec<_>, Vec<_>) =
        attributes.iter().partition(|(name, _)| name.starts_with(LISTS));
    notes.iter().for_each(|(name, value)| _ = lent.set_xattr(name, value));
    let mut others = lists.keys().filter(|name| !attributes.contains_key(*name));
    let result = others.try_for_each(|name| lent.remove_xattr(name));
    result
        .and_then(|()| wanted.iter().try_for_each(|(name, list)| lent.set_xattr(name, list)))
        .map_err(super::not_kept)
}

/// Some NFS servers show a list for every file, and take none.
pub(super) fn copy(from: &impl AsFd, to: &impl AsFd) -> io::Result<()> {
    let found = starting(from, &["security.selinux", "system.nfs4_acl"])?;
    found.iter().for_each(|(name, value)| _ = Lent(to.as_fd()).set_xattr(name, value));
    Ok(())
}

fn starting(file: &impl AsFd, starts: &[&str]) -> io::Result<BTreeMap<String, Vec<u8>>> {
    let file = Lent(file.as_fd());
    let names = match file.list_xattr() {
        Err(error) if error.kind() == io::ErrorKind::Unsupported => return Ok(BTreeMap::new()),
        names => names?.filter_map(|name| name.into_string().ok()),
    };
    let wanted = names.filter(|name| starts.iter().any(|start| name.starts_with(start)));
    wanted
        .filter_map(|name| Some(file.get_xattr(&name).transpose()?.map(|value| (name, value))))
        .collect()
}
