//! A diff of many files as a page of text. Only the files on the page are read.

use std::{borrow::Cow, collections::VecDeque, fmt::Write};

use deskgate_api::{Change, Result, count, limits::PAGE_BYTES, shorten, visible_line};
use deskgate_files::{Endings, Place, Root, diff, guard};
use deskgate_index::path_order;

const LINE_BYTES: usize = 1000;
const KEPT_BYTES: usize = 2 << 20;
const MOST_KEPT: usize = 50;
const NAMES_SHOWN: usize = 40;
/// Among how many long new lines an old one's successor is looked for.
const MOST_SHIFTED: usize = 16;

/// A file before and after, where it existed.
#[derive(Default)]
pub(crate) struct Versions {
    pub before: Option<Version>,
    pub after: Option<Version>,
    /// What its lines do not tell.
    pub notes: Vec<String>,
    /// A deleted file that held just the same.
    pub moved_from: Option<String>,
}

pub(crate) struct Version {
    pub bytes: Vec<u8>,
    pub mode: Option<u32>,
}

pub struct Page {
    pub text: String,
    /// The last line of a page that is not the last.
    pub cut: Option<String>,
    /// Each changed file, and what it held if it is on the page and is small. A new one held nothing.
    pub files: Vec<(String, Option<Vec<u8>>)>,
}

/// The content of a file or link as it is now.
pub(crate) fn on_disk(root: &Root, path: &str) -> Result<Option<Version>> {
    let found = root
        .version(&Place::Inside(path.to_owned()))
        .map_err(|error| deskgate_api::Error::io("the file", &error))?;
    Ok(found.map(|(bytes, mode)| Version { bytes, mode }))
}

/// `cursor` is a path and a line of its diff, as an earlier page gave them. `may_fold` is for a
/// diff that can be asked for again.
pub(crate) fn render<T>(
    heading: &str,
    mut files: Vec<(String, T)>,
    cursor: Option<&str>,
    may_fold: bool,
    load: impl Fn(&str, &T) -> Result<Versions>,
) -> Page {
    files.sort_by(|a, b| path_order(&a.0, &b.0));
    let from = cursor
        .and_then(|cursor| cursor.rsplit_once(':'))
        .and_then(|(path, line)| Some((path, line.parse().ok()?)));
    let (from_path, from_line) = from.unwrap_or(("", 0));
    let mut text = format!(
        "{heading}: {}",
        if files.is_empty() { "none".to_owned() } else { count(files.len(), "file") }
    );
    let remaining =
        &files[files.partition_point(|(path, _)| path_order(path, from_path).is_lt())..];
    let mut earlier: Vec<_> = remaining.iter().map(|(path, _)| (path.clone(), None)).collect();
    for (index, (path, source)) in remaining.iter().enumerate() {
        let loaded = (!guard::is_secret(path)).then(|| load(path, source));
        let (title, hunks) = match loaded.transpose() {
            Ok(None) => ("a secret file, not shown".to_owned(), String::new()),
            Err(error) => (error.message, String::new()),
            Ok(Some(versions)) => {
                let described = versions.describe(path, may_fold && files.len() > 1);
                earlier[index].1 = Some(versions.before.map_or_default(|before| before.bytes))
                    .filter(|bytes| index < MOST_KEPT && bytes.len() <= KEPT_BYTES);
                described
            }
        };
        let skipped = if path == from_path { from_line } else { 0 };
        let title = format!("\n{} ({title})", visible_line(path));
        let lines =
            [title.into()].into_iter().chain(near_differences(&hunks).into_iter().skip(skipped));
        for (number, line) in lines.enumerate() {
            if text.len() + LINE_BYTES > PAGE_BYTES - 8192 {
                let names: Vec<_> = remaining[index..]
                    .iter()
                    .take(NAMES_SHOWN)
                    .map(|(path, _)| shorten(path, 80))
                    .collect();
                let cursor = format!("{path}:{}", skipped + number.saturating_sub(1));
                let left = count(remaining.len() - index, "file");
                let cut = format!(
                    "\n[cut, with {left} to go: {}. Set path, or repeat with cursor={cursor:?}]",
                    visible_line(&names.join(", "))
                );
                return Page { text, cut: Some(cut), files: earlier };
            }
            _ = write!(text, "\n{}", shorten(&line, LINE_BYTES));
        }
    }
    Page { text, cut: None, files: earlier }
}

impl Versions {
    /// The words after the file's name, and its hunks.
    fn describe(&self, path: &str, may_fold: bool) -> (String, String) {
        let [before, after] = [&self.before, &self.after].map(Option::as_ref);
        let modes = before.and_then(|own| own.mode).zip(after.and_then(|own| own.mode));
        let mode = modes
            .filter(|(old, new)| old != new)
            .map(|(old, new)| format!("mode {old:o} becomes {new:o}"));
        let [before, after] = [before, after].map(|version| version.map(|own| &own.bytes[..]));
        let (mut words, mut hunks) = (Vec::new(), String::new());
        if let Some(from) = &self.moved_from {
            words.push(format!("added, the same as the deleted {}", visible_line(from)));
        } else if before == after {
            words.push("same content".to_owned());
        } else {
            let found = diff(path, before, after, Endings::Named);
            words.push(format!("{}, +{} -{}", found.change, found.added, found.removed));
            if may_fold && is_minified(path, &found.hunks) {
                words.push("minified: set path to see it".to_owned());
            // What a deleted file held is seldom needed, and often long.
            } else if found.change != Change::Deleted || found.removed <= 40 {
                hunks = found.hunks;
            }
        }
        words.extend(mode.into_iter().chain(self.notes.iter().cloned()));
        (words.join(", "), hunks)
    }
}

/// The lines of `hunks`. A long one that replaces another starts just before the two differ.
fn near_differences(hunks: &str) -> Vec<Cow<'_, str>> {
    let mut lines: Vec<_> = hunks.lines().map(Cow::from).collect();
    for run in lines.split_mut(|line| line.starts_with([' ', '@'])) {
        let added = run.iter().position(|line| line.starts_with('+')).unwrap_or(0);
        let (removed, added) = run.split_at_mut(added);
        let is_long = |line: &&mut Cow<'_, str>| line.len() > LINE_BYTES / 2;
        let mut added: VecDeque<_> = added.iter_mut().filter(is_long).collect();
        for old in removed.iter_mut().filter(is_long) {
            let shared = |new: &str| {
                old.bytes().zip(new.bytes()).skip(1).take_while(|(old, new)| old == new).count()
            };
            let nearby = added.iter().take(MOST_SHIFTED).map(|new| shared(new)).enumerate();
            if let Some((index, shared)) =
                nearby.into_iter().find(|(_, shared)| *shared > LINE_BYTES / 2)
                && let Some(new) = added.drain(..=index).next_back()
                && old.len().max(new.len()) > LINE_BYTES
            {
                let start = old.floor_char_boundary(shared - LINE_BYTES / 5);
                for line in [old, new] {
                    *line = format!("{}…{}", &line[..1], &line[start..]).into();
                }
            }
        }
    }
    lines
}

fn is_minified(path: &str, hunks: &str) -> bool {
    let changed = hunks.lines().filter(|line| line.starts_with(['+', '-']));
    let (lines, bytes) =
        changed.fold((0, 0), |(lines, bytes), line| (lines + 1, bytes + line.len()));
    [".js", ".mjs", ".cjs", ".css", ".map"].iter().any(|end| path.ends_with(end))
        && bytes > LINE_BYTES * lines
}
