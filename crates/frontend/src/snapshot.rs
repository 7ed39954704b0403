//! The page as a picture and a list of its elements.

use std::{collections::HashSet, fmt::Write, time::Duration};

use deskgate_api::{Result, shorten, visible_line};
use serde::Deserialize;
use serde_json::json;

use crate::{Answer, Page, Viewport, events::text};

/// More changed lines than this say less than a new snapshot does.
const MOST_CHANGES: usize = 80;

#[derive(Default)]
pub struct Wanted {
    pub element: Option<String>,
    pub text: Option<String>,
    pub only_changes: bool,
    pub without_picture: bool,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Tree {
    title: String,
    url: String,
    lines: Vec<String>,
    last_id: u64,
    scrolled: i64,
    height: u64,
    is_near: bool,
    is_cut: bool,
    is_covered: bool,
    remarks: Vec<String>,
}

impl Page {
    pub fn snapshot(&mut self, wanted: &Wanted) -> Result<Answer> {
        let has_settled = self.settle(Duration::from_secs(15), false)?;
        self.describe(wanted, has_settled)
    }

    pub(crate) fn describe(&mut self, wanted: &Wanted, has_settled: bool) -> Result<Answer> {
        let picture = (!wanted.without_picture).then(|| {
            self.send(
                "Page.captureScreenshot",
                json!({"format": "jpeg", "quality": 80, "optimizeForSpeed": true}),
            )
        });
        let tree = self.run("tree", json!([self.last_id, wanted.element, wanted.text]))?;
        let picture = picture.map(|sent| sent.reply()).transpose()?;
        let picture = picture
            .and_then(|reply| data_encoding::BASE64.decode(text(&reply["data"]).as_bytes()).ok());
        let tree: Tree = serde_json::from_value(tree).unwrap_or_default();
        (self.last_id, self.was_covered) = (self.last_id.max(tree.last_id), tree.is_covered);

        let Viewport { width, height, .. } = self.viewport;
        let place = if tree.height > height.into() {
            format!(", at {} of {} px", tree.scrolled, tree.height)
        } else {
            String::new()
        };
        let heading = visible_line(&format!(
            "{:?} {}, {width}x{height}{place}",
            shorten(&tree.title, 100),
            shorten(&tree.url, 300)
        ));
        let lines: Vec<_> = tree.lines.iter().map(|line| visible_line(line)).collect();
        let look = picture.as_ref().map(deskgate_platform::sha256_hex);
        let is_same =
            look.and_then(|look| self.look.replace(look.clone()).map(|earlier| earlier == look));
        let is_whole = wanted.element.is_none() && wanted.text.is_none();
        let mut text = match wanted.only_changes && is_whole {
            true => self.changes(&heading, &lines, is_same),
            false if lines.is_empty() => format!(
                "{heading}\nNo element is shown{}.",
                if is_whole { "" } else { " that fits" }
            ),
            false => format!("{heading}\n{}", lines.join("\n")),
        };
        if tree.is_cut || tree.is_near && !wanted.only_changes {
            let how = if tree.is_cut { "cut" } else { "only what is near the viewport" };
            _ = write!(text, "\n[{how}: scroll, or narrow frontend_snapshot with element or text]");
        }
        tree.remarks.iter().for_each(|remark| _ = write!(text, "\n[{}]", visible_line(remark)));
        if !has_settled {
            text += "\n[The page is still loading.]";
        }
        if is_whole {
            self.seen = (heading, lines);
        }
        Ok(Answer {
            text: text + &self.connection.events.lock().take_notes(),
            picture: picture.map(|jpeg| (jpeg, width)),
        })
    }

    fn changes(&self, heading: &str, lines: &[String], looks_the_same: Option<bool>) -> String {
        let id = |line: &'_ str| line.split_whitespace().next().unwrap_or_default().to_owned();
        let old: HashSet<_> = self
            .seen
            .1
            .iter()
            .flat_map(|line| [line.trim_start(), line.trim_start().trim_end_matches(" focused")])
            .collect();
        let (order, earlier): (Vec<_>, Vec<_>) = (
            lines.iter().map(|line| id(line)).collect(),
            self.seen.1.iter().map(|line| id(line)).collect(),
        );
        let ids: HashSet<_> = order.iter().cloned().collect();
        let new: Vec<_> = lines.iter().filter(|line| !old.contains(line.trim_start())).collect();
        let kept = order
            .iter()
            .filter(|id| earlier.contains(id))
            .zip(earlier.iter().filter(|id| ids.contains(*id)));
        let moved: Vec<_> = kept
            .filter(|(now, before)| now != before)
            .map(|(now, _)| &**now)
            .take(MOST_CHANGES)
            .collect();
        let gone: Vec<_> =
            self.seen.1.iter().map(|line| id(line)).filter(|id| !ids.contains(id)).collect();
        let without_id = |line: &String| line.replacen(&id(line), "", 1);
        if gone.len() > 20
            && self.seen.0 == heading
            && lines.iter().map(without_id).eq(self.seen.1.iter().map(without_id))
        {
            return "The page was drawn anew with the same elements. Their ids are in a full snapshot.".to_owned();
        }
        let mut parts: Vec<_> =
            (self.seen.0 != heading).then(|| heading.to_owned()).into_iter().collect();
        if !new.is_empty() {
            parts.push("New or changed:".to_owned());
            parts.extend(new.iter().take(MOST_CHANGES).map(|line| (*line).clone()));
            parts
                .extend((new.len() > MOST_CHANGES).then(|| {
                    format!("[and {} more: frontend_snapshot]", new.len() - MOST_CHANGES)
                }));
        }
        parts.extend((!gone.is_empty()).then(|| {
            if gone.len() > 20 {
                format!("Gone: {} elements", gone.len())
            } else {
                format!("Gone: {}", gone.join(" "))
            }
        }));
        parts.extend((!moved.is_empty()).then(|| format!("In a new order: {}", moved.join(" "))));
        match looks_the_same {
            _ if !parts.is_empty() => parts.join("\n"),
            Some(true) => "No element changed. The picture is the same too.".to_owned(),
            Some(false) => "No element changed. The picture did.".to_owned(),
            None => "No element changed.".to_owned(),
        }
    }
}
