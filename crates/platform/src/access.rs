//! Gives a file that replaces another the same access list and extended attributes.
//!
//! Without the list, the new file would take its folder's, and more people could read it.

use std::{fs::File, io};

/// Call it while `to` is still empty, and set the mode afterwards.
pub fn copy_access(from: &File, to: &File) -> io::Result<()> {
    copy(from, to)
        .map_err(|cause| io::Error::other(format!("its access list cannot be kept ({cause})")))
}

#[cfg(target_os = "linux")]
fn copy(from: &File, to: &File) -> io::Result<()> {
    use std::ffi::OsString;

    use xattr::FileExt;

    const LIST: &str = "system.posix_acl_access";
    let names = |file: &File| match file.list_xattr() {
        Err(error) if error.kind() == io::ErrorKind::Unsupported => Ok(Vec::new()),
        names => names.map(Vec::from_iter),
    };
    let carry =
        |name: &OsString| from.get_xattr(name)?.map_or(Ok(()), |value| to.set_xattr(name, &value));
    // Capabilities and signatures stay behind, since they vouch for the old content. Some NFS
    // servers show a list for every file, and take none.
    let (own, starts) = (names(from)?, ["user.", "security.selinux", "system.nfs4_acl"]);
    let is_kept = |name: &&OsString| {
        starts.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()))
    };
    own.iter().filter(is_kept).for_each(|name| _ = carry(name));
    match own.iter().find(|name| *name == LIST) {
        Some(list) => carry(list),
        None if names(to)?.iter().any(|name| name == LIST) => to.remove_xattr(LIST),
        None => Ok(()),
    }
}

#[cfg(target_os = "macos")]
#[expect(unsafe_code)]
fn copy(from: &File, to: &File) -> io::Result<()> {
    use std::{
        ffi::{c_int, c_void},
        os::fd::AsRawFd,
        ptr::null_mut,
    };

    // `fcopyfile` would keep the new file's inherited entries in the place of the old one's.
    unsafe extern "C" {
        fn acl_get_fd(file: c_int) -> *mut c_void;
        fn acl_set_fd(file: c_int, list: *mut c_void) -> c_int;
        fn acl_init(entries: c_int) -> *mut c_void;
        fn acl_free(list: *mut c_void) -> c_int;
    }
    let (from, to) = (from.as_raw_fd(), to.as_raw_fd());
    // SAFETY: both descriptors are open, and each list is freed once, after its last use.
    unsafe {
        libc::fcopyfile(from, to, null_mut(), libc::COPYFILE_XATTR);
        let [old, new] = [from, to].map(|file| acl_get_fd(file));
        if old.is_null() && new.is_null() {
            return Ok(());
        }
        let list = if old.is_null() { acl_init(0) } else { old };
        let result =
            if acl_set_fd(to, list) == 0 { Ok(()) } else { Err(io::Error::last_os_error()) };
        [list, new].into_iter().filter(|list| !list.is_null()).for_each(|list| _ = acl_free(list));
        result
    }
}

#[cfg(windows)]
use windows::copy;
#[cfg(windows)]
mod windows;
