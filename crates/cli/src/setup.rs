//! `deskgate setup`: from nothing to ChatGPT's first call, in a terminal.

use std::{
    io::{self, IsTerminal, Write},
    thread::sleep,
    time::Duration,
};

use deskgate_api::{
    Connection, Consent, Field, IoContext, OwnerRequest, Project, Result, ServerRequest, Terms,
    TunnelConfig, TunnelKind, bail, local_configurations,
};
use deskgate_platform::DataDir;
use deskgate_server::{Link, ensure_running};
use strum::VariantArray;

use crate::{commands::absolute, show};

pub fn run(data: &DataDir, local: bool) -> Result<()> {
    if local {
        let program = std::env::current_exe().about("This program")?;
        for (app, place, text) in local_configurations(&program.to_string_lossy()) {
            println!("{app}, in {place}:\n\n{text}\n");
        }
        return Ok(());
    }
    ensure_running(data)?;
    let mut link = Link::to_server(data)?;
    println!(
        "This connects ChatGPT. For an app on this computer, run `deskgate setup --local` instead.\n"
    );
    if link.ask::<Vec<Project>>(OwnerRequest::Projects)?.is_empty() {
        until_right(|| {
            let path = absolute(line("Which folder may ChatGPT work in?")?.into())?;
            let added: Project =
                link.ask(OwnerRequest::AddProject { path, name: None, mode: None })?;
            println!("Added {}: {}.\n", added.name, added.mode.meaning());
            Ok(())
        })?;
    }
    let saved = link.ask::<Connection>(ServerRequest::Connection)?.config;
    let keeps = |saved: TunnelConfig| {
        line(&format!("Keep the {} tunnel? [Y/n]", saved.kind))
            .map(|answer| !answer.starts_with(['n', 'N']))
    };
    if !saved.map(keeps).transpose()?.unwrap_or(false) {
        println!("ChatGPT reaches this computer through a tunnel:");
        for (number, kind) in (1..).zip(TunnelKind::VARIANTS) {
            println!("  {number}. {}\n     {}", kind.guide().title, kind.guide().about);
        }
        until_right(|| choose_tunnel(&mut link))?;
    }
    follow(&mut link)
}

fn choose_tunnel(link: &mut Link) -> Result<()> {
    let answer = line("Which one? [1]")?;
    let by_number =
        || TunnelKind::VARIANTS.get(answer.parse::<usize>().ok()?.checked_sub(1)?).copied();
    let Some(kind) = answer
        .parse()
        .ok()
        .or_else(by_number)
        .or(answer.is_empty().then_some(TunnelKind::VARIANTS[0]))
    else {
        bail!(InvalidArgument, "Enter a number from the list.");
    };
    let guide = kind.guide();
    let label = |field: Field| {
        format!("{}{}:", field.label, if field.required { "" } else { " (optional)" })
    };
    let [public_url, target] = [guide.public_url, guide.target]
        .map(|field| field.map(|field| line(&label(field))).transpose());
    let config = TunnelConfig { kind, public_url: public_url?, target: target?, remote_port: None };
    let hidden = |field| match io::stdin().is_terminal() {
        true => rpassword::prompt_password(label(field) + " ").about("The terminal"),
        false => line(&label(field)),
    };
    let credential = guide.credential.map(hidden).transpose()?;
    link.ask(ServerRequest::SetTunnel { config: Some(config), credential })
}

/// Shows each step as traffic proves it, and takes the sign-in's code on the way.
fn follow(link: &mut Link) -> Result<()> {
    let (mut said, mut asked) = (Vec::new(), Vec::new());
    println!();
    loop {
        let Connection { steps, warnings, .. } = link.ask(ServerRequest::Connection)?;
        let done =
            steps.iter().take_while(|step| step.done).map(|step| format!("✓ {}", step.title));
        let next = steps.iter().find(|step| !step.done);
        for news in
            warnings.into_iter().chain(done).chain(next.map(|step| format!("  {}", step.advice)))
        {
            if !said.contains(&news) {
                println!("{news}");
                said.push(news);
            }
        }
        if next.is_none() {
            println!(
                "\nChatGPT is connected. Deskgate keeps running; its requests show in the window and in `deskgate approvals`."
            );
            return Ok(());
        }
        let consents: Vec<Consent> = link.ask(OwnerRequest::Consents)?;
        if consents.iter().any(|consent| !asked.contains(&consent.id)) {
            asked.extend(consents.into_iter().map(|consent| consent.id));
            until_right(|| sign_in(link))?;
        }
        sleep(Duration::from_millis(200));
    }
}

fn sign_in(link: &mut Link) -> Result<()> {
    let code = line(
        "A sign-in is waiting. Enter the code that your browser shows, or nothing if it is not yours:",
    )?;
    if code.is_empty() {
        return Ok(());
    }
    let consent: Consent = link.ask(OwnerRequest::FindConsent { code: code.clone() })?;
    println!("{}", show::consent_terms(&consent));
    let allowed = line("Connect it? `deskgate client set` can narrow this later. [y/N]")?
        .starts_with(['y', 'Y']);
    link.ask(OwnerRequest::DecideConsent { code, terms: allowed.then(Terms::default) })
}

/// Asks again after a wrong answer.
fn until_right(mut attempt: impl FnMut() -> Result<()>) -> Result<()> {
    use deskgate_api::Code::{Exists, InvalidArgument, InvalidPath, NotFound};
    loop {
        match attempt() {
            Err(error)
                if matches!(error.code, InvalidArgument | InvalidPath | NotFound | Exists) =>
            {
                println!("{}", error.message)
            }
            result => return result,
        }
    }
}

fn line(question: &str) -> Result<String> {
    print!("{question} ");
    _ = io::stdout().flush();
    match io::stdin().lines().next() {
        Some(answer) => Ok(answer.about("Standard input")?.trim().to_owned()),
        None => {
            bail!(Cancelled, "Set-up needs answers. In a script, use `deskgate tunnel` instead.")
        }
    }
}
