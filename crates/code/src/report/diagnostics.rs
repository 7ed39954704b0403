//! The errors and warnings of some files.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    fmt::Write,
    path::Path,
};

use deskgate_api::{Result, bail, count, limits::PAGE_BYTES, visible_line};

use super::Precision;
use crate::{
    Language, View,
    language::{Family, Sight},
    modules::{folder_of, name_of},
    syntax,
    view::FileId,
};

/// The most that one server is asked about.
const MOST_FILES: usize = 50;

impl View<'_> {
    /// A path can be a folder. With `and_importers`, what a change to them may have broken is checked too.
    pub fn diagnostics(&self, paths: &[String], and_importers: bool) -> Result<String> {
        let mut files: Vec<_> = paths.iter().filter_map(|path| self.any_file(path)).collect();
        let folders: HashSet<_> =
            paths.iter().filter(|path| self.any_file(path).is_none()).map(Path::new).collect();
        let is_below = |path: &str| Path::new(path).ancestors().any(|top| folders.contains(top));
        if !folders.is_empty() {
            files.extend(self.files().filter(|(_, row)| is_below(&row.path)).map(|(file, _)| file));
            match self.components().filter(|file| is_below(self.path(*file))).count() {
                0 => {}
                left => self.note(format!("left out: {}", count(left, "component file"))),
            }
        }
        files.sort_unstable();
        files.dedup();
        if and_importers && files.len() < MOST_FILES {
            let removed = paths.iter().filter(|path| self.any_file(path).is_none());
            let importers: BTreeSet<_> = files
                .iter()
                .flat_map(|file| self.importers(*file))
                .chain(removed.take(MOST_FILES).flat_map(|path| self.naming(path)))
                .chain(self.in_packages_of(paths))
                .filter(|file| !files.contains(file))
                .collect();
            files.extend(importers);
        }
        if files.is_empty() {
            bail!(NotFound, "There is no source file to check there. Give path.");
        }
        let mut by_server = BTreeMap::<_, Vec<FileId>>::new();
        let mut by_ending = BTreeMap::new();
        for file in files {
            let path = self.path(file);
            let server = || (self.servers)(path).map(|server| server.name.clone());
            let server = by_ending.entry(path.rsplit('.').next()).or_insert_with(server);
            by_server.entry(server.clone()).or_default().push(file);
        }
        let (mut all, mut servers, mut parsed) = (BTreeMap::new(), Vec::new(), 0);
        for files in by_server.into_values() {
            let asked = &files[..files.len().min(MOST_FILES)];
            if let Some((server, lists)) = self.diagnose(asked) {
                servers.extend((!lists.is_empty()).then_some(server));
                all.extend(lists);
            }
            let left: Vec<_> = files.into_iter().filter(|file| !all.contains_key(file)).collect();
            for (done, &file) in left.iter().enumerate() {
                if done >= MOST_FILES && self.is_late() {
                    self.note(format!("left out: {}", count(left.len() - done, "more file")));
                    break;
                }
                match syntax::problems(self.path(file), &self.source(file).text) {
                    Some(problems) => parsed += usize::from(all.insert(file, problems).is_none()),
                    // The label counts these.
                    None if done >= MOST_FILES => {}
                    None => self.note(format!(
                        "left out: {}, which is not parsed",
                        visible_line(self.path(file))
                    )),
                }
            }
        }
        if all.is_empty() {
            bail!(Unavailable, "Nothing could be checked: {}.", self.notes.take().join("; "));
        }
        let is_c = |file: &FileId| self.family(*file) == Family::C;
        if parsed > 0 && all.iter().any(|(file, problems)| is_c(file) && !problems.is_empty()) {
            self.note("macros are not expanded, so errors around them may be false".to_owned());
        }
        let total = all.values().map(Vec::len).sum();
        let noun = if servers.is_empty() { "syntax error" } else { "problem" };
        let mut text = format!("{} in {}", count(total, noun), count(all.len(), "checked file"));
        let lines = all
            .iter()
            .flat_map(|(file, problems)| problems.iter().map(move |problem| (*file, problem)));
        for (file, problem) in lines {
            if text.len() > PAGE_BYTES / 2 {
                self.note("cut, so check fewer files".to_owned());
                break;
            }
            _ = write!(
                text,
                "\n{}:{}: {}",
                visible_line(self.path(file)),
                problem.line,
                problem.message
            );
        }
        self.note(match parsed {
            0 if servers.iter().any(|server| server == "rust-analyzer") => {
                "left out: unknown names and borrows, which cargo check finds".to_owned()
            }
            0 => "left out: what only a build finds".to_owned(),
            _ => format!("only the syntax of {} was checked", count(parsed, "file")),
        });
        Ok(self.labelled(
            text,
            if parsed > 0 || servers.is_empty() {
                Precision::Structural
            } else {
                Precision::Exact(servers.join(" and "))
            },
        ))
    }

    /// The files that may have imported one that is gone, by its own name or its folder's.
    fn naming(&self, path: &str) -> Vec<FileId> {
        let Some(family) = Language::of(path).map(|language| language.family) else {
            return Vec::new();
        };
        let stem = name_of(path).split('.').find(|part| !part.is_empty()).unwrap_or_default();
        let is_folders = family == Family::Go || ["index", "mod", "__init__"].contains(&stem);
        let name = if is_folders { name_of(folder_of(path)) } else { stem };
        let mut files = if name.is_empty() { Vec::new() } else { self.mentioning(name) };
        files.retain(|file| {
            self.family(*file) == family
                && (self.is_late() || self.source(*file).text.contains(name))
        });
        files
    }

    /// The files that see any of `paths` with no import, because they are in its folder.
    fn in_packages_of(&self, paths: &[String]) -> Vec<FileId> {
        fn package(path: &str) -> Option<&str> {
            (Language::of(path)?.family.sight() == Sight::Folder).then(|| folder_of(path))
        }
        let packages: HashSet<_> = paths.iter().filter_map(|path| package(path)).collect();
        let files = self.files().take_while(|_| !packages.is_empty());
        files
            .filter(|(_, row)| package(&row.path).is_some_and(|own| packages.contains(own)))
            .map(|(file, _)| file)
            .collect()
    }
}
