//! The files and folders that move when a module is renamed.

use deskgate_api::{Result, bail, error};
use serde_json::Value;

use super::path_of;
use crate::{View, facts::Kind, language::Family, modules::name_of, view::Def};

impl View<'_> {
    /// The old and new path of each of a server's `rename` operations that is due.
    pub(super) fn moves(
        &self,
        operations: &[&Value],
        def: Option<&Def>,
        name: &str,
    ) -> Result<Vec<(String, String)>> {
        let inside = |uri| self.root.relative(&path_of(uri)?);
        let moves = operations.iter().map(|own| inside(&own["oldUri"]).zip(inside(&own["newUri"])));
        let mut moves: Vec<_> = moves.collect::<Option<_>>().ok_or_else(|| {
            error!(Refused, "Nothing was renamed, because a file outside the project would move.")
        })?;
        // A file of another name is found by a `#[path]`, which stays as it is.
        moves.retain(|(from, _)| name_of(from).split('.').next() == Some(name));
        let spellings = moves.iter().map(|(_, to)| to.trim_suffix(".rs"));
        let mut spellings = spellings.flat_map(|to| [format!("{to}.rs"), format!("{to}/mod.rs")]);
        if let Some(taken) = spellings.find(|path| self.any_file(path).is_some()) {
            bail!(Exists, "Nothing was renamed, because {taken} exists. Choose another name.");
        }
        if def.is_some_and(|def| self.has_folder_and_no_file(def)) {
            bail!(
                Unavailable,
                "Nothing was renamed, because the folder of {name} would stay behind. Use code_references, file_move and file_patch."
            );
        }
        Ok(moves)
    }

    /// As Rust's `mod outer { mod inner; }`.
    fn has_folder_and_no_file(&self, def: &Def) -> bool {
        let (source, facts) = (self.source(def.file), &def.facts);
        let mut inner =
            facts.all().filter(|(id, _)| facts.outward(Some(*id)).skip(1).any(|own| own == def.id));
        self.family(def.file) == Family::Rust
            && def.kind == Kind::Module
            && inner.any(|(_, own)| {
                own.kind == Kind::Module && source.get(own.span.clone()).ends_with(';')
            })
    }
}
