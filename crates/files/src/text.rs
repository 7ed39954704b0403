//! The one place where a file's bytes become text, and text becomes that file's bytes again.

use std::borrow::Cow;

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

/// `None` for a binary file.
pub(crate) fn encoding_of(bytes: &[u8]) -> Option<&'static Encoding> {
    if let Some((encoding, _)) = Encoding::for_bom(bytes) {
        return Some(encoding);
    }
    // Git's test for a binary file.
    if bytes[..bytes.len().min(8000)].contains(&0) {
        return None;
    }
    if Encoding::utf8_valid_up_to(bytes) == bytes.len() {
        return Some(UTF_8);
    }
    let end = bytes.len().min(Encoding::ascii_valid_up_to(bytes) + SAMPLE_BYTES);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[..end], end == bytes.len());
    Some(detector.guess(None, Utf8Detection::Allow))
}

impl Text<'_> {
    /// The text with LF line endings, which is the form that clients read and edit.
    pub fn lines(&self) -> Cow<'_, str> {
        endings::to_lf(&self.content)
    }

    /// The encoding's name, unless it is UTF-8.
    pub fn unusual_encoding(&self) -> Option<&'static str> {
        (self.encoding != UTF_8).then(|| self.encoding.name())
    }

    /// The bytes of this file after [`Self::lines`] was changed to `lines`. Every line that stays
    /// keeps its bytes.
    pub fn rewrite(&self, lines: &str, shown: &str) -> Result<Vec<u8>> {
        self.encode(&endings::restore(&self.content, lines), shown)
    }

    /// The bytes of this file with all of its text replaced. Text with LF takes the file's line
    /// endings, and text with endings of its own keeps them.
    pub fn overwrite(&self, content: &str, shown: &str) -> Result<Vec<u8>> {
        let content = content.strip_prefix('\u{FEFF}').unwrap_or(content);
        if content.contains('\r') {
            self.encode(content, shown)
        } else {
            self.rewrite(content, shown)
        }
    }

    fn encode(&self, content: &str, shown: &str) -> Result<Vec<u8>> {
        let name = self.encoding.name();
        let bom = Encoding::for_bom(self.bytes).map_or(0, |(_, length)| length);
        let (bom, body) = self.bytes.split_at(bom);
        if encode(&self.content, self.encoding).is_none_or(|again| *again != *body) {
            bail!(
                Encoding,
                "{shown} has bytes that are not plain {name}, so an edit would change other parts \
                 of it. Repair or convert it with execute_shell first."
            );
        }
        let Some(body) = encode(content, self.encoding) else {
            let unfit = |c: &char| encode(c.encode_utf8(&mut [0; 4]), self.encoding).is_none();
            let c = content.chars().find(unfit).unwrap_or_default();
            bail!(
                Encoding,
                "{shown} is saved as {name}, which cannot hold {c:?}. Use an escape for it, or \
                 convert the file first."
            );
        };
        Ok([bom, &body].concat())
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
    fn a_file_that_would_not_survive_decoding_is_refused() {
        assert_eq!(edited(b"\xEF\xBB\xBFx=1 \xFF", "x=2"), Err(Code::Encoding));
    }

    #[test]
    fn binary_is_not_text() {
        assert!(decode(b"\x7FELF\0\0").is_none());
    }
}
