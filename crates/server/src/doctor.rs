//! Checks of the whole installation. Each finding that is not fine has its remedy.

use deskgate_api::{Finding, Level, Result, TunnelState, count};
use deskgate_platform::{has_display, sibling_program};
use deskgate_store::Secrets;

use crate::{autostart, connection, control::Control, tunnel};

#[derive(Default)]
struct Findings(Vec<Finding>);

impl Findings {
    fn fine(&mut self, finding: impl Into<String>) {
        self.0.push(Finding { level: Level::Ok, finding: finding.into(), remedy: None });
    }

    fn add(&mut self, level: Level, finding: impl Into<String>, remedy: impl Into<String>) {
        self.0.push(Finding { level, finding: finding.into(), remedy: Some(remedy.into()) });
    }
}

/// Blocks, since it asks for the public address.
pub(crate) fn examine(control: &Control) -> Result<Vec<Finding>> {
    let mut found = Findings::default();
    installation(control, &mut found);
    projects(control, &mut found);
    tunnel(control, &mut found)?;
    Ok(found.0)
}

fn installation(control: &Control, found: &mut Findings) {
    let settings = control.owner.settings();
    let (folder, trial) = (control.data.path().display(), control.data.join("doctor.tmp"));
    let written = std::fs::write(&trial, [0; 16 << 10]);
    _ = std::fs::remove_file(trial);
    match &written {
        Ok(()) => found.fine(format!("The data folder is {folder}.")),
        Err(cause) => found.add(
            Level::Fault,
            format!("The data folder, {folder}, cannot be written: {cause}."),
            "Free some space on its disk, or make it writable.",
        ),
    }
    if let Some(program) = autostart::missing_program(control) {
        found.add(
            Level::Warning,
            format!("Start at sign-in names {}, which is gone.", program.display()),
            "Run `deskgate autostart on` again.",
        );
    }
    match &control.running {
        Some(running)
            if settings.port.is_some_and(|port| port != running.port)
                && std::env::var_os("DESKGATE_PORT").is_none() =>
        {
            found.add(
                Level::Warning,
                format!("The server is on port {}, and not its usual one.", running.port),
                "Free the usual port, then run `deskgate stop` and start Deskgate again.",
            );
        }
        Some(running) => found.fine(format!("The server is running on port {}.", running.port)),
        None => found.add(
            Level::Warning,
            "No server is running.",
            "Open Deskgate, or run `deskgate serve`. A stdio client starts one by itself.",
        ),
    }
    match control.owner.sandbox() {
        state if state.works() => found.fine(state.to_string()),
        // Its trial needs the data folder.
        _ if written.is_err() => {}
        state => found.add(
            Level::Warning,
            state.to_string(),
            match cfg!(target_os = "linux") {
                true => "Install bubblewrap and allow it user namespaces.",
                false => "Grant the commands that you trust, one by one.",
            },
        ),
    }
    match control.owner.local_model() {
        Some(Ok(name)) => {
            found.fine(format!("The local model {} answers.", deskgate_api::visible_line(&name)))
        }
        Some(Err(error)) => found.add(
            Level::Warning,
            deskgate_api::visible_line(&error.message),
            "Start it, or empty the setting model_url.",
        ),
        None => {}
    }
    if settings.paused {
        found.add(Level::Warning, "All access is paused.", "Run `deskgate resume`.");
    }
    match (Secrets::has_keyring(), Secrets::new(&control.data).uses_files()) {
        (true, false) => found.fine("Secrets go to the system's keyring."),
        (true, true) => found.add(
            Level::Warning,
            "A secret is in an owner-only file, although there is a keyring.",
            "Enter the tunnel's credential again.",
        ),
        (false, _) => found.add(
            Level::Warning,
            "There is no keyring, so secrets go to an owner-only file in the data folder.",
            "That suits a server. On a desktop, start GNOME Keyring or KWallet.",
        ),
    }
    if has_display() && sibling_program("deskgate-desktop").is_none() {
        found.add(
            Level::Warning,
            "The desktop program was not found, so no window can open for a request.",
            "Install it beside deskgate, or decide with `deskgate approvals`.",
        );
    }
}

fn projects(control: &Control, found: &mut Findings) {
    let projects = control.owner.projects();
    match projects.len() {
        0 => found.add(
            Level::Warning,
            "No project is registered.",
            "Run `deskgate project add DIR`.",
        ),
        number => found.fine(format!("Registered: {}.", count(number, "project"))),
    }
    for project in projects.iter().filter(|project| std::fs::read_dir(&project.path).is_err()) {
        let finding =
            format!("The folder of {}, {}, cannot be read.", project.name, project.path.display());
        found.add(
            Level::Fault,
            finding,
            "Put it back, or remove the project and add its new place.",
        );
    }
    for project in &projects {
        if let Some((folder, error)) = control.owner.history_fault(&project.id) {
            found.add(
                Level::Fault,
                format!(
                    "The history of {} cannot be opened, so nothing can be changed there.",
                    project.name
                ),
                format!("{} It is {}.", error.message, folder.join("history.db").display()),
            );
        }
    }
}

fn tunnel(control: &Control, found: &mut Findings) -> Result<()> {
    let tunnels = control.running.as_ref().map(|running| &running.tunnels);
    let probe = tunnels.and_then(|tunnels| tunnels.current()?.probe());
    let connection = connection::describe(&control.owner, tunnels)?;
    let Some(config) = connection.config else {
        found.fine(
            "No tunnel is chosen, so only this computer can connect. `deskgate setup` adds one.",
        );
        return Ok(());
    };
    if let Some(Err(missing)) = tunnel::find_program(config.kind) {
        found.add(
            Level::Fault,
            format!("The {} tunnel's program is missing.", config.kind),
            missing.message,
        );
        return Ok(());
    }
    let Some(status) = connection.tunnel else { return Ok(()) };
    let broken = status.state == TunnelState::Down || probe.is_some_and(|probe| probe.is_err());
    for (index, step) in connection.steps.into_iter().enumerate() {
        if !step.done {
            found.add(
                if broken && index < 2 { Level::Fault } else { Level::Warning },
                format!("Not so yet: {}.", step.title),
                step.advice,
            );
            break;
        }
        found.fine(format!("{}.", step.title));
    }
    for (finding, remedy) in
        connection.warnings.iter().filter_map(|warning| warning.split_once(". "))
    {
        found.add(Level::Warning, format!("{finding}."), remedy);
    }
    Ok(())
}
