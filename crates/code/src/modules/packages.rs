//! The packages of the project, by their manifests.

use std::sync::Arc;

use deskgate_index::{Derived, Reader};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{folder_of, join, name_of};
use crate::View;

pub(super) const MANIFEST_BYTES: usize = 1 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Package {
    /// As code imports it.
    pub name: Arc<str>,
    /// The root file of a Rust library, if the manifest names one.
    pub library: Option<Arc<str>>,
}

impl Derived for Package {
    const LARGEST: usize = MANIFEST_BYTES;

    fn format() -> u64 {
        2
    }

    fn is_for(path: &str) -> bool {
        matches!(name_of(path), "package.json" | "Cargo.toml" | "go.mod")
    }
}

impl Package {
    fn of(path: &str, text: &str) -> Self {
        let (name, library) = match name_of(path) {
            "go.mod" => {
                let name = text.lines().find_map(|line| line.strip_prefix("module "));
                let name = name.and_then(|rest| rest.split_whitespace().next());
                (name.map(|name| name.trim_matches('"').into()), None)
            }
            "Cargo.toml" => {
                let manifest: Value = toml::from_str(text).unwrap_or_default();
                let library = &manifest["lib"];
                let name = library["name"].as_str().or(manifest["package"]["name"].as_str());
                let file = library["path"].as_str().map(|file| join(folder_of(path), file).into());
                (name.map(|name| name.replace('-', "_").into()), file)
            }
            _ => {
                let manifest: Value = serde_json::from_str(text).unwrap_or_default();
                (manifest["name"].as_str().map(Arc::from), None)
            }
        };
        Self { name: name.unwrap_or_default(), library }
    }
}

impl View<'_> {
    /// Those with a manifest of this name, each after its folder.
    pub(super) fn packages(&self, manifest: &str) -> impl Iterator<Item = (&str, &Package)> {
        let all = self.modules.packages.get_or_init(|| {
            let (table, mut reader) = (&self.index.packages, Reader::new(self.root));
            let rows = table.rows(self.root, self.entries);
            let named = rows.iter().filter(|row| row.is_wanted).filter_map(|row| {
                let derive = || {
                    table.derive(&mut reader, row, |text| {
                        Package::of(&row.path, text.unwrap_or_default())
                    })
                };
                Some((row.path.clone(), row.value.clone().or_else(derive)?))
            });
            named.filter(|(_, package)| !package.name.is_empty()).collect()
        });
        let fitting = all.iter().filter(move |(path, _)| name_of(path) == manifest);
        fitting.map(|(path, package)| (folder_of(path), package))
    }

    /// The folder of the package whose name `source` starts with, and the rest of `source`.
    pub(super) fn package_of<'s>(
        &self,
        source: &'s str,
        manifest: &str,
    ) -> Option<(&str, &'s str)> {
        let fitting = self.packages(manifest).filter_map(|(folder, package)| {
            Some((folder, deskgate_index::within(source, &package.name)?))
        });
        fitting.min_by_key(|(folder, rest)| (rest.len(), *folder))
    }
}
