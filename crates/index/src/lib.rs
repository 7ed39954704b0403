//! A project's files as its ignore rules leave them, kept current, and text search over them.

mod filter;
mod folder;
mod list;
mod pattern;
mod reader;
mod rules;
mod scan;
mod search;
mod sketch;
mod table;
#[cfg_attr(target_os = "linux", path = "watch/inotify.rs")]
#[cfg_attr(not(target_os = "linux"), path = "watch/notify.rs")]
mod watch;

pub use filter::Filter;
pub use list::{Dirty, FileList, Listing, modified};
pub use reader::Reader;
pub use scan::{Contents, Entry, Kind, path_order, walk, within};
pub use search::{Cursor, FileHits, Found, Line, Query, search};
pub use sketch::{Sketch, sketch_in_background};
pub use table::{Derived, Row, Rows, Table};
