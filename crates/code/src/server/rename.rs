//! The edits that rename a symbol. Only a language server is sure enough of them.

use std::{collections::BTreeSet, ops::Range};

use deskgate_api::{Result, bail, error, visible_line};
use serde_json::{Value, json};

use super::{Spot, ask::MOST_SHOWN};
use crate::{
    Target, View,
    facts::Kind,
    language::Family,
    view::{Def, FileId, whole_words},
};

pub struct Renaming {
    pub server: String,
    pub old_name: String,
    /// Each file's path, its text as the server saw it, its new text, and how many places differ.
    pub files: Vec<(String, String, String, usize)>,
    /// The old and new path of each file or folder that is named after it.
    pub moves: Vec<(String, String)>,
    /// Places that still have the old name, such as code for another system or an export.
    pub left_alone: Vec<String>,
    /// Where a comment, string or macro of a changed file has the old name, written as code.
    pub mentions: Vec<String>,
}

impl View<'_> {
    pub fn rename(&self, target: &Target, new_name: &str) -> Result<Renaming> {
        let (mut found, ..) = self.find_exactly(target)?;
        // In `const { name } = user`, it is the variable that is pointed at.
        let variable = found.spot.and_then(|Spot { file, at }| {
            let facts = self.with_locals(file)?;
            let own = Def { file, id: facts.symbol_at(at)?, facts };
            matches!(own.kind, Kind::Local | Kind::Variable).then_some(own)
        });
        if let Some(own) = variable.filter(|own| self.family(own.file) == Family::Script) {
            found.defs = vec![own];
        }
        // From a use of an import, a server renames only the importer's own name for it.
        let Some(spot) = found.defs.first().map(Def::spot).or(found.spot) else {
            return Err(self.unknown(&found.asked));
        };
        self.check_new_name(spot.file, found.defs.first(), new_name)?;
        if found.spot.is_none() && !found.namesakes.is_empty() {
            let all = found.defs.iter().take(1).chain(&found.namesakes).take(10);
            let all: Vec<_> = all.map(|def| self.heading(def)).collect();
            bail!(
                Ambiguous,
                "Several things are called {}: {}. Qualify symbol, or give path and line.",
                found.name,
                all.join("; ")
            );
        }
        let answer = self.asking(spot.file, true, |asking| {
            if !asking.show_mentions(spot.file, &found.name)? {
                return Err(format!("would have to load more than {MOST_SHOWN} packages"));
            }
            Ok((
                asking.server.name.clone(),
                asking.about("rename", spot, json!({"newName": new_name}))?,
            ))
        });
        let (server, reply) = answer.map_err(|reason| {
            error!(Unavailable, "Nothing was renamed, because only a language server is exact enough: {}. Try again once that has changed, or use code_references and file_patch.", reason.trim_end_matches('.'))
        })?;

        let beyond = || {
            error!(
                Refused,
                "Nothing was renamed, because {server} would also change a file that is ignored or outside the project."
            )
        };
        let changes = reply["documentChanges"].as_array().into_iter().flatten();
        let (moves, listed): (Vec<_>, Vec<_>) =
            changes.partition(|change| change["kind"] == "rename");
        let moves = self.moves(&moves, found.defs.first(), &found.name)?;
        let listed = listed
            .into_iter()
            .map(|change| (change["textDocument"]["uri"].clone(), &change["edits"]));
        let keyed = reply["changes"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(uri, edits)| (uri.as_str().into(), edits));
        let mut edits = Vec::new();
        for (uri, list) in listed.chain(keyed) {
            let file = self.file_of(&uri).ok_or_else(beyond)?;
            for edit in list.as_array().into_iter().flatten() {
                let edit = self.edit(file, edit, &found.name);
                edits.push((file, edit.ok_or_else(|| error!(Stale, "Nothing was renamed, because {server} saw another text in {}. Try again.", self.path(file)))?));
            }
        }
        if edits.is_empty() {
            bail!(
                NoMatch,
                "{server} finds nothing to rename there. Point at a name that the project declares."
            );
        }
        edits.sort_by_key(|(file, (span, _))| (*file, span.start, span.end));
        edits.dedup();
        let is_touched = |file, at| {
            let begun = edits.partition_point(|(own, (span, _))| (*own, span.start) <= (file, at));
            edits[..begun].last().is_some_and(|(own, (span, _))| *own == file && at <= span.end)
        };
        let uses = self.references(&found.defs, usize::MAX).found.into_iter().map(|used| used.spot);
        // A server can rename a call through another type, and miss that type's method.
        let meant = edits.chunk_by(|a, b| a.0 == b.0).flat_map(|edits| {
            let file = edits[0].0;
            let Some(facts) = self.facts(file) else { return Vec::new() };
            let renamed = facts.uses_of(&found.name).filter(|used| is_touched(file, used.at));
            let meant = renamed.filter_map(|used| {
                self.meaning(file, &facts, used.expr).defs().first().map(Def::spot)
            });
            meant.collect()
        });
        let members = found.defs.iter().filter(|def| !def.kind.is_type());
        let implementations =
            members.flat_map(|def| self.implementations(def)).map(|def| def.spot());
        let left = found
            .defs
            .iter()
            .map(Def::spot)
            .chain(implementations)
            .chain(uses)
            .chain(meant)
            .filter(|spot| {
                !is_touched(spot.file, spot.at)
                    && self.source(spot.file).word(spot.at).1 == found.name
            });
        let unread = self
            .unparsed_with(&found.name)
            .into_iter()
            .chain(self.components_with(self.family(spot.file), &found.name))
            .filter(|file| edits.iter().all(|(own, _)| own != file));
        let kept = edits
            .iter()
            .filter(|(_, (_, text))| text.contains(" as "))
            .map(|(file, (span, _))| Spot { file: *file, at: span.start });
        let left_alone = BTreeSet::from_iter(left.chain(kept))
            .into_iter()
            .map(|spot| self.location(spot))
            .chain(unread.map(|file| visible_line(self.path(file))))
            .collect();

        let (mut files, mut mentions) = (Vec::new(), Vec::new());
        for edits in edits.chunk_by(|a, b| a.0 == b.0) {
            let (path, source) = (self.path(edits[0].0), self.source(edits[0].0));
            let places: Vec<_> = edits.iter().map(|(_, (span, _))| span.start).collect();
            self.check_scopes(edits[0].0, &places, found.defs.first(), new_name)?;
            if found.defs.first().is_none_or(|def| def.kind != Kind::Local) {
                let all = self.in_prose(edits[0].0, &found.name).into_iter();
                let left = all.filter(|spot| !is_touched(spot.file, spot.at));
                mentions.extend(left.map(|spot| self.location(spot)));
            }
            let (mut after, mut done) = (String::new(), 0);
            for (_, (span, text)) in edits {
                if span.start < done {
                    bail!(
                        Conflict,
                        "Nothing was renamed, because the edits of {server} overlap in {path}. Use file_patch."
                    );
                }
                after.extend([source.get(done..span.start), text]);
                done = span.end;
            }
            files.push((
                path.to_owned(),
                source.text.clone(),
                after + &source.text[done as usize..],
                edits.len(),
            ));
        }
        mentions.dedup();
        Ok(Renaming { server, old_name: found.name, files, moves, left_alone, mentions })
    }

    /// Where `name` looks like code, in a comment, a string or the body of a macro.
    fn in_prose(&self, file: FileId, name: &str) -> Vec<Spot> {
        let (source, facts) = (self.source(file), self.with_locals(file));
        let is_code = |at: &usize| {
            let (before, after) = (&source.text[..*at], &source.text[at + name.len()..]);
            let quotes = ['`', '"', '\''];
            before.ends_with('.')
                || before.ends_with("::")
                || after.starts_with(['(', '/'])
                || after.starts_with(".rs")
                || before.ends_with('{') && after.starts_with(['}', ':'])
                || before.ends_with(quotes) && after.starts_with(quotes)
        };
        let is_text = |at: &u32| {
            facts.as_ref().is_some_and(|own| {
                let in_macro =
                    own.enclosing(*at).is_some_and(|id| own.symbol(id).kind == Kind::Macro);
                own.symbol_at(*at).is_none() && (in_macro || own.use_at(*at).is_none())
            })
        };
        let places = whole_words(&source.text, name).filter(is_code).map(|at| at as u32);
        places.filter(is_text).map(|at| Spot { file, at }).collect()
    }

    /// `None` unless it inserts, or replaces text that has the old name.
    fn edit<'e>(
        &self,
        file: FileId,
        edit: &'e Value,
        old_name: &str,
    ) -> Option<(Range<u32>, &'e str)> {
        let source = self.source(file);
        let offset = |end: &str| {
            let position = &edit["range"][end];
            source.offset(
                position["line"].as_u64()?.try_into().ok()?,
                position["character"].as_u64()? as usize,
            )
        };
        let span = offset("start")?..offset("end")?;
        let is_fitting = !source.text.is_empty()
            && (edit["range"]["start"] == edit["range"]["end"]
                || source.get(span.clone()).contains(old_name));
        is_fitting.then_some((span, edit["newText"].as_str()?))
    }
}
