//! The part of a file that has to be parsed to tell whether a change broke it.
//!
//! Both cuts go by the indentation of the text before the change, and can be wrong. A wrong cut
//! nearly always fails to parse, and then the caller reads more.

use std::{ops::Range, time::Duration};

use similar::{DiffOp, DiffTag, TextDiff};

use super::LARGEST;

const SHORTEST_SPLIT: usize = 500;
const LINES_APART: usize = 10;
const MOST_PARTS: usize = 12;

/// A line that starts with one of these belongs to the statement before it.
const FOLLOWING_MARKS: &[char] = &['}', ')', ']', '>', '{', '.', '?', ':', '|', '&', '+', '%'];
const FOLLOWING_WORDS: &[&str] =
    &["else", "elif", "except", "finally", "catch", "case ", "default:", "where"];

/// What differs between two texts, with nothing that they share at either end.
pub(super) struct Difference<'t> {
    pub old: Range<usize>,
    pub new: &'t str,
}

/// A line, with those that a string or comment which starts in it runs over.
struct Line {
    at: Range<usize>,
    indent: usize,
    /// The brackets that it opens, less those that it closes.
    opens: isize,
    /// A blank line, a comment, a label or a directive, whose indentation says nothing.
    is_aside: bool,
    follows: bool,
    is_wanted: bool,
}

impl<'t> Difference<'t> {
    pub fn of(before: &str, after: &'t str) -> Self {
        fn shared<'a>(pairs: impl Iterator<Item = (&'a [u8], &'a [u8])>) -> usize {
            pairs.take_while(|(old, new)| old == new).map(|(old, _)| old.len()).sum()
        }
        let (old, new) = (before.as_bytes(), after.as_bytes());
        let (mut head, mut tail) = (0, 0);
        for step in [256, 1] {
            head += shared(old[head..].chunks(step).zip(new[head..].chunks(step)));
        }
        for step in [256, 1] {
            let [old, new] = [old, new].map(|bytes| bytes[head..bytes.len() - tail].rchunks(step));
            tail += shared(old.zip(new));
        }
        let (start, end) =
            (before.floor_char_boundary(head), before.ceil_char_boundary(old.len() - tail));
        Self { old: start..end, new: &after[start..new.len() - (old.len() - end)] }
    }

    /// Its parts that are some lines apart. With many, or when finding them is slow, it stays whole.
    pub fn parts(self, before: &str) -> Vec<Self> {
        let old = &before[self.old.clone()];
        if !(SHORTEST_SPLIT..=LARGEST).contains(&old.len().min(self.new.len())) {
            return vec![self];
        }
        let [olds, news]: [Vec<_>; 2] =
            [old, self.new].map(|text| text.split_inclusive('\n').collect());
        let diff =
            TextDiff::configure().timeout(Duration::from_millis(2)).diff_slices(&olds, &news);
        let groups = diff.grouped_ops(LINES_APART / 2);
        if groups.len() > MOST_PARTS {
            return vec![self];
        }
        let part = |group: &Vec<DiffOp>| {
            let mut changes = group.iter().filter(|op| op.tag() != DiffTag::Equal);
            let first = changes.next()?;
            let last = changes.next_back().unwrap_or(first);
            let at =
                |lines: &[&str], index| lines[..index].iter().map(|line| line.len()).sum::<usize>();
            let [start, end] = [first.old_range().start, last.old_range().end]
                .map(|index| self.old.start + at(&olds, index));
            let new =
                &self.new[at(&news, first.new_range().start)..at(&news, last.new_range().end)];
            let within = Self::of(&before[start..end], new);
            Some(within.moved_to(start + within.old.start))
        };
        groups.iter().filter_map(part).collect()
    }

    /// Whether it touches one end of a pair, such as a bracket or `#if`, whose other can be anywhere.
    /// Indenting a line anew counts as that.
    pub fn is_far_reaching(&self, before: &str) -> bool {
        let left_open = |text: &str| {
            let count = |mark| text.matches(mark).count() as isize;
            let pairs = [["(", ")"], ["[", "]"], ["{", "}"], ["/*", "*/"]];
            let quotes = ["\"", "`", "'''"].map(|quote| count(quote) % 2);
            (pairs.map(|[open, close]| count(open) - count(close)), quotes)
        };
        let start = before[..self.old.start].rfind('\n').map_or_default(|at| at + 1);
        let end = before[self.old.end..].find('\n').map_or(before.len(), |at| self.old.end + at);
        let old = &before[start..end];
        let new = self.moved_to(self.old.start - start).applied_to(old);
        let mut directives = old.lines().filter_map(|line| line.trim_start().strip_prefix('#'));
        directives.any(|rest| ["if", "el", "endif"].iter().any(|word| rest.starts_with(word)))
            || left_open(old) != left_open(&new)
            || indent(old) != indent(&new) && old.lines().count() == new.lines().count()
    }

    pub fn applied_to(&self, text: &str) -> String {
        [&text[..self.old.start], self.new, &text[self.old.end..]].concat()
    }

    /// The top-level statements of `text` that hold it, and where it is in them.
    pub fn statements<'s>(&self, text: &'s str) -> (&'s str, Self) {
        let (bytes, old) = (text.as_bytes(), &self.old);
        let is_start = |at: &usize| {
            bytes[..*at].ends_with(b"\n\n")
                && text[*at..].lines().next().is_some_and(starts_statement)
        };
        let above = memchr::memrchr_iter(b'\n', &bytes[..old.start.saturating_sub(1)]);
        let below = memchr::memchr_iter(b'\n', &bytes[old.end..]);
        let start = above.map(|at| at + 1).find(is_start).unwrap_or(0);
        let end = below.map(|at| old.end + at + 1).find(is_start).unwrap_or(text.len());
        (&text[start..end], self.moved_to(old.start - start))
    }

    /// Its lines and their neighbours, within no more than the frames of the blocks around them, and
    /// where it is in those.
    pub fn outline(&self, text: &str) -> (String, Self) {
        let (lines, mut kept, mut start) = (wanted_lines(text, &self.old), String::new(), None);
        let mut waiting = vec![&lines[..]];
        while let Some(block) = waiting.pop() {
            if let [line] = block {
                if line.at.contains(&self.old.start) {
                    start = Some(kept.len() + self.old.start - line.at.start);
                }
                kept += &text[line.at.clone()];
            } else {
                waiting.extend(needed_parts(block).into_iter().rev());
            }
        }
        let moved = self.moved_to(start.unwrap_or(kept.len()));
        (kept, moved)
    }

    fn moved_to(&self, start: usize) -> Self {
        Self { old: start..start + self.old.len(), new: self.new }
    }
}

