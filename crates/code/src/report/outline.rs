//! What a file declares. A long outline is a map, with names in place of signatures.

use std::fmt::Write;

use deskgate_api::{Result, bail, count, limits::PAGE_BYTES, shorten, visible_line};

use super::{Precision, lines, listed};
use crate::{
    View,
    facts::{Facts, Id, Kind, Symbol},
};

const MOST_SIGNATURES: usize = 80;
const MOST_WITH_FIELDS: usize = 300;
/// How many symbols one name of a map may stand for.
const MOST_HIDDEN: usize = 10;

struct Item<'f> {
    id: Id,
    symbol: &'f Symbol,
    /// `None` if it has a line with its signature. Names of one group share a line.
    group: Option<(Option<Id>, bool)>,
}

impl View<'_> {
    pub fn outline(&self, path: &str, wants_signatures: bool) -> Result<String> {
        let file = self.named_file(path)?;
        let Some(facts) = self.facts(file) else {
            bail!(
                InvalidArgument,
                "{path} is not parsed: its language has no grammar, or it is minified, too intricate or over 2 MiB. Use file_read or text_search."
            );
        };
        let (source, mut items) = (self.source(file), declared(&facts));
        let is_map = items.len() > MOST_SIGNATURES && !wants_signatures;
        let imports: Vec<_> =
            self.imports(file).into_iter().map(|other| self.path(other)).collect();
        let imports = listed("Imports", &imports, if is_map { 3 } else { 15 });
        let mut text = format!("{}, {}{imports}", visible_line(path), count(items.len(), "symbol"));
        if is_map {
            make_map(&mut items);
            self.note("outer names and first lines only; set signatures for more".to_owned());
        }
        if items.len() > MOST_WITH_FIELDS {
            items.retain(|item| !matches!(item.symbol.kind, Kind::Field | Kind::Variant));
            self.note("left out: fields".to_owned());
        }
        let mut last_group = None;
        for Item { id, symbol, group } in items {
            if text.len() > PAGE_BYTES {
                self.note(format!("cut at line {}, so give query too", symbol.line));
                break;
            }
            let indent = " ".repeat((facts.outward(Some(id)).count() - 1).min(20));
            let (line, name) = (symbol.line, facts.name(symbol.name));
            _ = match group {
                None => write!(
                    text,
                    "\n{indent}{} {}",
                    lines(symbol),
                    shorten(&source.signature(symbol), 160)
                ),
                Some(_) if group == last_group => write!(text, ", {line} {name}"),
                Some(_) => write!(text, "\n{indent}{line} {name}"),
            };
            last_group = group;
        }
        Ok(self.labelled(text, Precision::Structural))
    }
}

fn declared(facts: &Facts) -> Vec<Item<'_>> {
    let is_shown = |symbol: &Symbol| {
        let is_in_function =
            symbol.parent.is_some_and(|parent| facts.symbol(parent).kind == Kind::Function);
        (symbol.kind.is_declared() || symbol.kind == Kind::Extension)
            && !(is_in_function && symbol.kind == Kind::Field)
    };
    let shown = facts.all().filter(|(_, symbol)| is_shown(symbol));
    let mut items: Vec<_> = shown.map(|(id, symbol)| Item { id, symbol, group: None }).collect();
    items.dedup_by(|next, first| {
        next.symbol.line == first.symbol.line
            && matches!(next.symbol.kind, Kind::Field | Kind::Variant | Kind::Variable)
    });
    items
}

/// Leaves a line of its own to what holds others, and drops what is inside the rest.
fn make_map(items: &mut Vec<Item<'_>>) {
    let starts: Vec<_> = items.iter().map(|item| item.symbol.at).collect();
    let before = |at| starts.partition_point(|start| *start < at);
    let (mut named, mut holder_end) = (0..0, 0);
    items.retain_mut(|Item { symbol, group, .. }| {
        // Two names of one declaration stand side by side.
        if named.contains(&symbol.at) && named != symbol.span {
            return false;
        }
        let holds_many = before(symbol.span.end) > before(symbol.at) + MOST_HIDDEN;
        if holds_many || symbol.kind.holds_members() || symbol.kind == Kind::Module {
            holder_end = symbol.span.end;
        } else {
            (named, *group) = (symbol.span.clone(), Some((symbol.parent, symbol.at < holder_end)));
        }
        true
    });
}
