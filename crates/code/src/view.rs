//! The project as one call sees it. A file that is not indexed yet is found by its text, and parsed
//! on the spot, so an answer never waits for the whole index.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    sync::Arc,
    time::{Duration, Instant},
};

use deskgate_api::limits::EDIT_BYTES;
use deskgate_files::Root;
use deskgate_index::{Entry, Reader, Row, Rows};
use memchr::memmem::Finder;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::{
    CodeIndex, Language, Servers,
    extract::extract,
    facts::{Facts, Id, Symbol},
    index::{Probe, Summary},
    language::{Family, is_test},
    modules::Modules,
    resolve::Memo,
    server::Spot,
    source::Source,
    syntax::LARGEST,
};

/// Up to this many files are simply parsed, with no look at their text first.
const FEW: usize = 8;
const ROWS_PER_THREAD: usize = 8192;

/// A file's place in the listing.
pub(crate) type FileId = u32;

/// The files that are not indexed and hold a word, and whether each may declare it.
type Scan = Rc<[(FileId, bool)]>;

pub struct View<'a> {
    pub(crate) index: &'a CodeIndex,
    pub(crate) root: &'a Root,
    pub(crate) entries: &'a [Entry],
    pub(crate) rows: Arc<Rows<Summary>>,
    pub(crate) memo: Memo,
    pub(crate) modules: Modules,
    pub(crate) servers: Servers<'a>,
    /// What the answer has to say about itself.
    pub(crate) notes: RefCell<Vec<String>>,
    deadline: Instant,
    is_cut: Cell<bool>,
    facts: RefCell<FxHashMap<FileId, Option<Arc<Facts>>>>,
    sources: RefCell<FxHashMap<FileId, Rc<Source>>>,
    declarations: RefCell<FxHashMap<String, Rc<[Def]>>>,
    scans: RefCell<FxHashMap<String, Scan>>,
}

/// A symbol of some file.
#[derive(Clone)]
pub(crate) struct Def {
    pub file: FileId,
    pub facts: Arc<Facts>,
    pub id: Id,
}

impl<'a> View<'a> {
    /// After `patience` it looks at no more files, and its answers say so.
    pub fn new(
        index: &'a CodeIndex,
        root: &'a Root,
        entries: &'a [Entry],
        servers: Servers<'a>,
        patience: Duration,
    ) -> Self {
        Self {
            rows: index.rows(root, entries),
            index,
            root,
            entries,
            servers,
            notes: RefCell::default(),
            memo: Memo::default(),
            modules: Modules::default(),
            deadline: Instant::now() + patience,
            is_cut: Cell::new(false),
            facts: RefCell::default(),
            sources: RefCell::default(),
            declarations: RefCell::default(),
            scans: RefCell::default(),
        }
    }

    pub(crate) fn path(&self, file: FileId) -> &str {
        &self.rows[file as usize].path
    }

    /// A source file that is listed.
    pub(crate) fn file(&self, path: &str) -> Option<FileId> {
        self.rows
            .position(path)
            .filter(|index| self.rows[*index].is_wanted)
            .map(|index| index as FileId)
    }

    /// A listed file in any language, unless it is a secret one.
    pub(crate) fn any_file(&self, path: &str) -> Option<FileId> {
        self.rows.position(path).map(|index| index as FileId).filter(|file| self.is_readable(*file))
    }

    pub(crate) fn is_readable(&self, file: FileId) -> bool {
        self.entries[file as usize].kind == deskgate_index::Kind::File
            && !deskgate_files::guard::is_secret(self.path(file))
    }

