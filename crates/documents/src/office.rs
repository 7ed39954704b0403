//! The text of spreadsheets, documents and slides.

use std::io::{BufReader, Cursor};

use anyhow::{Result, ensure};
use calamine::{Data, Reader};
use quick_xml::{escape::resolve_predefined_entity, events::Event};

/// Each sheet under its name, with a row to a line and tabs between cells.
pub(crate) fn sheets(bytes: &[u8]) -> Result<String> {
    let mut book = calamine::open_workbook_auto_from_rs(Cursor::new(bytes))?;
    let cell = |cell: &Data| match cell {
        Data::DateTime(date) if date.is_datetime() => date
            .as_datetime()
            .map_or_else(|| cell.to_string(), |date| date.to_string().replace(" 00:00:00", "")),
        _ => cell.to_string().replace(['\n', '\t'], " "),
    };
    let mut text = String::new();
    for name in book.sheet_names() {
        let cells = book.worksheet_range(&name)?;
        let (row, column) = cells.start().unwrap_or_default();
        text += &format!("[sheet {name}, from row {} and column {}]\n", row + 1, column + 1);
        cells.rows().for_each(|row| {
            text.extend([row.iter().map(cell).collect::<Vec<_>>().join("\t").trim_end(), "\n"])
        });
    }
    Ok(text)
}

/// Word, PowerPoint and OpenDocument files are archives of XML, with a paragraph in each `p`.
pub(crate) fn pages(bytes: &[u8]) -> Result<String> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
    let mut parts = Vec::new();
    for index in 0..archive.len() {
        let name = String::from_utf8_lossy(archive.by_index_raw(index)?.name_raw()).into_owned();
        let slide = name
            .strip_prefix("ppt/slides/slide")
            .and_then(|rest| rest.strip_suffix(".xml")?.parse::<u32>().ok());
        if slide.is_some()
            || ["word/document.xml", "word/footnotes.xml", "content.xml"].contains(&&*name)
        {
            parts.push((slide, name, index));
        }
    }
    ensure!(!parts.is_empty(), "no text part");
    parts.sort();
    let mut text = String::new();
    for (slide, _, index) in parts {
        text.extend(slide.map(|number| format!("[slide {number}]\n")));
        paragraphs(BufReader::new(archive.by_index(index)?), &mut text)?;
    }
    Ok(text)
}

fn paragraphs(xml: impl std::io::BufRead, text: &mut String) -> Result<()> {
    let (mut reader, mut buffer) = (quick_xml::Reader::from_reader(xml), Vec::new());
    reader.config_mut().expand_empty_elements = true;
    let mut open: Vec<String> = Vec::new();
    loop {
        let within = |names: &[&str]| open.iter().any(|name| names.contains(&name.as_str()));
        let is_text = within(&["w:t", "a:t", "text:p", "text:h"])
            && !within(&["mc:Fallback", "text:tracked-changes"]);
        let in_cell = within(&["w:tc", "a:tc", "table:table-cell"]);
        match reader.read_event_into(&mut buffer)? {
            Event::Eof => return Ok(()),
            Event::Start(tag) => open.push(tag.name().as_ref().to_owned()),
            Event::Text(words) if is_text => *text += &words.xml10_content(),
            Event::GeneralRef(name) if is_text => match name.resolve_char_ref()? {
                Some(c) => text.push(c),
                None => *text += resolve_predefined_entity(&name).unwrap_or_default(),
            },
            Event::End(_) => {
                let name = open.pop().unwrap_or_default();
                let in_tab_stops =
                    open.last().is_some_and(|parent| parent == "w:tabs" || parent == "a:tabLst");
                *text += match name.rsplit(':').next().unwrap_or_default() {
                    "p" | "h" | "br" | "line-break" if in_cell => " ",
                    "p" | "h" | "br" | "line-break" | "tr" | "table-row" => "\n",
                    "tc" | "table-cell" | "tab" if !in_tab_stops => "\t",
                    "s" => " ",
                    _ => "",
                };
            }
            _ => {}
        }
        buffer.clear();
    }
}
