//! `deskgate-desktop`: the server in-process, and the window in which the owner decides.

#![windows_subsystem = "windows"]

mod assets;
mod commands;
mod notices;
mod tray;
mod watcher;
mod window;

use std::{
    io::{self, IsTerminal},
    process, thread,
};

use clap::Parser;
use deskgate_api::{IoContext, Program, Result, ServerRequest, Status};
use deskgate_platform::DataDir;
use deskgate_server::{Link, Server};

/// Deskgate's desktop program.
#[derive(Parser)]
#[command(name = "deskgate-desktop", version)]
struct Args {
    /// Serve with only the tray icon and notifications
    #[arg(long)]
    headless: bool,
    /// Show the queue of the server that started this program, and leave that server running
    #[arg(long, hide = true)]
    attach: bool,
    /// The data folder, in place of DESKGATE_HOME
    #[arg(long, value_name = "DIR")]
    data: Option<std::path::PathBuf>,
}

fn main() -> process::ExitCode {
    deskgate_platform::host_terminal_if_asked();
    if let Some(code) =
        deskgate_server::extract_if_asked().or_else(deskgate_screen::answer_if_asked)
    {
        return code;
    }
    let (args, mut app) = (Args::parse(), None);
    let Err(error) = run(&args, &mut app) else { return process::ExitCode::SUCCESS };
    eprintln!("{error}");
    // From a launcher or at sign-in, nobody sees that.
    if !args.attach
        && !io::stderr().is_terminal()
        && let Ok(app) = app.unwrap_or_else(window::connect)
    {
        window::report_failure(app, error.message);
    }
    process::ExitCode::FAILURE
}

/// The display can be connected to only once, so after a failure the connection is left in `app`.
fn run(args: &Args, app: &mut Option<Result<tauri::App, String>>) -> Result<()> {
    let data = args
        .data
        .as_deref()
        .map_or_else(DataDir::locate, DataDir::open)
        .about("The data folder")?;
    let mut link = Link::answering::<Status>(&data)?;
    if let Some((link, status)) = &mut link {
        let status = status.clone()?;
        let shown_by_another = !args.headless && link.ask(ServerRequest::ShowWindow)?;
        if shown_by_another || args.headless && status.program == Some(Program::Desktop) {
            eprintln!("Deskgate is running already.");
            return Ok(());
        }
    }
    // This can fail, so it comes before a server is taken over.
    let can_show = app.insert(window::connect()).is_ok();
    // A server that hands over may exit before its reply is out.
    if let Some((mut link, _)) = link.filter(|_| !args.attach && can_show)
        && link.ask(ServerRequest::HandOver).unwrap_or(true)
    {
        link.wait_for_exit(&data)?;
    }
    let server = if args.attach { None } else { Server::start(&data, Program::Desktop)? };
    let hosts = server.is_some();
    let app = match app.take().unwrap_or_else(window::connect) {
        Ok(app) => app,
        Err(cause) => {
            eprintln!("{cause}, so no window opens. `deskgate approvals` shows what waits.");
            server.into_iter().for_each(Server::wait);
            return Ok(());
        }
    };
    if let Some(server) = server {
        thread::spawn(|| {
            server.wait();
            process::exit(0)
        });
    }
    let (revisions, news) = watcher::start(&data, hosts)?;
    let backend = commands::Backend { data, revisions };
    window::run(app, backend, hosts, !args.headless && !args.attach, news);
    Ok(())
}
