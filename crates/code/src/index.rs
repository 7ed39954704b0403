//! A project's symbol index. Memory holds a summary of each file, which tells where to look. The
//! facts themselves are on the disk, and those in use are cached.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use deskgate_api::{IndexState, LanguageCoverage};
use deskgate_files::Root;
use deskgate_index::{Derived, Entry, Rows, Table};
use parking_lot::Mutex;
use quick_cache::{Weighter, sync::Cache};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::{
    Language,
    extract::extract,
    facts::{Expr, Facts, Kind},
    language::LANGUAGES,
    modules::Package,
    syntax::LARGEST,
};

/// Raise it whenever the facts of some file would change, other than by a query file.
const FORMAT: u64 = 7;
const CACHED_BYTES: u64 = 64 << 20;
/// With six bits for each name, one file in a thousand is opened in vain.
const BITS_PER_NAME: usize = 24;

pub struct CodeIndex {
    pub(crate) summaries: Arc<Table<Summary>>,
    pub(crate) packages: Arc<Table<Package>>,
    pub(crate) shelf: Arc<Shelf>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Summary {
    /// A Bloom filter of every name in the file. It is empty for a file that was not parsed.
    mentions: Arc<[[u8; 8]]>,
    /// The names that it declares, each with a line feed on both sides.
    pub declared: Arc<str>,
    /// How many those are.
    symbols: u32,
    /// The checksum of its facts, and their offset and length on the shelf.
    sum: u64,
    place: (u64, u32),
}

/// The file of facts, which only grows until it is thrown away.
pub(crate) struct Shelf {
    path: PathBuf,
    file: Mutex<Option<File>>,
    cache: Cache<u64, Arc<Facts>, ByWeight>,
}

#[derive(Clone)]
struct ByWeight;

/// A name as the filters know it.
#[derive(Clone, Copy)]
pub(crate) struct Probe(u64);

impl CodeIndex {
    /// Nothing is read before the first use.
    pub fn new(folder: &Path) -> Self {
        let cache = Cache::with_weighter(64, CACHED_BYTES, ByWeight);
        Self {
            summaries: Table::new(folder.join("symbols")),
            packages: Table::new(folder.join("packages")),
            shelf: Arc::new(Shelf { path: folder.join("facts"), file: Mutex::default(), cache }),
        }
    }

    pub(crate) fn rows(&self, root: &Root, entries: &[Entry]) -> Arc<Rows<Summary>> {
        let is_first = self.shelf.file.lock().is_none();
        let rows = self.summaries.rows(root, entries);
        let in_use = || {
            rows.iter()
                .flat_map(|row| &row.value)
                .map(|summary| u64::from(summary.place.1))
                .sum::<u64>()
        };
        if is_first
            && self
                .shelf
                .with_file(|file| file.metadata())
                .is_ok_and(|found| found.len() > 4 * in_use())
        {
            self.clear();
            return self.summaries.rows(root, entries);
        }
        rows
    }

    /// Starts to parse whatever is not indexed yet.
    pub fn fill(&self, root: Root, entries: &[Entry]) {
        let (rows, shelf) = (self.rows(&root, entries), self.shelf.clone());
        if rows.missing > 0 {
            self.summaries.fill(root, rows, move |path, text| shelf.summarise(path, text).0);
        }
    }

    pub fn wait_until_filled(&self, patience: Duration) {
        self.summaries.wait_until_filled(patience);
    }

    pub fn clear(&self) {
        self.summaries.clear();
        self.packages.clear();
        _ = self.shelf.with_file(|file| file.set_len(0));
    }

    pub fn state(&self, root: &Root, entries: &[Entry]) -> IndexState {
        let rows = self.rows(root, entries);
        let blank = |language: &Language| LanguageCoverage {
            name: language.name.to_owned(),
            ..LanguageCoverage::default()
        };
        let mut languages: Vec<_> = LANGUAGES.iter().map(blank).collect();
        for row in rows.iter().filter(|row| row.is_wanted) {
            let name = Language::of(&row.path).map(|language| language.name);
            let Some(own) = languages.iter_mut().find(|own| Some(&*own.name) == name) else {
                continue;
            };
            own.files += 1;
            match &row.value {
                Some(summary) if summary.is_parsed() => {
                    own.indexed += 1;
                    own.symbols += summary.symbols as usize;
                }
                Some(_) => own.left_out += 1,
                None => {}
            }
        }
        languages.retain(|own| own.files > 0);
        languages.sort_by_key(|own| std::cmp::Reverse(own.files));
        let files = entries.iter().filter(|entry| entry.kind == deskgate_index::Kind::File).count();
        IndexState {
            files,
            languages,
            is_building: self.summaries.is_filling(),
            servers: Vec::new(),
        }
    }
}

impl Derived for Summary {
    const LARGEST: usize = LARGEST;

