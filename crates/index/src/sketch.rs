//! Which four-byte sequences a file may hold, so that a search opens only the files that can match.
//! Three bytes would take a third less memory, but large files hold nearly every common trigram.

use std::{borrow::Cow, sync::Arc};

use deskgate_api::limits::EDIT_BYTES;
use deskgate_files::Root;
use regex_syntax::hir::{Class, Hir, HirKind};
use serde::{Deserialize, Serialize};

use crate::{Derived, Rows, Table};

const MOST_WORDS: usize = 1 << 14;
/// Fewer files than this are read faster than a thread starts.
const WORTH_SKETCHING: usize = 32;
/// How many texts a run of alternatives may spell out.
const MOST_SPELLINGS: usize = 16;

/// A Bloom filter with one hash, and a power of two of words.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sketch(Arc<[[u8; 8]]>);

/// What a text has to hold to match a pattern.
#[derive(Debug, Default)]
pub(crate) struct Need {
    hashes: Vec<u32>,
    /// One of each list.
    choices: Vec<Vec<Need>>,
}

impl Derived for Sketch {
    const LARGEST: usize = EDIT_BYTES;

    fn format() -> u64 {
        2
    }

    fn is_for(_: &str) -> bool {
        true
    }
}

/// Sketches the files that have none yet.
pub fn sketch_in_background(table: &Arc<Table<Sketch>>, root: Root, rows: Arc<Rows<Sketch>>) {
    if rows.missing > WORTH_SKETCHING {
        table.fill(root, rows, |_, text| {
            text.map_or_else(|| Sketch([[u8::MAX; 8]].into()), Sketch::of)
        });
    }
}

impl Sketch {
    fn of(text: &str) -> Self {
        let mut words = vec![0u64; (text.len() / 8).next_power_of_two().min(MOST_WORDS)];
        for hash in hashes(&fold(text)) {
            let index = (hash as usize >> 6) & (words.len() - 1);
            words[index] |= 1 << (hash & 63);
        }
        // Halve it for as long as that leaves three quarters of the bits clear.
        while words.len() > 1 {
            let (low, high) = words.split_at(words.len() / 2);
            let half: Vec<_> = low.iter().zip(high).map(|(low, high)| low | high).collect();
            if half.iter().map(|word| word.count_ones() as usize).sum::<usize>() > half.len() * 16 {
                break;
            }
            words = half;
        }
        Self(words.into_iter().map(u64::to_le_bytes).collect())
    }

    pub(crate) fn meets(&self, need: &Need) -> bool {
        let has = |hash: &u32| {
            let word = self.0[(*hash as usize >> 6) & (self.0.len() - 1)];
            u64::from_le_bytes(word) >> (hash & 63) & 1 != 0
        };
        // Testing several at once spares the processor most of its wrong guesses.
        need.hashes.chunks(4).all(|some| some.iter().fold(true, |all, hash| all & has(hash)))
            && need.choices.iter().all(|needs| needs.iter().any(|need| self.meets(need)))
    }
}

/// The two letters outside ASCII that match a letter inside it when case is ignored.
fn fold(text: &str) -> Cow<'_, str> {
    match !text.is_ascii() && text.contains(['\u{17F}', '\u{212A}']) {
        true => text.replace('\u{17F}', "s").replace('\u{212A}', "k").into(),
        false => text.into(),
    }
}

/// Setting 0x20 lowers ASCII letters. What else it merges only adds candidates.
fn hashes(text: &str) -> impl Iterator<Item = u32> {
    let hash =
        |four: &[u8; 4]| (u32::from_le_bytes(*four) | 0x2020_2020).wrapping_mul(0x9E37_79B1) >> 12;
    text.as_bytes().array_windows().map(hash)
}

