//! What rust-analyzer needs beyond the protocol. It answers even where it could not load a project,
//! and then calls wrong code clean and right code wrong.

use std::{
    path::{Path, PathBuf},
    time::Instant,
};

use serde_json::Value;

use super::{News, Server};
use crate::{
    View,
    modules::{folder_of, join, outward},
};

pub(super) const NAME: &str = "rust-analyzer";
const OUTDATED: &str = "need to be rebuilt";

/// Words of its status, and what they mean. Its other warnings leave its answers whole.
const TROUBLES: &[(&str, &str)] = &[
    ("Failed to load workspaces", "cannot load a Cargo.toml, and cargo check says why"),
    ("Failed to discover workspace", "finds no Cargo.toml"),
    ("has sysroot errors", "needs the owner to run rustup component add rust-src"),
    ("with dependencies for `", "lacks Cargo.lock or some crates, so run cargo fetch"),
    ("Failed to run build scripts", "cannot run a build script, and cargo check says why"),
    ("proc-macro server", "cannot expand procedural macros"),
    (OUTDATED, "has to build changed macros, so ask again"),
];

/// Why its answers cannot be trusted.
#[derive(Clone, Copy)]
pub(super) struct Trouble {
    pub cause: &'static str,
    /// Whether loading again is sure to mend it.
    passes: bool,
}

impl Trouble {
    /// `status` is an `experimental/serverStatus`.
    pub fn of(status: &Value) -> Option<Self> {
        let message = status["message"].as_str().unwrap_or_default();
        let known = TROUBLES.iter().find(|(words, _)| message.contains(words));
        let failed = (status["health"] == "error").then_some("has failed");
        let cause = known.map(|(_, cause)| *cause).or(failed)?;
        Some(Self { cause, passes: message.contains(OUTDATED) })
    }
}

impl Server {
    /// It would notice a new crate, target or macro by itself, but only after it has answered. With
    /// `may_retry`, it also tries again what has failed, since the cause can lie outside the project.
    pub(super) fn reload(
        &self,
        view: &View<'_>,
        news: &[(PathBuf, News)],
        may_retry: bool,
        deadline: Instant,
    ) {
        let is_due = || {
            self.state.lock().trouble.is_some_and(|trouble| may_retry || trouble.passes)
                || news.iter().any(|(path, news)| reshapes(path, *news) || is_macro(view, path))
        };
        if self.name == NAME && is_due() {
            // By the second reply, it has said that it is loading.
            for method in ["rust-analyzer/reloadWorkspace", "rust-analyzer/rebuildProcMacros"] {
                _ = self.request(method, &Value::Null, deadline);
            }
        }
    }

    /// Whether a file lies outside the workspaces that it was given, where it finds no fault at all.
    pub(super) fn passes_over(&self, path: &str) -> bool {
        let (file, manifests) = (self.root.join(path), self.options["linkedProjects"].as_array());
        let holds =
            |manifest: &Value| Some(file.starts_with(Path::new(manifest.as_str()?).parent()?));
        manifests
            .is_some_and(|all| !all.is_empty() && all.iter().all(|own| holds(own) != Some(true)))
    }
}

/// Whether it is a source file of a crate of procedural macros.
fn is_macro(view: &View<'_>, path: &Path) -> bool {
    let Some(path) = path.to_str().filter(|path| path.ends_with(".rs")) else { return false };
    let manifest = outward(folder_of(path)).find_map(|own| view.any_file(&join(own, "Cargo.toml")));
    manifest.is_some_and(|file| {
        view.source(file)
            .text
            .lines()
            .any(|line| line.replace(' ', "").starts_with("proc-macro=true"))
    })
}

fn reshapes(path: &Path, news: News) -> bool {
    let is_named = |path: &Path, names: &[&str]| names.iter().any(|name| path.ends_with(name));
    let is_target = || {
        let mut folders = path.ancestors().skip(1).take(1 + usize::from(path.ends_with("main.rs")));
        is_named(path, &["src/lib.rs", "src/main.rs"])
            || path.extension().is_some_and(|ending| ending == "rs")
                && folders.any(|own| is_named(own, &["src/bin", "benches", "examples", "tests"]))
    };
    is_named(path, &["Cargo.toml", "Cargo.lock", ".cargo/config.toml"])
        || !matches!(news, News::Changed) && is_target()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn missing_sources_are_a_trouble_and_their_missing_crates_are_not() {
        let cause = |message: &str| {
            Trouble::of(&json!({"health": "warning", "message": message})).map(|own| own.cause)
        };
        assert!(cause("Workspace `a` has sysroot errors: none").unwrap().ends_with("rust-src"));
        assert_eq!(
            cause("Failed to read Cargo metadata with dependencies for sysroot of `a`"),
            None
        );
    }
}
