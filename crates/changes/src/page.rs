//! A diff of many files as a page of text. Only the files on the page are read.

use std::fmt::Write;

use deskgate_api::{Change, Result, count, limits::PAGE_BYTES, shorten, visible_line};
use deskgate_files::{Endings, Place, Root, State, diff, guard};
use deskgate_index::path_order;

const LINE_BYTES: usize = 1000;
const KEPT_BYTES: usize = 2 << 20;
const MOST_KEPT: usize = 50;
const NAMES_SHOWN: usize = 40;

/// A file's bytes before and after, where it existed.
pub(crate) type Versions = (Option<Vec<u8>>, Option<Vec<u8>>);

pub struct Page {
    pub text: String,
    /// The last line of a page that is not the last.
    pub cut: Option<String>,
    /// Each changed file, and what it held if it is on the page and is small. A new one held nothing.
    pub files: Vec<(String, Option<Vec<u8>>)>,
}

/// The content of a file or link as it is now.
pub(crate) fn on_disk(root: &Root, path: &str) -> Result<Option<Vec<u8>>> {
    let found = root
        .snapshot(&Place::Inside(path.to_owned()))
        .map_err(|error| deskgate_api::Error::io("the file", &error))?;
    Ok(found.filter(|(state, _)| !State::is_folder(Some(state))).map(|(_, bytes)| bytes))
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
            Ok(Some((before, after))) if before == after => {
                ("same content; its mode or its staged version differs".to_owned(), String::new())
            }
            Ok(Some((before, after))) => {
                let found = diff(path, before.as_deref(), after.as_deref(), Endings::Ignored);
                earlier[index].1 = Some(before.unwrap_or_default())
                    .filter(|bytes| index < MOST_KEPT && bytes.len() <= KEPT_BYTES);
                let mut title = format!("{}, +{} -{}", found.change, found.added, found.removed);
                let is_folded = may_fold && files.len() > 1 && is_minified(path, &found.hunks);
                if is_folded {
                    title += ", minified: set path to see it";
                }
                // What a deleted file held is seldom needed, and often long.
                let is_left_out =
                    is_folded || found.change == Change::Deleted && found.removed > 40;
                (title, if is_left_out { String::new() } else { found.hunks })
            }
        };
        let skipped = if path == from_path { from_line } else { 0 };
        let title = format!("\n{} ({title})", visible_line(path));
        let lines = [title.as_str()].into_iter().chain(hunks.lines().skip(skipped));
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
            _ = write!(text, "\n{}", shorten(line, LINE_BYTES));
        }
    }
    Page { text, cut: None, files: earlier }
}

fn is_minified(path: &str, hunks: &str) -> bool {
    let changed = hunks.lines().filter(|line| line.starts_with(['+', '-']));
    let (lines, bytes) =
        changed.fold((0, 0), |(lines, bytes), line| (lines + 1, bytes + line.len()));
    [".js", ".mjs", ".cjs", ".css", ".map"].iter().any(|end| path.ends_with(end))
        && bytes > LINE_BYTES * lines
}
