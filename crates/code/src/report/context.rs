//! All that it takes to change a symbol: its code, what it uses, its callers and its tests.

use std::fmt::Write;

use deskgate_api::{Result, shorten, visible_line};

use super::{Precision, listed, section};
use crate::{
    Target, View, facts::Kind, language::Family, references::Reference, resolve::Meaning, view::Def,
};

const BODY_BYTES: usize = 16 << 10;
const CALLERS_SHOWN: usize = 25;
const TESTS_SHOWN: usize = 10;

impl View<'_> {
    pub fn context(&self, target: &Target) -> Result<String> {
        let (found, ..) = self.find_exactly(target)?;
        let Some(def) = found.defs.first() else { return self.declared_in_text(&found) };
        let (source, mut text) = (self.source(def.file), self.heading(def));
        let is_too_long = def.kind.holds_members() && def.span.len() > BODY_BYTES;
        let methods = def.facts.all().map(|(_, symbol)| symbol).filter(|symbol| {
            is_too_long && symbol.parent == Some(def.id) && symbol.kind == Kind::Function
        });
        let mut methods: Vec<_> = methods.collect();
        // Names stand in for bodies, and not for signatures or fields.
        let bodies =
            methods.iter().filter(|method| method.has_body).map(|method| method.span.len());
        if bodies.sum::<usize>() * 3 < def.span.len() * 2 {
            methods.clear();
        }
        let first_method =
            methods.first().map_or(u32::MAX, |method| source.first_line(method).max(def.line + 1));
        for line in source.first_line(def)..=def.last_line.max(def.line) {
            if text.len() > BODY_BYTES || line >= first_method {
                _ = write!(text, "\n[more: file_read with start_line={line}]");
                break;
            }
            _ = write!(text, "\n{line}\t{}", shorten(source.line(line), 1000));
        }
        let starts =
            methods.iter().map(|method| format!("{} {}", method.line, def.facts.name(method.name)));
        text += &listed("Its methods start at", &starts.collect::<Vec<_>>(), 300);
        let line = |used: &Def| {
            let code = match used.kind {
                Kind::Constant | Kind::Variable => self.source(used.file).squeezed(used),
                _ => self.signature(used),
            };
            format!("{}: {}", self.location(used.spot()), shorten(&code, 160))
        };
        text += &section("Methods", self.methods_apart(def).iter(), 40, line);
        text += &section("Uses", self.used_with_constants(def).iter(), 25, line);
        text +=
            &section("Overridden or extended by", self.implementations(def).iter(), 10, |def| {
                self.heading(def)
            });

        let (all, precision) = self.best_references(&found, 400);
        if matches!(precision, Precision::Exact(_)) {
            self.note("what it uses and what overrides it are structural".to_owned());
        }
        let is_elsewhere = |used: &&Reference| {
            self.around(used.spot).is_some_and(|holder| holder != *def)
                || used.is_call && used.spot.file != def.file
        };
        let is_outside = |used: &&Reference| {
            is_elsewhere(used) || used.spot.file == def.file && !def.span.contains(&used.spot.at)
        };
        let is_test = |used: &Reference| self.is_test_spot(used.spot);
        let (tests, callers): (Vec<_>, Vec<_>) =
            all.found.iter().filter(is_outside).copied().partition(is_test);
        let is_untested = tests.is_empty() && all.files_left == 0;
        for (title, list, most) in
            [("Used by", callers, CALLERS_SHOWN), ("Tests", tests, TESTS_SHOWN)]
        {
            let (body, shown) = self.grouped(&list[..list.len().min(most)], 6000);
            let more = if list.is_empty() && all.files_left > 0 {
                " not known yet, so call code_references"
            } else if shown < list.len() || all.files_left > 0 {
                "\n[more: code_references]"
            } else {
                ""
            };
            _ = write!(
                text,
                "\n{title}:{}{body}{more}",
                if list.is_empty() && more.is_empty() { " none directly" } else { "" }
            );
        }
        if let Some(file) = is_untested.then(|| self.test_named_for(def.file)).flatten() {
            _ = write!(text, "; its file's are in {}", visible_line(self.path(file)));
        }
        if def.name().ends_with("__")
            && def.name() != "__init__"
            && self.family(def.file) == Family::Python
        {
            self.note(
                "left out: the calls that Python makes by itself, as for an operator".to_owned(),
            );
        }
        Ok(self.labelled(text + &self.namesakes(&found), precision))
    }

    /// A type's methods that are not inside its declaration: those in its file, and in extensions anywhere.
    fn methods_apart(&self, def: &Def) -> Vec<Def> {
        if !def.kind.is_type() || !self.family(def.file).has_extensions() {
            return Vec::new();
        }
        let extensions = self.declarations(def.name());
        let mut holders: Vec<_> = [def]
            .into_iter()
            .chain(
                extensions
                    .iter()
                    .filter(|other| other.kind == Kind::Extension && other.file != def.file),
            )
            .collect();
        holders.dedup_by_key(|holder| holder.file);
        let functions = holders.into_iter().take(20).flat_map(|Def { file, facts, .. }| {
            let own = facts.all().filter(|(_, symbol)| symbol.kind == Kind::Function);
            own.map(|(id, _)| Def { file: *file, facts: facts.clone(), id })
        });
        let is_apart = |method: &Def| method.file != def.file || !def.span.contains(&method.at);
        functions
            .filter(|method| is_apart(method) && self.owner(method).as_ref() == Some(def))
            .collect()
    }

    /// What a symbol uses, and then the constants from which those in its file are made.
    fn used_with_constants(&self, def: &Def) -> Vec<Def> {
        let mut all = self.used_by(def, false);
        let is_constant = |used: &Def| {
            matches!(used.kind, Kind::Constant | Kind::Variable) && used.file == def.file
        };
        let constants: Vec<_> = all.iter().filter(|used| is_constant(used)).take(8).collect();
        let parts: Vec<_> =
            constants.into_iter().flat_map(|own| self.used_by(own, false)).collect();
        for part in parts {
            if is_constant(&part) && part != *def && !all.contains(&part) {
                all.push(part);
            }
        }
        all
    }

    /// The project's functions and types that a symbol's code names, in its order.
    pub(super) fn used_by(&self, def: &Def, only_calls: bool) -> Vec<Def> {
        let mut all = Vec::new();
        for used in def
            .facts
            .uses_in(&def.span)
            .iter()
            .filter(|used| used.is_call || !only_calls)
            .take(2000)
        {
            let meant = match self.meaning(def.file, &def.facts, used.expr) {
                Meaning::Symbols(defs) => Some(defs[0].clone()),
                Meaning::Unknown if used.is_call => {
                    let is_only = |best: &Def| {
                        best.kind != Kind::Field && self.declarations(best.name()).len() == 1
                    };
                    self.good_guess(def.file, &def.facts, used.expr).filter(is_only)
                }
                _ => None,
            };
            let is_inner = |other: &Def| {
                other.file == def.file
                    && def.span.contains(&other.at)
                    && (other != def || !only_calls)
            };
            let is_worthwhile = |other: &Def| {
                used.is_call || !matches!(other.kind, Kind::Field | Kind::Module | Kind::Local)
            };
            all.extend(
                meant.filter(|other| {
                    !is_inner(other) && is_worthwhile(other) && !all.contains(other)
                }),
            );
            if self.is_late() {
                break;
            }
        }
        all
    }

    pub(super) fn is_test_spot(&self, spot: crate::server::Spot) -> bool {
        match self.facts(spot.file) {
            Some(facts) => {
                let is_marked = |id| {
                    let (source, symbol) = (self.source(spot.file), facts.symbol(id));
                    (source.first_line(symbol)..=symbol.line).any(|line| {
                        ["#[test]", "::test]", "::test("]
                            .iter()
                            .any(|mark| source.line(line).contains(mark))
                    })
                };
                let holder = facts.enclosing(spot.at);
                self.is_in_test(spot.file, &facts, holder)
                    || self.path(spot.file).ends_with(".rs") && holder.is_some_and(is_marked)
            }
            None => crate::is_test(self.path(spot.file)),
        }
    }
}
