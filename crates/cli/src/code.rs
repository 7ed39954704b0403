//! `deskgate inspect` and `deskgate review`.

use std::{
    env,
    io::{IsTerminal, stderr},
};

use deskgate_api::{IndexState, OwnerRequest, Project, Result, error, visible};
use deskgate_platform::DataDir;
use deskgate_server::Link;

use crate::show::Output;

pub fn inspect(data: &DataDir, project: Option<String>, out: Output) -> Result<()> {
    let mut link = Link::open(data)?;
    let project = chosen(&mut link, project)?;
    let mut state: IndexState =
        link.ask(OwnerRequest::Index { project: project.clone(), build: true })?;
    while state.is_building {
        let (done, all) = state.progress();
        stderr().is_terminal().then(|| eprint!("Indexing: {done} of {all} files\r"));
        state = link.ask(OwnerRequest::AwaitIndex { project: project.clone() })?;
    }
    out.report(&state, IndexState::to_string);
    Ok(())
}

pub fn review(data: &DataDir, project: Option<String>, out: Output) -> Result<()> {
    let mut link = Link::open(data)?;
    let project = chosen(&mut link, project)?;
    out.done(&visible(&link.ask::<String>(OwnerRequest::Review { project })?));
    Ok(())
}

pub fn chosen(link: &mut Link, named: Option<String>) -> Result<String> {
    let all: Vec<Project> = link.ask(OwnerRequest::Projects)?;
    let here = env::current_dir().and_then(dunce::canonicalize).unwrap_or_default();
    let holder = all
        .iter()
        .filter(|project| all.len() == 1 || here.starts_with(&project.path))
        .max_by_key(|project| &project.path);
    let found = named.or(holder.map(|project| project.id.clone()));
    found.ok_or_else(|| {
        error!(InvalidArgument, "Name a project. `deskgate project list` shows them.")
    })
}
