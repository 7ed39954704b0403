//! What a name means across files: through imports, members, supertypes and the types of values.

mod fixtures;
mod guess;
mod members;
mod values;

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    sync::Arc,
};

use rustc_hash::FxHashMap;
pub(crate) use values::Value;

use crate::{
    View,
    facts::{Expr, Facts, Id, Kind, Role},
    language::{Family, Sight},
    modules::{Module, closeness, folder_of},
    view::{Def, FileId},
};

/// How many steps deep one name is followed.
const DEEPEST: usize = 80;

#[derive(Clone)]
pub(crate) enum Meaning {
    /// Never empty. Several are overloads, or a declaration and its definition, the best first.
    Symbols(Rc<[Def]>),
    Module(Module),
    /// Something from a dependency or the language itself.
    Outside,
    Unknown,
}

#[derive(Default)]
pub(crate) struct Memo {
    meanings: RefCell<FxHashMap<(FileId, Id), Meaning>>,
    values: RefCell<FxHashMap<(FileId, Id), Value>>,
    /// How many files mention a name.
    fame: RefCell<FxHashMap<String, usize>>,
    depth: Cell<usize>,
}

impl Memo {
    pub fn clear(&self) {
        self.meanings.take();
        self.values.take();
    }

    /// While `work` runs, a cycle that leads back here gets `unknown`.
    fn once<T: Clone>(
        &self,
        known: &RefCell<FxHashMap<(FileId, Id), T>>,
        key: (FileId, Id),
        unknown: T,
        work: impl FnOnce() -> T,
    ) -> T {
        if let Some(known) = known.borrow().get(&key) {
            return known.clone();
        }
        if self.depth.get() > DEEPEST {
            return unknown;
        }
        known.borrow_mut().insert(key, unknown);
        self.depth.update(|depth| depth + 1);
        let found = work();
        self.depth.update(|depth| depth - 1);
        known.borrow_mut().insert(key, found.clone());
        found
    }
}

impl Meaning {
    fn of(mut defs: Vec<Def>, role: Role) -> Option<Self> {
        let suits = |def: &Def| {
            def.kind.suits(role)
                && (role == Role::Called || !matches!(def.kind, Kind::Function | Kind::Macro))
        };
        if defs.iter().any(suits) {
            defs.retain(suits);
        }
        defs.sort_by_key(|def| !def.has_body);
        (!defs.is_empty()).then(|| Meaning::Symbols(defs.into()))
    }

    pub fn defs(&self) -> &[Def] {
        match self {
            Meaning::Symbols(defs) => defs,
            _ => &[],
        }
    }

    fn is_found(&self) -> bool {
        matches!(self, Meaning::Symbols(_) | Meaning::Module(_))
    }
}

