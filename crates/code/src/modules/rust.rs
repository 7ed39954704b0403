//! Rust's modules and crates.

use deskgate_index::within;

use super::{Module, folder_of, join, name_of, outward};
use crate::{View, facts::Kind, view::FileId};

impl View<'_> {
    /// `source` is `crate`, `self`, `super`, or a module that the file declares.
    pub(super) fn rust_module(&self, from: FileId, source: &str) -> Option<Module> {
        let in_folder = |folder: &str, names: &[&str]| {
            names.iter().find_map(|name| self.file(&join(folder, name)))
        };
        // A library and a program can share a folder, and then the one that has the module is meant.
        let root_in = |folder: &str| {
            let named = self.rust_libraries().find(|path| folder_of(path) == folder);
            let paths =
                [named.map_or(join(folder, "lib.rs"), str::to_owned), join(folder, "main.rs")];
            let roots: Vec<_> = paths.iter().filter_map(|path| self.file(path)).collect();
            let top = within(self.path(from), folder)?.split(['/', '.']).next()?;
            let declares = |root: &&FileId| {
                self.facts(**root)
                    .is_some_and(|facts| facts.named(top).any(|(_, own)| own.kind == Kind::Module))
            };
            roots.iter().find(|root| roots.len() > 1 && declares(root)).or(roots.first()).copied()
        };
        let (folder, own) = (folder_of(self.path(from)), self.file_module(from));
        let is_root = self.is_crate_root(from);
        let file = match source {
            "self" => Some(from),
            "crate" if is_root => Some(from),
            "crate" => outward(folder).find_map(root_in),
            "super" => {
                let above = folder_of(&own.folder);
                self.file(&format!("{above}.rs"))
                    .or_else(|| in_folder(above, &["mod.rs"]))
                    .or_else(|| root_in(above))
            }
            _ => in_folder(
                if is_root { folder } else { &own.folder },
                &[&format!("{source}.rs"), &format!("{source}/mod.rs")],
            ),
        };
        file.map(|file| self.file_module(file))
    }

    pub(crate) fn rust_crate(&self, name: &str) -> Option<Module> {
        let mut named = self.packages("Cargo.toml").filter(|(_, package)| *package.name == *name);
        let root = named.find_map(|(folder, package)| {
            self.file(package.library.as_deref().unwrap_or(&join(folder, "src/lib.rs")))
        });
        root.map(|file| self.file_module(file))
    }

    pub(crate) fn is_crate_root(&self, file: FileId) -> bool {
        let path = self.path(file);
        let folder = folder_of(path);
        matches!(name_of(path), "lib.rs" | "main.rs" | "build.rs")
            || matches!(name_of(folder), "tests" | "examples" | "benches")
                && self.rows.position(&join(folder_of(folder), "Cargo.toml")).is_some()
            || folder.ends_with("src/bin")
            || self.is_rust_library(file)
    }

    /// Whether a manifest names it as its library.
    pub(super) fn is_rust_library(&self, file: FileId) -> bool {
        let path = self.path(file);
        path.ends_with(".rs") && self.rust_libraries().any(|library| library == path)
    }

    fn rust_libraries(&self) -> impl Iterator<Item = &str> {
        self.packages("Cargo.toml").filter_map(|(_, package)| package.library.as_deref())
    }
}
