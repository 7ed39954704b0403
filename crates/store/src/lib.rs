//! Deskgate's state: one SQLite database, and secrets in the system's keyring.
//!
//! A write takes one of three routes. The owner's decisions are flushed to disk before they count.
//! A call's own records are committed without a flush, which survives a crash of the process.
//! Activity is batched by a background thread, so that a read never waits for the disk.

mod actions;
mod activity;
pub mod column;
mod config;
mod migrate;
mod secrets;
mod tokens;

use std::{fmt::Display, sync::Arc};

pub use actions::{ActionRow, Stage};
pub use config::Config;
use deskgate_api::{Error, Result, error};
use deskgate_platform::DataDir;
pub use migrate::open_database;
use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode};
pub use secrets::Secrets;
pub use tokens::{Session, Token, TokenKind};

const NAME: &str = "deskgate.db";

pub struct Store {
    connection: Arc<Mutex<Connection>>,
    backlog: Arc<activity::Backlog>,
}

impl Store {
    /// Opens the database and brings it up to date. The caller holds the data folder's lock.
    /// `on_activity` is called after each batch of activity is written.
    pub fn open(data: &DataDir, on_activity: impl Fn() + Send + Sync + 'static) -> Result<Self> {
        let path = data.join(NAME);
        // SQLite takes an empty file for a new database.
        if path.metadata().is_ok_and(|file| file.len() == 0) && data.join("history").exists() {
            return Err(naming(NAME)(damaged()));
        }
        let connection = Arc::new(Mutex::new(migrate::open(&path)?));
        let backlog = activity::Backlog::new(connection.clone(), Box::new(on_activity));
        Ok(Self { connection, backlog })
    }

    fn with<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        work(&self.connection.lock()).map_err(failure).map_err(naming(NAME))
    }

    /// Runs `work` in one transaction that is on the disk when this returns.
    fn durably<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        self.with(|connection| {
            connection.pragma_update(None, "synchronous", "FULL")?;
            let result = connection.unchecked_transaction().and_then(|transaction| {
                let value = work(&transaction)?;
                transaction.commit().map(|()| value)
            });
            connection.pragma_update(None, "synchronous", "NORMAL")?;
            result
        })
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.flush();
    }
}

pub fn failure(error: rusqlite::Error) -> Error {
    match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => {
            error!(
                Io,
                "The disk that holds Deskgate's data is full. Free some space and try again."
            )
        }
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => damaged(),
        _ => error!(Io, "Deskgate's database failed: {error}."),
    }
}

/// Says which file an error means, if it is about damage.
pub fn naming(file: impl Display) -> impl FnOnce(Error) -> Error {
    move |error| if error == damaged() { damage_to(file) } else { error }
}

fn damaged() -> Error {
    damage_to("A database")
}

fn damage_to(file: impl Display) -> Error {
    error!(
        Unavailable,
        "{file} in the data folder is damaged, and was left as it is. Restore it from a backup, or \
         move it away to start afresh."
    )
}
