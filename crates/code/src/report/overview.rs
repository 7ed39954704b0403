//! The shape of a project's code: what it is made of, where it starts, and what holds it together.

use std::{cmp::Reverse, collections::BTreeMap, fmt::Write, sync::Arc};

use deskgate_api::{count, visible_line};
use rustc_hash::FxHashMap;

use super::{Precision, listed, section};
use crate::{
    View,
    facts::{Expr, Facts, Kind},
    is_test,
    modules::{folder_of, name_of},
    view::{Def, FileId},
};

/// How many files tell the dependencies and the central symbols.
const SAMPLE: usize = 1200;
const MOST_AREAS: usize = 24;

const MANIFESTS: &[(&str, &str)] = &[
    ("Cargo.toml", "Cargo"),
    ("package.json", "npm"),
    ("pyproject.toml", "Python"),
    ("setup.py", "Python"),
    ("go.mod", "Go"),
    ("Package.swift", "Swift"),
    ("pom.xml", "Maven"),
    ("build.gradle", "Gradle"),
    ("build.gradle.kts", "Gradle"),
    (".csproj", ".NET"),
    ("CMakeLists.txt", "CMake"),
    ("meson.build", "Meson"),
    ("Makefile", "Make"),
];
const ENTRY_STEMS: &[&str] = &[
    "main", "__main__", "Main", "Program", "manage", "cli", "app", "App", "server", "wsgi", "lib",
    "index",
];

