//! Sign-ins that wait for the owner.
//!
//! Anyone can start one, so they are held in memory only and the oldest give way. That locks nobody
//! out: a sign-in's code follows from its request and ticket, and the browser's next poll restores it.

use std::{collections::VecDeque, sync::LazyLock};

use deskgate_api::{
    Client, Consent, MINUTE, Millis, ProjectChoice, Result, Route, Scope, Seen, Terms, error,
    visible_line,
};
use deskgate_platform::{random_id, random_token, sha256_hex};
use deskgate_store::{Config, Session};
use parking_lot::Mutex;

use super::{Entrance, Issued, tokens};
use crate::{core::Core, owner::clients};

const LIFETIME: Millis = 10 * MINUTE;
const MOST_HELD: usize = 512;
/// However many strangers ask, the owner sees few cards.
const MOST_SHOWN: usize = 3;
/// No vowels, and nothing that looks like another character.
const ALPHABET: &[u8] = b"BCDFGHJKMNPQRSTVWXZ23456789";

/// Keeps a stranger from working out which request would get a given code.
static CODE_KEY: LazyLock<String> = LazyLock::new(|| random_token("key"));

/// An authorization request that the OAuth server has found well-formed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConsentRequest {
    pub oauth_id: String,
    pub name: String,
    pub redirect_uri: String,
    pub returns_to: String,
    pub challenge: String,
    pub resource: String,
    pub scopes: Vec<Scope>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum ConsentState {
    /// The browser shows `code`, and asks again with `ticket`.
    Waiting {
        code: String,
        ticket: String,
    },
    Granted {
        authorization_code: String,
    },
    Denied,
    Expired,
}

/// A token request for an authorization code.
pub struct Redemption<'a> {
    pub authorization_code: &'a str,
    pub oauth_id: &'a str,
    pub redirect_uri: Option<&'a str>,
    /// The challenge that the client's verifier gives.
    pub challenge: &'a str,
    pub resource: &'a str,
}

#[derive(Default)]
pub(crate) struct Consents(Mutex<VecDeque<Entry>>);

struct Entry {
    id: String,
    code: String,
    request: ConsentRequest,
    expires_at: Millis,
    /// The owner has entered its code, so it is theirs.
    pinned: bool,
    answer: Option<Answer>,
}

enum Answer {
    Denied,
    Granted { authorization_code: String, client_id: String, session: Session, redeemed: bool },
}

impl Entrance {
    /// Starts a sign-in, or with its ticket tells how it stands.
    pub fn consent(&self, request: ConsentRequest, ticket: Option<String>) -> ConsentState {
        let now = self.0.now();
        let ticket = ticket.unwrap_or_else(|| random_token(&now.to_string()));
        let began = ticket.split('_').next().and_then(|began| began.parse::<Millis>().ok());
        let code = code_for(&request, &ticket);
        let mut entries = self.0.consents.0.lock();
        entries.retain(|entry| entry.is_current(now));
        match entries
            .iter()
            .find(|entry| entry.code == code && entry.request == request)
            .map(|entry| &entry.answer)
        {
            Some(Some(Answer::Denied)) => return ConsentState::Denied,
            Some(Some(Answer::Granted { authorization_code, .. })) => {
                return ConsentState::Granted { authorization_code: authorization_code.clone() };
            }
            Some(None) => return ConsentState::Waiting { code, ticket },
            None => {}
        }
        let Some(began) = began.filter(|began| (now - LIFETIME + 1..=now).contains(began)) else {
            return ConsentState::Expired;
        };
        if entries.len() >= MOST_HELD
            && let Some(oldest) = entries.iter().position(|entry| !entry.pinned)
        {
            entries.remove(oldest);
        }
        let expires_at = began + LIFETIME;
        entries.push_back(Entry {
            id: random_id("con"),
            code: code.clone(),
            request,
            expires_at,
            pinned: false,
            answer: None,
        });
        self.note_traffic();
        ConsentState::Waiting { code, ticket }
    }

