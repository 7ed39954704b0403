//! Parsing within a time limit, and the errors in a tree.

mod difference;
mod eased;
mod excerpt;
mod lines;

use std::time::{Duration, Instant};

use deskgate_api::{shorten, visible_line};
use deskgate_platform::with_syntax_tree;
use difference::Difference;
use excerpt::Excerpt;
use tree_sitter::Node;

use crate::{Language, language::Family};

/// Larger files are generated, and are searched as text.
pub(crate) const LARGEST: usize = 2 << 20;
/// A file whose lines are longer than this on average is minified.
const LONGEST_AVERAGE: usize = 500;
pub(crate) const PATIENCE: Duration = Duration::from_secs(5);
/// For finding the parts of a change. Past this, parsing all between them is quicker.
const SPLITTING: Duration = Duration::from_millis(2);
const MOST_ERRORS: usize = 100;

pub(crate) struct Problem {
    pub line: usize,
    pub message: String,
}

pub(crate) fn is_parsable(text: &str) -> bool {
    text.len() <= LARGEST
        && text.len()
            <= (memchr::memchr_iter(b'\n', text.as_bytes()).count() + 20) * LONGEST_AVERAGE
}

/// Gives the root of the file's tree to `look`. `None` for a file that is too large, minified or too slow.
pub(crate) fn parse<T>(language: &Language, text: &str, look: impl Fn(Node<'_>) -> T) -> Option<T> {
    // Half of all C has an error for the grammar, and a second try would slow the index as much.
    parse_trying(language, text, language.family != Family::C, look)
}

fn parse_trying<T>(
    language: &Language,
    text: &str,
    twice: bool,
    look: impl Fn(Node<'_>) -> T,
) -> Option<T> {
    if !is_parsable(text) {
        return None;
    }
    let (grammar, deadline) = ((language.grammar)(), Instant::now() + PATIENCE);
    let first = if language.family == Family::C { eased::c(text) } else { text.as_bytes().into() };
    let unless_eased = |root: Node<'_>| {
        let eased = (twice && root.has_error()).then(|| eased::second_try(language, text, &first));
        eased.flatten().map_or_else(|| Ok(look(root)), Err)
    };
    match with_syntax_tree(&grammar, &first, deadline, unless_eased)? {
        Ok(seen) => Some(seen),
        Err(eased) => with_syntax_tree(&grammar, &eased, deadline, look),
    }
}

/// `None` when the file is not parsed.
pub(crate) fn problems(path: &str, text: &str) -> Option<Vec<Problem>> {
    let language = Language::for_text(path, text)?;
    parse_trying(language, text, true, |root| match errors(root, text) {
        found if found.is_empty() && language.id == "python" => misindented(root, text),
        found => found,
    })
}

fn errors(root: Node<'_>, text: &str) -> Vec<Problem> {
    let (mut found, mut waiting) = (Vec::new(), vec![root]);
    while let Some(node) = waiting.pop().filter(|_| found.len() < MOST_ERRORS) {
        let (mut cursor, known) = (node.walk(), waiting.len());
        waiting.extend(node.children(&mut cursor).filter(|child| child.has_error()));
        waiting[known..].reverse();
        if node.has_error() && waiting.len() == known {
            let near = text.get(node.byte_range()).and_then(|text| text.lines().next());
            let message = match near.filter(|_| !node.is_missing()) {
                Some(near) => {
                    format!("syntax error at `{}`", visible_line(&shorten(near.trim(), 60)))
                }
                None => format!("syntax error: missing `{}`", node.kind()),
            };
            found.push(Problem { line: node.start_position().row + 1, message });
        }
    }
    found
}

/// Python's grammar accepts a block that is empty or uneven.
fn misindented(root: Node<'_>, text: &str) -> Vec<Problem> {
    let (mut lines, mut waiting) = (Vec::new(), vec![root]);
    while let Some(node) = waiting.pop() {
        let children: Vec<_> =
            node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect();
        if matches!(node.kind(), "module" | "block") {
            let starts_line = |child: &&Node<'_>| {
                text[child.start_byte() - child.start_position().column..child.start_byte()]
                    .trim()
                    .is_empty()
            };
            let starts: Vec<_> =
                children.iter().filter(starts_line).map(Node::start_position).collect();
            let column = starts
                .first()
                .filter(|_| node.kind() == "block")
                .map_or_default(|first| first.column);
            lines.extend(starts.iter().find(|start| start.column != column).map(|start| start.row));
            lines.extend(
                (children.is_empty() && node.kind() == "block").then(|| node.start_position().row),
            );
        }
        waiting.extend(children.into_iter().filter(|child| {
            child.end_position().row > child.start_position().row
                || child.kind() == "block"
                || child.kind().ends_with("_definition")
                || child.kind().ends_with("_statement")
                || child.kind().ends_with("_clause")
        }));
    }
    lines.sort_unstable();
    lines
        .into_iter()
        .take(MOST_ERRORS)
        .map(|row| Problem { line: row + 1, message: "syntax error: wrong indentation".to_owned() })
        .collect()
}

