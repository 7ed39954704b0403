//! A search pattern with ripgrep's meaning. `grep-regex` also builds a whole DFA for each one,
//! which takes longer than a search of the few files that the sketches leave.

use std::sync::OnceLock;

use deskgate_api::{Error, Result, error};
use grep_matcher::{LineMatchKind, LineTerminator, Match, Matcher, NoCaptures};
use regex_automata::{Input, meta::Regex};
use regex_syntax::{
    ast::{self, Ast, ClassSetItem},
    hir::{
        self, Class, ClassBytes, ClassBytesRange, ClassUnicode, ClassUnicodeRange, Hir, HirKind,
    },
};

/// A class with more ranges than this, such as `\w`, is slow to compile.
const MOST_RANGES: usize = 16;

/// Never matches across lines.
pub(crate) struct Pattern {
    hir: Hir,
    /// Matches wherever the pattern does. It finds the lines, and is quick to build and to run.
    rough: Regex,
    agreement: Agreement,
    /// Built for the first line that `rough` cannot decide.
    exact: OnceLock<Result<Regex>>,
}

/// Where the rough form of a pattern matches nothing more than the pattern.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Agreement {
    Everywhere,
    InAscii,
    Nowhere,
}

/// With no `case_sensitive`, case matters only if the pattern has a capital.
pub(crate) fn parse(pattern: &str, case_sensitive: Option<bool>) -> Result<Hir> {
    let ast = ast::parse::Parser::new().parse(pattern).map_err(|error| unusable(error.kind()))?;
    let Ok(letters) = ast::visit(&ast, Letters::default());
    let is_sensitive = case_sensitive.unwrap_or(letters.has_capital || !letters.has_any);
    let mut translator = hir::translate::TranslatorBuilder::new();
    translator.utf8(false).multi_line(true).case_insensitive(!is_sensitive);
    within_a_line(
        translator.build().translate(pattern, &ast).map_err(|error| unusable(error.kind()))?,
    )
}

impl Pattern {
    pub fn new(hir: Hir) -> Result<Self> {
        let rough = roughened(hir.clone())?;
        let agreement = match hir.properties().look_set().contains_word_unicode() {
            true => Agreement::Nowhere,
            false if rough == hir => Agreement::Everywhere,
            false => Agreement::InAscii,
        };
        Ok(Self { rough: compile(&rough)?, hir, agreement, exact: OnceLock::new() })
    }

    /// Fails if some line could not be decided.
    pub fn check(&self) -> Result<()> {
        self.exact.get().and_then(|exact| exact.as_ref().err().cloned()).map_or(Ok(()), Err)
    }

    fn regex_for(&self, text: &[u8]) -> Result<&Regex> {
        match self.agreement {
            Agreement::Everywhere => Ok(&self.rough),
            Agreement::InAscii if text.is_ascii() => Ok(&self.rough),
            _ => self.exact.get_or_init(|| compile(&self.hir)).as_ref().map_err(Clone::clone),
        }
    }
}

impl Matcher for Pattern {
    type Captures = NoCaptures;
    type Error = Error;

    fn find_at(&self, text: &[u8], at: usize) -> Result<Option<Match>> {
        let found = self.regex_for(text)?.find(Input::new(text).range(at..));
        Ok(found.map(|found| Match::new(found.start(), found.end())))
    }

    fn shortest_match_at(&self, text: &[u8], at: usize) -> Result<Option<usize>> {
        let end = self.regex_for(text)?.search_half(&Input::new(text).range(at..));
        Ok(end.map(|end| end.offset()))
    }

    fn find_candidate_line(&self, text: &[u8]) -> Result<Option<LineMatchKind>> {
        let end = self.rough.search_half(&Input::new(text).earliest(true)).map(|end| end.offset());
        // No line starts after the last line feed.
        let in_a_line = end.filter(|end| *end < text.len() || !text.ends_with(b"\n"));
        Ok(in_a_line.map(match self.agreement {
            Agreement::Everywhere => LineMatchKind::Confirmed,
            _ => LineMatchKind::Candidate,
        }))
    }

    fn new_captures(&self) -> Result<NoCaptures> {
        Ok(NoCaptures::new())
    }

    fn line_terminator(&self) -> Option<LineTerminator> {
        Some(LineTerminator::byte(b'\n'))
    }
}

fn compile(hir: &Hir) -> Result<Regex> {
    let config = Regex::config().utf8_empty(false).dfa(false).onepass(false);
    let config = config.which_captures(regex_automata::nfa::thompson::WhichCaptures::Implicit);
    Regex::builder().configure(config).build_from_hir(hir).map_err(|_| unusable("it is too large"))
}

fn unusable(cause: impl std::fmt::Display) -> Error {
    error!(InvalidArgument, "query is not a usable regex: {cause}. Mend it, or leave regex off.")
}

