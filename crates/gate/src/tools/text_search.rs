//! `text_search`

use std::fmt::Write;

use deskgate_api::{error, limits::EDIT_BYTES, shorten, visible_line};
use deskgate_files::{Located, Place, guard};
use deskgate_index::{
    Cursor, Filter, Found, Kind, Query, Reader, path_order, search, sketch_in_background,
};

use super::prelude::*;
use crate::Reply;

const DEFAULT_RESULTS: usize = 100;
const MOST_RESULTS: usize = 1000;
const MOST_CONTEXT: usize = 50;

/// Search the text of a project's files, line by line. Matches read `12:text` and context lines
/// `13-text`. Leaves out ignored, binary and secret files.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TextSearch {
    /// Literal text, unless regex is set.
    query: String,
    /// Rust regex syntax, as in ripgrep.
    #[serde(default)]
    regex: bool,
    /// Default: only if the query has a capital.
    case_sensitive: Option<bool>,
    /// A folder or file to search in.
    path: Option<String>,
    /// Such as `*.py`, or `*.py,!tests` to exclude too.
    glob: Option<String>,
    /// Lines around each match, up to 50. It often saves a file_read.
    #[serde(default)]
    context: usize,
    /// Default 100, at most 1000.
    max_results: Option<usize>,
    /// From a reply that was cut.
    cursor: Option<String>,
}

impl Tool for TextSearch {
    const SPEC: Spec = Spec {
        name: "text_search",
        title: "Search text",
        nature: Nature::Reads,
        set: ToolSet::Minimal,
    };
    type Work = (Located, Self);

    fn summary(&self) -> String {
        let place = self.path.as_ref().map(|path| format!(" in {path}")).unwrap_or_default();
        format!("{}{place}", shorten(&self.query, 200))
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Self::Work> {
        if self.regex {
            Query::check(&self.query)?;
        }
        Ok((planner.reading(self.path.as_deref().unwrap_or("."))?, self))
    }

    fn execute((at, call): Self::Work, run: &Execution<'_>) -> Result<Outcome> {
        let query = Query::new(
            &call.query,
            call.regex,
            call.case_sensitive,
            call.context.min(MOST_CONTEXT),
        )?;
        let from = call.cursor.as_deref().map(parse_cursor).transpose()?;
        let project = run.root()?;
        let metadata = project.metadata(&at.place).map_err(|error| project.explain(&at, &error))?;
        let (root, start) = project.around(&at)?;
        let mut filter = Filter::new(call.glob.as_deref(), &start)?;
        let base = if matches!(at.place, Place::Outside(_)) {
            root.path().to_string_lossy()
        } else {
            "".into()
        };
        // A secret file that was named as the path has been through the owner.
        let is_secret = |path: &str| path != start && guard::is_secret(&format!("{base}/{path}"));

        let entries = run.core.listing(&run.project()?.id, &at, &root, &start);
        let is_left = |path| from.as_ref().is_none_or(|from| path_order(path, &from.path).is_ge());
        let sketches = run.core.workspaces.get(&run.project()?.id).sketches.clone();
        let rows =
            entries.in_project().map(|(all, range)| (sketches.rows(project, all), range.start));
        let mut files = Vec::new();
        for (index, entry) in entries.iter().enumerate() {
            if entry.kind != Kind::File || !is_left(&entry.path) || !filter.admits(&entry.path) {
                continue;
            }
            let row = rows.as_ref().map(|(rows, first)| &rows[first + index]);
            if row.map_or_else(|| !is_secret(&entry.path), |row| row.is_wanted) {
                files.push((&*entry.path, row.and_then(|row| row.value.as_ref())));
            }
        }
        let limit = call.max_results.unwrap_or(DEFAULT_RESULTS).clamp(1, MOST_RESULTS);
        let found = search(&root, &files, &query, from.as_ref(), limit + 1)?;

        let is_binary = || {
            metadata.is_file()
                && metadata.len() <= EDIT_BYTES as u64
                && found.unreadable == 0
                && Reader::new(&root).text(&start, EDIT_BYTES).is_none()
        };
        let mut text = render(&found, limit, &call).unwrap_or_else(|| {
            if files.is_empty() {
                return "No file was searched. Check path and glob; a glob looks like *.py or src/**/*.rs.".to_owned();
            }
            let looks_like_regex =
                !call.regex && ["|", ".*", "\\"].iter().any(|part| call.query.contains(part));
            let hint = if looks_like_regex {
                " The query was taken literally; set regex for a pattern."
            } else if call.regex && call.query.contains(r"\r") {
                " A CRLF line ending is searched as LF."
            } else if is_binary() {
                " It is binary, so it was not searched."
            } else {
                ""
            };
            format!("No matches in {}.{hint}", count(files.len(), "file"))
        });
        if found.unreadable > 0 {
            _ = write!(text, "\n[{} could not be read]", count(found.unreadable, "file"));
        }
        if let Some((rows, _)) = rows {
            sketch_in_background(&sketches, root, rows);
        }
        let named = found.files.into_iter().filter(|_| matches!(at.place, Place::Inside(_)));
        Ok(Outcome::Reply(Reply::naming(text, named.map(|file| file.path).collect())))
    }
}

fn parse_cursor(text: &str) -> Result<Cursor> {
    let parsed = text
        .rsplit_once(':')
        .and_then(|(path, line)| Some(Cursor { path: path.to_owned(), line: line.parse().ok()? }));
    parsed.ok_or_else(|| {
        error!(
            InvalidArgument,
            "cursor is not one that text_search gave. Copy it, or leave it out."
        )
    })
}

/// `None` when nothing matched.
fn render(found: &Found, limit: usize, call: &TextSearch) -> Option<String> {
    let (mut body, mut matches, mut files, mut cut) = (String::new(), 0, 0, None);
    'files: for file in &found.files {
        let mut previous = None;
        for (index, line) in file.lines.iter().enumerate() {
            let is_over = matches == limit && (line.is_match || previous != Some(line.number - 1));
            if is_over || body.len() > PAGE_BYTES - 1024 {
                cut = Some(format!("{}:{}", file.path, line.number));
                break 'files;
            }
            if index == 0 {
                files += 1;
                _ = write!(body, "\n{}", visible_line(&file.path));
            } else if call.context > 0 && previous != Some(line.number - 1) {
                body += "\n--";
            }
            _ = write!(
                body,
                "\n{}{}{}",
                line.number,
                if line.is_match { ':' } else { '-' },
                line.text
            );
            matches += usize::from(line.is_match);
            previous = Some(line.number);
        }
    }
    let heading = format!("{} in {}", count(matches, "match"), count(files, "file"));
    let (start, end) = if call.cursor.is_some() { ("Next", "Last ") } else { ("First", "") };
    match cut {
        Some(cursor) => Some(format!(
            "{start} {heading}{body}\n[cut: narrow the search, or repeat it with cursor={cursor:?}]"
        )),
        None => (matches > 0).then(|| format!("{end}{heading}{body}")),
    }
}
