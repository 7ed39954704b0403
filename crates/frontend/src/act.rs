//! Using the page as a person would, with real mouse and key events.

use std::time::{Duration, Instant};

use deskgate_api::{Code, Result};
use serde_json::{Value, json};
use url::Url;

use crate::{Answer, Page, Pointer, Viewport, Wanted, keys};

/// An element comes first, by its id.
pub enum Act {
    Click(Pointer),
    Hover(Pointer),
    Focus(String),
    Fill(String, String),
    Select(String, String),
    Press(Option<String>, String),
    /// With no distance, it brings the element into view, or moves on by a screen.
    Scroll(Option<String>, Option<i32>),
    Resize(u32, u32),
    ColorScheme {
        is_dark: bool,
    },
    Navigate(Url),
}

impl Page {
    /// With `answer`, a dialog is accepted.
    pub fn act(&mut self, act: &Act, answer: Option<String>, with_picture: bool) -> Result<Answer> {
        self.connection.events.lock().answer = answer;
        let settled = self.perform(act).and_then(|()| self.settle(Duration::from_secs(5), true));
        self.connection.events.lock().answer = None;
        let only_changes = !matches!(act, Act::Navigate(_));
        self.describe(
            &Wanted { only_changes, without_picture: !with_picture, ..Wanted::default() },
            settled?,
        )
    }

    fn perform(&mut self, act: &Act) -> Result<()> {
        let keys = |page: &Self, events: [Value; 2]| {
            events
                .into_iter()
                .try_for_each(|event| page.ask("Input.dispatchKeyEvent", event).map(drop))
        };
        match act {
            Act::Click(id) => self.mouse(id, &["mouseMoved", "mousePressed", "mouseReleased"]),
            Act::Hover(id) => self.mouse(id, &["mouseMoved"]),
            Act::Focus(id) => self.run("focus", json!([id])).map(drop),
            Act::Fill(id, text) => match self.run("beginFill", json!([id, text]))?.as_bool() {
                Some(true) if text.is_empty() => keys(self, keys::press("Delete")?),
                Some(true) => self.ask("Input.insertText", json!({"text": text})).map(drop),
                _ => Ok(()),
            },
            Act::Select(id, option) => self.run("select", json!([id, option])).map(drop),
            Act::Press(id, key) => {
                let events = keys::press(key)?;
                self.run(
                    "beginKey",
                    json!([
                        id,
                        matches!(events[0]["key"].as_str(), Some("Tab" | "Enter" | "Escape"))
                    ]),
                )?;
                keys(self, events)
            }
            Act::Scroll(id, distance) => self.run("scrollOn", json!([id, distance])).map(drop),
            Act::Resize(width, height) => self.emulate(Viewport::new(
                *width,
                *height,
                self.viewport.scale,
                self.viewport.is_dark,
            )?),
            Act::ColorScheme { is_dark } => {
                self.emulate(Viewport { is_dark: *is_dark, ..self.viewport })
            }
            Act::Navigate(url) => self.go(url),
        }
    }

    fn mouse(&self, id: &Pointer, events: &[&str]) -> Result<()> {
        // What covers an element is often a spinner that is about to go.
        let (aim, start) = (|| self.run("aim", json!([id, events.len() > 1])), Instant::now());
        while aim().is_err_and(|error| error.code == Code::Conflict)
            && start.elapsed() < Duration::from_secs(2)
        {
            std::thread::sleep(Duration::from_millis(100));
        }
        let point = aim()?;
        events.iter().try_for_each(|kind| {
            let button = if *kind == "mouseMoved" { "none" } else { "left" };
            self.ask("Input.dispatchMouseEvent", json!({"type": kind, "x": point[0], "y": point[1], "button": button, "clickCount": 1})).map(drop)
        })
    }
}
