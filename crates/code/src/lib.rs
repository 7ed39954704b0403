//! A project's symbols and how they use each other.
//!
//! A file becomes [`facts`] by its language's query. A [`View`] resolves names across those, asks a
//! language server where one runs, and writes the answers.

mod extract;
mod facts;
mod index;
mod language;
mod modules;
mod references;
mod report;
mod resolve;
mod server;
mod source;
mod syntax;
mod target;
mod view;

pub use index::CodeIndex;
pub use language::{Language, is_test};
pub use report::{Direction, Impact, Relation, Revised};
pub use server::{News, Renaming, Server, Servers};
pub use syntax::introduced_error;
pub use target::Target;
pub use view::View;
