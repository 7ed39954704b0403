//! Runs a language's query over a file, and gathers what it captures. `queries/README.md` has the vocabulary.

mod build;
mod declarator;
mod scopes;
mod words;

use std::{
    ops::{ControlFlow, Range},
    time::Instant,
};

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use tree_sitter::{Node, QueryCursor, QueryCursorOptions, QueryCursorState, StreamingIterator};

use self::words::{Word, Words};
use crate::{
    Language,
    facts::{Facts, Kind, Role},
    language::Compiled,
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
    Placeholders,
    LooseMember,
    Request,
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

struct Gathered<'t> {
    /// By where the name starts, and whether it is a field that a parameter declares.
    drafts: IndexMap<(usize, bool), Draft<'t>, FxBuildHasher>,
    words: Words<'t>,
    /// By the node's id. These are large, and a plain hash map would scatter them past the cache.
    shapes: IndexMap<usize, Shape<'t>, FxBuildHasher>,
    sources: FxHashMap<usize, Node<'t>>,
    scopes: Vec<Range<usize>>,
    returned: Vec<Node<'t>>,
}

/// The captures of one match that describe its other captures.
struct Parts<'m, 't>([Option<&'m Node<'t>>; <Part as strum::EnumCount>::COUNT]);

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
    let facts = |root: Node<'_>| {
        let gathered = gather(language.compiled()?, root, text)?;
        Some(build::facts(gathered, language.family, text, keeps_locals))
    };
    syntax::parse(language, text, facts)?
}

/// `None` if it takes too long.
fn gather<'t>(compiled: &Compiled, root: Node<'t>, text: &str) -> Option<Gathered<'t>> {
    let (mut cursor, mut gathered) = (QueryCursor::new(), Gathered::for_text(text));
    let deadline = Instant::now() + syntax::PATIENCE;
    let mut go_on = |_: &QueryCursorState| match Instant::now() < deadline {
        true => ControlFlow::Continue(()),
        false => ControlFlow::Break(()),
    };
    let options = QueryCursorOptions::new().progress_callback(&mut go_on);
    cursor.set_max_start_depth(Some(DEEPEST));
    let mut matches = cursor.matches_with_options(&compiled.query, root, text.as_bytes(), options);
    while let Some(found) = matches.next() {
        let captures = found.captures().iter().filter_map(|capture| {
            Some((compiled.captures[capture.index as usize]?, &capture.node))
        });
        gathered.take(found.pattern_index, captures, text);
    }
    (Instant::now() < deadline).then_some(gathered)
}

impl<'t> Parts<'_, 't> {
    fn get(&self, part: Part) -> Option<Node<'t>> {
        self.0[part as usize].copied()
    }
}

impl<'t> Gathered<'t> {
    fn for_text(text: &str) -> Self {
        Self {
            drafts: IndexMap::with_capacity_and_hasher(text.len() / 128, FxBuildHasher),
            words: Words::for_text(text),
            shapes: IndexMap::with_capacity_and_hasher(text.len() / 32, FxBuildHasher),
            sources: FxHashMap::default(),
            scopes: Vec::new(),
            returned: Vec::new(),
        }
    }

    fn take<'m>(
        &mut self,
        pattern: usize,
        captures: impl Iterator<Item = (Capture, &'m Node<'t>)>,
        text: &str,
    ) where
        't: 'm,
    {
        let (mut parts, mut declared) = (Parts([None; _]), None);
        let mut shaped = None;
        for (capture, captured) in captures {
            let node = *captured;
            let mut declare = |kind, mark| declared = Some(Declared { pattern, kind, mark, node });
            match capture {
                Capture::Gives(part) => parts.0[part as usize] = Some(captured),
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
                    Mark::Request => self.word(node).role = Role::Request,
                    Mark::Ignore => self.word(node).is_ignored = true,
                    Mark::Words => self.words.split(node.byte_range(), text),
                    Mark::Placeholders => self.words.placeholders(node.byte_range(), text),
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
        let word = self.words.entry(node.start_byte());
        word.end = node.end_byte();
        word
    }

    fn link(&mut self, parts: &Parts<'_, 't>) {
        self.sources.extend(parts.get(Part::Source).map(|source| (source.id(), source)));
        let member = parts.get(Part::Member).or(parts.get(Part::Key));
        if let Some((member, object)) = member.zip(parts.get(Part::Object)) {
            let word = match member.child_count() {
                0 => self.word(member),
                _ => self.words.entry(member.start_byte()),
            };
            word.object = Some(object);
            if parts.get(Part::Key).is_some() {
                word.role = Role::Key;
            }
        }
    }

    fn draft(&mut self, name: Node<'t>, mut declared: Option<Declared<'t>>, parts: &Parts<'_, 't>) {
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
}
