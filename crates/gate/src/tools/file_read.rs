//! `file_read`

use std::fmt::Write;

use deskgate_api::{limits::PAGE_LINES, size};
use deskgate_documents::{Picture, picture};
use deskgate_files::{
    Located, Root,
    page::{self, Content, Page, Range},
};

use super::{prelude::*, resource_read};
use crate::{Attachment, Reply};

const MOST_PATHS: usize = 50;
/// Kept for each file that is still to be read.
const FEWEST_LINES: usize = 20;
const MOST_PICTURES: usize = 8;
/// Kept for each file's heading and notes.
const HEADING_BYTES: usize = 200;

/// Read one file or several. Each line starts with its number and a tab, which are not part of
/// the file. The heading has the file's sha256. Pictures come as images, and PDF and Office files as text.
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
    /// Hand the files to the user as links to download instead, up to 10 MiB each.
    #[serde(default)]
    as_link: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Work {
    files: Vec<Result<Located>>,
    line: u64,
    column: u64,
    max_lines: u64,
    as_link: bool,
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
            as_link: self.as_link,
            line: self.start_line.unwrap_or(1).max(1),
            column: self.start_column.unwrap_or(1).max(1),
            max_lines: self.max_lines.unwrap_or(u64::MAX).max(1),
        })
    }

    fn execute(work: Work, run: &Execution<'_>) -> Result<Outcome> {
        let Work { files, line, column, max_lines, as_link } = work;
        let root = run.root()?;
        // Reading the smallest first leaves their unused share of the reply to the larger ones.
        let mut order: Vec<_> = files.into_iter().enumerate().collect();
        order.sort_by_cached_key(|(_, file)| {
            Some(root.metadata(&file.as_ref().ok()?.place).ok()?.len())
        });
        let (mut room, mut lines, total) = (PAGE_BYTES, PAGE_LINES, order.len());
        let (mut parts, mut attachments) = (Vec::new(), Vec::new());
        for (index, file) in order {
            let max_bytes = (room / (total - parts.len())).saturating_sub(HEADING_BYTES).max(64);
            let kept = FEWEST_LINES * (total - parts.len() - 1);
            let max_lines = max_lines.min(lines.saturating_sub(kept).max(1) as u64);
            let part = file.and_then(|at| {
                let (text, attachment) = if as_link {
                    link(run, &at)?
                } else {
                    read(
                        root,
                        &at,
                        Range { line, column, max_lines, max_bytes },
                        attachments.len(),
                    )?
                };
                attachments.extend(attachment.map(|attachment| (index, attachment)));
                Ok(text)
            });
            room = room.saturating_sub(
                part.as_ref().map_or_else(|error| error.message.len(), String::len),
            );
            lines = lines.saturating_sub(part.as_ref().map_or(1, |text| text.lines().count()));
            parts.push((index, part));
        }
        parts.sort_by_key(|(index, _)| *index);
        attachments.sort_by_key(|(index, _)| *index);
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
                text.split_once(": ").map_or_default(|(_, rest)| rest),
            )),
            None => Ok(Outcome::Reply(Reply {
                attachments: attachments.into_iter().map(|(_, attachment)| attachment).collect(),
                ..text.into()
            })),
        }
    }
}

fn link(run: &Execution<'_>, at: &Located) -> Result<(String, Option<Attachment>)> {
    let length = run.root()?.open_file(at)?.1.len();
    resource_read::check_size(at, length)?;
    let link = Attachment::Link {
        project_id: run.project()?.id.clone(),
        path: at.shown.clone(),
        size: length,
    };
    Ok((format!("{} ({}) is attached as a link.", at.shown, size(length)), Some(link)))
}

fn read(
    root: &Root,
    at: &Located,
    range: Range,
    pictures: usize,
) -> Result<(String, Option<Attachment>)> {
    let shown = &at.shown;
    let (length, bytes) = match page::read(root, at, range)? {
        Content::Text(page) => return Ok((render(shown, page, range)?, None)),
        Content::Binary { size: length, bytes } => (size(length), bytes.unwrap_or_default()),
    };
    if let Some(Picture { media_type, bytes, original: (width, height), shown: scaled }) =
        (pictures < MOST_PICTURES).then(|| picture(&bytes)).flatten()
    {
        let scaled = if scaled == (width, height) {
            String::new()
        } else {
            format!(", shown at {}x{}", scaled.0, scaled.1)
        };
        let text = format!("{shown} is a picture of {width}x{height} pixels and {length}{scaled}.");
        return Ok((text, Some(Attachment::Picture { media_type, bytes: bytes.into() })));
    }
    let text = match deskgate_documents::text(shown, &bytes) {
        Some(Ok(text)) => {
            render(&format!("{shown}, as extracted text"), page::of_text(&text, range), range)?
        }
        Some(Err(error)) => bail!(Encoding, "{shown} ({length}): {}", error.message),
        None => {
            let kind = deskgate_documents::media_type(&bytes)
                .map(|kind| format!(" ({kind})"))
                .unwrap_or_default();
            format!("{shown} is a binary file of {length}{kind}.")
        }
    };
    Ok((text, None))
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
