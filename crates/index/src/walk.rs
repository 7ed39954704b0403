//! Lists a folder's entries, less what ignore files exclude.

use std::cmp::Ordering;

use deskgate_files::{Place, Root};
use ignore::{DirEntry, WalkBuilder, WalkState};
use parking_lot::Mutex;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Relative to the root.
    pub path: String,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
    Link,
}

/// The entries at or below `start`, in [`path_order`]. Links are listed and never followed.
/// `start` itself is walked even if it is ignored, since the caller asked for it by name.
pub fn walk(root: &Root, start: &str, depth: Option<usize>) -> Vec<Entry> {
    let in_repository = root.path().ancestors().any(|folder| folder.join(".git").exists());
    let hidden = root.hidden().to_owned();
    let mut builder = WalkBuilder::new(root.absolute(&Place::Inside(start.to_owned())));
    builder
        .hidden(false)
        .max_depth(depth)
        // A plain folder's .gitignore counts too.
        .require_git(in_repository)
        .parents(in_repository || !start.is_empty())
        .filter_entry(move |entry| entry.file_name() != ".git" && entry.path() != hidden);
    let convert = |found: Result<DirEntry, ignore::Error>| {
        let found = found.ok()?;
        let kind = match found.file_type()? {
            kind if kind.is_dir() && found.depth() > 0 => Kind::Folder,
            kind if kind.is_file() => Kind::File,
            kind if kind.is_symlink() => Kind::Link,
            _ => return None,
        };
        Some(Entry { path: root.relative(found.path())?, kind })
    };
    // Starting threads takes longer than walking a small tree.
    let mut entries: Vec<_> = builder.build().filter_map(convert).take(SMALL_TREE).collect();
    if entries.len() == SMALL_TREE {
        let all = Mutex::new(Vec::new());
        builder.build_parallel().run(|| {
            Box::new(|found| {
                let entry = convert(found);
                all.lock().extend(entry);
                WalkState::Continue
            })
        });
        entries = all.into_inner();
    }
    entries.sort_unstable_by(|a, b| path_order(&a.path, &b.path));
    entries
}

const SMALL_TREE: usize = 500;

/// Orders paths by name at each level, so that a folder's contents follow it directly.
pub fn path_order(a: &str, b: &str) -> Ordering {
    let rank = |byte: u8| if byte == b'/' { 0 } else { byte };
    a.bytes().map(rank).cmp(b.bytes().map(rank))
}
