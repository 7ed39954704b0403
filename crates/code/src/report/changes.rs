//! What a set of changes means: the symbols that it touches, what depends on them, and its risks.

use std::collections::BTreeMap;

use super::{Impact, impact::Reached, listed};
use crate::{
    View,
    extract::extract,
    facts::{Expr, Facts, Id, Kind},
    introduced_error, is_test,
    language::Sight,
    modules::name_of,
    server::Spot,
    source::Source,
    view::Def,
};

const MOST_FILES: usize = 50;
const MOST_FOLLOWED: usize = 20;
const SHOWN: usize = 8;

/// A risk, and the words in a path that signal it.
const BY_WORD: &[(&str, &[&str])] = &[
    (
        "authentication",
        &[
            "auth",
            "authentication",
            "authorization",
            "oauth",
            "login",
            "password",
            "passwords",
            "permission",
            "permissions",
            "session",
            "sessions",
            "credentials",
            "crypto",
            "jwt",
            "csrf",
            "security",
        ],
    ),
    ("migrations", &["migration", "migrations", "migrate", "alembic", "sql", "prisma"]),
    (
        "build files",
        &[
            "makefile",
            "dockerfile",
            "cmakelists",
            "kconfig",
            "kbuild",
            "workflows",
            "gradle",
            "csproj",
            "tsconfig",
            "lock",
            "requirements",
            "pyproject",
            "justfile",
            "webpack",
        ],
    ),
];
const BUILD_FILES: &[&str] = &[
    "Cargo.toml",
    "build.rs",
    "package.json",
    "go.mod",
    "go.sum",
    "pom.xml",
    "setup.py",
    "setup.cfg",
    "Package.swift",
    "meson.build",
    ".gitlab-ci.yml",
];

/// A changed file, with its earlier text if that is known. A new file's is empty.
pub struct Revised {
    pub path: String,
    pub before: Option<String>,
}

/// What can change of a symbol. A type's members are symbols of their own.
struct Shape {
    id: Id,
    signature: String,
    code: String,
    is_public: bool,
}

