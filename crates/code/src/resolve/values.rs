//! The type of an expression, as far as declarations tell it. A class and its instances are one.

use std::{rc::Rc, sync::Arc};

use super::Meaning;
use crate::{
    View,
    facts::{Expr, Facts, Id, Kind, Role, Symbol, UNKNOWN},
    language::Family,
    modules::Module,
    view::{Def, FileId},
};

/// Library types that act like what they hold.
const TRANSPARENT: &[&str] = &[
    "Box",
    "Rc",
    "Arc",
    "Pin",
    "Cow",
    "Ref",
    "RefMut",
    "MutexGuard",
    "LazyLock",
    "Lazy",
    "Optional",
    "Type",
    "type",
    "Final",
    "ClassVar",
    "Annotated",
    "Union",
    "Awaitable",
    "Promise",
    "Readonly",
    "Partial",
    "Required",
    "NonNullable",
    "Omit",
    "Pick",
    "Task",
    "ValueTask",
    "unique_ptr",
    "shared_ptr",
];
/// Library methods that give what their receiver holds.
const UNWRAPPING: &[&str] = &[
    "unwrap",
    "expect",
    "unwrap_or",
    "unwrap_or_else",
    "unwrap_or_default",
    "borrow",
    "borrow_mut",
    "or_default",
    "or_insert",
    "or_insert_with",
    "get_or_init",
    "orElseThrow",
];
/// Those that give one element, which Rust wraps in an option.
const PICKING: &[&str] = &[
    "get", "get_mut", "first", "last", "last_mut", "pop", "next", "find", "at", "shift", "remove",
    "peek", "front", "back", "First", "Single",
];
/// Those that give the same elements again.
const CARRYING: &[&str] = &[
    "clone",
    "cloned",
    "copied",
    "copy",
    "to_owned",
    "to_vec",
    "as_ref",
    "as_mut",
    "as_deref",
    "as_deref_mut",
    "as_slice",
    "iter",
    "iter_mut",
    "into_iter",
    "values",
    "values_mut",
    "drain",
    "entry",
    "rev",
    "skip",
    "take",
    "filter",
    "slice",
    "sort",
    "concat",
    "reverse",
    "collect",
    "peekable",
    "ok",
    "ok_or",
    "ok_or_else",
    "map_err",
    "context",
    "with_context",
    "lock",
    "stream",
    "Where",
    "ToList",
];

#[derive(Clone)]
pub(crate) enum Value {
    Unknown,
    /// Of a library's type, with what it holds if that is known.
    Outside(Option<Rc<Value>>),
    /// A library's method, with its result.
    Method(Rc<Value>),
    Module(Module),
    /// With its first type argument.
    Symbol(Def, Option<Rc<Value>>),
    Super(Def),
}

impl Value {
    pub fn def(&self) -> Option<&Def> {
        match self {
            Value::Symbol(def, _) => Some(def),
            _ => None,
        }
    }

    fn held(&self) -> Value {
        match self {
            Value::Outside(Some(held)) | Value::Symbol(_, Some(held)) => (**held).clone(),
            _ => Value::Unknown,
        }
    }
}

