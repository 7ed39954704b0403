//! Globs as a client writes them.

use deskgate_api::{Result, error};
use globset::{GlobBuilder, GlobMatcher};

/// A glob with no `/` matches a name at any depth. One that starts with `!` excludes.
pub struct Filter {
    glob: Option<GlobMatcher>,
    excludes: bool,
    /// The folder being looked at. A glob may be relative to it, or to the project.
    start: String,
}

impl Filter {
    pub fn new(glob: Option<&str>, start: &str) -> Result<Self> {
        let glob = glob.filter(|glob| !glob.is_empty());
        let excludes = glob.is_some_and(|glob| glob.starts_with('!'));
        let compile = |text: &str| {
            let bare = text.trim_start_matches('!').trim_start_matches("./").trim_end_matches('/');
            let anywhere = if bare.contains('/') { "" } else { "**/" };
            let pattern = format!("{anywhere}{}", bare.trim_start_matches('/'));
            let built =
                GlobBuilder::new(&pattern).literal_separator(true).build().map_err(|error| {
                    error!(
                        InvalidArgument,
                        "glob {text:?}: {}. Try one like src/**/*.rs.",
                        error.kind()
                    )
                })?;
            Ok(built.compile_matcher())
        };
        Ok(Self { glob: glob.map(compile).transpose()?, excludes, start: format!("{start}/") })
    }

    pub fn admits(&self, path: &str) -> bool {
        let Some(glob) = &self.glob else { return true };
        let matches = |path: &str| {
            glob.is_match(path)
                || path.strip_prefix(&self.start).is_some_and(|path| glob.is_match(path))
        };
        if !self.excludes {
            return matches(path);
        }
        // Excluding a folder excludes what is in it.
        !matches(path) && !path.match_indices('/').any(|(end, _)| matches(&path[..end]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
            ("!tests", "", true),
        ] {
            assert_eq!(
                Filter::new(Some(glob), start).unwrap().admits("src/deep/a.rs"),
                expected,
                "{glob}"
            );
        }
    }
}
