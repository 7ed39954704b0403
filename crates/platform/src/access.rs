//! Gives a file that replaces another the same access list and extended attributes.
//!
//! Without the list, the new file would take its folder's, and more people could read it.

#[cfg(target_os = "macos")]
use std::collections::BTreeMap;
use std::io;
#[cfg(unix)]
use std::os::fd::AsFd as Open;
#[cfg(windows)]
use std::os::windows::io::AsHandle as Open;

#[cfg(target_os = "linux")]
use linux::copy;
#[cfg(target_os = "linux")]
pub use linux::{attributes, set_attributes};
#[cfg(windows)]
use windows::copy;

#[cfg(target_os = "linux")]
mod linux;
#[cfg(windows)]
mod windows;

/// Call it while `to` is still empty, and set the mode afterwards. It leaves out what
/// `attributes` gives.
pub fn copy_access(from: &impl Open, to: &impl Open) -> io::Result<()> {
    copy(from, to).map_err(not_kept)
}

fn not_kept(cause: io::Error) -> io::Error {
    io::Error::other(format!("its access list cannot be kept ({cause})"))
}

#[cfg(target_os = "macos")]
pub fn attributes(_: &impl Open) -> io::Result<BTreeMap<String, Vec<u8>>> {
    Ok(BTreeMap::new())
}

#[cfg(target_os = "macos")]
pub fn set_attributes(_: &impl Open, _: &BTreeMap<String, Vec<u8>>) -> io::Result<()> {
    Ok(())
}

#[cfg(target_os = "macos")]
#[expect(unsafe_code)]
fn copy(from: &impl Open, to: &impl Open) -> io::Result<()> {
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
    let (from, to) = (from.as_fd().as_raw_fd(), to.as_fd().as_raw_fd());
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
