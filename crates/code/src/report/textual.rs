//! Answers from plain text, for a name that no grammar has found.

use std::fmt::Write;

use deskgate_api::{Error, Result, count, error, visible_line};
use deskgate_index::{Found as Hits, Query, search};

use super::{Precision, listed};
use crate::{
    View,
    target::Found,
    view::{Def, FileId},
};

const MOST_LINES: usize = 100;
const PROSE: &[&str] = &[".md", ".txt", ".rst", ".json"];
const DATA: &[&str] = &[".po", ".lock", ".svg"];
const DECLARING: &str = "class|def|defmodule|defp|enum|fn|fun|func|function|interface|module|object|procedure|record|struct|sub|table|trait|type|val";

impl View<'_> {
    pub(super) fn declared_in_text(&self, found: &Found) -> Result<String> {
        let pattern = format!(
            r"^\s*([A-Za-z]+\s+){{0,4}}(?i:{DECLARING})\s+(self\.)?{0}|^\s*{0}\s*\(\)\s*\{{",
            whole_word(&found.name)
        );
        self.in_text(found, &pattern)
    }

    pub(super) fn used_in_text(&self, found: &Found) -> Result<String> {
        self.in_text(found, &whole_word(&found.name))
    }

    pub(crate) fn unknown(&self, asked: &str) -> Error {
        let name = asked
            .split(" in ")
            .next()
            .and_then(|symbol| symbol.rsplit(['.', ':']).next())
            .unwrap_or(asked);
        let qualified = |(name, files): (String, Vec<FileId>)| {
            let defs = self
                .load_all(&files[..files.len().min(3)])
                .into_iter()
                .flat_map(|(file, facts)| Def::named(file, &facts, &name));
            defs.filter(|def| def.kind.is_declared())
                .map(|def| format!("{} in {}", def.qualified(), self.path(def.file)))
                .collect::<Vec<_>>()
        };
        let similar: Vec<_> =
            self.matching_names(name).into_iter().flat_map(qualified).take(5).collect();
        let late = if self.was_cut() { " Not every file has been read yet." } else { "" };
        error!(
            NotFound,
            "The project declares no {asked}.{late} Try code_symbols or text_search.{}",
            listed("Similar names", &similar, 5)
        )
    }

    /// The first files that have `word`, among those that no grammar has read.
    pub(super) fn texts_with(&self, word: &str) -> Vec<String> {
        let found = self.in_unparsed(&whole_word(word), DATA, MOST_LINES).unwrap_or_default();
        found.files.into_iter().map(|file| file.path).collect()
    }

    fn in_unparsed(&self, pattern: &str, skipped: &[&str], most: usize) -> Result<Hits> {
        let unparsed = (0..).zip(self.rows.iter()).filter(|(file, row)| {
            let is_parsed =
                row.is_wanted && row.value.as_ref().is_none_or(|summary| summary.is_parsed());
            let is_skipped = skipped.iter().any(|end| row.path.ends_with(end));
            !is_parsed && !is_skipped && self.is_readable(*file)
        });
        let paths: Vec<_> = unparsed.map(|(_, row)| (&*row.path, None)).collect();
        search(self.root, &paths, &Query::new(pattern, true, Some(true), 0)?, None, most)
    }

    fn in_text(&self, found: &Found, pattern: &str) -> Result<String> {
        let (name, asked) = (&found.name, &found.asked);
        let found = self.in_unparsed(pattern, &[PROSE, DATA].concat(), MOST_LINES + 1)?;
        let lines: Vec<_> = found
            .files
            .iter()
            .flat_map(|file| file.lines.iter().map(|line| (&file.path, line)))
            .collect();
        if lines.is_empty() {
            return Err(self.unknown(asked));
        }
        let mut text = format!(
            "{} with {name}, in files that are not parsed",
            count(lines.len().min(MOST_LINES), "line")
        );
        for (path, line) in lines.iter().take(MOST_LINES) {
            _ = write!(text, "\n{}:{}: {}", visible_line(path), line.number, line.text.trim());
        }
        self.note("comments, strings and namesakes count too".to_owned());
        if lines.len() > MOST_LINES {
            self.note("there are more, which text_search can page through".to_owned());
        }
        Ok(self.labelled(text, Precision::Textual))
    }
}

/// It also fits a name such as `valid?` or `café`. Unicode boundaries would slow the search.
fn whole_word(word: &str) -> String {
    format!(r"(?-u:\b{{start-half}}){}(?-u:\b{{end-half}})", regex::escape(word))
}