impl Need {
    pub fn of(pattern: &Hir) -> Self {
        let parts = match pattern.kind() {
            HirKind::Concat(parts) => parts,
            _ => std::slice::from_ref(pattern),
        };
        let spelled = |run: Vec<String>| {
            run.iter()
                .map(|text| Self { hashes: hashes(text).collect(), choices: Vec::new() })
                .collect()
        };
        let (mut need, mut run) = (Self::default(), vec![String::new()]);
        for part in parts {
            if let Some(longer) = spellings(part).and_then(|texts| joined(&run, &texts)) {
                run = longer;
                continue;
            }
            need.add(spelled(std::mem::replace(&mut run, vec![String::new()])));
            match part.kind() {
                HirKind::Alternation(choices) => need.add(choices.iter().map(Self::of).collect()),
                HirKind::Repetition(repeated) if repeated.min > 0 => {
                    need.add(vec![Self::of(&repeated.sub)])
                }
                _ => {}
            }
        }
        need.add(spelled(run));
        need
    }

    fn add(&mut self, one_of: Vec<Self>) {
        match <[Self; 1]>::try_from(one_of) {
            Ok([only]) => {
                self.hashes.extend(only.hashes);
                self.choices.extend(only.choices);
            }
            Err(several) => self.choices.push(several),
        }
    }
}

/// The few folded texts of which `part` always matches one.
fn spellings(part: &Hir) -> Option<Vec<String>> {
    match part.kind() {
        HirKind::Alternation(choices) => {
            Some(choices.iter().map(spellings).collect::<Option<Vec<_>>>()?.concat())
        }
        HirKind::Concat(parts) => {
            parts.iter().try_fold(vec![String::new()], |run, part| joined(&run, &spellings(part)?))
        }
        _ => fixed_text(part).map(|text| vec![text]),
    }
}

fn joined(starts: &[String], ends: &[String]) -> Option<Vec<String>> {
    let all = starts.iter().flat_map(|start| ends.iter().map(move |end| format!("{start}{end}")));
    (starts.len() * ends.len() <= MOST_SPELLINGS).then(|| all.collect())
}

/// The folded text that `part` always matches.
fn fixed_text(part: &Hir) -> Option<String> {
    match part.kind() {
        HirKind::Empty | HirKind::Look(_) => Some(String::new()),
        HirKind::Literal(literal) => Some(fold(str::from_utf8(&literal.0).ok()?).into_owned()),
        HirKind::Class(Class::Unicode(class)) => {
            let letters = class.iter().flat_map(|range| range.start()..=range.end());
            let mut folded = letters.map(|letter| fold(&letter.to_string()).to_ascii_lowercase());
            folded.next().filter(|first| folded.all(|other| other == *first))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use grep_matcher::Matcher;
    use grep_regex::RegexMatcherBuilder;
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::pattern::parse;

    #[test]
    fn a_text_without_the_words_is_ruled_out() {
        let sketch = Sketch::of("fn Parse_Header(input: &str)");
        let meets = |pattern| sketch.meets(&Need::of(&parse(pattern, None).unwrap()));
        assert!(meets(r"\bparse_\w+\(INPUT") && meets("zebra|header") && meets("(quux)?"));
        assert!(!meets(r"\bwrite_\w+\(input") && !meets("zebrafish|(quuxified)+"));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 4000, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn a_text_that_matches_is_never_ruled_out(
            text in "[asSſkKéÉ ]{0,200}",
            pattern in r"(a|s|S|ſ|k|K|é|É| |a|s|k|\.|\[sS\]|\[\^a\]|\\b|a\?|s\+|\||\(as\|k\)|\(\?-i\)|\(aks\)\*|\(saks\)\+){1,8}",
            ignores_case: bool,
        ) {
            let matcher = RegexMatcherBuilder::new().case_insensitive(ignores_case).build(&pattern).unwrap();
            if let Some(found) = matcher.find(text.as_bytes()).unwrap() {
                // Among padding, so that the filter is sparse enough to notice a missing sequence.
                let padded = format!("{}{}", text.get(found.start()..found.end()).unwrap_or_default(), "\n".repeat(64));
                prop_assert!(Sketch::of(&padded).meets(&Need::of(&parse(&pattern, Some(!ignores_case)).unwrap())));
            }
        }
    }
}
