//! Whether Windows has locked the owner's session.

use windows_sys::Win32::System::RemoteDesktop::{
    WTS_CURRENT_SERVER_HANDLE, WTS_CURRENT_SESSION, WTS_SESSIONSTATE_LOCK, WTS_SESSIONSTATE_UNLOCK,
    WTSFreeMemory, WTSINFOEXW, WTSQuerySessionInformationW, WTSSessionInfoEx,
};

#[expect(unsafe_code)]
pub fn is_session_locked() -> Option<bool> {
    let (mut buffer, mut length) = (std::ptr::null_mut(), 0);
    // SAFETY: on success the buffer holds a `WTSINFOEXW`, which is read before it is freed.
    let flags = unsafe {
        if WTSQuerySessionInformationW(
            WTS_CURRENT_SERVER_HANDLE,
            WTS_CURRENT_SESSION,
            WTSSessionInfoEx,
            &mut buffer,
            &mut length,
        ) == 0
        {
            return None;
        }
        let is_whole = length as usize >= size_of::<WTSINFOEXW>();
        let flags = is_whole.then(|| {
            buffer.cast::<WTSINFOEXW>().read_unaligned().Data.WTSInfoExLevel1.SessionFlags
        });
        WTSFreeMemory(buffer.cast());
        flags?
    };
    [WTS_SESSIONSTATE_LOCK, WTS_SESSIONSTATE_UNLOCK]
        .contains(&(flags as u32))
        .then_some(flags as u32 == WTS_SESSIONSTATE_LOCK)
}
