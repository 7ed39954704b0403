//! What depends on a symbol or a file, and which tests reach it.

use std::collections::{BTreeMap, BTreeSet};

use deskgate_api::{Result, visible_line};

use super::{Precision, listed, uses::DOUBTFUL_SHOWN};
use crate::{
    Target, View, is_test,
    language::Sight,
    modules::{closeness, name_of},
    server::Spot,
    view::{Def, FileId},
};

const ENOUGH_USES: usize = 2000;
/// How many users of a symbol are followed to their own tests.
const MOST_FOLLOWED: usize = 12;

/// An answer that still lacks the commands, which the caller knows.
#[derive(Default)]
pub struct Impact {
    pub text: String,
    /// The nearest first.
    pub tests: Vec<String>,
    /// The line that says how sure it is.
    pub label: String,
}

/// The files that something reaches, each with how many uses it has.
#[derive(Default)]
pub(super) struct Reached {
    dependents: BTreeMap<FileId, usize>,
    pub tests: BTreeMap<FileId, usize>,
    /// The files that the change is in.
    pub origins: BTreeSet<FileId>,
    users: Vec<Def>,
    /// The files that use its name on a value of unknown type.
    doubtful: BTreeSet<FileId>,
}

impl View<'_> {
    pub fn impact(&self, target: &Target) -> Result<Impact> {
        let mut reached = Reached::default();
        let (subject, namesakes) = match target {
            Target { symbol: None, path: Some(path), line: None, .. } => {
                self.reach_from_file(self.named_file(path)?, &mut reached);
                (visible_line(path), String::new())
            }
            _ => {
                let (found, ..) = self.find_exactly(target)?;
                let def = found.defs.first().ok_or_else(|| self.unknown(&found.asked))?;
                self.reach_from(def, &mut reached);
                // It may be used by its name in a string, as a template's filter is.
                if let Some(test) = self.test_named(def.name(), def.file) {
                    reached.tests.entry(test).or_default();
                }
                (self.heading(def), self.namesakes(&found))
            }
        };
        let Impact { text, tests, label } = self.conclude(reached, 40);
        Ok(Impact { text: format!("Impact of {subject}{text}{namesakes}"), tests, label })
    }

    pub(super) fn reach_from(&self, def: &Def, reached: &mut Reached) {
        reached.origins.insert(def.file);
        let all = self.references(&self.twins(def), ENOUGH_USES);
        if all.files_left > 0 && !self.was_cut() {
            self.note(format!("left out: the uses of {} past the first {ENOUGH_USES}", def.name()));
        }
        reached.doubtful.extend(all.doubtful.iter().map(|spot| spot.file));
        for used in all.found {
            let is_test = self.is_test_spot(used.spot);
            self.count_use(used.spot, reached);
            let is_new = |user: &Def| {
                !is_test
                    && user != def
                    && reached.users.len() < MOST_FOLLOWED
                    && !reached.users.contains(user)
            };
            reached.users.extend(self.around(used.spot).filter(is_new));
        }
    }

    pub(super) fn count_use(&self, spot: Spot, reached: &mut Reached) {
        *if self.is_test_spot(spot) { &mut reached.tests } else { &mut reached.dependents }
            .entry(spot.file)
            .or_default() += 1;
    }

    pub(super) fn reach_from_file(&self, file: FileId, reached: &mut Reached) {
        reached.origins.insert(file);
        let importers = self.importers(file);
        for other in &importers {
            *if is_test(self.path(*other)) {
                &mut reached.tests
            } else {
                &mut reached.dependents
            }
            .entry(*other)
            .or_default() += 1;
        }
        // Its symbols are used with no import of it in some languages, and behind a folder's index.
        let is_seen_further = self.family(file).sight() != Sight::File
            || importers.iter().any(|other| self.is_index(*other));
        let Some(facts) = self.facts(file).filter(|_| is_seen_further) else { return };
        let top = facts.all().filter(|(_, symbol)| {
            symbol.kind.is_declared()
                && symbol
                    .parent
                    .is_none_or(|parent| facts.symbol(parent).kind == crate::facts::Kind::Module)
        });
        top.take(60)
            .take_while(|_| !self.is_late())
            .for_each(|(id, _)| self.reach_from(&Def { file, facts: facts.clone(), id }, reached));
    }

    pub(super) fn conclude(&self, mut reached: Reached, most: usize) -> Impact {
        let mut second = Reached::default();
        reached.dependents.retain(|file, _| !reached.origins.contains(file));
        if reached.tests.len() < 3 || reached.dependents.is_empty() {
            reached
                .users
                .iter()
                .take_while(|_| !self.is_late())
                .for_each(|user| self.reach_from(user, &mut second));
        }
        let by_uses = |files: BTreeMap<FileId, usize>| {
            let mut files: Vec<_> = files.into_iter().collect();
            files.sort_by_key(|(_, uses)| std::cmp::Reverse(*uses));
            files.into_iter().map(|(file, _)| file)
        };
        let changed = reached.origins.iter().copied().filter(|file| is_test(self.path(*file)));
        let named = reached.origins.iter().take(most).filter_map(|file| self.test_named_for(*file));
        let mut tests = Vec::new();
        for file in changed.chain(named).chain(by_uses(reached.tests)).chain(by_uses(second.tests))
        {
            let path = self.path(file).to_owned();
            tests.extend((!tests.contains(&path)).then_some(path));
        }
        // What only its own file uses reaches others through those users.
        second.dependents.retain(|file, _| !reached.origins.contains(file));
        let (title, dependents) = match reached.dependents.is_empty() {
            true => ("Dependents of its callers", second.dependents),
            false => ("Dependents", reached.dependents),
        };
        let dependents: Vec<_> = by_uses(dependents).map(|file| self.path(file)).collect();
        let perhaps = reached.doubtful.iter().map(|file| self.path(*file));
        let perhaps: Vec<_> =
            perhaps.filter(|path| !is_test(path) && !dependents.contains(path)).collect();
        let or_none = |title, items: String| {
            if items.is_empty() { format!("\n{title}: none found") } else { items }
        };
        let dependents = if dependents.is_empty() {
            let callers: Vec<_> = reached.users.iter().map(Def::qualified).collect();
            listed("Dependents, in no other file", &callers, most)
        } else {
            listed(title, &dependents, most)
        };
        let text = or_none("Dependents", dependents)
            + &listed("Perhaps, through values of unknown type", &perhaps, DOUBTFUL_SHOWN)
            + &or_none("Tests", listed("Tests", &tests, most));
        Impact { text, tests, label: self.labelled(String::new(), Precision::Structural) }
    }

    /// Such as `test_cart.py` or `cart.spec.ts` for `cart`, the nearest one.
    pub(super) fn test_named_for(&self, file: FileId) -> Option<FileId> {
        self.test_named(name_of(&self.file_module(file).folder), file)
    }

    fn test_named(&self, own: &str, file: FileId) -> Option<FileId> {
        let path = self.path(file);
        let is_named = |name: &str| {
            let (start, end) = name.split_once(own)?;
            let end = end.rsplit_once('.')?.0;
            Some(matches!(
                (start, end),
                ("test_", "") | ("", "_test" | ".test" | ".spec" | "Test" | "Tests")
            ))
        };
        let fitting = self.files().filter(|(other, row)| {
            is_named(name_of(&row.path)) == Some(true) && self.family(*other) == self.family(file)
        });
        fitting.max_by_key(|(_, row)| closeness(path, &row.path)).map(|(other, _)| other)
    }
}
