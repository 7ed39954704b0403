//! Runs a language's query over a file, and gathers what it captures. `queries/README.md` has the vocabulary.

mod build;
mod declarator;
mod scopes;

use std::{ops::Range, time::Instant};

use rustc_hash::FxHashMap;
use tree_sitter::{Node, QueryCursor, QueryCursorOptions, QueryCursorState, StreamingIterator};

use crate::{
    Language,
    facts::{Facts, Kind, Role},
    syntax,
};

/// Matching costs more at each level, and no person nests this deep.
const DEEPEST: u32 = 200;

#[derive(Clone, Copy, PartialEq, Eq, strum::EnumString, strum::EnumCount)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Part {
    Name,
    Type,
    Value,
    Each,
    Owner,
    Base,
    Source,
    TakesDefault,
    Object,
    Member,
    Key,
    Inner,
    Argument,
    Last,
}

#[derive(Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Mark {
    Binding,
    Parameter,
    OwnField,
    Default,
    Use,
    TypeUse,
    Token,
    Words,
    LooseMember,
    Ignore,
    Same,
    Call,
    Element,
    List,
    Generic,
    Literal,
    Outer,
    Returned,
    Scope,
}

#[derive(Clone, Copy)]
pub(crate) enum Capture {
    Declares(Kind),
    Marks(Mark),
    Gives(Part),
}

/// All that the patterns say about one declared name.
struct Draft<'t> {
    /// With none, no pattern declared it.
    declared: Option<Declared<'t>>,
    name: Node<'t>,
    /// The best evidence of its type so far, after its rank.
    typed: Option<(u8, Part, Node<'t>)>,
    owner: Option<Node<'t>>,
    bases: Vec<Node<'t>>,
}

#[derive(Clone, Copy)]
struct Declared<'t> {
    pattern: usize,
    kind: Kind,
    mark: Option<Mark>,
    node: Node<'t>,
}

#[derive(Clone, Copy)]
struct Shape<'t> {
    mark: Mark,
    inner: Option<Node<'t>>,
    argument: Option<Node<'t>>,
    last: Option<Node<'t>>,
}

/// A name in the text. Several patterns can each add to it.
#[derive(Clone, Copy, Default)]
struct Word<'t> {
    /// Zero until a pattern says that it is a use.
    end: usize,
    object: Option<Node<'t>>,
    role: Role,
    is_loose: bool,
    is_token: bool,
    is_ignored: bool,
}

#[derive(Default)]
struct Gathered<'t> {
    /// By where the name starts, and whether it is a field that a parameter declares.
    drafts: FxHashMap<(usize, bool), Draft<'t>>,
    words: FxHashMap<usize, Word<'t>>,
    /// By the node's id.
    shapes: FxHashMap<usize, Shape<'t>>,
    sources: FxHashMap<usize, Node<'t>>,
    scopes: Vec<Range<usize>>,
    returned: Vec<Node<'t>>,
}

/// The captures of one match that describe its other captures.
struct Parts<'t>([Option<Node<'t>>; <Part as strum::EnumCount>::COUNT]);

impl Capture {
    pub fn named(name: &str) -> Option<Self> {
        name.parse()
            .map(Self::Declares)
            .or(name.parse().map(Self::Marks))
            .or(name.parse().map(Self::Gives))
            .ok()
    }
}

/// Locals and their uses are left out unless `keeps_locals`, since no other file can mean them.
pub(crate) fn extract(path: &str, text: &str, keeps_locals: bool) -> Option<Facts> {
    let language = Language::for_text(path, text)?;
    let (tree, compiled) = (syntax::parse(language, text)?, language.compiled()?);
    let (mut cursor, mut gathered, start) =
        (QueryCursor::new(), Gathered::default(), Instant::now());
    let mut go_on = |_: &QueryCursorState| syntax::within(start);
    let options = QueryCursorOptions::new().progress_callback(&mut go_on);
    cursor.set_max_start_depth(Some(DEEPEST));
    let mut matches =
        cursor.matches_with_options(&compiled.query, tree.root_node(), text.as_bytes(), options);
    while let Some(found) = matches.next() {
        let captures = found
            .captures()
            .iter()
            .filter_map(|capture| Some((compiled.captures[capture.index as usize]?, capture.node)));
        gathered.take(found.pattern_index, captures, text);
    }
    syntax::within(start)
        .is_continue()
        .then(|| build::facts(gathered, language.family, text, keeps_locals))
}

impl<'t> Parts<'t> {
    fn get(&self, part: Part) -> Option<Node<'t>> {
        self.0[part as usize]
    }
}

