//! What the screen tools share.

use std::{process::Stdio, time::Duration};

use deskgate_api::{
    IoContext, Result, SCREEN_FLAG, ScreenAnswer, ScreenRequest, Seeing, bail, error,
};
use deskgate_platform::{has_display, sibling_program};
use deskgate_policy::Effect;

use crate::planner::Planner;

/// Wayland's portal may ask the owner first.
const PATIENCE: Duration = Duration::from_secs(40);

/// Looks while planning, so that what the owner approves is what the client gets.
pub(super) fn look(planner: &mut Planner<'_>, request: &ScreenRequest) -> Result<Seeing> {
    if !has_display() {
        bail!(Unavailable, "Deskgate runs with no display here, so there is no screen to see.");
    }
    let program = sibling_program("deskgate-desktop").ok_or_else(|| {
        error!(
            Unavailable,
            "Seeing the screen needs deskgate-desktop, which is not installed. Ask the owner."
        )
    })?;
    let mut command = tokio::process::Command::new(program);
    command
        .arg(SCREEN_FLAG)
        .arg(serde_json::json!(request).to_string())
        .stdin(Stdio::null())
        .kill_on_drop(true);
    let output = tokio::runtime::Handle::current()
        .block_on(async { tokio::time::timeout(PATIENCE, command.output()).await });
    let output = output.map_err(|_| {
        error!(Timeout, "The desktop gave no picture. It may be asking the owner for permission.")
    })?;
    let answer =
        serde_json::from_slice::<Result<ScreenAnswer>>(&output.about("deskgate-desktop")?.stdout);
    let ScreenAnswer { layout, target, seen } = answer.map_err(|_| {
        error!(
            Unavailable,
            "deskgate-desktop failed to look at the screen. Ask the owner to start it once."
        )
    })??;
    if !matches!(request, ScreenRequest::Displays) {
        planner.declare(Effect::Screen { target, layout })?;
    }
    seen
}