/// With those marked that `changed` touches, and the code next to them. Other asides are left out.
fn wanted_lines(text: &str, changed: &Range<usize>) -> Vec<Line> {
    let mut lines = lines(text);
    let is_code = |line: &Line| !line.is_aside;
    let first = lines.partition_point(|line| line.at.end <= changed.start);
    let end = lines.partition_point(|line| line.at.start <= changed.end);
    let above = lines[..first].iter().rposition(is_code);
    let next_within = |indent| {
        (end..lines.len()).find(|index| is_code(&lines[*index]) && lines[*index].indent <= indent)
    };
    let below = [usize::MAX, lines.get(first).map_or_default(|line| line.indent)].map(next_within);
    for index in (first..end).chain(above).chain(below.into_iter().flatten()) {
        lines[index].is_wanted = true;
    }
    lines.retain(|line| line.is_wanted || is_code(line));
    lines
}

/// The own lines and the bodies of those statements of a block that cannot be left out.
fn needed_parts(block: &[Line]) -> Vec<&[Line]> {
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

fn lines(text: &str) -> Vec<Line> {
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
fn starts_statement(line: &str) -> bool {
    let is_code = line.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_' || c == '@');
    is_code && !is_label(line) && !is_follower(line) || is_comment(line) || line.starts_with("#[")
}

fn indent(text: &str) -> usize {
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

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::syntax::{is_harmless, new_problem};

    const PYTHON: &str = r#"class Cart:
    """Holds items.

    def add(item): is not code
    """

    def add(self, item):
        self.items.append(item)

    @property
    def total(self):
        rate = 2
        prices = [
            item.price
            for item in self.items
        ]
        try:
            log(
                "total",
                prices,
                rate,
            )
        except OSError:
            pass
        return sum(prices)

    def clear(self):
        self.note = '''

Some text

More text
'''
"#;
    const RUST: &str = r#"impl Cart {
    #[inline]
    fn add(&mut self, item: Item) {
        self.items.push(item);
    }

    /* fn old() {
    } */
    fn total(&self) -> u32 {
        let rate = match self.kind {
            Kind::A => 1,
            Kind::B => 2,
            Kind::C => 3,
        };
        self.items
            .iter()
            .map(|item| item.price * rate)
            .sum()
    }
}
"#;
    const C: &str = "#ifdef A\nint a;\n\nint b;\n#endif\n\nint total(int count,\n\t  int rate)\n{\n\
        \tif (!count)\n\t\tgoto out;\n\tcount *= rate;\n\nout:\n\treturn count;\n}\n";

    #[test]
    fn an_outline_has_the_change_and_its_frame() {
        let after = PYTHON.replace("rate = 2", "rate = 3");
        let (outline, within) = Difference::of(PYTHON, &after).outline(PYTHON);
        assert_eq!(
            within.applied_to(&outline),
            "class Cart:\n    @property\n    def total(self):\n        rate = 3\n        \
             prices = [\n            item.price\n            for item in self.items\n        ]\n"
        );
    }

    #[test]
    fn a_slip_in_any_line_is_found_as_in_the_whole_file() {
        for (path, text) in [("a.py", PYTHON), ("a.rs", RUST), ("a.c", C)] {
            let (mut broken, mut start) = (0, 0);
            for line in text.split_inclusive('\n') {
                let cut = format!("{}\n", &line[..line.len().saturating_sub(2)]);
                for slip in [String::new(), cut, format!(" {line}"), line.repeat(2)] {
                    let after = [&text[..start], &slip, &text[start + line.len()..]].concat();
                    if new_problem(path, text, &after).is_some() {
                        assert!(!is_harmless(path, text, &after), "{after}");
                        broken += 1;
                    }
                }
                start += line.len();
            }
            assert!(broken > 10 && is_harmless(path, text, &text.replacen("rate", "tax", 1)));
        }
    }

    #[test]
    fn changes_far_apart_are_checked_each_by_itself() {
        let before = format!("import a\n\n{PYTHON}\n{PYTHON}\nend(1)\n");
        let after = before.replace("import a", "import a, b").replace("end(1)", "end(2)");
        let parts = Difference::of(&before, &after).parts(&before);
        assert_eq!(Vec::from_iter(parts.iter().map(|part| part.new)), [", b", "2"]);
        assert!(is_harmless("a.py", &before, &after));
        assert!(!is_harmless("a.py", &before, &after.replace("end(2)", "end(2 2)")));
        assert!(!is_harmless("a.py", &before, &after.replace("a, b", "a b")));
    }

    #[test]
    fn a_comment_that_never_ends_is_one_line() {
        assert_eq!(lines(&"/*.log\n".repeat(100_000)).len(), 1);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(4), failure_persistence: None, cases: 2000, ..ProptestConfig::default()
        })]

        #[test]
        fn each_cut_holds_the_whole_change([head, old, new, tail] in prop::array::uniform4("[aéè中 \n\n({})\"'#/*:,\\\\]{0,30}")) {
            let [before, after] = [old, new].map(|middle| [&*head, &middle, &tail].concat());
            let difference = Difference::of(&before, &after);
            prop_assert_eq!(difference.applied_to(&before), &*after);
            difference.is_far_reaching(&before);
            let (statements, within) = difference.statements(&before);
            let (outline, within) = within.outline(statements);
            prop_assert_eq!(&outline[within.old], &before[difference.old]);
        }
    }
}