    pub(crate) fn note(&self, note: String) {
        let mut notes = self.notes.borrow_mut();
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = (FileId, &Row<Summary>)> {
        (0..).zip(self.rows.iter()).filter(|(_, row)| row.is_wanted)
    }

    pub(crate) fn family(&self, file: FileId) -> Family {
        match Language::of(self.path(file)) {
            Some(language) => language.family,
            None if crate::language::is_component(self.path(file)) => Family::Script,
            None => Family::C,
        }
    }

    pub(crate) fn is_in_test(&self, file: FileId, facts: &Facts, symbol: Option<Id>) -> bool {
        let is_test_module = |id| {
            facts.symbol(id).kind == crate::facts::Kind::Module
                && matches!(facts.name(facts.symbol(id).name), "tests" | "test")
        };
        is_test(self.path(file)) || facts.outward(symbol).any(is_test_module)
    }

    pub(crate) fn is_late(&self) -> bool {
        self.is_cut.set(self.is_cut.get() || Instant::now() > self.deadline);
        self.is_cut.get()
    }

    pub(crate) fn was_cut(&self) -> bool {
        self.is_cut.get()
    }

    pub(crate) fn facts(&self, file: FileId) -> Option<Arc<Facts>> {
        if let Some(known) = self.facts.borrow().get(&file) {
            return known.clone();
        }
        let facts = load(self.index, &mut Reader::new(self.root), &self.rows[file as usize]);
        self.facts.borrow_mut().insert(file, facts.clone());
        facts
    }

    /// From now on the file has its locals too. Call it before anything else.
    pub(crate) fn with_locals(&self, file: FileId) -> Option<Arc<Facts>> {
        let facts = extract(self.path(file), &self.source(file).text, true).map(Arc::new);
        self.facts.borrow_mut().insert(file, facts.clone());
        self.declarations.take();
        self.memo.clear();
        facts
    }

    pub(crate) fn source(&self, file: FileId) -> Rc<Source> {
        let read = || {
            let mut reader = Reader::new(self.root);
            Rc::new(Source::new(
                reader.text(self.path(file), EDIT_BYTES).unwrap_or_default().into_owned(),
            ))
        };
        self.sources.borrow_mut().entry(file).or_insert_with(read).clone()
    }

    /// The facts of as many of these files as there is time for.
    pub(crate) fn load_all(&self, files: &[FileId]) -> Vec<(FileId, Arc<Facts>)> {
        let is_new = |file: &&FileId| !self.facts.borrow().contains_key(file);
        let new: Vec<_> = files.iter().filter(is_new).copied().collect();
        let Self { index, root, rows, deadline, .. } = self;
        let timely = |reader: &mut Reader<'_>, file: &FileId| {
            (Instant::now() < *deadline)
                .then(|| (*file, load(index, reader, &rows[*file as usize])))
        };
        let is_quick = new.len() < 2 || new.len() < 2 * FEW && rows.missing == 0;
        let loaded: Vec<_> = match is_quick {
            true => new.iter().filter_map(|file| timely(&mut Reader::new(root), file)).collect(),
            false => new.par_iter().map_init(|| Reader::new(root), timely).flatten().collect(),
        };
        self.is_cut.set(self.is_cut.get() || loaded.len() < new.len());
        let mut known = self.facts.borrow_mut();
        known.extend(loaded);
        files.iter().filter_map(|file| Some((*file, known.get(file)?.clone()?))).collect()
    }

    /// The indexed files whose summary passes `test`.
    fn indexed(&self, test: impl Fn(&Summary) -> bool + Sync) -> Vec<FileId> {
        let rows = self.rows.par_iter().enumerate().with_min_len(ROWS_PER_THREAD);
        let passing = rows.filter(|(_, row)| row.value.as_ref().is_some_and(&test));
        passing.map(|(file, _)| file as FileId).collect()
    }

    /// The files that may use `name`. Of those not indexed yet, the ones whose text has it.
    pub(crate) fn mentioning(&self, name: &str) -> Vec<FileId> {
        let probe = Probe::of(name);
        let mut files = self.indexed(|summary| summary.may_mention(probe));
        files.extend(self.scan(name).iter().map(|(file, _)| *file));
        files.sort_unstable();
        files
    }

    /// The source files that are too large or minified, and have `word` in their text.
    pub(crate) fn unparsed_with(&self, word: &str) -> Vec<FileId> {
        let mut reader = Reader::new(self.root);
        let is_unparsed =
            |row: &Row<Summary>| row.value.as_ref().is_none_or(|summary| !summary.is_parsed());
        let files =
            self.files().filter(|(_, row)| is_unparsed(row)).take_while(|_| !self.is_late());
        files
            .filter(|(_, row)| {
                reader
                    .text(&row.path, EDIT_BYTES)
                    .is_some_and(|text| !crate::syntax::is_parsable(&text) && text.contains(word))
            })
            .map(|(file, _)| file)
            .collect()
    }

    /// Every declaration of `name`, and every extension of a type that is called so.
    pub(crate) fn declarations(&self, name: &str) -> Rc<[Def]> {
        if let Some(known) = self.declarations.borrow().get(name) {
            return known.clone();
        }
        let (probe, line) = (Probe::of(name), format!("\n{name}\n"));
        let line = Finder::new(&line);
        let indexed = self.indexed(|summary| {
            summary.may_mention(probe) && line.find(summary.declared.as_bytes()).is_some()
        });
        let in_files = |files: Vec<FileId>| {
            let own = |(file, facts): (FileId, Arc<Facts>)| Def::named(file, &facts, name);
            let all = self.load_all(&files).into_iter().flat_map(own);
            all.filter(|def| def.kind.is_declared() || def.kind == crate::facts::Kind::Extension)
                .collect::<Vec<_>>()
        };
        let scanned = self.scan(name);
        let (likely, unlikely): (Vec<_>, Vec<_>) =
            scanned.iter().partition(|(_, is_likely)| *is_likely);
        let ids = |files: Vec<(FileId, bool)>| files.into_iter().map(|(file, _)| file);
        let mut found = in_files(indexed.into_iter().chain(ids(likely)).collect());
        if found.is_empty() {
            found = in_files(ids(unlikely).collect());
        }
        found.sort_by_key(|def| def.file);
        self.declarations.borrow_mut().entry(name.to_owned()).or_insert(found.into()).clone()
    }

