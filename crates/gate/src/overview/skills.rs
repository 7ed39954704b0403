//! The skills and the instructions for single folders that a model can read when it needs them.

use std::fs;

use deskgate_api::{shorten, visible_line};
use deskgate_files::Root;

const MOST: usize = 30;
const OWNERS: [&str; 3] = [".agents/skills", ".claude/skills", ".codex/skills"];

/// Each part starts with a line feed.
pub(super) fn describe(files: &[&str], root: &Root, with_owners: bool) -> String {
    let own = files.iter().filter(|path| **path == "SKILL.md" || path.ends_with("/SKILL.md"));
    let own = own.filter_map(|path| Some(((*path).to_owned(), super::read(root, path)?)));
    let home = deskgate_platform::home_dir().filter(|_| with_owners);
    let folders =
        home.iter().flat_map(|home| OWNERS.map(|folder| (folder, fs::read_dir(home.join(folder)))));
    let owners = folders.flat_map(|(folder, skills)| {
        skills.into_iter().flatten().flatten().filter_map(move |skill| {
            Some((
                format!("~/{folder}/{}/SKILL.md", skill.file_name().display()),
                fs::read_to_string(skill.path().join("SKILL.md")).ok()?,
            ))
        })
    });
    let line = |(path, text): (String, String)| {
        let about = text
            .lines()
            .take(20)
            .find_map(|line| line.strip_prefix("description:"))
            .unwrap_or_default();
        format!(
            "\n  {}",
            visible_line(&format!(
                "{path}: {}",
                shorten(about.trim_matches([' ', '"', '>', '|']), 160)
            ))
        )
    };
    let skills: String = own.chain(owners).take(MOST).map(line).collect();
    let nested: Vec<_> = files
        .iter()
        .filter(|path| path.ends_with("/AGENTS.md"))
        .take(MOST)
        .map(|path| visible_line(path))
        .collect();
    let parts = [
        ("\nSkills, to read when they fit:", skills),
        ("\nInstructions to read before working in their folders: ", nested.join(", ")),
    ];
    parts
        .into_iter()
        .filter(|(_, part)| !part.is_empty())
        .map(|(title, part)| format!("{title}{part}"))
        .collect()
}
