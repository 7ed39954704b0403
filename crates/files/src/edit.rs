//! Replacing exact text, and saying what is wrong when that cannot be done.

use std::{
    collections::{HashMap, HashSet},
    fmt::Write,
};

use deskgate_api::{Result, bail, limits::EDIT_BYTES, shorten, visible};
use memchr::{memchr_iter, memmem::Finder};

const PLACES_SHOWN: usize = 10;
const LINES_SHOWN: usize = 12;
const LINE_BYTES: usize = 240;

pub struct Replaced {
    pub text: String,
    pub count: usize,
    /// The line of the first replacement.
    pub line: usize,
}

/// Replaces `old` in `text`, which has LF endings. Neither `old` nor `new` is a pattern.
pub fn replace(text: &str, old: &str, new: &str, all: bool, shown: &str) -> Result<Replaced> {
    let (old, new) = (old.replace("\r\n", "\n"), new.replace("\r\n", "\n"));
    if old.is_empty() {
        bail!(InvalidArgument, "old_text is empty. Quote the text to replace, or use file_write.");
    }
    if old == new {
        bail!(
            InvalidArgument,
            "old_text and new_text are the same, so nothing would change. An edit keeps line endings."
        );
    }
    let finder = Finder::new(&old);
    let find_from = |start: usize| Some(start + finder.find(&text.as_bytes()[start..])?);
    let Some(first) = find_from(0) else {
        bail!(NoMatch, "old_text is not in {shown}. {}{}", slip(text, &old), closest(text, &old));
    };
    // Matches that overlap are ambiguous too.
    let places = std::iter::successors(Some(first), |place| find_from(place + 1));
    if !all && places.clone().nth(1).is_some() {
        let lines = places.take(PLACES_SHOWN).map(|place| line_at(text, place).to_string());
        bail!(
            Ambiguous,
            "old_text is in {shown} more than once, at lines {}. Quote more of the text around \
             it, or set replace_all.",
            lines.collect::<Vec<_>>().join(", ")
        );
    }
    let count = if all { finder.find_iter(text.as_bytes()).count() } else { 1 };
    if (text.len() - count * old.len()).saturating_add(count.saturating_mul(new.len())) > EDIT_BYTES
    {
        bail!(TooLarge, "{shown} would grow past 64 MiB. Change it with execute_shell.");
    }
    let line = line_at(text, first);
    let text = match count {
        1 => [&text[..first], &new, &text[first + old.len()..]].concat(),
        _ => text.replace(&old, &new),
    };
    Ok(Replaced { text, count, line })
}

/// Advice for a miss that a quotation would not show.
fn slip(text: &str, wanted: &str) -> &'static str {
    let is_numbered = |line: &str| {
        let numbered = line.split_once('\t').filter(|(number, _)| number.parse::<u32>().is_ok());
        numbered.is_some_and(|(_, rest)| text.contains(rest))
    };
    let inner = wanted.trim_end_matches('\n');
    if wanted.lines().take(LINES_SHOWN).all(is_numbered) {
        "Line numbers and their tabs are not part of the file. "
    } else if !inner.is_empty() && text.trim_end_matches('\n').ends_with(inner) {
        "The file ends with fewer line breaks. "
    } else {
        ""
    }
}

/// Advice that quotes the part of `text` most like `wanted`, found in one pass.
pub(crate) fn closest(text: &str, wanted: &str) -> String {
    let Some(start) = by_equal_lines(text, wanted).or_else(|| by_likeness(text, wanted)) else {
        return "Nothing in it is similar. Read it again with file_read.".to_owned();
    };
    let found = || text.lines().enumerate().skip(start).take(wanted.lines().count());
    // In a long quotation, show the part where it goes wrong.
    let agreeing =
        found().zip(wanted.lines()).take_while(|((_, line), wanted)| line.contains(wanted));
    let skipped = agreeing.count().saturating_sub(LINES_SHOWN / 2);
    let mut advice = "Copy it exactly, with its white space. The closest lines are:".to_owned();
    for ((index, line), wanted) in found().zip(wanted.lines()).skip(skipped).take(LINES_SHOWN) {
        let (cut, part) = near_difference(line, wanted);
        _ = write!(advice, "\n{}\t{cut}{}", index + 1, visible(&shorten(part, LINE_BYTES)));
    }
    if advice.contains("⟨U+") {
        advice += "\n[Each ⟨U+…⟩ stands for that one character.]";
    }
    advice
}