impl View<'_> {
    /// `None` when there is nothing to say that the diff does not.
    pub fn review(&self, changes: &[Revised]) -> Option<Impact> {
        let (mut reached, mut names, mut broken, mut followed) =
            (Reached::default(), Vec::new(), Vec::new(), Vec::new());
        let (mut gone, mut errors, mut orphans) = (Vec::new(), Vec::new(), Vec::new());
        let sources = changes.iter().filter(|change| crate::Language::of(&change.path).is_some());
        for Revised { path, before } in
            sources.clone().take(MOST_FILES).take_while(|_| !self.is_late())
        {
            let (file, Some(before)) = (self.file(path), before) else { continue };
            let now = file.and_then(|file| Some((file, self.facts(file)?)));
            let old = extract(path, before, false)
                .map(|facts| shapes(&facts, &Source::new(before.clone())))
                .unwrap_or_default();
            let new = now
                .as_ref()
                .map(|(file, facts)| shapes(facts, &self.source(*file)))
                .unwrap_or_default();
            reached.origins.extend(file);
            let is_api = |shape: &Shape| shape.is_public && !is_test(path);
            let error =
                file.and_then(|file| introduced_error(path, before, &self.source(file).text));
            errors.extend(error.iter().map(|error| format!("{path}:{error}")));
            // An error can hide what follows it.
            let is_gone = |name: &str| error.is_none() && !new.contains_key(name);
            for (name, shape) in old.iter().filter(|(name, _)| is_gone(name)) {
                names.push(format!("{name} (removed)"));
                broken.extend(is_api(shape).then(|| format!("{name} removed")));
                gone.push((path, name.clone()));
            }
            let dropped = file
                .filter(|_| error.is_none())
                .map_or_default(|file| self.dropped_exports(file, before));
            for name in dropped.iter().filter(|name| !old.contains_key(*name) || !is_gone(name)) {
                names.push(format!("{name} (no longer exported)"));
                let spots = file.map_or_default(|file| self.imports_of(file, name));
                spots.iter().for_each(|spot| self.count_use(*spot, &mut reached));
                orphans.extend(
                    spots.first().map(|spot| format!("{name} at {}", self.location(*spot))),
                );
            }
            for (name, shape) in &new {
                let is_same = old.get(name).is_some_and(|earlier| earlier.code == shape.code);
                if let Some((file, facts)) = &now
                    && !is_same
                    && self.is_in_test(*file, facts, Some(shape.id))
                {
                    reached.tests.entry(*file).or_default();
                }
                match old.get(name) {
                    None if name.rsplit_once('.').is_some_and(|(holder, _)| {
                        new.contains_key(holder) && !old.contains_key(holder)
                    }) => {}
                    None => names.push(format!("{name} (new)")),
                    Some(earlier)
                        if earlier.code == shape.code && earlier.is_public == shape.is_public => {}
                    Some(earlier) => {
                        let is_reshaped = earlier.signature != shape.signature
                            || earlier.is_public != shape.is_public;
                        names.push(if is_reshaped {
                            format!("{name} (signature)")
                        } else {
                            name.clone()
                        });
                        broken.extend(
                            (is_reshaped && is_api(earlier)).then(|| format!("{name} changed")),
                        );
                        followed.extend(now.clone().map(|(file, facts)| Def {
                            file,
                            facts,
                            id: shape.id,
                        }));
                    }
                }
            }
        }
        if sources.enumerate().any(|(index, change)| index >= MOST_FILES || change.before.is_none())
            || followed.len() > MOST_FOLLOWED
        {
            self.note("left out: some of the changes, so set path for those".to_owned());
        }
        followed.iter().take(MOST_FOLLOWED).for_each(|def| self.reach_from(def, &mut reached));
        orphans.extend(gone.iter().take(MOST_FOLLOWED).filter_map(|(path, name)| {
            Some(format!("{name} at {}", self.location(self.orphaned(path, name, &mut reached)?)))
        }));

        let mut risks = listed("Risk, does not parse", &errors, SHOWN)
            + &listed("Risk, removed but still used", &orphans, SHOWN)
            + &listed("Risk, public API", &broken, SHOWN);
        for (risk, words) in BY_WORD {
            let signals = |path: &&str| {
                let is_build = *risk == "build files";
                let is_code = crate::Language::of(path).is_some();
                let has_word = path
                    .split(|c: char| !c.is_alphanumeric())
                    .any(|own| words.iter().any(|word| own.eq_ignore_ascii_case(word)));
                let is_by_word = has_word
                    && !(is_code && (is_build || path.contains("sql") && !path.contains("migrat")));
                !is_test(path)
                    && (is_by_word
                        || is_build
                            && (BUILD_FILES.contains(&name_of(path))
                                || name_of(path).contains(".config.")))
            };
            risks += &listed(
                &format!("Risk, {risk}"),
                &changes.iter().map(|change| &*change.path).filter(signals).collect::<Vec<_>>(),
                SHOWN / 2,
            );
        }
        if names.is_empty() {
            return (!risks.is_empty()).then(|| Impact { text: risks, ..Impact::default() });
        }
        let impact = self.conclude(reached, SHOWN);
        Some(Impact {
            text: listed("Changed symbols", &names, 2 * SHOWN) + &impact.text + &risks,
            ..impact
        })
    }

    /// The first use of a symbol that has gone from the file at `path`. All such uses count as reached.
    fn orphaned(&self, path: &str, qualified: &str, reached: &mut Reached) -> Option<Spot> {
        let (family, mut names) = (crate::Language::of(path)?.family, qualified.rsplit('.'));
        let (name, holder) = (names.next()?, names.next());
        let module = path
            .rsplit(['/', '.'])
            .skip(1)
            .find(|name| !matches!(*name, "__init__" | "index" | "mod"))?;
        self.note_components(family, name);
        let uses =
            self.unresolved(name, 200, |facts, used| match (facts.expr(used.expr), holder) {
                (Expr::Member { .. }, Some(holder)) => {
                    facts.name_id(holder).is_some() && !family.is_everyday(name)
                }
                _ => true,
            });
        let could_see = |spot: &Spot| {
            let names_module =
                || self.facts(spot.file).is_some_and(|facts| facts.names.contains(module));
            self.family(spot.file) == family
                && (self.path(spot.file) == path
                    || family.sight() != Sight::File
                    || holder.is_some()
                    || names_module())
        };
        let spots: Vec<_> =
            uses.found.into_iter().map(|used| used.spot).filter(could_see).collect();
        spots.iter().for_each(|spot| self.count_use(*spot, reached));
        spots.first().copied()
    }
}

/// By qualified name. Overloads count as one.
fn shapes(facts: &Facts, source: &Source) -> BTreeMap<String, Shape> {
    let mut all = BTreeMap::<String, Shape>::new();
    let is_in_function = |id| {
        facts.outward(Some(id)).skip(1).any(|outer| facts.symbol(outer).kind == Kind::Function)
    };
    for (id, symbol) in
        facts.all().filter(|(id, symbol)| symbol.kind.is_declared() && !is_in_function(*id))
    {
        let is_value = matches!(symbol.kind, Kind::Variable | Kind::Constant | Kind::Field);
        let signature = source.signature(symbol);
        let signature = signature.split('=').next().filter(|_| is_value).unwrap_or(&signature);
        let has_members = symbol.kind.holds_members() && symbol.kind != Kind::Alias
            || symbol.kind == Kind::Module;
        let code = if has_members { signature } else { source.get(symbol.span.clone()) };
        let is_public = facts
            .outward(Some(id))
            .all(|own| facts.symbol(own).is_public || !facts.symbol(own).kind.is_declared());
        let shape = all.entry(facts.qualified(id)).or_insert(Shape {
            id,
            signature: String::new(),
            code: String::new(),
            is_public,
        });
        shape.signature.extend(signature.split_whitespace());
        let has_own_line =
            symbol.parent.is_none_or(|parent| facts.symbol(parent).line < symbol.line);
        shape.code.extend([if has_own_line { source.attributes(symbol) } else { "" }, code]);
    }
    all
}
