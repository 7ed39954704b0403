//! Why an element looks as it does: its box, its styles, and the rules that give them.

use std::{
    collections::{HashMap, HashSet},
    fmt::Write,
    sync::LazyLock,
};

use deskgate_api::{Result, shorten, visible_line};
use regex::Regex;
use serde_json::{Value, json};

use crate::{Answer, Page, Pointer, Sources, events::text};

const MOST_IMPORTS: usize = 60;
const MOST_RULES: usize = 25;
/// The starts of the properties that an element takes from those around it.
const INHERITED: &[&str] = &[
    "color",
    "font",
    "line-height",
    "letter-spacing",
    "text-align",
    "text-transform",
    "white-space",
    "visibility",
    "cursor",
    "direction",
];

/// By the name that the browser has for each.
type Sheets = HashMap<String, Sheet>;

struct Sheet {
    /// Its file's path and text, and those of the files that it imports.
    files: Vec<(String, String)>,
    /// A framework's rules all have the same vague place, which is said once.
    has_unplaced_rule: bool,
}

impl Page {
    pub fn inspect(&mut self, pointer: &Pointer, sources: Sources<'_>) -> Result<Answer> {
        let (node, facts) =
            (self.node(pointer)?, self.run("measure", json!([pointer, self.last_id]))?);
        self.last_id = self.last_id.max(facts["lastId"].as_u64().unwrap_or(0));
        let accessible = self.ask(
            "Accessibility.getPartialAXTree",
            json!({"backendNodeId": node, "fetchRelatives": false}),
        )?;
        let [role, name] =
            ["role", "name"].map(|part| text(&accessible["nodes"][0][part]["value"]).to_owned());
        let mut lines = vec![format!(
            "{}, role {role}, name {:?}",
            text(&facts["heading"]),
            shorten(&name, 200)
        )];
        lines.extend(list(&facts["lines"]).map(|line| text(line).to_owned()));

        // These two slow a changing page down, so they are on only for this.
        let rules = ["DOM.enable", "CSS.enable"]
            .iter()
            .try_for_each(|method| self.ask(method, json!({})).map(drop))
            .and_then(|()| {
                let own = self.rules(&node, "", sources)?;
                let title = match own[..] {
                    [] => "No rule of the page applies.",
                    _ => "Rules, the strongest first:",
                };
                let background = self.background(&facts["painter"], sources)?;
                Ok([vec![title.to_owned()], own, background].concat())
            });
        ["CSS.disable", "DOM.disable"].iter().for_each(|method| _ = self.ask(method, json!({})));
        self.connection.events.lock().sheets.clear();
        lines.extend(rules?);
        Ok(Answer {
            text: lines
                .iter()
                .map(|line| visible_line(&shorten(line, 1200)))
                .collect::<Vec<_>>()
                .join("\n"),
            picture: None,
        })
    }

    /// For an element that has none of its own. `painter` starts with the id of the one that shows through.
    fn background(&self, painter: &Value, sources: Sources<'_>) -> Result<Vec<String>> {
        let Some((id, _)) = text(painter).split_once(' ') else { return Ok(Vec::new()) };
        let node = self.node(&Pointer::Element(id.to_owned()))?;
        let rules = self.rules(&node, "background", sources)?;
        Ok([vec![format!("Background from: {}", text(painter))], rules].concat())
    }