/// A long line from shortly before where it differs, and a mark if that cuts it.
fn near_difference<'t>(line: &'t str, wanted: &str) -> (&'static str, &'t str) {
    let context = LINE_BYTES / 4;
    let start = line.find(&wanted[..wanted.floor_char_boundary(context / 2)]).unwrap_or(0);
    let same = line[start..].bytes().zip(wanted.bytes()).take_while(|(a, b)| a == b).count();
    match line.len() > LINE_BYTES && start + same > LINE_BYTES - context {
        true => ("…", &line[line.floor_char_boundary(start + same - context)..]),
        false => ("", line),
    }
}

/// Each line of `text` that equals a wanted line votes for where the quotation would start.
fn by_equal_lines(text: &str, wanted: &str) -> Option<usize> {
    let offsets: HashMap<&str, usize> = wanted.lines().map(str::trim).zip(0..).collect();
    let mut votes = HashMap::<usize, usize>::new();
    for (index, line) in text.lines().map(str::trim).enumerate() {
        if let Some(offset) = offsets.get(line).filter(|_| line.len() > 3 && votes.len() < 100_000)
        {
            *votes.entry(index.saturating_sub(*offset)).or_default() += line.len();
        }
    }
    votes.into_iter().max_by_key(|&(start, weight)| (weight, !start)).map(|(start, _)| start)
}

/// Finds the line that shares the most trigrams with the longest wanted line.
fn by_likeness(text: &str, wanted: &str) -> Option<usize> {
    const COMPARED_BYTES: usize = 8 << 20;
    let (offset, longest) =
        wanted.lines().map(str::trim).enumerate().max_by_key(|(_, line)| line.len())?;
    let trigrams: HashSet<&[u8]> = longest.as_bytes().windows(3).collect();
    let likeness = |line: &str| {
        let shared =
            line.as_bytes().windows(3).filter(|trigram| trigrams.contains(trigram)).count();
        shared.min(longest.len()) * 200 / (line.trim().len() + longest.len()).max(1)
    };
    let lines = text[..text.floor_char_boundary(COMPARED_BYTES)].lines();
    let (index, best) =
        lines.map(likeness).enumerate().max_by_key(|&(index, score)| (score, !index))?;
    (best >= 20).then(|| index.saturating_sub(offset))
}

fn line_at(text: &str, offset: usize) -> usize {
    memchr_iter(b'\n', &text.as_bytes()[..offset]).count() + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(text: &str, old: &str, new: &str, all: bool) -> String {
        replace(text, old, new, all, "f").map_or_else(|error| error.to_string(), |done| done.text)
    }

    #[test]
    fn new_text_is_written_as_given() {
        assert_eq!(check("a b", "b", "$$ $& $1 \\1", false), "a $$ $& $1 \\1");
        assert_eq!(check("é\nb\n", "é\r\nb", "c", false), "c\n");
    }

    #[test]
    fn several_matches_need_replace_all() {
        assert!(check("x\ny\nx\n", "x", "z", false).contains("at lines 1, 3."));
        assert!(check("aaa", "aa", "b", false).starts_with("ambiguous:"));
        assert_eq!(check("x\ny\nx\n", "x", "z", true), "z\ny\nz\n");
    }

    #[test]
    fn a_miss_quotes_the_closest_lines() {
        let text = "import os\n\ndef total(items):\n\treturn sum(items)\n";
        let advice = check(text, "def total(items):\n    return sum(items)", "x", false);
        assert!(advice.ends_with("\n3\tdef total(items):\n4\t\treturn sum(items)"), "{advice}");
        assert!(check(text, "return sum(item)", "x", false).ends_with("\n4\t\treturn sum(items)"));
        assert!(check(text, "zzzzzz", "x", false).contains("Nothing in it is similar"));
    }

    #[test]
    fn a_miss_that_is_hard_to_see_is_named() {
        let advice = |text: &str, old: &str| check(text, old, "x", false);
        assert!(advice("one\ntwo\n", "1\tone\n2\ttwo").contains("Line numbers"));
        assert!(!advice("2\tpear\t4", "2\tpear\t5").contains("Line numbers"));
        assert!(!advice("return 10\n", "return 1\n").contains("line breaks"));
        assert!(advice("one", "one\n").contains("line breaks"));
        assert!(advice("one\u{A0}two three", "one two three").contains("one⟨U+00A0⟩two"));
        let long = "word ".repeat(100);
        assert!(advice(&format!("{long}left"), &format!("{long}right")).ends_with("word left"));
    }

    #[test]
    fn growth_past_the_limit_is_refused_before_it_is_built() {
        let (text, new) = ("x".repeat(1 << 20), "y".repeat(1 << 20));
        assert!(check(&text, "x", &new, true).starts_with("too_large:"));
    }
}
