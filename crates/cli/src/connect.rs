//! The commands that choose a tunnel, check it and watch it.

use std::{io, process::ExitCode, thread::sleep, time::Duration};

use deskgate_api::{
    Arrival, Connection, Finding, IoContext, Level, Result, ServerRequest, TunnelConfig,
    TunnelKind, bail,
};
use deskgate_platform::DataDir;
use deskgate_server::{Link, ensure_running};

use crate::{
    args::TunnelArgs,
    commands::ask,
    show::{self, Output},
};

/// Saves the tunnel that the flags name. Flags that are left out keep their value for the same kind.
pub fn choose_tunnel(
    link: &mut Link,
    kind: Option<&str>,
    args: TunnelArgs,
    credential: Option<String>,
) -> Result<()> {
    let TunnelArgs { public_url, target, remote_port } = args;
    let saved = link.ask::<Connection>(ServerRequest::Connection)?.config;
    let kind = match kind.map(str::parse::<TunnelKind>) {
        Some(Ok(kind)) => kind,
        Some(Err(_)) => {
            return link.ask(ServerRequest::SetTunnel { config: None, credential: None });
        }
        None if public_url.is_none() && target.is_none() && remote_port.is_none() => return Ok(()),
        None => match &saved {
            Some(saved) => saved.kind,
            None => bail!(InvalidArgument, "Name the tunnel too, as in --tunnel external."),
        },
    };
    let same = saved.filter(|saved| saved.kind == kind);
    let config = TunnelConfig {
        kind,
        public_url: public_url.or_else(|| same.as_ref()?.public_url.clone()),
        target: target.or_else(|| same.as_ref()?.target.clone()),
        remote_port: remote_port.or_else(|| same.as_ref()?.remote_port),
    };
    // Restarting a quick tunnel for nothing would change its address.
    if same.as_ref() == Some(&config) && credential.is_none() {
        return Ok(());
    }
    link.ask(ServerRequest::SetTunnel { config: Some(config), credential })
}

pub fn tunnel(
    data: &DataDir,
    kind: Option<String>,
    args: TunnelArgs,
    credential_stdin: bool,
    out: Output,
) -> Result<()> {
    let credential = credential_stdin
        .then(|| io::read_to_string(io::stdin()))
        .transpose()
        .about("Standard input")?;
    let mut link = Link::open(data)?;
    choose_tunnel(&mut link, kind.as_deref(), args, credential)?;
    out.report(&link.ask(ServerRequest::Connection)?, show::connection);
    Ok(())
}

pub fn doctor(data: &DataDir, out: Output) -> ExitCode {
    let findings = ask(data, ServerRequest::Doctor).unwrap_or_else(|error| {
        vec![Finding {
            level: Level::Fault,
            finding: "Deskgate cannot be reached or opened.".into(),
            remedy: Some(error.message),
        }]
    });
    let healthy = findings.iter().all(|finding| finding.level != Level::Fault);
    out.list(findings, "", show::finding);
    if healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

pub fn connection_test(data: &DataDir, out: Output) -> Result<()> {
    ensure_running(data)?;
    let mut link = Link::to_server(data)?;
    link.ask::<()>(ServerRequest::OnlyReads)?;
    let mut after = link
        .ask::<Vec<Arrival>>(ServerRequest::Arrivals { after: 0 })?
        .last()
        .map_or_default(|last| last.number);
    eprintln!("{}", show::connection(&link.ask(ServerRequest::Connection)?));
    eprintln!(
        "\nUntil you press Ctrl+C, only reading is allowed, and each request is shown as it arrives."
    );
    eprintln!("If nothing shows, the request never reached this computer.");
    loop {
        for arrival in link.ask::<Vec<Arrival>>(ServerRequest::Arrivals { after })? {
            after = arrival.number;
            show::say!(
                "{}",
                if out.json {
                    serde_json::json!(arrival).to_string()
                } else {
                    show::arrival(&arrival)
                }
            );
        }
        sleep(Duration::from_millis(100));
    }
}
