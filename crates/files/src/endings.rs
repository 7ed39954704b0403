//! Line endings: clients see LF, and files keep what they had.

use std::{borrow::Cow, time::Duration};

use memchr::memchr;
use similar::{DiffTag, TextDiff};

/// A lone CR ends a line only in a file that has no LF.
pub(crate) fn to_lf(text: &str) -> Cow<'_, str> {
    match (has(text, b'\r'), has(text, b'\n')) {
        (false, _) => text.into(),
        (true, true) => text.replace("\r\n", "\n").into(),
        (true, false) => text.replace('\r', "\n").into(),
    }
}

/// Gives `new`, which has LF endings, the endings of `original`.
pub(crate) fn restore<'a>(original: &str, new: &'a str) -> Cow<'a, str> {
    if !has(original, b'\r') {
        return new.into();
    }
    let old = to_lf(original);
    let lines = memchr::memchr_iter(b'\n', original.as_bytes()).count();
    match original.len() - old.len() {
        _ if lines == 0 => new.replace('\n', "\r").into(),
        crlf if crlf == lines => new.replace('\n', "\r\n").into(),
        _ => restore_mixed(original, &old, new).into(),
    }
}

/// A line that stays keeps its ending. A new one takes that of the line that it replaces or follows.
fn restore_mixed(original: &str, old: &str, new: &str) -> String {
    let [original, old, new]: [Vec<&str>; 3] =
        [original, old, new].map(|text| text.split_inclusive('\n').collect());
    let mut restored = String::new();
    for op in TextDiff::configure().timeout(Duration::from_secs(2)).diff_slices(&old, &new).ops() {
        let (tag, from, to) = op.as_tag_tuple();
        if tag == DiffTag::Equal {
            restored.extend(original[from].iter().copied());
            continue;
        }
        for (offset, line) in new[to].iter().enumerate() {
            let model = (from.start + offset).min(from.end.saturating_sub(1));
            match line.strip_suffix('\n') {
                Some(line) if original[model].ends_with("\r\n") => restored.extend([line, "\r\n"]),
                _ => restored.push_str(line),
            }
        }
    }
    restored
}

fn has(text: &str, byte: u8) -> bool {
    memchr(byte, text.as_bytes()).is_some()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn new_lines_follow_their_neighbours() {
        assert_eq!(restore("a\r\nb\r\n", "a\nx\nb\n"), "a\r\nx\r\nb\r\n");
        assert_eq!(restore("a\rb\r", "a\nx\nb\n"), "a\rx\rb\r");
        assert_eq!(restore("a\r\nb\nc\r\nd", "a\nx\nb\ny\nC\nd"), "a\r\nx\r\nb\ny\r\nC\r\nd");
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn no_change_keeps_every_byte(original in "[ab\r\n]{0,16}") {
            let lines = to_lf(&original);
            prop_assert_eq!(restore(&original, &lines), original.as_str());
        }

        #[test]
        fn a_change_in_one_line_keeps_every_other_byte(
            before in "([ab]?\r?\n){0,6}", after in "\r?\n([ab]?\r?\n){0,6}[ab]?",
        ) {
            let original = format!("{before}old{after}");
            let lines = to_lf(&original).replace("old", "new");
            prop_assert_eq!(restore(&original, &lines), format!("{before}new{after}"));
        }
    }
}
