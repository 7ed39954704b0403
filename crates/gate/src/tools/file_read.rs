//! `file_read`

use std::fmt::Write;

use deskgate_api::size;
use deskgate_files::{
    Located, Root,
    page::{self, Content, Page, Range},
};

use super::prelude::*;

const MOST_PATHS: usize = 50;
/// Kept for each file's heading and notes.
const HEADING_BYTES: usize = 200;

/// Read one file or several. Each line starts with its number and a tab, which are not part of
/// the file. The heading has the file's sha256.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FileRead {
    path: Option<String>,
    /// Up to 50 files in one call.
    #[serde(default)]
    paths: Vec<String>,
    /// From 1.
    start_line: Option<u64>,
    /// For each file. Default: all that fits in the reply.
    max_lines: Option<u64>,
    /// To go on within a very long line.
    start_column: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct Work {
    files: Vec<Result<Located>>,
    line: u64,
    column: u64,
    max_lines: u64,
}

impl Tool for FileRead {
    const SPEC: Spec = Spec {
        name: "file_read",
        title: "Read files",
        nature: Nature::Reads,
        set: ToolSet::Minimal,
    };
    type Work = Work;

    fn summary(&self) -> String {
        self.path.iter().chain(&self.paths).map(String::as_str).collect::<Vec<_>>().join(", ")
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Work> {
        let paths: Vec<_> = self.path.iter().chain(&self.paths).collect();
        if !(1..=MOST_PATHS).contains(&paths.len()) {
            bail!(InvalidArgument, "Give path, or paths with 1 to {MOST_PATHS} files.");
        }
        Ok(Work {
            files: paths.into_iter().map(|path| planner.reading(path)).collect(),
            line: self.start_line.unwrap_or(1).max(1),
            column: self.start_column.unwrap_or(1).max(1),
            max_lines: self.max_lines.unwrap_or(u64::MAX).max(1),
        })
    }

    fn execute(work: Work, run: &Execution<'_>) -> Result<Outcome> {
        let Work { files, line, column, max_lines } = work;
        let root = run.root()?;
        // Reading the smallest first leaves their unused share of the reply to the larger ones.
        let mut order: Vec<_> = files.into_iter().enumerate().collect();
        order.sort_by_cached_key(|(_, file)| {
            Some(root.metadata(&file.as_ref().ok()?.place).ok()?.len())
        });
        let (mut room, total) = (PAGE_BYTES, order.len());
        let mut parts = Vec::new();
        for (index, file) in order {
            let max_bytes = (room / (total - parts.len())).saturating_sub(HEADING_BYTES).max(64);
            let part =
                file.and_then(|at| read(root, &at, Range { line, column, max_lines, max_bytes }));
            room = room.saturating_sub(
                part.as_ref().map_or_else(|error| error.message.len(), String::len),
            );
            parts.push((index, part));
        }
        parts.sort_by_key(|(index, _)| *index);
        let failed = parts.iter().all(|(_, part)| part.is_err());
        let first_error =
            parts.iter().find_map(|(_, part)| part.as_ref().err().map(|error| error.code));
        let texts: Vec<_> = parts
            .into_iter()
            .map(|(_, part)| part.unwrap_or_else(|error| error.to_string()))
            .collect();
        let text = texts.join("\n\n");
        match first_error.filter(|_| failed) {
            Some(code) => Err(deskgate_api::Error::new(
                code,
                text.split_once(": ").map_or("", |(_, rest)| rest),
            )),
            None => Ok(text.into()),
        }
    }
}

fn read(root: &Root, at: &Located, range: Range) -> Result<String> {
    match page::read(root, at, range)? {
        Content::Text(page) => render(&at.shown, page, range),
        Content::Binary { size: bytes, .. } => {
            Ok(format!("{} is a binary file of {}.", at.shown, size(bytes)))
        }
    }
}

fn render(shown: &str, page: Page, range: Range) -> Result<String> {
    let total = page.total_lines.map(|total| format!(" of {total}")).unwrap_or_default();
    let mut text = match page.last {
        0 if range.line == 1 => format!("{shown} (empty"),
        0 => bail!(
            InvalidArgument,
            "{shown} ends before line {}{total}. Use a smaller start_line.",
            range.line
        ),
        last => format!("{shown} (lines {}-{last}{total}", range.line),
    };
    page.encoding.inspect(|encoding| _ = write!(text, ", {encoding}"));
    page.sha256.inspect(|hash| _ = write!(text, ", sha256 {hash}"));
    text.extend([")\n", &page.numbered]);
    match page.next {
        Some((line, 1)) => _ = write!(text, "[more: start_line={line}]"),
        Some((line, column)) => {
            _ = write!(text, "[the line goes on: start_line={line}, start_column={column}]")
        }
        None => _ = text.pop(),
    }
    Ok(text)
}
