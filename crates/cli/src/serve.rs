//! `deskgate serve`

use std::io::{IsTerminal, Write};

use deskgate_api::{
    Consent, OwnerRequest, Program, Project, Result, Revision, ServerRequest, Status,
};
use deskgate_platform::DataDir;
use deskgate_server::{Link, Server};

use crate::{
    args::ServeArgs,
    commands::absolute,
    connect::choose_tunnel,
    prompt,
    show::{self, Output},
};

pub fn run(data: &DataDir, args: ServeArgs, out: Output) -> Result<()> {
    let folders = args.projects.into_iter().map(absolute).collect::<Result<Vec<_>>>()?;
    // The options come first, so that a tunnel that they replace never starts.
    let mut link = Link::open(data)?;
    choose_tunnel(&mut link, args.tunnel.as_deref(), args.args, None)?;
    for path in folders {
        let known: Vec<Project> = link.ask(OwnerRequest::Projects)?;
        if !known.iter().any(|project| project.path == path) {
            let added: Project =
                link.ask(OwnerRequest::AddProject { path, name: None, mode: None })?;
            eprintln!("Added the project {} in {} mode.", added.name, added.mode);
        }
    }
    drop(link);
    let server = Server::start(data, Program::Console)?;
    let mut link = Link::to_server(data)?;
    out.report(&link.ask(ServerRequest::Status)?, |status| match server {
        Some(_) => show::status(status),
        None => format!(
            "A server is already running, so the options were applied to that one.\n{}",
            show::status(status)
        ),
    });
    if let Some(server) = server {
        if std::io::stdin().is_terminal() && std::io::stdout().is_terminal() {
            prompt::start(link, Link::to_server(data)?);
        }
        let news = Link::to_server(data)?;
        std::thread::spawn(|| announce(news));
        server.wait();
        // The terminal may have been closed.
        _ = writeln!(std::io::stderr(), "Deskgate stopped serving from this process.");
    }
    Ok(())
}

/// Tells of the tunnel's changes, and of sign-ins. Strangers can start those, so they get one line
/// for as long as any waits.
fn announce(mut link: Link) -> Result<()> {
    let (mut seen, mut tunnel, mut waiting) = (None::<Revision>, None, false);
    loop {
        let now: Revision = link.ask(ServerRequest::Watch { seen, by: None })?;
        if seen.replace(now).is_none_or(|before| before.connection != now.connection) {
            let status =
                link.ask::<Status>(ServerRequest::Status)?.tunnel.as_ref().map(show::tunnel);
            status
                .as_ref()
                .filter(|_| status != tunnel)
                .inspect(|text| deskgate_platform::warn!("{text}"));
            let consents: Vec<Consent> = link.ask(OwnerRequest::Consents)?;
            consents
                .first()
                .filter(|_| !waiting)
                .inspect(|consent| eprintln!("{}", show::consent(consent)));
            (tunnel, waiting) = (status, !consents.is_empty());
        }
        std::thread::sleep(std::time::Duration::from_millis(200));
    }
}
