//! A language server's client. The caller starts the program, and decides whether it may run.

mod ask;
mod documents;
mod moves;
mod new_name;
mod rename;
mod rust_analyzer;

use std::{
    collections::{HashMap, HashSet},
    io::{BufReader, Read, Write},
    path::{Path, PathBuf},
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

pub(crate) use ask::{Place, Spot};
use documents::Documents;
pub use documents::News;
use lsp_server::{Message, Notification, Request, Response};
use parking_lot::{Condvar, Mutex};
pub use rename::Renaming;
use rust_analyzer::Trouble;
use serde_json::{Value, json};
use url::Url;

/// Gives the server for a file, or says why there is none.
pub type Servers<'a> = &'a dyn Fn(&str) -> Result<Arc<Server>, String>;

const ENDED: &str = "has ended, and is tried again within a minute";
const INITIALIZE: i32 = 0;
/// JSON-RPC codes for a request that met a change, and can be made again.
const RETRIABLE: [i32; 3] = [-32800, -32801, -32802];

pub struct Server {
    pub name: String,
    root: PathBuf,
    options: Value,
    /// Sending never blocks, even if the server has stopped reading.
    outbox: mpsc::Sender<Message>,
    state: Mutex<State>,
    changed: Condvar,
    /// Held for a whole exchange, so that no other one changes the open files meanwhile.
    documents: Mutex<Documents>,
}

struct State {
    /// `None` until it has answered `initialize`.
    capabilities: Option<Value>,
    /// What it is still loading.
    loading: HashSet<String>,
    /// What it could not load.
    trouble: Option<Trouble>,
    has_ended: bool,
    last_id: i32,
    /// `None` while the reply is awaited.
    replies: HashMap<i32, Option<Response>>,
    published: HashMap<PathBuf, Value>,
    publications: usize,
    used_at: Instant,
}

impl Server {
    /// `options` are sent at the start, and are the answer whenever it asks for settings.
    pub fn connect(
        name: &str,
        root: &Path,
        options: Value,
        mut input: Box<dyn Write + Send>,
        output: Box<dyn Read + Send>,
    ) -> Arc<Self> {
        let (outbox, messages) = mpsc::channel::<Message>();
        thread::spawn(move || messages.iter().try_for_each(|message| message.write(&mut input)));
        let state = State {
            capabilities: None,
            loading: HashSet::new(),
            trouble: None,
            has_ended: false,
            last_id: INITIALIZE,
            replies: HashMap::new(),
            published: HashMap::new(),
            publications: 0,
            used_at: Instant::now(),
        };
        let (name, root) = (name.to_owned(), root.to_owned());
        let server = Arc::new(Self {
            name,
            root,
            options,
            outbox,
            state: Mutex::new(state),
            changed: Condvar::new(),
            documents: Mutex::default(),
        });
        let top = server.uri("");
        let capabilities = json!({
            "textDocument": {"hover": {"contentFormat": ["markdown", "plaintext"]}, "publishDiagnostics": {}, "diagnostic": {}, "rename": {}},
            "workspace": {"configuration": true, "workspaceEdit": {"resourceOperations": ["rename"]}, "didChangeWatchedFiles": {"dynamicRegistration": true}},
            "window": {"workDoneProgress": true},
            "experimental": {"serverStatusNotification": true},
        });
        let params = json!({"processId": null, "rootUri": top, "workspaceFolders": [{"uri": top, "name": "project"}], "initializationOptions": server.options, "capabilities": capabilities});
        _ = server
            .outbox
            .send(Request::new(INITIALIZE.into(), "initialize".to_owned(), params).into());
        let listener = server.clone();
        thread::spawn(move || {
            let mut output = BufReader::new(output);
            while let Ok(Some(message)) = Message::read(&mut output) {
                listener.receive(message);
                listener.changed.notify_all();
            }
            listener.state.lock().has_ended = true;
            listener.changed.notify_all();
        });
        server
    }

    pub fn has_ended(&self) -> bool {
        self.state.lock().has_ended
    }

    pub fn is_ready(&self) -> bool {
        self.state.lock().is_ready()
    }

    pub fn trouble(&self) -> Option<&'static str> {
        self.state.lock().trouble.map(|trouble| trouble.cause)
    }

    pub fn idle_for(&self) -> Duration {
        self.state.lock().used_at.elapsed()
    }

    fn receive(&self, message: Message) {
        let mut state = self.state.lock();
        match message {
            Message::Response(Response { id, response_result: result, .. })
                if id == INITIALIZE.into() =>
            {
                let result = result.unwrap_or_default();
                // rust-analyzer answers with nothing until it has loaded, and says when that is.
                state.loading.extend(
                    (result["serverInfo"]["name"] == rust_analyzer::NAME).then(String::new),
                );
                state.capabilities = Some(result["capabilities"].clone());
                self.notify("initialized", json!({}));
            }
            Message::Response(response) => {
                let awaited =
                    response.id.to_string().parse().ok().and_then(|id| state.replies.get_mut(&id));
                awaited.into_iter().for_each(|slot| *slot = Some(response.clone()));
            }
            // Nothing else that it asks for is done, an edit least of all.
            Message::Request(Request { id, method, params }) => {
                let settings = |item: &Value| match item["section"].as_str().unwrap_or_default() {
                    own if own == self.name => self.options.clone(),
                    section => self.options[section].clone(),
                };
                let result = match &*method {
                    "workspace/configuration" => {
                        params["items"].as_array().into_iter().flatten().map(settings).collect()
                    }
                    "workspace/applyEdit" => json!({"applied": false}),
                    _ => Value::Null,
                };
                _ = self.outbox.send(Response::new_ok(id, result).into());
            }
            Message::Notification(Notification { method, mut params }) => match &*method {
                "experimental/serverStatus" if params["quiescent"] == true => {
                    state.loading.clear();
                    state.trouble = Trouble::of(&params);
                }
                "experimental/serverStatus" => _ = state.loading.insert(String::new()),
                "$/progress" if params["value"]["kind"] == "end" => {
                    _ = state.loading.remove(&params["token"].to_string())
                }
                "$/progress" if params["value"]["title"] == "indexing" => {
                    _ = state.loading.insert(params["token"].to_string())
                }
                "textDocument/publishDiagnostics" => {
                    let path = path_of(&params["uri"]).filter(|path| path.starts_with(&self.root));
                    state.published.extend(path.map(|path| (path, params["diagnostics"].take())));
                    state.publications += 1;
                }
                _ => {}
            },
        }
    }

    fn notify(&self, method: &str, params: Value) {
        _ = self.outbox.send(Notification::new(method.to_owned(), params).into());
    }

    /// An error continues a sentence that starts with the server's name.
    fn wait_until_ready(&self, deadline: Instant) -> Result<(), String> {
        let mut state = self.state.lock();
        state.used_at = Instant::now();
        self.changed.wait_while_until(
            &mut state,
            |state| !state.is_ready() && !state.has_ended,
            deadline,
        );
        match state.is_ready() {
            true => state.trouble.map_or(Ok(()), |trouble| Err(trouble.cause.to_owned())),
            false if state.has_ended => Err(ENDED.to_owned()),
            false => Err("is still loading".to_owned()),
        }
    }

    fn request(&self, method: &str, params: &Value, deadline: Instant) -> Result<Value, String> {
        loop {
            let mut state = self.state.lock();
            state.last_id += 1;
            let id = state.last_id;
            state.replies.insert(id, None);
            _ = self.outbox.send(Request::new(id.into(), method.to_owned(), params).into());
            self.changed.wait_while_until(
                &mut state,
                |state| state.replies[&id].is_none() && !state.has_ended,
                deadline,
            );
            match state.replies.remove(&id).flatten().map(|response| response.response_result) {
                Some(Err(error)) if RETRIABLE.contains(&error.code) => {}
                Some(reply) => {
                    return reply
                        .map_err(|error| format!("says: {}", self.scrub(&error.message, 400)));
                }
                None if state.has_ended => return Err(ENDED.to_owned()),
                None => {
                    self.notify("$/cancelRequest", json!({"id": id}));
                    return Err("did not answer in time".to_owned());
                }
            }
            drop(state);
            thread::sleep(Duration::from_millis(50));
        }
    }

    fn uri(&self, path: impl AsRef<Path>) -> String {
        Url::from_file_path(self.root.join(path)).map(String::from).unwrap_or_default()
    }

    /// Its own words on one line, without the path of the project.
    fn scrub(&self, text: &str, most: usize) -> String {
        let text = text.replace(&*self.root.join("").to_string_lossy(), "");
        let words: Vec<_> = text.split_whitespace().collect();
        deskgate_api::shorten(&words.join(" "), most).into_owned()
    }
}

impl State {
    fn is_ready(&self) -> bool {
        self.capabilities.is_some() && self.loading.is_empty() && !self.has_ended
    }
}

fn path_of(uri: &Value) -> Option<PathBuf> {
    Url::parse(uri.as_str()?).ok()?.to_file_path().ok()
}
