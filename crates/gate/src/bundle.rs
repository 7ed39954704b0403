//! One Markdown file about a project, for a chat that has no tools.

use std::{collections::HashSet, fmt::Write, path::Path};

use deskgate_api::{BundleWish, Project, Result, bail, shorten, visible_line};
use deskgate_files::{Place, Root};

use crate::{
    code::PATIENCE,
    core::Core,
    overview::{self, file_names, read},
};

const BYTES_PER_TOKEN: usize = 4;
const MOST_FILES: usize = 300;
/// Kept for a file's heading and fences, beside its path.
const HEADING_BYTES: usize = 100;
const ENDING: &str = "\nAnswer with a plan in Markdown, or with one unified diff in a `diff` block. Either can be brought back with `deskgate handoff apply`.\n";

/// A file in a bundle.
pub(crate) struct Included {
    pub path: String,
    pub is_cut: bool,
}

impl Core {
    pub fn bundle(
        &self,
        project: &Project,
        root: &Root,
        wish: &BundleWish,
    ) -> Result<(String, Vec<Included>)> {
        let tokens = wish.tokens.unwrap_or(50_000);
        if !(1000..=2_000_000).contains(&tokens) || wish.query.len() > 2000 {
            bail!(
                InvalidArgument,
                "The budget is 1,000 to 2,000,000 tokens, and the query up to 2,000 bytes."
            );
        }
        let (room, workspace) =
            (tokens * BYTES_PER_TOKEN - ENDING.len(), self.workspaces.get(&project.id));
        let entries = workspace.files.lock().listing(root, "");
        let changes = self.changes(project, root, "", None)?;
        let (listed, ranked) = (
            file_names(&entries),
            self.with_code(project, root, PATIENCE, |view| Ok(view.ranked_files(&wish.query)))?,
        );
        if let Some(path) = wish
            .paths
            .iter()
            .find(|path| !listed.iter().any(|file| Path::new(file).starts_with(path)))
        {
            bail!(NotFound, "{} is not in the project, or is ignored.", shorten(path, 200));
        }
        let named = wish.paths.iter().flat_map(|path| {
            listed.iter().filter(move |file| Path::new(file).starts_with(path)).copied()
        });
        let changed = changes.files.iter().map(|(path, _)| &**path);
        let (about, rest) =
            (ranked.0.iter().map(String::as_str), ranked.1.iter().map(String::as_str));
        let (mut seen, mut files) = (HashSet::new(), Vec::new());
        let wanted = named
            .chain(about)
            .chain(changed)
            .chain(["README.md"])
            .chain(rest)
            .filter(|path| !path.starts_with(".ai-bridge/") && seen.insert(*path));

        let mut text = format!(
            "# {}\n\n{}",
            project.name,
            fenced("", &shorten(&overview::describe(self, project, root), room / 5))
        );
        if changes.files.iter().any(|(path, _)| !path.starts_with(".ai-bridge/")) {
            let own: String = changes
                .text
                .split_inclusive('\n')
                .scan(false, |is_own, line| {
                    *is_own = if line.starts_with([' ', '+', '-', '@', '\\']) {
                        *is_own
                    } else {
                        line.starts_with(".ai-bridge/")
                    };
                    Some(if *is_own { "" } else { line })
                })
                .collect();
            _ = write!(text, "\n## Changes\n\n{}", fenced("diff", &shorten(&own, room / 6)));
        }
        let size = |path: &String| {
            let found = root.metadata(&Place::Inside(path.clone()));
            found.map_or_default(|found| found.len() as usize) + path.len() + HEADING_BYTES
        };
        let sizes: Vec<_> = wish.paths.iter().map(size).collect();
        for (path, content) in
            wanted.take(MOST_FILES).filter_map(|path| Some((path, read(root, path)?)))
        {
            // These matter most, so one that is too long is cut and not passed over.
            let later = wish.paths.iter().rev().position(|named| named == path);
            let is_due = later.is_some() || files.len() < 3;
            let left = room.saturating_sub(text.len());
            let kept_back = match later {
                Some(later) => {
                    let needed: usize = sizes.iter().rev().take(later).sum();
                    needed.min(left / (later + 1) * later)
                }
                None => usize::from(is_due) * left / 2,
            };
            let share = (left - kept_back).saturating_sub(path.len() + HEADING_BYTES);
            if !content.trim().is_empty() && (content.len() <= share || is_due && share > 500) {
                let cut = if content.len() > share { " (its start)" } else { "" };
                let section = format!(
                    "\n## {}{cut}\n\n{}",
                    visible_line(path),
                    fenced(
                        path.rsplit_once('.').map_or_default(|(_, ending)| ending),
                        &shorten(&content, share)
                    )
                );
                if text.len() + section.len() <= room {
                    text += &section;
                    files.push(Included { path: path.to_owned(), is_cut: !cut.is_empty() });
                }
            }
        }
        Ok((text + ENDING, files))
    }
}

/// With a fence that the text cannot close.
fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!(
        "{fence}{}\n{}\n{fence}\n",
        if language.chars().all(char::is_alphanumeric) { language } else { "" },
        text.trim_end()
    )
}
