//! Turns each command into requests of the Owner API.

use std::{path::PathBuf, process::ExitCode};

use deskgate_api::{
    ActivityFilter, Approval, ClientChange, Consent, Credential, Decision, IoContext,
    OwnerRequest as Ask, Picked, ProjectChange, ProjectChoice, Request, Result, ServerRequest,
    Span, Status, Terms, UndoChoice, error,
};
use deskgate_platform::DataDir;
use deskgate_server::{Link, ensure_running};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{
    adapter,
    args::{ClientCommand, Command, GrantsCommand, Limits, ProjectCommand, SettingsCommand},
    call, connect, serve, setup,
    show::{self, Output},
};

pub fn run(data: &DataDir, command: Command, out: Output) -> Result<ExitCode> {
    let set = |name: &str, value: &str| {
        ask::<Value>(data, Ask::SetSetting { name: name.into(), value: value.into() })
    };
    match command {
        Command::Serve(args) => serve::run(data, args, out)?,
        Command::Mcp(args) => adapter::run(data, args),
        Command::Call { tool, arguments } => return call::run(data, &tool, &arguments, out),
        Command::Status => out.report(&ask(data, ServerRequest::Status)?, show::status),
        Command::Setup { local } => setup::run(data, local)?,
        Command::Tunnel { kind, args, credential_stdin } => {
            connect::tunnel(data, kind, args, credential_stdin, out)?
        }
        Command::Doctor => return Ok(connect::doctor(data, out)),
        Command::ConnectionTest => connect::connection_test(data, out)?,
        Command::Stop => stop(data, out)?,
        Command::Project(command) => project(data, command, out)?,
        Command::Client(command) => client(data, command, out)?,
        Command::Approvals => approvals(data, out)?,
        Command::Approve { id, limits, .. } if !id.starts_with("act_") => {
            let consent = ask(data, Ask::FindConsent { code: id.clone() })?;
            let terms = terms(limits);
            ask::<()>(data, Ask::DecideConsent { code: id, terms: Some(terms.clone()) })?;
            out.done(&show::connected(consent, terms));
        }
        Command::Deny { id, .. } if !id.starts_with("act_") => {
            ask::<()>(data, Ask::DecideConsent { code: id, terms: None })?;
            out.done("Denied.");
        }
        Command::Approve { id, hour, always, prefix, all_edits, folder, only, .. } => {
            let spans = [
                (hour, Span::Hour),
                (always, Span::Always),
                (prefix, Span::AlwaysByPrefix),
                (all_edits, Span::AllEditsForHour),
            ];
            let span =
                spans.into_iter().find(|(chosen, _)| *chosen).map_or(Span::Once, |(_, span)| span);
            approve(
                data,
                id,
                span,
                Picked { folder: folder.map(absolute).transpose()?, only },
                out,
            )?;
        }
        Command::Deny { id, reason } => {
            ask::<()>(data, Ask::Decide { id, decision: Decision::Deny { reason } })?;
            out.done("Denied.");
        }
        Command::Grants { command: None } => {
            out.list(ask(data, Ask::Grants)?, "No grants are saved.", show::grant)
        }
        Command::Grants { command: Some(GrantsCommand::Revoke { id }) } => {
            ask::<()>(data, Ask::RevokeGrant { id })?;
            out.done("Revoked.");
        }
        Command::Grants { command: Some(GrantsCommand::Checks { project }) } => {
            out.report(&ask(data, Ask::GrantChecks { project })?, |checks: &Vec<String>| {
                format!("Granted in the sandbox: {}.", checks.join(", "))
            });
        }
        Command::Jobs { command } => crate::jobs::run(data, command, out)?,
        Command::Screenshots { command } => crate::screenshots::run(data, command, out)?,
        Command::Activity { limit, search, client, project, kind, export } => {
            let filter = ActivityFilter { text: search, actor: client, project, kind };
            match export {
                true => Link::open(data)?.export_activity(&filter, std::io::stdout())?,
                false => out.list(
                    ask(data, Ask::Activity { limit, before: None, filter })?,
                    "There is no such activity.",
                    show::activity,
                ),
            }
        }
        Command::Autostart { state } => {
            let on: bool =
                ask(data, ServerRequest::Autostart { on: state.map(|state| state == "on") })?;
            out.report(&json!({"on": on}), |_| {
                format!("Deskgate {} at sign-in.", if on { "starts" } else { "does not start" })
            });
        }
        Command::Completions { shell } => {
            let (mut cli, mut script) =
                (<crate::args::Cli as clap::CommandFactory>::command(), Vec::new());
            clap_complete::generate(shell, &mut cli, "deskgate", &mut script);
            _ = std::io::Write::write_all(&mut std::io::stdout(), &script);
        }
        Command::History { id: Some(id), .. } => {
            out.report(&ask(data, Ask::Checkpoint { id })?, show::checkpoint_detail)
        }
        Command::History { id: None, project, limit } => {
            out.list(
                ask(data, Ask::History { project, limit })?,
                "Nothing has been changed yet.",
                show::checkpoint,
            );
        }
        Command::Undo { id, project, and_later, only, all } => {
            let choice = only.map_or(
                if all { UndoChoice::All } else { UndoChoice::IfCertain },
                UndoChoice::Only,
            );
            out.done(&ask::<String>(data, Ask::Undo { id, project, and_later, choice })?);
        }
        Command::Context { query, project, paths, tokens } => {
            let project = crate::code::chosen(&mut Link::open(data)?, project)?;
            let text: String = ask(
                data,
                Ask::Bundle {
                    project,
                    wish: deskgate_api::BundleWish { query: query.join(" "), paths, tokens },
                },
            )?;
            out.done(&if std::io::IsTerminal::is_terminal(&std::io::stdout()) {
                deskgate_api::visible(&text)
            } else {
                text
            });
        }
        Command::Handoff { project, command } => {
            return crate::handoff::run(data, project, command, out);
        }
        Command::Receipt { receipt, reply } => {
            let reply = reply
                .map(|file| std::fs::read_to_string(&file).about(file.display()))
                .transpose()?;
            out.done(&ask::<String>(data, Ask::VerifyReceipt { receipt, reply })?);
        }
        Command::Inspect { project } => crate::code::inspect(data, project, out)?,
        Command::Review { project } => crate::code::review(data, project, out)?,
        Command::Pause => set("paused", "true")
            .map(|_| out.done("Paused. Every call is refused until `deskgate resume`."))?,
        Command::Resume => set("paused", "false").map(|_| out.done("Resumed."))?,
        Command::Settings(SettingsCommand::Set { name, value }) => {
            out.report(&set(&name, &value)?, show::settings)
        }
        Command::Settings(SettingsCommand::Get { name: None }) => {
            out.report(&ask(data, Ask::Settings)?, show::settings)
        }
        Command::Settings(SettingsCommand::Get { name: Some(name) }) => {
            let settings: Value = ask(data, Ask::Settings)?;
            let missing = || {
                error!(
                    NotFound,
                    "There is no setting {name:?}. `deskgate settings get` shows them."
                )
            };
            out.report(settings.get(&name).ok_or_else(missing)?, Value::to_string);
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub fn ask<T: DeserializeOwned>(data: &DataDir, request: impl Into<Request>) -> Result<T> {
    Link::open(data)?.ask(request)
}

/// The server has another working folder.
pub fn absolute(path: PathBuf) -> Result<PathBuf> {
    if path.is_empty() {
        deskgate_api::bail!(InvalidArgument, "Enter the path of a folder.");
    }
    // A shell has not expanded what was typed at one of Deskgate's own prompts.
    let in_home = path
        .strip_prefix("~")
        .ok()
        .and_then(|rest| Some(deskgate_platform::home_dir()?.join(rest)));
    dunce::canonicalize(in_home.as_ref().unwrap_or(&path)).about(path.display())
}

fn terms(limits: Limits) -> Terms {
    let Limits { projects, all_projects, scopes, tools } = limits;
    Terms {
        scopes,
        projects: projects.map(ProjectChoice::Named).or(all_projects.then_some(ProjectChoice::All)),
        tools,
    }
}

fn approvals(data: &DataDir, out: Output) -> Result<()> {
    let cards: Vec<Approval> = ask(data, Ask::Approvals)?;
    let consents: Vec<Consent> = ask(data, Ask::Consents)?;
    let values: Vec<_> = cards
        .iter()
        .map(|card| json!(card))
        .chain(consents.iter().map(|consent| json!(consent)))
        .collect();
    let texts: Vec<_> =
        cards.iter().map(show::approval).chain(consents.iter().map(show::consent)).collect();
    out.report(&values, |_| {
        if texts.is_empty() { "Nothing is waiting.".to_owned() } else { texts.join("\n") }
    });
    Ok(())
}

fn stop(data: &DataDir, out: Output) -> Result<()> {
    let mut link = Link::open(data)?;
    let status: Status = link.ask(ServerRequest::Status)?;
    // The server may exit before its reply is out.
    _ = link.ask::<()>(ServerRequest::Stop);
    link.wait_for_exit(data)?;
    out.done(if status.running { "Stopped." } else { "No server was running." });
    Ok(())
}

fn approve(data: &DataDir, id: String, span: Span, picked: Picked, out: Output) -> Result<()> {
    let card = ask::<Vec<Approval>>(data, Ask::Approvals)?.into_iter().find(|card| card.id == id);
    if card.is_some() {
        // What is allowed has to run somewhere that outlives this command.
        ensure_running(data)?;
    }
    match ask::<Option<String>>(
        data,
        Ask::Decide { id, decision: Decision::Allow { span, picked } },
    )? {
        Some(failure) => {
            out.done(&format!("Allowed, but it failed. The client is told: {failure}"))
        }
        None => card.iter().for_each(|card| out.done(&show::allowed(card, span))),
    }
    Ok(())
}

fn project(data: &DataDir, command: ProjectCommand, out: Output) -> Result<()> {
    match command {
        ProjectCommand::Add { dir, name, mode } => {
            out.report(
                &ask(data, Ask::AddProject { path: absolute(dir)?, name, mode })?,
                show::project,
            );
        }
        ProjectCommand::List => {
            out.list(
                ask(data, Ask::Projects)?,
                "No projects yet. Add one with `deskgate project add DIR`.",
                show::project,
            );
        }
        ProjectCommand::Set {
            project,
            mode,
            minutes,
            name,
            commands,
            ports,
            language_servers,
            dev_command,
            dev_url,
        } => {
            let change = ProjectChange {
                name,
                mode,
                minutes,
                commands,
                ports,
                language_servers,
                dev_command,
                dev_url,
            };
            out.report(&ask(data, Ask::SetProject { project, change })?, show::project);
        }
        ProjectCommand::Remove { project } => {
            ask::<()>(data, Ask::RemoveProject { project })?;
            out.done("Removed. Its files are untouched.");
        }
    }
    Ok(())
}

fn client(data: &DataDir, command: ClientCommand, out: Output) -> Result<()> {
    let known: Vec<_> = ask(data, Ask::Projects)?;
    let describe = |client: &_| show::client(client, &known);
    match command {
        ClientCommand::Add { name, read_only, tunnel, secret_url, tools } => {
            let through_tunnel =
                if secret_url { Credential::SecretUrl } else { Credential::TunnelToken };
            let credential =
                if tunnel || secret_url { through_tunnel } else { Credential::LocalToken };
            out.report(
                &ask(data, ServerRequest::AddClient { name, read_only, tools, credential })?,
                show::new_client,
            );
        }
        ClientCommand::List => out.list(ask(data, Ask::Clients)?, "No clients yet.", describe),
        ClientCommand::Set { client, limits, relay, structured } => {
            let Terms { scopes, projects, tools } = terms(limits);
            let change = ClientChange { projects, scopes, tools, structured, relays: relay };
            out.report(&ask(data, Ask::SetClient { client, change })?, describe);
        }
        ClientCommand::Revoke { client } => {
            ask::<()>(data, Ask::RevokeClient { client })?;
            out.done("Revoked.");
        }
    }
    Ok(())
}
