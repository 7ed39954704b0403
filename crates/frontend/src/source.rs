//! From an element to the line that made it. The page is not trusted: each place that it names is
//! checked against a file of the project.

use std::{collections::HashMap, fmt::Write};

use deskgate_api::{Result, shorten, visible_line};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::json;

use crate::{Answer, Page, Pointer, Sources, events::text};

const SCRIPT: &str = include_str!("../scripts/source.js");
const MOST_SHOWN: usize = 8;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Made {
    framework: String,
    /// The element, and then each component around it.
    steps: Vec<Step>,
    /// Its id, classes and text, by which a line can be guessed.
    marks: Vec<String>,
    /// The source map of each compiled file that a step is in, in base64.
    maps: HashMap<String, String>,
}

/// Where one tag was written. Lines count from 1, and columns from 0.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Step {
    tag: String,
    file: String,
    line: Option<u32>,
    column: u32,
}

struct Place {
    /// As it is written there.
    tag: String,
    path: String,
    line: Option<(usize, String)>,
    precision: &'static str,
}

impl Page {
    pub fn source(&mut self, pointer: &Pointer, sources: Sources<'_>) -> Result<Answer> {
        // Frameworks keep their notes in the page's own world.
        let object = self.ask("DOM.resolveNode", json!({"backendNodeId": self.node(pointer)?}))?["object"]["objectId"].take();
        let function = format!("function () {{ {SCRIPT}\nreturn SOURCE_OF(this); }}");
        let mut reply = self.ask("Runtime.callFunctionOn", json!({"objectId": object, "functionDeclaration": function, "returnByValue": true, "awaitPromise": true}))?;
        let made: Made =
            serde_json::from_value(reply["result"]["value"].take()).unwrap_or_default();
        let decoded = |map: &String| {
            sourcemap::decode_slice(&data_encoding::BASE64.decode(map.as_bytes()).ok()?).ok()
        };
        let (steps, mut maps) = (made.steps.iter().take(60).enumerate(), HashMap::new());
        let mut places = steps.filter_map(|(index, step)| {
            let map = match made.maps.get(&step.file) {
                Some(map) => Some(maps.entry(&step.file).or_insert_with(|| decoded(map)).as_ref()?),
                None => None,
            };
            Some((index, step.locate(map, if index == 0 { &made.marks } else { &[] }, sources)?))
        });
        let Some((index, Place { tag, path, line, precision })) = places.next() else {
            let why = if made.framework.is_empty() {
                "no development build of React, Vue or Svelte made it".to_owned()
            } else {
                format!("{} names no file of the project for it", shorten(&made.framework, 20))
            };
            let heading = self.run("measure", json!([pointer, null]))?;
            return Ok(Answer {
                text: visible_line(&format!(
                    "The source of {} is unknown: {why}. Try text_search with its text or class.",
                    text(&heading["heading"])
                )),
                picture: None,
            });
        };
        let at = |path: &str, line: &Option<(usize, String)>| {
            line.as_ref().map_or(path.to_owned(), |(number, _)| format!("{path}:{number}"))
        };
        let mut lines = vec![format!("<{tag}> at {}", at(&path, &line))];
        lines.extend(
            line.map(|(number, code)| format!("{number}\t{}", shorten(code.trim_end(), 200))),
        );
        lines.extend(
            places.take(MOST_SHOWN).map(|(_, place)| {
                format!("  in <{}> at {}", place.tag, at(&place.path, &place.line))
            }),
        );
        let mut text = lines
            .iter()
            .map(|line| deskgate_api::visible(&shorten(line, 400)).replace('\n', " "))
            .collect::<Vec<_>>()
            .join("\n");
        let through = if index > 0 {
            "; the element itself comes from a library or from plain HTML inside that"
        } else {
            ""
        };
        _ = write!(
            text,
            "\n[{precision}, from {}{through}]",
            visible_line(&shorten(&made.framework, 20))
        );
        Ok(Answer { text, picture: None })
    }
}

