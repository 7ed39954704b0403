//! Finds the symbol that a call is about, by its name or by a position.

use std::cmp::Reverse;

use deskgate_api::{Result, bail, error, shorten};
use serde::{Deserialize, Serialize};

use crate::{
    View,
    facts::{Expr, Kind, Role, Use},
    language::Family,
    resolve::Meaning,
    server::Spot,
    view::{Def, FileId},
};

const MOST_IMPORTERS: usize = 20;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Target {
    pub symbol: Option<String>,
    /// A file or folder of the project.
    pub path: Option<String>,
    pub line: Option<u32>,
    /// Counts characters from 1.
    pub column: Option<u32>,
}

#[derive(Default)]
pub(crate) struct Found {
    pub name: String,
    /// The name as it was given, with its qualifier and path.
    pub asked: String,
    /// The last part of that qualifier.
    pub holder: Option<String>,
    /// The declarations of one thing, the best first. With none, it is not the project's.
    pub defs: Vec<Def>,
    /// Other things that may have been meant.
    pub namesakes: Vec<Def>,
    /// The files of a module that was named.
    pub module: Vec<FileId>,
    /// Where the call pointed.
    pub spot: Option<Spot>,
    pub is_guess: bool,
}

impl Found {
    /// The place to ask a language server about.
    pub fn anchor(&self) -> Option<Spot> {
        self.spot.or_else(|| self.defs.first().map(Def::spot))
    }
}

