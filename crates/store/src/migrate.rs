//! Opens the database at the current format version.

use std::path::Path;

use deskgate_api::{Result, bail};
use rusqlite::Connection;

use crate::{failure, naming};

/// Entry `n` takes the database from version `n` to `n + 1`. A released entry never changes.
const MIGRATIONS: &[&str] =
    &[include_str!("../migrations/1.sql"), include_str!("../migrations/2.sql")];

pub(crate) fn open(path: &Path) -> Result<Connection> {
    open_database(path, MIGRATIONS)
}

/// Opens a database of the data folder, and runs the migrations that it lacks.
pub fn open_database(path: &Path, migrations: &[&str]) -> Result<Connection> {
    migrate(path, migrations).map_err(naming(path.file_name().unwrap_or_default().display()))
}

fn migrate(path: &Path, migrations: &[&str]) -> Result<Connection> {
    let mut connection = Connection::open(path).map_err(failure)?;
    // One process owns the data folder, so SQLite need not lock for each statement.
    connection.pragma_update(None, "locking_mode", "EXCLUSIVE").map_err(failure)?;
    let version: usize =
        connection.pragma_query_value(None, "user_version", |row| row.get(0)).map_err(failure)?;
    let Some(missing) = migrations.get(version..) else {
        bail!(
            Unavailable,
            "The data folder was written by a newer Deskgate (format {version}). Update Deskgate."
        );
    };
    prepare(&mut connection, missing, migrations.len()).map_err(failure)?;
    Ok(connection)
}

fn prepare(connection: &mut Connection, missing: &[&str], version: usize) -> rusqlite::Result<()> {
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;
         PRAGMA secure_delete = FAST; PRAGMA cache_size = -1024;
         PRAGMA journal_size_limit = 8388608;",
    )?;
    connection.set_prepared_statement_cache_capacity(32);
    if missing.is_empty() {
        return Ok(());
    }
    let transaction = connection.transaction()?;
    missing.iter().try_for_each(|migration| transaction.execute_batch(migration))?;
    transaction.pragma_update(None, "user_version", version)?;
    transaction.commit()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    const FIRST: &str = "CREATE TABLE t (a); INSERT INTO t VALUES (1);";

    fn sum(path: &Path, migrations: &[&str]) -> Result<i64> {
        let connection = open_database(path, migrations)?;
        Ok(connection.query_row("SELECT sum(a) FROM t", [], |row| row.get(0)).unwrap())
    }

    #[test]
    fn migrations_run_once_and_whole() {
        let temp = tempfile::tempdir().unwrap();
        let path = temp.path().join("db");
        assert_eq!(sum(&path, &[FIRST]), Ok(1));
        assert!(sum(&path, &[FIRST, "INSERT INTO t VALUES (10); nonsense"]).is_err());
        for _ in 0..2 {
            assert_eq!(sum(&path, &[FIRST, "INSERT INTO t VALUES (100)"]), Ok(101));
        }
        assert!(sum(&path, &[FIRST]).unwrap_err().message.contains("newer Deskgate"));
    }

    #[test]
    fn a_project_of_the_first_format_is_kept() {
        let temp = tempfile::tempdir().unwrap();
        let path = temp.path().join("db");
        let insert =
            "INSERT INTO projects VALUES ('prj_1', 'app', '/app', 'edit', 'off', '[5432]')";
        open_database(&path, &MIGRATIONS[..1]).unwrap().execute(insert, []).unwrap();
        let read = open(&path)
            .unwrap()
            .query_row("SELECT * FROM projects", [], crate::config::project)
            .unwrap();
        let summary = format!(
            "{} {} {} {:?} {}",
            read.name, read.mode, read.commands, read.ports, read.language_servers
        );
        assert_eq!(summary, "app edit off [5432] auto");
    }

    #[test]
    fn a_damaged_database_is_kept() {
        let temp = tempfile::tempdir().unwrap();
        let path = temp.path().join("db");
        fs::write(&path, [7; 4096]).unwrap();
        assert!(open(&path).unwrap_err().message.contains("damaged"));
        assert_eq!(fs::read(&path).unwrap(), [7; 4096]);
    }
}