    /// A line for each rule with a property that starts with `kind`.
    fn rules(&self, node: &Value, kind: &str, sources: Sources<'_>) -> Result<Vec<String>> {
        self.ask("DOM.getDocument", json!({"depth": 0}))?;
        let id = self.ask("DOM.pushNodesByBackendIdsToFrontend", json!({"backendNodeIds": [node]}))?["nodeIds"][0].take();
        let matched = self.ask("CSS.getMatchedStylesForNode", json!({"nodeId": id}))?;
        let (mut lines, mut nearer, mut sheets) = (Vec::new(), HashSet::new(), Sheets::new());
        for (depth, element) in
            [&matched].into_iter().chain(list(&matched["inherited"])).enumerate()
        {
            let inline = json!({"style": element["inlineStyle"], "origin": "regular"});
            let rules = [&inline]
                .into_iter()
                .chain(list(&element["matchedCSSRules"]).rev().map(|matched| &matched["rule"]));
            let rules: Vec<_> = rules.filter(|rule| rule["origin"] == "regular").collect();
            let winners = winners(&rules);
            for rule in rules.iter().take(4 * MOST_RULES) {
                let counts = |declared: &&Value| {
                    let is = |start: &&str| text(&declared["name"]).starts_with(start);
                    is(&kind) && (depth == 0 || INHERITED.iter().any(is))
                };
                let wins = |declared: &&Value| {
                    longhands(declared, rule).iter().any(|name| {
                        !nearer.contains(name)
                            && winners
                                .get(name)
                                .is_some_and(|(_, winner)| std::ptr::eq(*winner, *declared))
                    })
                };
                let (won, lost): (Vec<_>, Vec<_>) =
                    declarations(rule).filter(counts).partition(wins);
                let [won, lost] = [won, lost].map(|all| {
                    all.iter()
                        .map(|declared| {
                            format!(
                                "{}: {}",
                                text(&declared["name"]),
                                shorten(text(&declared["value"]), 100)
                            )
                        })
                        .collect::<Vec<_>>()
                        .join("; ")
                });
                if lines.len() < MOST_RULES && (!won.is_empty() || depth == 0 && !lost.is_empty()) {
                    let mut line = format!(
                        "  {}{} {{ {won} }}",
                        if depth > 0 { "inherited from " } else { "" },
                        self.heading(rule, sources, &mut sheets)
                    );
                    if depth == 0 && !lost.is_empty() {
                        _ = write!(line, " overridden: {lost}");
                    }
                    lines.push(line);
                }
            }
            // The browser's own rules, such as those for a button, stop what would be inherited.
            let own = list(&element["matchedCSSRules"])
                .flat_map(|matched| list(&matched["rule"]["style"]["cssProperties"]));
            let stopped: Vec<_> = own
                .map(|declared| text(&declared["name"]).to_owned())
                .chain(winners.keys().cloned())
                .collect();
            let passes_on = |name: &String| {
                winners.get(name).is_some_and(|(_, winner)| {
                    winner["value"] == "inherit" || winner["value"] == "unset"
                })
            };
            nearer.extend(stopped.into_iter().filter(|name| !passes_on(name)));
        }
        Ok(lines)
    }

    /// The selector, its conditions and where it is written.
    fn heading(&self, rule: &Value, sources: Sources<'_>, sheets: &mut Sheets) -> String {
        let Some(selector) = rule["selectorList"]["text"].as_str() else {
            return "its style attribute".to_owned();
        };
        let conditions: String =
            list(&rule["media"]).map(|media| format!("@media {} ", text(&media["text"]))).collect();
        let header = self
            .connection
            .events
            .lock()
            .sheets
            .get(text(&rule["styleSheetId"]))
            .cloned()
            .unwrap_or_default();
        let owner = self
            .ask("DOM.describeNode", json!({"backendNodeId": header["ownerNode"]}))
            .unwrap_or_default();
        let attributes: Vec<_> = list(&owner["node"]["attributes"]).map(text).collect();
        let (pairs, _) = attributes.as_chunks();
        let by_vite =
            pairs.iter().find_map(|&[name, value]| (name == "data-vite-dev-id").then_some(value));
        let name = crate::source::file_name(by_vite.unwrap_or(text(&header["sourceURL"])));
        let name = if name.ends_with('/') { name + "index.html" } else { name };
        let start = |part: &Value| {
            let lines = [&header["startLine"], &part["range"]["startLine"]];
            lines.iter().filter_map(|line| line.as_u64()).sum::<u64>() as usize
        };
        let first = rule["selectorList"]["selectors"].get(0).unwrap_or(&rule["style"]);
        // A nested rule's selector says little, so its first declaration shows that nothing has moved.
        let unmoved = |source: &str| {
            let declared =
                declarations(rule).next().filter(|_| rule["nestingSelectors"].is_array())?;
            let is_there = source.lines().nth(start(declared))?.contains(text(&declared["text"]));
            is_there.then(|| format!(":{}", start(first) + 1))
        };
        let read = || Sheet { files: with_imports(&name, sources), has_unplaced_rule: false };
        let Sheet { files, has_unplaced_rule } = sheets.entry(name.clone()).or_insert_with(read);
        let place = match files.split_first() {
            Some(((path, source), imported)) => match unmoved(source)
                .or_else(|| line_of(selector, start(first), source))
            {
                Some(line) => format!("{path}{line}"),
                None => {
                    let found = imported.iter().filter_map(|(path, source)| {
                        let line = line_of(selector, usize::MAX, source)?;
                        could_hold(rule, selector, source).then_some((path, line))
                    });
                    // A file with the whole selector once goes before one with its end, or with several.
                    match found.min_by_key(|(_, line)| !line.starts_with(':')) {
                        Some((path, line)) => format!("perhaps {path}{line}"),
                        None if std::mem::replace(has_unplaced_rule, true) => "likewise".to_owned(),
                        None => format!("{path} or what it imports, line unknown"),
                    }
                }
            },
            None if name.is_empty() => "made by a script".to_owned(),
            None => format!(
                "{}, not a file of the project",
                name.rsplit("node_modules/")
                    .next()
                    .filter(|_| name.contains("node_modules/"))
                    .or(name.rsplit('/').next())
                    .unwrap_or_default()
            ),
        };
        format!("{conditions}{} ({place})", shorten(&unnested(selector, rule), 120))
    }
}