impl View<'_> {
    pub(crate) fn value(&self, file: FileId, facts: &Arc<Facts>, expr: Id) -> Value {
        let of = |inner| self.value(file, facts, inner);
        self.memo.once(&self.memo.values, (file, expr), Value::Unknown, || match facts.expr(expr) {
            Expr::Unknown | Expr::Untyped(_) => Value::Unknown,
            // A module that exports one thing as a whole can have other exports too.
            Expr::Symbol(id) if facts.is_module_import(id) => of(facts.symbol(id).typed),
            Expr::Super(id) => Value::Super(Def { file, facts: facts.clone(), id }),
            Expr::Call(callee) => match (facts.expr(callee), of(callee)) {
                (Expr::Name { name, .. }, Value::Outside(_))
                    if !facts.name(name).starts_with(char::is_uppercase) =>
                {
                    Value::Unknown
                }
                (_, callee) => self.call(callee),
            },
            Expr::Element(inner) => of(inner).held(),
            Expr::Generic(inner, argument) => match (of(inner), of(argument)) {
                (Value::Outside(None), held)
                    if facts
                        .name_of(inner)
                        .is_some_and(|name| TRANSPARENT.contains(&facts.name(name))) =>
                {
                    held
                }
                // Python writes an index as it writes a type argument.
                (Value::Outside(Some(held)), _) if self.family(file) == Family::Python => {
                    (*held).clone()
                }
                (Value::Outside(None), Value::Outside(None) | Value::Unknown)
                    if self.family(file) == Family::Python =>
                {
                    Value::Unknown
                }
                (Value::Outside(_), held) => Value::Outside(Some(held.into())),
                (Value::Symbol(def, _), held) => Value::Symbol(def, Some(held.into())),
                _ => Value::Unknown,
            },
            named => match (self.meaning(file, facts, expr), named) {
                (Meaning::Symbols(defs), _) => {
                    let mut values = defs.iter().take(8).map(|def| self.value_of(def));
                    values.find(|value| !matches!(value, Value::Unknown)).unwrap_or(Value::Unknown)
                }
                (Meaning::Module(module), _) => Value::Module(module),
                (_, Expr::Member { of: receiver, name, role }) => {
                    library_member(of(receiver), facts.name(name), role, self.family(file))
                }
                // A macro can hide a variable's declaration.
                (Meaning::Outside, Expr::Name { role: Role::Plain, .. })
                    if self.family(file) == Family::C =>
                {
                    Value::Unknown
                }
                (Meaning::Outside, _) => Value::Outside(None),
                (Meaning::Unknown, _) => Value::Unknown,
            },
        })
    }

    pub(crate) fn value_of(&self, def: &Def) -> Value {
        let holds_members = || {
            def.facts
                .symbols
                .get(def.id as usize + 1)
                .is_some_and(|next| next.parent == Some(def.id))
        };
        // As in `app.listen = function () {}`.
        let gains_members = || {
            let is_its = |other: &Symbol| def.facts.expr(other.owner) == Expr::Symbol(def.id);
            def.kind == Kind::Variable
                && self.family(def.file) == Family::Script
                && def.facts.symbols.iter().any(is_its)
                && !matches!(self.value(def.file, &def.facts, def.typed), Value::Module(_))
        };
        match def.kind {
            Kind::Extension => self.value(def.file, &def.facts, def.owner),
            // Go gives an alias methods of its own.
            Kind::Alias
                if def.typed == UNKNOWN
                    || !def.bases.is_empty()
                    || self.family(def.file) == Family::Go
                    || holds_members() =>
            {
                Value::Symbol(def.clone(), None)
            }
            Kind::Variable | Kind::Field
                if (holds_members() || gains_members())
                    && !matches!(
                        self.value(def.file, &def.facts, def.typed),
                        Value::Symbol(..)
                    ) =>
            {
                Value::Symbol(def.clone(), None)
            }
            Kind::Variable | Kind::Field | Kind::Constant | Kind::Local | Kind::Alias => {
                self.value(def.file, &def.facts, def.typed)
            }
            Kind::Variant if !holds_members() => {
                def.parent().map_or(Value::Unknown, |parent| Value::Symbol(parent, None))
            }
            _ => Value::Symbol(def.clone(), None),
        }
    }

    pub(super) fn call(&self, callee: Value) -> Value {
        match callee {
            // JavaScript's constructors can be plain functions.
            Value::Symbol(ref def, _)
                if def.typed == UNKNOWN
                    && self.family(def.file) == Family::Script
                    && def.name().starts_with(char::is_uppercase) =>
            {
                callee
            }
            Value::Symbol(def, _) if def.kind == Kind::Function => {
                self.value(def.file, &def.facts, def.typed)
            }
            Value::Symbol(def, _) if def.kind == Kind::Macro => Value::Unknown,
            Value::Method(result) => (*result).clone(),
            Value::Module(module) => {
                let exported = self.member(
                    &Value::Module(module),
                    Family::Script,
                    "default",
                    Default::default(),
                );
                exported.defs().first().map_or(Value::Unknown, |def| self.value_of(def))
            }
            callee => callee,
        }
    }
}

/// A member that the project does not declare.
fn library_member(receiver: Value, name: &str, role: Role, family: Family) -> Value {
    let is_picking = PICKING.contains(&name);
    let result = match &receiver {
        Value::Outside(None) if name.starts_with(char::is_uppercase) => return receiver,
        Value::Outside(None)
            if role == Role::Type || family == Family::Rust && role != Role::Called =>
        {
            return receiver;
        }
        Value::Outside(None) if family == Family::Script && !family.is_everyday(name) => {
            return receiver;
        }
        Value::Symbol(..)
            if matches!(name, "clone" | "default" | "from" | "to_owned" | "as_ref" | "as_mut") =>
        {
            receiver
        }
        Value::Outside(Some(_))
            if UNWRAPPING.contains(&name) || is_picking && family != Family::Rust =>
        {
            receiver.held()
        }
        Value::Outside(Some(_)) if is_picking || CARRYING.contains(&name) => receiver,
        _ => return Value::Unknown,
    };
    Value::Method(result.into())
}
