//! The names in a file's text, by where each starts.

use std::ops::Range;

use tree_sitter::Node;

use crate::facts::{Id, Role};

/// Several patterns can each add to it.
#[derive(Clone, Copy, Default)]
pub(super) struct Word<'t> {
    /// Zero until a pattern says that it is a use.
    pub end: usize,
    pub object: Option<Node<'t>>,
    pub role: Role,
    /// A type whose constructor runs here, and which is still looked up as a type.
    pub is_built: bool,
    pub is_loose: bool,
    pub is_token: bool,
    pub is_ignored: bool,
    /// It is in a string, which may be no format at all.
    pub is_placeholder: bool,
    /// What it means, once that is known.
    pub expr: Option<Id>,
}

pub(super) struct Words<'t> {
    /// In the order of finding, which is nearly that of the text.
    all: Vec<(usize, Word<'t>)>,
    /// For each offset, its word's place in `all`, from 1.
    places: Vec<u32>,
}

impl<'t> Words<'t> {
    pub fn for_text(text: &str) -> Self {
        Self { all: Vec::with_capacity(text.len() / 16), places: vec![0; text.len() + 1] }
    }

    pub fn get(&self, at: usize) -> Option<&Word<'t>> {
        Some(&self.all[(self.places[at] as usize).checked_sub(1)?].1)
    }

    /// A blank one if there was none.
    pub fn entry(&mut self, at: usize) -> &mut Word<'t> {
        if self.places[at] == 0 {
            self.all.push((at, Word::default()));
            self.places[at] = self.all.len() as u32;
        }
        &mut self.all[self.places[at] as usize - 1].1
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut Word<'t>> {
        self.all.iter_mut().map(|(_, word)| word)
    }

    /// In the order of the text.
    pub fn starts(&self) -> Vec<usize> {
        let mut starts: Vec<_> = self.all.iter().map(|(at, _)| *at).collect();
        starts.sort();
        starts
    }

    /// Adds the name in each `{name}` and `{name:format}`.
    pub fn placeholders(&mut self, range: Range<usize>, text: &str) {
        let mut rest = &text[range.clone()];
        while let Some((before, inside)) = rest.split_once('{') {
            rest = inside.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
            let is_name = inside.starts_with(|c: char| c.is_alphabetic() || c == '_');
            if is_name && rest.starts_with(['}', ':']) && !before.ends_with("\\u") {
                *self.entry(range.end - inside.len()) =
                    Word { end: range.end - rest.len(), is_placeholder: true, ..Word::default() };
            }
            rest = inside.trim_prefix("{");
        }
    }

    /// Adds each name outside strings and comments.
    pub fn split(&mut self, range: Range<usize>, text: &str) {
        let bytes = &text.as_bytes()[..range.end];
        let past = |from: usize, stops: &dyn Fn(usize) -> bool| {
            (from..range.end).find(|at| stops(*at)).unwrap_or(range.end)
        };
        let is_inside = |at: usize| bytes[at].is_ascii_alphanumeric() || bytes[at] == b'_';
        let mut at = range.start;
        while at < range.end {
            at = match bytes[at] {
                b'"' => past(at + 1, &|end| bytes[end] == b'"' && bytes[end - 1] != b'\\') + 1,
                b'/' if bytes[at..].starts_with(b"//") => range.end,
                _ if is_inside(at) => {
                    let end = past(at, &|end| !is_inside(end));
                    if !bytes[at].is_ascii_digit() {
                        *self.entry(at) = Word { end, is_token: true, ..Word::default() };
                    }
                    end
                }
                _ => at + 1,
            };
        }
    }
}
