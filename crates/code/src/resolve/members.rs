//! Looks a name up in a module or a type.

use std::sync::Arc;

use deskgate_index::within;

use super::{Meaning, Value};
use crate::{
    View,
    facts::{Expr, Facts, Id, Kind, Role, Symbol, UNKNOWN},
    language::Family,
    modules::Module,
    view::{Def, FileId},
};

/// How many types one lookup visits.
const MOST_TYPES: usize = 64;
const MOST_REEXPORTS: usize = 8;

impl View<'_> {
    pub(crate) fn member(&self, of: &Value, family: Family, name: &str, role: Role) -> Meaning {
        let found = match of {
            Value::Module(module) => self
                .member_of_module(module, family, name, role, &mut Vec::new())
                .or_else(|| self.exported_macro(module, name))
                .or_else(|| {
                    self.assigned_exports(module).find_map(|whole| match whole {
                        Meaning::Module(next) => {
                            self.member_of_module(&next, family, name, role, &mut Vec::new())
                        }
                        whole => {
                            let value = self.value_of(whole.defs().first()?);
                            Some(self.member_of_type(value.def()?, name, role, &mut Vec::new()))
                        }
                    })
                })
                .unwrap_or(Meaning::Unknown),
            Value::Symbol(def, _) if def.kind == Kind::Function && role == Role::Key => {
                Meaning::Outside
            }
            Value::Symbol(def, _) => match self.member_of_type(def, name, role, &mut Vec::new()) {
                Meaning::Unknown if def.kind == Kind::Function => match self.call(of.clone()) {
                    Value::Symbol(result, _) if result.kind == Kind::Function => Meaning::Unknown,
                    result => self.member(&result, family, name, role),
                },
                found => found,
            },
            Value::Super(def) => self.inherited(def, name, role, &mut Vec::new()),
            Value::Outside(_) | Value::Method(_) => Meaning::Outside,
            Value::Unknown => Meaning::Unknown,
        };
        if matches!(found, Meaning::Outside) && self.extends_library(family, name, role) {
            return Meaning::Unknown;
        }
        // A named argument means a field, or else a parameter.
        let is_field =
            found.defs().iter().any(|def| def.kind == Kind::Field && def.owner == UNKNOWN);
        if role == Role::Key && !is_field { Meaning::Outside } else { found }
    }

    /// Whether the project gives a member of this name to a type from outside.
    pub(super) fn extends_library(&self, family: Family, name: &str, role: Role) -> bool {
        let is_for_library =
            |block: &Def| block.kind == Kind::Extension && self.owner(block).is_none();
        let is_given = |def: &Def| match family {
            Family::Rust => def.parent().is_some_and(|holder| {
                holder.kind == Kind::Interface && self.subtypes(&holder).iter().any(is_for_library)
            }),
            Family::Swift => def.parent().is_some_and(|block| is_for_library(&block)),
            _ => self.source(def.file).get(def.at..def.head_end).contains("(this "),
        };
        let can_be = match family {
            Family::Rust => role == Role::Called && !family.is_everyday(name),
            Family::CSharp => role == Role::Called,
            Family::Swift => role != Role::Key,
            _ => false,
        };
        let is_own = |def: &&Def| self.family(def.file) == family;
        can_be && self.declarations(name).iter().filter(is_own).any(is_given)
    }

    /// The symbol that a CommonJS module is as a whole.
    pub(super) fn whole_export(&self, module: &Module) -> Option<Meaning> {
        self.assigned_exports(module).find(|found| !found.defs().is_empty())
    }

    /// What `module.exports` names, and while that is a module, what its own names.
    fn assigned_exports(&self, module: &Module) -> impl Iterator<Item = Meaning> {
        let assigned = |module: &Module| {
            let file =
                *module.files.first().filter(|file| self.family(**file) == Family::Script)?;
            let facts = self.facts(file)?;
            // It is the default export that has no `export` before it.
            let is_assigned = |own: &Symbol| own.kind == Kind::Import && !own.is_public;
            let (_, export) = facts.named("default").find(|(_, own)| is_assigned(own))?;
            let is_name = !matches!(facts.expr(export.typed), Expr::Call(_));
            is_name.then(|| self.meaning(file, &facts, export.typed))
        };
        let next = move |last: &Meaning| match last {
            Meaning::Module(module) => assigned(module),
            _ => None,
        };
        std::iter::successors(assigned(module), next).take(MOST_REEXPORTS)
    }

    /// A supertype, as its subtype names it.
    pub(crate) fn base(&self, file: FileId, facts: &Arc<Facts>, expr: Id) -> Value {
        match self.value(file, facts, expr) {
            module @ Value::Module(_) => self.call(module),
            value => value,
        }
    }

    /// `#[macro_export]` puts a macro at the top of its crate.
    fn exported_macro(&self, module: &Module, name: &str) -> Option<Meaning> {
        let root = *module.files.first()?;
        if self.family(root) != Family::Rust || !self.is_crate_root(root) {
            return None;
        }
        let is_its = |def: &&Def| {
            def.kind == Kind::Macro && within(self.path(def.file), &module.folder).is_some() && {
                let source = self.source(def.file);
                let mut lines = source.first_line(def)..=def.line;
                lines.any(|line| source.line(line).contains("macro_export"))
            }
        };
        Meaning::of(self.declarations(name).iter().filter(is_its).cloned().collect(), Role::Called)
    }

    pub(super) fn member_of_module(
        &self,
        module: &Module,
        family: Family,
        name: &str,
        role: Role,
        seen: &mut Vec<FileId>,
    ) -> Option<Meaning> {
        let declaring = (module.files.len() > 1).then(|| self.declarations(name));
        let may_have = |file: &&FileId| {
            declaring.as_ref().is_none_or(|defs| defs.iter().any(|def| def.file == **file))
        };
        let in_file = |file: &FileId| {
            let facts = Some(file)
                .filter(|file| !seen.contains(file))
                .and_then(|file| self.facts(*file))?;
            seen.push(*file);
            // Java's static imports name a class as if it were a package.
            let is_top = |def: &Def| {
                def.parent.is_none() && def.owner == UNKNOWN
                    || family == Family::Java && module.files.len() == 1
            };
            let own = Def::named(*file, &facts, name).into_iter().filter(is_top).collect();
            self.among(own, role)
                .or_else(|| self.through_globs(*file, &facts, name, role, false, seen))
        };
        let found = module.files.iter().filter(may_have).find_map(in_file);
        let inner = || self.submodule(module, family, name).map(Meaning::Module);
        found.clone().filter(Meaning::is_found).or_else(inner).or(found)
    }

    /// Declarations win over imports of the same name.
    fn among(&self, defs: Vec<Def>, role: Role) -> Option<Meaning> {
        let (imports, mut declared): (Vec<_>, Vec<_>) =
            defs.into_iter().partition(|def| def.kind == Kind::Import);
        declared.retain(|def| def.kind.is_declared());
        let is_only_module =
            role != Role::Type && declared.iter().all(|def| def.kind == Kind::Module);
        let imported = || {
            imports
                .iter()
                .map(|def| self.follow(def.clone()))
                .reduce(|first, next| if first.is_found() { first } else { next })
        };
        let own = || match Meaning::of(declared.clone(), role)? {
            Meaning::Symbols(defs) if defs[0].kind == Kind::Module => {
                Some(self.follow(defs[0].clone()))
            }
            found => Some(found),
        };
        if is_only_module {
            imported().filter(Meaning::is_found).or_else(own).or_else(imported)
        } else {
            own().or_else(imported)
        }
    }

    pub(crate) fn member_of_type(
        &self,
        own: &Def,
        name: &str,
        role: Role,
        seen: &mut Vec<Def>,
    ) -> Meaning {
        if seen.contains(own) || seen.len() > MOST_TYPES {
            return Meaning::Unknown;
        }
        seen.push(own.clone());
        let family = self.family(own.file);
        // C# has partial classes, and several languages reopen a namespace.
        let is_named_alike = |holder: &Def| {
            // A namespace that is declared for a whole file is no part of a name.
            let is_file_wide =
                family == Family::CSharp && (holder.parent.is_none() || own.parent.is_none());
            holder.name() == own.name() && (is_file_wide || holder.qualified() == own.qualified())
        };
        let is_part = |holder: &Def| {
            holder.kind == own.kind
                && is_named_alike(holder)
                && (family == Family::CSharp
                    || holder.file == own.file && holder.parent == own.parent
                    || own.kind == Kind::Module)
        };
        let is_member = |def: &Def| match def
            .parent()
            .filter(|parent| parent.kind != Kind::Extension && def.owner == UNKNOWN)
        {
            Some(parent) => parent == *own || is_part(&parent),
            None => def.kind != Kind::Extension && self.owner(def).as_ref() == Some(own),
        };
        let mut found: Vec<_> =
            Def::named(own.file, &own.facts, name).into_iter().filter(is_member).collect();
        let is_enough = found.iter().any(|def| def.has_body && def.kind.suits(role));
        if !is_enough
            && family.has_extensions()
            && (own.kind.is_type() || own.kind == Kind::Module && family.has_implicit_self())
        {
            let names_it = |def: &&Def| {
                def.file != own.file && def.qualified().rsplit('.').nth(1) == Some(own.name())
            };
            found.extend(
                self.declarations(name)
                    .iter()
                    .filter(names_it)
                    .filter(|def| is_member(def))
                    .cloned(),
            );
        }
        // Rust prefers a type's own method to a trait's, and Python a class's attribute to an assignment.
        found.sort_by_key(|def| {
            def.owner != UNKNOWN && def.kind == Kind::Field
                || def.parent().is_some_and(|parent| {
                    parent.kind == Kind::Extension && !parent.bases.is_empty()
                })
        });
        if family == Family::Rust && role == Role::Called {
            found.retain(|def| def.kind != Kind::Field);
        }
        // An assignment to a field that a supertype has declares nothing new.
        if family == Family::Script
            && found.first().is_some_and(|def| def.kind == Kind::Field && def.owner != UNKNOWN)
            && let inherited @ Meaning::Symbols(_) =
                self.inherited(own, name, role, &mut seen.clone())
        {
            return inherited;
        }
        self.among(found, role).unwrap_or_else(|| self.inherited(own, name, role, seen))
    }

    fn inherited(&self, own: &Def, name: &str, role: Role, seen: &mut Vec<Def>) -> Meaning {
        let mut result = Meaning::Unknown;
        let family = self.family(own.file);
        let target = (family == Family::Rust && name != "Target")
            .then(|| self.member_of_type(own, "Target", Role::Type, &mut Vec::new()));
        let dereferenced = target.iter().flat_map(Meaning::defs).map(|alias| self.value_of(alias));
        let aliased =
            (own.kind == Kind::Alias).then(|| self.value(own.file, &own.facts, own.typed));
        for base in self.bases(own).into_iter().chain(dereferenced).chain(aliased) {
            match base {
                Value::Symbol(base, _) => match self.member_of_type(&base, name, role, seen) {
                    Meaning::Unknown => {}
                    Meaning::Outside => result = Meaning::Outside,
                    found => return found,
                },
                Value::Outside(_) if family != Family::Rust => result = Meaning::Outside,
                _ => {}
            }
        }
        result
    }

    /// What a type extends or implements, in its declaration or elsewhere.
    pub(crate) fn bases(&self, own: &Def) -> Vec<Value> {
        let all = match self.family(own.file) {
            Family::Rust | Family::Swift if own.kind.is_type() => {
                self.declarations(own.name()).to_vec()
            }
            Family::Script if own.kind == Kind::Function => {
                Def::named(own.file, &own.facts, own.name())
            }
            _ => Vec::new(),
        };
        let is_its = |def: &&Def| {
            def.kind == Kind::Extension
                && !def.bases.is_empty()
                && self.owner(def).as_ref() == Some(own)
        };
        let parts = [own].into_iter().chain(all.iter().filter(is_its));
        parts
            .flat_map(|part| part.bases.iter().map(|base| self.base(part.file, &part.facts, *base)))
            .collect()
    }

    /// The type that a member or an extension belongs to.
    pub(crate) fn owner(&self, def: &Def) -> Option<Def> {
        if def.owner == UNKNOWN {
            let parent = def.parent().filter(|parent| parent.kind.holds_members())?;
            return if parent.kind == Kind::Extension { self.owner(&parent) } else { Some(parent) };
        }
        match self.value(def.file, &def.facts, def.owner) {
            Value::Symbol(owner, _) => Some(owner),
            _ => None,
        }
    }

    /// The project's types that `own` is one of, nearest first, without itself.
    pub(crate) fn ancestors(&self, own: &Def) -> Vec<Def> {
        let mut all = vec![own.clone()];
        for index in 0..MOST_TYPES {
            let Some(next) = all.get(index).cloned() else { break };
            for base in self.bases(&next) {
                all.extend(base.def().filter(|base| !all.contains(base)).cloned());
            }
        }
        all.split_off(1)
    }
}
