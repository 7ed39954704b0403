//! `deskgate jobs`

use std::{
    io::{self, Write},
    thread,
    time::Duration,
};

use deskgate_api::{JobOutput, JobView, OwnerRequest, Result, shorten};
use deskgate_platform::DataDir;

use crate::{args::JobsCommand, commands::ask, show::Output};

pub fn run(data: &DataDir, command: Option<JobsCommand>, out: Output) -> Result<()> {
    match command {
        None => out.list(ask(data, OwnerRequest::Jobs)?, "No command has run yet.", line),
        Some(JobsCommand::Stop { id }) => {
            ask::<()>(data, OwnerRequest::StopJob { id })?;
            out.done("Stopped.");
        }
        Some(JobsCommand::Show { id }) if out.json => {
            out.report(
                &ask::<JobOutput>(data, OwnerRequest::JobOutput { id, cursor: None })?,
                |_| String::new(),
            );
        }
        Some(JobsCommand::Show { id }) => follow(data, &id)?,
    }
    Ok(())
}

fn line(job: &JobView) -> String {
    let JobView { id, client, project, command, sandboxed, state, seconds, .. } = job;
    let confinement = if *sandboxed { "sandboxed" } else { "unconfined" };
    format!(
        "{id}  {state:<9} {seconds:>5} s  {confinement:<10} {client} in {project}: {}",
        shorten(command, 100)
    )
}

pub fn follow(data: &DataDir, id: &str) -> Result<()> {
    let mut from = 0;
    loop {
        let request = OwnerRequest::JobOutput { id: id.to_owned(), cursor: Some(from) };
        let JobOutput { text, cursor, is_complete, .. } = ask(data, request)?;
        let mut stdout = io::stdout();
        if stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()).is_err() || is_complete {
            return Ok(());
        }
        if std::mem::replace(&mut from, cursor) == cursor {
            thread::sleep(Duration::from_millis(150));
        }
    }
}
