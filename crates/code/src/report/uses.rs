//! The references to a symbol, by file and by the symbol that holds them.

use std::fmt::Write;

use deskgate_api::{Result, bail, count, limits::PAGE_BYTES, visible_line};

use super::Precision;
use crate::{
    Target, View,
    facts::{Expr, Facts, Kind, Use},
    references::{Reference, References},
    server::{Place, Spot},
    target::Found,
};

pub(super) const DOUBTFUL_SHOWN: usize = 6;

impl View<'_> {
    /// One page: `most` of them, after the first `skipped`.
    pub fn uses(&self, target: &Target, skipped: usize, most: usize) -> Result<String> {
        let (found, ..) = self.find_exactly(target)?;
        let (all, precision) = self.best_references(&found, skipped.saturating_add(most));
        if all.found.is_empty()
            && found.defs.is_empty()
            && matches!(precision, Precision::Structural)
        {
            return self.used_in_text(&found);
        }
        if skipped > 0 && skipped >= all.found.len() {
            bail!(Stale, "There are fewer references than that cursor skips. Leave it out.");
        }
        let page = all.found.get(skipped..).unwrap_or_default();
        let (body, shown) = self.grouped(&page[..page.len().min(most)], PAGE_BYTES - 4096);
        let is_cut = shown < page.len();
        let subject = found.defs.first().map_or_else(
            || format!("{}, which is no symbol of the project", found.asked),
            |def| self.heading(def),
        );
        let start = if skipped > 0 {
            "Next "
        } else if is_cut {
            "First "
        } else {
            ""
        };
        let mut text = format!("{start}{} to {subject}{body}", count(shown, "reference"));
        if is_cut {
            let more = if all.files_left > 0 {
                format!(", with {} to go", count(all.files_left, "file"))
            } else {
                format!(", with {} to go", page.len() - shown)
            };
            _ = write!(text, "\n[cut{more}: repeat with cursor=\"{}\"]", skipped + shown);
        }
        Ok(self.labelled(text + &self.namesakes(&found), precision))
    }

    /// A server's references, with those that it missed as guesses. Without one, the index's own.
    pub(super) fn best_references(&self, found: &Found, enough: usize) -> (References, Precision) {
        let exact = found.anchor().and_then(|spot| self.places("references", spot, &found.name));
        let mut own = match found.defs.is_empty() {
            true => self.unresolved(&found.name, enough, |facts, used| {
                let receiver = if let Expr::Member { of, .. } = facts.expr(used.expr) {
                    facts.name_of(of)
                } else {
                    None
                };
                found.holder.as_ref().is_none_or(|holder| {
                    receiver
                        .is_some_and(|receiver| facts.name(receiver).eq_ignore_ascii_case(holder))
                })
            }),
            false => {
                self.references(&found.defs, if exact.is_some() { usize::MAX } else { enough })
            }
        };
        if found.defs.is_empty() && !own.found.is_empty() {
            self.note_components(self.family(own.found[0].spot.file), &found.name);
        }
        let mut precision = Precision::Structural;
        // A server that has not taken the file into a project finds nothing at all.
        let has_sure = own.found.iter().any(|used| !used.is_guess);
        if let Some((server, places)) = exact.filter(|(_, places)| !places.is_empty() || !has_sure)
        {
            let inside = places.into_iter().filter_map(|place| {
                if let Place::Inside(spot) = place { Some(spot) } else { None }
            });
            let is_call = |spot: Spot| {
                self.facts(spot.file)
                    .and_then(|facts| facts.use_at(spot.at))
                    .is_some_and(|used| used.is_call)
            };
            let sure =
                inside.map(|spot| Reference { spot, is_call: is_call(spot), is_guess: false });
            // TypeScript 7 takes an import for a declaration, and leaves it out.
            let is_import = |spot: Spot| {
                self.facts(spot.file).is_some_and(|facts| {
                    facts.symbols.iter().any(|own| own.at == spot.at && own.kind == Kind::Import)
                })
            };
            let missed = own.found.iter().filter(|_| !found.defs.is_empty()).map(|used| {
                Reference { is_guess: used.is_guess || !is_import(used.spot), ..*used }
            });
            let mut all: Vec<_> = sure.chain(missed).collect();
            all.sort_by_key(|used| (used.spot, used.is_guess));
            all.dedup_by_key(|used| used.spot);
            (own, precision) =
                (References { found: all, ..References::default() }, Precision::Exact(server));
        }
        if matches!(precision, Precision::Structural) {
            self.note_interfaces(found);
            if found
                .defs
                .iter()
                .filter(|def| {
                    def.has_body
                        && def.kind == Kind::Function
                        && self.family(def.file).has_implicit_self()
                })
                .count()
                > 1
            {
                self.note("its overloads count as one".to_owned());
            }
        }
        if own.found.iter().any(|used| used.is_guess) {
            self.note("? marks a use that is only likely".to_owned());
        }
        if !own.doubtful.is_empty() {
            let files = own.doubtful.chunk_by(|a, b| a.file == b.file);
            let place = |spots: &[Spot]| match spots.len() - 1 {
                0 => self.location(spots[0]),
                more => format!("{} and {more} more", self.location(spots[0])),
            };
            let places: Vec<_> = files.take(DOUBTFUL_SHOWN).map(place).collect();
            self.note(format!(
                "left out: {} on values of unknown type, such as {}",
                count(own.doubtful.len(), "use"),
                places.join(", ")
            ));
        }
        (own, precision)
    }

    /// The uses of a name that lead to no symbol of the project, and that `counts`.
    pub(super) fn unresolved(
        &self,
        name: &str,
        enough: usize,
        counts: impl Fn(&Facts, &Use) -> bool,
    ) -> References {
        let mut all = References::default();
        for files in self.mentioning(name).chunks(48) {
            if all.found.len() > enough {
                all.files_left += files.len();
                continue;
            }
            for (file, facts) in self.load_all(files) {
                all.found.extend(
                    facts
                        .uses_of(name)
                        .filter(|used| {
                            counts(&facts, used)
                                && self.meaning(file, &facts, used.expr).defs().is_empty()
                        })
                        .map(|used| Reference {
                            spot: Spot { file, at: used.at },
                            is_call: used.is_call,
                            is_guess: false,
                        }),
                );
            }
        }
        all
    }

    /// Their lines, and how many of them fitted into `bytes`.
    pub(super) fn grouped(&self, references: &[Reference], bytes: usize) -> (String, usize) {
        let (mut text, mut last) = (String::new(), None);
        for (index, Reference { spot, is_guess, .. }) in references.iter().enumerate() {
            if text.len() > bytes {
                return (text, index);
            }
            let (source, holder) = (self.source(spot.file), self.around(*spot));
            let (file, within, line) =
                (spot.file, holder.as_ref().map(|def| def.id), source.line_of(spot.at));
            let before = last.replace((file, within, line)).filter(|(known, ..)| *known == file);
            if before.is_none() {
                _ = write!(text, "\n{}", visible_line(self.path(file)));
            }
            if before.is_some_and(|(.., known)| known == line) {
                continue;
            }
            if let Some(holder) =
                holder.as_ref().filter(|_| before.is_none_or(|(_, known, _)| known != within))
            {
                _ = write!(text, "\n {}", holder.qualified());
            }
            let indent = if holder.is_some() { "  " } else { " " };
            _ = write!(
                text,
                "\n{indent}{line}{} {}",
                if *is_guess { '?' } else { ':' },
                source.preview(spot.at)
            );
        }
        (text, references.len())
    }
}
