//! A search pattern with ripgrep's meaning. `grep-regex` also builds a whole DFA for each one,
//! which takes longer than a search of the few files that the sketches leave.

use deskgate_api::{Error, Result, error};
use grep_matcher::{LineTerminator, Match, Matcher, NoCaptures, NoError};
use regex_automata::{Input, meta::Regex};
use regex_syntax::{
    ast::{self, Ast, ClassSetItem},
    hir::{
        self, Class, ClassBytes, ClassBytesRange, ClassUnicode, ClassUnicodeRange, Hir, HirKind,
    },
};

/// Never matches across lines.
#[derive(Clone)]
pub(crate) struct Pattern(Regex);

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
    pub fn new(hir: &Hir) -> Result<Self> {
        let config = Regex::config().utf8_empty(false).dfa(false).onepass(false);
        let config = config.which_captures(regex_automata::nfa::thompson::WhichCaptures::Implicit);
        Regex::builder()
            .configure(config)
            .build_from_hir(hir)
            .map(Self)
            .map_err(|_| unusable("it is too large"))
    }
}

impl Matcher for Pattern {
    type Captures = NoCaptures;
    type Error = NoError;

    fn find_at(&self, text: &[u8], at: usize) -> Result<Option<Match>, NoError> {
        let found = self.0.find(Input::new(text).range(at..));
        Ok(found.map(|found| Match::new(found.start(), found.end())))
    }

    fn shortest_match_at(&self, text: &[u8], at: usize) -> Result<Option<usize>, NoError> {
        Ok(self.0.search_half(&Input::new(text).range(at..)).map(|end| end.offset()))
    }

    fn new_captures(&self) -> Result<NoCaptures, NoError> {
        Ok(NoCaptures::new())
    }

    fn line_terminator(&self) -> Option<LineTerminator> {
        Some(LineTerminator::byte(b'\n'))
    }
}

fn unusable(cause: impl std::fmt::Display) -> Error {
    error!(InvalidArgument, "query is not a usable regex: {cause}. Mend it, or leave regex off.")
}

/// Takes the line feed out of every class, and makes the text's ends those of a line.
fn within_a_line(hir: Hir) -> Result<Hir> {
    let each = |parts: Vec<Hir>| parts.into_iter().map(within_a_line).collect::<Result<_>>();
    Ok(match hir.into_kind() {
        HirKind::Literal(literal) if literal.0.contains(&b'\n') => {
            return Err(unusable("a match cannot span lines"));
        }
        HirKind::Literal(literal) => Hir::literal(literal.0),
        HirKind::Class(Class::Unicode(mut class)) => {
            class.difference(&ClassUnicode::new([ClassUnicodeRange::new('\n', '\n')]));
            Hir::class(Class::Unicode(class))
        }
        HirKind::Class(Class::Bytes(mut class)) => {
            class.difference(&ClassBytes::new([ClassBytesRange::new(b'\n', b'\n')]));
            Hir::class(Class::Bytes(class))
        }
        HirKind::Look(hir::Look::Start) => Hir::look(hir::Look::StartLF),
        HirKind::Look(hir::Look::End) => Hir::look(hir::Look::EndLF),
        HirKind::Look(look) => Hir::look(look),
        HirKind::Empty => Hir::empty(),
        HirKind::Repetition(repeated) => Hir::repetition(hir::Repetition {
            sub: Box::new(within_a_line(*repeated.sub)?),
            ..repeated
        }),
        HirKind::Capture(group) => within_a_line(*group.sub)?,
        HirKind::Concat(parts) => Hir::concat(each(parts)?),
        HirKind::Alternation(choices) => Hir::alternation(each(choices)?),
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

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 600, rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn the_lines_are_those_of_ripgreps_matcher(
            text in "[abAéÉ \n]{0,40}",
            pattern in r"(a|b|A|é|É| |\.|\^|\$|\\s|\\S\+|\\b|\\n|\[\^a\]\*|\[A-B\]|\||\(a\|b\+\)|\(\?s\)|\(\?-u\)|\(){1,5}",
            case_sensitive: Option<bool>,
        ) {
            let mut builder = RegexMatcherBuilder::new();
            builder.multi_line(true).line_terminator(Some(b'\n'));
            builder.case_smart(case_sensitive.is_none()).case_insensitive(case_sensitive == Some(false));
            let ours = parse(&pattern, case_sensitive).and_then(|hir| Pattern::new(&hir)).ok();
            let theirs = builder.build(&pattern).ok();
            prop_assert_eq!(ours.map(|ours| lines(ours, &text)), theirs.map(|theirs| lines(theirs, &text)));
        }
    }
}