/// Takes the line feed out of every class, and makes the text's ends those of a line.
fn within_a_line(hir: Hir) -> Result<Hir> {
    rebuilt(hir, &|leaf| {
        Ok(match leaf.kind() {
            HirKind::Literal(literal) if literal.0.contains(&b'\n') => {
                return Err(unusable("a match cannot span lines"));
            }
            HirKind::Class(Class::Unicode(class)) => {
                let mut class = class.clone();
                class.difference(&ClassUnicode::new([ClassUnicodeRange::new('\n', '\n')]));
                Hir::class(Class::Unicode(class))
            }
            HirKind::Class(Class::Bytes(class)) => {
                let mut class = class.clone();
                class.difference(&ClassBytes::new([ClassBytesRange::new(b'\n', b'\n')]));
                Hir::class(Class::Bytes(class))
            }
            HirKind::Look(hir::Look::Start) => Hir::look(hir::Look::StartLF),
            HirKind::Look(hir::Look::End) => Hir::look(hir::Look::EndLF),
            _ => leaf,
        })
    })
}

/// Lets each large class match all that is not ASCII. Also drops `\b` and its kin, which send the
/// search to a slow engine for the rest of any file that is not ASCII.
fn roughened(hir: Hir) -> Result<Hir> {
    rebuilt(hir, &|leaf| {
        Ok(match leaf.kind() {
            HirKind::Class(Class::Unicode(class)) if class.ranges().len() > MOST_RANGES => {
                let ascii = class.iter().copied().take_while(|range| range.start().is_ascii());
                let rest = ClassUnicodeRange::new('\u{80}', char::MAX);
                Hir::class(Class::Unicode(ClassUnicode::new(ascii.chain([rest]))))
            }
            _ if leaf.properties().look_set().contains_word_unicode() => Hir::empty(),
            _ => leaf,
        })
    })
}

/// Changes each part that has no parts of its own, and drops the groups.
fn rebuilt(hir: Hir, change: &dyn Fn(Hir) -> Result<Hir>) -> Result<Hir> {
    if hir.kind().subs().is_empty() {
        return change(hir);
    }
    let each = |parts: Vec<Hir>| {
        parts.into_iter().map(|part| rebuilt(part, change)).collect::<Result<_>>()
    };
    Ok(match hir.into_kind() {
        HirKind::Repetition(repeated) => Hir::repetition(hir::Repetition {
            sub: Box::new(rebuilt(*repeated.sub, change)?),
            ..repeated
        }),
        HirKind::Capture(group) => rebuilt(*group.sub, change)?,
        HirKind::Alternation(choices) => Hir::alternation(each(choices)?),
        HirKind::Concat(parts) => Hir::concat(each(parts)?),
        _ => Hir::empty(),
    })
}

/// What a pattern spells out, as against escapes such as `\W`.
#[derive(Default)]
struct Letters {
    has_any: bool,
    has_capital: bool,
}

impl Letters {
    fn note(&mut self, literal: &ast::Literal) {
        self.has_any = true;
        self.has_capital |= literal.c.is_uppercase();
    }
}

impl ast::Visitor for Letters {
    type Output = Self;
    type Err = !;

    fn finish(self) -> Result<Self, !> {
        Ok(self)
    }

    fn visit_pre(&mut self, part: &Ast) -> Result<(), !> {
        if let Ast::Literal(literal) = part {
            self.note(literal);
        }
        Ok(())
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), !> {
        match item {
            ClassSetItem::Literal(literal) => self.note(literal),
            ClassSetItem::Range(range) => {
                [&range.start, &range.end].into_iter().for_each(|end| self.note(end))
            }
            _ => {}
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use grep_regex::RegexMatcherBuilder;
    use grep_searcher::{Searcher, sinks};
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn lines(matcher: impl Matcher, text: &str) -> Vec<u64> {
        let mut numbers = Vec::new();
        let note = sinks::Bytes(|number, _| {
            numbers.push(number);
            Ok(true)
        });
        Searcher::new().search_slice(matcher, text.as_bytes(), note).unwrap();
        numbers
    }

    #[test]
    fn a_large_class_is_compiled_only_for_a_line_that_needs_it() {
        let pattern = Pattern::new(parse(r"get_\w+\(", None).unwrap()).unwrap();
        assert_eq!(lines(&pattern, "é\nget_a(\nget_ (\n"), [2]);
        assert!(pattern.exact.get().is_none());
        assert_eq!(lines(&pattern, "get_→(\nget_é(\n"), [2]);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 1000, rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn the_lines_are_those_of_ripgreps_matcher(
            text in "[abAéÉ→1 \n]{0,40}",
            pattern in r"(a|b|A|é|É| |\.|\^|\$|\\s|\\S\+|\\w|\\w\*|\\W|\\d|\\B|\\b|\\n|\[\^a\]\*|\[A-B\]|\||\(a\|b\+\)|\(\?s\)|\(\?-u\)|\(){1,5}",
            case_sensitive: Option<bool>,
        ) {
            let mut builder = RegexMatcherBuilder::new();
            builder.multi_line(true).line_terminator(Some(b'\n'));
            builder.case_smart(case_sensitive.is_none()).case_insensitive(case_sensitive == Some(false));
            let ours = parse(&pattern, case_sensitive).and_then(Pattern::new).ok();
            let theirs = builder.build(&pattern).ok();
            prop_assert_eq!(ours.map(|ours| lines(ours, &text)), theirs.map(|theirs| lines(theirs, &text)));
        }
    }
}
