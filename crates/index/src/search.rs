//! Searches files in order, on several threads, and stops at a limit for the whole search.

use std::{
    io::{self, BufRead, BufReader, Read},
    sync::{
        LazyLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
};

use deskgate_api::{Result, bail, limits::EDIT_BYTES};
use deskgate_files::{Root, page, text};
use grep_matcher::Matcher;
use grep_searcher::{Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{
    Reader, Sketch,
    pattern::{self, Pattern},
    reader::PIECE_BYTES,
    sketch::Need,
};

const PREVIEW_BYTES: usize = 300;
const FILES_PER_THREAD: usize = 128;
const BATCH: usize = 32;

pub struct Query {
    matcher: Pattern,
    context: usize,
    need: Need,
    /// For ASCII text, which needs no decoding to be found, the most bytes that a match can have.
    longest_raw: Option<usize>,
}

/// The first place that a search looks at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cursor {
    pub path: String,
    pub line: u64,
}

#[derive(Debug, Default)]
pub struct Found {
    pub files: Vec<FileHits>,
    /// Files that could not be read, and so may hold matches too.
    pub unreadable: usize,
}

#[derive(Debug)]
pub struct FileHits {
    pub path: String,
    pub lines: Vec<Line>,
}

#[derive(Debug)]
pub struct Line {
    pub number: u64,
    /// Cut down to the part around the match when the line is long.
    pub text: String,
    pub is_match: bool,
}

impl Query {
    /// With no `case_sensitive`, case matters only if the pattern has a capital.
    pub fn new(
        pattern: &str,
        regex: bool,
        case_sensitive: Option<bool>,
        context: usize,
    ) -> Result<Self> {
        if pattern.is_empty() || pattern.contains(['\n', '\r']) {
            bail!(
                InvalidArgument,
                "query must be one line of text. Search for a single line, with context."
            );
        }
        let escaped = (!regex).then(|| regex_syntax::escape(pattern));
        let hir = pattern::parse(escaped.as_deref().unwrap_or(pattern), case_sensitive)?;
        let longest_raw = hir.properties().maximum_len().filter(|_| !regex && pattern.is_ascii());
        Ok(Self { need: Need::of(&hir), matcher: Pattern::new(hir)?, context, longest_raw })
    }

    /// Finds the faults of a regex without compiling it.
    pub fn check(regex: &str) -> Result<()> {
        pattern::parse(regex, Some(true)).map(drop)
    }
}

/// Finds the first `limit` matching lines in `files`, and perhaps some after them. A file whose
/// sketch rules out a match is not opened.
pub fn search(
    root: &Root,
    files: &[(&str, Option<&Sketch>)],
    query: &Query,
    from: Option<&Cursor>,
    limit: usize,
) -> Result<Found> {
    let [next, total, unreadable] = [0; 3].map(AtomicUsize::new);
    let hits = Mutex::new(Vec::new());
    // Batches are taken in order and always finished, so stopping early leaves no gap.
    let work = || {
        let mut reader = FileSearcher::new(root, query);
        while total.load(Relaxed) < limit {
            let batch = next.fetch_add(1, Relaxed);
            let Some(files) = files.chunks(BATCH).nth(batch) else { break };
            let mut room = limit;
            for (path, _) in
                files.iter().filter(|(_, sketch)| sketch.is_none_or(|own| own.meets(&query.need)))
            {
                let first_line = from.filter(|from| from.path == *path).map_or(1, |from| from.line);
                let mut sink = Collector { query, first_line, room, lines: Vec::new() };
                match reader.search(path, &mut sink) {
                    Err(error) if error.kind() != io::ErrorKind::NotFound => {
                        _ = unreadable.fetch_add(1, Relaxed)
                    }
                    _ => {}
                }
                if sink.room < room {
                    hits.lock()
                        .push((batch, FileHits { path: (*path).to_owned(), lines: sink.lines }));
                }
                room = sink.room;
                if room == 0 {
                    break;
                }
            }
            total.fetch_add(limit - room, Relaxed);
        }
    };
    together(files.len() / FILES_PER_THREAD, work);
    query.matcher.check()?;
    let (mut hits, unreadable) = (hits.into_inner(), unreadable.into_inner());
    hits.sort_by_key(|(batch, _)| *batch);
    Ok(Found { files: hits.into_iter().map(|(_, file)| file).collect(), unreadable })
}

/// Does `work` on up to `most` threads, this one among them. The others are the search's own, so
/// that a quick search never waits for a long one. They are kept for the next, since a thread that
/// is woken gets an idle core, and a new one often waits on its parent's.
fn together(most: usize, work: impl Fn() + Sync) {
    static SPARE: Mutex<Option<ThreadPool>> = Mutex::new(None);
    static CORES: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, |cores| cores.get().min(12)));
    let threads = most.min(*CORES);
    let helpers = || {
        let spare = SPARE.lock().take();
        spare.or_else(|| ThreadPoolBuilder::new().num_threads(*CORES - 1).build().ok())
    };
    let Some(helpers) = (threads > 1).then(helpers).flatten() else { return work() };
    helpers.in_place_scope(|scope| {
        (1..threads).for_each(|_| scope.spawn(|_| work()));
        work();
    });
    *SPARE.lock() = Some(helpers);
}

/// One thread's buffers.
struct FileSearcher<'a> {
    reader: Reader<'a>,
    matcher: &'a Pattern,
    searcher: Searcher,
}

