//! Questions to a language server, in the project's own terms.

use std::{
    collections::HashSet,
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::{Server, documents::Documents, path_of};
use crate::{
    View,
    modules::{folder_of, join, outward},
    report::listed,
    syntax::Problem,
    view::FileId,
};

/// A lookup has a structural answer ready, so it waits this long for a better one.
const LOOKUP: Duration = Duration::from_secs(2);
/// What only a server can answer waits this long, its start included.
const ONLY_WAY: Duration = Duration::from_secs(20);
/// Some servers publish a file's problems in several steps.
const SETTLING: Duration = Duration::from_millis(200);
/// How many files that mention a name are opened, in case the server's project lacks them.
pub(super) const MOST_SHOWN: usize = 60;
/// A TypeScript server loads the package around each open file, and knows no other.
const PACKAGE_FILES: [&str; 2] = ["tsconfig.json", "jsconfig.json"];
const TSSERVER_REQUEST: &str = "typescript.tsserverRequest";

type Problems = Vec<(FileId, Vec<Problem>)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Spot {
    pub file: FileId,
    pub at: u32,
}

pub(crate) enum Place {
    Inside(Spot),
    /// The end of its path, which says nothing of this computer, and its line.
    Elsewhere(String),
}

/// One exchange, with the server up to date.
pub(super) struct Asking<'s> {
    pub server: &'s Server,
    view: &'s View<'s>,
    documents: &'s mut Documents,
    deadline: Instant,
}

