//! The text of documents and slides. Word, PowerPoint and OpenDocument files are archives of XML,
//! with a paragraph in each `p`.

use std::io::{BufRead, BufReader, Cursor};

use anyhow::{Result, ensure};
use quick_xml::{
    escape::resolve_predefined_entity,
    events::{BytesStart, Event},
};

type Archive<'b> = zip::ZipArchive<Cursor<&'b [u8]>>;

/// What Word keeps apart from the body, by the start of each part's name.
const ASIDES: [&str; 5] = ["header", "footer", "footnotes", "endnotes", "comments"];
/// The parts of an equation, and what each starts with. A bracket ends it.
const EQUATION: [(&str, &str); 7] = [
    ("m:num", "("),
    ("m:den", "/("),
    ("m:sup", "^("),
    ("m:sub", "_("),
    ("m:d", "("),
    ("m:rad", "root("),
    ("m:nary", "sum-or-integral("),
];
/// No table has more columns.
const WIDEST: usize = 64;

pub(crate) fn pages(bytes: &[u8]) -> Result<String> {
    let mut archive = Archive::new(Cursor::new(bytes))?;
    let mut names = (0..archive.len())
        .map(|index| {
            Ok(String::from_utf8_lossy(archive.by_index_raw(index)?.name_raw()).into_owned())
        })
        .collect::<Result<Vec<_>>>()?;
    names.sort();
    let body =
        names.iter().filter(|name| matches!(name.as_str(), "word/document.xml" | "content.xml"));
    let mut parts: Vec<_> = body.map(|name| (None, name.clone())).collect();
    for kind in ASIDES {
        let own = names.iter().filter(|name| name.starts_with(&format!("word/{kind}")));
        parts.extend(own.map(|name| (Some(kind.to_owned()), name.clone())));
    }
    parts.extend(slides(&mut archive)?);
    ensure!(!parts.is_empty(), "no text part");
    let mut text = String::new();
    for (heading, name) in parts {
        if name.starts_with("ppt/notesSlides/") && !names.contains(&name) {
            continue;
        }
        let own = paragraphs(BufReader::new(archive.by_name(&name)?))?;
        if !own.trim().is_empty() || name.starts_with("ppt/slides/") {
            text.extend(heading.map(|heading| format!("[{heading}]\n")).into_iter().chain([own]));
        }
    }
    Ok(text)
}

/// A heading and a part for each slide and its notes, in the order of the show.
fn slides(archive: &mut Archive<'_>) -> Result<Vec<(Option<String>, String)>> {
    let links = |archive: &mut Archive<'_>, part: &str| {
        pairs(archive, part, "Relationship", ["Id", "Target"])
    };
    let file = |target: &str| target.rsplit('/').next().unwrap_or_default().to_owned();
    let (targets, mut parts) = (links(archive, "ppt/_rels/presentation.xml.rels")?, Vec::new());
    let order = pairs(archive, "ppt/presentation.xml", "p:sldId", ["id", "r:id"])?;
    let files = order.iter().filter_map(|[_, link]| targets.iter().find(|[id, _]| id == link));
    for (number, [_, target]) in (1..).zip(files) {
        parts.push((Some(format!("slide {number}")), format!("ppt/slides/{}", file(target))));
        let own = links(archive, &format!("ppt/slides/_rels/{}.rels", file(target)))?;
        let notes = own.iter().filter(|[_, target]| target.contains("notesSlides/"));
        parts.extend(notes.map(|[_, target]| {
            (Some("notes".to_owned()), format!("ppt/notesSlides/{}", file(target)))
        }));
    }
    Ok(parts)
}

/// Two attributes of each such element. A part that is not there has none.
fn pairs(
    archive: &mut Archive<'_>,
    part: &str,
    element: &str,
    names: [&str; 2],
) -> Result<Vec<[String; 2]>> {
    let Ok(part) = archive.by_name(part) else { return Ok(Vec::new()) };
    let (mut reader, mut buffer, mut found) =
        (quick_xml::Reader::from_reader(BufReader::new(part)), Vec::new(), Vec::new());
    loop {
        match reader.read_event_into(&mut buffer)? {
            Event::Eof => return Ok(found),
            Event::Start(tag) | Event::Empty(tag) if tag.name().as_ref() == element => {
                found.push(names.map(|name| attribute(&tag, name)))
            }
            _ => {}
        }
        buffer.clear();
    }
}

fn attribute(tag: &BytesStart<'_>, name: &str) -> String {
    tag.try_get_attribute(name).ok().flatten().map_or_default(|found| found.value.into_owned())
}