/// The selector with those around it in the place of `&`.
fn unnested(selector: &str, rule: &Value) -> String {
    // Declarations that follow a nested rule have the selector of the rule that holds them.
    let is_borrowed = rule["selectorList"]["selectors"].get(0).is_none();
    let around = list(&rule["nestingSelectors"]).skip(usize::from(is_borrowed)).map(text);
    around.fold(selector.to_owned(), |inner, outer| {
        let outer = if outer.contains(',') { format!(":is({outer})") } else { outer.to_owned() };
        shorten(&inner.replace('&', &outer), 1000).into_owned()
    })
}

/// For each property, the declaration that decides it, after its rule. `rules` has the strongest first.
fn winners<'v>(rules: &[&'v Value]) -> HashMap<String, (&'v Value, &'v Value)> {
    let mut all = HashMap::<_, (&Value, &Value)>::new();
    for rule in rules {
        for declared in declarations(rule).collect::<Vec<_>>().into_iter().rev() {
            // `!important` turns the order of layers around.
            let beats = |(other_rule, other): &(&Value, &Value)| {
                let layers = |rule: &Value| {
                    list(&rule["layers"]).map(|layer| layer["text"].clone()).collect::<Vec<_>>()
                };
                declared["important"] == true
                    && (other["important"] != true
                        || other_rule["selectorList"].is_object()
                            && layers(rule) != layers(other_rule))
            };
            for name in longhands(declared, rule) {
                if all.get(&name).is_none_or(beats) {
                    all.insert(name, (rule, declared));
                }
            }
        }
    }
    all
}

/// Those that are written in the rule. The browser adds what they stand for.
fn declarations(rule: &Value) -> impl Iterator<Item = &Value> {
    let is_written = |declared: &&Value| {
        declared["range"].is_object()
            && declared["disabled"] != true
            && declared["parsedOk"] != false
    };
    list(&rule["style"]["cssProperties"])
        .filter(is_written)
        .filter(|declared| !text(&declared["name"]).starts_with("--tw-"))
}

/// The properties that a declaration sets, with the sides as they are for text that runs left to right.
fn longhands(declared: &Value, rule: &Value) -> Vec<String> {
    const SIDES: [(&str, &str); 6] = [
        ("inline-start", "left"),
        ("inline-end", "right"),
        ("block-start", "top"),
        ("block-end", "bottom"),
        ("inline-size", "width"),
        ("block-size", "height"),
    ];
    let name = text(&declared["name"]);
    let mut parts: Vec<_> =
        list(&declared["longhandProperties"]).map(|part| text(&part["name"])).collect();
    if parts.is_empty() {
        // A shorthand with a variable cannot be taken apart yet, so its parts are listed with no value.
        let pending = list(&rule["style"]["cssProperties"])
            .filter(|part| part["value"] == "")
            .map(|part| text(&part["name"]));
        parts.extend(pending.filter(|part| part.starts_with(name) && !name.starts_with("--")));
    }
    parts.extend(parts.is_empty().then_some(name));
    parts
        .into_iter()
        .map(|part| {
            SIDES
                .iter()
                .fold(part.to_owned(), |part, (logical, side)| part.replace(logical, side))
                .replace("inset-", "")
        })
        .collect()
}

/// Whether a file has every class of the selector, and nearly all of the rule's properties.
fn could_hold(rule: &Value, selector: &str, source: &str) -> bool {
    let classes = selector.split(',').next().unwrap_or_default().split('.').skip(1);
    let mut classes = classes
        .flat_map(|rest| rest.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c)).next());
    let (found, missing): (Vec<_>, Vec<_>) = declarations(rule)
        .partition(|declared| source.contains(&format!("{}:", text(&declared["name"]))));
    found.len() > 3 * missing.len() && classes.all(|class| source.contains(&format!(".{class}")))
}