impl View<'_> {
    /// Gives the server's name with the answer. `method` is `definition`, `references` or `implementation`.
    pub(crate) fn places(
        &self,
        method: &str,
        spot: Spot,
        name: &str,
    ) -> Option<(String, Vec<Place>)> {
        self.noting(self.asking(spot.file, false, |asking| {
            if method != "definition" {
                asking.show_mentions(spot.file, name)?;
            }
            let reply =
                asking.about(method, spot, json!({"context": {"includeDeclaration": false}}))?;
            let all = reply.as_array().map_or(std::slice::from_ref(&reply), Vec::as_slice);
            Ok((
                asking.server.name.clone(),
                all.iter().filter_map(|location| self.place_of(location)).collect(),
            ))
        }))
    }

    /// The code that the server shows for a name, which has its type.
    pub(crate) fn hover(&self, spot: Spot) -> Option<String> {
        self.noting(self.asking(spot.file, false, |asking| {
            let contents = &asking.about("hover", spot, json!({}))?["contents"];
            let text = contents["value"].as_str().or(contents.as_str()).unwrap_or_default();
            let head =
                text.split("\n---").next().filter(|head| head.contains("```")).unwrap_or(text);
            let code = head
                .split("```")
                .skip(1)
                .step_by(2)
                .last()
                .and_then(|block| block.split_once('\n'));
            Ok(asking.server.scrub(code.map_or_default(|(_, code)| code), 400))
        }))
        .filter(|code| !code.is_empty())
    }

    /// The name of the one server that `files` have, and the errors and warnings of those that it checks.
    pub(crate) fn diagnose(&self, files: &[FileId]) -> Option<(String, Problems)> {
        self.noting(self.asking(*files.first()?, true, |asking| {
            let server = asking.server;
            let can = server.state.lock().capabilities.clone().unwrap_or_default();
            let mut commands =
                can["executeCommandProvider"]["commands"].as_array().into_iter().flatten();
            let lists = if can["diagnosticProvider"].is_object() {
                files.iter().map(|file| asking.pull(*file)).collect()
            } else if commands.any(|command| command == TSSERVER_REQUEST) {
                files.iter().map(|file| asking.pull_from_tsserver(*file)).collect()
            } else {
                asking.await_published(files)
            }?;
            let problem = |found: &Value| {
                let severity = ["error", "warning"]
                    .get(found["severity"].as_u64().unwrap_or(1).checked_sub(1)? as usize)?;
                let line = found["range"]["start"]["line"].as_u64()? as usize + 1;
                Some(Problem {
                    line,
                    message: format!(
                        "{severity}: {}",
                        server.scrub(found["message"].as_str()?, 300)
                    ),
                })
            };
            let (mut checked, mut unlinked, mut inactive) = (Vec::new(), Vec::new(), Vec::new());
            for (&file, list) in files.iter().zip(&lists) {
                let all = || list.as_array().into_iter().flatten();
                if server.passes_over(self.path(file))
                    || all().any(|found| found["code"] == "unlinked-file")
                {
                    unlinked.push(self.path(file).to_owned());
                    continue;
                }
                let off = all().filter(|found| found["code"] == "inactive_code");
                let lines = off.filter_map(|found| found["range"]["start"]["line"].as_u64());
                inactive.extend(lines.map(|line| format!("{}:{}", self.path(file), line + 1)));
                let mut problems: Vec<_> = all().filter_map(problem).collect();
                problems.sort_by_key(|problem| problem.line);
                checked.push((file, problems));
            }
            for (title, places) in [
                ("in no crate that is loaded", unlinked),
                ("left out, since cfg turns it off", inactive),
            ] {
                places.first().inspect(|_| self.note(listed(title, &places, 5).trim().to_owned()));
            }
            Ok((server.name.clone(), checked))
        }))
    }

    /// An error is a whole sentence without its full stop.
    pub(super) fn asking<T>(
        &self,
        file: FileId,
        is_only_way: bool,
        work: impl FnOnce(&mut Asking<'_>) -> Result<T, String>,
    ) -> Result<T, String> {
        let (server, now) = ((self.servers)(self.path(file))?, Instant::now());
        let deadline = now + if is_only_way { ONLY_WAY } else { LOOKUP };
        let exchange = || {
            let mut documents = server.documents.try_lock_until(deadline).ok_or("is busy")?;
            // The first call starts it, and only a later one finds it ready.
            if server.state.lock().capabilities.is_some() || is_only_way {
                server.await_start(deadline);
                let news = documents.catch_up(&server, self);
                documents.open(&server, self, file);
                server.reload(self, &news, is_only_way, deadline);
                // It can find that a macro has changed while it loads.
                if is_only_way && server.wait_until_ready(deadline).is_err() {
                    server.reload(self, &[], false, deadline);
                }
            } else {
                documents.catch_up(&server, self);
            }
            server.wait_until_ready(if is_only_way { deadline } else { now })?;
            let answer = work(&mut Asking {
                server: &server,
                view: self,
                documents: &mut documents,
                deadline,
            })?;
            server.trouble().map_or(Ok(answer), |cause| Err(cause.to_owned()))
        };
        exchange().map_err(|reason| format!("{} {reason}", server.name))
    }

    fn noting<T>(&self, answer: Result<T, String>) -> Option<T> {
        answer.map_err(|reason| self.note(reason)).ok()
    }

    pub(super) fn file_of(&self, uri: &Value) -> Option<FileId> {
        self.any_file(&self.root.relative(&path_of(uri)?)?)
    }

    fn place_of(&self, location: &Value) -> Option<Place> {
        let start = &location["range"]["start"];
        let (line, units) =
            (u32::try_from(start["line"].as_u64()?).ok()?, start["character"].as_u64()? as usize);
        if let Some(file) = self.file_of(&location["uri"]) {
            return Some(Place::Inside(Spot { file, at: self.source(file).offset(line, units)? }));
        }
        let path = path_of(&location["uri"])?;
        let names: Vec<_> = path.iter().skip(3).map(|name| name.to_string_lossy()).collect();
        let tail = || format!("…/{}", names[names.len().saturating_sub(2)..].join("/"));
        Some(Place::Elsewhere(format!(
            "{}:{}",
            self.root.relative(&path).unwrap_or_else(tail),
            u64::from(line) + 1
        )))
    }
}

impl Server {
    fn await_start(&self, deadline: Instant) {
        self.changed.wait_while_until(
            &mut self.state.lock(),
            |state| state.capabilities.is_none() && !state.has_ended,
            deadline,
        );
    }
}