fn paragraphs(xml: impl BufRead) -> Result<String> {
    let (mut reader, mut buffer) = (quick_xml::Reader::from_reader(xml), Vec::new());
    reader.config_mut().expand_empty_elements = true;
    let (mut open, mut text) = (Vec::<String>::new(), String::new());
    // What goes around the text of a run that is raised or struck out, and how many columns a cell takes.
    let (mut marks, mut columns) = (["", ""], 1);
    loop {
        let within = |names: &[&str]| open.iter().any(|name| names.contains(&name.as_str()));
        let is_hidden =
            within(&["mc:Fallback", "text:tracked-changes", "w:moveFrom", "w:rPrChange"]);
        let is_text = !is_hidden && within(&["w:t", "a:t", "m:t", "text:p", "text:h"]);
        let in_cell = within(&["w:tc", "a:tc", "table:table-cell"]);
        match reader.read_event_into(&mut buffer)? {
            Event::Eof => return Ok(text),
            Event::Start(tag) => {
                let value = || attribute(&tag, "w:val");
                match tag.name().as_ref() {
                    _ if is_hidden => {}
                    name if let Some((_, start)) =
                        EQUATION.iter().find(|(own, _)| *own == name) =>
                    {
                        text += start
                    }
                    "w:r" => marks = ["", ""],
                    "w:vertAlign" if value() == "superscript" => marks = ["^(", ")"],
                    "w:strike" | "w:dstrike" if !matches!(&*value(), "0" | "false") => {
                        marks = ["~~", "~~"]
                    }
                    "w:gridSpan" => columns = value().parse().unwrap_or(1).clamp(1, WIDEST),
                    "w:t" => text += marks[0],
                    _ => {}
                }
                open.push(tag.name().as_ref().to_owned())
            }
            Event::Text(words) if is_text => text += &words.xml10_content(),
            Event::GeneralRef(name) if is_text => match name.resolve_char_ref()? {
                Some(c) => text.push(c),
                None => text += resolve_predefined_entity(&name).unwrap_or_default(),
            },
            Event::End(_) => {
                let name = open.pop().unwrap_or_default();
                let in_tab_stops =
                    open.last().is_some_and(|parent| parent == "w:tabs" || parent == "a:tabLst");
                match name.rsplit(':').next().unwrap_or_default() {
                    _ if is_hidden => {}
                    _ if EQUATION.iter().any(|(own, _)| *own == name) => text += ")",
                    "p" | "h" | "br" | "line-break" if in_cell => text += " ",
                    "p" | "h" | "br" | "line-break" | "tr" | "table-row" => text += "\n",
                    "tc" => text += &"\t".repeat(std::mem::replace(&mut columns, 1)),
                    "table-cell" | "covered-table-cell" | "tab" if !in_tab_stops => text += "\t",
                    "s" => text += " ",
                    "noBreakHyphen" => text += "-",
                    "t" if name == "w:t" && is_text => text += marks[1],
                    _ => {}
                }
            }
            _ => {}
        }
        buffer.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_changes_the_meaning_is_kept() {
        let read = |xml: &str| {
            paragraphs(
                xml.replace("<w:X>", "<w:r><w:t>").replace("</w:X>", "</w:t></w:r>").as_bytes(),
            )
            .unwrap()
        };
        let styled =
            |style| read(&format!("<w:r><w:rPr>{style}</w:rPr><w:t>1</w:t></w:r><w:X>2</w:X>"));
        assert_eq!(read("<w:X>3</w:X><w:noBreakHyphen/><m:t>5</m:t>"), "3-5");
        assert_eq!(
            read("<w:moveFrom><w:X>a</w:X></w:moveFrom><w:moveTo><w:X>a</w:X></w:moveTo>"),
            "a"
        );
        assert_eq!(
            read("<w:tc><w:gridSpan w:val='2'/><w:X>a</w:X></w:tc><w:tc><w:X>b</w:X></w:tc>"),
            "a\t\tb\t"
        );
        assert_eq!(styled("<w:strike/>"), "~~1~~2");
        assert_eq!(styled("<w:strike w:val='0'/>"), "12");
        assert_eq!(styled("<w:vertAlign w:val='superscript'/>"), "^(1)2");
        assert_eq!(styled("<w:rPrChange><w:strike/></w:rPrChange>"), "12");
        assert_eq!(read("<m:num><m:t>1</m:t></m:num><m:den><m:t>2</m:t></m:den>"), "(1)/(2)");
    }
}
