//! The names that a change takes out of a script's export lists, and who still imports them.

use std::{collections::BTreeSet, sync::LazyLock};

use regex::Regex;

use crate::{
    View,
    facts::{Expr, OWN_EXPORTS},
    language::Family,
    resolve::Value,
    server::Spot,
    view::FileId,
};

const MOST_DROPPED: usize = 20;

impl View<'_> {
    pub(super) fn dropped_exports<'b>(&self, file: FileId, before: &'b str) -> Vec<&'b str> {
        let (source, facts) = (self.source(file), self.facts(file));
        let Some(facts) = facts.filter(|_| self.family(file) == Family::Script) else {
            return Vec::new();
        };
        let now = listed(&source.text);
        // It can have moved to `export function`, `exports.name =` or a list that is too involved to read.
        let is_kept = |name: &&str| {
            now.contains(name)
                || facts.named(name).any(|(_, own)| own.is_public && own.parent.is_none())
                || now.is_empty()
                    && source.text.contains(OWN_EXPORTS)
                    && facts.named(name).next().is_some()
        };
        listed(before).into_iter().filter(|name| !is_kept(name)).take(MOST_DROPPED).collect()
    }

    /// The places in other files that take `name` from `file`.
    pub(super) fn imports_of(&self, file: FileId, name: &str) -> Vec<Spot> {
        let mut spots = Vec::new();
        for (other, facts) in self.load_all(&self.mentioning(name)) {
            let is_from_file = |expr| {
                let Expr::Member { of, .. } = facts.expr(expr) else { return false };
                // To the index, a CommonJS module exports all that it declares, also through another.
                self.meaning(other, &facts, expr)
                    .defs()
                    .iter()
                    .any(|def| def.file == file && def.parent.is_none())
                    || matches!(self.value(other, &facts, of), Value::Module(module) if module.files.contains(&file))
            };
            let uses = facts.uses_of(name).filter(|used| is_from_file(used.expr));
            spots.extend(uses.map(|used| Spot { file: other, at: used.at }));
        }
        spots
    }
}

/// The names in `export { a, b as c }` and `module.exports = { a, c: b }`.
fn listed(text: &str) -> BTreeSet<&str> {
    static PATTERNS: LazyLock<Option<[Regex; 2]>> = LazyLock::new(|| {
        let list =
            Regex::new(r"(?m)^(?:export (?:type )?|module\.exports *= *)\{([^{}()]*)\}").ok()?;
        let entry = Regex::new(
            r"//.*|/\*(?s:.*?)\*/|(?:type )?(?:[[:word:]$]+ as )?([[:word:]$]+)[^,/]*|\.[^,]*",
        )
        .ok()?;
        Some([list, entry])
    });
    let Some([list, entry]) = &*PATTERNS else { return BTreeSet::new() };
    let lists = list.captures_iter(text).filter_map(|found| found.get(1));
    let entries = lists.flat_map(|list| entry.captures_iter(list.as_str()));
    entries.filter_map(|found| Some(found.get(1)?.as_str())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_gives_the_names_that_others_see() {
        let names = |text| Vec::from_iter(listed(text));
        assert_eq!(names("export { a, x as b, // note\n type C } from './m';"), ["C", "a", "b"]);
        assert_eq!(names("module.exports = { a, /* note */ b: x, ...rest };"), ["a", "b"]);
        assert!(names("import { a } from './m';").is_empty());
    }
}