    /// Trades an authorization code for tokens, once.
    pub fn redeem(&self, given: &Redemption<'_>) -> Result<Issued> {
        let core = &self.0;
        let wanted = sha256_hex(given.authorization_code);
        for entry in core.consents.0.lock().iter_mut().filter(|entry| entry.is_current(core.now()))
        {
            let Some(Answer::Granted { authorization_code, client_id, session, redeemed }) =
                &mut entry.answer
            else {
                continue;
            };
            let asked = &entry.request;
            let fits = sha256_hex(&*authorization_code) == wanted
                && (&*asked.oauth_id, &*asked.challenge, &*asked.resource)
                    == (given.oauth_id, given.challenge, given.resource)
                && given.redirect_uri.is_none_or(|uri| uri == asked.redirect_uri);
            if fits && std::mem::replace(redeemed, true) {
                tokens::end_session(core, &session.id, "an authorization code was used twice")?;
            } else if fits {
                return tokens::begin_session(core, client_id, session.clone());
            }
        }
        Err(error!(
            Unauthorized,
            "The code is wrong, used or too old, or does not go with this request. Sign in again."
        ))
    }
}

/// What the owner is shown: the sign-ins that they picked by code, then the newest.
pub(crate) fn list(core: &Core) -> Vec<Consent> {
    let entries = core.consents.0.lock();
    let mut waiting: Vec<_> = entries.iter().rev().filter(|entry| entry.waits(core)).collect();
    waiting.sort_by_key(|entry| !entry.pinned);
    waiting.iter().take(MOST_SHOWN).map(|entry| entry.view(&core.config())).collect()
}

/// Finds a sign-in by the code that its browser page shows, or by its id.
pub(crate) fn find(core: &Core, code: &str) -> Result<Consent> {
    with_entry(core, code, |entry| Ok(entry.view(&core.config())))
}

/// With no terms, the answer is no.
pub(crate) fn decide(core: &Core, code: &str, terms: Option<Terms>) -> Result<()> {
    with_entry(core, code, |entry| {
        let view = entry.view(&core.config());
        let Some(terms) = terms else {
            core.log_owner(
                "sign-in denied",
                None,
                &format!("{} at {}", view.client, view.returns_to),
            );
            entry.answer = Some(Answer::Denied);
            return Ok(());
        };
        let has = terms.scopes.clone().unwrap_or_else(|| view.all_scopes());
        let scopes = terms.scopes.unwrap_or(view.scopes);
        let client = core.configure(|config| {
            let mut client = match known(config, &entry.request) {
                Some(known) => known.clone(),
                None => Client {
                    oauth_id: Some(entry.request.oauth_id.clone()),
                    ..clients::new(core, &free_name(config, &view.client), Route::Tunnel)?
                },
            };
            client.scopes = has;
            client.scopes.sort();
            client.projects =
                clients::project_ids(config, &terms.projects.unwrap_or(view.projects))?;
            client.tools = terms.tools.unwrap_or(view.tools);
            core.store.put_client(&client, None).map(|()| client)
        })?;
        core.log_owner(
            "sign-in allowed",
            None,
            &format!("{} at {}", clients::describe(&client), view.returns_to),
        );
        let session = Session {
            id: random_id("ses"),
            generation: 0,
            scopes,
            resource: entry.request.resource.clone(),
        };
        let authorization_code = random_token("dgc");
        entry.answer = Some(Answer::Granted {
            authorization_code,
            client_id: client.id,
            session,
            redeemed: false,
        });
        entry.expires_at = core.now() + 5 * MINUTE;
        Ok(())
    })
}

/// Forgets what traffic has proved, because the public address is another now.
pub(crate) fn forget_traffic(core: &Core) -> Result<()> {
    core.configure(|config| {
        let seen = config.clients.iter().filter(|client| client.seen != Seen::default());
        seen.cloned().try_for_each(|client| {
            core.store.put_client(&Client { seen: Seen::default(), ..client }, None)
        })
    })
}

