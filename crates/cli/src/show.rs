//! What the CLI prints.

use std::fmt::Write;

use deskgate_api::{
    Activity, Approval, Arrival, CheckpointDetail, CheckpointView, Client, Connection, Consent,
    Finding, GrantView, Millis, NewClient, Project, ProjectChoice, Span, Status, Terms,
    TunnelStatus, count, shorten,
};
use serde::Serialize;
use serde_json::{Value, json};

/// As `println!`, but a reader that has gone, as `head` does, is no failure.
macro_rules! say {
    ($($words:tt)*) => {{
        use std::io::Write as _;
        _ = writeln!(std::io::stdout(), $($words)*);
    }};
}
pub(crate) use say;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    pub fn report<T: Serialize>(self, value: &T, in_words: impl FnOnce(&T) -> String) {
        let text = if self.json { format!("{:#}", json!(value)) } else { in_words(value) };
        say!("{text}");
    }

    pub fn list<T: Serialize>(
        self,
        items: Vec<T>,
        when_empty: &str,
        in_words: impl Fn(&T) -> String,
    ) {
        self.report(&items, |items| match items.is_empty() {
            true => when_empty.to_owned(),
            false => items.iter().map(in_words).collect::<Vec<_>>().join("\n"),
        });
    }

    pub fn done(self, message: &str) {
        self.report(&json!({"message": message}), |_| message.to_owned());
    }
}

pub fn status(status: &Status) -> String {
    let mut text = match (&status.url, status.pid) {
        (Some(url), Some(pid)) => {
            format!("Deskgate {} is running (pid {pid}).\nLocal address: {url}", status.version)
        }
        _ => "Deskgate is not running.".to_owned(),
    };
    status.tunnel.as_ref().inspect(|status| _ = write!(text, "\n{}", tunnel(status)));
    _ = write!(text, "\nData folder: {}", status.data_folder.display());
    if status.pending > 0 {
        _ = write!(
            text,
            "\nWaiting for you: {}. See `deskgate approvals`.",
            count(status.pending, "request")
        );
    }
    if status.paused {
        text += "\nAll access is paused. `deskgate resume` ends that.";
    }
    text
}

pub fn tunnel(status: &TunnelStatus) -> String {
    let mut text = format!("{} It forwards to {}.", status.in_words(), status.listen);
    status.mcp_url().inspect(|url| _ = write!(text, "\nPublic address: {url}"));
    status.previous_url.as_ref().inspect(|url| {
        _ = write!(text, "\nThis has changed from {url}. Clients need the new one.")
    });
    text
}

pub fn connection(connection: &Connection) -> String {
    let Connection {
        config,
        tunnel: status,
        steps,
        last_request_at,
        last_client_request_at,
        warnings,
    } = connection;
    let mut text = match (status, config) {
        (Some(status), _) => tunnel(status),
        (None, Some(config)) => {
            return format!("The {} tunnel starts with the server.", config.kind);
        }
        (None, None) => {
            return "No tunnel is chosen. `deskgate setup` helps you pick one.".to_owned();
        }
    };
    let seen = |at: &Option<Millis>| {
        at.map_or("none since the server started".to_owned(), |at| time(at, "%m-%d %H:%M:%S"))
    };
    _ = write!(
        text,
        "\nLast request from a client: {}\nLast request from anyone: {}",
        seen(last_client_request_at),
        seen(last_request_at)
    );
    steps.iter().for_each(|step| {
        _ = write!(text, "\n[{}] {}", if step.done { 'x' } else { ' ' }, step.title)
    });
    let next = steps.iter().map(|step| &step.advice).filter(|advice| !advice.is_empty());
    warnings.iter().chain(next).for_each(|line| _ = write!(text, "\n{line}"));
    text
}

/// It names neither the id nor the code, so that only someone with the browser's page goes on.
pub fn consent(consent: &Consent) -> String {
    let advice = "If you started this, run `deskgate approve CODE` with the code that your browser shows; \
        --scopes, --projects and --tools set what it gets. If not, ignore it.";
    format!("{}\n  {advice}\n", consent_terms(consent))
}

pub fn consent_terms(consent: &Consent) -> String {
    format!("{}\n  It could {}.", consent.in_words(), reach(consent))
}

pub fn connected(consent: Consent, terms: Terms) -> String {
    let consent = Consent {
        scopes: terms.scopes.unwrap_or_else(|| consent.all_scopes()),
        projects: terms.projects.unwrap_or(consent.projects),
        ..consent
    };
    format!("Connected {} at {}. It may {}.", consent.client, consent.returns_to, reach(&consent))
}

fn reach(consent: &Consent) -> String {
    let scopes: Vec<_> = consent.scopes.iter().map(|scope| scope.meaning()).collect();
    let projects = match &consent.projects {
        ProjectChoice::All => "every project".to_owned(),
        ProjectChoice::Named(named) => count(named.len(), "project"),
    };
    format!(
        "{} in {projects}, as far as each one's mode allows",
        if scopes.is_empty() { "do nothing".into() } else { scopes.join(", ") }
    )
}

pub fn finding(finding: &Finding) -> String {
    let remedy =
        finding.remedy.as_ref().map(|remedy| format!("\n         {remedy}")).unwrap_or_default();
    format!("{:<8} {}{remedy}", finding.level, finding.finding)
}

