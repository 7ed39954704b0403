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
    use xattr::FileExt;

    const LIST: &str = "system.posix_acl_access";
    let names = |file: &File| match file.list_xattr() {
        Err(error) if error.kind() == io::ErrorKind::Unsupported => Ok(Vec::new()),
        names => names.map(Vec::from_iter),
    };
    let carry = |name: &std::ffi::OsStr| {
        from.get_xattr(name)?.map_or(Ok(()), |value| to.set_xattr(name, &value))
    };
    // Capabilities and signatures stay behind, since they vouch for the old content.
    let (lists, notes): (Vec<_>, Vec<_>) = names(from)?
        .into_iter()
        .filter(|name| {
            let starts = ["user.", "security.selinux", "system.nfs4_acl", LIST];
            starts.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()))
        })
        .partition(|name| name.as_encoded_bytes().starts_with(b"system."));
    notes.iter().for_each(|name| _ = carry(name));
    if lists.is_empty() && names(to)?.iter().any(|name| name == LIST) {
        return to.remove_xattr(LIST);
    }
    lists.iter().try_for_each(|name| carry(name))
}

#[cfg(target_os = "macos")]
#[expect(unsafe_code)]
fn copy(from: &File, to: &File) -> io::Result<()> {
    use std::os::fd::AsRawFd;

    let part = |flags| {
        // SAFETY: both descriptors are open, and the state may be null.
        match unsafe {
            libc::fcopyfile(from.as_raw_fd(), to.as_raw_fd(), std::ptr::null_mut(), flags)
        } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    };
    _ = part(libc::COPYFILE_XATTR);
    part(libc::COPYFILE_ACL).or_else(|error| {
        if error.raw_os_error() == Some(libc::ENOTSUP) { Ok(()) } else { Err(error) }
    })
}

#[cfg(windows)]
#[expect(unsafe_code)]
fn copy(from: &File, to: &File) -> io::Result<()> {
    use std::os::windows::io::{AsRawHandle, HandleOrInvalid, OwnedHandle};

    use windows_sys::Win32::{
        Security::{
            DACL_SECURITY_INFORMATION, GetKernelObjectSecurity, SE_DACL_AUTO_INHERIT_REQ,
            SetKernelObjectSecurity, SetSecurityDescriptorControl,
        },
        Storage::FileSystem::{FILE_SHARE_READ, FILE_SHARE_WRITE, ReOpenFile, WRITE_DAC},
    };

    // A drive without access lists gives none for either file.
    let list = |file: &File| {
        let (handle, mut length) = (file.as_raw_handle(), 0);
        // SAFETY: the first call only asks for the length, and the second gets that many bytes.
        unsafe {
            GetKernelObjectSecurity(
                handle,
                DACL_SECURITY_INFORMATION,
                std::ptr::null_mut(),
                0,
                &mut length,
            );
            let mut words = vec![0u64; length.div_ceil(8) as usize];
            let start = words.as_mut_ptr().cast();
            (GetKernelObjectSecurity(handle, DACL_SECURITY_INFORMATION, start, length, &mut length)
                != 0)
                .then_some(words)
        }
    };
    let mut old = match (list(from), list(to)) {
        (old, new) if old == new => return Ok(()),
        (old, _) => old.ok_or(io::ErrorKind::PermissionDenied)?,
    };
    let descriptor = old.as_mut_ptr().cast();
    // SAFETY: `descriptor` is one that Windows wrote, and the new handle is owned here.
    let is_set = unsafe {
        let reopened =
            ReOpenFile(to.as_raw_handle(), WRITE_DAC, FILE_SHARE_READ | FILE_SHARE_WRITE, 0);
        let handle = OwnedHandle::try_from(HandleOrInvalid::from_raw_handle(reopened))
            .map_err(|_| io::Error::last_os_error())?;
        // Without this, later changes to the folder's list would no longer reach the file.
        SetSecurityDescriptorControl(
            descriptor,
            SE_DACL_AUTO_INHERIT_REQ,
            SE_DACL_AUTO_INHERIT_REQ,
        );
        SetKernelObjectSecurity(handle.as_raw_handle(), DACL_SECURITY_INFORMATION, descriptor) != 0
    };
    if is_set { Ok(()) } else { Err(io::Error::last_os_error()) }
}