impl View<'_> {
    pub(crate) fn find(&self, target: &Target) -> Result<Found> {
        let symbol = target.symbol.as_deref().map(str::trim).filter(|symbol| !symbol.is_empty());
        if symbol.is_some_and(|symbol| symbol.len() > 500 || symbol.contains('\n')) {
            bail!(InvalidArgument, "symbol has to be a name, such as Cart.total.");
        }
        match (symbol, &target.path, target.line) {
            (_, Some(path), Some(line)) => {
                self.at_line(self.named_file(path)?, line, target.column, symbol)
            }
            (Some(symbol), path, None) => {
                Ok(self.by_name(symbol, path.as_deref().unwrap_or_default()))
            }
            _ => bail!(InvalidArgument, "Give symbol, or path with line and column."),
        }
    }

    pub(crate) fn named_file(&self, path: &str) -> Result<FileId> {
        if path.is_empty()
            || self
                .rows
                .position(path)
                .is_some_and(|index| self.entries[index].kind == deskgate_index::Kind::Folder)
        {
            bail!(
                InvalidArgument,
                "path is a folder, and this needs a file. code_overview takes a folder."
            );
        }
        self.any_file(path).ok_or_else(|| error!(NotFound, "{} is not a file that is indexed. Ignored and secret files are not. Find it with directory_list.", shorten(path, 200)))
    }

    fn by_name(&self, symbol: &str, path: &str) -> Found {
        let mut holders = parts(symbol);
        let name = holders.pop().unwrap_or(symbol);
        let fits = |def: &&Def| {
            let (stem, qualified) = (self.file_module(def.file).folder, def.qualified());
            let mut around = stem.split('/').chain(qualified.split('.')).rev().skip(1);
            def.kind.is_declared()
                && holders
                    .iter()
                    .rev()
                    .all(|holder| around.any(|own| own.replace('-', "_") == *holder))
        };
        let mut all: Vec<_> = self.declarations(name).iter().filter(fits).cloned().collect();
        if let Some((holder, _)) =
            symbol.rsplit_once(name).filter(|_| all.is_empty() && !holders.is_empty())
        {
            let inherited = |own: &Def| {
                self.member_of_type(own, name, Role::Plain, &mut Vec::new()).defs().to_vec()
            };
            all = self.by_name(holder, path).defs.first().map(inherited).unwrap_or_default();
        } else if !path.is_empty() {
            all.retain(|def| std::path::Path::new(self.path(def.file)).starts_with(path));
        }
        // A file that only uses the name tells which one it means.
        let used = || {
            let file = self.file(path)?;
            let first = *self.facts(file)?.uses_of(name).next()?;
            Some(self.at_spot(Spot { file, at: first.at }, name))
        };
        if let Some(found) = all.is_empty().then(used).flatten() {
            return found;
        }
        if all.is_empty() && holders.is_empty() && path.is_empty() {
            all.extend(self.imported_as(name));
        }
        // A file's name stands for a holder only where no type or module has that name.
        let is_held = |def: &Def| def.qualified().rsplit('.').nth(1) == holders.last().copied();
        all.sort_by_cached_key(|def| (!holders.is_empty() && !is_held(def), self.rank(def)));
        let defs = all.first().map(|best| self.twins(best)).unwrap_or_default();
        all.retain(|def| !defs.contains(def));
        let asked = if path.is_empty() { symbol.to_owned() } else { format!("{symbol} in {path}") };
        let blank = Found {
            name: name.to_owned(),
            asked,
            holder: holders.last().map(|holder| (*holder).to_owned()),
            ..Found::default()
        };
        // `shop.cart` is that module before it is a member somewhere in `shop`.
        let is_loose = |def: &Def| {
            def.parent.is_some()
                && !holders.last().is_some_and(|holder| def.qualified().contains(holder))
        };
        let stem = format!("/{}", parts(symbol).join("/"));
        let is_it = |file: &FileId| format!("/{}", self.file_module(*file).folder).ends_with(&stem);
        let module = (!holders.is_empty() && defs.first().is_none_or(is_loose)).then(|| {
            self.files()
                .filter(|(_, row)| row.path.contains(name))
                .map(|(file, _)| file)
                .find(is_it)
        });
        match module.flatten() {
            Some(file) => Found { module: vec![file], ..blank },
            None => Found { defs, namesakes: all, ..blank },
        }
    }

    /// An export with no name of its own goes by the one that it is imported under.
    fn imported_as(&self, name: &str) -> Option<Def> {
        let files = self.mentioning(name).into_iter();
        let files: Vec<_> = files
            .filter(|file| self.family(*file) == Family::Script)
            .take(MOST_IMPORTERS)
            .collect();
        let named = self.load_all(&files).into_iter();
        named
            .flat_map(|(file, facts)| Def::named(file, &facts, name))
            .filter(|def| def.kind == Kind::Import)
            .filter_map(|import| self.follow(import).defs().first().cloned())
            .find(|def| matches!(def.name(), "default" | "exports"))
    }

    /// Lower for what people more likely mean.
    pub(crate) fn rank(&self, def: &Def) -> impl Ord + use<> {
        let path = self.path(def.file);
        let is_aside = path.split('/').any(|name| {
            matches!(
                name,
                "examples" | "samples" | "vendor" | "third_party" | "tools" | "scripts" | "docs"
            )
        });
        let is_minor =
            matches!(def.kind, Kind::Field | Kind::Variable | Kind::Variant | Kind::Module);
        let is_test = self.is_in_test(def.file, &def.facts, Some(def.id));
        (
            is_test,
            is_aside,
            path.ends_with(".d.ts"),
            is_minor,
            def.parent.is_some(),
            !def.is_public,
            path.matches('/').count(),
            Reverse(def.span.len()),
        )
    }

    fn at_line(
        &self,
        file: FileId,
        line: u32,
        column: Option<u32>,
        symbol: Option<&str>,
    ) -> Result<Found> {
        let (source, facts) = (self.source(file), self.facts(file));
        let Some(span) = source.span_of(line) else {
            bail!(InvalidArgument, "{} has no line {line}. Read it again.", self.path(file));
        };
        let text = source.get(span.clone());
        let offset = match (column, symbol.and_then(|symbol| parts(symbol).pop())) {
            (_, Some(name)) => {
                let whole = text
                    .match_indices(name)
                    .map(|(at, _)| at)
                    .filter(|at| source.word(span.start + *at as u32).1 == name);
                whole.min_by_key(|at| at.abs_diff(column.unwrap_or(0) as usize))
            }
            (Some(column), _) => text
                .char_indices()
                .map(|(at, _)| at)
                .chain([text.len()])
                .nth(column.saturating_sub(1) as usize),
            (None, None) => facts.as_ref().and_then(|facts| {
                let declared = facts
                    .symbols
                    .iter()
                    .find(|symbol| symbol.line == line && symbol.kind.is_declared())
                    .map(|symbol| symbol.at);
                let uses = facts.uses_in(&span);
                let used =
                    uses.iter().find(|used| used.is_call).or(uses.first()).map(|used| used.at);
                Some(declared.or(used)?.checked_sub(span.start)? as usize)
            }),
        };
        match offset
            .map(|offset| source.word(span.start + offset as u32))
            .filter(|(_, name)| !name.is_empty())
        {
            Some((at, name)) => Ok(self.at_spot(Spot { file, at }, name)),
            None => bail!(
                NotFound,
                "There is no such name at that place. Line {line} is: {}",
                shorten(text.trim_end(), 200)
            ),
        }
    }

    /// What the word that starts at `spot` means.
    pub(crate) fn at_spot(&self, spot: Spot, name: &str) -> Found {
        let (Spot { file, at }, blank) = (
            spot,
            Found {
                name: name.to_owned(),
                asked: name.to_owned(),
                spot: Some(spot),
                ..Found::default()
            },
        );
        let knows = |facts: &std::sync::Arc<crate::facts::Facts>| {
            facts.use_at(at).is_some() || facts.symbol_at(at).is_some()
        };
        let Some(facts) = self.facts(file).filter(knows).or_else(|| self.with_locals(file)) else {
            return Found { spot: Some(spot), is_guess: true, ..self.by_name(name, "") };
        };
        // A test's parameter that names no fixture is a local like any other.
        let is_unmet = |used: Use| {
            matches!(facts.expr(used.expr), Expr::Name { role: Role::Request, .. })
                && self.meaning(file, &facts, used.expr).defs().is_empty()
        };
        let (used, facts) = match facts.use_at(at) {
            Some(used) if is_unmet(used) => (None, self.with_locals(file).unwrap_or(facts)),
            used => (used, facts),
        };
        let (meaning, used) = match (used, facts.symbol_at(at)) {
            (Some(used), _) => (self.meaning(file, &facts, used.expr), Some(used)),
            (None, Some(id)) => match (Def { file, facts: facts.clone(), id }) {
                def if def.kind.is_declared() && def.kind != Kind::Module => {
                    (Meaning::Symbols(self.twins(&def).into()), None)
                }
                def => (self.follow(def), None),
            },
            (None, None) => {
                return Found { spot: Some(spot), is_guess: true, ..self.by_name(name, "") };
            }
        };
        match meaning {
            Meaning::Symbols(defs) => {
                // Overloads are told apart by which was pointed at, and by their number of arguments.
                let (mut defs, arguments) = (defs.to_vec(), self.source(file).arity(at));
                if defs.iter().all(|def| def.kind == Kind::Function) {
                    defs.sort_by_cached_key(|def| {
                        (
                            !def.has_body,
                            def.spot() != spot,
                            self.source(def.file).arity(def.at) != arguments,
                        )
                    });
                }
                Found { defs, ..blank }
            }
            Meaning::Module(module) => Found { module: module.files.to_vec(), ..blank },
            Meaning::Outside => blank,
            Meaning::Unknown => {
                let mut guesses =
                    used.map(|used| self.guesses(file, &facts, used.expr)).unwrap_or_default();
                let defs = guesses.first().map(|best| self.twins(best)).unwrap_or_default();
                guesses.retain(|def| !defs.contains(def));
                Found { defs, namesakes: guesses, is_guess: true, ..blank }
            }
        }
    }
}

/// The names in `a.B::c()`.
fn parts(symbol: &str) -> Vec<&str> {
    let symbol = symbol.split('(').next().unwrap_or(symbol).trim_end_matches('!');
    symbol.split(['.', ':', '/']).filter(|part| !matches!(*part, "" | "crate")).collect()
}
