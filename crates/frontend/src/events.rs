//! What the page has done by itself: its requests, errors, dialogs and style sheets.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use deskgate_api::{shorten, visible_line};
use serde_json::{Value, json};
use url::Url;

use crate::proxy::Origins;

const MOST_NOTES: usize = 20;
/// A request that is still open then is a stream or a long poll.
const LASTING: Duration = Duration::from_secs(2);
/// Code is neither, and a dev server can take this long to compile it.
const COMPILING: Duration = Duration::from_secs(30);

pub(crate) struct Events {
    origins: Arc<Origins>,
    pub frame: String,
    pub is_loading: bool,
    /// When it last began to load, or a dev server last spoke to it.
    pub updated_at: Instant,
    pub has_socket: bool,
    /// Set while dialogs are accepted, to the answer for a prompt.
    pub answer: Option<String>,
    /// When the network was last used.
    pub active_at: Instant,
    /// Their headers, by id.
    pub sheets: HashMap<String, Value>,
    /// By id.
    requests: HashMap<String, Request>,
    notes: Vec<String>,
    templates: HashSet<String>,
    dropped: usize,
}

struct Request {
    url: String,
    /// Until when it is waited for.
    until: Instant,
    /// A script made it, and no reply has named it.
    is_untold: bool,
}

impl Events {
    pub fn new(origins: Arc<Origins>) -> Self {
        Self {
            origins,
            frame: String::new(),
            is_loading: false,
            updated_at: Instant::now(),
            has_socket: false,
            answer: None,
            active_at: Instant::now(),
            sheets: HashMap::new(),
            requests: HashMap::new(),
            notes: Vec::new(),
            templates: HashSet::new(),
            dropped: 0,
        }
    }

    pub fn is_busy(&self) -> bool {
        self.is_loading || self.requests.values().any(|request| Instant::now() < request.until)
    }

    /// Each on a new line. They are told once.
    pub fn take_notes(&mut self) -> String {
        // A slow answer would otherwise look like a button that does nothing.
        let mut slow = Vec::new();
        for request in self.requests.values_mut() {
            if request.is_untold && request.until < Instant::now() {
                request.is_untold = false;
                slow.push(format!("A request is still open: {}", request.url));
            }
        }
        slow.into_iter().for_each(|note| self.add(note));
        self.templates.clear();
        let more =
            (self.dropped > 0).then(|| format!("and {} more", std::mem::take(&mut self.dropped)));
        self.notes.drain(..).chain(more).map(|note| format!("\n[{note}]")).collect()
    }

