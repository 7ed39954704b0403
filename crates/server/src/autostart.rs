//! Starting the desktop program at sign-in, with no window.

use std::path::PathBuf;

use auto_launch::{AutoLaunchBuilder, LinuxLaunchMode, MacOSLaunchMode, WindowsEnableMode};
use deskgate_api::{Result, error};
use deskgate_platform::sibling_program;

use crate::control::Control;

const MEMORY: &str = "autostart";

/// Tells whether it is on, after the change if there is one.
pub(crate) fn set(control: &Control, on: Option<bool>) -> Result<bool> {
    let missing = || {
        error!(
            Unavailable,
            "deskgate-desktop is not installed. Without a desktop, use the systemd unit in docs/running.md."
        )
    };
    let program = sibling_program("deskgate-desktop")
        .or((on != Some(true)).then(|| "deskgate-desktop".into()))
        .ok_or_else(missing)?;
    let arguments = ["--headless", "--data", &control.data.path().to_string_lossy()];
    let change = || {
        let entry = AutoLaunchBuilder::new()
            .set_app_name("Deskgate")
            .set_app_path(&program.to_string_lossy())
            .set_args(&arguments)
            .set_linux_launch_mode(LinuxLaunchMode::XdgAutostart)
            .set_macos_launch_mode(MacOSLaunchMode::LaunchAgent)
            .set_windows_enable_mode(WindowsEnableMode::CurrentUser)
            .build()?;
        match on {
            Some(true) => entry.enable()?,
            Some(false) if entry.is_enabled()? => entry.disable()?,
            _ => {}
        }
        entry.is_enabled()
    };
    let is_on = change().map_err(|cause| {
        error!(Io, "The system's list of programs to start cannot be used: {cause}.")
    })?;
    on.map(|on| control.owner.remember(MEMORY, &on.then_some(&program))).transpose()?;
    Ok(is_on)
}

/// The program that the entry was made for, if it has been moved or removed since.
pub(crate) fn missing_program(control: &Control) -> Option<PathBuf> {
    let program = control.owner.recall::<Option<PathBuf>>(MEMORY).ok()??;
    (!program.exists() && set(control, None) == Ok(true)).then_some(program)
}
