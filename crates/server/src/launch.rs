//! Starting a server, or the window, in the background.

use std::{
    fs::File,
    io::{self, Read, Seek},
    path::Path,
    process::{Child, Command},
    thread,
    time::{Duration, Instant},
};

use deskgate_api::{IoContext, Program, Result, bail};
use deskgate_platform::{
    DataDir, has_display,
    ipc::{self, Channel},
    log, sibling_program, spawn_detached,
};
use parking_lot::Mutex;

/// For the console program: starts itself as a detached server unless a server is running, and waits until it answers.
pub fn ensure_running(data: &DataDir) -> Result<()> {
    let answers = || ipc::connect(data, Channel::Owner).is_ok();
    if answers() {
        return Ok(());
    }
    let program = deskgate_platform::own_program().about("This program")?;
    let (mut child, logged) =
        start(data, &program, &["serve"]).about("Deskgate's program or its data folder")?;
    let begun = Instant::now();
    while !answers() {
        // It also exits, with success, when another server won the race to start.
        if child.try_wait().is_ok_and(|status| status.is_some_and(|status| !status.success())) {
            bail!(
                Unavailable,
                "The server did not start. {}",
                log_from(data, logged).unwrap_or_default().trim()
            );
        }
        if begun.elapsed() > Duration::from_secs(30) {
            bail!(Unavailable, "The server does not answer. See {}.", log::path(data).display());
        }
        thread::sleep(Duration::from_micros(500));
    }
    thread::spawn(move || child.wait());
    Ok(())
}

/// What the server does about a request that nothing shows: start the desktop program, if it can.
pub(crate) fn summoner(data: DataDir, program: Program) -> impl Fn() + Send + Sync {
    let started = Mutex::new(None::<Child>);
    move || {
        let mut started = started.lock();
        let on_its_way = started.as_mut().is_some_and(|child| matches!(child.try_wait(), Ok(None)));
        if program == Program::Console && has_display() && !on_its_way {
            let desktop = sibling_program("deskgate-desktop");
            *started =
                desktop.and_then(|desktop| Some(start(&data, &desktop, &["--attach"]).ok()?.0));
        }
    }
}

/// Also gives the length of the log before the start.
fn start(data: &DataDir, program: &Path, arguments: &[&str]) -> io::Result<(Child, u64)> {
    let log = log::open(&log::path(data))?;
    let logged = log.metadata()?.len();
    let mut command = Command::new(program);
    command
        .args(arguments)
        .current_dir(data.path())
        .env("DESKGATE_HOME", data.path())
        .env(log::REDIRECTED, "1")
        .stderr(log);
    // Many clients start the adapter without these, and no program is found without the first.
    if let Some(windows) = std::env::var("SystemRoot").ok().filter(|_| cfg!(windows)) {
        let drive = windows.split('\\').next().unwrap_or_default();
        let usual = [
            ("PATHEXT", ".COM;.EXE;.BAT;.CMD".to_owned()),
            ("ComSpec", format!(r"{windows}\System32\cmd.exe")),
            ("ProgramFiles(x86)", format!(r"{drive}\Program Files (x86)")),
            ("windir", windows.clone()),
        ];
        command.envs(usual.into_iter().filter(|(name, _)| std::env::var_os(name).is_none()));
    }
    Ok((spawn_detached(&mut command)?, logged))
}

fn log_from(data: &DataDir, offset: u64) -> io::Result<String> {
    let (mut log, mut text) = (File::open(log::path(data))?, String::new());
    log.seek(io::SeekFrom::Start(offset))?;
    log.read_to_string(&mut text).map(|_| text)
}
