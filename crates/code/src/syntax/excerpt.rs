//! The part of a file that has to be parsed to tell whether a change broke it.
//!
//! Both cuts go by the indentation of the text before the change, and can be wrong. A wrong cut
//! nearly always fails to parse, and then the caller reads more.

use std::{borrow::Cow, ops::Range};

use super::{
    difference::{Difference, applied},
    lines::{lines, mark_wanted, needed_parts},
};

/// Some of the text before the change, and the parts of the change that are in it.
pub(super) struct Excerpt<'t> {
    pub before: Cow<'t, str>,
    parts: Vec<Difference<'t>>,
}

impl<'t> Excerpt<'t> {
    /// One for each run of top-level statements that `parts` touch.
    pub fn statements(text: &'t str, parts: &[Difference<'t>]) -> Vec<Self> {
        let spans: Vec<_> = parts.iter().map(|part| (part, part.statements(text))).collect();
        let excerpt = |run: &[(&Difference<'t>, Range<usize>)]| {
            let (start, end) = (run[0].1.start, run[run.len() - 1].1.end);
            let parts = run.iter().map(|(part, _)| part.moved_to(part.old.start - start));
            Self { before: text[start..end].into(), parts: parts.collect() }
        };
        spans.chunk_by(|(_, one), (_, next)| next.start < one.end).map(excerpt).collect()
    }

    /// The changed lines and their neighbours, within no more than the frames of the blocks around them.
    pub fn outline(&self) -> Self {
        let mut lines = lines(&self.before);
        self.parts.iter().for_each(|part| mark_wanted(&mut lines, &part.old));
        lines.retain(|line| line.is_wanted || !line.is_aside);
        let (mut kept, mut parts, mut waiting) = (String::new(), Vec::new(), vec![&lines[..]]);
        while let Some(block) = waiting.pop() {
            if let [line] = block {
                let own = self.parts.iter().filter(|part| line.at.contains(&part.old.start));
                parts.extend(
                    own.map(|part| part.moved_to(kept.len() + part.old.start - line.at.start)),
                );
                kept += &self.before[line.at.clone()];
            } else {
                waiting.extend(needed_parts(block).into_iter().rev());
            }
        }
        let at_the_end = self.parts[parts.len()..].iter().map(|part| part.moved_to(kept.len()));
        parts.extend(at_the_end);
        Self { before: kept.into(), parts }
    }

    pub fn after(&self) -> String {
        applied(&self.before, &self.parts)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::syntax::{PATIENCE, is_harmless, new_problem};

    const PYTHON: &str = r#"class Cart:
    """Holds items.

    def add(item): is not code
    """

    def add(self, item):
        self.items.append(item)

    @property
    def total(self):
        rate = 2
        prices = [
            item.price
            for item in self.items
        ]
        try:
            log(
                "total",
                prices,
                rate,
            )
        except OSError:
            pass
        return sum(prices)

    def clear(self):
        self.note = '''

Some text

More text
'''
"#;
    const RUST: &str = r#"impl Cart {
    #[inline]
    fn add(&mut self, item: Item) {
        self.items.push(item);
    }

    /* fn old() {
    } */
    fn total(&self) -> u32 {
        let rate = match self.kind {
            Kind::A => 1,
            Kind::B => 2,
            Kind::C => 3,
        };
        self.items
            .iter()
            .map(|item| item.price * rate)
            .sum()
    }
}
"#;
    const C: &str = "#ifdef A\nint a;\n\nint b;\n#endif\n\nint total(int count,\n\t  int rate)\n{\n\
        \tif (!count)\n\t\tgoto out;\n\tcount *= rate;\n\nout:\n\treturn count;\n}\n";

    #[test]
    fn an_outline_has_the_change_and_its_frame() {
        let after = PYTHON.replace("rate = 2", "rate = 3");
        let excerpts = Excerpt::statements(PYTHON, &[Difference::of(PYTHON, &after)]);
        assert_eq!(
            excerpts[0].outline().after(),
            "class Cart:\n    @property\n    def total(self):\n        rate = 3\n        \
             prices = [\n            item.price\n            for item in self.items\n        ]\n"
        );
    }

    #[test]
    fn a_slip_in_any_line_is_found_as_in_the_whole_file() {
        for (path, text) in [("a.py", PYTHON), ("a.rs", RUST), ("a.c", C)] {
            let (mut broken, mut start) = (0, 0);
            for line in text.split_inclusive('\n') {
                let cut = format!("{}\n", &line[..line.len().saturating_sub(2)]);
                for slip in [String::new(), cut, format!(" {line}"), line.repeat(2)] {
                    let after = [&text[..start], &slip, &text[start + line.len()..]].concat();
                    if new_problem(path, text, &after).is_some() {
                        assert!(!is_harmless(path, text, &after), "{after}");
                        broken += 1;
                    }
                }
                start += line.len();
            }
            assert!(broken > 10 && is_harmless(path, text, &text.replacen("rate", "tax", 1)));
        }
    }

    #[test]
    fn changes_far_apart_are_checked_each_by_itself() {
        let before = format!("import a\n\n{PYTHON}\n{PYTHON}\nend(1)\n");
        let after = before.replace("import a", "import a, b").replace("end(1)", "end(2)");
        let parts = Difference::of(&before, &after).parts(&before, PATIENCE);
        assert_eq!(Vec::from_iter(parts.iter().map(|part| part.new)), [", b", "2"]);
        assert!(is_harmless("a.py", &before, &after));
        assert!(!is_harmless("a.py", &before, &after.replace("end(2)", "end(2 2)")));
        assert!(!is_harmless("a.py", &before, &after.replace("a, b", "a b")));
    }

    #[test]
    fn changes_in_one_statement_are_checked_together() {
        let before = format!("if a:\n{}b()\n", "    call(some, arguments)\n".repeat(40));
        let with_else = before.replace("b()", "else:\n    b()");
        let is_harmless = |text: &str| is_harmless("a.py", &before, text);
        assert!(is_harmless(&with_else.replace("if a", "if c")));
        assert!(!is_harmless(&with_else.replace("if a", "with a")));
    }

    #[test]
    fn a_comment_that_never_ends_is_one_line() {
        assert_eq!(lines(&"/*.log\n".repeat(100_000)).len(), 1);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(4), failure_persistence: None, cases: 2000, ..ProptestConfig::default()
        })]

        #[test]
        fn each_cut_holds_the_whole_change(pieces in prop::array::uniform7("[aéè中 \n\n({})\"'#/*:,\\\\]{0,30}"), gap in 0..99usize) {
            let [head, old, new, middle, other_old, other_new, tail] = pieces;
            let middle = middle + &"\n  line\n".repeat(gap);
            let [before, after] = [[old, other_old], [new, other_new]].map(|[one, other]| [&*head, &one, &middle, &other, &tail].concat());
            let parts = Difference::of(&before, &after).parts(&before, PATIENCE);
            prop_assert_eq!(applied(&before, &parts), &*after);
            let outlines: Vec<_> = Excerpt::statements(&before, &parts).iter().map(Excerpt::outline).collect();
            let cut = outlines.iter().flat_map(|outline| outline.parts.iter().map(|part| &outline.before[part.old.clone()]));
            prop_assert!(cut.eq(parts.iter().map(|part| &before[part.old.clone()])));
            parts.iter().for_each(|part| _ = part.is_far_reaching(&before));
        }
    }
}
