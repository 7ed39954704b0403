//! A file's text, for showing its lines, signatures and doc comments.

use std::ops::Range;

use deskgate_api::shorten;

use crate::{
    facts::{Kind, Symbol},
    language::Family,
};

const LINE_BYTES: usize = 200;
const SIGNATURE_BYTES: usize = 400;

/// The file can have changed since it was parsed, so no offset is trusted.
pub(crate) struct Source {
    pub text: String,
    line_starts: Vec<u32>,
}

impl Source {
    pub fn new(text: String) -> Self {
        let ends = memchr::memchr_iter(b'\n', text.as_bytes()).map(|end| end as u32 + 1);
        Self { line_starts: [0].into_iter().chain(ends).collect(), text }
    }

    /// Lines count from 1.
    pub fn line_of(&self, at: u32) -> u32 {
        self.line_starts.partition_point(|start| *start <= at) as u32
    }

    /// Without its line feed.
    pub fn span_of(&self, line: u32) -> Option<Range<u32>> {
        let start = *self.line_starts.get(line.checked_sub(1)? as usize)?;
        Some(
            start
                ..self
                    .line_starts
                    .get(line as usize)
                    .map_or(self.text.len() as u32, |next| next - 1),
        )
    }

    pub fn get(&self, span: Range<u32>) -> &str {
        self.text.get(span.start as usize..span.end as usize).unwrap_or_default()
    }

    pub fn line(&self, line: u32) -> &str {
        self.span_of(line).map_or_default(|span| self.get(span))
    }

    /// The name that holds an offset or ends at it, and where it starts.
    pub fn word(&self, at: u32) -> (u32, &str) {
        let is_part = |c: char| c.is_alphanumeric() || matches!(c, '_' | '$');
        let at = at as usize + usize::from(self.get(at..at + 1) == "#");
        let (before, after) = self.text.split_at_checked(at).unwrap_or_default();
        let start = before.trim_end_matches(is_part).len();
        let end = before.len() + after.len() - after.trim_start_matches(is_part).len();
        // The sign of a private member in JavaScript is part of its name.
        let start =
            start - usize::from(before[..start].ends_with('#') && !before[..start].ends_with("r#"));
        (start as u32, &self.text[start..end])
    }

    /// How many things are in the first round brackets after an offset.
    pub fn arity(&self, at: u32) -> Option<usize> {
        let (_, rest) = self.text.get(at as usize..)?.split_once('(')?;
        let (mut depth, mut commas, mut is_quoted) = (0, 0, false);
        for (index, byte) in rest.bytes().enumerate().take(4000) {
            match byte {
                b'"' => is_quoted = !is_quoted,
                _ if is_quoted => {}
                b')' if depth <= 0 => {
                    return Some(commas + usize::from(!rest[..index].trim().is_empty()));
                }
                b'(' | b'[' | b'{' => depth += 1,
                b')' | b']' | b'}' => depth -= 1,
                b',' if depth == 0 => commas += 1,
                _ => {}
            }
        }
        None
    }

    /// A line from 0 and a count of UTF-16 units, as language servers have it.
    pub fn position(&self, at: u32) -> (u32, usize) {
        let line = self.line_of(at);
        (line - 1, self.get(self.line_starts[line as usize - 1]..at).encode_utf16().count())
    }

    /// The inverse of [`Self::position`].
    pub fn offset(&self, line: u32, units: usize) -> Option<u32> {
        let (span, mut seen) = (self.span_of(line.checked_add(1)?)?, 0);
        let before = self.get(span.clone()).chars().take_while(|c| {
            seen += c.len_utf16();
            seen <= units
        });
        Some(span.start + before.map(char::len_utf8).sum::<usize>() as u32)
    }

    /// The part of its line around an offset.
    pub fn preview(&self, at: u32) -> String {
        let line = self.span_of(self.line_of(at)).unwrap_or_default();
        let start = self.text.floor_char_boundary(
            line.start.max(at.saturating_sub(LINE_BYTES as u32 * 2 / 3)) as usize,
        ) as u32;
        let cut = if start > line.start { "…" } else { "" };
        format!("{cut}{}", shorten(self.get(start..line.end).trim(), LINE_BYTES))
    }

