//! Numbered pages of a file of any size.

use std::io::{self, BufRead, BufReader, Read};

use deskgate_api::{IoContext, Result, limits::EDIT_BYTES};
use deskgate_platform::sha256_hex;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{Located, Root, root::read_to_end, text};

#[derive(Clone, Copy)]
pub struct Range {
    /// From 1.
    pub line: u64,
    /// A byte of the first line, from 1.
    pub column: u64,
    pub max_lines: u64,
    pub max_bytes: usize,
}

pub enum Content {
    Text(Page),
    /// The bytes are there unless the file is too large to hold.
    Binary {
        size: u64,
        bytes: Option<Vec<u8>>,
    },
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Page {
    /// Each line as its number, a tab and its text.
    pub numbered: String,
    /// The last line shown, in whole or in part.
    pub last: u64,
    /// The line and column at which the next page starts.
    pub next: Option<(u64, u64)>,
    /// Unknown, like the hash, for a file too large to hold.
    pub total_lines: Option<u64>,
    pub sha256: Option<String>,
    pub encoding: Option<&'static str>,
}

pub fn read(root: &Root, at: &Located, range: Range) -> Result<Content> {
    let (file, metadata) = root.open_file(at)?;
    let size = metadata.len();
    if size > EDIT_BYTES as u64 {
        let page = stream(file.into_std(), range).about(&at.shown)?;
        return Ok(page.map_or(Content::Binary { size, bytes: None }, Content::Text));
    }
    let bytes = read_to_end(file, &metadata).about(&at.shown)?;
    let Some(text) = text::decode(&bytes) else {
        return Ok(Content::Binary { size, bytes: Some(bytes) });
    };
    let page = of_text(&text.lines(), range);
    Ok(Content::Text(Page {
        sha256: Some(sha256_hex(&bytes)),
        encoding: text.unusual_encoding(),
        ..page
    }))
}

/// A page of text that is in memory.
pub fn of_text(text: &str, range: Range) -> Page {
    let unended = !text.is_empty() && !text.ends_with('\n');
    let total = memchr::memchr_iter(b'\n', text.as_bytes()).count() as u64 + u64::from(unended);
    Page { total_lines: Some(total), ..number(text.as_bytes(), range).unwrap_or_default() }
}

/// Decodes a file that is too large to hold as it is read. `None` for a binary file.
pub fn decoding_reader(mut file: impl Read) -> io::Result<Option<impl Read>> {
    let mut start = Vec::new();
    file.by_ref().take(1 << 20).read_to_end(&mut start)?;
    let whole_lines = memchr::memrchr(b'\n', &start).unwrap_or(start.len());
    Ok(text::encoding_of(&start[..whole_lines]).map(|encoding| {
        let bytes = io::Cursor::new(start).chain(file);
        DecodeReaderBytesBuilder::new().encoding(Some(encoding)).build(bytes)
    }))
}

fn stream(file: impl Read, range: Range) -> io::Result<Option<Page>> {
    let reader = decoding_reader(file)?;
    reader.map(|reader| number(BufReader::with_capacity(1 << 16, reader), range)).transpose()
}

fn number(mut reader: impl BufRead, range: Range) -> io::Result<Page> {
    let mut page =
        Page { numbered: String::with_capacity(range.max_bytes.min(1 << 14)), ..Page::default() };
    for _ in 1..range.line {
        if reader.skip_until(b'\n')? == 0 {
            return Ok(page);
        }
    }
    let mut column = 1 + skip_in_line(&mut reader, range.column - 1)?;
    let mut line = Vec::new();
    for number in range.line.. {
        if reader.fill_buf()?.is_empty() {
            break;
        }
        page.next = Some((number, column));
        let room = range.max_bytes.saturating_sub(page.numbered.len() + 12);
        if number - range.line == range.max_lines {
            break;
        }
        line.clear();
        let ahead = reader.fill_buf()?;
        // The standard library looks for a line's end several times more slowly.
        if let Some(end) = memchr::memchr(b'\n', &ahead[..room.min(ahead.len())]) {
            line.extend_from_slice(&ahead[..=end]);
            reader.consume(end + 1);
        } else {
            reader.by_ref().take(room as u64).read_until(b'\n', &mut line)?;
        }
        let whole = line.ends_with(b"\n") || reader.fill_buf()?.is_empty();
        // A line is split only when it has the page to itself.
        if !whole && number > range.line {
            break;
        }
        let text = str::from_utf8(&line)
            .unwrap_or_else(|_| line.utf8_chunks().next().map_or_default(|chunk| chunk.valid()));
        let bare = text.strip_suffix('\n').map_or(text, |text| text.trim_suffix('\r'));
        page.numbered.extend([
            number.format_into(&mut core::fmt::NumBuffer::new()),
            "\t",
            bare,
            "\n",
        ]);
        page.last = number;
        page.next = (!whole).then_some((number, column + text.len() as u64));
        if !whole {
            break;
        }
        column = 1;
    }
    Ok(page)
}

/// Skips at least `bytes`, up to a character's start, without leaving the line.
fn skip_in_line(reader: &mut impl BufRead, bytes: u64) -> io::Result<u64> {
    let mut skipped = 0;
    loop {
        let is_skipped =
            |&(byte, at): &(&u8, u64)| *byte != b'\n' && (at < bytes || byte & 0xC0 == 0x80);
        let count = reader.fill_buf()?.iter().zip(skipped..).take_while(is_skipped).count();
        if count == 0 {
            return Ok(skipped);
        }
        reader.consume(count);
        skipped += count as u64;
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn a_page_ends_at_max_lines() {
        let page =
            of_text("a\nb\nc\nd", Range { line: 2, column: 1, max_lines: 2, max_bytes: 100 });
        assert_eq!(
            (&*page.numbered, page.next, page.total_lines),
            ("2\tb\n3\tc\n", Some((4, 1)), Some(4))
        );
    }

    #[test]
    fn a_stream_is_decoded() {
        let range = Range { line: 2, column: 1, max_lines: 5, max_bytes: 100 };
        let page = stream(&b"\xFF\xFEa\0\r\0\n\0\xE9\0\r\0\n\0"[..], range).unwrap().unwrap();
        assert_eq!(page.numbered, "2\té\n");
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn pages_add_up_to_the_file(text in "([aé中]{0,20}\n){1,6}", max_bytes in 16..60usize) {
            let mut lines = vec![String::new(); text.lines().count()];
            let mut next = Some((1, 1));
            while let Some((line, column)) = next {
                let page = of_text(&text, Range { line, column, max_lines: 3, max_bytes });
                prop_assert!(page.numbered.len() <= max_bytes);
                for (number, part) in page.numbered.lines().filter_map(|line| line.split_once('\t')) {
                    lines[number.parse::<usize>().unwrap() - 1] += part;
                }
                next = page.next;
            }
            prop_assert_eq!(lines.join("\n") + "\n", text);
        }
    }
}
