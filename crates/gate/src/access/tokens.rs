//! OAuth tokens. An access token lasts an hour. A refresh token never expires, and rotates.

use deskgate_api::{HOUR, Millis, Result, SECOND, Scope, error};
use deskgate_platform::{random_token, sha256_hex};
use deskgate_store::{Config, Session, Token, TokenKind};

use super::Entrance;
use crate::core::{Caller, Core};

const ACCESS_LIFETIME: Millis = HOUR;
/// For a client whose workers all refresh at about the same time.
const RACE_WINDOW: Millis = 30 * SECOND;
/// Old refresh tokens are kept so that their reuse can be noticed.
const MOST_PER_SESSION: usize = 64;
const MOST_SESSIONS: usize = 10;

pub struct Issued {
    pub access_token: String,
    pub refresh_token: String,
    pub expires_in: i64,
    pub scopes: Vec<Scope>,
}

impl Entrance {
    /// Rotates a refresh token. It can be presented again for as long as nothing shows that the
    /// reply arrived. After that, a second use means that two parties hold it, and ends the session.
    pub fn refresh(&self, token: &str, oauth_id: Option<&str>, resource: &str) -> Result<Issued> {
        let core = &self.0;
        let refused =
            || error!(Unauthorized, "The refresh token is wrong or revoked. Sign in again.");
        let hash = sha256_hex(token);
        // A stranger's guess takes no lock and no write.
        let session_id = core
            .config()
            .tokens
            .get(&hash)
            .and_then(|token| token.session.clone())
            .ok_or_else(refused)?
            .id;
        let issued = core.configure(|config| {
            let presented = config
                .tokens
                .get(&hash)
                .filter(|token| token.kind == TokenKind::Refresh)
                .ok_or_else(refused)?;
            let own = |client: &&deskgate_api::Client| {
                oauth_id.is_none_or(|id| client.oauth_id.as_deref() == Some(id))
            };
            config
                .clients
                .iter()
                .find(|client| client.id == presented.client_id)
                .filter(own)
                .ok_or_else(refused)?;
            let session = presented
                .session
                .as_ref()
                .filter(|session| session.resource == resource)
                .ok_or_else(refused)?;
            let racing =
                presented.used_at.is_some_and(|used| (core.now() - used).abs() < RACE_WINDOW);
            let reused = of_session(config, &session.id).any(|(other, theirs)| {
                theirs.generation > session.generation + 1
                    || theirs.generation > session.generation && other.used_at.is_some() && !racing
            });
            if reused {
                return Ok(None);
            }
            let used =
                Token { used_at: presented.used_at.or(Some(core.now())), ..presented.clone() };
            issue(
                core,
                config,
                &presented.client_id,
                Session { generation: session.generation + 1, ..session.clone() },
                Some(used),
            )
            .map(Some)
        })?;
        if issued.is_none() {
            end_session(core, &session_id, "an old refresh token was used again")?;
        }
        issued.ok_or_else(refused)
    }

    /// Ends the session that a token belongs to, at its holder's wish.
    pub fn revoke(&self, token: &str) -> Result<()> {
        match self
            .0
            .config()
            .tokens
            .get(&sha256_hex(token))
            .and_then(|token| token.session.as_ref())
        {
            Some(session) => end_session(&self.0, &session.id, "the client signed out"),
            None => Ok(()),
        }
    }
}

/// Whether an access token is good for `resource` now. Its first use shows that its reply arrived.
pub(super) fn accept(core: &Core, token: &Token, resource: &str) -> bool {
    let good = is_fresh(core, token)
        && token.session.as_ref().is_some_and(|session| session.resource == resource);
    if good && token.used_at.is_none() {
        _ = core.configure(|config| {
            let used = config
                .tokens
                .get(&token.hash)
                .map(|token| Token { used_at: Some(core.now()), ..token.clone() });
            core.store.change_tokens(used.as_slice(), &[])
        });
    }
    good
}

pub(super) fn begin_session(core: &Core, client_id: &str, session: Session) -> Result<Issued> {
    core.configure(|config| {
        Caller::new(core.config(), client_id)?;
        issue(core, config, client_id, session, None)
    })
}

pub(super) fn end_session(core: &Core, id: &str, why: &str) -> Result<()> {
    core.configure(|config| {
        let tokens: Vec<_> = of_session(config, id).map(|(token, _)| token).collect();
        if let Some(token) = tokens.first() {
            let action =
                crate::action::Action::new(String::new(), &token.client_id, None, "sign-in ended");
            core.log(&action.describing(why.to_owned(), String::new(), None), None, "ok");
        }
        core.store.change_tokens(&[], &tokens)
    })
}

/// The client's tokens with new scopes, so that a change by the owner needs no new sign-in.
pub(crate) fn rescoped(config: &Config, client_id: &str, scopes: &[Scope]) -> Vec<Token> {
    let own = config.tokens.values().filter(|token| token.client_id == client_id);
    let rescope = |token: &Token| {
        let session = Session { scopes: scopes.to_vec(), ..token.session.clone()? };
        Some(Token { session: Some(session), ..token.clone() })
    };
    own.filter_map(rescope).collect()
}

fn issue(
    core: &Core,
    config: &Config,
    client_id: &str,
    session: Session,
    used: Option<Token>,
) -> Result<Issued> {
    let (access_token, refresh_token) = (random_token("dga"), random_token("dgr"));
    let token = |secret: &str, kind| Token {
        hash: sha256_hex(secret),
        client_id: client_id.to_owned(),
        kind,
        created_at: core.now(),
        used_at: None,
        session: Some(session.clone()),
    };
    let mut save =
        vec![token(&access_token, TokenKind::Access), token(&refresh_token, TokenKind::Refresh)];
    let presented = used.as_ref().map(|token| token.hash.clone());
    save.extend(used);

    let mut own: Vec<_> = config
        .tokens
        .values()
        .filter(|token| token.client_id == client_id && Some(&token.hash) != presented.as_ref())
        .collect();
    own.sort_by_key(|token| std::cmp::Reverse(token.created_at));
    let mut kept = vec![(&session.id, 0)];
    own.retain(|token| {
        let Some(Session { id, .. }) = &token.session else { return false };
        let place = kept.iter().position(|(known, _)| *known == id).unwrap_or_else(|| {
            kept.push((id, 0));
            kept.len() - 1
        });
        kept[place].1 += 1;
        place >= MOST_SESSIONS || kept[place].1 > MOST_PER_SESSION
    });
    core.store.change_tokens(&save, &own)?;
    Ok(Issued {
        access_token,
        refresh_token,
        expires_in: ACCESS_LIFETIME / SECOND,
        scopes: session.scopes,
    })
}

fn is_fresh(core: &Core, token: &Token) -> bool {
    (core.now() - token.created_at).abs() < ACCESS_LIFETIME
}

fn of_session<'c>(
    config: &'c Config,
    id: &'c str,
) -> impl Iterator<Item = (&'c Token, &'c Session)> {
    config.tokens.values().filter_map(move |token| {
        Some((token, token.session.as_ref().filter(|session| session.id == id)?))
    })
}