/// The first syntax error that a change added, as `LINE: MESSAGE`. Grammars lag behind their
/// languages, so the errors that were there before do not count.
pub fn introduced_error(path: &str, before: &str, after: &str) -> Option<String> {
    Language::of(path)?;
    if is_harmless(path, before, after) { None } else { new_problem(path, before, after) }
}

/// Whether the text near the change shows that it broke nothing, so that the rest need not be read.
fn is_harmless(path: &str, before: &str, after: &str) -> bool {
    let parts = Difference::of(before, after).parts(before, SPLITTING);
    let messages = |text: &str| {
        Some(Vec::from_iter(problems(path, text)?.into_iter().map(|problem| problem.message)))
    };
    // Macros leave errors in much sound C. In another language an old error means a wrong cut.
    let is_c = Language::of(path).is_some_and(|language| language.family == Family::C);
    let adds_none = |excerpt: &Excerpt<'_>| {
        messages(&excerpt.after())
            .is_some_and(|now| now.is_empty() || is_c && messages(&excerpt.before) == Some(now))
    };
    let is_sound = |statements: &Excerpt<'_>| {
        is_parsable(&statements.before)
            && (adds_none(&statements.outline())
                || statements.before.len() < before.len() && adds_none(statements))
    };
    !parts.iter().any(|part| part.is_far_reaching(before))
        && Excerpt::statements(before, &parts).iter().all(is_sound)
}

fn new_problem(path: &str, before: &str, after: &str) -> Option<String> {
    let now = problems(path, after).filter(|now| !now.is_empty())?;
    let earlier = problems(path, before).filter(|earlier| earlier.len() < now.len())?;
    let is_new = |problem: &&Problem| earlier.iter().all(|old| old.message != problem.message);
    let first = now.iter().find(is_new).or(now.last())?;
    let is_c = Language::of(path)?.family == Family::C;
    let doubt = if is_c { ", unless a macro explains it" } else { "" };
    Some(format!("{}: {}{doubt}", first.line, first.message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_new_errors_are_reported() {
        let clean = "def a():\n    return 1\n\n\ndef b():\n    return 2\n\n\ndef c():\n    pass\n";
        let check =
            |before: &str, old, new| introduced_error("a.py", before, &before.replace(old, new));
        assert_eq!(check(clean, "return 2", "return 3"), None);
        assert!(check(clean, "b():", "b(:").unwrap().starts_with("5: syntax error"));
        assert!(check(clean, "return 2", "return (2").is_some());
        assert_eq!(check(&clean.replace("a():", "a(:"), "return 1", "return 3"), None);
        for wrong in ["    x = 1\n      return 2", "    x = 1\n  return 2", "return 2"] {
            assert!(
                check(clean, "    return 2", wrong).unwrap().contains("syntax error"),
                "{wrong}"
            );
        }
        assert_eq!(
            check(clean, "return 2", "if b: x = 1; y = 2\n# note\n    return (\n  2)"),
            None
        );
        let overloads =
            "interface A<in out T> {\n  <B>(b: B): T\n  /** Or. */\n  <C>(c: C): T\n}\n";
        assert_eq!(introduced_error("a.ts", "", overloads), None);
        let guarded = "#ifdef __cplusplus\nextern \"C\" {\n#endif\nint a(void);\n\
            #ifdef __cplusplus\n} /* extern */\n#endif\n";
        assert_eq!(introduced_error("a.h", "", guarded), None);
        assert!(introduced_error("a.h", guarded, &guarded.replace("(void)", "(void")).is_some());
        let braces = "fn a() {\n    b();\n}\n\nfn b() {}\n";
        assert!(introduced_error("a.rs", braces, &braces.replace("\n}\n", "\n")).is_some());
    }
}
