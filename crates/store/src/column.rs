//! Conversions between columns and Rust values.

use std::str::FromStr;

use rusqlite::{Connection, Error, Params, Result, Row, types::Type};
use serde::{Serialize, de::DeserializeOwned};

pub fn all<T>(
    connection: &Connection,
    query: &str,
    params: impl Params,
    read: impl FnMut(&Row<'_>) -> Result<T>,
) -> Result<Vec<T>> {
    connection.prepare_cached(query)?.query_map(params, read)?.collect()
}

pub fn run(connection: &Connection, statement: &str, params: impl Params) -> Result<()> {
    connection.prepare_cached(statement)?.execute(params).map(drop)
}

pub fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::ToSqlConversionFailure(error.into()))
}

pub fn json<T: DeserializeOwned>(row: &Row<'_>, name: &str) -> Result<T> {
    serde_json::from_str(&row.get::<_, String>(name)?).map_err(unreadable)
}

/// Reads an enum by its variant's name.
pub(crate) fn named<T>(row: &Row<'_>, name: &str) -> Result<T>
where
    T: FromStr<Err: std::error::Error + Send + Sync + 'static>,
{
    row.get::<_, String>(name)?.parse().map_err(unreadable)
}

pub(crate) fn unreadable(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::FromSqlConversionFailure(0, Type::Text, error.into())
}
