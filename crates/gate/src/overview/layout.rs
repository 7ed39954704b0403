//! A project's shape and languages, from its file names alone.

use std::{cmp::Reverse, collections::HashMap};

use deskgate_api::visible_line;

const FOLDERS_SHOWN: usize = 25;
const SUBFOLDERS_SHOWN: usize = 7;
const TOP_FILES_SHOWN: usize = 30;
/// A project of so few files has each named.
const ALL_SHOWN: usize = 30;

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
    let mut extensions = HashMap::<_, usize>::new();
    let endings = files.iter().filter_map(|path| Some(path.rsplit_once(['.'])?.1));
    endings.for_each(|ending| *extensions.entry(ending).or_default() += 1);
    let counted = LANGUAGES.iter().map(|(name, own)| {
        (*name, own.iter().filter_map(|extension| extensions.get(extension)).sum::<usize>())
    });
    let mut used: Vec<_> = counted.filter(|(_, files)| *files > 0).collect();
    used.sort_by_key(|(_, files)| Reverse(*files));
    used.truncate(6);
    let parts: Vec<_> = used.iter().map(|(name, files)| format!("{name} {files}")).collect();
    if parts.is_empty() { String::new() } else { format!(": {}", parts.join(", ")) }
}

/// A line for each top folder with its largest subfolders, then one for the files at the top.
/// Each folder's files are in a row.
pub(super) fn outline(files: &[&str]) -> String {
    let (mut folders, top) = contents(files, 0);
    let others = folders.len().saturating_sub(FOLDERS_SHOWN);
    folders.truncate(FOLDERS_SHOWN);
    folders.sort_unstable_by_key(|(name, _)| *name);
    let mut lines: Vec<_> = folders
        .iter()
        .map(|(name, inside)| folder_line(name, inside, files.len() <= ALL_SHOWN))
        .collect();
    lines.extend((others > 0).then(|| format!("and {others} smaller folders")));
    lines.push(list(top, TOP_FILES_SHOWN));
    lines.iter().map(|line| visible_line(line)).collect::<Vec<_>>().join("\n").trim_end().to_owned()
}

fn folder_line(name: &str, files: &[&str], is_whole: bool) -> String {
    if is_whole {
        let paths: Vec<_> = files.iter().map(|path| &path[name.len() + 1..]).collect();
        return format!("{name}/ {}: {}", files.len(), paths.join(", "));
    }
    let (subfolders, own) = contents(files, name.len() + 1);
    let subfolders = subfolders.iter().map(|(name, files)| format!("{name}/ {}", files.len()));
    format!("{name}/ {}: {}", files.len(), list(subfolders.chain(own).collect(), SUBFOLDERS_SHOWN))
}

/// Of the paths past their first `skipped` bytes: the folders, the largest first, and the files.
fn contents<'a>(
    mut files: &'a [&'a str],
    skipped: usize,
) -> (Vec<(&'a str, &'a [&'a str])>, Vec<String>) {
    let (mut folders, mut own) = (Vec::new(), Vec::new());
    while let Some(first) = files.first().map(|path| &path[skipped..]) {
        let Some(end) = first.find('/') else {
            own.push(first.to_owned());
            files = &files[1..];
            continue;
        };
        let inside;
        (inside, files) = files
            .split_at(files.partition_point(|path| path[skipped..].starts_with(&first[..=end])));
        folders.push((&first[..end], inside));
    }
    folders.sort_by_key(|(_, inside)| Reverse(inside.len()));
    (folders, own)
}

fn list(mut names: Vec<String>, most: usize) -> String {
    if names.len() > most {
        let more = format!("+{}", names.len() - most);
        names.splice(most.., [more]);
    }
    names.join(", ")
}
