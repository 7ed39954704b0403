//! A job's output on disk. The first half of the file keeps the start, and the second half is a
//! ring that keeps the end, so no amount of output fills the disk or stops the job.

use std::{
    fmt::Write as _,
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use deskgate_api::limits::JOB_OUTPUT_BYTES;

/// A line with more parts than this is taken for a progress bar.
const MOST_STATES: usize = 4;

#[derive(Clone)]
pub(crate) struct Log {
    path: PathBuf,
    half: u64,
}

/// A stretch of output, cleaned for a model. Offsets count the bytes that the job printed.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Excerpt {
    pub text: String,
    pub start: u64,
    pub end: u64,
}

impl Log {
    pub(crate) fn new(path: PathBuf) -> Self {
        Self { path, half: JOB_OUTPUT_BYTES as u64 / 2 }
    }

    /// Copies `source` to the file until it ends, and reports each new total. A failed write loses
    /// that output and nothing else.
    pub(crate) fn record(&self, mut source: impl Read, mut report: impl FnMut(u64)) {
        let (mut file, mut total) = (None, 0);
        let mut buffer = vec![0; 1 << 16];
        loop {
            let (position, room) = self.place(total);
            let room = buffer.len().min(room as usize);
            let count = match source.read(&mut buffer[..room]) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Ok(0) | Err(_) => return,
                Ok(count) => count,
            };
            if let Ok(file) = file.get_or_insert_with(|| File::create(&self.path)) {
                _ = file
                    .seek(SeekFrom::Start(position))
                    .and_then(|_| file.write_all(&buffer[..count]));
            }
            total += count as u64;
            report(total);
        }
    }

    /// Up to `most` bytes from `start`, or from the oldest byte after it that is still kept.
    pub(crate) fn excerpt(&self, start: u64, most: usize, total: u64) -> io::Result<Excerpt> {
        let kept_from = total.saturating_sub(self.half).max(self.half);
        let start = if start < self.half { start } else { start.max(kept_from) }.min(total);
        let limit = if start < self.half && kept_from > self.half { self.half } else { total };
        let end = limit.min(start + most as u64);
        if start == end {
            return Ok(Excerpt { text: String::new(), start, end });
        }
        let mut bytes = vec![0; (end - start) as usize];
        let (mut file, mut done) = (File::open(&self.path)?, 0);
        while done < bytes.len() {
            let (position, room) = self.place(start + done as u64);
            let stop = bytes.len().min(done + room as usize);
            file.seek(SeekFrom::Start(position))?;
            file.read_exact(&mut bytes[done..stop])?;
            done = stop;
        }
        // End at a line's end where the rest follows, and never inside a character.
        if let Some(last) = memchr::memrchr(b'\n', &bytes).filter(|_| end < total) {
            bytes.truncate(last + 1);
        } else if let Some(rest) = bytes.utf8_chunks().last().map(|chunk| chunk.invalid())
            && str::from_utf8(rest).is_err_and(|error| error.error_len().is_none())
        {
            bytes.truncate(bytes.len() - rest.len());
        }
        let cut_off =
            bytes.iter().take(3).take_while(|byte| start > 0 && **byte & 0xC0 == 0x80).count();
        Ok(Excerpt { text: clean(&bytes[cut_off..]), start, end: start + bytes.len() as u64 })
    }

    /// Where the byte at `offset` is in the file, and how many bytes follow it in one piece.
    fn place(&self, offset: u64) -> (u64, u64) {
        let within = offset % self.half;
        (within + if offset < self.half { 0 } else { self.half }, self.half - within)
    }
}

/// How much of a log is in order, when its job's count is lost. A full one may have wrapped around.
pub fn printed_in(log: &Path) -> u64 {
    let (length, full) = (log.metadata().map_or_default(|log| log.len()), JOB_OUTPUT_BYTES as u64);
    if length < full { length } else { full / 2 }
}

/// Drops colour codes, and all but the last state of a line that was redrawn.
fn clean(bytes: &[u8]) -> String {
    let mut cleaned = String::with_capacity(bytes.len());
    let text = spell_out_moves(&String::from_utf8_lossy(bytes)).replace('\0', "␀");
    for line in text.split_inclusive('\n') {
        let states = line
            .trim_end_matches('\n')
            .split('\r')
            .map(|state| anstream::adapter::strip_str(state).to_string());
        let states: Vec<_> = states.filter(|state| !state.is_empty()).collect();
        // Without a terminal's codes around it, a carriage return can as well be data.
        match &states[..] {
            [.., last]
                if states.len() == 1
                    || line.contains('\x1b')
                    || states[..2].iter().all(|own| own.contains('%')) =>
            {
                cleaned += last
            }
            [.., last] if states.len() > MOST_STATES => {
                _ = write!(
                    cleaned,
                    "[the last of {} parts that carriage returns divide] {last}",
                    states.len()
                )
            }
            _ => cleaned += &states.join("␍"),
        }
        cleaned.extend(line.ends_with('\n').then_some('\n'));
    }
    cleaned
}

/// A Windows console moves the cursor where a program printed spaces or empty lines.
fn spell_out_moves(text: &str) -> String {
    let mut parts = text.split("\x1b[");
    let mut spelled = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let rest = part.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
        let numbers = &part[..part.len() - rest.len()];
        match rest.as_bytes().first() {
            Some(b'C') => spelled += &" ".repeat(numbers.parse().unwrap_or(1).min(8)),
            Some(b'G') if matches!(numbers, "" | "0" | "1") => spelled.push('\r'),
            Some(b'H')
                if !spelled.is_empty() && !spelled.ends_with('\n') && numbers.ends_with(";1") =>
            {
                spelled.push('\n')
            }
            _ => {}
        }
        spelled.extend(["\x1b[", part]);
    }
    spelled
}

#[cfg(test)]
mod tests {
    use super::*;

    fn recorded(output: &[u8], half: u64) -> (tempfile::TempDir, Log) {
        let temp = tempfile::tempdir().unwrap();
        let log = Log { path: temp.path().join("log"), half };
        log.record(output, |_| {});
        (temp, log)
    }

    #[test]
    fn the_start_and_the_end_are_kept() {
        let (_temp, log) = recorded(b"abcdefghijklmnopqrstuvwxyz", 4);
        assert_eq!(
            log.excerpt(0, 99, 26).unwrap(),
            Excerpt { text: "abcd".into(), start: 0, end: 4 }
        );
        assert_eq!(
            log.excerpt(4, 99, 26).unwrap(),
            Excerpt { text: "wxyz".into(), start: 22, end: 26 }
        );
        assert_eq!(log.path.metadata().unwrap().len(), 8);
    }

    #[test]
    fn a_character_is_never_split() {
        let (_temp, log) = recorded("a中".as_bytes(), 64);
        assert_eq!(log.excerpt(0, 3, 4).unwrap().text, "a");
        assert_eq!(log.excerpt(1, 3, 4).unwrap().text, "中");
    }

    #[test]
    fn colours_and_redrawn_lines_are_cleaned() {
        assert_eq!(clean(b"\x1b[31mred\x1b[0m\tok\r\n10%\r50%\r100%\nend"), "red\tok\n100%\nend");
        assert_eq!(clean(b"10%\x1b[1G\x1b[K100%"), "100%");
        assert_eq!(
            clean(b"1\r2\r3\r4\r5\r"),
            "[the last of 5 parts that carriage returns divide] 5"
        );
        assert_eq!(clean(b"1%\r alice\r\na\0b"), "1%␍ alice\na␀b");
        assert_eq!(clean(b"a\x1b[2Cb\x1b[4;1Hc"), "a  b\nc");
    }
}
