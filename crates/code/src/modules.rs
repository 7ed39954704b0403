//! Finds the files that an import means.

mod packages;
mod rust;
mod script;

use std::{
    cell::{OnceCell, RefCell},
    rc::Rc,
    sync::Arc,
};

pub(crate) use packages::Package;
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::{
    View,
    facts::OWN_EXPORTS,
    facts::{Expr, Facts, Kind},
    language::Family,
    view::FileId,
};

/// A Python package with no `__init__.py` has only its folder.
#[derive(Clone, PartialEq)]
pub(crate) struct Module {
    pub files: Rc<[FileId]>,
    /// Where its submodules are.
    pub folder: Rc<str>,
}

#[derive(Default)]
pub(crate) struct Modules {
    known: RefCell<FxHashMap<(String, String), Option<Module>>>,
    /// Each after its manifest's path.
    packages: OnceCell<Vec<(Arc<str>, Package)>>,
    configs: RefCell<FxHashMap<String, Option<Rc<Value>>>>,
}

impl View<'_> {
    /// `None` for a module from outside the project.
    pub(crate) fn module(&self, from: FileId, source: &str) -> Option<Module> {
        let (path, family) = (self.path(from), self.family(from));
        if family == Family::Script && source == OWN_EXPORTS {
            return Some(self.file_module(from));
        }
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
                .and_then(|(folder, rest)| self.folder_module(&join(folder, rest), family)),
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

    /// A Go package that the file imports by a path which does not end in its name.
    pub(crate) fn go_package(&self, from: FileId, facts: &Facts, name: &str) -> Option<Module> {
        let imports = facts.symbols.iter().filter(|symbol| symbol.kind == Kind::Import);
        // Go allows no import that is not used.
        let mut unused = imports.filter(|own| facts.uses_of(facts.name(own.name)).next().is_none());
        let is_in_package = |file: &FileId| {
            let starts_it = |line: &str| line.split_whitespace().take(2).eq(["package", name]);
            self.source(*file).text.lines().any(starts_it)
        };
        unused.find_map(|import| {
            let Expr::Module(source) = facts.expr(import.typed) else { return None };
            let module = self.module(from, facts.name(source))?;
            module.files.iter().any(is_in_package).then_some(module)
        })
    }

    pub(crate) fn file_module(&self, file: FileId) -> Module {
        let path = self.path(file);
        let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
        let is_folders = matches!(
            (self.family(file), name_of(stem)),
            (Family::Python, "__init__")
                | (Family::Rust, "mod" | "lib" | "main")
                | (Family::Script, "index")
        ) || self.is_rust_library(file);
        Module {
            files: [file].into(),
            folder: if is_folders { folder_of(path) } else { stem }.into(),
        }
    }

    /// Whether the file stands for its folder, as `index.js` and `__init__.py` do.
    pub(crate) fn is_index(&self, file: FileId) -> bool {
        *self.file_module(file).folder == *folder_of(self.path(file))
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
