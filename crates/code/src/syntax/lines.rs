//! A source file's shape, as far as its indentation and brackets tell it without a grammar.

use std::ops::Range;

/// A line that starts with one of these belongs to the statement before it.
const FOLLOWING_MARKS: &[char] = &['}', ')', ']', '>', '{', '.', '?', ':', '|', '&', '+', '%'];
const FOLLOWING_WORDS: &[&str] =
    &["else", "elif", "except", "finally", "catch", "case ", "default:", "where"];

/// A line, with those that a string or comment which starts in it runs over.
pub(super) struct Line {
    pub at: Range<usize>,
    indent: usize,
    /// The brackets that it opens, less those that it closes.
    opens: isize,
    /// A blank line, a comment, a label or a directive, whose indentation says nothing.
    pub is_aside: bool,
    follows: bool,
    pub is_wanted: bool,
}

/// Marks the lines that `changed` touches, and the code next to them.
pub(super) fn mark_wanted(lines: &mut [Line], changed: &Range<usize>) {
    let is_code = |line: &Line| !line.is_aside;
    let first = lines.partition_point(|line| line.at.end <= changed.start);
    let end = lines.partition_point(|line| line.at.start <= changed.end);
    let above = lines[..first].iter().rposition(is_code);
    let next_within = |indent| {
        (end..lines.len()).find(|index| is_code(&lines[*index]) && lines[*index].indent <= indent)
    };
    let below = [usize::MAX, lines.get(first).map_or_default(|line| line.indent)].map(next_within);
    for index in (first.saturating_sub(1)..end).chain(above).chain(below.into_iter().flatten()) {
        lines[index].is_wanted = true;
    }
}

/// The own lines and the bodies of those statements of a block that cannot be left out.
pub(super) fn needed_parts(block: &[Line]) -> Vec<&[Line]> {
    let level = block.iter().filter(|line| !line.is_aside).map(|line| line.indent).min();
    let is_own = |line: &Line| level.is_none_or(|level| line.indent == level && !line.is_aside);
    let statements = || block.chunk_by(|_, next| !is_own(next) || next.follows);
    let is_needed = |statement: &&[Line]| {
        statement.iter().any(|line| line.is_wanted)
            || statement.iter().map(|line| line.opens).sum::<isize>() != 0
    };
    let mut needed: Vec<_> = statements().filter(is_needed).collect();
    if needed.is_empty() {
        needed.extend(statements().next_back());
    }
    let in_one_body = |line: &Line, next: &Line| !is_own(line) && !is_own(next);
    needed.into_iter().flat_map(|statement| statement.chunk_by(in_one_body)).collect()
}

pub(super) fn lines(text: &str) -> Vec<Line> {
    let (mut lines, mut start, mut brackets, mut previous) = (Vec::new(), 0, Vec::new(), "");
    while start < text.len() {
        let indent = indent(&text[start..]);
        let (rest, depth) = (&text[start + indent..], brackets.len() as isize);
        let is_within_item =
            matches!(brackets.last(), Some(b'(' | b'[')) && !previous.ends_with(',');
        let length = extent(rest, &mut brackets);
        let (code, opens) = (rest[..length].trim_ascii_end(), brackets.len() as isize - depth);
        let is_aside = code.is_empty()
            || opens == 0 && (is_comment(code) || code.starts_with('#') && !code.starts_with("#["))
            || indent == 0 && is_label(code);
        let follows = is_within_item
            || previous.starts_with(['@', '#'])
            || previous.ends_with(['*', '=', '&', '|', '+'])
            || is_follower(code);
        let at = start..start + indent + length;
        (start, previous) = (at.end, if is_aside { previous } else { code });
        lines.push(Line { at, indent, opens, is_aside, follows, is_wanted: false });
    }
    lines
}

/// The length of the [`Line`] that starts `text`. `brackets` has those that are open.
fn extent(text: &str, brackets: &mut Vec<u8>) -> usize {
    let past = |from: usize, mark: &str| {
        text[from..].find(mark).map_or(text.len(), |at| from + at + mark.len())
    };
    if is_comment(text) {
        return past(if text.starts_with("/*") { past(0, "*/") } else { 0 }, "\n");
    }
    let (mut quote, mut bytes) = (None, text.bytes().enumerate());
    while let Some((at, byte)) = bytes.next() {
        match (quote, byte) {
            (_, b'\\') => _ = bytes.next(),
            (None, b'\n') => return at + 1,
            (None, b'"' | b'`') => quote = Some(byte),
            (None, b'(' | b'[' | b'{') => brackets.push(byte),
            (None, b')' | b']' | b'}') => _ = brackets.pop(),
            (None, b'\'') if text[at..].starts_with("'''") => {
                _ = bytes.nth(past(at + 3, "'''") - at - 2)
            }
            (None, b'\'') if text.as_bytes().get(at + 2) == Some(&b'\'') => _ = bytes.nth(1),
            (Some(open), _) if byte == open => quote = None,
            _ => {}
        }
    }
    text.len()
}

/// Of a line that is not indented. A decorator, an attribute or a comment can lead a statement.
pub(super) fn starts_statement(line: &str) -> bool {
    let is_code = line.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_' || c == '@');
    is_code && !is_label(line) && !is_follower(line) || is_comment(line) || line.starts_with("#[")
}

pub(super) fn indent(text: &str) -> usize {
    text.bytes().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
}

fn is_follower(code: &str) -> bool {
    code.starts_with(FOLLOWING_MARKS) || FOLLOWING_WORDS.iter().any(|word| code.starts_with(word))
}

fn is_comment(code: &str) -> bool {
    matches!(code.as_bytes(), [b'/', b'/' | b'*', ..] | [b'#', b' ', ..])
}

fn is_label(line: &str) -> bool {
    let is_name =
        |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    line.strip_suffix(':').is_some_and(|name| is_name(name) && name != "try" && !is_follower(line))
}
