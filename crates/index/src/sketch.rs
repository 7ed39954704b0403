//! Which three-byte sequences a file may hold, so that a search opens only the files that can match.

use std::{
    borrow::Cow,
    io::Read,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use deskgate_api::limits::EDIT_BYTES;
use deskgate_files::{Place, Root, guard, open_in, text};
use regex_syntax::{
    ParserBuilder,
    hir::{Class, Hir, HirKind},
};

use crate::{Entry, Listing};

const MOST_WORDS: usize = 1 << 12;
/// Fewer files than this are read faster than a thread starts.
const WORTH_SKETCHING: usize = 32;

/// Where a file's sketch goes. A change to the file gives its entry a new one.
#[derive(Clone, Debug, Default)]
pub struct Slot(Option<Arc<OnceLock<Option<Sketch>>>>);

/// A Bloom filter with one hash, and a power of two of words.
#[derive(Debug)]
struct Sketch(Box<[u64]>);

/// What a text has to hold to match a pattern.
#[derive(Debug)]
pub(crate) enum Need {
    Trigram(u32),
    All(Vec<Need>),
    Any(Vec<Need>),
}

impl Slot {
    pub(crate) fn open() -> Self {
        Self(Some(Arc::default()))
    }

    pub(crate) fn rules_out(&self, need: &Need) -> bool {
        matches!(self.0.as_ref().and_then(|cell| cell.get()), Some(Some(sketch)) if !sketch.meets(need))
    }

    fn unfilled(&self) -> Option<&OnceLock<Option<Sketch>>> {
        self.0.as_deref().filter(|cell| cell.get().is_none())
    }
}

/// A sketch is no part of what an entry is.
impl PartialEq for Slot {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Slot {}

/// Sketches the files that have none yet, on one thread of low priority.
pub fn sketch_in_background(root: Root, entries: &Listing) {
    static IS_BUSY: AtomicBool = AtomicBool::new(false);
    let missing = || entries.iter().filter(|entry| entry.sketch.unfilled().is_some());
    if missing().nth(WORTH_SKETCHING).is_none() || IS_BUSY.swap(true, Ordering::AcqRel) {
        return;
    }
    let missing: Vec<_> = missing().cloned().collect();
    thread::spawn(move || {
        // On Linux, this holds for the calling thread alone.
        #[cfg(target_os = "linux")]
        let _ = rustix::process::setpriority_process(None, 19);
        sketch_all(&root, &missing);
        IS_BUSY.store(false, Ordering::Release);
    });
}

fn sketch_all(root: &Root, entries: &[Entry]) {
    let mut bytes = Vec::new();
    let mut sketch = |path: &str| {
        let (folder, name) = root.parent(&Place::Inside(path.to_owned())).ok()?;
        let (file, found) = open_in(&folder, &name).ok()?;
        // A write through another hard link is reported to another folder.
        let has_one_name = cap_fs_ext::MetadataExt::nlink(&found) == 1;
        (has_one_name && found.len() <= EDIT_BYTES as u64).then_some(())?;
        bytes.clear();
        file.into_std().take(found.len()).read_to_end(&mut bytes).ok()?;
        Some(text::decode(&bytes).map_or_else(|| Sketch::of(""), |text| Sketch::of(&text.lines())))
    };
    for entry in entries {
        if let Some(cell) = entry.sketch.unfilled() {
            _ = cell.set((!guard::is_secret(&entry.path)).then(|| sketch(&entry.path)).flatten());
        }
    }
}

impl Sketch {
    fn of(text: &str) -> Self {
        let mut words = vec![0u64; (text.len() / 32).next_power_of_two().min(MOST_WORDS)];
        for hash in trigrams(&fold(text)) {
            let (word, bit) = Self::place(words.len(), hash);
            words[word] |= bit;
        }
        // Halve it for as long as that leaves half of the bits clear.
        while words.len() > 1 {
            let (low, high) = words.split_at(words.len() / 2);
            let half: Vec<_> = low.iter().zip(high).map(|(low, high)| low | high).collect();
            if half.iter().map(|word| word.count_ones() as usize).sum::<usize>() > half.len() * 32 {
                break;
            }
            words = half;
        }
        Self(words.into())
    }

    fn place(words: usize, hash: u32) -> (usize, u64) {
        ((hash as usize >> 6) & (words - 1), 1 << (hash & 63))
    }

    fn meets(&self, need: &Need) -> bool {
        match need {
            Need::Trigram(hash) => {
                let (word, bit) = Self::place(self.0.len(), *hash);
                self.0[word] & bit != 0
            }
            Need::All(needs) => needs.iter().all(|need| self.meets(need)),
            Need::Any(needs) => needs.iter().any(|need| self.meets(need)),
        }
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
fn trigrams(text: &str) -> impl Iterator<Item = u32> {
    let hashes = text.bytes().scan(0u32, |last, byte| {
        *last = (*last << 8 | u32::from(byte | 0x20)) & 0xFF_FFFF;
        Some(last.wrapping_mul(0x9E37_79B1) >> 14)
    });
    hashes.skip(2)
}

impl Need {
    /// It holds whether or not the search ignores case.
    pub fn of(pattern: &str, is_regex: bool) -> Self {
        let pattern = if is_regex { pattern.to_owned() } else { regex_syntax::escape(pattern) };
        let read = |ignores_case| {
            let parsed =
                ParserBuilder::new().case_insensitive(ignores_case).build().parse(&pattern);
            parsed.map_or(Need::All(Vec::new()), |hir| Self::of_parts(std::slice::from_ref(&hir)))
        };
        // Ignoring case widens every pattern but one that negates or subtracts a class.
        if is_regex && pattern.contains('[') {
            Need::Any(vec![read(true), read(false)])
        } else {
            read(true)
        }
    }

    /// For parts that follow one another.
    fn of_parts(parts: &[Hir]) -> Self {
        let (mut needs, mut runs) = (Vec::new(), vec![String::new()]);
        for part in parts {
            if let Some((text, run)) = fixed_text(part).zip(runs.last_mut()) {
                *run += &text;
                continue;
            }
            runs.push(String::new());
            let of = |hir| Self::of_parts(std::slice::from_ref(hir));
            needs.extend(match part.kind() {
                HirKind::Concat(parts) => Some(Self::of_parts(parts)),
                HirKind::Alternation(choices) => Some(Need::Any(choices.iter().map(of).collect())),
                HirKind::Capture(group) => Some(of(&group.sub)),
                HirKind::Repetition(repeated) if repeated.min > 0 => Some(of(&repeated.sub)),
                _ => None,
            });
        }
        needs.extend(runs.iter().flat_map(|run| trigrams(run)).map(Need::Trigram));
        Need::All(needs)
    }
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

    #[test]
    fn a_text_without_the_words_is_ruled_out() {
        let sketch = Sketch::of("fn Parse_Header(input: &str)");
        let meets = |pattern| sketch.meets(&Need::of(pattern, true));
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
            pattern in r"(a|s|S|ſ|k|K|é|É| |a|s|k|\.|\[sS\]|\[\^a\]|\\b|a\?|s\+|\||\(as\|k\)|\(\?-i\)|\(aks\)\*){1,6}",
            ignores_case: bool,
        ) {
            let matcher = RegexMatcherBuilder::new().case_insensitive(ignores_case).build(&pattern).unwrap();
            if let Some(found) = matcher.find(text.as_bytes()).unwrap() {
                // Among padding, so that the filter is sparse enough to notice a missing trigram.
                let padded = format!("{}{}", text.get(found.start()..found.end()).unwrap_or_default(), "\n".repeat(64));
                prop_assert!(Sketch::of(&padded).meets(&Need::of(&pattern, true)));
            }
        }
    }
}
