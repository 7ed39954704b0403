//! Who gets in: credentials, sign-ins and the tokens that they lead to.

pub(crate) mod consent;
pub(crate) mod tokens;

use std::{path::PathBuf, sync::Arc};

pub use consent::{ConsentRequest, ConsentState, Redemption};
use deskgate_api::{Result, Route, Scope, ToolSet};
use deskgate_platform::sha256_hex;
use deskgate_store::TokenKind;
use serde::{Deserialize, Serialize};
pub use tokens::Issued;

use crate::{
    Requester,
    core::{Caller, Core},
    owner,
};

/// Turns a credential into a [`Requester`]. It can ask for the owner's consent, and never give it.
#[derive(Clone)]
pub struct Entrance(pub(crate) Arc<Core>);

/// Where and how a token was presented.
#[derive(Clone, Copy)]
pub enum Door<'a> {
    Local,
    /// In a header, at this MCP address. A tunnel that has no public address has no OAuth.
    Tunnel {
        resource: Option<&'a str>,
    },
    SecretUrl,
}

/// Who is at the stdio adapter. The system has vouched for the user, who chose these.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LocalOptions {
    pub client: String,
    pub read_only: bool,
    pub tools: Option<ToolSet>,
    pub folder: Option<PathBuf>,
}

impl Entrance {
    /// Admits the holder of a token that was issued for this door.
    pub fn by_token(&self, token: &str, door: Door<'_>) -> Option<Requester> {
        let config = self.0.config();
        let token = config.tokens.get(&sha256_hex(token))?;
        let caller = Caller::new(config.clone(), &token.client_id).ok()?;
        let fits = match (door, caller.client().route, token.kind) {
            (Door::Local, Route::Local, TokenKind::Bearer)
            | (Door::Tunnel { .. }, Route::Tunnel, TokenKind::Bearer)
            | (Door::SecretUrl, Route::Tunnel, TokenKind::Url) => true,
            (Door::Tunnel { resource }, Route::Tunnel, TokenKind::Access) => {
                tokens::accept(&self.0, token, resource?)
            }
            _ => false,
        };
        let mut requester = fits.then(|| Requester::new(&self.0, caller.client()))?;
        requester.scopes = token.session.as_ref().map(|session| session.scopes.clone());
        requester.session = token.session.as_ref().map(|session| session.id.clone());
        requester.note(|seen| seen.admitted = true);
        Some(requester)
    }

    /// Admits a program of the owner's own, and adds its client on first use.
    pub fn local(&self, options: LocalOptions) -> Result<Requester> {
        let mut requester =
            Requester::new(&self.0, &owner::clients::local(&self.0, &options.client)?);
        requester.scopes = options.read_only.then(|| vec![Scope::Read]);
        requester.tools = options.tools;
        requester.folder = options.folder.and_then(|folder| dunce::canonicalize(folder).ok());
        Ok(requester)
    }

    /// Whether the process `pid` descends from a job. `None` when that cannot be established.
    pub fn is_from_job(&self, pid: Option<u32>) -> Option<bool> {
        let lineage = deskgate_platform::lineage(pid?);
        let shells: Vec<_> =
            self.0.actions.all().iter().filter_map(|action| action.live_job()?.pid()).collect();
        let prefix = self.0.mark_prefix();
        let marked = |mark: &String| mark.starts_with(&prefix);
        let from_job = lineage.iter().any(|process| {
            shells.contains(&process.pid) || process.mark.as_ref().is_some_and(marked)
        });
        (!lineage.is_empty()).then_some(from_job)
    }

    /// Tells watchers that the evidence about the connection has changed.
    pub fn note_traffic(&self) {
        self.0.revision.send_modify(|revision| revision.connection += 1);
    }
}
