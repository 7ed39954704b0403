//! A file's text at the same offsets, without the forms that its grammar lacks.

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;

/// Without the braces of `extern "C"` that only C++ sees, and the macro in `class API Name`.
pub(super) fn c(text: &str) -> Cow<'_, [u8]> {
    static UNKNOWN: LazyLock<[Option<Regex>; 2]> = LazyLock::new(|| {
        [
            r#"(?-u)__cplusplus(?u:.*)\n\s*(extern "C"\s*\{|\};?)[ \t]*(?u:/.*)?\s*#\s*endif"#,
            r"(?-u)\b(?:class|struct) ([A-Z0-9_]*(?:_[A-Z0-9_]+|API|EXPORT)) [A-Z]\w*(?: final)?\s*[:{]\s*[A-Za-z_/~#]",
        ]
        .map(|pattern| Regex::new(pattern).ok())
    });
    let mut eased = Cow::from(text.as_bytes());
    let found = UNKNOWN.iter().flatten().flat_map(|pattern| pattern.captures_iter(text));
    for mark in found.filter_map(|found| found.get(1)) {
        let bytes = eased.to_mut()[mark.range()].iter_mut();
        bytes.filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
    }
    eased
}

/// Without `in` and `out` on a type parameter, an escaped backtick in a template type, and a generic
/// call signature that only a line break parts from the one before.
pub(super) fn typescript(text: &str) -> Vec<u8> {
    static UNKNOWN: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?-u)[<,]\s*(in out|out|in) [A-Z_]|\\\\|(\\`)").ok());
    let mut eased = text.as_bytes().to_vec();
    let marks = UNKNOWN
        .iter()
        .flat_map(|pattern| pattern.captures_iter(text))
        .filter_map(|found| found.get(1).or(found.get(2)));
    marks.for_each(|mark| eased[mark.range()].fill(b' '));
    let (mut at, mut follows_type) = (0, false);
    for line in text.split_inclusive('\n') {
        let code = line.trim();
        if follows_type && code.starts_with('<') && line.starts_with([' ', '\t']) {
            eased[at] = b';';
        }
        if !code.is_empty() && !code.starts_with(['*', '/']) {
            follows_type = code.ends_with(|c: char| c.is_alphanumeric() || "]})>".contains(c))
                && !code.ends_with("=>");
        }
        at += line.len();
    }
    eased
}
