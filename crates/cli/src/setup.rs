//! `deskgate setup`: from nothing to ChatGPT's first call, in a terminal.

use std::{
    io::{self, IsTerminal, Write},
    sync::mpsc,
    thread,
    time::Duration,
};

use deskgate_api::{
    Connection, Consent, Field, IoContext, OwnerRequest, Project, ProjectChoice, Result,
    ServerRequest, Terms, TunnelConfig, TunnelKind, bail, local_configurations,
};
use deskgate_platform::DataDir;
use deskgate_server::{Link, ensure_running};
use strum::VariantArray;

use crate::{commands::absolute, show};

pub fn run(data: &DataDir, local: bool) -> Result<()> {
    if local {
        let program = std::env::current_exe().about("This program")?;
        for (app, place, text) in local_configurations(&program.to_string_lossy()) {
            show::say!("{app}, in {place}:\n\n{text}\n");
        }
        return Ok(());
    }
    ensure_running(data)?;
    let mut link = Link::to_server(data)?;
    show::say!(
        "This connects ChatGPT. For an app on this computer, run `deskgate setup --local` instead.\n"
    );
    if link.ask::<Vec<Project>>(OwnerRequest::Projects)?.is_empty() {
        until_right(|| {
            let path = absolute(line("Which folder may ChatGPT work in?")?.into())?;
            let added: Project =
                link.ask(OwnerRequest::AddProject { path, name: None, mode: None })?;
            show::say!("Added {}: {}.", added.name, added.mode.meaning());
            if link.ask::<deskgate_api::SandboxState>(OwnerRequest::Sandbox)?.works() {
                show::say!(
                    "The sandbox works here, so for fewer prompts we recommend `deskgate project set {} --mode project`.",
                    added.name
                );
            }
            show::say!();
            Ok(())
        })?;
    }
    let saved = link.ask::<Connection>(ServerRequest::Connection)?.config;
    let keeps = |saved: TunnelConfig| {
        line(&format!("Keep the {} tunnel? [Y/n]", saved.kind))
            .map(|answer| !answer.starts_with(['n', 'N']))
    };
    if !saved.map(keeps).transpose()?.unwrap_or(false) {
        show::say!("ChatGPT reaches this computer through a tunnel:");
        for (number, kind) in (1..).zip(TunnelKind::VARIANTS) {
            show::say!("  {number}. {}\n     {}", kind.guide().title, kind.guide().about);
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
    if let Some(Err(missing)) = deskgate_server::find_program(kind) {
        bail!(NotFound, "{} Then choose it again, or choose another.", missing.message);
    }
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
    // An empty answer keeps a saved credential, except that ngrok then uses its own.
    let credential = guide
        .credential
        .map(hidden)
        .transpose()?
        .filter(|text| !text.is_empty() || kind == TunnelKind::Ngrok);
    link.ask(ServerRequest::SetTunnel { config: Some(config), credential })
}

/// Shows each step as traffic proves it, and takes the sign-in's code on the way. The code may also
/// be entered elsewhere, so waiting for it holds nothing up.
fn follow(link: &mut Link) -> Result<()> {
    let (typed, answers) = mpsc::channel();
    thread::spawn(move || {
        io::stdin()
            .lines()
            .map_while(io::Result::ok)
            .try_for_each(|line| typed.send(line.trim().to_owned()))
    });
    let mut said = Vec::new();
    show::say!();
    loop {
        let Connection { steps, warnings, .. } = link.ask(ServerRequest::Connection)?;
        let lines = steps.iter().map(|step| {
            if step.done { format!("✓ {}", step.title) } else { format!("  {}", step.advice) }
        });
        let waits = !link.ask::<Vec<Consent>>(OwnerRequest::Consents)?.is_empty();
        let prompt = waits
            .then(|| "A sign-in is waiting. Enter the code that your browser shows:".to_owned());
        for news in
            warnings.into_iter().chain(lines).chain(prompt).filter(|news| !news.trim().is_empty())
        {
            if !said.contains(&news) {
                show::say!("{news}");
                said.push(news);
            }
        }
        if steps.iter().all(|step| step.done) {
            show::say!(
                "\nChatGPT is connected. Deskgate keeps running; its requests show in the window and in `deskgate approvals`."
            );
            return Ok(());
        }
        match answers.try_recv() {
            Ok(code) if !code.is_empty() => sign_in(link, code, &answers)
                .unwrap_or_else(|error| show::say!("{}", error.message)),
            _ => thread::sleep(Duration::from_millis(200)),
        }
    }
}

fn sign_in(link: &mut Link, code: String, answers: &mpsc::Receiver<String>) -> Result<()> {
    let consent: Consent = link.ask(OwnerRequest::FindConsent { code: code.clone() })?;
    let ask = |question: &str| {
        show::say!("{question}");
        answers.recv().unwrap_or_default()
    };
    show::say!("{}", show::consent_terms(&consent));
    let terms = match ask("Connect it? [y = yes, c = choose what it gets, N = no]")
        .to_lowercase()
        .chars()
        .next()
    {
        Some('y') => Some(Terms::default()),
        Some('c') => {
            let words = |question| {
                Some(ask(question)).filter(|answer| !answer.is_empty()).map(|answer| {
                    answer.split(',').map(|word| word.trim().to_owned()).collect::<Vec<_>>()
                })
            };
            let unknown = |_| {
                deskgate_api::error!(
                    InvalidArgument,
                    "That is not one of them. Enter the code again."
                )
            };
            let scopes = words("Which of read, write, commands, screen, frontend? [as above]")
                .map(|words| words.iter().map(|word| word.parse()).collect());
            let projects =
                words("Which projects, with commas between? [as above]").map(ProjectChoice::Named);
            let tools = words("Which tool set: minimal, standard or full? [standard]")
                .map(|words| words[0].parse());
            Some(Terms {
                scopes: scopes.transpose().map_err(unknown)?,
                projects,
                tools: tools.transpose().map_err(unknown)?,
            })
        }
        _ => None,
    };
    link.ask(OwnerRequest::DecideConsent { code, terms })
}

/// Asks again after a wrong answer.
fn until_right(mut attempt: impl FnMut() -> Result<()>) -> Result<()> {
    use deskgate_api::Code::{Exists, InvalidArgument, InvalidPath, NotFound};
    loop {
        match attempt() {
            Err(error)
                if matches!(error.code, InvalidArgument | InvalidPath | NotFound | Exists) =>
            {
                show::say!("{}", error.message)
            }
            result => return result,
        }
    }
}

fn line(question: &str) -> Result<String> {
    _ = write!(io::stdout(), "{question} ");
    _ = io::stdout().flush();
    match io::stdin().lines().next() {
        Some(answer) => Ok(answer.about("Standard input")?.trim().to_owned()),
        None => {
            bail!(Cancelled, "Set-up needs answers. In a script, use `deskgate tunnel` instead.")
        }
    }
}
