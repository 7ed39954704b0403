//! What one file declares and uses. It depends on no other file, so it is computed once for each version.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// An index into the file's names, symbols or expressions.
pub(crate) type Id = u32;

pub(crate) const UNKNOWN: Id = 0;
pub(crate) const LITERAL: Id = 1;
/// The text by which a CommonJS module names itself.
pub(crate) const OWN_EXPORTS: &str = "module.exports";

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Facts {
    /// Each name, with a line feed on both sides.
    pub names: String,
    pub name_starts: Vec<u32>,
    /// In the order of the text, each before those inside it.
    pub symbols: Vec<Symbol>,
    pub exprs: Vec<Expr>,
    /// In the order of the text.
    pub uses: Vec<Use>,
}

/// Offsets count bytes of the decoded text with LF line endings.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Symbol {
    pub name: Id,
    pub kind: Kind,
    pub parent: Option<Id>,
    /// Where its name is.
    pub at: u32,
    pub span: Range<u32>,
    /// Where its signature ends.
    pub head_end: u32,
    pub line: u32,
    pub last_line: u32,
    /// Its type, a function's result, or what an import stands for.
    pub typed: Id,
    /// The type that it belongs to, when it is declared outside that.
    pub owner: Id,
    pub bases: Vec<Id>,
    pub has_body: bool,
    pub is_public: bool,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Kind {
    Class,
    Interface,
    Struct,
    Enum,
    Alias,
    Function,
    Macro,
    Module,
    Constant,
    Variable,
    Variant,
    Field,
    Extension,
    Import,
    Glob,
    Local,
}

/// As much of an expression as tells which symbol a name in it means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Expr {
    Unknown,
    /// A value of a built-in type.
    Literal,
    /// A local of unknown type. Its name still hints at that.
    Untyped(Id),
    Symbol(Id),
    /// The supertypes of a symbol.
    Super(Id),
    /// A name that the file does not declare, and the symbol that it is used in.
    Name {
        name: Id,
        role: Role,
        within: Option<Id>,
    },
    Member {
        of: Id,
        name: Id,
        role: Role,
    },
    /// By the text that names it.
    Module(Id),
    Call(Id),
    Element(Id),
    Generic(Id, Id),
}

/// Tells namesakes in one scope apart, such as a field and a method.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Role {
    #[default]
    Plain,
    Type,
    Called,
    /// A named argument, or a key in a literal.
    Key,
    /// A test's parameter, which names a fixture, or an attribute, which leaves out its class's ending.
    Request,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Use {
    pub at: u32,
    pub expr: Id,
    pub is_call: bool,
}

impl Kind {
    pub fn is_type(self) -> bool {
        matches!(self, Kind::Class | Kind::Interface | Kind::Struct | Kind::Enum | Kind::Alias)
    }

    pub fn holds_members(self) -> bool {
        self.is_type() || self == Kind::Extension
    }

    /// Whether people would call it a symbol.
    pub fn is_declared(self) -> bool {
        !matches!(self, Kind::Extension | Kind::Import | Kind::Glob | Kind::Local)
    }

    pub fn suits(self, role: Role) -> bool {
        match role {
            Role::Type => self.is_type() || matches!(self, Kind::Module | Kind::Import),
            Role::Called => !matches!(self, Kind::Field | Kind::Module | Kind::Interface),
            Role::Plain | Role::Key | Role::Request => true,
        }
    }
}

impl Facts {
    pub fn name(&self, id: Id) -> &str {
        let start = self.name_starts[id as usize] as usize;
        let end =
            self.name_starts.get(id as usize + 1).map_or(self.names.len(), |next| *next as usize);
        &self.names[start..end - 1]
    }

    pub fn name_id(&self, name: &str) -> Option<Id> {
        let found = memchr::memmem::find(self.names.as_bytes(), format!("\n{name}\n").as_bytes())?;
        self.name_starts.binary_search(&(found as u32 + 1)).ok().map(|id| id as Id)
    }

