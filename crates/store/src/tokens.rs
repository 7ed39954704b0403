//! Credentials, which are kept only as their hashes.

use deskgate_api::{Millis, Result, Scope};
use rusqlite::{Connection, Row, params};

use crate::{
    Store,
    column::{json, named, run, to_json},
};

#[derive(Clone, Debug)]
pub struct Token {
    pub hash: String,
    pub client_id: String,
    pub kind: TokenKind,
    pub created_at: Millis,
    pub used_at: Option<Millis>,
    /// For the two OAuth kinds.
    pub session: Option<Session>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum TokenKind {
    /// Lasts, and is sent in a header.
    Bearer,
    /// Lasts, and is part of the address.
    Url,
    Access,
    Refresh,
}

/// What all tokens that descend from one consent share, and this one's place among them.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Session {
    pub id: String,
    pub generation: u32,
    pub scopes: Vec<Scope>,
    /// The MCP address that it was issued for.
    pub resource: String,
}

impl Store {
    /// Saves and removes tokens in one step.
    pub fn change_tokens(&self, save: &[Token], remove: &[&Token]) -> Result<()> {
        self.durably(|db| {
            save.iter().try_for_each(|token| put(db, token))?;
            remove
                .iter()
                .try_for_each(|token| run(db, "DELETE FROM tokens WHERE hash = ?", [&token.hash]))
        })
    }
}

pub(crate) fn put(db: &Connection, token: &Token) -> rusqlite::Result<()> {
    let Token { hash, client_id, kind, created_at, used_at, session } = token;
    run(
        db,
        "REPLACE INTO tokens VALUES (?, ?, ?, ?, ?, ?)",
        params![hash, client_id, kind.to_string(), created_at, used_at, to_json(session)?],
    )
}

pub(crate) fn read(row: &Row<'_>) -> rusqlite::Result<Token> {
    Ok(Token {
        hash: row.get("hash")?,
        client_id: row.get("client_id")?,
        kind: named(row, "kind")?,
        created_at: row.get("created_at")?,
        used_at: row.get("used_at")?,
        session: json(row, "session")?,
    })
}