    fn format() -> u64 {
        let queries = LANGUAGES.iter().flat_map(|language| language.queries);
        queries.fold(FORMAT, |seed, query| xxh3_64_with_seed(query.as_bytes(), seed))
    }

    fn is_for(path: &str) -> bool {
        Language::of(path).is_some()
    }
}

impl Summary {
    pub fn is_parsed(&self) -> bool {
        !self.mentions.is_empty()
    }

    pub fn may_mention(&self, probe: Probe) -> bool {
        self.is_parsed() && {
            let (word, bits) = probe.place(self.mentions.len());
            u64::from_le_bytes(self.mentions[word]) & bits == bits
        }
    }
}

impl Probe {
    pub fn of(name: &str) -> Self {
        Self(xxh3_64(name.as_bytes()))
    }

    fn place(self, words: usize) -> (usize, u64) {
        let bits = (0..6).fold(0, |bits, index| bits | 1 << (self.0 >> (6 * index) & 63));
        ((((self.0 >> 36) * words as u64) >> 28) as usize, bits)
    }
}

impl Shelf {
    pub fn summarise(&self, path: &str, text: Option<&str>) -> (Summary, Option<Facts>) {
        let Some(facts) = text.and_then(|text| extract(path, text, false)) else {
            return Default::default();
        };
        // The parts of a module's path count as names, which is how its importers are found.
        let sources = facts.exprs.iter().filter_map(|expr| {
            if let Expr::Module(name) = expr { Some(facts.name(*name)) } else { None }
        });
        let names: Vec<_> = facts
            .names
            .split('\n')
            .chain(sources.flat_map(|source| source.split(['/', '.', ':'])))
            .collect();
        let mut mentions = vec![0u64; (names.len() * BITS_PER_NAME).div_ceil(64)];
        for name in names {
            let (word, bits) = Probe::of(name).place(mentions.len());
            mentions[word] |= bits;
        }
        let declared = facts
            .symbols
            .iter()
            .filter(|symbol| symbol.kind.is_declared() || symbol.kind == Kind::Extension);
        let mut declared: Vec<_> = declared.map(|symbol| symbol.name).collect();
        declared.sort_unstable();
        declared.dedup();
        let symbols = declared.len() as u32;
        let declared: String = ["\n"]
            .into_iter()
            .chain(declared.iter().flat_map(|name| [facts.name(*name), "\n"]))
            .collect();

        let bytes =
            lz4_flex::block::compress_prepend_size(&postcard::to_vec(&facts).unwrap_or_default());
        // On a full disk, the file is parsed again whenever it is needed.
        let offset = self.with_file(|file| {
            file.seek(SeekFrom::End(0)).and_then(|end| file.write_all(&bytes).map(|()| end))
        });
        let summary = Summary {
            mentions: mentions.into_iter().map(u64::to_le_bytes).collect(),
            declared: declared.into(),
            symbols,
            sum: xxh3_64(&bytes),
            place: (offset.unwrap_or_default(), bytes.len() as u32),
        };
        (summary, Some(facts))
    }

    pub fn keep(&self, summary: &Summary, facts: Facts) -> Arc<Facts> {
        let facts = Arc::new(facts);
        self.cache.insert(summary.sum, facts.clone());
        facts
    }

    /// `None` if they are damaged.
    pub fn facts(&self, summary: &Summary) -> Option<Arc<Facts>> {
        self.cache.get(&summary.sum).or_else(|| {
            let mut bytes = vec![0; summary.place.1 as usize];
            self.with_file(|file| {
                file.seek(SeekFrom::Start(summary.place.0))
                    .and_then(|_| file.read_exact(&mut bytes))
            })
            .ok()?;
            let plain = (xxh3_64(&bytes) == summary.sum)
                .then(|| lz4_flex::block::decompress_size_prepended(&bytes).ok())??;
            Some(self.keep(summary, postcard::from_bytes(&plain).ok()?))
        })
    }

    fn with_file<T>(&self, work: impl FnOnce(&mut File) -> io::Result<T>) -> io::Result<T> {
        work(match &mut *self.file.lock() {
            Some(file) => file,
            none => {
                self.path.parent().map(deskgate_platform::create_private_dir).transpose()?;
                none.insert(
                    fs::OpenOptions::new()
                        .read(true)
                        .write(true)
                        .create(true)
                        .truncate(false)
                        .open(&self.path)?,
                )
            }
        })
    }
}

impl Weighter<u64, Arc<Facts>> for ByWeight {
    fn weight(&self, _: &u64, facts: &Arc<Facts>) -> u64 {
        facts.weight() as u64
    }
}
