//! `deskgate-desktop`: the server in-process, and the window in which the owner decides.

#![windows_subsystem = "windows"]

mod assets;
mod commands;
mod notices;
mod tray;
mod watcher;
mod window;

use std::{process, thread};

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
    run(&Args::parse()).map_or_else(
        |error| {
            eprintln!("{error}");
            process::ExitCode::FAILURE
        },
        |()| process::ExitCode::SUCCESS,
    )
}

fn run(args: &Args) -> Result<()> {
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
    let app = window::connect();
    // A server that hands over may exit before its reply is out.
    if let Some((mut link, _)) = link.filter(|_| !args.attach && app.is_ok())
        && link.ask(ServerRequest::HandOver).unwrap_or(true)
    {
        link.wait_for_exit(&data)?;
    }
    let server = if args.attach { None } else { Server::start(&data, Program::Desktop)? };
    let app = match app {
        Ok(app) => app,
        Err(cause) => {
            eprintln!("{cause}, so no window opens. `deskgate approvals` shows what waits.");
            server.into_iter().for_each(Server::wait);
            return Ok(());
        }
    };
    let hosts = server.is_some();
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
