//! The one place where a file's bytes become text, and text becomes that file's bytes again.

use std::{borrow::Cow, time::Duration};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use deskgate_api::{Result, bail};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::endings;

/// How much of a file the detector sees, from its first byte that is not ASCII.
const SAMPLE_BYTES: usize = 64 * 1024;

pub struct Text<'a> {
    bytes: &'a [u8],
    /// Without the byte order mark, and with the file's own line endings.
    pub content: Cow<'a, str>,
    encoding: &'static Encoding,
}

/// `None` for a binary file.
pub fn decode(bytes: &[u8]) -> Option<Text<'_>> {
    let (content, encoding, _) = encoding_of(bytes)?.decode(bytes);
    Some(Text { bytes, content, encoding })
}

/// Whether a file that starts so has other bytes for ASCII's characters.
pub fn hides_ascii(start: &[u8]) -> bool {
    Encoding::for_bom(start).is_some_and(|(encoding, _)| !encoding.is_ascii_compatible())
}

/// Whether a file that starts so is no text.
pub fn is_binary(start: &[u8]) -> bool {
    match Encoding::for_bom(start) {
        // The mark of UTF-32, which is not decoded, starts with that of UTF-16.
        Some(_) => start.starts_with(b"\xFF\xFE\0\0"),
        // Git's test. A PDF can pass it, and still is no text to read or edit.
        None => {
            start.starts_with(b"%PDF-")
                || memchr::memchr(0, &start[..start.len().min(8000)]).is_some()
        }
    }
}

/// `None` for a binary file.
pub(crate) fn encoding_of(bytes: &[u8]) -> Option<&'static Encoding> {
    if is_binary(bytes) {
        return None;
    }
    if let Some((encoding, _)) = Encoding::for_bom(bytes) {
        return Some(encoding);
    }
    if Encoding::utf8_valid_up_to(bytes) == bytes.len() {
        return Some(UTF_8);
    }
    let end = bytes.len().min(Encoding::ascii_valid_up_to(bytes) + SAMPLE_BYTES);
    // One stray byte does not make a UTF-8 file a legacy one.
    let balance = |chunk: std::str::Utf8Chunk<'_>| {
        chunk.valid().chars().filter(|c| !c.is_ascii()).count() as i64
            - 2 * i64::from(!chunk.invalid().is_empty())
    };
    if bytes[..end].utf8_chunks().map(balance).sum::<i64>() > 0 {
        return Some(UTF_8);
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[..end], end == bytes.len());
    Some(detector.guess(None, Utf8Detection::Allow))
}

impl<'a> Text<'a> {
    /// As [`Self::lines`], for a caller that needs nothing else.
    pub fn into_lines(self) -> Cow<'a, str> {
        match self.lines() {
            Cow::Owned(changed) => changed.into(),
            Cow::Borrowed(_) => self.content,
        }
    }

    /// The text with LF line endings, which is the form that clients read and edit.
    pub fn lines(&self) -> Cow<'_, str> {
        endings::to_lf(&self.content)
    }

    /// The encoding's name, unless it is UTF-8.
    pub fn unusual_encoding(&self) -> Option<&'static str> {
        (self.encoding != UTF_8).then(|| self.encoding.name())
    }

    /// The encoding's name, and whether it is marked.
    pub(crate) fn form(&self) -> String {
        let mark = if self.split().0.is_empty() { "" } else { " with a BOM" };
        format!("{}{mark}", self.encoding.name())
    }

    /// The bytes of this file after [`Self::lines`] was changed to `lines`. Every line that stays
    /// keeps its bytes.
    pub fn rewrite(&self, lines: &str, shown: &str) -> Result<Vec<u8>> {
        let content = endings::restore(&self.content, lines);
        let (bom, body) = self.split();
        if encode(&self.content, self.encoding).is_some_and(|again| *again == *body) {
            return Ok([bom, &self.encode(&content, shown)?].concat());
        }
        // Some bytes would not survive decoding, so only whole lines are taken from the new text.
        let raw: Vec<_> = body.split_inclusive(|byte| *byte == b'\n').collect();
        let [old, new]: [Vec<_>; 2] =
            [&self.content, &content].map(|text| text.split_inclusive('\n').collect());
        let mut bytes = bom.to_vec();
        for op in similar::TextDiff::configure()
            .timeout(Duration::from_secs(2))
            .diff_slices(&old, &new)
            .ops()
        {
            let (tag, from, to) = op.as_tag_tuple();
            let changed =
                if tag == similar::DiffTag::Equal { String::new() } else { new[to].concat() };
            if changed.contains(char::REPLACEMENT_CHARACTER)
                || !self.encoding.is_ascii_compatible()
                || raw.len() != old.len()
            {
                let name = self.encoding.name();
                bail!(
                    Encoding,
                    "{shown} has bytes that are not {name} where it would change. Replace those whole lines."
                );
            }
            match tag {
                similar::DiffTag::Equal => bytes.extend(raw[from].concat()),
                _ => bytes.extend(&*self.encode(&changed, shown)?),
            }
        }
        Ok(bytes)
    }

    /// The bytes of this file with all of its text replaced. Text with LF takes the file's line
    /// endings, and text with endings of its own keeps them.
    pub fn overwrite(&self, content: &str, shown: &str) -> Result<Vec<u8>> {
        let content = content.trim_prefix('\u{FEFF}');
        let content = if content.contains('\r') {
            content.into()
        } else {
            endings::restore(&self.content, content)
        };
        Ok([self.split().0, &self.encode(&content, shown)?].concat())
    }

    /// The byte order mark, and the rest.
    fn split(&self) -> (&[u8], &[u8]) {
        self.bytes.split_at(Encoding::for_bom(self.bytes).map_or_default(|(_, length)| length))
    }

    fn encode<'c>(&self, content: &'c str, shown: &str) -> Result<Cow<'c, [u8]>> {
        let name = self.encoding.name();
        let Some(body) = encode(content, self.encoding) else {
            let unfit = |c: &char| encode(c.encode_utf8(&mut [0; 4]), self.encoding).is_none();
            let c = content.chars().find(unfit).unwrap_or_default();
            bail!(
                Encoding,
                "{shown} is saved as {name}, which cannot hold {c:?}. Use an escape for it, or \
                 convert the file first."
            );
        };
        Ok(body)
    }
}