impl View<'_> {
    pub(crate) fn meaning(&self, file: FileId, facts: &Arc<Facts>, expr: Id) -> Meaning {
        self.memo.once(&self.memo.meanings, (file, expr), Meaning::Unknown, || {
            match facts.expr(expr) {
                Expr::Symbol(id) => self.follow(Def { file, facts: facts.clone(), id }),
                // `[Audit]` means `AuditAttribute`.
                Expr::Name { name, role: Role::Request, .. }
                    if self.family(file) == Family::CSharp =>
                {
                    let mut names =
                        ["Attribute", ""].map(|end| [facts.name(name), end].concat()).into_iter();
                    names
                        .find_map(|name| self.global(file, &name, Role::Type))
                        .unwrap_or(Meaning::Outside)
                }
                Expr::Name { name, role: Role::Request, .. } => {
                    self.fixture(file, facts.name(name))
                }
                Expr::Name { name, role, within } => {
                    self.undeclared(file, facts, facts.name(name), role, within)
                }
                Expr::Member { of, name, role } => self.member(
                    &self.value(file, facts, of),
                    self.family(file),
                    facts.name(name),
                    role,
                ),
                Expr::Module(source) => {
                    self.module(file, facts.name(source)).map_or(Meaning::Outside, Meaning::Module)
                }
                Expr::Generic(inner, _) | Expr::Call(inner) => self.meaning(file, facts, inner),
                Expr::Literal => Meaning::Outside,
                _ => Meaning::Unknown,
            }
        })
    }

    /// What an import stands for, and any other symbol with its other declarations.
    pub(crate) fn follow(&self, def: Def) -> Meaning {
        let is_elsewhere =
            def.kind == Kind::Module && matches!(def.facts.expr(def.typed), Expr::Module(_));
        if def.kind == Kind::Import || is_elsewhere {
            let meaning = self.meaning(def.file, &def.facts, def.typed);
            let Meaning::Module(module) = &meaning else { return meaning };
            return self.whole_export(module).unwrap_or(meaning);
        }
        Meaning::Symbols(if def.has_body { [def].into() } else { self.twins(&def).into() })
    }

    /// All declarations of the same thing, such as a prototype and its function. Bodies come first.
    pub(crate) fn twins(&self, def: &Def) -> Vec<Def> {
        if def.kind == Kind::Local {
            return vec![def.clone()];
        }
        let (family, name) = (self.family(def.file), def.qualified());
        // C++ can define a member outside its class and namespace.
        let is_within = |long: &str, short: &str| {
            family == Family::C && short.contains('.') && long.ends_with(&format!(".{short}"))
        };
        let is_named_alike =
            |other: &str| other == name || is_within(other, &name) || is_within(&name, other);
        let is_twin = |other: &Def| {
            other.kind.is_declared()
                && is_named_alike(&other.qualified())
                && (other.kind == def.kind
                    || family != Family::Rust && other.kind.is_type() == def.kind.is_type())
        };
        let is_beside = |other: &Def| {
            other.parent == def.parent || def.kind == Kind::Field || family == Family::C
        };
        let is_nested = def.parent().is_some_and(|parent| parent.kind == Kind::Function)
            && def.kind != Kind::Field;
        let mut twins: Vec<_> = Def::named(def.file, &def.facts, def.name())
            .into_iter()
            .filter(|other| other == def || !is_nested && is_twin(other) && is_beside(other))
            .collect();
        if family == Family::C
            && matches!(def.kind, Kind::Function | Kind::Variable | Kind::Macro)
            && self.is_shared(def)
        {
            let others = self.declarations(def.name());
            twins.extend(
                others
                    .iter()
                    .filter(|other| {
                        other.file != def.file && is_twin(other) && self.is_shared(other)
                    })
                    .cloned(),
            );
        }
        twins.sort_by_key(|twin| !twin.has_body);
        twins
    }

    /// Whether other files can see it, in a language that needs no imports.
    pub(crate) fn is_shared(&self, def: &Def) -> bool {
        let is_header =
            self.path(def.file).rsplit('.').next().is_some_and(|ending| ending.starts_with('h'));
        self.family(def.file) != Family::C
            || is_header
            || def.is_public && matches!(def.kind, Kind::Function | Kind::Variable)
    }

    /// A name that its file does not declare.
    fn undeclared(
        &self,
        file: FileId,
        facts: &Arc<Facts>,
        name: &str,
        role: Role,
        within: Option<Id>,
    ) -> Meaning {
        let family = self.family(file);
        let holders = facts.outward(within).map(|id| Def { file, facts: facts.clone(), id });
        let mut types = holders.filter_map(|holder| {
            if holder.kind.is_type() { Some(holder) } else { self.owner(&holder) }
        });
        let inherited = types.find_map(|own| {
            Some(self.member_of_type(&own, name, role, &mut Vec::new())).filter(Meaning::is_found)
        });
        // A property can have the name of its type.
        let is_other =
            |def: &Def| self.is_constructor(def) || role == Role::Type && def.kind == Kind::Field;
        let found = inherited.filter(|found| !found.defs().iter().any(is_other));
        let in_sight = || match family.sight() {
            // `#[macro_use]` makes a macro known with no import.
            Sight::File
                if family == Family::Rust
                    && role == Role::Called
                    && name.starts_with(char::is_lowercase) =>
            {
                self.global(file, name, role).filter(|found| found.defs()[0].kind == Kind::Macro)
            }
            Sight::File if family == Family::Rust => self.rust_crate(name).map(Meaning::Module),
            Sight::File => None,
            Sight::Folder if family == Family::Go => self
                .global(file, name, role)
                .or_else(|| self.go_package(file, facts, name).map(Meaning::Module)),
            Sight::Folder | Sight::Project => self.global(file, name, role).or_else(|| {
                let is_own_call =
                    family == Family::Swift && within.is_some() && role == Role::Called;
                (is_own_call && self.extends_library(family, name, role))
                    .then_some(Meaning::Unknown)
            }),
        };
        found
            .or_else(|| self.through_globs(file, facts, name, role, true, &mut vec![file]))
            .or_else(in_sight)
            .unwrap_or(Meaning::Outside)
    }

    pub(crate) fn is_constructor(&self, def: &Def) -> bool {
        def.kind == Kind::Function
            && self.family(def.file).has_implicit_self()
            && def.qualified().rsplit('.').nth(1) == Some(def.name())
    }

    /// The nearest top-level declaration that needs no import.
    fn global(&self, from: FileId, name: &str, role: Role) -> Option<Meaning> {
        let (family, path) = (self.family(from), self.path(from));
        let is_top = |def: &Def| {
            let is_open = |parent: Def| {
                parent.kind == Kind::Module || family == Family::C && def.kind == Kind::Constant
            };
            def.kind.is_declared()
                && def.parent().is_none_or(is_open)
                && def.owner == crate::facts::UNKNOWN
        };
        // Java's tests are in another folder than their package's other classes.
        let package = |path| folder_of(path).rsplit("java/").next();
        let is_in_sight = |def: &Def| match family.sight() {
            Sight::Folder => package(self.path(def.file)) == package(path),
            _ => def.file == from || self.is_shared(def),
        };
        let all = self.declarations(name);
        let mut defs: Vec<_> = all
            .iter()
            .filter(|def| self.family(def.file) == family && is_top(def) && is_in_sight(def))
            .cloned()
            .collect();
        if family == Family::C && defs.iter().any(|def| def.kind.is_type() == (role == Role::Type))
        {
            defs.retain(|def| {
                def.kind.is_type() == (role == Role::Type) || def.kind == Kind::Module
            });
        }
        defs.sort_by_key(|def| std::cmp::Reverse(closeness(path, self.path(def.file))));
        let first = defs.first()?.qualified();
        defs.retain(|def| def.qualified() == first);
        Meaning::of(defs, if family == Family::C { Role::Called } else { role })
    }

    /// Through `from a import *` and its like. Those inside blocks count only for the file's own uses.
    fn through_globs(
        &self,
        file: FileId,
        facts: &Arc<Facts>,
        name: &str,
        role: Role,
        is_own: bool,
        seen: &mut Vec<FileId>,
    ) -> Option<Meaning> {
        let family = self.family(file);
        // An `export *` brings no name into its own file, and an include is covered by sight.
        if family == Family::C || family == Family::Script && is_own {
            return None;
        }
        let globs = facts
            .symbols
            .iter()
            .filter(|symbol| symbol.kind == Kind::Glob && (is_own || symbol.parent.is_none()));
        let is_about = |typed: Id| facts.name_of(typed).is_some_and(|own| facts.name(own) == name);
        let mut sources: Vec<_> = globs
            .filter(|glob| !is_about(glob.typed))
            .map(|glob| self.value(file, facts, glob.typed))
            .collect();
        // A module that only imports the name may have it from this very file.
        if sources.len() > 1 {
            let declared = self.declarations(name);
            let declares = |module: &Module| {
                declared.iter().any(|def| def.parent.is_none() && module.files.contains(&def.file))
            };
            sources
                .sort_by_key(|source| !matches!(source, Value::Module(module) if declares(module)));
        }
        sources.into_iter().find_map(|source| match source {
            Value::Module(module) => {
                self.member_of_module(&module, family, name, role, seen).filter(Meaning::is_found)
            }
            value => Some(self.member(&value, family, name, role)).filter(Meaning::is_found),
        })
    }
}
