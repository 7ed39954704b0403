//! The `*** Begin Patch` envelope.

use deskgate_api::{Result, bail, shorten};

use super::{FilePatch, Hunk, Line};

pub(super) fn starts_file(line: &str) -> bool {
    ["*** Add File:", "*** Update File:", "*** Delete File:"]
        .iter()
        .any(|header| line.starts_with(header))
}

pub(super) fn parse<'a>(lines: &[&'a str]) -> Result<Vec<FilePatch<'a>>> {
    let is_end = |line: &str| line.trim_end() == "*** End Patch";
    let is_begin = |line: &str| line.trim_end() == "*** Begin Patch";
    let mut files = Vec::new();
    let mut starts = (0..lines.len())
        .filter(|index| starts_file(lines[*index]) || is_end(lines[*index]))
        .peekable();
    while let Some(start) = starts.next() {
        match starts.peek() {
            _ if is_end(lines[start]) => {}
            Some(end) if !lines[start..*end].iter().any(|line| is_begin(line)) => {
                files.push(file(lines[start], &lines[start + 1..*end])?)
            }
            _ => bail!(
                InvalidArgument,
                "The patch has no *** End Patch line, so it may be cut short. Send all of it."
            ),
        }
    }
    Ok(files)
}

fn file<'a>(header: &str, body: &[&'a str]) -> Result<FilePatch<'a>> {
    let (verb, path) = header.split_once(':').unwrap_or_default();
    let path = Some(path.trim().to_owned());
    match verb {
        "*** Delete File" => Ok(FilePatch { from: path, ..FilePatch::default() }),
        "*** Add File" => {
            let body = &body[..body
                .iter()
                .rposition(|line| !line.is_empty() && !line.starts_with("*** End of File"))
                .map_or_default(|last| last + 1)];
            if let Some(bare) =
                body.iter().find(|line| !line.is_empty() && !line.starts_with(['+', '\\']))
            {
                bail!(
                    InvalidArgument,
                    "Each line of an added file has to start with +, and {:?} does not.",
                    shorten(bare, 60)
                );
            }
            let mut hunk = Hunk::default();
            hunk.read(body);
            hunk.lines = hunk.lines.iter().map(|line| Line { tag: b'+', ..*line }).collect();
            Ok(FilePatch { to: path, hunks: vec![hunk], ..FilePatch::default() })
        }
        _ => {
            let moved = body
                .first()
                .and_then(|line| line.strip_prefix("*** Move to:"))
                .map(|to| to.trim().to_owned());
            let hunks = hunks(&body[usize::from(moved.is_some())..]);
            Ok(FilePatch {
                to: moved.or_else(|| path.clone()),
                from: path,
                hunks,
                ..FilePatch::default()
            })
        }
    }
}

fn hunks<'a>(body: &[&'a str]) -> Vec<Hunk<'a>> {
    let (mut hunks, mut hunk) = (Vec::new(), Hunk::default());
    for part in body.chunk_by(|_, next| !next.starts_with("@@")) {
        let header = part[0].strip_prefix("@@");
        match super::unified::header(part[0]) {
            Some(numbers) => hunk.hint = Some(numbers.hint()),
            None => hunk.anchors.extend(
                header
                    .map(|anchor| anchor.trim_end_matches("@@").trim())
                    .filter(|anchor| !anchor.is_empty()),
            ),
        }
        let lines = &part[usize::from(header.is_some())..];
        let end = lines.iter().position(|line| line.starts_with("*** End of File"));
        hunk.read_loosely(&lines[..end.unwrap_or(lines.len())]);
        hunk.at_end = end.is_some();
        if !hunk.lines.is_empty() {
            hunks.push(std::mem::take(&mut hunk));
        }
    }
    hunks
}
