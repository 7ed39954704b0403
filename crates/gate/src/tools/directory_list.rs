//! `directory_list`

use std::fmt::Write;

use deskgate_api::{size, visible_line};
use deskgate_files::{Located, Place, Root};
use deskgate_index::{Entry, Filter, Kind, path_order, walk};

use super::prelude::*;
use crate::Reply;

const MOST_ENTRIES: usize = 500;
const MOST_IGNORED: usize = 20;
/// Smaller files fit in one read, so their size tells nothing.
const NOTABLE_BYTES: u64 = PAGE_BYTES as u64;

/// List a folder, or find files by glob. Leaves out what .gitignore excludes.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DirectoryList {
    /// Default: the project's top.
    path: Option<String>,
    /// Levels to show. Default 1, or all with glob.
    depth: Option<usize>,
    /// Such as `*.rs` or `src/**/test_*.py`.
    glob: Option<String>,
    /// From a reply that was cut.
    cursor: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Work {
    at: Located,
    depth: Option<usize>,
    glob: Option<String>,
    cursor: Option<String>,
}

impl Tool for DirectoryList {
    const SPEC: Spec = Spec {
        name: "directory_list",
        title: "List files",
        nature: Nature::Reads,
        set: ToolSet::Minimal,
    };
    type Work = Work;

    fn summary(&self) -> String {
        format!(
            "{} {}",
            self.path.as_deref().unwrap_or("."),
            self.glob.as_deref().unwrap_or_default()
        )
        .trim()
        .to_owned()
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Work> {
        let Self { path, depth, glob, cursor } = self;
        Filter::new(glob.as_deref(), "")?;
        let depth = depth.or(glob.is_none().then_some(1)).map(|depth| depth.max(1));
        Ok(Work { at: planner.reading(path.as_deref().unwrap_or("."))?, depth, glob, cursor })
    }

    fn execute(work: Work, run: &Execution<'_>) -> Result<Outcome> {
        let Work { at, depth, glob, cursor } = work;
        let project = run.root()?;
        if !project.metadata(&at.place).map_err(|error| project.explain(&at, &error))?.is_dir() {
            bail!(InvalidPath, "{} is a file. Use file_read to see what is in it.", at.shown);
        }
        let (root, start) = project.around(&at)?;
        let mut filter = Filter::new(glob.as_deref(), &start)?;
        let listing = match depth {
            Some(depth) => walk(&root, &start, Some(depth)).into(),
            None => run.core.listing(&run.project()?.id, &at, &root, &start),
        };
        let ignored = if glob.is_none() && cursor.is_none() {
            ignored(&root, &start, &listing)
        } else {
            Vec::new()
        };
        let remains =
            |path: &str| cursor.as_ref().is_none_or(|cursor| path_order(path, cursor).is_ge());
        let entries: Vec<_> = listing
            .iter()
            .filter(|entry| filter.admits(&entry.path) && remains(&entry.path))
            .collect();

        // Matches of a glob are wanted as paths to use. A folder's contents read better without it.
        let prefix =
            if glob.is_some() || start.is_empty() { String::new() } else { format!("{start}/") };
        let is_relative = !prefix.is_empty() || matches!(at.place, Place::Outside(_));
        let mut text = if is_relative { format!("In {}:\n", at.shown) } else { String::new() };
        for (index, entry) in entries.iter().enumerate() {
            if index == MOST_ENTRIES || text.len() > PAGE_BYTES - 4096 {
                _ = writeln!(
                    text,
                    "[{} more: narrow it, or repeat with cursor={:?}]",
                    entries.len() - index,
                    entry.path
                );
                break;
            }
            // Going through the handle confirms that the walk did not stray out of the folder.
            let Ok(metadata) = root.metadata(&Place::Inside(entry.path.to_string())) else {
                continue;
            };
            text += &visible_line(entry.path.trim_prefix(&prefix));
            match entry.kind {
                Kind::Folder => text += "/\n",
                Kind::Link => text += " (link)\n",
                Kind::File if metadata.len() > NOTABLE_BYTES => {
                    _ = writeln!(text, " ({})", size(metadata.len()))
                }
                Kind::File => text += "\n",
            }
        }
        if entries.is_empty() {
            text += if glob.is_some() {
                "Nothing matches. Ignored folders are looked in only when path names them.\n"
            } else {
                "No entries.\n"
            };
        }
        if !ignored.is_empty() {
            _ = write!(text, "Ignored: {}", visible_line(&ignored.join(", ")));
        }
        let files = entries
            .iter()
            .filter(|entry| entry.kind != Kind::Folder && matches!(at.place, Place::Inside(_)));
        let files = files.take(MOST_ENTRIES).map(|entry| entry.path.to_string()).collect();
        Ok(Outcome::Reply(Reply::naming(text.trim_end().to_owned(), files)))
    }
}

/// The names directly in `start` that the walk left out.
fn ignored(root: &Root, start: &str, listed: &[Entry]) -> Vec<String> {
    let Ok(all) = root.folder(&Place::Inside(start.to_owned())).and_then(|dir| dir.entries())
    else {
        return Vec::new();
    };
    let unlisted = all.flatten().filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        let path = if start.is_empty() { name.clone() } else { format!("{start}/{name}") };
        let is_listed = listed.binary_search_by(|entry| path_order(&entry.path, &path)).is_ok();
        let slash = if entry.file_type().ok()?.is_dir() { "/" } else { "" };
        (!is_listed && name != ".git").then(|| name + slash)
    });
    let mut names: Vec<_> = unlisted.collect();
    names.sort();
    if names.len() > MOST_IGNORED {
        let more = format!("and {} more", names.len() - MOST_IGNORED);
        names.splice(MOST_IGNORED.., [more]);
    }
    names
}
