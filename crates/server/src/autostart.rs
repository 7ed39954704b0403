//! Starting the desktop program at sign-in, with no window.

use auto_launch::{AutoLaunchBuilder, LinuxLaunchMode, MacOSLaunchMode, WindowsEnableMode};
use deskgate_api::{Result, error};
use deskgate_platform::{DataDir, sibling_program};

/// Tells whether it is on, after the change if there is one.
pub(crate) fn set(data: &DataDir, on: Option<bool>) -> Result<bool> {
    let missing = || {
        error!(
            Unavailable,
            "deskgate-desktop is not installed. Without a desktop, use the systemd unit in docs/running.md."
        )
    };
    let program = sibling_program("deskgate-desktop")
        .or((on != Some(true)).then(|| "deskgate-desktop".into()))
        .ok_or_else(missing)?;
    let arguments = ["--headless", "--data", &data.path().to_string_lossy()];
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
    change().map_err(|cause| {
        error!(Io, "The system's list of programs to start cannot be used: {cause}.")
    })
}