impl View<'_> {
    /// It starts with a line feed. `below` is a folder, or empty.
    pub fn overview(&self, below: &str) -> String {
        let is_below = |path: &str| deskgate_index::within(path, below).is_some();
        let code: Vec<_> = self
            .files()
            .filter(|(_, row)| is_below(&row.path) && !is_test(&row.path))
            .map(|(file, _)| file)
            .collect();
        let mut kinds = BTreeMap::<_, usize>::new();
        for row in self.rows.iter().filter(|row| is_below(&row.path)) {
            let kind = MANIFESTS.iter().find(|(name, _)| row.path.ends_with(name));
            kind.into_iter().for_each(|(_, kind)| *kinds.entry(*kind).or_default() += 1);
        }
        let kinds: Vec<_> = kinds
            .into_iter()
            .map(
                |(kind, number)| {
                    if number > 1 { format!("{kind} ({number})") } else { kind.to_owned() }
                },
            )
            .collect();
        let mut entries: Vec<_> = code
            .iter()
            .filter_map(|file| {
                let path = self.path(*file);
                let rank = ENTRY_STEMS
                    .iter()
                    .position(|stem| name_of(path).split('.').next() == Some(stem))?;
                Some((path.matches('/').count() + rank / 5, rank, path))
            })
            .collect();
        entries.sort_unstable();
        let entries: Vec<_> = entries.into_iter().take(8).map(|(.., path)| path).collect();

        let sample = self.sample(&code);
        if sample.len() < code.len() {
            self.note(format!(
                "dependencies and counts are from {} of {}",
                sample.len(),
                count(code.len(), "file")
            ));
        }
        let text = listed("Project types", &kinds, 12)
            + &listed("Entry points, by name", &entries, 8)
            + &self.describe_areas(&code, &sample);
        let central = self.central(&sample);
        let central = section("Most used", central.iter().take(20), 20, |(def, files)| {
            format!("{}, in {}", self.heading(def), count(*files, "file"))
        });
        self.labelled(text + &central, Precision::Structural)
    }

    /// The files that declare or use the names in `query`, and then those that the project leans on most.
    pub fn ranked_files(&self, query: &str) -> (Vec<String>, Vec<String>) {
        let mut scores = FxHashMap::<FileId, usize>::default();
        let mut texts = FxHashMap::<String, usize>::default();
        let words = query
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|word| word.len() > 2)
            .take(12);
        for word in words.take_while(|_| !self.is_late()) {
            let mut defs: Vec<_> = self
                .declarations(word)
                .iter()
                .filter(|def| def.kind.is_declared())
                .cloned()
                .collect();
            defs.sort_by_cached_key(|def| self.rank(def));
            // A word that many things are called, or that is plain English, says little.
            let weight =
                if word.contains('_') || word.contains(char::is_uppercase) { 3000 } else { 1000 }
                    / defs.len().max(1);
            defs.iter()
                .take(3)
                .zip(1..)
                .for_each(|(def, place)| *scores.entry(def.file).or_default() += weight / place);
            let users = self.references(&defs[..defs.len().min(1)], 200).found;
            users.chunk_by(|a, b| a.spot.file == b.spot.file).for_each(|uses| {
                *scores.entry(uses[0].spot.file).or_default() += weight / 20 * uses.len().min(8)
            });
            let others = self.texts_with(word);
            let share = weight / 4 / others.len().max(1);
            others.into_iter().for_each(|path| *texts.entry(path).or_default() += share);
            let named = self.files().filter(|(_, row)| name_of(&row.path).contains(word)).take(10);
            named.for_each(|(file, _)| *scores.entry(file).or_default() += 300);
        }
        let path = |file| self.path(file).to_owned();
        let parsed = scores.into_iter().map(|(file, score)| (path(file), score));
        let mut about: Vec<_> =
            parsed.chain(texts).map(|(path, score)| (Reverse(score), path)).collect();
        about.sort();
        let code: Vec<_> =
            self.files().filter(|(_, row)| !is_test(&row.path)).map(|(file, _)| file).collect();
        let central = self.central(&self.sample(&code)).into_iter().map(|(def, _)| def.file);
        (
            about.into_iter().map(|(_, path)| path).collect(),
            central.chain(code.into_iter().take(300)).map(path).collect(),
        )
    }

    fn sample(&self, code: &[FileId]) -> Vec<(FileId, Arc<Facts>)> {
        self.load_all(
            &code.iter().copied().step_by(code.len().div_ceil(SAMPLE).max(1)).collect::<Vec<_>>(),
        )
    }

    fn describe_areas(&self, code: &[FileId], sample: &[(FileId, Arc<Facts>)]) -> String {
        let areas = areas(code.iter().map(|file| self.path(*file)).collect());
        let area_of = |file| {
            crate::modules::outward(folder_of(self.path(file)))
                .find_map(|folder| Some(*areas.get_key_value(folder)?.0))
        };
        let mut uses = FxHashMap::<_, FxHashMap<_, usize>>::default();
        for (file, _) in sample.iter().take_while(|_| !self.is_late()) {
            let others = self
                .imports(*file)
                .into_iter()
                .filter_map(area_of)
                .filter(|other| Some(*other) != area_of(*file));
            others.for_each(|other| {
                *uses.entry(area_of(*file)).or_default().entry(other).or_default() += 1
            });
        }
        let mut largest: Vec<_> = areas.iter().collect();
        largest.sort_by_key(|(_, files)| Reverse(**files));
        let shown = |area: &str| if area.is_empty() { ".".to_owned() } else { visible_line(area) };
        section(
            "Areas, with their source files and what they import most",
            largest.into_iter(),
            MOST_AREAS,
            |(area, files)| {
                let mut others: Vec<_> = uses.get(&Some(*area)).into_iter().flatten().collect();
                others.sort_by_key(|(other, times)| (Reverse(**times), **other));
                let mut line = format!("{} ({files})", shown(area));
                for (index, (other, _)) in others.into_iter().take(4).enumerate() {
                    _ = write!(line, "{} {}", if index == 0 { " →" } else { "," }, shown(other));
                }
                line
            },
        )
    }

    /// Symbols with the number of other files that use them, the most used first.
    fn central(&self, sample: &[(FileId, Arc<Facts>)]) -> Vec<(Def, usize)> {
        let mut by_name = FxHashMap::<_, Vec<_>>::default();
        for (file, facts) in sample {
            let is_import = |expr| matches!(facts.expr(expr), Expr::Symbol(id) if facts.symbol(id).kind == Kind::Import);
            for (id, expr) in (0..).zip(&facts.exprs) {
                let is_foreign = is_import(id)
                    || matches!(expr, Expr::Name { .. })
                    || matches!(expr, Expr::Member { of, .. } if is_import(*of));
                let Some(name) = facts.name_of(id).filter(|_| is_foreign) else { continue };
                let users = by_name.entry(facts.name(name)).or_default();
                users.extend(
                    users
                        .last()
                        .is_none_or(|(last, _, _)| last != file)
                        .then_some((*file, facts, id)),
                );
            }
        }
        let mut common: Vec<_> = by_name.into_iter().filter(|(_, users)| users.len() > 1).collect();
        common.sort_by_key(|(name, users)| (Reverse(users.len()), *name));
        let mut found = Vec::<(Def, usize)>::new();
        for (_, users) in common.into_iter().take(300).take_while(|_| !self.is_late()) {
            let meant = |(file, facts, expr): &(FileId, &Arc<Facts>, u32)| {
                self.meaning(*file, facts, *expr).defs().first().cloned()
            };
            let Some(def) = users
                .iter()
                .take(12)
                .find_map(meant)
                .filter(|def| !matches!(def.kind, Kind::Module | Kind::Variant | Kind::Field))
            else {
                continue;
            };
            let files = users.iter().filter(|user| meant(user).as_ref() == Some(&def)).count();
            found.extend(found.iter().all(|(known, _)| *known != def).then_some((def, files)));
            if found.len() == 30 {
                break;
            }
        }
        found.sort_by_key(|(_, files)| Reverse(*files));
        found
    }
}

/// Folders with their numbers of files. The largest is split for as long as it dominates.
fn areas(paths: Vec<&str>) -> BTreeMap<&str, usize> {
    let (total, mut open, mut done) = (paths.len(), BTreeMap::from([("", paths)]), BTreeMap::new());
    while let Some(folder) =
        open.iter().max_by_key(|(_, paths)| paths.len()).map(|(folder, _)| *folder)
    {
        let paths = open.remove(folder).unwrap_or_default();
        let start = folder.len() + usize::from(!folder.is_empty());
        let mut parts = BTreeMap::<_, Vec<_>>::new();
        paths.iter().for_each(|path| {
            parts
                .entry(path[start..].find('/').map_or(folder, |end| &path[..start + end]))
                .or_default()
                .push(*path)
        });
        let is_split = folder.is_empty()
            || paths.len() * 3 > total && open.len() + parts.len() <= 2 * MOST_AREAS;
        let own = if is_split {
            parts.remove(folder).map_or_default(|own| own.len())
        } else {
            paths.len()
        };
        done.extend((own > 0).then_some((folder, own)));
        open.extend(parts.into_iter().filter(|_| is_split));
    }
    done
}