impl Step {
    fn locate(
        &self,
        map: Option<&sourcemap::DecodedMap>,
        marks: &[String],
        sources: Sources<'_>,
    ) -> Option<Place> {
        let (mut name, mut line, mut column, mut compiled_from) =
            (file_name(&self.file), self.line, self.column, None);
        if let Some(map) = map {
            let token = map.lookup_token(line?.checked_sub(1)?, column)?;
            (line, column) = (Some(token.get_src_line() + 1), token.get_src_col());
            compiled_from = token.get_source_view().map(|view| view.source().replace("\r\n", "\n"));
            // A map names its file from the module's folder.
            let source = token.get_source().filter(|source| !name.ends_with(source));
            name = source
                .map_or(name, |source| source.rsplit("://").next().unwrap_or(source).to_owned());
        }
        let mut files = if name.is_empty() { Vec::new() } else { sources(&name) };
        let same = files.iter().position(|(_, text)| {
            compiled_from.as_deref().map(|from| from.trim_start_matches('\u{feff}')) == Some(text)
        });
        let (path, text) = (!files.is_empty()).then(|| files.swap_remove(same.unwrap_or(0)))?;
        let lines: Vec<_> = text.lines().collect();
        let opening = format!("<{}", self.tag);
        let opens_at = |code: &str| {
            code.match_indices(&opening).map(|(at, _)| at).find(|at| {
                !code[at + opening.len()..].starts_with(|c: char| c.is_alphanumeric() || c == '-')
            })
        };
        let given = line.and_then(|line| (line as usize).checked_sub(1));
        let is_there = |index: &usize| {
            let rest = lines
                .get(*index)
                .map(|code| code.chars().skip(column as usize).collect::<String>());
            // A component can be used under another name than its own.
            rest.is_some_and(|rest| {
                opens_at(&rest) == Some(0)
                    || rest.starts_with('<')
                        && !rest.starts_with("</")
                        && rest[1..].starts_with(char::is_uppercase)
            })
        };
        let tagged: Vec<_> =
            (0..lines.len()).filter(|index| opens_at(lines[*index]).is_some()).collect();
        let likeness = |index: &&usize| {
            let near = lines[**index..].iter().take(3).enumerate();
            let score: usize = near
                .map(|(distance, code)| {
                    (3 - distance) * marks.iter().filter(|mark| code.contains(&**mark)).count()
                })
                .sum();
            (
                is_there(index),
                score,
                std::cmp::Reverse(given.map_or(**index, |given| given.abs_diff(**index))),
            )
        };
        let (index, precision) = match given {
            Some(index) if same.is_some() && index < lines.len() => (Some(index), "exact"),
            Some(index) if is_there(&index) && compiled_from.is_none() => (Some(index), "exact"),
            _ if tagged.len() == 1 => (Some(tagged[0]), "exact file, and its only such tag"),
            _ if tagged.is_empty() => (None, "exact file, line unknown"),
            _ => (tagged.iter().max_by_key(likeness).copied(), "exact file, likeliest line"),
        };
        let written = index.filter(|index| Some(*index) == given).and_then(|index| {
            let rest: String = lines[index].chars().skip(column as usize).collect();
            Some(
                rest.strip_prefix('<')?
                    .chars()
                    .take_while(|c| c.is_alphanumeric() || "._-:".contains(*c))
                    .collect(),
            )
        });
        Some(Place {
            tag: written.unwrap_or_else(|| self.tag.clone()),
            line: index.map(|index| (index + 1, lines[index].to_owned())),
            path,
            precision,
        })
    }
}

/// The path in a file's address or in a bundler's name for it.
pub(crate) fn file_name(address: &str) -> String {
    let url = url::Url::parse(address).ok().filter(|url| url.scheme().starts_with("http"));
    let path = url.as_ref().map(|url| percent_decode_str(url.path()).decode_utf8_lossy());
    let path = path.as_deref().unwrap_or(address);
    path.split('?').next().unwrap_or(path).trim_start_matches("/@fs").to_owned()
}