/// `None` when the encoding lacks a character.
fn encode<'a>(text: &'a str, encoding: &'static Encoding) -> Option<Cow<'a, [u8]>> {
    // encoding_rs follows the web, which never writes UTF-16.
    if encoding == UTF_16LE || encoding == UTF_16BE {
        let bytes = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
        return Some(text.encode_utf16().flat_map(bytes).collect());
    }
    let (bytes, _, unmappable) = encoding.encode(text);
    (!unmappable).then_some(bytes)
}

#[cfg(test)]
mod tests {
    use deskgate_api::Code;

    use super::*;

    fn edited(bytes: &[u8], new: &str) -> Result<Vec<u8>, Code> {
        let text = decode(bytes).unwrap();
        text.rewrite(&text.lines().replace("x=1", new), "f").map_err(|error| error.code)
    }

    #[test]
    fn every_other_byte_stays() {
        let cases: [(&[u8], &[u8]); 5] = [
            (b"\xEF\xBB\xBFx=1", b"\xEF\xBB\xBFx=2"),
            (b"\xFF\xFEx\0=\x001\0\r\0\n\0", b"\xFF\xFEx\0=\x002\0\r\0\n\0"),
            (b"\xFE\xFF\0x\0=\x001", b"\xFE\xFF\0x\0=\x002"),
            (b"caf\xE9\nx=1\n", b"caf\xE9\nx=2\n"),
            (
                b"\x93\xFA\x96\x7B\x8C\xEA\x82\xC5\x82\xB7\r\nx=1",
                b"\x93\xFA\x96\x7B\x8C\xEA\x82\xC5\x82\xB7\r\nx=2",
            ),
        ];
        for (before, after) in cases {
            assert_eq!(edited(before, "x=2").as_deref(), Ok(after));
        }
    }

    #[test]
    fn text_that_the_encoding_cannot_hold_is_refused() {
        assert_eq!(edited(b"caf\xE9 au lait\nx=1\n", "中"), Err(Code::Encoding));
        assert_eq!(edited(b"caf\xE9 au lait\nx=1\n", "é").unwrap(), b"caf\xE9 au lait\n\xE9\n");
    }

    #[test]
    fn a_stray_byte_is_kept_unless_its_own_line_changes() {
        let damaged = |value: &str| {
            ["café naïve Größe\n", value, "\n"]
                .concat()
                .into_bytes()
                .into_iter()
                .chain([0x92])
                .collect::<Vec<_>>()
        };
        assert!(decode(&damaged("")).unwrap().content.starts_with("café"));
        assert_eq!(edited(&damaged("x=1"), "✓"), Ok(damaged("✓")));
        assert_eq!(edited(b"\xEF\xBB\xBFx=1 \xFF", "x=2"), Err(Code::Encoding));
    }

    #[test]
    fn binary_is_not_text() {
        assert!(decode(b"\x7FELF\0\0").is_none());
        assert!(decode(b"\xFF\xFE\0\0a\0\0\0").is_none());
    }
}