fn with_entry<T>(core: &Core, code: &str, work: impl FnOnce(&mut Entry) -> Result<T>) -> Result<T> {
    let plain = |code: &str| code.replace(['-', ' '], "").to_uppercase();
    let mut entries = core.consents.0.lock();
    let entry = entries
        .iter_mut()
        .find(|entry| entry.waits(core) && (entry.id == code || plain(&entry.code) == plain(code)));
    let entry = entry.ok_or_else(|| {
        error!(NotFound, "No sign-in has that code. Check it against the page in your browser.")
    })?;
    entry.pinned = true;
    let result = work(entry);
    core.revision.send_modify(|revision| revision.connection += 1);
    result
}

impl Entry {
    /// A clock that was set back does not stretch it.
    fn is_current(&self, now: Millis) -> bool {
        (1..=LIFETIME + MINUTE).contains(&(self.expires_at - now))
    }

    fn waits(&self, core: &Core) -> bool {
        self.answer.is_none() && self.is_current(core.now())
    }

    fn view(&self, config: &Config) -> Consent {
        let known = known(config, &self.request);
        let current = |ids: Vec<String>| {
            ids.into_iter().filter(|id| config.projects.iter().any(|project| project.id == *id))
        };
        let projects =
            known.and_then(|client| client.projects.clone()).map(|ids| current(ids).collect());
        Consent {
            id: self.id.clone(),
            client: visible_line(self.request.name.trim()).chars().take(40).collect(),
            returns_to: visible_line(&self.request.returns_to),
            known_as: known.map(|client| client.name.clone()),
            scopes: self.request.scopes.clone(),
            new_scopes: self
                .request
                .scopes
                .iter()
                .copied()
                .filter(|scope| known.is_some_and(|client| !client.scopes.contains(scope)))
                .collect(),
            kept_scopes: known
                .iter()
                .flat_map(|client| client.scopes.iter().copied())
                .filter(|scope| !self.request.scopes.contains(scope))
                .collect(),
            projects: projects.map_or(ProjectChoice::All, ProjectChoice::Named),
            tools: known.map(|client| client.tools).unwrap_or_default(),
            expires_at: self.expires_at,
        }
    }
}

fn known<'c>(config: &'c Config, request: &ConsentRequest) -> Option<&'c Client> {
    config
        .clients
        .iter()
        .find(|client| !client.revoked && client.oauth_id.as_ref() == Some(&request.oauth_id))
}

/// A stranger chose the name, so it may take over no local client's, revoked or yet to come.
fn free_name(config: &Config, wanted: &str) -> String {
    let wanted = if wanted.trim().is_empty() { "app" } else { wanted.trim() };
    let is_free = |name: &String| {
        let kept = [
            "owner",
            "local",
            "terminal",
            "openai-tunnel",
            "claude-desktop",
            "claude-code",
            "codex",
            "cursor",
            "vscode",
        ]
        .iter()
        .any(|kept| name.eq_ignore_ascii_case(kept));
        !kept
            && clients::find(config, name)
                .ok()
                .is_none_or(|holder| holder.revoked && holder.oauth_id.is_some())
    };
    let numbered = (2..).map(|number| format!("{wanted} {number}"));
    [wanted.to_owned()].into_iter().chain(numbered).find(is_free).unwrap_or_default()
}

fn code_for(request: &ConsentRequest, ticket: &str) -> String {
    let digest = sha256_hex(format!("{ticket:?} {request:?} {}", *CODE_KEY));
    let mut number = u64::from_str_radix(&digest[..16], 16).unwrap_or_default();
    let mut next = || {
        let letter = ALPHABET[(number % ALPHABET.len() as u64) as usize];
        number /= ALPHABET.len() as u64;
        char::from(letter)
    };
    (0..9).map(|place| if place == 4 { '-' } else { next() }).collect()
}