pub fn arrival(arrival: &Arrival) -> String {
    let Arrival { at, route, client, request, status, .. } = arrival;
    let status = status.map(|status| format!(" → {status}")).unwrap_or_default();
    format!(
        "{}  {route:<7} {:<16} {request}{status}",
        time(*at, "%H:%M:%S"),
        client.as_deref().unwrap_or("(not signed in)")
    )
}

pub fn project(project: &Project) -> String {
    let Project { name, mode, commands, path, ports, .. } = project;
    let ports = if ports.is_empty() { String::new() } else { format!("  ports: {}", list(ports)) };
    let limit = project
        .full_until
        .map(|limit| format!("  {} mode from {}", limit.then, time(limit.at, "%F %R")))
        .unwrap_or_default();
    format!("{name:<20} {mode:<10} commands {commands:<11} {}{ports}{limit}", path.display())
}

pub fn client(client: &Client, known: &[Project]) -> String {
    if client.revoked {
        return format!("{:<20} revoked", client.name);
    }
    let seen = known.iter().filter(|project| client.sees(&project.id)).map(|project| &project.name);
    let projects = if client.projects.is_none() { "all".to_owned() } else { list(seen) };
    let Client { name, route, tools, scopes, .. } = client;
    format!(
        "{name:<20} {route:<7} tools: {tools:<9} scopes: {}  projects: {projects}{}",
        list(scopes),
        if client.relays { "  relays decisions" } else { "" }
    )
}

pub fn new_client(client: &NewClient) -> String {
    let NewClient { name, url, token } = client;
    if url.contains(token) {
        return format!(
            "Added {name}. This address is its password, and is shown only this once:\n{url}"
        );
    }
    format!(
        "Added {name}. The token is shown only this once.\nAddress: {url}\nHeader:  Authorization: Bearer {token}"
    )
}

pub fn approval(card: &Approval) -> String {
    let mut text = format!("{}  {}", card.id, card.in_words());
    if !card.choices.is_empty() {
        text += "  `deskgate approve ID --only FILE` picks files.\n";
    }
    if !card.grants.is_empty() {
        _ = writeln!(text, "  A grant would let it {}.", card.grants.join(", and "));
    }
    if !card.prefix_grants.is_empty() {
        _ = writeln!(text, "  With --prefix, it could {}.", card.prefix_grants.join(", and "));
    }
    text + &format!("  Denied at {} unless you answer.\n", time(card.expires_at, "%H:%M:%S"))
}

pub fn allowed(card: &Approval, span: Span) -> String {
    let (client, grants) = (&card.client, card.grants.join(", and "));
    match span {
        Span::Once => format!("Allowed once: {}", card.title),
        Span::Hour => format!("Allowed. For an hour, {client} may {grants}."),
        Span::Always => format!("Allowed. Until you revoke it, {client} may {grants}."),
        Span::AlwaysByPrefix => format!(
            "Allowed. Until you revoke it, {client} may {}.",
            card.prefix_grants.join(", and ")
        ),
        Span::AllEditsForHour => {
            format!("Allowed. For an hour, {client} may edit any ordinary file in the project.")
        }
    }
}

pub fn grant(grant: &GrantView) -> String {
    let until =
        grant.expires_at.map(|end| format!(", until {}", time(end, "%H:%M"))).unwrap_or_default();
    format!("{}  In {}, {} may {}{until}", grant.id, grant.project, grant.client, grant.allows)
}

pub fn activity(entry: &Activity) -> String {
    let Activity { at, actor, project, event, summary, outcome, .. } = entry;
    let (at, project) = (time(*at, "%m-%d %H:%M:%S"), project.as_deref().unwrap_or("-"));
    format!("{at}  {actor:<10} {project:<12} {event:<15} {outcome:<14} {}", shorten(summary, 100))
}

pub fn checkpoint(checkpoint: &CheckpointView) -> String {
    let CheckpointView { id, at, project, actor, tool, summary, files, overlapped, undone } =
        checkpoint;
    let undone = undone.map_or_default(|how| format!(", {how}"));
    let (at, others) = (
        time(*at, "%m-%d %H:%M:%S"),
        if *overlapped { ", perhaps with others' changes or an only copy" } else { "" },
    );
    format!(
        "{id}  {at}  {actor:<10} {project:<12} {tool} {} ({}{others}{undone})",
        shorten(summary, 60),
        count(*files, "file")
    )
}

pub fn checkpoint_detail(detail: &CheckpointDetail) -> String {
    detail
        .diffs
        .iter()
        .map(|diff| {
            format!(
                "{} ({}, +{} -{})\n{}",
                diff.path, diff.change, diff.added, diff.removed, diff.hunks
            )
        })
        .collect()
}

pub fn settings(settings: &Value) -> String {
    let pairs = settings.as_object().into_iter().flatten();
    pairs.map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join("\n")
}

pub fn time(at: Millis, format: &str) -> String {
    let moment = jiff::Timestamp::from_millisecond(at).unwrap_or_default();
    moment.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime(format).to_string()
}

fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    let names: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    if names.is_empty() { "none".to_owned() } else { names.join(",") }
}
