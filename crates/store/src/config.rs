//! What the owner has set up: projects, clients, grants and settings.

use std::collections::HashMap;

use deskgate_api::{Client, Grant, Project, Result, Settings};
use rusqlite::{Connection, Row, params};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use crate::{
    Store, Token,
    column::{all, json, named, run, to_json, unreadable},
    tokens,
};

/// Small enough to be held in memory whole, so that no call has to query for it.
#[derive(Clone, Debug)]
pub struct Config {
    pub projects: Vec<Project>,
    pub clients: Vec<Client>,
    pub grants: Vec<Grant>,
    pub settings: Settings,
    /// By their hash.
    pub tokens: HashMap<String, Token>,
}

impl Config {
    /// The name of a client, or of the owner, who can start a job too.
    pub fn actor(&self, id: &str) -> Option<&str> {
        let client = self.clients.iter().find(|client| client.id == id);
        client
            .map(|client| &*client.name)
            .or((id == deskgate_api::OWNER).then_some(deskgate_api::OWNER))
    }
}

impl Store {
    pub fn config(&self) -> Result<Config> {
        self.with(|db| {
            let token = |row: &Row<'_>| Ok((row.get("hash")?, tokens::read(row)?));
            Ok(Config {
                projects: all(db, "SELECT * FROM projects ORDER BY name", [], project)?,
                clients: all(db, "SELECT * FROM clients ORDER BY name", [], client)?,
                grants: all(db, "SELECT * FROM grants ORDER BY rowid", [], grant)?,
                settings: settings(db)?,
                tokens: all(db, "SELECT * FROM tokens", [], token)?.into_iter().collect(),
            })
        })
    }

    pub fn put_project(&self, project: &Project) -> Result<()> {
        let Project {
            id,
            name,
            path,
            mode,
            commands,
            ports,
            language_servers,
            dev_command,
            dev_url,
            full_until,
        } = project;
        self.durably(|db| {
            run(
                db,
                "INSERT INTO projects VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)
                 ON CONFLICT (id) DO UPDATE
                 SET name = ?2, path = ?3, mode = ?4, commands = ?5, ports = ?6, language_servers = ?7,
                     dev_command = ?8, dev_url = ?9, full_until = ?10",
                params![id, name, path.to_str(), mode.to_string(), commands.to_string(), to_json(ports)?, language_servers.to_string(), dev_command, dev_url, to_json(full_until)?],
            )
        })
    }

    /// Its grants go with it, and whatever was remembered under a name that ends in its id.
    pub fn remove_project(&self, id: &str) -> Result<()> {
        self.durably(|db| {
            run(db, "DELETE FROM memory WHERE name GLOB '* ' || ?", [id])?;
            run(db, "DELETE FROM projects WHERE id = ?", [id])
        })
    }

    /// Saves a client. A revoked one loses its tokens and grants, and gives way to a new client
    /// of the same name.
    pub fn put_client(&self, client: &Client, token: Option<&Token>) -> Result<()> {
        let Client {
            id,
            name,
            route,
            scopes,
            projects,
            tools,
            structured,
            relays,
            revoked,
            created_at,
            oauth_id,
            seen,
        } = client;
        self.durably(|db| {
            run(db, "DELETE FROM clients WHERE name = ? AND id != ? AND revoked", [name, id])?;
            run(
                db,
                "INSERT INTO clients VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)
                 ON CONFLICT (id) DO UPDATE
                 SET scopes = ?4, projects = ?5, tools = ?6, structured = ?7, relays = ?8,
                     revoked = ?9, seen = ?12",
                params![
                    id,
                    name,
                    route.to_string(),
                    to_json(scopes)?,
                    to_json(projects)?,
                    tools.to_string(),
                    structured,
                    relays,
                    revoked,
                    created_at,
                    oauth_id,
                    to_json(seen)?
                ],
            )?;
            token.map(|token| tokens::put(db, token)).transpose()?;
            if *revoked {
                run(db, "DELETE FROM tokens WHERE client_id = ?", [id])?;
                run(db, "DELETE FROM grants WHERE client_id = ?", [id])?;
            }
            Ok(())
        })
    }

    pub fn add_grants(&self, grants: &[Grant]) -> Result<()> {
        self.durably(|db| {
            grants.iter().try_for_each(|grant| {
                let Grant { id, client_id, project_id, rule, created_at, expires_at } = grant;
                run(
                    db,
                    "INSERT INTO grants VALUES (?, ?, ?, ?, ?, ?)",
                    params![id, client_id, project_id, to_json(rule)?, created_at, expires_at],
                )
            })
        })
    }

    pub fn remove_grant(&self, id: &str) -> Result<()> {
        self.durably(|db| run(db, "DELETE FROM grants WHERE id = ?", [id]))
    }

    pub fn recall<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        let read = |row: &Row<'_>| json(row, "value");
        self.with(|db| {
            Ok(all(db, "SELECT value FROM memory WHERE name = ?", [name], read)?
                .pop()
                .unwrap_or_default())
        })
    }

    pub fn remember(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.durably(|db| run(db, "REPLACE INTO memory VALUES (?, ?)", [name, &to_json(value)?]))
    }

    /// Only what the owner changed is stored, so that other settings follow the defaults.
    pub fn put_setting(&self, name: &str, value: &Value) -> Result<()> {
        self.durably(|db| run(db, "REPLACE INTO settings VALUES (?, ?)", [name, &to_json(value)?]))
    }
}

fn settings(db: &Connection) -> rusqlite::Result<Settings> {
    let pair = |row: &Row<'_>| Ok((row.get("name")?, json(row, "value")?));
    let values = Map::from_iter(all(db, "SELECT * FROM settings", [], pair)?);
    serde_json::from_value(values.into()).map_err(unreadable)
}

pub(crate) fn project(row: &Row<'_>) -> rusqlite::Result<Project> {
    Ok(Project {
        id: row.get("id")?,
        name: row.get("name")?,
        path: row.get::<_, String>("path")?.into(),
        mode: named(row, "mode")?,
        commands: named(row, "commands")?,
        ports: json(row, "ports")?,
        language_servers: named(row, "language_servers")?,
        dev_command: row.get("dev_command")?,
        full_until: json(row, "full_until")?,
        dev_url: row.get("dev_url")?,
    })
}

fn client(row: &Row<'_>) -> rusqlite::Result<Client> {
    Ok(Client {
        id: row.get("id")?,
        name: row.get("name")?,
        route: named(row, "route")?,
        scopes: json(row, "scopes")?,
        projects: json(row, "projects")?,
        tools: named(row, "tools")?,
        structured: row.get("structured")?,
        relays: row.get("relays")?,
        oauth_id: row.get("oauth_id")?,
        seen: json(row, "seen")?,
        revoked: row.get("revoked")?,
        created_at: row.get("created_at")?,
    })
}

fn grant(row: &Row<'_>) -> rusqlite::Result<Grant> {
    Ok(Grant {
        id: row.get("id")?,
        client_id: row.get("client_id")?,
        project_id: row.get("project_id")?,
        rule: json(row, "rule")?,
        created_at: row.get("created_at")?,
        expires_at: row.get("expires_at")?,
    })
}
