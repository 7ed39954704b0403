//! One page, and the script that looks at it from a world of its own, which the page cannot alter.

use std::{
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use deskgate_api::{Code, Error, Result, bail, error, shorten, visible_line};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use crate::{
    events::text,
    protocol::{Connection, Sent},
    proxy::Origins,
};

const SCRIPT: &str = concat!(
    include_str!("../scripts/names.js"),
    include_str!("../scripts/tree.js"),
    include_str!("../scripts/elements.js")
);
/// How long the network and the document have to rest.
const QUIET: Duration = Duration::from_millis(100);
/// How long after an edit a dev server may take to announce it.
const UPDATING: Duration = Duration::from_millis(1500);
/// How long a spinner that covers the page is waited for.
const SPINNING: Duration = Duration::from_secs(3);

pub struct Page {
    pub(crate) connection: Arc<Connection>,
    session: String,
    origins: Arc<Origins>,
    pub(crate) viewport: Viewport,
    /// Ids go on from one document to the next, so none is ever used twice.
    pub(crate) last_id: u64,
    /// The lines that the client last saw of the whole page, and its heading.
    pub(crate) seen: (String, Vec<String>),
    /// The hash of the last picture.
    pub(crate) look: Option<String>,
    /// Whether the client has been told that something covers it.
    pub(crate) was_covered: bool,
    /// Whether the client was told of a flaw, and not yet that it has gone.
    pub(crate) had_remarks: bool,
    /// The last edit that was waited for.
    edited_at: Option<Instant>,
}

pub struct Answer {
    pub text: String,
    /// A JPEG, and how many CSS pixels it is wide.
    pub picture: Option<(Vec<u8>, u32)>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Viewport {
    pub(crate) width: u32,
    pub(crate) height: u32,
    pub(crate) scale: f64,
    pub(crate) is_dark: bool,
}

/// An element's id, or a point.
#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Pointer {
    Element(String),
    Point(f64, f64),
}

impl Viewport {
    pub fn new(width: u32, height: u32, scale: f64, is_dark: bool) -> Result<Self> {
        if ![width, height].iter().all(|length| (200..=3840).contains(length))
            || !(1.0..=3.0).contains(&scale)
        {
            bail!(
                InvalidArgument,
                "A viewport is 200 to 3840 pixels wide and high, and scale is 1 to 3."
            );
        }
        Ok(Self { width, height, scale, is_dark })
    }
}

impl Pointer {
    pub fn new(element: Option<String>, x: Option<f64>, y: Option<f64>) -> Result<Self> {
        match (element, x, y) {
            (Some(id), None, None) => Ok(Self::Element(id)),
            (None, Some(x), Some(y)) => Ok(Self::Point(x, y)),
            _ => bail!(InvalidArgument, "Give element, or x and y."),
        }
    }
}

impl Page {
    pub(crate) fn new(
        connection: Arc<Connection>,
        session: &str,
        origins: Arc<Origins>,
        viewport: Viewport,
    ) -> Result<Self> {
        let mut page = Self {
            connection,
            session: session.to_owned(),
            origins,
            viewport,
            last_id: 0,
            seen: Default::default(),
            look: None,
            was_covered: false,
            had_remarks: false,
            edited_at: None,
        };
        let sent = [
            page.send("Page.enable", json!({})),
            page.send("Runtime.enable", json!({})),
            page.send(
                "Network.enable",
                json!({"maxTotalBufferSize": 0, "maxResourceBufferSize": 0}),
            ),
            page.send("Page.setInterceptFileChooserDialog", json!({"enabled": true})),
            page.send("Emulation.setFocusEmulationEnabled", json!({"enabled": true})),
        ];
        sent.into_iter().try_for_each(|sent| sent.reply().map(drop))?;
        page.emulate(viewport).map(|()| page)
    }

    pub fn address(&self) -> Result<Url> {
        crate::web_address(text(&self.ask("Target.getTargetInfo", json!({}))?["targetInfo"]["url"]))
    }

    /// The address that a route means. It has to be on an approved origin.
    pub fn address_of(&self, route: &str) -> Result<Url> {
        let now = self.address().ok();
        let base = now.filter(|now| self.origins.admit(now)).or(self.origins.all.first().cloned());
        let url = base.and_then(|base| crate::web_address(base.join(route).ok()?.as_str()).ok());
        url.filter(|url| self.origins.admit(url)).ok_or_else(|| {
            error!(
                Refused,
                "That is not on an approved origin. Ask for it with frontend_session_start."
            )
        })
    }

    pub fn go(&mut self, url: &Url) -> Result<()> {
        self.was_covered = false;
        // Navigating to the address that it has would only jump to the fragment.
        let reply = match url.fragment().is_some() && self.address().is_ok_and(|now| now == *url) {
            true => self.ask("Page.reload", json!({}))?,
            false => self.ask("Page.navigate", json!({"url": url.as_str()}))?,
        };
        if let Some(cause) =
            reply["errorText"].as_str().filter(|cause| !cause.contains("HTTP_RESPONSE_CODE"))
        {
            let notes = self.connection.events.lock().take_notes();
            bail!(
                Unavailable,
                "{url} did not load ({}). Check that its server runs.{notes}",
                cause.replace("SOCKS_", "")
            );
        }
        self.settle(Duration::from_secs(20), true).map(drop)
    }

    /// Runs `work` once the dev server has had a moment to announce the last edit.
    pub fn after_edit(
        &mut self,
        edited_at: Option<Instant>,
        work: impl FnOnce(&mut Self) -> Result<Answer>,
    ) -> Result<Answer> {
        let is_known = std::mem::replace(&mut self.edited_at, edited_at) == edited_at;
        let Some(edited_at) = edited_at.filter(|_| !is_known) else { return work(self) };
        let connection = self.connection.clone();
        let is_behind = || connection.events.lock().updated_at < edited_at;
        let has_socket = connection.events.lock().has_socket;
        while has_socket && is_behind() && edited_at.elapsed() < UPDATING {
            thread::sleep(QUIET / 5);
        }
        let mut answer = work(self)?;
        if is_behind() {
            answer.text += "\n[The page has not taken up the last edit. If it should, use frontend_act with reload.]";
        }
        Ok(answer)
    }

    pub(crate) fn emulate(&mut self, viewport: Viewport) -> Result<()> {
        let Viewport { width, height, scale, is_dark } = viewport;
        self.viewport = viewport;
        let scheme = if is_dark { "dark" } else { "light" };
        self.ask(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        )?;
        self.ask(
            "Emulation.setDeviceMetricsOverride",
            json!({"width": width, "height": height, "deviceScaleFactor": scale, "mobile": false}),
        )
        .map(drop)
    }

    /// Waits for the page to rest, and tells whether it did.
    pub(crate) fn settle(&self, patience: Duration, has_acted: bool) -> Result<bool> {
        let (start, mut covered_since) = (Instant::now(), None);
        loop {
            let (millis, is_covered) = match self.run("rest", json!([])) {
                Ok(state) => serde_json::from_value(state).unwrap_or((0, false)),
                Err(Error { code: Code::Stale, .. }) => (0, false),
                Err(error) => return Err(error),
            };
            let mut events = self.connection.events.lock();
            if is_covered
                && !self.was_covered
                && covered_since.get_or_insert_with(Instant::now).elapsed() < SPINNING
            {
                events.active_at = Instant::now();
            }
            let rest = if events.is_busy() {
                Duration::ZERO
            } else {
                Duration::from_millis(millis).min(events.active_at.elapsed())
            };
            let rest = if has_acted { rest.min(start.elapsed()) } else { rest };
            // A page that never rests, such as one with a clock, is not waited for as one that loads is.
            let is_restless =
                !events.is_busy() && start.elapsed().min(events.active_at.elapsed()) > 6 * QUIET;
            drop(events);
            if rest >= QUIET || is_restless || start.elapsed() > patience {
                return Ok(rest >= QUIET || is_restless);
            }
            thread::sleep((QUIET - rest).min(QUIET / 3));
        }
    }

    pub(crate) fn send(&self, method: &str, params: Value) -> Sent<'_> {
        self.connection.send(&self.session, method, params)
    }

    pub(crate) fn ask(&self, method: &str, params: Value) -> Result<Value> {
        self.send(method, params).reply()
    }

    /// Calls a function of the script.
    pub(crate) fn run(&self, name: &str, arguments: Value) -> Result<Value> {
        Ok(self.evaluate(name, arguments, true)?["value"].take())
    }

    /// The browser's own number for an element.
    pub(crate) fn node(&self, pointer: &Pointer) -> Result<Value> {
        let object = self.evaluate("find", json!([pointer]), false)?["objectId"].take();
        Ok(self.ask("DOM.describeNode", json!({"objectId": object}))?["node"]["backendNodeId"]
            .take())
    }

    fn evaluate(&self, name: &str, arguments: Value, by_value: bool) -> Result<Value> {
        let frame = self.connection.events.lock().frame.clone();
        let world =
            self.ask(
                "Page.createIsolatedWorld",
                json!({"frameId": frame, "worldName": "deskgate"}),
            )?["executionContextId"]
                .take();
        let function = format!(
            "function (name, all) {{ globalThis.script ??= (() => {{ {SCRIPT}\nreturn EXPORTS; }})(); return script[name](...all); }}"
        );
        let params = json!({"executionContextId": world, "functionDeclaration": function, "arguments": [{"value": name}, {"value": arguments}], "returnByValue": by_value});
        let mut reply = self.ask("Runtime.callFunctionOn", params)?;
        let Some(thrown) = reply["exceptionDetails"]["exception"].as_object() else {
            return Ok(reply["result"].take());
        };
        // The script throws a code and a message.
        let said = thrown.get("value").or(thrown.get("description")).map(text).unwrap_or_default();
        let (code, message) = said.split_once(": ").unwrap_or_default();
        Err(Error::new(
            serde_json::from_value(code.into()).unwrap_or(Code::Internal),
            visible_line(&shorten(message, 400)),
        ))
    }
}
