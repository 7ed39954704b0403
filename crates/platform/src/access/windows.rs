//! Copies a file's discretionary access list.
#![expect(unsafe_code)]

use std::{
    io,
    os::windows::io::{AsHandle, AsRawHandle, HandleOrInvalid, OwnedHandle},
    ptr::null_mut,
};

use windows_sys::Win32::{
    Foundation::LocalFree,
    Security::{
        ACE_HEADER, ACL,
        Authorization::{GetSecurityInfo, SE_FILE_OBJECT, SetSecurityInfo},
        DACL_SECURITY_INFORMATION, GetAce, GetSecurityDescriptorControl, INHERITED_ACE,
        PROTECTED_DACL_SECURITY_INFORMATION, PSECURITY_DESCRIPTOR, SE_DACL_PROTECTED,
        UNPROTECTED_DACL_SECURITY_INFORMATION,
    },
    Storage::FileSystem::{FILE_SHARE_READ, FILE_SHARE_WRITE, READ_CONTROL, ReOpenFile, WRITE_DAC},
};

/// `entries` points into `descriptor`.
struct List {
    descriptor: PSECURITY_DESCRIPTOR,
    entries: *mut ACL,
}

/// Setting a list takes a right that many shares withhold, so it is done only where it matters.
pub(super) fn copy(from: &impl AsHandle, to: &impl AsHandle) -> io::Result<()> {
    let Some(old) = List::of(from) else { return Ok(()) };
    let is_same = |new: List| (new.is_protected(), new.own()) == (old.is_protected(), old.own());
    if List::of(to).is_some_and(is_same) {
        return Ok(());
    }
    let inheritance = if old.is_protected() {
        PROTECTED_DACL_SECURITY_INFORMATION
    } else {
        UNPROTECTED_DACL_SECURITY_INFORMATION
    };
    // SAFETY: the new handle is owned here, and `old` outlives the call.
    let code = unsafe {
        let reopened = ReOpenFile(
            to.as_handle().as_raw_handle(),
            READ_CONTROL | WRITE_DAC,
            FILE_SHARE_READ | FILE_SHARE_WRITE,
            0,
        );
        let handle = OwnedHandle::try_from(HandleOrInvalid::from_raw_handle(reopened))
            .map_err(|_| io::Error::last_os_error())?;
        SetSecurityInfo(
            handle.as_raw_handle(),
            SE_FILE_OBJECT,
            DACL_SECURITY_INFORMATION | inheritance,
            null_mut(),
            null_mut(),
            old.entries,
            null_mut(),
        )
    };
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code as i32)) }
}

impl List {
    /// `None` on a drive without access lists.
    fn of(file: &impl AsHandle) -> Option<Self> {
        let mut list = Self { descriptor: null_mut(), entries: null_mut() };
        // SAFETY: the handle is open, and the parts that are not asked for may be null.
        let code = unsafe {
            GetSecurityInfo(
                file.as_handle().as_raw_handle(),
                SE_FILE_OBJECT,
                DACL_SECURITY_INFORMATION,
                null_mut(),
                null_mut(),
                &mut list.entries,
                null_mut(),
                &mut list.descriptor,
            )
        };
        (code == 0 && !list.entries.is_null()).then_some(list)
    }

    /// Whether it takes nothing from its folder.
    fn is_protected(&self) -> bool {
        let (mut control, mut revision) = (0, 0);
        // SAFETY: Windows wrote the descriptor.
        unsafe { GetSecurityDescriptorControl(self.descriptor, &mut control, &mut revision) };
        control & SE_DACL_PROTECTED != 0
    }

    /// The entries that are not inherited.
    fn own(&self) -> Vec<Vec<u8>> {
        // SAFETY: `GetAce` fails past the last entry, and an entry's header has its size.
        let entry = |index| unsafe {
            let mut start = null_mut();
            (GetAce(self.entries, index, &mut start) != 0).then(|| {
                let header = start.cast::<ACE_HEADER>().read();
                let bytes = std::slice::from_raw_parts(start.cast::<u8>(), header.AceSize.into());
                (u32::from(header.AceFlags) & INHERITED_ACE == 0).then(|| bytes.to_vec())
            })
        };
        (0..).map_while(entry).flatten().collect()
    }
}

impl Drop for List {
    fn drop(&mut self) {
        // SAFETY: the descriptor is null, or came from `GetSecurityInfo`.
        unsafe { LocalFree(self.descriptor) };
    }
}