/// What the browser got may have been compiled, so `line` counts only if the file has the selector there.
fn line_of(selector: &str, line: usize, source: &str) -> Option<String> {
    /// What Vue, Svelte and CSS modules add to a selector.
    static SCOPING: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"\[data-v-[0-9a-f]+\]|:where\(\.svelte-\w+\)|\.svelte-\w+|(\.)_([\w-]+?)_[0-9a-z]{5}_\d+").ok()
    });
    let first = selector.split(',').next().unwrap_or_default();
    let written =
        SCOPING.as_ref().map_or(first.into(), |scoping| scoping.replace_all(first, "$1$2"));
    let squeezed = |text: &str| text.replace([' ', '\t', '"', '\''], "");
    let starting = |selector: &str| {
        let selector = squeezed(selector);
        let starts = |own: &&str| {
            let own = squeezed(own);
            own.split(['{', '}']).any(|part| {
                part.rsplit("<style>")
                    .next()
                    .unwrap_or(part)
                    .trim_start_matches('&')
                    .split(',')
                    .next()
                    == Some(&selector)
            })
        };
        source
            .lines()
            .enumerate()
            .filter(|(_, own)| starts(own))
            .map(|(index, _)| index)
            .collect::<Vec<_>>()
    };
    let (whole, nested) =
        (starting(&written), starting(written.rsplit(' ').next().unwrap_or_default()));
    Some(match (&whole[..], &nested[..]) {
        _ if whole.contains(&line) => format!(":{}", line + 1),
        ([only], _) => format!(":{}", only + 1),
        ([], []) => return None,
        ([], some) | (some, _) => format!(
            ", perhaps line {}",
            some.iter().take(4).map(|line| (line + 1).to_string()).collect::<Vec<_>>().join(" or ")
        ),
    })
}

/// A style sheet of the project, and then those that it takes in.
fn with_imports(name: &str, sources: Sources<'_>) -> Vec<(String, String)> {
    let mut all: Vec<_> = (!name.is_empty())
        .then(|| sources(name).into_iter().next())
        .flatten()
        .into_iter()
        .collect();
    for index in 0..MOST_IMPORTS {
        let Some((path, source)) = all.get(index).cloned() else { break };
        let folder = std::path::Path::new(&path).parent().unwrap_or("".as_ref());
        let lines = source.lines().filter(|line| {
            ["@import", "@use", "@forward"].iter().any(|start| line.starts_with(start))
        });
        for name in lines
            .filter_map(|line| line.split(['"', '\'']).nth(1))
            .take(MOST_IMPORTS)
            .map(|name| folder.join(name.trim_start_matches("./")))
        {
            let partial = name.with_file_name(format!(
                "_{}.scss",
                name.file_name().unwrap_or_default().display()
            ));
            let found = [name.with_extension("scss"), partial, name]
                .iter()
                .find_map(|name| sources(name.to_str()?).into_iter().next());
            all.extend(found.filter(|file| !all.contains(file)));
        }
    }
    all
}

fn list(value: &Value) -> std::slice::Iter<'_, Value> {
    value.as_array().map_or([].iter(), |items| items.iter())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_needs_the_whole_selector_and_its_properties() {
        let rule = json!({"style": {"cssProperties": [{"name": "color", "range": {}}]}});
        let holds = |source| could_hold(&rule, ".side .link:hover", source);
        assert!(holds(".side { .link:hover { color: red } }"));
        assert!(
            !holds(".top { .link:hover { color: red } }")
                && !holds(".side { .link:hover { top: 0 } }")
        );
    }

    #[test]
    fn a_selector_is_found_as_it_was_written() {
        let source = ".a { }\n.card {\n  .title { }\n}\n.a { }\n.b > i,\n";
        let cases = [
            (".a", 4, ":5"),
            (".a", 2, ", perhaps line 1 or 5"),
            (".card[data-v-1f]", 0, ":2"),
            ("._card_1x2y3_7", 0, ":2"),
            (".card .title", 0, ", perhaps line 3"),
            (".b>i, p", 0, ":6"),
            (".car", 1, ""),
        ];
        cases.into_iter().for_each(|(selector, line, expected)| {
            assert_eq!(line_of(selector, line, source).unwrap_or_default(), expected, "{selector}")
        });
    }
}
