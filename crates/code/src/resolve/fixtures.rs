//! The fixture that pytest gives to a test's parameter.

use deskgate_index::within;

use super::Meaning;
use crate::{
    View,
    facts::Kind,
    modules::{folder_of, name_of},
    view::{Def, FileId},
};

impl View<'_> {
    /// The test's own file comes first, and then the nearest `conftest.py` above it.
    pub(super) fn fixture(&self, file: FileId, name: &str) -> Meaning {
        let is_in_sight = |def: &&Def| {
            let path = self.path(def.file);
            def.kind == Kind::Function
                && (def.file == file
                    || name_of(path) == "conftest.py"
                        && within(self.path(file), folder_of(path)).is_some())
                && self.source(def.file).attributes(def).contains("fixture")
        };
        let all = self.declarations(name);
        let nearest = all
            .iter()
            .filter(is_in_sight)
            .max_by_key(|def| (def.file == file, self.path(def.file).len()));
        nearest.map_or(Meaning::Outside, |def| Meaning::Symbols([def.clone()].into()))
    }
}