    pub fn symbol(&self, id: Id) -> &Symbol {
        &self.symbols[id as usize]
    }

    pub fn expr(&self, id: Id) -> Expr {
        self.exprs[id as usize]
    }

    pub fn all(&self) -> impl Iterator<Item = (Id, &Symbol)> {
        (0..).zip(&self.symbols)
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = (Id, &Symbol)> + use<'_> {
        let found = self.name_id(name).into_iter();
        found.flat_map(move |name| self.all().filter(move |(_, symbol)| symbol.name == name))
    }

    /// Whether the symbol is a name for a whole module.
    pub fn is_module_import(&self, id: Id) -> bool {
        let symbol = self.symbol(id);
        symbol.kind == Kind::Import && matches!(self.expr(symbol.typed), Expr::Module(_))
    }

    /// The name that an expression ends in.
    pub fn name_of(&self, expr: Id) -> Option<Id> {
        match self.expr(expr) {
            Expr::Name { name, .. } | Expr::Member { name, .. } | Expr::Untyped(name) => Some(name),
            Expr::Symbol(symbol) => Some(self.symbol(symbol).name),
            Expr::Call(inner) | Expr::Generic(inner, _) => self.name_of(inner),
            _ => None,
        }
    }

    pub fn uses_of(&self, name: &str) -> impl Iterator<Item = &Use> + use<'_> {
        let found = self.name_id(name).into_iter();
        found.flat_map(move |name| {
            self.uses.iter().filter(move |used| self.name_of(used.expr) == Some(name))
        })
    }

    pub fn uses_in(&self, span: &Range<u32>) -> &[Use] {
        let [first, last] =
            [span.start, span.end].map(|at| self.uses.partition_point(|used| used.at < at));
        &self.uses[first..last]
    }

    pub fn use_at(&self, at: u32) -> Option<Use> {
        self.uses_in(&(at..at + 1)).first().copied()
    }

    /// The one whose name starts here.
    pub fn symbol_at(&self, at: u32) -> Option<Id> {
        self.all()
            .find(|(_, symbol)| symbol.at == at && symbol.kind != Kind::Extension)
            .map(|(id, _)| id)
    }

    /// The symbol and those around it, innermost first.
    pub fn outward(&self, from: Option<Id>) -> impl Iterator<Item = Id> {
        std::iter::successors(from, |id| self.symbol(*id).parent)
    }

    /// The innermost declaration around an offset.
    pub fn enclosing(&self, at: u32) -> Option<Id> {
        let last = self.symbols.partition_point(|symbol| symbol.span.start <= at).checked_sub(1)?;
        self.outward(Some(last as Id)).find(|id| {
            let symbol = self.symbol(*id);
            symbol.span.contains(&at)
                && (symbol.kind.is_declared() || symbol.kind == Kind::Extension)
                && !(symbol.kind == Kind::Field
                    && symbol
                        .parent
                        .is_some_and(|parent| self.symbol(parent).kind == Kind::Function))
        })
    }

    /// Its name after those of the symbols that hold it, such as `Cart.total`.
    pub fn qualified(&self, id: Id) -> String {
        let mut names = Vec::new();
        let mut next = Some(id);
        while let Some(symbol) = next.map(|id| self.symbol(id)) {
            names.push(self.name(symbol.name));
            next = symbol.parent;
            match self.expr(symbol.owner) {
                _ if symbol.kind == Kind::Extension => {}
                Expr::Symbol(owner) if names.len() < 16 => next = Some(owner),
                _ => names.extend(self.name_of(symbol.owner).map(|owner| self.name(owner))),
            }
        }
        names.reverse();
        names.join(".")
    }

    pub fn weight(&self) -> usize {
        self.names.len()
            + size_of_val(&*self.name_starts)
            + size_of_val(&*self.symbols)
            + size_of_val(&*self.exprs)
            + size_of_val(&*self.uses)
    }
}
