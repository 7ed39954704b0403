//! The text of a PDF file.

use std::{
    fmt::Write,
    panic::{AssertUnwindSafe, catch_unwind},
};

use anyhow::{Result, ensure};
use pdf_extract::{
    Dictionary, Document, Object, PlainTextOutput, decode_text_string, output_doc_page,
};

/// The flag of a field whose value is never shown.
const PASSWORD: i64 = 1 << 13;

/// A page that cannot be read says so, and the others still count.
pub(crate) fn pages(bytes: &[u8]) -> Result<String> {
    let mut document = Document::load_mem(bytes)?;
    if document.is_encrypted() {
        document.decrypt("")?;
    }
    let (mut text, pages) = (String::new(), document.get_pages());
    ensure!(!pages.is_empty(), "no page");
    for (number, id) in pages {
        // The library lists every page to find one, so it is shown only this one.
        let alone = document.add_object(Dictionary::from_iter([("Kids", vec![id.into()].into())]));
        document.catalog_mut()?.set("Pages", alone);
        let mut page = String::new();
        // The library panics at a font that it does not know.
        let read = catch_unwind(AssertUnwindSafe(|| {
            output_doc_page(&document, &mut PlainTextOutput::new(&mut page), 1)
        }));
        let state = match read {
            Ok(Ok(())) if page.trim().is_empty() => ", which has no text and may be a scan",
            Ok(Ok(())) => "",
            _ => ", not all of which can be read",
        };
        writeln!(text, "[page {number}{state}]\n{}", page.trim())?;
        let notes = document.get_page_annotations(id).unwrap_or_default();
        let mut fields: Vec<_> =
            notes.into_iter().filter_map(|note| filled_field(&document, note)).collect();
        // Each button of a group has the group's value.
        fields.dedup();
        text.extend(fields);
    }
    Ok(text)
}

fn filled_field(document: &Document, widget: &Dictionary) -> Option<String> {
    let field = match widget.has(b"T") {
        true => widget,
        false => widget.get_deref(b"Parent", document).ok()?.as_dict().ok()?,
    };
    if field.get(b"Ff").and_then(Object::as_i64).is_ok_and(|flags| flags & PASSWORD != 0) {
        return None;
    }
    let words = |key: &[u8]| match field.get_deref(key, document).ok()? {
        Object::Name(name) => Some(String::from_utf8_lossy(name).into_owned()),
        other => decode_text_string(other).ok(),
    };
    Some(format!("[field {}: {}]\n", words(b"T")?, words(b"V")?))
}
