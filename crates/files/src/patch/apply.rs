//! Finds each hunk's one place in a file, and makes the new content.

use std::{cell::OnceCell, collections::HashMap, ops::Range};

use deskgate_api::{Result, bail};

use super::{FilePatch, Hunk, Line};
use crate::{edit::closest, text};

/// Bounds the lines compared in a file that repeats itself without end.
const MOST_COMPARISONS: usize = 20_000_000;
/// Each takes some 24 bytes to place a hunk among.
const MOST_LINES: usize = 4_000_000;

#[derive(Clone, Copy, PartialEq)]
enum Fit {
    /// Every byte, line endings included, as git would have it.
    Exact,
    /// But for white space at the ends of lines.
    Loose,
}

struct Target<'a> {
    fit: Fit,
    shown: &'a str,
    text: &'a str,
    /// Each with its ending.
    lines: Vec<&'a str>,
    /// Where each line's trimmed text occurs.
    places: OnceCell<HashMap<&'a str, Vec<usize>>>,
    /// A line that starts each section which a hunk has named, if there is one.
    sections: std::cell::RefCell<HashMap<String, Option<usize>>>,
    compared: std::cell::Cell<usize>,
}

impl FilePatch<'_> {
    /// The new content of a file that holds `before`.
    pub fn apply(&self, before: &[u8], shown: &str) -> Result<Vec<u8>> {
        if self.hunks.is_empty() {
            return Ok(before.to_vec());
        }
        if b"\n\r".iter().any(|end| memchr::memchr_iter(*end, before).count() > MOST_LINES) {
            bail!(TooLarge, "{shown} has over 4 million lines. Change it with file_edit.");
        }
        let lines = || self.hunks.iter().flat_map(|hunk| &hunk.lines);
        // With no line of the file and no carriage return in it, a patch says nothing of the file's endings.
        let shows_endings = !before.contains(&b'\r')
            || lines().any(|line| line.text.contains('\r') || line.tag != b'+' && !line.unended);
        let keeps_mark =
            !before.starts_with(b"\xEF\xBB\xBF") || lines().any(|line| line.tag != b'+');
        let exact = str::from_utf8(before).ok().filter(|_| shows_endings && keeps_mark);
        if let Some(Ok(after)) =
            exact.map(|raw| Target::new(Fit::Exact, raw, shown).patched(&self.hunks))
        {
            return Ok(after.into_bytes());
        }
        let Some(text) = text::decode(before) else {
            bail!(Encoding, "{shown} is a binary file. Change it with execute_shell.")
        };
        text.rewrite(&Target::new(Fit::Loose, &text.lines(), shown).patched(&self.hunks)?, shown)
    }

    /// A deletion can also name a file alone, whatever it holds.
    pub fn tells_content(&self) -> bool {
        !self.hunks.is_empty() || self.was_empty
    }

    /// How many lines it adds and removes.
    pub fn counts(&self) -> [usize; 2] {
        (*b"+-").map(|tag| {
            self.hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| line.tag == tag).count()
        })
    }
}

impl<'a> Target<'a> {
    fn new(fit: Fit, text: &'a str, shown: &'a str) -> Self {
        Self {
            fit,
            shown,
            text,
            lines: text.split_inclusive('\n').collect(),
            places: OnceCell::new(),
            sections: Default::default(),
            compared: 0.into(),
        }
    }

    fn patched(&self, hunks: &[Hunk<'_>]) -> Result<String> {
        let mut placed: Vec<(Range<usize>, &Hunk<'_>)> = Vec::new();
        for (number, hunk) in (1..).zip(hunks) {
            let old: Vec<_> = hunk.lines.iter().filter(|line| line.tag != b'+').collect();
            let last = placed.last().map(|(range, hunk)| (range.clone(), hunk.hint));
            let shift =
                last.as_ref().and_then(|(range, hint)| range.start.checked_signed_diff((*hint)?));
            let start = self.locate(
                hunk,
                &old,
                last.map_or_default(|(range, _)| range.end),
                shift.unwrap_or(0),
                number,
            )?;
            placed.push((start..start + old.len(), hunk));
        }
        placed.sort_by_key(|(range, _)| range.start);

        let (mut after, mut next) = (String::with_capacity(self.text.len()), 0);
        let mut push = |line: &str, ended: bool| {
            after.extend((!after.is_empty() && !after.ends_with('\n')).then_some('\n'));
            after.extend([line, if ended { "\n" } else { "" }]);
        };
        for (range, hunk) in &placed {
            // Hunks may share context, and nothing else.
            let shared = next.min(range.end).saturating_sub(range.start);
            if range.end < next || hunk.lines.iter().take(shared).any(|line| line.tag != b' ') {
                bail!(
                    Conflict,
                    "Two hunks change the same lines of {}, near line {next}. Join them into one.",
                    self.shown
                );
            }
            self.lines[next.min(range.start)..range.start]
                .iter()
                .for_each(|line| push(line, false));
            next = range.start + shared;
            for line in &hunk.lines[shared..] {
                match line.tag {
                    b'+' => push(self.added(line), !line.unended),
                    b' ' => push(self.lines[next], false),
                    _ => {}
                }
                next += usize::from(line.tag != b'+');
            }
        }
        self.lines[next..].iter().for_each(|line| push(line, false));
        // A file keeps its lack of a last line feed, unless the patch speaks of that.
        let speaks = hunks.iter().flat_map(|hunk| &hunk.lines).any(|line| line.unended);
        if !speaks && !self.text.is_empty() && !self.text.ends_with('\n') && after.ends_with('\n') {
            after.pop();
        }
        Ok(after)
    }

    fn added<'l>(&self, line: &Line<'l>) -> &'l str {
        match self.fit {
            Fit::Exact => line.text,
            Fit::Loose => line.text.trim_suffix('\r').trim_start_matches('\u{FEFF}'),
        }
    }

