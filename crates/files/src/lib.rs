//! Reads and writes that are confined to a folder by its handle.
//!
//! A client's path is first resolved to a [`Place`], with every link followed, and that is what
//! policy judges. The place is then opened one name at a time from the folder's handle, following
//! no link at all. A link that is swapped in after the check makes the open fail.

mod base64_values;
mod change;
mod diff;
pub mod edit;
mod endings;
pub mod guard;
pub mod journal;
mod name;
pub mod page;
pub mod patch;
mod rights;
mod root;
pub mod text;
mod write;

pub use change::{Change, ChangeSet, Snapshot, State, moves, snapshot_in};
pub use diff::{Endings, diff};
pub use rights::Rights;
pub use root::{Located, Place, Root, is_absent, open_in};
