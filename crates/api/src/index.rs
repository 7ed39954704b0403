//! How much of a project's code is indexed.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::count;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IndexState {
    /// All that are listed and searched, in any language.
    pub files: usize,
    /// Those with a grammar, the commonest first.
    pub languages: Vec<LanguageCoverage>,
    pub is_building: bool,
    /// A line about each language server that suits the project.
    pub servers: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LanguageCoverage {
    pub name: String,
    pub files: usize,
    pub indexed: usize,
    /// Files that are too large or minified.
    pub left_out: usize,
    /// Names, each counted once for each file that declares it.
    pub symbols: usize,
}

impl IndexState {
    /// How many source files are done, of how many.
    pub fn progress(&self) -> (usize, usize) {
        let sum = |part: fn(&LanguageCoverage) -> usize| self.languages.iter().map(part).sum();
        (sum(|own| own.indexed + own.left_out), sum(|own| own.files))
    }
}

impl fmt::Display for IndexState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (done, all) = self.progress();
        let stage = if done == all {
            "complete"
        } else if self.is_building {
            "being built"
        } else {
            "built when it is needed"
        };
        let others = count(self.files - all, "other file");
        write!(
            f,
            "Index: {stage}, {done} of {}; {others} with text search only",
            count(all, "source file")
        )?;
        for LanguageCoverage { name, files, symbols, left_out, .. } in &self.languages {
            write!(f, "\n{name}: {}", count(*files, "file"))?;
            if done == all {
                write!(f, ", {}", count(*symbols, "symbol"))?;
            }
            if *left_out > 0 {
                write!(f, ", {left_out} too large or minified")?;
            }
        }
        self.servers.iter().try_for_each(|server| write!(f, "\n{server}"))
    }
}
