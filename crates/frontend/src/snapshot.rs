//! The page as a picture and a list of its elements.

use std::{fmt::Write, time::Duration};

use deskgate_api::{Result, shorten, visible_line};
use serde::Deserialize;
use serde_json::json;

use crate::{Answer, Page, Viewport, changes::changes, events::text};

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
        let tree = self
            .run("tree", json!([self.last_id, wanted.element, wanted.text, picture.is_some()]))?;
        let picture = picture.map(|sent| sent.reply()).transpose()?;
        let picture = picture
            .and_then(|reply| data_encoding::BASE64.decode(text(&reply["data"]).as_bytes()).ok());
        let tree: Tree = serde_json::from_value(tree).unwrap_or_default();
        (self.last_id, self.was_covered) = (self.last_id.max(tree.last_id), tree.is_covered);

        let Viewport { width, height, is_dark, .. } = self.viewport;
        let scheme = if is_dark { ", dark" } else { "" };
        let place = if tree.height > height.into() {
            format!(", at {} of {} px", tree.scrolled, tree.height)
        } else {
            String::new()
        };
        let heading = visible_line(&format!(
            "{:?} {}, {width}x{height}{scheme}{place}",
            shorten(&tree.title, 100),
            shorten(&tree.url, 300)
        ));
        let lines: Vec<_> = tree.lines.iter().map(|line| visible_line(line)).collect();
        let look = picture.as_ref().map(deskgate_platform::sha256_hex);
        let is_same =
            look.and_then(|look| self.look.replace(look.clone()).map(|earlier| earlier == look));
        let is_whole = wanted.element.is_none() && wanted.text.is_none();
        let is_difference = wanted.only_changes && is_whole;
        let picture = picture.filter(|_| !is_difference || is_same != Some(true));
        let mut text = match is_difference {
            true => changes(&self.seen, &heading, &lines, is_same),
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
        let is_clear = tree.remarks.is_empty();
        // Contrast is checked only with a picture.
        if is_whole && is_same.is_some() && std::mem::take(&mut self.had_remarks) && is_clear {
            text += "\n[Now no overflow, cover or low contrast is found in view]";
        }
        self.had_remarks |= !is_clear;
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
}
