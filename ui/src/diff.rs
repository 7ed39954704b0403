//! A file's diff, with its changed words marked. A long one is drawn as it is scrolled.

use deskgate_api::{Change, FileDiff, count};
use leptos::prelude::*;
use similar::{Algorithm, DiffTag, capture_diff_slices};

const PART: usize = 200;
/// Longer lines are not compared word by word.
const LONGEST_COMPARED: usize = 600;
const KEYWORDS: &str = "async await break case catch class const continue def do elif else enum except export false False fn for from func function if impl import in interface let match new None null package private pub public raise return self static struct switch this throw trait true True try type use var void while with yield";

struct Line {
    kind: &'static str,
    number: Option<usize>,
    text: String,
    /// The line that it replaces, or that replaces it.
    other: Option<usize>,
}

pub fn file_diff(diff: FileDiff) -> impl IntoView {
    let lines = lines(&diff.hunks);
    let is_prose = [".md", ".txt", ".rst"].iter().any(|end| diff.path.ends_with(end));
    let (total, lines, parts) = (lines.len(), StoredValue::new(lines), RwSignal::new(1));
    let left = move || total.saturating_sub(parts.get() * PART);
    let part = move |part: usize| {
        lines.with_value(|all| {
            all.iter()
                .skip(part * PART)
                .take(PART)
                .map(|line| draw(line, all, is_prose))
                .collect_view()
        })
    };
    let scrolled = move |event| {
        let area: web_sys::Element = event_target(&event);
        if left() > 0 && area.scroll_top() + 3 * area.client_height() > area.scroll_height() {
            parts.update(|parts| *parts += 1);
        }
    };
    let change = match diff.change {
        Change::Added => "new file",
        Change::Modified => "",
        Change::Deleted => "deleted",
    };
    view! {
        <div class="block">
            <div class="row">
                <code class="grow">{diff.path.clone()}</code>
                <span class="quiet">{change}</span>
                {(diff.added + diff.removed > 0).then(|| view! { <span class="good">{format!("+{}", diff.added)}</span><span class="bad">{format!("−{}", diff.removed)}</span> })}
            </div>
            <div class="diff" tabindex="0" role="group" aria-label=format!("Changes to {}", diff.path) on:scroll=scrolled>
                <For each=move || 0..parts.get() key=|part| *part children=move |index| view! { <div class="part">{part(index)}</div> } />
            </div>
            // It stays at the end too, so that the buttons below do not move.
            {(untrack(left) > 0).then(|| view! { <p class="more quiet">{move || format!("{} more below", count(left(), "line"))}</p> })}
        </div>
    }
}

fn lines(hunks: &str) -> Vec<Line> {
    let (mut all, mut number) = (Vec::<Line>::new(), 0);
    for text in hunks.lines() {
        let kind = match text.as_bytes().first() {
            Some(b'+') => "added",
            Some(b'-') => "removed",
            Some(b' ') => "kept",
            _ => "place",
        };
        let start = text.strip_prefix("@@").and_then(|rest| {
            rest.split_once('+')?.1.split([',', ' ']).next()?.parse::<usize>().ok()
        });
        let is_numbered = matches!(kind, "added" | "kept");
        number = start.map_or(number + usize::from(is_numbered), |start| start.saturating_sub(1));
        let text = start.map_or(text.to_owned(), |start| format!("From line {}", start.max(1)));
        all.push(Line { kind, number: is_numbered.then_some(number), text, other: None });
    }
    let runs: Vec<_> =
        all.chunk_by(|a, b| a.kind == b.kind).map(|run| (run[0].kind, run.len())).collect();
    let mut at = 0;
    for pair in runs.windows(2) {
        if let [("removed", removed), ("added", added)] = *pair {
            for index in at..at + removed.min(added) {
                (all[index].other, all[index + removed].other) =
                    (Some(index + removed), Some(index));
            }
        }
        at += pair[0].1;
    }
    all
}

fn draw(line: &Line, all: &[Line], is_prose: bool) -> impl IntoView + use<> {
    let (sign, text) = if line.kind == "place" { ("", &*line.text) } else { line.text.split_at(1) };
    let own = if text.len() > LONGEST_COMPARED { vec![text] } else { words(text) };
    let mut is_changed = vec![false; own.len()];
    if let Some(other) = line
        .other
        .map(|other| &all[other].text[1..])
        .filter(|other| other.len().max(text.len()) <= LONGEST_COMPARED)
    {
        let steps = capture_diff_slices(Algorithm::Myers, &own, &words(other));
        steps
            .iter()
            .filter(|step| step.tag() != DiffTag::Equal)
            .for_each(|step| is_changed[step.old_range()].fill(true));
        // Lines that share hardly a word are simply different lines.
        if own
            .iter()
            .zip(&is_changed)
            .filter(|(word, is_changed)| !**is_changed && !word.trim().is_empty())
            .count()
            * 6
            < own.len()
        {
            is_changed.fill(false);
        }
    }
    // Nothing is dimmed as a comment, since a wrong guess could hide code.
    let mut quote = None;
    let colours = own.iter().map(|word| match (quote, *word) {
        _ if is_prose || line.kind == "place" => "",
        (Some(open), _) => {
            quote = Some(open).filter(|open| open != word);
            "literal"
        }
        (None, "\"" | "`") => {
            quote = Some(*word);
            "literal"
        }
        _ if word.starts_with(|c: char| c.is_ascii_digit()) => "literal",
        _ if KEYWORDS.split(' ').any(|keyword| keyword == *word) => "keyword",
        _ => "",
    });
    let styled: Vec<_> = colours.zip(is_changed).zip(&own).collect();
    let runs = styled.chunk_by(|a, b| a.0 == b.0).map(|run| {
        let ((colour, is_changed), text) =
            (run[0].0, run.iter().map(|(_, word)| **word).collect::<String>());
        if is_changed {
            view! { <mark class=colour>{text}</mark> }.into_any()
        } else {
            view! { <span class=colour>{text}</span> }.into_any()
        }
    });
    view! { <pre class=line.kind data-line=line.number><span class="sign">{sign.to_owned()}</span>{runs.collect_view()}</pre> }
}

/// Each name or number, and each other character.
fn words(text: &str) -> Vec<&str> {
    let (is_part, mut rest) = (|c: char| c.is_alphanumeric() || c == '_', text);
    let next = move || {
        let length = (rest.len() - rest.trim_start_matches(is_part).len())
            .max(rest.chars().next()?.len_utf8());
        let word;
        (word, rest) = rest.split_at(length);
        Some(word)
    };
    std::iter::from_fn(next).collect()
}