impl<'a> FileSearcher<'a> {
    fn new(root: &'a Root, query: &'a Query) -> Self {
        let mut builder = SearcherBuilder::new();
        builder.before_context(query.context).after_context(query.context);
        let searcher = builder.bom_sniffing(false).heap_limit(Some(EDIT_BYTES)).build();
        Self { reader: Reader::new(root), matcher: &query.matcher, searcher }
    }

    fn search(&mut self, path: &'a str, sink: &mut Collector<'_>) -> io::Result<()> {
        let (file, metadata) = self.reader.open(path)?;
        if metadata.len() > EDIT_BYTES as u64 {
            let Some(reader) = page::decoding_reader(file)? else { return Ok(()) };
            return self.searcher.search_reader(
                self.matcher,
                WithoutCr(BufReader::with_capacity(PIECE_BYTES, reader)),
                sink,
            );
        }
        let may_match =
            |piece: &[u8]| text::hides_ascii(piece) || self.matcher.is_match(piece) == Ok(true);
        if let Some(overlap) = sink.query.longest_raw
            && !self.reader.any_piece(&file, &metadata, overlap, may_match)?
        {
            return Ok(());
        }
        let Some(text) = self.reader.read(file, &metadata)? else { return Ok(()) };
        self.searcher.search_slice(self.matcher, text.as_bytes(), sink)
    }
}

/// Reads CRLF as LF.
struct WithoutCr<R>(R);

impl<R: BufRead> Read for WithoutCr<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let ahead = self.0.fill_buf()?;
        let most = ahead.len().min(into.len());
        let length = memchr::memchr(b'\r', &ahead[..most]).map_or(most, |at| at + 1);
        into[..length].copy_from_slice(&ahead[..length]);
        self.0.consume(length);
        if into[..length].ends_with(b"\r") && self.0.fill_buf()?.starts_with(b"\n") {
            into[length - 1] = b'\n';
            self.0.consume(1);
        }
        Ok(length)
    }
}

struct Collector<'a> {
    query: &'a Query,
    first_line: u64,
    /// How many more matches are wanted.
    room: usize,
    lines: Vec<Line>,
}

impl Collector<'_> {
    fn push(&mut self, number: Option<u64>, line: &[u8], is_match: bool) {
        let Some(number) = number.filter(|number| *number >= self.first_line) else { return };
        let focus = match line.len() > PREVIEW_BYTES {
            true => {
                let found = self.query.matcher.find(line.strip_suffix(b"\n").unwrap_or(line));
                found.ok().flatten().map_or_default(|found| found.start())
            }
            false => 0,
        };
        let line = line.trim_ascii_end();
        let start = focus.min(line.len()).saturating_sub(PREVIEW_BYTES / 3);
        let end = line.len().min(start + PREVIEW_BYTES);
        let part: String = line[start..end].utf8_chunks().map(|chunk| chunk.valid()).collect();
        let mark = |cut: bool| if cut { "…" } else { "" };
        let text = [mark(start > 0), &part, mark(end < line.len())].concat();
        self.room -= usize::from(is_match);
        self.lines.push(Line { number, text, is_match });
    }
}

impl Sink for Collector<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        if self.room > 0 {
            self.push(found.line_number(), found.bytes(), true);
        }
        Ok(self.room > 0)
    }

    fn context(&mut self, _: &Searcher, context: &SinkContext<'_>) -> io::Result<bool> {
        self.push(context.line_number(), context.bytes(), false);
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_loses_only_the_cr_of_a_line_end() {
        for capacity in 1..8 {
            let bytes = BufReader::with_capacity(capacity, &b"a\r\nb\rc\r\r\n\r"[..]);
            assert_eq!(io::read_to_string(WithoutCr(bytes)).unwrap(), "a\nb\rc\r\n\r");
        }
    }

    #[test]
    fn a_pattern_that_proves_too_large_is_an_error() {
        let temp = tempfile::tempdir().unwrap();
        let root = Root::open(temp.path(), &temp.path().join("none")).unwrap();
        let query = Query::new(r"\w{1000}", true, None, 0).unwrap();
        let matches = |letter: &str| {
            std::fs::write(temp.path().join("a"), letter.repeat(1000)).unwrap();
            search(&root, &[("a", None)], &query, None, 1).map(|found| found.files.len())
        };
        assert_eq!(matches("e"), Ok(1));
        assert!(matches("é").unwrap_err().message.contains("too large"));
    }

    #[test]
    fn text_is_found_across_the_end_of_a_piece_and_in_utf_16() {
        let temp = tempfile::tempdir().unwrap();
        let root = Root::open(temp.path(), &temp.path().join("none")).unwrap();
        let query = Query::new("kettle", false, None, 0).unwrap();
        let has_match = |bytes: &[u8]| {
            std::fs::write(temp.path().join("a"), bytes).unwrap();
            !search(&root, &[("a", None)], &query, None, 1).unwrap().files.is_empty()
        };
        for before in PIECE_BYTES - 10..PIECE_BYTES + 20 {
            let text = "\n".repeat(before) + "\u{212A}ettle" + &"\n".repeat(100);
            assert!(has_match(text.as_bytes()), "{before}");
        }
        let wide: Vec<_> = "\u{FEFF}a Kettle".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert!(has_match(&wide));
        assert!(!has_match(b"\0kettle") && !has_match(b"kettl"));
    }
}
