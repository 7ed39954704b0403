//! Patches as git writes them, and as models do.
//!
//! Line numbers and counts are hints. Text has to match, and a hunk goes only where no other place
//! could be meant.

mod apply;
mod envelope;
mod unified;

use deskgate_api::{Result, bail};

/// What a patch does to one file.
#[derive(Debug, Default)]
pub struct FilePatch<'a> {
    /// `None` for a new file.
    pub from: Option<String>,
    /// `None` for a deleted one.
    pub to: Option<String>,
    /// Whether `from` stays when it differs from `to`.
    pub copies: bool,
    /// Whether the patch sets or clears the execute bit.
    pub executable: Option<bool>,
    /// Whether its header says that the file was empty.
    was_empty: bool,
    hunks: Vec<Hunk<'a>>,
}

#[derive(Debug, Default)]
struct Hunk<'a> {
    /// The index of its first old line, by its header.
    hint: Option<usize>,
    /// Lines that come before it, in this order.
    anchors: Vec<&'a str>,
    /// The start of a line above it, which a unified hunk names after its numbers.
    section: &'a str,
    at_end: bool,
    lines: Vec<Line<'a>>,
}

#[derive(Clone, Copy, Debug)]
struct Line<'a> {
    /// A space, `-` or `+`.
    tag: u8,
    text: &'a str,
    /// Whether it is marked as having no line feed.
    unended: bool,
}

pub fn parse(patch: &str) -> Result<Vec<FilePatch<'_>>> {
    let mut lines: Vec<_> = patch.trim_suffix('\n').split('\n').collect();
    // Git never ends a header with a carriage return, so then they were all added on the way.
    if lines
        .iter()
        .find(|line| line.starts_with("+++ ") || line.starts_with("*** "))
        .is_some_and(|header| header.ends_with('\r'))
    {
        lines.iter_mut().for_each(|line| *line = line.trim_suffix('\r'));
    }
    let files = if lines.iter().any(|line| envelope::starts_file(line)) {
        envelope::parse(&lines)?
    } else {
        unified::parse(&lines)?
    };
    if files.is_empty() {
        bail!(
            InvalidArgument,
            "The patch names no file. Send a unified diff with --- and +++ lines, or a *** Begin Patch envelope."
        );
    }
    Ok(files)
}

impl<'a> Hunk<'a> {
    /// Reads a body whose length is not known for sure. Models leave the space off blank lines and
    /// sometimes off context, and put prose or blank lines after the last hunk.
    fn read_loosely(&mut self, body: &[&'a str]) {
        let last = body.iter().rposition(|line| line.starts_with([' ', '+', '-', '\\']));
        self.read(&body[..last.map_or_default(|last| last + 1)]);
    }

    fn read(&mut self, body: &[&'a str]) {
        for line in body {
            match (line.as_bytes().first(), self.lines.last_mut()) {
                (Some(b'\\'), Some(last)) => last.unended = true,
                (Some(tag @ (b' ' | b'-' | b'+')), _) => {
                    self.lines.push(Line { tag: *tag, text: &line[1..], unended: false })
                }
                _ => self.lines.push(Line { tag: b' ', text: line, unended: false }),
            }
        }
    }
}

#[cfg(test)]
mod tests;