    /// `from` is where the hunk before ended, and `shift` how far that was from its header's place.
    fn locate(
        &self,
        hunk: &Hunk<'_>,
        old: &[&Line<'_>],
        mut from: usize,
        shift: isize,
        number: usize,
    ) -> Result<usize> {
        let (shown, total) = (self.shown, self.lines.len());
        self.compare(0)?;
        let mut hinted = hunk
            .hint
            .into_iter()
            .flat_map(|hint| [hint.checked_add_signed(shift), Some(hint)])
            .flatten();
        // A number that points above the section that the hunk names is wrong.
        let is_above = |start: usize| self.is_only_after(hunk.section, start + old.len());
        if let Some(start) = hinted.find(|start| self.fits(old, *start) && !is_above(*start)) {
            return Ok(start);
        }
        let mut anchored = false;
        for anchor in &hunk.anchors {
            let whole = self.places_of(anchor);
            let mut places: Vec<_> = whole[whole.partition_point(|index| *index < from)..]
                .iter()
                .copied()
                .take(2)
                .collect();
            if places.is_empty() {
                self.compare(total.saturating_sub(from))?;
                places.extend(
                    (from..total).filter(|index| self.lines[*index].contains(anchor)).take(2),
                );
            }
            // After a unique outer anchor, such as a class, the first inner one is meant.
            anchored = places.len() == 1 || anchored && !places.is_empty();
            from = places.first().copied().unwrap_or(from);
        }
        if old.is_empty() {
            return match (hunk.anchors.is_empty(), anchored) {
                (true, _) if hunk.hint.is_none() || total == 0 => Ok(total),
                (false, true) => Ok(if hunk.at_end { total } else { from + 1 }),
                _ => bail!(
                    Ambiguous,
                    "Hunk {number} for {shown} has no context to place it by. Add the lines around it."
                ),
            };
        }
        let all = self.matches(old)?;
        let last = all.last().filter(|start| hunk.at_end && **start + old.len() == total);
        let later = &all[all.partition_point(|start| *start < from)..];
        match (last, &all[..], later) {
            (Some(start), ..) | (_, _, [start]) => Ok(*start),
            (_, _, [first, ..]) if anchored => Ok(*first),
            (_, [start], _) if !anchored => Ok(*start),
            (_, [] | [_], _) => {
                let wanted: Vec<_> =
                    old.iter().map(|line| line.text.trim_end_matches('\r')).collect();
                bail!(
                    NoMatch,
                    "Hunk {number} does not match {shown}, so nothing was changed. {}",
                    closest(self.text, &wanted.join("\n"))
                )
            }
            _ => {
                let places: Vec<_> =
                    all.iter().take(10).map(|start| (start + 1).to_string()).collect();
                bail!(
                    Ambiguous,
                    "Hunk {number} fits {shown} at lines {}, so nothing was changed. Give it more context.",
                    places.join(", ")
                )
            }
        }
    }

    /// Whether the file has this section, and no line of it comes before `end`.
    fn is_only_after(&self, section: &str, end: usize) -> bool {
        let (end, mut known) = (end.min(self.lines.len()), self.sections.borrow_mut());
        let is_after = |place: &Option<usize>| place.is_some_and(|place| place >= end);
        if known.get(section).is_some_and(|place| !is_after(place)) {
            return false;
        }
        let place = (0..end).rev().chain(end..self.lines.len()).find(|index| {
            self.compared.update(|compared| compared + 1);
            self.lines[*index].trim_start().starts_with(section)
        });
        known.insert(section.to_owned(), place);
        !section.is_empty() && is_after(&place)
    }

    fn places_of(&self, line: &str) -> &[usize] {
        let places = self.places.get_or_init(|| {
            let mut places = HashMap::<_, Vec<_>>::new();
            for (index, line) in self.lines.iter().enumerate() {
                places.entry(trimmed(line).trim_start()).or_default().push(index);
            }
            places
        });
        places.get(trimmed(line).trim_start()).map_or_default(Vec::as_slice)
    }

    /// Counts work that is about to be done, and refuses once there has been too much.
    fn compare(&self, lines: usize) -> Result<()> {
        self.compared.update(|compared| compared.saturating_add(lines));
        if self.compared.get() > MOST_COMPARISONS {
            bail!(
                Ambiguous,
                "Placing the hunks in {} takes too much searching. Give them right line numbers.",
                self.shown
            );
        }
        Ok(())
    }

    /// Every place where `old` fits, found by way of its rarest line.
    fn matches(&self, old: &[&Line<'_>]) -> Result<Vec<usize>> {
        let (offset, rarest) = old
            .iter()
            .map(|line| self.places_of(line.text))
            .enumerate()
            .min_by_key(|(_, places)| places.len())
            .unwrap_or_default();
        self.compare(rarest.len().saturating_mul(old.len()))?;
        Ok(rarest
            .iter()
            .filter_map(|place| place.checked_sub(offset))
            .filter(|start| self.fits(old, *start))
            .collect())
    }

    fn fits(&self, old: &[&Line<'_>], start: usize) -> bool {
        let equal = |(found, line): (&&str, &&Line<'_>)| match self.fit {
            Fit::Exact => {
                found.trim_suffix('\n') == line.text && found.ends_with('\n') != line.unended
            }
            Fit::Loose => trimmed(found) == trimmed(line.text),
        };
        self.lines
            .get(start..start.saturating_add(old.len()))
            .is_some_and(|found| found.iter().zip(old).all(equal))
    }
}

fn trimmed(line: &str) -> &str {
    line.trim_end().trim_start_matches('\u{FEFF}')
}
