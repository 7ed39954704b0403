//! Windows' pseudo-console. The standard library cannot start a child in one, so a copy of this
//! program does that, and joins the console to its own input and output.

use std::{
    ffi::OsStr,
    io::{self, Read, Write},
    mem,
    os::windows::{
        ffi::OsStrExt,
        io::{AsRawHandle, FromRawHandle, OwnedHandle},
    },
    ptr::{null, null_mut},
    thread,
};

use windows_sys::Win32::System::{
    Console::{COORD, ClosePseudoConsole, CreatePseudoConsole, HPCON, SetConsoleCtrlHandler},
    Threading::{
        CreateProcessW, EXTENDED_STARTUPINFO_PRESENT, GetExitCodeProcess, INFINITE,
        InitializeProcThreadAttributeList, PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE,
        PROCESS_INFORMATION, STARTF_USESTDHANDLES, STARTUPINFOEXW, UpdateProcThreadAttribute,
        WaitForSingleObject,
    },
};

use crate::terminal::{COLUMNS, ROWS};

/// Runs a whole command line, and gives its exit code.
#[expect(unsafe_code)]
pub(crate) fn host(line: &OsStr) -> io::Result<u32> {
    let ((keys, mut typed), (mut shown, screen)) = (io::pipe()?, io::pipe()?);
    let (size, mut console) = (COORD { X: COLUMNS as i16, Y: ROWS as i16 }, HPCON::default());
    // SAFETY: both handles are open, and the console takes copies of them.
    let made = unsafe {
        // A detached server ignores Ctrl-C, and children inherit that.
        SetConsoleCtrlHandler(None, 0);
        CreatePseudoConsole(size, keys.as_raw_handle(), screen.as_raw_handle(), 0, &mut console)
    };
    if made < 0 {
        return Err(io::Error::from_raw_os_error(made));
    }
    let child = start(line, console)?;
    drop((keys, screen));
    // A console's Enter is a carriage return.
    thread::spawn(move || {
        let mut last = 0;
        io::stdin().lock().bytes().try_for_each(|byte| {
            let byte = byte?;
            match (mem::replace(&mut last, byte), byte) {
                (b'\r', b'\n') => Ok(()),
                (_, b'\n') => typed.write_all(b"\r"),
                _ => typed.write_all(&[byte]),
            }
        })
    });
    let relay = thread::spawn(move || -> io::Result<()> {
        let (mut buffer, mut output) = ([0; 1 << 14], io::stdout());
        while let count @ 1.. = shown.read(&mut buffer)? {
            output.write_all(&buffer[..count]).and_then(|()| output.flush())?;
        }
        Ok(())
    });
    let mut code = 1;
    // SAFETY: the handle is open, and the console is closed once.
    unsafe {
        WaitForSingleObject(child.as_raw_handle(), INFINITE);
        GetExitCodeProcess(child.as_raw_handle(), &mut code);
        ClosePseudoConsole(console);
    }
    _ = relay.join();
    Ok(code)
}

#[expect(unsafe_code)]
fn start(line: &OsStr, console: HPCON) -> io::Result<OwnedHandle> {
    let mut line: Vec<u16> = line.encode_wide().chain([0]).collect();
    let mut room = [0usize; 64];
    let (attributes, mut size) = (room.as_mut_ptr().cast(), mem::size_of_val(&room));
    let (mut startup, mut started) = (STARTUPINFOEXW::default(), PROCESS_INFORMATION::default());
    startup.StartupInfo.cb = mem::size_of_val(&startup) as u32;
    // With handles that are null, the child uses the console and not our pipes.
    startup.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
    startup.lpAttributeList = attributes;
    let (kind, length) = (PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE as usize, mem::size_of::<HPCON>());
    // SAFETY: every buffer outlives these calls, and the two new handles get one owner each.
    unsafe {
        let is_started = InitializeProcThreadAttributeList(attributes, 1, 0, &mut size) != 0
            && UpdateProcThreadAttribute(
                attributes,
                0,
                kind,
                console as _,
                length,
                null_mut(),
                null(),
            ) != 0
            && CreateProcessW(
                null(),
                line.as_mut_ptr(),
                null(),
                null(),
                0,
                EXTENDED_STARTUPINFO_PRESENT,
                null(),
                null(),
                &startup.StartupInfo,
                &mut started,
            ) != 0;
        if !is_started {
            return Err(io::Error::last_os_error());
        }
        drop(OwnedHandle::from_raw_handle(started.hThread));
        Ok(OwnedHandle::from_raw_handle(started.hProcess))
    }
}
