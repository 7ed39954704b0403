//! Globs as a client writes them.

use deskgate_api::{Result, error};
use globset::{GlobBuilder, GlobMatcher};

/// A glob with no `/` matches a name at any depth. One that starts with `!` excludes.
pub struct Filter {
    glob: Option<GlobMatcher>,
    excludes: bool,
    /// Whether it ends in a wildcard, and so picks entries by name and depth.
    wild: bool,
    /// The folder being looked at. A glob may be relative to it, or to the project.
    start: String,
}

impl Filter {
    pub fn new(glob: Option<&str>, start: &str) -> Result<Self> {
        let glob = glob.filter(|glob| !glob.is_empty());
        let excludes = glob.is_some_and(|glob| glob.starts_with('!'));
        let compile = |text: &str| {
            let bare = text.trim_start_matches('!').trim_start_matches("./").trim_end_matches('/');
            let bare = &if bare.contains(',') && !bare.contains('{') {
                format!("{{{}}}", bare.replace(", ", ","))
            } else {
                bare.to_owned()
            };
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
        Ok(Self {
            glob: glob.map(compile).transpose()?,
            excludes,
            wild: !excludes && glob.is_some_and(|glob| glob.ends_with('*')),
            start: format!("{start}/"),
        })
    }

    pub fn admits(&self, path: &str) -> bool {
        let Some(glob) = &self.glob else { return true };
        let matches = |path: &str| {
            glob.is_match(path)
                || path.strip_prefix(&self.start).is_some_and(|path| glob.is_match(path))
        };
        // A folder's name stands for all that is in it.
        let covered = matches(path)
            || path.match_indices('/').any(|(end, _)| !self.wild && matches(&path[..end]));
        covered != self.excludes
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
            ("src/", "", true),
            ("src/*", "", false),
            ("*.py, *.rs", "", true),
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
