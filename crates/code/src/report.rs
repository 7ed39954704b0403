//! The answers, as text for a model. Each ends with a line that says how sure it is.

mod changes;
mod context;
mod definition;
mod diagnostics;
mod exports;
mod hierarchy;
mod impact;
mod outline;
mod overview;
mod symbols;
mod textual;
mod uses;

use std::fmt::Write;

pub use changes::Revised;
use deskgate_api::visible_line;
pub use hierarchy::{Direction, Relation};
pub use impact::Impact;

use crate::{View, facts::Kind, server::Spot, target::Found, view::Def};

const NAMESAKES_SHOWN: usize = 12;

pub(crate) enum Precision {
    /// From the language server of this name.
    Exact(String),
    Structural,
    Textual,
}

impl View<'_> {
    fn labelled(&self, mut text: String, precision: Precision) -> String {
        text += &match &precision {
            Precision::Exact(server) => format!("\n[exact, from {server}"),
            Precision::Structural => "\n[structural".to_owned(),
            Precision::Textual => "\n[textual".to_owned(),
        };
        if self.was_cut() {
            self.note(
                "time ran out before every file was read, so ask again once the index is built"
                    .to_owned(),
            );
        }
        let mut unparsed = self
            .files()
            .filter(|(_, row)| row.value.as_ref().is_some_and(|summary| !summary.is_parsed()));
        if let Some((_, first)) =
            unparsed.next().filter(|_| !matches!(precision, Precision::Textual))
        {
            let files = match unparsed.count() {
                0 => format!("{} is", visible_line(&first.path)),
                more => format!("{} files are", more + 1),
            };
            self.note(format!("not parsed: {files} too large or minified"));
        }
        self.notes.take().iter().for_each(|note| _ = write!(text, "; {note}"));
        text + "]"
    }

    /// Such as `method Cart.total at src/cart.py:12-20`.
    pub(crate) fn heading(&self, def: &Def) -> String {
        let is_method = def.kind == Kind::Function
            && (def.owner != crate::facts::UNKNOWN
                || def.parent().is_some_and(|parent| parent.kind.holds_members()));
        let kind = if is_method { "method".to_owned() } else { def.kind.to_string() };
        format!(
            "{kind} {} at {}:{}",
            def.qualified(),
            visible_line(self.path(def.file)),
            lines(def)
        )
    }

    pub(crate) fn location(&self, spot: Spot) -> String {
        format!(
            "{}:{}",
            visible_line(self.path(spot.file)),
            self.source(spot.file).line_of(spot.at)
        )
    }

    fn signature(&self, def: &Def) -> String {
        self.source(def.file).signature(def)
    }

    /// The other things that a name may have meant.
    fn namesakes(&self, found: &Found) -> String {
        let title = if found.is_guess {
            "It may also be"
        } else {
            "Also called so (qualify symbol, or give path)"
        };
        section(title, found.namesakes.iter(), NAMESAKES_SHOWN, |def| self.heading(def))
    }

    /// The declaration that holds a place.
    fn around(&self, spot: Spot) -> Option<Def> {
        let facts = self.facts(spot.file)?;
        Some(Def { file: spot.file, id: facts.enclosing(spot.at)?, facts })
    }
}

fn lines(symbol: &crate::facts::Symbol) -> String {
    match symbol.last_line > symbol.line {
        true => format!("{}-{}", symbol.line, symbol.last_line),
        false => symbol.line.to_string(),
    }
}

/// A titled list, with a count of what is past `most`. It is empty with no items.
fn section<T>(
    title: &str,
    items: impl ExactSizeIterator<Item = T>,
    most: usize,
    line: impl Fn(T) -> String,
) -> String {
    let more = items.len().saturating_sub(most);
    let mut lines: Vec<_> = items.take(most).map(line).collect();
    lines.extend((more > 0).then(|| format!("and {more} more")));
    if lines.is_empty() { String::new() } else { format!("\n{title}:\n  {}", lines.join("\n  ")) }
}

/// As [`section`], on one line.
pub(crate) fn listed(title: &str, items: &[impl AsRef<str>], most: usize) -> String {
    let shown: Vec<_> = items
        .iter()
        .take(most)
        .map(|item| visible_line(&deskgate_api::shorten(item.as_ref(), 120)))
        .collect();
    let more = if items.len() > most {
        format!(" and {} more", items.len() - most)
    } else {
        String::new()
    };
    if items.is_empty() { String::new() } else { format!("\n{title}: {}{more}", shown.join(", ")) }
}
