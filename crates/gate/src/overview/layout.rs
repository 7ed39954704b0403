//! A project's shape and languages, from its file names alone.

use std::{cmp::Reverse, collections::BTreeMap};

use deskgate_api::visible_line;

const FOLDERS_SHOWN: usize = 25;
const SUBFOLDERS_SHOWN: usize = 7;
const TOP_FILES_SHOWN: usize = 30;

const LANGUAGES: &[(&str, &[&str])] = &[
    ("C", &["c", "h"]),
    ("C#", &["cs"]),
    ("C++", &["cc", "cpp", "cxx", "hh", "hpp"]),
    ("CSS", &["css", "scss", "less"]),
    ("Dart", &["dart"]),
    ("Elixir", &["ex", "exs"]),
    ("Go", &["go"]),
    ("Haskell", &["hs"]),
    ("HTML", &["html", "htm"]),
    ("Java", &["java"]),
    ("JavaScript", &["js", "jsx", "mjs", "cjs"]),
    ("Kotlin", &["kt", "kts"]),
    ("Lua", &["lua"]),
    ("Markdown", &["md", "mdx"]),
    ("PHP", &["php"]),
    ("PowerShell", &["ps1"]),
    ("Python", &["py", "pyi"]),
    ("Ruby", &["rb"]),
    ("Rust", &["rs"]),
    ("Scala", &["scala"]),
    ("Shell", &["sh", "bash"]),
    ("SQL", &["sql"]),
    ("Svelte", &["svelte"]),
    ("Swift", &["swift"]),
    ("TypeScript", &["ts", "tsx", "mts", "cts"]),
    ("Vue", &["vue"]),
    ("Zig", &["zig"]),
];

/// Such as ": Rust 40, Markdown 3", or nothing.
pub(super) fn languages(files: &[&str]) -> String {
    let extensions = tally(files.iter().filter_map(|path| Some(path.rsplit_once('.')?.1)));
    let counted = LANGUAGES.iter().map(|(name, own)| {
        (*name, own.iter().filter_map(|extension| extensions.get(extension)).sum())
    });
    let used = largest(counted.filter(|(_, files)| *files > 0), 6);
    let parts: Vec<_> = used.iter().map(|(name, files)| format!("{name} {files}")).collect();
    if parts.is_empty() { String::new() } else { format!(": {}", parts.join(", ")) }
}

/// A line for each top folder with its largest subfolders, then one for the files at the top.
pub(super) fn outline(files: &[&str]) -> String {
    let folders = tally(files.iter().filter_map(|path| Some(path.split_once('/')?.0)));
    let mut shown = largest(folders.iter().map(|(name, files)| (*name, *files)), FOLDERS_SHOWN);
    shown.sort_unstable();
    let mut lines: Vec<_> =
        shown.iter().map(|(name, total)| folder_line(name, *total, files)).collect();
    if folders.len() > FOLDERS_SHOWN {
        lines.push(format!("and {} smaller folders", folders.len() - FOLDERS_SHOWN));
    }
    let top: Vec<_> =
        files.iter().filter(|path| !path.contains('/')).map(|name| (*name).to_owned()).collect();
    lines.push(list(top, TOP_FILES_SHOWN));
    lines.iter().map(|line| visible_line(line)).collect::<Vec<_>>().join("\n").trim_end().to_owned()
}

fn folder_line(name: &str, total: usize, files: &[&str]) -> String {
    let inside: Vec<_> =
        files.iter().filter_map(|path| path.strip_prefix(name)?.strip_prefix('/')).collect();
    let subfolders =
        largest(tally(inside.iter().filter_map(|path| Some(path.split_once('/')?.0))), usize::MAX);
    let subfolders = subfolders.iter().map(|(name, files)| format!("{name}/ {files}"));
    let own = inside.iter().filter(|path| !path.contains('/')).map(|name| (*name).to_owned());
    format!("{name}/ {total}: {}", list(subfolders.chain(own).collect(), SUBFOLDERS_SHOWN))
}

fn list(mut names: Vec<String>, most: usize) -> String {
    if names.len() > most {
        let more = format!("+{}", names.len() - most);
        names.splice(most.., [more]);
    }
    names.join(", ")
}

fn tally<'a>(names: impl Iterator<Item = &'a str>) -> BTreeMap<&'a str, usize> {
    let mut counts = BTreeMap::new();
    names.for_each(|name| *counts.entry(name).or_default() += 1);
    counts
}

fn largest<'a>(
    counts: impl IntoIterator<Item = (&'a str, usize)>,
    most: usize,
) -> Vec<(&'a str, usize)> {
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| Reverse(*count));
    counts.truncate(most);
    counts
}
