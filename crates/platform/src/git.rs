//! libgit2's settings for the whole process.

use std::{path::Path, sync::Once};

use git2::{Error, ObjectType, Repository, opts};

/// By default it caches no tree of over a hundred entries, and so reads one again for each path in it.
const LARGEST_TREE: usize = 8 << 20;
const CACHE_BYTES: isize = 24 << 20;

/// Has to come before any repository is opened.
#[expect(unsafe_code)]
pub fn tune_git() {
    static TUNED: Once = Once::new();
    TUNED.call_once(|| {
        // SAFETY: only an open repository's cache reads these, and each is opened after this.
        _ = unsafe { opts::set_cache_object_limit(ObjectType::Tree, LARGEST_TREE) };
        // SAFETY: as above.
        _ = unsafe { opts::set_cache_max_size(CACHE_BYTES) };
    });
}

pub fn open_repository(top: &Path) -> Result<Repository, Error> {
    tune_git();
    Repository::open(top)
}
