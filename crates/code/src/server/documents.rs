//! Tells a language server of every change before it is asked, so that its answer is never stale.

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use deskgate_index::Rows;
use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use super::Server;
use crate::{Language, View, index::Summary, view::FileId};

/// Servers keep a syntax tree, or even a compiler, for each open file.
const MOST_OPEN: usize = 150;

/// With the protocol's numbers.
#[derive(Clone, Copy)]
pub enum News {
    Created = 1,
    Changed = 2,
    Deleted = 3,
}

#[derive(Default)]
pub(super) struct Documents {
    /// The project as the server last heard of it.
    rows: Option<Arc<Rows<Summary>>>,
    /// The hash of each open file's text, and when it was last needed.
    open: HashMap<String, (u64, i32)>,
    clock: i32,
}

impl Server {
    /// A path is absolute, or starts at the project's top.
    pub fn tell(&self, news: &[(PathBuf, News)]) {
        let event = |(path, news): &(_, News)| json!({"uri": self.uri(path), "type": *news as u8});
        let changes: Vec<_> = news.iter().map(event).collect();
        self.notify("workspace/didChangeWatchedFiles", json!({"changes": changes}));
    }
}

impl Documents {
    /// Gives what it has told the server.
    pub fn catch_up(&mut self, server: &Server, view: &View<'_>) -> Vec<(PathBuf, News)> {
        let Some(old) =
            self.rows.replace(view.rows.clone()).filter(|old| !Arc::ptr_eq(old, &view.rows))
        else {
            return Vec::new();
        };
        let mut old: HashMap<_, _> = old.iter().map(|row| (&*row.path, row.version())).collect();
        let mut events = Vec::new();
        for (file, row) in (0..).zip(view.rows.iter()) {
            let earlier = old.remove(&*row.path);
            if earlier != Some(row.version()) && view.is_readable(file) {
                let news = if earlier.is_some() { News::Changed } else { News::Created };
                events.push((PathBuf::from(&*row.path), news));
                // A server reads the disk some time after it has been told, and an open file at once.
                let is_its =
                    || (view.servers)(&row.path).is_ok_and(|own| std::ptr::eq(&*own, server));
                if self.open.contains_key(&*row.path)
                    || events.len() < MOST_OPEN / 2 && self.has_the_like(&row.path) && is_its()
                {
                    self.open(server, view, file);
                }
            }
        }
        for path in old.into_keys() {
            self.close(server, path);
            events.push((path.into(), News::Deleted));
        }
        if !events.is_empty() {
            server.tell(&events);
        }
        events
    }

    pub fn open(&mut self, server: &Server, view: &View<'_>, file: FileId) {
        let (path, source) = (view.path(file), view.source(file));
        let (uri, text, hash) = (server.uri(path), &source.text, xxh3_64(source.text.as_bytes()));
        self.clock += 1;
        match self.open.insert(path.to_owned(), (hash, self.clock)) {
            Some((known, _)) if known == hash => {}
            Some(_) => server.notify("textDocument/didChange", json!({"textDocument": {"uri": uri, "version": self.clock}, "contentChanges": [{"text": text}]})),
            None => {
                let id = Language::of(path).map_or(ending(path), |language| language.id);
                server.notify("textDocument/didOpen", json!({"textDocument": {"uri": uri, "languageId": id, "version": self.clock, "text": text}}));
            }
        }
        let oldest = (self.open.len() > MOST_OPEN)
            .then(|| self.open.iter().min_by_key(|(_, (_, at))| *at))
            .flatten();
        if let Some(path) = oldest.map(|(path, _)| path.clone()) {
            self.close(server, &path);
        }
    }

    pub fn close(&mut self, server: &Server, path: &str) {
        if self.open.remove(path).is_some() {
            server.notify(
                "textDocument/didClose",
                json!({"textDocument": {"uri": server.uri(path)}}),
            );
        }
    }

    /// Asking which server a file has would start that one, so only files like the open ones count.
    fn has_the_like(&self, path: &str) -> bool {
        let family = |path: &str| Language::of(path).map(|language| language.family);
        self.open.keys().any(|open| {
            ending(open) == ending(path) || family(path).is_some() && family(open) == family(path)
        })
    }
}

fn ending(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or(path)
}
