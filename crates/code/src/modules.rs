//! Finds the files that an import means.

use std::{
    cell::{OnceCell, RefCell},
    rc::Rc,
    sync::Arc,
};

use deskgate_index::{Derived, Reader};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{View, language::Family, view::FileId};

const MANIFEST_BYTES: usize = 1 << 20;
const SCRIPT_ENDINGS: &[&str] = &[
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

/// A Python package with no `__init__.py` has only its folder.
#[derive(Clone, PartialEq)]
pub(crate) struct Module {
    pub files: Rc<[FileId]>,
    /// Where its submodules are.
    pub folder: Rc<str>,
}

/// The name that a manifest gives its package.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Package(Arc<str>);

#[derive(Default)]
pub(crate) struct Modules {
    known: RefCell<FxHashMap<(String, String), Option<Module>>>,
    /// Each package's name, and its manifest's path.
    packages: OnceCell<Vec<(Arc<str>, Arc<str>)>>,
    configs: RefCell<FxHashMap<String, Option<Rc<Value>>>>,
}

impl Derived for Package {
    const LARGEST: usize = MANIFEST_BYTES;

    fn format() -> u64 {
        1
    }

    fn is_for(path: &str) -> bool {
        matches!(name_of(path), "package.json" | "Cargo.toml" | "go.mod")
    }
}

impl Package {
    fn of(path: &str, text: &str) -> Self {
        let after = |start: &str| {
            text.lines()
                .find_map(|line| Some(line.strip_prefix(start)?.trim_matches([' ', '=', '"'])))
        };
        let name = match name_of(path) {
            "go.mod" => after("module ").map(str::to_owned),
            "Cargo.toml" => after("name ").or(after("name=")).map(|name| name.replace('-', "_")),
            _ => serde_json::from_str::<Value>(text)
                .ok()
                .and_then(|json| Some(json["name"].as_str()?.to_owned())),
        };
        Self(name.unwrap_or_default().into())
    }
}

impl View<'_> {
    /// `None` for a module from outside the project.
    pub(crate) fn module(&self, from: FileId, source: &str) -> Option<Module> {
        let (path, family) = (self.path(from), self.family(from));
        let folder = folder_of(path);
        let key = (
            if family == Family::Rust { path.to_owned() } else { format!("{folder}/{family:?}") },
            source.to_owned(),
        );
        if let Some(known) = self.modules.known.borrow().get(&key) {
            return known.clone();
        }
        let found = match family {
            Family::Python => self.python_module(folder, source),
            Family::Script => self.script_module(folder, source),
            Family::Rust => self.rust_module(from, source),
            Family::Go => self
                .package_of(source, "go.mod")
                .and_then(|folder| self.folder_module(&folder, family)),
            Family::Java => self.java_module(from, source),
            Family::C => {
                let near = [folder, "", "include"]
                    .into_iter()
                    .find_map(|base| self.file(&join(base, source)));
                near.or_else(|| self.nearest_ending(folder, source))
                    .map(|file| self.file_module(file))
            }
            Family::Swift | Family::CSharp => None,
        };
        self.modules.known.borrow_mut().insert(key, found.clone());
        found
    }

    /// The module of that name inside another.
    pub(crate) fn submodule(&self, module: &Module, family: Family, name: &str) -> Option<Module> {
        match family {
            Family::Python => self.python_at(&join(&module.folder, name)),
            Family::Rust if name == "super" => self.module(*module.files.first()?, name),
            _ => None,
        }
    }

    pub(crate) fn file_module(&self, file: FileId) -> Module {
        let path = self.path(file);
        let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
        let is_folders = matches!(
            (self.family(file), name_of(stem)),
            (Family::Python, "__init__")
                | (Family::Rust, "mod" | "lib" | "main")
                | (Family::Script, "index")
        );
        Module {
            files: [file].into(),
            folder: if is_folders { folder_of(path) } else { stem }.into(),
        }
    }

    pub(crate) fn folder_module(&self, folder: &str, family: Family) -> Option<Module> {
        let first = if folder.is_empty() { 0 } else { self.rows.position(folder)? + 1 };
        let below = (first as FileId..)
            .zip(&self.rows[first..])
            .take_while(|(_, row)| row.path.starts_with(folder));
        let own = below.filter(|(file, row)| {
            row.is_wanted && folder_of(&row.path) == folder && self.family(*file) == family
        });
        Some(Module { files: own.map(|(file, _)| file).collect(), folder: folder.into() })
    }

    fn python_module(&self, folder: &str, source: &str) -> Option<Module> {
        let name = source.trim_start_matches('.');
        let below = name.replace('.', "/");
        if let Some(up) = (source.len() - name.len()).checked_sub(1) {
            return self.python_at(&join(outward(folder).nth(up)?, &below));
        }
        // A folder that is a package is not searched, or its `json.py` would hide the standard one.
        let roots = outward(folder)
            .filter(|root| self.file(&join(root, "__init__.py")).is_none() || root.is_empty());
        let found = roots.chain(["src", "lib"]).find_map(|root| {
            self.python_at(&join(root, &below)).filter(|module| !module.files.is_empty())
        });
        found.or_else(|| {
            let top = name.split('.').next()?;
            let package = self
                .nearest_ending(folder, &format!("{top}/__init__.py"))
                .map(|file| folder_of(folder_of(self.path(file))));
            let root = package.filter(|root| self.file(&join(root, "__init__.py")).is_none());
            self.python_at(&join(root.unwrap_or_default(), &below))
        })
    }

    fn python_at(&self, path: &str) -> Option<Module> {
        let files = [join(path, "__init__.py"), format!("{path}.py"), format!("{path}.pyi")];
        let file = files.iter().find_map(|file| self.file(file));
        let is_there = file.is_some() || path.is_empty() || self.rows.position(path).is_some();
        is_there.then(|| Module { files: file.into_iter().collect(), folder: path.into() })
    }

    fn script_module(&self, folder: &str, source: &str) -> Option<Module> {
        let at = |path: String| {
            // TypeScript names a source by the file that it compiles to.
            let stem = [".js", ".jsx", ".mjs", ".cjs"]
                .iter()
                .find_map(|end| path.strip_suffix(end))
                .unwrap_or(&path);
            let ended = || {
                SCRIPT_ENDINGS
                    .iter()
                    .find_map(|end| self.file(format!("{stem}{end}").trim_start_matches('/')))
            };
            self.file(&path).or_else(ended).map(|file| self.file_module(file))
        };
        if source.starts_with('.') {
            return at(join(folder, source));
        }
        let configs = outward(folder).flat_map(|base| {
            ["tsconfig.json", "tsconfig.app.json", "jsconfig.json"].map(|name| join(base, name))
        });
        configs.flat_map(|config| self.aliased(&config, source, 0)).find_map(at).or_else(|| {
            let inside = self.package_of(source, "package.json")?;
            let in_src = outward(&inside)
                .map(|top| join(&join(top, "src"), inside[top.len()..].trim_start_matches('/')));
            in_src.take(3).chain([inside.clone()]).find_map(at)
        })
    }

    /// Where a `tsconfig.json`, or one that it extends, sends an import.
    fn aliased(&self, path: &str, source: &str, depth: usize) -> Vec<String> {
        let read = || {
            self.rows.position(path)?;
            let mut reader = Reader::new(self.root);
            jsonc_parser::parse_to_serde_value(
                &reader.text(path, MANIFEST_BYTES)?,
                &Default::default(),
            )
            .ok()
            .map(Rc::new)
        };
        let Some(config) =
            self.modules.configs.borrow_mut().entry(path.to_owned()).or_insert_with(read).clone()
        else {
            return Vec::new();
        };
        let (options, folder) = (&config["compilerOptions"], folder_of(path));
        let base = join(folder, options["baseUrl"].as_str().unwrap_or("."));
        let mut found = Vec::new();
        for (pattern, targets) in options["paths"].as_object().into_iter().flatten() {
            let rest = pattern
                .strip_suffix('*')
                .map_or((pattern == source).then_some(""), |start| source.strip_prefix(start));
            let targets = targets.as_array().into_iter().flatten().filter_map(Value::as_str);
            found.extend(
                targets.filter_map(|target| Some(join(&base, &target.replace('*', rest?)))),
            );
        }
        found.extend(options["baseUrl"].is_string().then(|| join(&base, source)));
        let extended =
            config["extends"].as_str().filter(|other| depth < 4 && other.ends_with(".json"));
        found.extend(
            extended
                .into_iter()
                .flat_map(|other| self.aliased(&join(folder, other), source, depth + 1)),
        );
        found
    }

    /// `source` is `crate`, `self`, `super`, a module that the file declares, or a crate.
    fn rust_module(&self, from: FileId, source: &str) -> Option<Module> {
        let in_folder = |folder: &str, names: &[&str]| {
            names.iter().find_map(|name| self.file(&join(folder, name)))
        };
        let (path, own) = (self.path(from), self.file_module(from));
        let folder = folder_of(path);
        let is_root = matches!(name_of(path), "lib.rs" | "main.rs" | "build.rs")
            || matches!(name_of(folder), "tests" | "examples" | "benches")
                && self.rows.position(&join(folder_of(folder), "Cargo.toml")).is_some()
            || folder.ends_with("src/bin");
        let file = match source {
            "self" => Some(from),
            "crate" if is_root => Some(from),
            "crate" => outward(folder).find_map(|folder| in_folder(folder, &["lib.rs", "main.rs"])),
            "super" => {
                let above = folder_of(&own.folder);
                self.file(&format!("{above}.rs"))
                    .or_else(|| in_folder(above, &["mod.rs", "lib.rs", "main.rs"]))
            }
            _ => in_folder(
                if is_root { folder } else { &own.folder },
                &[&format!("{source}.rs"), &format!("{source}/mod.rs")],
            ),
        };
        file.map(|file| self.file_module(file))
    }

    pub(crate) fn rust_crate(&self, name: &str) -> Option<Module> {
        let folder = self.package_of(name, "Cargo.toml")?;
        ["src/lib.rs", "lib.rs"]
            .iter()
            .find_map(|name| self.file(&join(&folder, name)))
            .map(|file| self.file_module(file))
    }

    /// A package, or the class that a static import takes from.
    fn java_module(&self, from: FileId, source: &str) -> Option<Module> {
        let below = source.replace('.', "/");
        let package = |index: usize| self.folder_module(&self.rows[index].path, Family::Java);
        let packages = self.rows.ending_in(&below).filter_map(package);
        let files: Rc<[_]> = packages
            .flat_map(|package| package.files.to_vec())
            .chain(self.ending_in(&format!("{below}.java")))
            .collect();
        (!files.is_empty()).then(|| Module { files, folder: folder_of(self.path(from)).into() })
    }

    /// The path in the project that `source` leads to, if it starts with the name of one of its packages.
    fn package_of(&self, source: &str, manifest: &str) -> Option<String> {
        let all = self.modules.packages.get_or_init(|| {
            let (table, mut reader) = (&self.index.packages, Reader::new(self.root));
            let rows = table.rows(self.root, self.entries);
            let named = rows.iter().filter(|row| row.is_wanted).filter_map(|row| {
                let derive = || {
                    table.derive(&mut reader, row, |text| {
                        Package::of(&row.path, text.unwrap_or_default())
                    })
                };
                Some((row.value.clone().or_else(derive)?.0, row.path.clone()))
            });
            named.collect()
        });
        let fitting = all
            .iter()
            .filter(|(name, path)| !name.is_empty() && name_of(path) == manifest)
            .filter_map(|(name, path)| {
                let rest = source
                    .strip_prefix(&**name)
                    .filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
                Some((rest.len(), join(folder_of(path), rest)))
            });
        fitting.min().map(|(_, path)| path)
    }

    /// The source files whose paths end in these whole names.
    fn ending_in<'s>(&'s self, names: &'s str) -> impl Iterator<Item = FileId> + 's {
        let files = self.rows.ending_in(names).filter(|index| self.rows[*index].is_wanted);
        files.map(|index| index as FileId)
    }

    /// A path that is no more than `names` does not count, since the top has been searched.
    fn nearest_ending(&self, folder: &str, names: &str) -> Option<FileId> {
        self.ending_in(names).filter(|file| self.path(*file) != names).min_by_key(|file| {
            let path = self.path(*file);
            (std::cmp::Reverse(closeness(folder, path)), path.len())
        })
    }
}

pub(crate) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or_default(|(folder, _)| folder)
}

pub(crate) fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// How many names two paths share from the top.
pub(crate) fn closeness(a: &str, b: &str) -> usize {
    a.split('/').zip(b.split('/')).take_while(|(a, b)| a == b).count()
}

/// The folder and those above it, up to the project's.
pub(crate) fn outward(folder: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder), |folder| (!folder.is_empty()).then(|| folder_of(folder)))
}

pub(crate) fn join(folder: &str, path: &str) -> String {
    let mut names = Vec::new();
    for name in folder.split('/').chain(path.split('/')) {
        match name {
            "" | "." => {}
            ".." if names.last().is_some_and(|last| *last != "..") => _ = names.pop(),
            name => names.push(name),
        }
    }
    names.join("/")
}
