//! What the CLI prints.

use std::{fmt::Write as _, io::Write as _};

use deskgate_api::{
    Activity, Approval, Client, GrantView, Millis, NewClient, Project, Span, Status, count, shorten,
};
use serde::Serialize;
use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    pub fn report<T: Serialize>(self, value: &T, in_words: impl FnOnce(&T) -> String) {
        let text = if self.json { format!("{:#}", json!(value)) } else { in_words(value) };
        // A reader that has gone, as `head` does, is no failure.
        _ = writeln!(std::io::stdout(), "{text}");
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

pub fn project(project: &Project) -> String {
    let Project { name, mode, commands, path, .. } = project;
    format!("{name:<20} {mode:<10} commands {commands:<11} {}", path.display())
}

pub fn client(client: &Client, known: &[Project]) -> String {
    if client.revoked {
        return format!("{:<20} revoked", client.name);
    }
    let seen = known.iter().filter(|project| client.sees(&project.id)).map(|project| &project.name);
    let projects = if client.projects.is_none() { "all".to_owned() } else { list(seen) };
    let Client { name, route, tools, scopes, .. } = client;
    format!(
        "{name:<20} {route:<7} tools: {tools:<9} scopes: {}  projects: {projects}",
        list(scopes)
    )
}

pub fn new_client(client: &NewClient) -> String {
    let NewClient { name, url, token } = client;
    format!(
        "Added {name}. The token is shown only this once.\nAddress: {url}\nHeader:  Authorization: Bearer {token}"
    )
}

pub fn approval(card: &Approval) -> String {
    let mut text = format!("{}  {}", card.id, card.in_words());
    if !card.grants.is_empty() {
        _ = writeln!(text, "  A grant would let it {}.", card.grants.join(", and "));
    }
    text + &format!("  Denied at {} unless you answer.\n", time(card.expires_at, "%H:%M:%S"))
}

pub fn allowed(card: &Approval, span: Span) -> String {
    let (client, grants) = (&card.client, card.grants.join(", and "));
    match span {
        Span::Once => format!("Allowed once: {}", card.title),
        Span::Hour => format!("Allowed. For an hour, {client} may {grants}."),
        Span::Always => format!("Allowed. Until you revoke it, {client} may {grants}."),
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
