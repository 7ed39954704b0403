//! The modules of JavaScript and TypeScript.

use std::rc::Rc;

use deskgate_index::Reader;
use serde_json::Value;

use super::{Module, folder_of, join, outward, packages::MANIFEST_BYTES};
use crate::{View, language::is_component};

const ENDINGS: &[&str] = &[
    ".ts",
    ".tsx",
    ".js",
    ".jsx",
    ".mts",
    ".mjs",
    ".cjs",
    ".d.ts",
    "/index.ts",
    "/index.tsx",
    "/index.js",
    "/index.jsx",
];
/// How deep and how wide `extends` is followed.
const MOST_EXTENDED: usize = 4;

impl View<'_> {
    pub(super) fn script_module(&self, folder: &str, source: &str) -> Option<Module> {
        let at = |path: String| {
            let parsed = spellings(&path).find_map(|path| self.file(&path));
            parsed.or_else(|| self.any_file(&path).filter(|_| is_component(&path)))
        };
        let file = if source.starts_with('.') {
            at(join(folder, source))
        } else {
            let configs = outward(folder).flat_map(|base| {
                ["tsconfig.json", "tsconfig.app.json", "jsconfig.json"].map(|name| join(base, name))
            });
            (configs.flat_map(|config| self.aliased(&config, source)))
                .chain(self.imported(folder, source))
                .chain(bundled(folder, source))
                .find_map(at)
                .or_else(|| self.in_package(source).into_iter().find_map(at))
        };
        file.map(|file| self.file_module(file))
    }

    /// Where a `tsconfig.json` sends an import.
    fn aliased(&self, path: &str, source: &str) -> Vec<String> {
        let base = self.option(path, "baseUrl", 0).and_then(|(folder, config)| {
            Some(join(&folder, config["compilerOptions"]["baseUrl"].as_str()?))
        });
        let paths = self.option(path, "paths", 0).map_or_default(|(folder, config)| {
            mapped(&config["compilerOptions"]["paths"], source, base.as_ref().unwrap_or(&folder))
        });
        paths.into_iter().chain(base.map(|base| join(&base, source))).collect()
    }

    /// The `tsconfig.json` that sets an option, after its folder: this one, or one that it extends.
    fn option(&self, path: &str, name: &str, depth: usize) -> Option<(String, Rc<Value>)> {
        let (config, folder) = (self.config(path)?, folder_of(path));
        if !config["compilerOptions"][name].is_null() {
            return Some((folder.to_owned(), config));
        }
        let extended = texts(&config["extends"]).into_iter().filter(|_| depth < MOST_EXTENDED);
        extended.rev().take(MOST_EXTENDED).find_map(|other| {
            let (base, rest) = self.package_of(other, "package.json").unwrap_or((folder, other));
            let path = join(base, if rest.is_empty() { "tsconfig" } else { rest });
            self.option(&format!("{}.json", path.trim_suffix(".json")), name, depth + 1)
        })
    }

    /// Where the `imports` of the nearest `package.json` send a name such as `#lib/a`.
    fn imported(&self, folder: &str, source: &str) -> Vec<String> {
        let nearest = outward(folder).filter(|_| source.starts_with('#')).find_map(|top| {
            Some(mapped(&self.config(&join(top, "package.json"))?["imports"], source, top))
        });
        nearest.unwrap_or_default()
    }

    /// The paths that may be meant in a package of the project. Its manifest often names only what
    /// is built, so sources come first.
    fn in_package(&self, source: &str) -> Vec<String> {
        let Some((top, rest)) = self.package_of(source, "package.json") else { return Vec::new() };
        let manifest = self.config(&join(top, "package.json")).unwrap_or_default();
        let exports = &manifest["exports"];
        let mut declared = mapped(exports, format!("./{rest}").trim_suffix("/"), top);
        if rest.is_empty() {
            let has_parts = exports.as_object().is_some_and(|all| all.contains_key("."));
            let entries = (!has_parts).then_some(exports).into_iter();
            let entries = entries.chain(["module", "main"].map(|key| &manifest[key]));
            declared.extend(entries.flat_map(texts).map(|path| join(top, path)));
        }
        // Such as `dist/esm/main.js` for `src/main.ts`.
        let below = declared.iter().filter_map(|built| deskgate_index::within(built, top));
        let ends =
            below.flat_map(|path| path.match_indices('/').take(2).map(|(at, _)| &path[at..]));
        let sources =
            ends.map(|end| join(top, &format!("src{}", end.trim_suffix(".d.ts")))).collect();
        [sources, vec![join(&join(top, "src"), rest)], declared, vec![join(top, rest)]].concat()
    }

    fn config(&self, path: &str) -> Option<Rc<Value>> {
        self.rows.position(path)?;
        let read = || {
            let mut reader = Reader::new(self.root);
            let text = reader.text(path, MANIFEST_BYTES)?;
            jsonc_parser::parse_to_serde_value(&text, &Default::default()).ok().map(Rc::new)
        };
        self.modules.configs.borrow_mut().entry(path.to_owned()).or_insert_with(read).clone()
    }
}

/// A bundler's aliases are set in code. These are the usual ones, which no package can be called.
fn bundled(folder: &str, source: &str) -> impl Iterator<Item = String> {
    let names = source.strip_prefix("@/").or(source.strip_prefix("~/"));
    let names = names.or(source.starts_with("$lib/").then(|| &source[1..]));
    names.into_iter().flat_map(move |names| {
        let in_sources = outward(folder).map(move |top| join(&join(top, "src"), names));
        in_sources.chain(outward(folder).map(move |top| join(top, names)))
    })
}

/// The files that a path can stand for. TypeScript names a source by the file that it compiles to.
fn spellings(path: &str) -> impl Iterator<Item = String> {
    let stem = [".js", ".jsx", ".mjs", ".cjs"].iter().find_map(|end| path.strip_suffix(end));
    let ended = move |end| format!("{}{end}", stem.unwrap_or(path)).trim_prefix("/").to_owned();
    std::iter::once(path.to_owned()).chain(ENDINGS.iter().map(ended))
}

/// Where a table of patterns, each with at most one `*`, sends `source`.
fn mapped(table: &Value, source: &str, base: &str) -> Vec<String> {
    let fitting = table.as_object().into_iter().flatten().filter_map(|(pattern, targets)| {
        let rest = match pattern.split_once('*') {
            Some((start, end)) => source.strip_circumfix(start, end)?,
            None => (pattern == source).then_some("")?,
        };
        Some((rest, targets))
    });
    let Some((rest, targets)) = fitting.min_by_key(|(rest, _)| rest.len()) else {
        return Vec::new();
    };
    texts(targets).into_iter().map(|target| join(base, &target.replace('*', rest))).collect()
}

/// A text, or those in a list or under conditions.
fn texts(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(all) => all.iter().flat_map(texts).collect(),
        Value::Object(all) => all.values().flat_map(texts).collect(),
        _ => value.as_str().into_iter().collect(),
    }
}
