//! Adding, limiting and revoking clients.

use deskgate_api::{
    Client, ClientChange, Credential, OWNER, ProjectChoice, Result, Route, Scope, Seen, ToolSet,
    TunnelKind, bail, error,
};
use deskgate_platform::{random_id, random_token, sha256_hex};
use deskgate_store::{Config, Token, TokenKind};
use strum::VariantArray;

use super::{check_name, projects};
use crate::{access::tokens, core::Core};

/// The client that OpenAI's tunnel program presents itself as.
const INJECTED: &str = "openai-tunnel";

/// Returns the new client's token.
pub(crate) fn add(
    core: &Core,
    name: &str,
    credential: Credential,
    read_only: bool,
    tools: ToolSet,
) -> Result<String> {
    let route = if credential == Credential::LocalToken { Route::Local } else { Route::Tunnel };
    let kind = if credential == Credential::SecretUrl { TokenKind::Url } else { TokenKind::Bearer };
    let mut client = Client { tools, ..new(core, name, route)? };
    client.scopes.retain(|scope| !read_only || *scope == Scope::Read);
    let (secret, token) = token_for(core, &client, kind);
    core.configure(|config| {
        if find(config, &client.name).is_ok_and(|client| !client.revoked) {
            bail!(Exists, "A client is called {name} already. Revoke it for a new token, or choose another name.");
        }
        core.store.put_client(&client, Some(&token))
    })?;
    core.log_owner("client add", None, &describe(&client));
    Ok(secret)
}

/// Choosing OpenAI's tunnel lets its client in. Choosing another takes that client's token away.
pub(crate) fn choose_tunnel(core: &Core, kind: Option<TunnelKind>) -> Result<()> {
    core.log_owner("tunnel set", None, &kind.map_or("off".to_owned(), |kind| kind.to_string()));
    core.configure(|config| match injected(config) {
        Some(client) => core.store.change_tokens(&[], &tokens_of(config, client)),
        None if kind == Some(TunnelKind::Openai) => core.store.put_client(
            &Client {
                scopes: vec![Scope::Read, Scope::Write, Scope::Commands],
                ..new(core, INJECTED, Route::Tunnel)?
            },
            None,
        ),
        None => Ok(()),
    })
}

/// A new token for each run of OpenAI's tunnel program, so that none has to be kept.
pub(crate) fn injected_token(core: &Core) -> Result<String> {
    core.configure(|config| {
        let revoked = || {
            error!(
                Unauthorized,
                "Its client, {INJECTED}, is revoked. Turn the tunnel off and choose it again."
            )
        };
        let client = injected(config).ok_or_else(revoked)?;
        let (secret, token) = token_for(core, client, TokenKind::Bearer);
        core.store.change_tokens(&[token], &tokens_of(config, client)).map(|()| secret)
    })
}

fn injected(config: &Config) -> Option<&Client> {
    find(config, INJECTED).ok().filter(|client| {
        !client.revoked && client.route == Route::Tunnel && client.oauth_id.is_none()
    })
}

fn tokens_of<'c>(config: &'c Config, client: &Client) -> Vec<&'c Token> {
    config.tokens.values().filter(|token| token.client_id == client.id).collect()
}

fn token_for(core: &Core, client: &Client, kind: TokenKind) -> (String, Token) {
    let secret = random_token("dg");
    let (hash, client_id) = (sha256_hex(&secret), client.id.clone());
    (secret, Token { hash, client_id, kind, created_at: core.now(), used_at: None, session: None })
}

/// The stdio client of this name, which is added on first use and stays revoked once revoked.
pub(crate) fn local(core: &Core, name: &str) -> Result<Client> {
    let known = |config: &Config| find(config, name.trim()).ok().cloned();
    let client = match known(&core.config()) {
        Some(client) => client,
        None => core.configure(|config| {
            known(config).map(Ok).unwrap_or_else(|| {
                let client = new(core, name, Route::Local)?;
                core.store.put_client(&client, None).map(|()| client)
            })
        })?,
    };
    if client.revoked {
        bail!(
            Unauthorized,
            "The owner revoked the client {name}. `deskgate client add {name}` lets it in again."
        );
    }
    if client.route != Route::Local {
        bail!(
            Unauthorized,
            "The client {name} connects through the tunnel. Pass another name to --client."
        );
    }
    Ok(client)
}

pub(crate) fn set(core: &Core, name: &str, change: ClientChange) -> Result<Client> {
    let client = core.configure(|config| {
        let old = find(config, name)?.clone();
        if let Some(scopes) = &change.scopes {
            core.store.change_tokens(&tokens::rescoped(config, &old.id, scopes), &[])?;
        }
        let client = Client {
            projects: change
                .projects
                .map_or(Ok(old.projects), |choice| project_ids(config, &choice))?,
            scopes: change.scopes.unwrap_or(old.scopes),
            // Only the full set has the tool that relays.
            tools: change
                .tools
                .or((change.relays == Some(true)).then_some(ToolSet::Full))
                .unwrap_or(old.tools),
            structured: change.structured.unwrap_or(old.structured),
            relays: change.relays.unwrap_or(old.relays),
            ..old
        };
        core.store.put_client(&client, None).map(|()| client)
    })?;
    core.log_owner("client set", None, &describe(&client));
    Ok(client)
}

pub(crate) fn revoke(core: &Core, name: &str) -> Result<()> {
    let client = core.configure(|config| {
        let client = Client { revoked: true, ..find(config, name)?.clone() };
        core.store.put_client(&client, None).map(|()| client)
    })?;
    core.log_owner("client revoke", None, &client.name);
    Ok(())
}

pub(crate) fn new(core: &Core, name: &str, route: Route) -> Result<Client> {
    let name = check_name(name)?;
    if name.eq_ignore_ascii_case(OWNER) {
        bail!(InvalidArgument, "The activity log keeps the name {OWNER} for you. Choose another.");
    }
    Ok(Client {
        id: random_id("cli"),
        name,
        route,
        scopes: Scope::VARIANTS.to_vec(),
        projects: None,
        tools: ToolSet::default(),
        structured: false,
        relays: false,
        oauth_id: None,
        seen: Seen::default(),
        revoked: false,
        created_at: core.now(),
    })
}

pub(crate) fn project_ids(config: &Config, choice: &ProjectChoice) -> Result<Option<Vec<String>>> {
    let ProjectChoice::Named(names) = choice else { return Ok(None) };
    names.iter().map(|name| Ok(Some(projects::find(config, name)?.id.clone()))).collect()
}

pub(crate) fn find<'c>(config: &'c Config, name: &str) -> Result<&'c Client> {
    let found = config
        .clients
        .iter()
        .find(|client| client.id == name || client.name.eq_ignore_ascii_case(name));
    found.ok_or_else(|| {
        error!(NotFound, "There is no client {name:?}. `deskgate client list` shows them.")
    })
}

pub(crate) fn describe(client: &Client) -> String {
    let scopes: Vec<_> = client.scopes.iter().map(Scope::to_string).collect();
    format!("{} ({}; {} tools)", client.name, scopes.join(", "), client.tools)
}
