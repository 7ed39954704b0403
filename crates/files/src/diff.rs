//! Unified diffs of a file's two versions.

use std::{fmt::Write, time::Duration};

use deskgate_api::{Change, FileDiff, size};
use similar::{ChangeTag, TextDiff};

use crate::text;

/// Whether a switch between LF and CRLF counts as changing every line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Endings {
    Shown,
    /// One note stands for it, so that the other changes can be seen.
    Named,
}

/// Compares two versions, of which one may not exist.
pub fn diff(path: &str, before: Option<&[u8]>, after: Option<&[u8]>, endings: Endings) -> FileDiff {
    let change = match (before, after) {
        (None, _) => Change::Added,
        (_, None) => Change::Deleted,
        _ => Change::Modified,
    };
    let mut diff =
        FileDiff { path: path.to_owned(), change, added: 0, removed: 0, hunks: String::new() };
    let (before, after) = (before.unwrap_or_default(), after.unwrap_or_default());
    let (Some(old), Some(new)) = (text::decode(before), text::decode(after)) else {
        // A shell runs a script that has a NUL in it.
        let text = str::from_utf8(after).ok().filter(|_| endings == Endings::Shown);
        let [before, after] = [before, after].map(|bytes| size(bytes.len() as u64));
        diff.hunks = format!("\\ Binary file: {before} before, {after} after\n");
        for line in text.into_iter().flat_map(|text| text.split_terminator('\n')) {
            diff.added += 1;
            _ = writeln!(diff.hunks, "+{line}");
        }
        return diff;
    };
    let (old_lines, new_lines) = (old.lines(), new.lines());
    let [old_form, new_form] = [&old, &new].map(text::Text::form);
    let ending = |text: &text::Text<'_>| if text.content.contains("\r\n") { "CRLF" } else { "LF" };
    if change == Change::Modified
        && old_form != new_form
        && (old_lines == new_lines || !before.is_ascii() && !after.is_ascii())
    {
        _ = writeln!(diff.hunks, "\\ {old_form} becomes {new_form}");
    }
    if endings == Endings::Named && change == Change::Modified && ending(&old) != ending(&new) {
        let (old, new) = (ending(&old), ending(&new));
        if old_lines == new_lines {
            _ = writeln!(diff.hunks, "\\ Only the line endings differ: {old}, then {new}");
            return diff;
        } else if old_lines.contains('\n') && new_lines.contains('\n') {
            _ = writeln!(diff.hunks, "\\ The line endings differ too: {old}, then {new}");
        }
    }
    // Carriage returns are noise, unless they are part of what changes.
    let restyled =
        endings == Endings::Shown && old.content.contains('\r') != new.content.contains('\r');
    let (old, new) = if change == Change::Modified && (restyled || old_lines == new_lines) {
        (&old.content, &new.content)
    } else {
        (&old_lines, &new_lines)
    };
    let [old, new]: [Vec<&str>; 2] = [old, new].map(|text| text.split_inclusive('\n').collect());
    // Past the time limit the diff is longer than it need be, and still right.
    let lines = TextDiff::configure().timeout(Duration::from_secs(1)).diff_slices(&old, &new);
    for hunk in lines.unified_diff().iter_hunks() {
        _ = writeln!(diff.hunks, "{}", hunk.header());
        for line in hunk.iter_changes() {
            diff.added += usize::from(line.tag() == ChangeTag::Insert);
            diff.removed += usize::from(line.tag() == ChangeTag::Delete);
            _ = write!(diff.hunks, "{}{}", line.tag(), line.value());
            if !line.value().ends_with('\n') {
                diff.hunks.push_str("\n\\ No newline at end of file\n");
            }
        }
    }
    diff
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_that_no_line_shows_is_named() {
        let hunks = |before: &[u8], after: &[u8]| {
            diff("f", Some(before), Some(after), Endings::Named).hunks
        };
        assert_eq!(hunks(b"\xEF\xBB\xBFa\n", b"a\n"), "\\ UTF-8 with a BOM becomes UTF-8\n");
        assert_eq!(
            hunks(b"caf\xE9 cr\xE8me\n", "café crème\n".as_bytes()),
            "\\ windows-1252 becomes UTF-8\n"
        );
        assert_eq!(hunks(b"a\r\n", b"a\n"), "\\ Only the line endings differ: CRLF, then LF\n");
        assert_eq!(
            hunks(b"a\n", b"b\r\n"),
            "\\ The line endings differ too: LF, then CRLF\n@@ -1 +1 @@\n-a\n+b\n"
        );
        assert_eq!(hunks(b"caf\xE9\n", b"tea\n"), "@@ -1 +1 @@\n-café\n+tea\n");
    }

    #[test]
    fn carriage_returns_show_only_when_they_change() {
        let hunks = |before: &[u8], after: &[u8]| {
            diff("f", Some(before), Some(after), Endings::Shown).hunks
        };
        assert_eq!(hunks(b"a\r\nb\r\n", b"a\r\nc\r\n"), "@@ -1,2 +1,2 @@\n a\n-b\n+c\n");
        assert_eq!(hunks(b"a\r\n", b"a\n"), "@@ -1 +1 @@\n-a\r\n+a\n");
    }
}
