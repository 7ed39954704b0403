//! What rust-analyzer needs beyond the protocol. It answers even where it could not load a project,
//! and then calls wrong code clean and right code wrong.

use std::{
    path::{Path, PathBuf},
    time::Instant,
};

use serde_json::Value;

use super::{News, Server};

pub(super) const NAME: &str = "rust-analyzer";
const OUTDATED: &str = "has to build changed macros again";

/// Words of its status, and what they mean. Its other warnings leave its answers whole.
const TROUBLES: &[(&str, &str)] = &[
    ("Failed to load workspaces", "cannot load a Cargo.toml, and cargo check says why"),
    ("Failed to discover workspace", "finds no Cargo.toml"),
    ("has sysroot errors", "needs the owner to run rustup component add rust-src"),
    ("with dependencies for `", "lacks Cargo.lock or some crates, so run cargo fetch"),
    ("Failed to run build scripts", "cannot run a build script, and cargo check says why"),
    ("proc-macro server", "cannot expand procedural macros"),
    ("need to be rebuilt", OUTDATED),
];

/// Why its answers cannot be trusted, by an `experimental/serverStatus`.
pub(super) fn trouble(status: &Value) -> Option<&'static str> {
    let message = status["message"].as_str().unwrap_or_default();
    let known = TROUBLES.iter().find(|(words, _)| message.contains(words));
    known.map(|(_, meaning)| *meaning).or((status["health"] == "error").then_some("has failed"))
}

impl Server {
    /// It would notice a new crate or target by itself, but only after it has answered. With
    /// `may_retry`, it also tries again what has failed, since the cause can lie outside the project.
    pub(super) fn reload(&self, news: &[(PathBuf, News)], may_retry: bool, deadline: Instant) {
        let is_due = self.trouble().is_some_and(|trouble| may_retry || trouble == OUTDATED)
            || news.iter().any(|(path, news)| reshapes(path, *news));
        if is_due && self.name == NAME {
            // By the second reply, it has said that it is loading.
            for method in ["rust-analyzer/reloadWorkspace", "rust-analyzer/rebuildProcMacros"] {
                _ = self.request(method, &Value::Null, deadline);
            }
        }
    }
}

fn reshapes(path: &Path, news: News) -> bool {
    let is_named = |path: &Path, names: &[&str]| names.iter().any(|name| path.ends_with(name));
    let is_target = || {
        let mut folders = path.ancestors().skip(1).take(1 + usize::from(path.ends_with("main.rs")));
        is_named(path, &["src/lib.rs", "src/main.rs"])
            || path.extension().is_some_and(|ending| ending == "rs")
                && folders.any(|own| is_named(own, &["src/bin", "benches", "examples", "tests"]))
    };
    is_named(path, &["Cargo.toml", "Cargo.lock", "build.rs", ".cargo/config.toml"])
        || !matches!(news, News::Changed) && is_target()
}
