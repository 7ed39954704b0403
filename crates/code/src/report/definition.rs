//! Where a symbol is declared, and what it looks like from outside.

use std::fmt::Write;

use deskgate_api::{Result, shorten, visible_line};

use super::{Precision, section};
use crate::{Target, View, facts::Kind, language::Family, server::Place, target::Found, view::Def};

const DOC_BYTES: usize = 1200;

impl View<'_> {
    pub fn definition(&self, target: &Target, with_implementations: bool) -> Result<String> {
        let (found, precision, elsewhere) = self.find_exactly(target)?;
        let mut text = match (found.defs.first(), &found.module[..], elsewhere) {
            (Some(def), ..) => {
                self.describe(def, &found.defs)
                    + &section("Also declared as", found.defs[1..].iter(), 8, |def| {
                        self.heading(def)
                    })
            }
            (_, _, Some(place)) => format!("{} is declared at {place}", found.name),
            (_, [file, ..], _) => {
                format!("module {} at {}", found.name, visible_line(self.path(*file)))
            }
            _ if found.spot.is_some() && !found.is_guess => format!(
                "{} comes from a dependency or the language, and is not declared in the project.",
                found.name
            ),
            _ => return self.declared_in_text(&found),
        };
        // A signature already says what a server would, and needs no wait.
        let needs_type = found.spot.is_some()
            || found.defs.iter().any(|def| matches!(def.kind, Kind::Variable | Kind::Field));
        let hover = found.anchor().filter(|_| needs_type).and_then(|spot| self.hover(spot));
        if let Some(typed) = hover.or_else(|| self.type_of(found.defs.first()?)) {
            _ = write!(text, "\nType: {typed}");
        }
        if with_implementations {
            let all = self.implemented_at(&found);
            text += &if all.is_empty() {
                "\nImplementations: none found".to_owned()
            } else {
                section("Implementations", all.into_iter(), 60, |line| line)
            };
        }
        Ok(self.labelled(text + &self.namesakes(&found), precision))
    }

    /// As [`Self::find`], but a language server has the last word on what a position means. It also
    /// gives the place of what is no symbol of the index.
    pub(crate) fn find_exactly(
        &self,
        target: &Target,
    ) -> Result<(Found, Precision, Option<String>)> {
        let found = self.find(target)?;
        let answer = found.spot.and_then(|spot| self.places("definition", spot, &found.name));
        let Some((server, places)) = answer.filter(|(_, places)| !places.is_empty()) else {
            if found.is_guess && !found.defs.is_empty() {
                self.note("a guess by name, since the type at that place is unknown".to_owned());
            }
            return Ok((found, Precision::Structural, None));
        };
        let declared = |place: &Place| {
            let Place::Inside(spot) = place else { return None };
            let facts = self.facts(spot.file)?;
            Some(Def { file: spot.file, id: facts.symbol_at(spot.at)?, facts })
                .filter(|def| def.kind != Kind::Import)
        };
        let mut defs: Vec<_> = places.iter().filter_map(declared).collect();
        defs.sort_by_key(|def| (def.name() != found.name, !def.has_body));
        let place = match &places[0] {
            Place::Inside(spot) => {
                format!("{}\n{}", self.location(*spot), self.source(spot.file).preview(spot.at))
            }
            Place::Elsewhere(place) => {
                format!("{}, in a dependency or an ignored file", visible_line(place))
            }
        };
        Ok((
            Found {
                defs,
                name: found.name,
                asked: found.asked,
                spot: found.spot,
                ..Found::default()
            },
            Precision::Exact(server),
            Some(place),
        ))
    }

    fn describe(&self, def: &Def, twins: &[Def]) -> String {
        let source = self.source(def.file);
        // In C, it is the prototype that has the comment.
        let docs = [def].into_iter().chain(twins.iter().filter(|twin| !twin.has_body).take(4));
        let doc = docs
            .map(|own| self.source(own.file).doc(own, self.family(own.file)).join("\n"))
            .find(|doc| !doc.is_empty())
            .unwrap_or_default();
        let mut text = format!("{}\n{}", self.heading(def), source.signature(def));
        shorten(&doc, DOC_BYTES)
            .lines()
            .filter(|line| !line.is_empty())
            .for_each(|line| _ = write!(text, "\n  {line}"));
        text
    }

    /// The project's type that a variable has or a function returns.
    fn type_of(&self, def: &Def) -> Option<String> {
        let value = self.value(def.file, &def.facts, def.typed);
        value.def().filter(|typed| typed.kind.is_type()).map(|typed| self.heading(typed))
    }

    pub(super) fn note_interfaces(&self, found: &Found) {
        if found.defs.iter().any(|def| {
            self.family(def.file) == Family::Go
                && (def.kind == Kind::Interface || self.owner(def).is_some())
        }) {
            self.note(
                "left out: which types fit which interfaces, and calls through those".to_owned(),
            );
        }
    }

    fn implemented_at(&self, found: &Found) -> Vec<String> {
        let mut all = found.defs.first().map(|def| self.implementations(def)).unwrap_or_default();
        // Go's types do not say which interfaces they fit, so only its server knows.
        let exact =
            found.anchor().and_then(|spot| self.places("implementation", spot, &found.name));
        if exact.is_none() {
            self.note_interfaces(found);
        }
        for place in exact.into_iter().flat_map(|(_, places)| places) {
            let Place::Inside(spot) = place else { continue };
            all.extend(
                self.around(spot).filter(|def| !all.contains(def) && !found.defs.contains(def)),
            );
        }
        all.sort_by_key(|def| self.is_in_test(def.file, &def.facts, Some(def.id)));
        all.iter().map(|def| self.heading(def)).collect()
    }
}
