//! Calls that wait, run or have a result that the client may come back for.

use deskgate_api::{Millis, Result};
use rusqlite::{Connection, Row, params};

use crate::{
    Store,
    column::{all, named, run},
};

#[derive(Clone, Debug)]
pub struct ActionRow {
    pub id: String,
    pub client_id: String,
    pub project_id: Option<String>,
    pub tool: String,
    pub summary: String,
    pub fingerprint: String,
    pub idempotency_key: Option<String>,
    pub updated_at: Millis,
    pub joinable: bool,
    pub stage: Stage,
    /// JSON that only the gate reads.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Stage {
    Pending,
    Running,
    Done,
}

impl Store {
    pub fn put_action(&self, row: &ActionRow) -> Result<()> {
        self.with(|db| put(db, row))
    }

    /// For the step that must not be lost even to a power cut: a request leaving the queue.
    pub fn put_action_durably(&self, row: &ActionRow) -> Result<()> {
        self.durably(|db| put(db, row))
    }

    pub fn action(&self, id: &str) -> Result<Option<ActionRow>> {
        self.with(|db| Ok(all(db, "SELECT * FROM actions WHERE id = ?", [id], action)?.pop()))
    }

    pub fn action_by_key(&self, client_id: &str, key: &str) -> Result<Option<ActionRow>> {
        let query = "SELECT * FROM actions WHERE client_id = ? AND idempotency_key = ?";
        self.with(|db| Ok(all(db, query, [client_id, key], action)?.pop()))
    }

    /// Newest first.
    pub fn latest_actions(&self, tool: &str, limit: u32) -> Result<Vec<ActionRow>> {
        let query =
            "SELECT * FROM actions WHERE tool = ? AND stage = 'done' ORDER BY rowid DESC LIMIT ?";
        self.with(|db| all(db, query, params![tool, limit], action))
    }

    /// Actions that were not finished, or whose result never reached their client.
    pub fn open_actions(&self) -> Result<Vec<ActionRow>> {
        let query = "SELECT * FROM actions WHERE joinable OR stage != 'done' ORDER BY updated_at";
        self.with(|db| all(db, query, [], action))
    }
}

fn put(db: &Connection, row: &ActionRow) -> rusqlite::Result<()> {
    run(
        db,
        "INSERT INTO actions VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)
         ON CONFLICT (id) DO UPDATE SET updated_at = ?8, joinable = ?9, stage = ?10, detail = ?11",
        params![
            row.id,
            row.client_id,
            row.project_id,
            row.tool,
            row.summary,
            row.fingerprint,
            row.idempotency_key,
            row.updated_at,
            row.joinable,
            row.stage.to_string(),
            row.detail
        ],
    )
}

fn action(row: &Row<'_>) -> rusqlite::Result<ActionRow> {
    Ok(ActionRow {
        id: row.get("id")?,
        client_id: row.get("client_id")?,
        project_id: row.get("project_id")?,
        tool: row.get("tool")?,
        summary: row.get("summary")?,
        fingerprint: row.get("fingerprint")?,
        idempotency_key: row.get("idempotency_key")?,
        updated_at: row.get("updated_at")?,
        joinable: row.get("joinable")?,
        stage: named(row, "stage")?,
        detail: row.get("detail")?,
    })
}