impl Asking<'_> {
    pub fn about(&mut self, method: &str, spot: Spot, mut params: Value) -> Result<Value, String> {
        self.documents.open(self.server, self.view, spot.file);
        let (line, character) = self.view.source(spot.file).position(spot.at);
        params["textDocument"] = json!({"uri": self.server.uri(self.view.path(spot.file))});
        params["position"] = json!({"line": line, "character": character});
        self.server.request(&format!("textDocument/{method}"), &params, self.deadline)
    }

    /// False if they are in too many packages to open a file of each.
    pub fn show_mentions(&mut self, beside: FileId, name: &str) -> Result<bool, String> {
        let view = self.view;
        let mut unparsed = view.unparsed_with(name);
        unparsed.retain(|file| {
            view.family(*file) == view.family(beside) && !view.path(*file).contains(".min.")
        });
        let files = view
            .mentioning(name)
            .into_iter()
            .filter(|file| view.family(*file) == view.family(beside));
        let (mut packages, mut folders) = (HashSet::new(), HashSet::new());
        let is_package = |folder: &&str| {
            PACKAGE_FILES.iter().any(|name| view.any_file(&join(folder, name)).is_some())
        };
        let ranked = |file| {
            let folder = folder_of(view.path(file));
            let is_new_folder = folders.insert(folder);
            let is_new_package = is_new_folder && packages.insert(outward(folder).find(is_package));
            (!is_new_package, !is_new_folder, file)
        };
        let mut files: Vec<_> = files.map(ranked).collect();
        files.sort_unstable();
        let shown = files.into_iter().map(|(.., file)| file).take(MOST_SHOWN);
        let shown: Vec<_> = shown.chain(unparsed.into_iter().take(4)).collect();
        shown.iter().for_each(|file| self.documents.open(self.server, view, *file));
        // It parses each open file apart, and answers from those that are done.
        if self.server.name.starts_with("clangd") {
            for file in shown {
                let params = json!({"textDocument": {"uri": self.server.uri(view.path(file))}});
                self.server.request("textDocument/documentSymbol", &params, self.deadline)?;
            }
            self.server.wait_until_ready(self.deadline)?;
        }
        Ok(packages.len() <= MOST_SHOWN)
    }

    fn pull(&mut self, file: FileId) -> Result<Value, String> {
        self.documents.open(self.server, self.view, file);
        let params = json!({"textDocument": {"uri": self.server.uri(self.view.path(file))}});
        Ok(self.server.request("textDocument/diagnostic", &params, self.deadline)?["items"].take())
    }

    /// What it publishes is empty at first, and any request cuts its check short.
    fn pull_from_tsserver(&mut self, file: FileId) -> Result<Value, String> {
        self.documents.open(self.server, self.view, file);
        let (uri, mut all) = (self.server.uri(self.view.path(file)), Vec::new());
        for check in ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"] {
            let params = json!({"command": TSSERVER_REQUEST, "arguments": [check, {"file": uri}]});
            let reply = self.server.request("workspace/executeCommand", &params, self.deadline)?;
            all.extend(reply["body"].as_array().ok_or("did not check it")?.iter().filter_map(|found| {
                let severity = 1 + ["error", "warning"].iter().position(|own| found["category"] == *own)?;
                let start = json!({"line": found["start"]["line"].as_u64()?.checked_sub(1)?});
                Some(json!({"severity": severity, "range": {"start": start}, "message": found["text"]}))
            }));
        }
        Ok(all.into())
    }

    /// Opening a file anew makes every server publish for it, even if nothing has changed.
    fn await_published(&mut self, files: &[FileId]) -> Result<Vec<Value>, String> {
        let (server, view, deadline) = (self.server, self.view, self.deadline);
        let paths: Vec<_> = files.iter().map(|file| server.root.join(view.path(*file))).collect();
        // Any reply, even an error, shows that the server has dealt with all that came before.
        let uri = server.uri(view.path(files[0]));
        let round_trip = || {
            _ = server.request(
                "textDocument/hover",
                &json!({"textDocument": {"uri": uri}, "position": {"line": 0, "character": 0}}),
                deadline,
            )
        };
        files.iter().for_each(|file| self.documents.close(server, view.path(*file)));
        round_trip();
        server.state.lock().published.clear();
        files.iter().for_each(|file| self.documents.open(server, view, *file));
        let (mut seen, mut quiet_rounds) = (0, 0);
        while quiet_rounds < 2 {
            thread::sleep(SETTLING);
            round_trip();
            server.wait_until_ready(deadline)?;
            if Instant::now() > deadline {
                return Err("did not answer in time".to_owned());
            }
            let state = server.state.lock();
            let is_quiet = state.publications == seen
                && paths.iter().all(|path| state.published.contains_key(path));
            (seen, quiet_rounds) =
                (state.publications, if is_quiet { quiet_rounds + 1 } else { 0 });
        }
        let state = server.state.lock();
        Ok(paths
            .iter()
            .map(|path| state.published.get(path).cloned().unwrap_or_default())
            .collect())
    }
}
