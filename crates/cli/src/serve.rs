//! `deskgate serve`

use std::io::IsTerminal;

use deskgate_api::{OwnerRequest, Program, Project, Result, ServerRequest};
use deskgate_platform::DataDir;
use deskgate_server::{Link, Server};

use crate::{
    args::ServeArgs,
    commands::absolute,
    prompt,
    show::{self, Output},
};

pub fn run(data: &DataDir, args: ServeArgs, out: Output) -> Result<()> {
    let folders = args.projects.into_iter().map(absolute).collect::<Result<Vec<_>>>()?;
    let server = Server::start(data, Program::Console)?;
    let mut link = Link::to_server(data)?;
    for path in folders {
        let known: Vec<Project> = link.ask(OwnerRequest::Projects)?;
        if !known.iter().any(|project| project.path == path) {
            let added: Project =
                link.ask(OwnerRequest::AddProject { path, name: None, mode: None })?;
            eprintln!("Added the project {} in {} mode.", added.name, added.mode);
        }
    }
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
        server.wait();
        eprintln!("Deskgate stopped serving from this process.");
    }
    Ok(())
}