    /// Gives the command that has to answer the event.
    pub fn note(&mut self, method: &str, params: &Value) -> Option<(&'static str, Value)> {
        let (id, is_main) = (text(&params["requestId"]), params["frameId"] == *self.frame);
        match method {
            "Page.frameStartedLoading" | "Page.frameStoppedLoading" if is_main => {
                self.is_loading = method.contains("Started");
                self.is_loading.then(|| self.updated_at = Instant::now());
            }
            "Network.requestWillBeSent" => {
                let url = text(&params["request"]["url"]);
                self.requests.retain(|_, request| request.until.elapsed() < 30 * LASTING);
                if !self.is_blocked(url) && url.starts_with("http") {
                    let is_code = matches!(text(&params["type"]), "Script" | "Stylesheet");
                    let until = Instant::now() + if is_code { COMPILING } else { LASTING };
                    let is_untold = matches!(text(&params["type"]), "Fetch" | "XHR");
                    let url = shorten(url, 200).into_owned();
                    self.requests.insert(id.to_owned(), Request { url, until, is_untold });
                }
            }
            "Network.webSocketCreated" | "Page.windowOpen" => {
                let url = text(&params["url"]);
                if !self.is_blocked(url) && method == "Page.windowOpen" {
                    self.add(format!("A new window for {url} was closed. Navigate there instead."));
                }
            }
            "Network.responseReceived" if params["response"]["status"].as_u64() >= Some(400) => {
                let Request { url, .. } = self
                    .requests
                    .remove(id)
                    .filter(|request| !request.url.ends_with("/favicon.ico"))?;
                self.add(format!("Request failed: {} {url}", params["response"]["status"]));
            }
            "Network.loadingFinished" | "Network.loadingFailed" => {
                let Request { url, .. } = self.requests.remove(id)?;
                self.active_at = Instant::now();
                if method == "Network.loadingFailed" && params["canceled"] != true {
                    self.add(format!(
                        "Request failed: {} {url}",
                        text(&params["errorText"]).replace("SOCKS_", "")
                    ));
                }
            }
            // A dev server announces a change this way, and the page then fetches it.
            "Network.webSocketFrameReceived" => {
                (self.has_socket, self.updated_at) = (true, Instant::now());
                let said = text(&params["response"]["payloadData"]);
                if said.contains("update") || said.contains("reload") {
                    self.active_at = Instant::now()
                }
            }
            "Runtime.consoleAPICalled" if matches!(text(&params["type"]), "error" | "assert") => {
                let mut words = params["args"].as_array()?.iter().take(10).map(argument);
                let message = words.next().unwrap_or_default();
                // A framework says the same of each component.
                if message.contains("%s")
                    && message.len() > 60
                    && !self.templates.insert(message.clone())
                {
                    self.add("Similar console errors are left out".to_owned());
                    return None;
                }
                let place = |message: String, word: String| match ["%s", "%o", "%O", "%d", "%c"]
                    .iter()
                    .filter_map(|mark| Some((message.find(mark)?, *mark)))
                    .min()
                {
                    Some((_, mark)) => {
                        message.replacen(mark, if mark == "%c" { "" } else { &word }, 1)
                    }
                    None => format!("{message} {word}"),
                };
                self.add(format!("Console error: {}", words.fold(message, place)));
            }
            "Runtime.exceptionThrown" => {
                let details = &params["exceptionDetails"];
                let thrown = details
                    .get("exception")
                    .map_or_else(|| text(&details["text"]).to_owned(), argument);
                self.add(format!("Uncaught {thrown}"));
            }
            "Page.fileChooserOpened" => {
                self.add("A file chooser opened, which cannot be answered here".to_owned())
            }
            "Page.downloadWillBegin" => self
                .add(format!("The download of {} was refused", text(&params["suggestedFilename"]))),
            "Inspector.targetCrashed" => self.add("The page crashed".to_owned()),
            "CSS.styleSheetAdded" => {
                _ = self.sheets.insert(
                    text(&params["header"]["styleSheetId"]).to_owned(),
                    params["header"].clone(),
                )
            }
            "CSS.styleSheetRemoved" => _ = self.sheets.remove(text(&params["styleSheetId"])),
            "Page.javascriptDialogOpening" => {
                let kind = text(&params["type"]);
                let accept = self.answer.is_some() || !matches!(kind, "confirm" | "prompt");
                self.add(format!(
                    "Dialog ({kind}, {}): {}",
                    if accept { "accepted" } else { "declined; set accept to say yes" },
                    text(&params["message"])
                ));
                return Some((
                    "Page.handleJavaScriptDialog",
                    json!({"accept": accept, "promptText": self.answer.as_deref().filter(|answer| !answer.is_empty()).unwrap_or(text(&params["defaultPrompt"]))}),
                ));
            }
            "Target.targetCreated"
                if params["targetInfo"]["type"] == "page"
                    && !self.frame.is_empty()
                    && params["targetInfo"]["targetId"] != *self.frame =>
            {
                return Some((
                    "Target.closeTarget",
                    json!({"targetId": params["targetInfo"]["targetId"]}),
                ));
            }
            _ => {}
        }
        None
    }

    /// Also tells of it. The proxy does the blocking.
    fn is_blocked(&mut self, url: &str) -> bool {
        let blocked = Url::parse(url).ok().filter(|url| {
            matches!(url.scheme(), "http" | "https" | "ws" | "wss") && !self.origins.admit(url)
        });
        let origin = blocked.map(|url| {
            url.origin().ascii_serialization().replacen(
                "ws",
                "http",
                usize::from(url.scheme().starts_with("ws")),
            )
        });
        origin.map(|origin| self.add(format!("Blocked {origin}. Name it in origins of frontend_session_start to ask the owner."))).is_some()
    }

    fn add(&mut self, note: String) {
        let lines: Vec<_> = note
            .lines()
            .map(str::trim)
            .filter(|line| {
                !line.is_empty()
                    && (!line.starts_with("at ")
                        || line.contains("://") && !line.contains("/node_modules/"))
            })
            .take(2)
            .collect();
        // The numbers in a stack are those of compiled code.
        let lines: Vec<_> = lines
            .into_iter()
            .map(|line| {
                if line.starts_with("at ") {
                    line.trim_end_matches(|c: char| c.is_ascii_digit() || ":)".contains(c))
                        .replace('(', "in ")
                } else {
                    line.to_owned()
                }
            })
            .collect();
        let note = visible_line(&shorten(&lines.join(" "), 400));
        if self.notes.len() == MOST_NOTES {
            self.dropped += 1;
        } else if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn argument(value: &Value) -> String {
    let fields =
        value["preview"]["properties"].as_array().filter(|_| value["description"] == "Object");
    let fields = fields.map(|fields| {
        fields
            .iter()
            .map(|field| format!("{}: {}", text(&field["name"]), text(&field["value"])))
            .collect::<Vec<_>>()
    });
    let plain = || {
        value["value"]
            .as_str()
            .or(value["description"].as_str())
            .map_or_else(|| value["value"].to_string(), str::to_owned)
    };
    fields.map_or_else(plain, |fields| format!("{{{}}}", fields.join(", ")))
}