    /// On one line.
    pub fn signature(&self, symbol: &Symbol) -> String {
        let line = self.span_of(symbol.line).unwrap_or_default();
        let is_whole = matches!(symbol.kind, Kind::Function | Kind::Extension)
            || symbol.kind.is_type() && symbol.head_end < symbol.span.end;
        let end = if is_whole { symbol.head_end } else { line.end };
        let start = line.start.max(symbol.at.saturating_sub(LINE_BYTES as u32));
        // On one line, what ends or opens another declaration comes before it.
        let start = start
            + self
                .get(start..symbol.span.start.max(start))
                .rfind(['{', '}', ';'])
                .map_or_default(|at| at as u32 + 1);
        let lines = self.get(start..end.max(start)).lines().take(30).map(str::trim);
        let code: Vec<_> =
            lines.filter(|line| !line.starts_with("//") && !line.starts_with("# ")).collect();
        let joined = code.join(" ").replace("( ", "(").replace(", )", ")").replace(" )", ")");
        shorten(joined.trim_end_matches([' ', ':', '{', ';', ',']), SIGNATURE_BYTES).into_owned()
    }

    /// A symbol's first lines as one, with a mark where more follow.
    pub fn squeezed(&self, symbol: &Symbol) -> String {
        let last = symbol.last_line.clamp(symbol.line, symbol.line + 30);
        let lines = (symbol.line..=last).map(|line| shorten(self.line(line).trim(), LINE_BYTES));
        Vec::from_iter(lines).join(" ") + if last < symbol.last_line { "…" } else { "" }
    }

    /// The first line of the comments and attributes above a symbol.
    pub fn first_line(&self, symbol: &Symbol) -> u32 {
        let own = self.line_of(symbol.span.start).min(symbol.line);
        let belongs = |line: &u32| {
            let text = self.line(*line).trim_start();
            ["//", "/*", "* ", "*/", "# ", "#[", "@", "template"]
                .iter()
                .any(|start| text.starts_with(start))
                && !text.starts_with("//!")
                && !is_followed_by_code(text)
                || text == "*"
                || text.starts_with("*\t")
                || text.starts_with('[') && text.ends_with(']')
        };
        (1..own).rev().take(200).take_while(belongs).last().unwrap_or(own)
    }

    /// The decorators or attributes above a symbol, each of which can take several lines.
    pub fn attributes(&self, symbol: &Symbol) -> &str {
        let own = self.line(symbol.line);
        let (indent, mut first) = (&own[..own.len() - own.trim_start().len()], symbol.line);
        for line in (1..symbol.line).rev().take(200) {
            let rest = self.line(line).strip_prefix(indent).unwrap_or_default();
            if rest.starts_with(['@', '[']) || rest.starts_with("#[") {
                first = line;
            } else if !rest.starts_with([' ', '\t', ')', ']', '}', '/', '#']) {
                break;
            }
        }
        let [start, end] =
            [first, symbol.line].map(|line| self.span_of(line).unwrap_or_default().start);
        self.get(start..end)
    }

    pub fn doc(&self, symbol: &Symbol, family: Family) -> Vec<&str> {
        let body = self.get(symbol.head_end..symbol.span.end).trim_start_matches('r');
        let docstring = ["\"\"\"", "'''", "\""]
            .iter()
            .find_map(|quotes| Some(body.strip_prefix(quotes)?.split_once(quotes)?.0));
        if let Some(docstring) = docstring.filter(|_| family == Family::Python) {
            return docstring.trim().lines().map(str::trim).collect();
        }
        let above = (self.first_line(symbol)..symbol.line).map(|line| self.line(line).trim());
        let comments = above.filter(|line| line.starts_with(['/', '*']) || line.starts_with("# "));
        let plain = comments
            .map(|line| line.trim_end_matches("*/").trim_start_matches(['/', '*', '#']).trim());
        plain.filter(|line| !line.is_empty()).collect()
    }
}

/// As in `/* licence */ export function a() {}`.
fn is_followed_by_code(comment: &str) -> bool {
    comment.starts_with("/*")
        && comment.rsplit_once("*/").is_some_and(|(_, rest)| !rest.trim().is_empty())
}
