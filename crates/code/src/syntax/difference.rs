//! Where a change is in a file's text.

use std::{ops::Range, time::Duration};

use similar::{DiffOp, DiffTag, TextDiff};

use super::{
    LARGEST,
    lines::{indent, starts_statement},
};

const SHORTEST_SPLIT: usize = 500;
const LINES_APART: usize = 10;
const MOST_PARTS: usize = 12;

/// What differs between two texts, with nothing that they share at either end.
pub(super) struct Difference<'t> {
    pub old: Range<usize>,
    pub new: &'t str,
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

    /// Its parts that are some lines apart. With many, or when finding them outlasts `patience`, it stays whole.
    pub fn parts(self, before: &str, patience: Duration) -> Vec<Self> {
        let old = &before[self.old.clone()];
        if !(SHORTEST_SPLIT..=LARGEST).contains(&old.len().min(self.new.len())) {
            return vec![self];
        }
        let [olds, news]: [Vec<_>; 2] =
            [old, self.new].map(|text| text.split_inclusive('\n').collect());
        let diff = TextDiff::configure().timeout(patience).diff_slices(&olds, &news);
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
        let new = applied(old, &[self.moved_to(self.old.start - start)]);
        let mut directives = old.lines().filter_map(|line| line.trim_start().strip_prefix('#'));
        directives.any(|rest| ["if", "el", "endif"].iter().any(|word| rest.starts_with(word)))
            || left_open(old) != left_open(&new)
            || indent(old) != indent(&new) && old.lines().count() == new.lines().count()
    }

    /// The top-level statements of `text` that hold it.
    pub fn statements(&self, text: &str) -> Range<usize> {
        let (bytes, old) = (text.as_bytes(), &self.old);
        let is_start = |at: &usize| {
            bytes[..*at].ends_with(b"\n\n")
                && text[*at..].lines().next().is_some_and(starts_statement)
        };
        let above = memchr::memrchr_iter(b'\n', &bytes[..old.start.saturating_sub(1)]);
        let below = memchr::memchr_iter(b'\n', &bytes[old.end..]);
        let start = above.map(|at| at + 1).find(is_start).unwrap_or(0);
        start..below.map(|at| old.end + at + 1).find(is_start).unwrap_or(text.len())
    }

    pub fn moved_to(&self, start: usize) -> Self {
        Self { old: start..start + self.old.len(), new: self.new }
    }
}

pub(super) fn applied(text: &str, parts: &[Difference<'_>]) -> String {
    let mut text = text.to_owned();
    parts.iter().rev().for_each(|part| text.replace_range(part.old.clone(), part.new));
    text
}
