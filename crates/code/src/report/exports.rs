//! The names that a change takes out of a script's export lists, and who still imports them.

use std::collections::BTreeSet;

use tree_sitter::Node;

use crate::{
    Language, View,
    facts::{Expr, OWN_EXPORTS},
    language::Family,
    resolve::Value,
    server::Spot,
    syntax,
    view::FileId,
};

const MOST_DROPPED: usize = 20;

impl View<'_> {
    pub(super) fn dropped_exports(&self, file: FileId, before: &str) -> Vec<String> {
        let dropped = || {
            let (path, facts) = (self.path(file), self.facts(file)?);
            let old = Lists::of(path, before).filter(|old| !old.names.is_empty())?;
            // A name can have moved into something that cannot be read, or to its own declaration.
            let new = Lists::of(path, &self.source(file).text).unwrap_or_default();
            let is_gone = |name: &&String| {
                new.unread <= old.unread
                    && !facts.named(name).any(|(_, own)| own.is_public && own.parent.is_none())
            };
            Some(
                old.names
                    .difference(&new.names)
                    .filter(is_gone)
                    .take(MOST_DROPPED)
                    .cloned()
                    .collect(),
            )
        };
        dropped().unwrap_or_default()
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

/// What a file exports as `export { a, b as c }` or `module.exports = { a, c: b }`.
#[derive(Default)]
struct Lists {
    names: BTreeSet<String>,
    /// How often it exports names that it does not spell out.
    unread: usize,
}

impl Lists {
    fn of(path: &str, text: &str) -> Option<Self> {
        let language = Language::of(path).filter(|language| language.family == Family::Script)?;
        let signs = [OWN_EXPORTS, "export {", "export{", "export type {", "export *"];
        signs.iter().find(|sign| text.contains(**sign))?;
        syntax::parse(language, text, |root| {
            let mut lists = Self::default();
            root.named_children(&mut root.walk())
                .for_each(|statement| _ = lists.take(statement, text));
            lists
        })
    }

    fn take(&mut self, statement: Node<'_>, text: &str) -> Option<()> {
        let first = statement.named_child(0)?;
        let list = match (statement.kind(), first.kind()) {
            ("export_statement", "export_clause" | "string") => first,
            (_, "assignment_expression")
                if &text[first.child_by_field_name("left")?.byte_range()] == OWN_EXPORTS =>
            {
                first.child_by_field_name("right")?
            }
            _ => return None,
        };
        if !matches!(list.kind(), "export_clause" | "object") {
            self.unread += 1;
            return None;
        }
        for entry in list.named_children(&mut list.walk()).filter(|entry| !entry.is_extra()) {
            let name =
                ["alias", "key", "name"].iter().find_map(|field| entry.child_by_field_name(field));
            match entry.kind() {
                "spread_element" => self.unread += 1,
                _ => {
                    _ = self.names.insert(
                        text[name.unwrap_or(entry).byte_range()]
                            .trim_matches(['"', '\''])
                            .to_owned(),
                    )
                }
            }
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_gives_the_names_that_others_see() {
        let read = |text| {
            Lists::of("a.ts", text).map(|own| (Vec::from_iter(own.names).join(" "), own.unread))
        };
        assert_eq!(
            read("export{ a, x as b, // f()\n type C } from './m';"),
            Some(("C a b".into(), 0))
        );
        assert_eq!(
            read("module.exports = { a: [x, y], 'b': 1, c() {}, ...rest };"),
            Some(("a b c".into(), 1))
        );
        assert_eq!(read("export * from './m';"), Some((String::new(), 1)));
        assert_eq!(read("import { a } from './m';"), None);
    }
}