    /// The files that are not indexed and hold `word`, each with whether it looks declared there.
    fn scan(&self, word: &str) -> Scan {
        if let Some(known) = self.scans.borrow().get(word) {
            return known.clone();
        }
        let found = self.scan_for(|text| {
            let mut places = whole_words(text, word).peekable();
            places.peek()?;
            Some(places.any(|at| looks_declared(&text[..at], &text[at + word.len()..])))
        });
        self.scans.borrow_mut().entry(word.to_owned()).or_insert(found.into()).clone()
    }

    /// What `test` says of each file that is not indexed.
    pub(crate) fn scan_for(
        &self,
        test: impl Fn(&str) -> Option<bool> + Sync,
    ) -> Vec<(FileId, bool)> {
        let missing =
            (self.rows.missing > 0).then(|| self.files().filter(|(_, row)| row.is_missing()));
        let missing: Vec<_> = missing.into_iter().flatten().collect();
        if missing.len() <= FEW {
            return missing.into_iter().map(|(file, _)| (file, true)).collect();
        }
        let (root, deadline) = (self.root, self.deadline);
        let look = |reader: &mut Reader<'_>, (file, row): &(FileId, &Row<Summary>)| {
            (Instant::now() < deadline)
                .then(|| Some((*file, test(&reader.text(&row.path, LARGEST)?)?)))?
        };
        let found = missing
            .par_iter()
            .with_min_len(32)
            .map_init(|| Reader::new(root), look)
            .flatten()
            .collect();
        self.is_late();
        found
    }
}

fn load(index: &CodeIndex, reader: &mut Reader<'_>, row: &Row<Summary>) -> Option<Arc<Facts>> {
    if !row.is_wanted || row.value.as_ref().is_some_and(|summary| !summary.is_parsed()) {
        return None;
    }
    row.value.as_ref().and_then(|summary| index.shelf.facts(summary)).or_else(|| {
        let mut made = None;
        let summary = index.summaries.derive(reader, row, |text| {
            let (summary, facts) = index.shelf.summarise(&row.path, text);
            made = facts;
            summary
        })?;
        Some(index.shelf.keep(&summary, made?))
    })
}

/// Where `word` stands in the text, other than as a part of a longer name.
pub(crate) fn whole_words(text: &str, word: &str) -> impl Iterator<Item = usize> {
    let bytes = text.as_bytes();
    let is_part =
        |byte: Option<&u8>| byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
    memchr::memmem::find_iter(bytes, word)
        .filter(move |at| !is_part(bytes[..*at].last()) && !is_part(bytes.get(at + word.len())))
}

/// False where the line around a word shows that it is only used there. This spares a first lookup
/// the parsing of every file that uses a common name.
fn looks_declared(before: &str, after: &str) -> bool {
    let (line, rest) =
        (before.rsplit('\n').next().unwrap_or_default(), after.lines().next().unwrap_or_default());
    let start = line.trim();
    let is_own =
        ["self.", "this.", "(*", "prototype.", "exports."].iter().any(|end| start.ends_with(end));
    let is_statement =
        ["import ", "from ", "use ", "return ", "if ", "for ", "while ", "* ", "//", "/*", "# "]
            .iter()
            .any(|word| line.trim_start().starts_with(word));
    let is_operand = start.contains('=') && !start.starts_with("impl")
        || start.ends_with(['(', ',', '.', '!', '|', '+', '[', '?', '"', '`'])
            && !start.ends_with("rules!")
        || start.ends_with("->");
    let is_call = start.is_empty()
        && !line.is_empty()
        && (rest.starts_with('.') || rest.starts_with('(') && rest.ends_with(';'));
    let is_assigned = start.ends_with("= class")
        || start.ends_with("= function")
        || rest.starts_with(" = function");
    is_assigned || is_own && !start.contains('=') || !(is_statement || is_operand || is_call)
}

impl Def {
    /// Every symbol of that name in the file, imports too.
    pub fn named(file: FileId, facts: &Arc<Facts>, name: &str) -> Vec<Self> {
        facts.named(name).map(|(id, _)| Self { file, facts: facts.clone(), id }).collect()
    }

    /// Another symbol of its file.
    pub fn beside(&self, id: Id) -> Self {
        Self { id, ..self.clone() }
    }

    pub fn name(&self) -> &str {
        self.facts.name(self.name)
    }

    pub fn qualified(&self) -> String {
        self.facts.qualified(self.id)
    }

    pub fn parent(&self) -> Option<Self> {
        self.parent.map(|id| self.beside(id))
    }

    pub fn spot(&self) -> Spot {
        Spot { file: self.file, at: self.at }
    }

    pub fn key(&self) -> (FileId, Id) {
        (self.file, self.id)
    }
}

impl std::ops::Deref for Def {
    type Target = Symbol;

    fn deref(&self) -> &Symbol {
        self.facts.symbol(self.id)
    }
}

impl PartialEq for Def {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}