impl<'t> Gathered<'t> {
    fn take(
        &mut self,
        pattern: usize,
        captures: impl Iterator<Item = (Capture, Node<'t>)>,
        text: &str,
    ) {
        let (mut parts, mut declared) = (Parts([None; _]), None);
        let mut shaped = None;
        for (capture, node) in captures {
            let mut declare = |kind, mark| declared = Some(Declared { pattern, kind, mark, node });
            match capture {
                Capture::Gives(part) => parts.0[part as usize] = Some(node),
                Capture::Declares(kind) => declare(kind, None),
                Capture::Marks(mark) => match mark {
                    Mark::Binding if text[node.byte_range()].starts_with(char::is_uppercase) => {}
                    Mark::Binding | Mark::Parameter => declare(Kind::Local, Some(mark)),
                    Mark::OwnField => declare(Kind::Field, Some(mark)),
                    Mark::Default => declare(Kind::Import, Some(mark)),
                    Mark::Use => _ = self.word(node),
                    Mark::TypeUse => self.word(node).role = Role::Type,
                    Mark::Token => self.word(node).is_token = true,
                    Mark::LooseMember => self.word(node).is_loose = true,
                    Mark::Ignore => self.word(node).is_ignored = true,
                    Mark::Words => self.split_words(node.byte_range(), text),
                    Mark::Scope => self.scopes.push(node.byte_range()),
                    Mark::Returned => self.returned.push(node),
                    _ => shaped = Some((mark, node)),
                },
            }
        }
        self.link(&parts);
        if let Some((mark, node)) = shaped {
            let blank = Shape { mark, inner: None, argument: None, last: None };
            let shape = self.shapes.entry(node.id()).or_insert(blank);
            shape.inner = parts.get(Part::Inner).or(parts.get(Part::Member)).or(shape.inner);
            shape.argument = shape.argument.or(parts.get(Part::Argument));
            shape.last = shape.last.or(parts.get(Part::Last));
        }
        if let Some(name) = parts.get(Part::Name).or(declared.map(|declared| declared.node)) {
            self.draft(name, declared, &parts);
        }
    }

    fn word(&mut self, node: Node<'t>) -> &mut Word<'t> {
        let word = self.words.entry(node.start_byte()).or_default();
        word.end = node.end_byte();
        word
    }

    fn link(&mut self, parts: &Parts<'t>) {
        self.sources.extend(parts.get(Part::Source).map(|source| (source.id(), source)));
        let member = parts.get(Part::Member).or(parts.get(Part::Key));
        if let Some((member, object)) = member.zip(parts.get(Part::Object)) {
            let word = match member.child_count() {
                0 => self.word(member),
                _ => self.words.entry(member.start_byte()).or_default(),
            };
            word.object = Some(object);
            if parts.get(Part::Key).is_some() {
                word.role = Role::Key;
            }
        }
    }

    fn draft(&mut self, name: Node<'t>, mut declared: Option<Declared<'t>>, parts: &Parts<'t>) {
        let is_unnamed =
            declared.is_some_and(|declared| matches!(declared.kind, Kind::Glob | Kind::Extension));
        let found = if is_unnamed {
            Some(declarator::Named::plain(name))
        } else {
            declarator::name_in(name)
        };
        let Some(named) = found else { return };
        if let Some(Declared { kind: kind @ (Kind::Variable | Kind::Field), .. }) = &mut declared
            && named.is_function
        {
            *kind = Kind::Function;
        }
        let is_own = declared.is_some_and(|declared| declared.mark == Some(Mark::OwnField));
        let blank = || Draft {
            declared: None,
            name: named.name,
            typed: None,
            owner: None,
            bases: Vec::new(),
        };
        let draft = self.drafts.entry((named.name.start_byte(), is_own)).or_insert_with(blank);
        draft.declared = [draft.declared, declared]
            .into_iter()
            .flatten()
            .min_by_key(|declared| declared.pattern);
        draft.owner = draft.owner.or(parts.get(Part::Owner)).or(named.owner);
        draft.bases.extend(parts.get(Part::Base));

        let is_inferred =
            |node: &Node<'_>| matches!(node.kind(), "implicit_type" | "placeholder_type_specifier");
        let source =
            if parts.get(Part::TakesDefault).is_some() { Part::TakesDefault } else { Part::Source };
        let evidence = [
            (Part::Type, parts.get(Part::Type).filter(|node| !is_inferred(node))),
            (Part::Member, parts.get(Part::Member)),
            (source, parts.get(Part::Source)),
            (Part::Value, parts.get(Part::Value)),
            (Part::Each, parts.get(Part::Each)),
        ];
        let ranked =
            (0..).zip(evidence).filter_map(|(rank, (part, node))| Some((rank, part, node?)));
        draft.typed = draft.typed.into_iter().chain(ranked).min_by_key(|(rank, ..)| *rank);
    }

    /// Each name outside strings and comments.
    fn split_words(&mut self, range: Range<usize>, text: &str) {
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
                        self.words.insert(at, Word { end, is_token: true, ..Word::default() });
                    }
                    end
                }
                _ => at + 1,
            };
        }
    }
}
