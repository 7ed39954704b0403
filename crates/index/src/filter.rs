//! Globs as a client writes them.

use deskgate_api::{Result, bail, error};
use globset::{GlobBuilder, GlobSet};

use crate::{scan::split_name, within};

const LONGEST: usize = 2000;

/// Globs with commas between. One with no `/` matches a name at any depth, and one that starts with
/// `!` excludes.
pub struct Filter {
    wanted: Vec<Glob>,
    unwanted: Vec<Glob>,
    /// The folder being looked at. A glob may be relative to it, or to the project.
    start: String,
}

struct Glob {
    /// A set, since that needs no regex for the usual forms.
    set: GlobSet,
    /// Whether it picks entries by name and depth, and so takes in no folder's contents.
    is_shallow: bool,
    /// The last path's folder, and whether the glob names that or one above it.
    last_folder: (String, bool),
}

impl Filter {
    pub fn new(globs: Option<&str>, start: &str) -> Result<Self> {
        if globs.is_some_and(|globs| globs.len() > LONGEST) {
            bail!(TooLarge, "glob is over {LONGEST} bytes. Give fewer, or use path.");
        }
        let mut depth = 0;
        let parts = globs.unwrap_or_default().split(|letter| {
            depth += i32::from("{[".contains(letter)) - i32::from("}]".contains(letter));
            letter == ',' && depth == 0
        });
        let (unwanted, wanted): (Vec<_>, Vec<_>) = (parts.map(str::trim))
            .filter(|part| !part.is_empty())
            .partition(|part| part.starts_with('!'));
        let compile = |parts: Vec<_>| parts.into_iter().map(Glob::new).collect::<Result<_>>();
        Ok(Self { wanted: compile(wanted)?, unwanted: compile(unwanted)?, start: start.to_owned() })
    }

    /// It is quickest for paths in order.
    pub fn admits(&mut self, path: &str) -> bool {
        let covers = |glob: &mut Glob| glob.covers(path, &self.start);
        (self.wanted.is_empty() || self.wanted.iter_mut().any(covers))
            && !self.unwanted.iter_mut().any(covers)
    }
}

impl Glob {
    fn new(text: &str) -> Result<Self> {
        let bare = text.trim_start_matches('!').trim_start_matches("./").trim_end_matches('/');
        let anywhere = if bare.contains('/') { "" } else { "**/" };
        let pattern = format!("{anywhere}{}", bare.trim_start_matches('/'));
        let build = |pattern: &str| GlobBuilder::new(pattern).literal_separator(true).build();
        // Web frameworks name folders like `[id]`, so brackets also stand for themselves.
        let plain = (pattern.contains('[') && pattern.contains(']'))
            .then(|| build(&pattern.replace('[', "[[]")).ok())
            .flatten();
        let globs = match build(&pattern) {
            Err(error) if plain.is_none() => Err(error),
            glob => Ok(glob.into_iter().chain(plain)),
        };
        let set = globs.and_then(GlobSet::new).map_err(|error| {
            error!(InvalidArgument, "glob {text:?}: {}. Try one like src/**/*.rs.", error.kind())
        })?;
        let is_shallow = !text.starts_with('!') && text.ends_with('*');
        Ok(Self { set, is_shallow, last_folder: Default::default() })
    }

    fn covers(&mut self, path: &str, start: &str) -> bool {
        let matches = |path: &str| {
            let rest = within(path, start).filter(|rest| !rest.is_empty() && *rest != path);
            self.set.is_match(path) || rest.is_some_and(|rest| self.set.is_match(rest))
        };
        // A folder's name stands for all that is in it.
        let folder = split_name(path).0;
        if !self.is_shallow && folder != self.last_folder.0 {
            let is_named = path.match_indices('/').any(|(end, _)| matches(&path[..end]));
            self.last_folder = (folder.to_owned(), is_named);
        }
        self.last_folder.1 || matches(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn too_many_globs_are_refused() {
        assert!(Filter::new(Some(&"a,".repeat(LONGEST / 2)), "").is_ok());
        assert!(Filter::new(Some(&"a,".repeat(LONGEST / 2 + 1)), "").is_err());
    }

    #[test]
    fn a_named_folder_counts_only_for_what_is_in_it() {
        let mut filter = Filter::new(Some("tests"), "").unwrap();
        let paths = ["a", "tests/a", "tests/b", "tests/c/a", "z", "src/tests/a", "src/z"];
        let admitted = paths.map(|path| filter.admits(path));
        assert_eq!(admitted, [false, true, true, true, false, true, false]);
    }

    #[test]
    fn brackets_are_a_class_and_also_themselves() {
        let admits = |glob, path| Filter::new(Some(glob), "").unwrap().admits(path);
        assert!(admits("app/[id]/*.ts", "app/[id]/a.ts") && admits("app/[id]/*.ts", "app/d/a.ts"));
        assert!(admits("[user-id].ts", "app/[user-id].ts") && admits("[[...a]]", "[[...a]]/b"));
        assert!(!admits("app/[id]/*.ts", "app/id/a.ts") && !admits("![id]", "[id]/a.ts"));
    }

    #[test]
    fn globs_match_as_people_expect() {
        for (glob, start, expected) in [
            ("*.rs", "", true),
            ("*.{py,rs}", "", true),
            ("src/**/*.rs", "", true),
            ("src/*.rs", "", false),
            ("deep/*.rs", "src", true),
            ("!*.rs", "", false),
            ("!deep", "", false),
            ("src/", "", true),
            ("src/*", "", false),
            ("*.py, *.rs", "", true),
            ("!tests", "", true),
            ("*.rs,!tests", "", true),
            ("*.rs,!deep", "", false),
            ("lib/,src/", "", true),
            ("docs/*.md,*.rs", "", true),
            ("*.{py,md},*.rs", "", true),
            ("*.{py,md},*.go", "", false),
        ] {
            assert_eq!(
                Filter::new(Some(glob), start).unwrap().admits("src/deep/a.rs"),
                expected,
                "{glob}"
            );
        }
    }
}
