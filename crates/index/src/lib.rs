//! A project's files as its ignore rules leave them, and text search over them.

mod filter;
mod search;
mod walk;

pub use filter::Filter;
pub use search::{Cursor, FileHits, Found, Line, Query, search};
pub use walk::{Entry, Kind, path_order, walk};
