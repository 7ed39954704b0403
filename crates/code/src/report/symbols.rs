//! Finds symbols by part of their name.

use std::{cmp::Reverse, fmt::Write};

use deskgate_api::{Result, bail, count, shorten, visible_line};
use nucleo_matcher::{
    Config, Matcher, Utf32Str,
    pattern::{Atom, AtomKind, CaseMatching, Normalization},
};
use rayon::prelude::*;
use regex::bytes::{Regex, RegexBuilder};
use rustc_hash::FxHashMap;

use super::{Precision, lines};
use crate::{
    View,
    view::{Def, FileId},
};

/// How many of a file's names are ranked, and of all files.
const MOST_IN_FILE: usize = 200;
const MOST_NAMES: usize = 20_000;
/// With fewer names that hold the query, its letters may be apart.
const FEW: usize = 3;

impl View<'_> {
    /// `below` is a folder or a file, or empty.
    pub fn search_symbols(&self, query: &str, below: &str, most: usize) -> Result<String> {
        let (holder, name) = query.trim().rsplit_once(['.', ':']).unwrap_or(("", query.trim()));
        if !(1..=200).contains(&name.len()) {
            bail!(InvalidArgument, "query has to be a name or a part of one, of up to 200 bytes.");
        }
        let holder = holder.trim_end_matches(':').to_lowercase();
        let is_wanted = |def: &Def| {
            def.kind.is_declared()
                && (holder.is_empty()
                    || format!("{}.{}", self.path(def.file), def.qualified())
                        .to_lowercase()
                        .contains(&holder))
        };
        let mut found = Vec::new();
        for (name, mut files) in
            self.matching_names(name).into_iter().take_while(|_| !self.is_late())
        {
            files.retain(|file| std::path::Path::new(self.path(*file)).starts_with(below));
            files.sort_by_key(|file| crate::is_test(self.path(*file)));
            files.truncate(if holder.is_empty() { 4 * most } else { usize::MAX });
            let defs = self
                .load_all(&files)
                .into_iter()
                .flat_map(|(file, facts)| Def::named(file, &facts, &name));
            let mut defs: Vec<_> = defs.filter(is_wanted).collect();
            defs.sort_by_cached_key(|def| self.rank(def));
            found.extend(defs);
            if found.len() > most {
                self.note("there are more, so make query longer or set path".to_owned());
                break;
            }
        }
        let mut text = count(found.len().min(most), "symbol");
        for def in found.iter().take(most) {
            let signature = self.signature(def);
            let within = def
                .qualified()
                .rsplit_once('.')
                .map(|(holder, _)| format!(" in {holder}"))
                .unwrap_or_default();
            _ = write!(
                text,
                "\n{}:{}{within}: {}",
                visible_line(self.path(def.file)),
                lines(def),
                shorten(&signature, 140)
            );
        }
        Ok(self.labelled(text, Precision::Structural))
    }

    /// Declared names with their files, the best match first.
    pub(super) fn matching_names(&self, query: &str) -> Vec<(String, Vec<FileId>)> {
        let letters: Vec<_> =
            query.chars().filter(|c| !matches!(c, '_' | ' ' | '-' | '*')).take(60).collect();
        let pattern = |gap: &str| {
            let letters: Vec<_> = letters.iter().map(|c| regex::escape(&c.to_string())).collect();
            RegexBuilder::new(&letters.join(gap))
                .case_insensitive(true)
                .unicode(!query.is_ascii())
                .build()
                .ok()
                .filter(|_| !letters.is_empty())
        };
        let mut names = pattern("_*").map(|whole| self.names_like(&whole)).unwrap_or_default();
        if names.len() < FEW && !names.contains_key(query) {
            names.extend(
                pattern("[0-9a-z_]{0,12}?")
                    .map(|apart| self.names_like(&apart))
                    .unwrap_or_default(),
            );
        }
        let needle: String = letters.iter().collect();
        let atom =
            Atom::new(&needle, CaseMatching::Ignore, Normalization::Never, AtomKind::Fuzzy, false);
        let (mut matcher, mut buffer) = (Matcher::new(Config::DEFAULT), Vec::new());
        let mut names: Vec<_> = names.into_iter().collect();
        names.sort_by_cached_key(|(name, files)| {
            let is_same = name.replace('_', "").eq_ignore_ascii_case(&needle);
            let is_tests = files.iter().all(|file| crate::is_test(self.path(*file)));
            let score = atom.score(Utf32Str::new(name, &mut buffer), &mut matcher).unwrap_or(0);
            (
                name != query,
                !is_same,
                is_tests,
                Reverse(i32::from(score) - 2 * name.len() as i32),
                name.clone(),
            )
        });
        names
    }

    fn names_like(&self, pattern: &Regex) -> FxHashMap<String, Vec<FileId>> {
        let unindexed: Vec<_> = self
            .scan_for(|text| pattern.is_match(text.as_bytes()).then_some(true))
            .into_iter()
            .map(|(file, _)| file)
            .collect();
        let declared = |facts: &crate::facts::Facts| {
            facts
                .symbols
                .iter()
                .filter(|symbol| symbol.kind.is_declared())
                .flat_map(|symbol| [facts.name(symbol.name), "\n"])
                .collect::<String>()
        };
        let parsed: Vec<_> = self
            .load_all(&unindexed)
            .into_iter()
            .map(|(file, facts)| (file, declared(&facts)))
            .collect();
        let indexed =
            self.files().filter_map(|(file, row)| Some((file, &*row.value.as_ref()?.declared)));
        let lists: Vec<_> =
            indexed.chain(parsed.iter().map(|(file, names)| (*file, &**names))).collect();
        let hits: Vec<_> = lists
            .par_iter()
            .with_min_len(256)
            .map_init(|| pattern.clone(), |pattern, (file, list)| (*file, names_in(list, pattern)))
            .filter(|(_, names)| !names.is_empty())
            .collect();
        let mut hits: Vec<_> = hits
            .iter()
            .flat_map(|(file, names)| names.iter().map(move |name| (*name, *file)))
            .collect();
        // A short name has less that the query did not ask for.
        if hits.len() > MOST_NAMES {
            hits.select_nth_unstable_by_key(MOST_NAMES, |(name, file)| (name.len(), *file));
            hits.truncate(MOST_NAMES);
            hits.sort_unstable_by_key(|(_, file)| *file);
        }
        let mut all = FxHashMap::<String, Vec<FileId>>::default();
        hits.into_iter()
            .for_each(|(name, file)| all.entry(name.to_owned()).or_default().push(file));
        all.values_mut().for_each(Vec::dedup);
        all
    }
}

/// The lines of `list` that match. Of very many, the shortest.
fn names_in<'l>(list: &'l str, pattern: &Regex) -> Vec<&'l str> {
    let (mut found, mut from) = (Vec::new(), 0);
    while let Some(hit) = pattern.find_at(list.as_bytes(), from) {
        let start =
            memchr::memrchr(b'\n', &list.as_bytes()[..hit.start()]).map_or_default(|end| end + 1);
        from = memchr::memchr(b'\n', &list.as_bytes()[hit.end()..])
            .map_or(list.len(), |end| hit.end() + end);
        found.push(&list[start..from]);
    }
    if found.len() > MOST_IN_FILE {
        found.sort_by_key(|name| name.len());
        found.truncate(MOST_IN_FILE);
    }
    found
}
