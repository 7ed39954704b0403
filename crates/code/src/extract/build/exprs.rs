//! Describes expressions, and finds what a name means within its file.

use tree_sitter::Node;

use super::{Builder, is_usable, unquoted};
use crate::{
    extract::{Mark, Part, Shape},
    facts::{Expr, Id, Kind, LITERAL, OWN_EXPORTS, Role, UNKNOWN},
    language::Family,
};

/// How far a chain of members, calls and locals is followed.
const DEEPEST: usize = 60;
/// How far back the start of a call's arguments is looked for, among a macro's tokens.
const LONGEST_ARGUMENTS: usize = 200;

/// A word that means a local which is left out.
pub(super) struct Dropped(Id);

impl<'t> Builder<'t> {
    /// Gives its role to the name that each call ends in.
    pub(super) fn mark_calls(&mut self) {
        let shapes = &self.gathered.shapes;
        let through = |node: &Node<'t>| {
            shapes
                .get(&node.id())
                .filter(|shape| matches!(shape.mark, Mark::Same | Mark::Generic))?
                .inner
        };
        for call in shapes.values().filter(|shape| shape.mark == Mark::Call) {
            let callee = std::iter::successors(call.inner, through).take(DEEPEST).last();
            let callee = callee.filter(|callee| callee.named_child_count() == 0);
            if let Some(callee) = callee {
                let word = self.gathered.words.entry(callee.start_byte());
                word.is_built = self.family == Family::C && word.role == Role::Type;
                word.role = if word.is_built { Role::Type } else { Role::Called };
            }
        }
        for word in self.gathered.words.all_mut().filter(|word| word.is_token) {
            word.role = match self.text.as_bytes()[word.end..] {
                [b'(', ..] | [b'!', b'(' | b'[' | b'{', ..] => Role::Called,
                [b':', b':', ..] => Role::Type,
                _ => word.role,
            };
        }
    }

    /// The type of an item, or what an import stands for.
    pub(super) fn type_of(&mut self, id: Id) -> Id {
        let item = &mut self.items[id as usize];
        if let Some(typed) = item.typed {
            return typed;
        }
        // It stays unknown for whatever in its own value leads back to it.
        item.typed = Some(UNKNOWN);
        let taken = self.destructured(id);
        let item = &self.items[id as usize];
        let typed = match item.draft.typed {
            _ if let Some(member) = taken => member,
            None if item.kind == Kind::Import
                || self
                    .gathered
                    .words
                    .get(item.draft.name.start_byte())
                    .is_some_and(|word| word.object.is_some() && item.kind == Kind::Local) =>
            {
                let name = item.draft.name;
                self.expr(name)
            }
            None => UNKNOWN,
            // The object that a function returns has that function's own functions.
            Some((.., node)) if item.kind == Kind::Function && node.kind() == "object" => {
                self.item(id).unwrap_or(UNKNOWN)
            }
            Some((_, part, node)) => match (part, self.expr(node)) {
                (_, UNKNOWN) => UNKNOWN,
                (Part::Each, expr) => self.intern(Expr::Element(expr)),
                (Part::TakesDefault, of) => {
                    let name = self.name_id("default");
                    self.intern(Expr::Member { of, name, role: Role::Plain })
                }
                (_, expr) => expr,
            },
        };
        self.items[id as usize].typed = Some(typed);
        typed
    }

    /// The member that a script's variable takes from an object.
    pub(super) fn destructured(&mut self, id: Id) -> Option<Id> {
        let item = &self.items[id as usize];
        let at = match item.draft.typed {
            _ if self.family != Family::Script
                || !matches!(item.kind, Kind::Variable | Kind::Local) =>
            {
                return None;
            }
            Some((_, Part::Member, member)) => member.start_byte(),
            _ if item.draft.name.kind() == "shorthand_property_identifier_pattern" => item.at(),
            _ => return None,
        };
        self.gathered.words.get(at)?.object?;
        self.word(at).ok()
    }

    pub(super) fn expr(&mut self, node: Node<'t>) -> Id {
        if self.depth > DEEPEST {
            return UNKNOWN;
        }
        self.depth += 1;
        let expr = match self.gathered.shapes.get(&node.id()).copied() {
            _ if self.gathered.sources.contains_key(&node.id()) => {
                self.module(unquoted(&self.text[node.byte_range()]))
            }
            Some(shape) => self.shaped(shape, node.start_byte()),
            None => match self.declares(node.start_byte()) {
                Some(id) if self.items[id as usize].draft.name == node => {
                    self.item(id).unwrap_or_else(|local| self.stand_in(local))
                }
                _ if self
                    .gathered
                    .words
                    .get(node.start_byte())
                    .is_some_and(|word| word.end == node.end_byte()) =>
                {
                    self.value_of_word(node.start_byte())
                }
                _ => UNKNOWN,
            },
        };
        self.depth -= 1;
        expr
    }

    fn module(&mut self, source: &'t str) -> Id {
        if !is_usable(source) {
            return UNKNOWN;
        }
        let name = self.name_id(source);
        self.intern(Expr::Module(name))
    }

    fn shaped(&mut self, shape: Shape<'t>, at: usize) -> Id {
        let inner = shape.inner.map_or(UNKNOWN, |inner| self.expr(inner));
        let expr = match shape.mark {
            // Python's `"Cart"`, where a type stands.
            Mark::Literal if shape.inner.is_some() => return inner,
            Mark::Literal => Expr::Literal,
            Mark::Outer => return self.outer_module(at),
            Mark::List => Expr::Generic(LITERAL, inner),
            _ if inner == UNKNOWN => return UNKNOWN,
            Mark::Call => Expr::Call(inner),
            Mark::Element => Expr::Element(inner),
            Mark::Generic => {
                let name = shape.inner.map_or_default(|inner| &self.text[inner.byte_range()]);
                let is_map = ["Map", "map", "Mapping", "dict", "Dict", "Dictionary", "Record"]
                    .iter()
                    .any(|end| name.ends_with(end));
                let argument = if is_map { shape.last.or(shape.argument) } else { shape.argument };
                Expr::Generic(inner, argument.map_or(UNKNOWN, |argument| self.expr(argument)))
            }
            _ => return inner,
        };
        self.intern(expr)
    }

    /// Rust's `super`, which in a `mod` block is the file itself.
    fn outer_module(&mut self, at: usize) -> Id {
        if self.gathered.words.get(at).is_some_and(|word| word.object.is_some()) {
            return self.value_of_word(at);
        }
        let around = self.scopes.around(at).filter_map(|(_, scope)| scope.symbol);
        let modules: Vec<_> =
            around.filter(|id| self.items[*id as usize].kind == Kind::Module).take(2).collect();
        match modules[..] {
            [] => self.module("super"),
            [_] => self.module("self"),
            [_, outer, ..] => self.item(outer).unwrap_or(UNKNOWN),
        }
    }

    fn value_of_word(&mut self, at: usize) -> Id {
        self.word(at).unwrap_or_else(|local| self.stand_in(local))
    }

    /// What is known of a local's type takes its place.
    fn stand_in(&mut self, Dropped(local): Dropped) -> Id {
        let name = self.items[local as usize].name;
        match self.type_of(local) {
            UNKNOWN => {
                let name = self.name_id(name);
                self.intern(Expr::Untyped(name))
            }
            typed => typed,
        }
    }

    fn item(&mut self, id: Id) -> Result<Id, Dropped> {
        let kept = self.items[id as usize].kept_as.ok_or(Dropped(id))?;
        Ok(self.intern(Expr::Symbol(kept)))
    }

    pub(super) fn own_type(&mut self, at: usize) -> Id {
        match self.enclosing_type(at).map(|id| (id, self.items[id as usize].draft.owner)) {
            Some((_, Some(owner))) if !owner.byte_range().contains(&at) => self.expr(owner),
            Some((id, _)) => self.item(id).unwrap_or(UNKNOWN),
            None => UNKNOWN,
        }
    }

    pub(super) fn word(&mut self, at: usize) -> Result<Id, Dropped> {
        let word = *self.gathered.words.entry(at);
        if let Some(known) = word.expr {
            return Ok(known);
        }
        let (text, role) = (self.text.get(at..word.end).unwrap_or_default(), word.role);
        if self.family == Family::Script && text == "exports" {
            // A nameless `module.exports = function` is declared as `exports`.
            let is_free = |name| {
                let found = self.look_up(name, at, Role::Plain);
                found.is_none_or(|id| self.text[..self.items[id as usize].at()].ends_with('.'))
            };
            let is_own = match word.object {
                Some(object) => &self.text[object.byte_range()] == "module" && is_free("module"),
                None => !word.is_loose && is_free(text),
            };
            if is_own {
                return Ok(self.module(OWN_EXPORTS));
            }
        }
        let object = match word.object {
            _ if !is_usable(text) => return Ok(UNKNOWN),
            _ if word.is_placeholder && !self.can_be_formatted(text, at) => return Ok(UNKNOWN),
            Some(object) => Some(self.expr(object)),
            None if word.is_token => self.object_among_tokens(at),
            None => word.is_loose.then_some(UNKNOWN),
        };
        let expr = match object {
            // As in `require("./routes")(app)`.
            Some(of)
                if text == "require"
                    && word.object.is_some_and(|object| object.kind() == "string") =>
            {
                Expr::Member { of, name: self.name_id("default"), role }
            }
            Some(of) => Expr::Member { of, name: self.name_id(text), role },
            None if role == Role::Request => {
                Expr::Name { name: self.name_id(text), role, within: None }
            }
            None if self.family.is_self(text) && self.enclosing_type(at).is_some() => {
                return Ok(self.own_type(at));
            }
            None if self.family.is_super(text) => {
                let own = self.enclosing_type(at).and_then(|id| self.items[id as usize].kept_as);
                own.map_or(Expr::Unknown, Expr::Super)
            }
            None => match self.look_up(text, at, role) {
                Some(id) => return self.item(id),
                None => {
                    let mut around = self
                        .scopes
                        .around(at)
                        .filter_map(|(_, scope)| self.items[scope.symbol? as usize].kept_as);
                    let within = around.next().filter(|_| self.family.has_implicit_self());
                    drop(around);
                    Expr::Name { name: self.name_id(text), role, within }
                }
            },
        };
        let expr = self.intern(expr);
        self.gathered.words.entry(at).expr = Some(expr);
        Ok(expr)
    }

    /// Whether it is a local, or is spelt as a constant.
    fn can_be_formatted(&self, name: &'t str, at: usize) -> bool {
        let is_local = |id: Id| self.items[id as usize].kind == Kind::Local;
        !name.contains(char::is_lowercase)
            || self.look_up(name, at, Role::Plain).is_some_and(is_local)
    }

    /// A macro's arguments are not parsed, so `a.b(…).c` and `A::b` are read from their text.
    fn object_among_tokens(&mut self, at: usize) -> Option<Id> {
        let before = self.text[..at].trim_end();
        let before = ["::", "->", "."]
            .iter()
            .find_map(|joint| before.strip_suffix(joint).filter(|rest| !rest.ends_with('.')))?;
        if self.family == Family::Rust && self.text[before.len()..].starts_with("->") {
            return None;
        }
        let before = before.trim_end();
        let (before, is_unwrapped) =
            before.strip_suffix('?').map_or((before, false), |rest| (rest, true));
        let mut open = 0;
        let arguments = before.bytes().rev().take(LONGEST_ARGUMENTS).position(|byte| {
            open += i32::from(byte == b')') - i32::from(byte == b'(');
            open == 0
        });
        let Some(arguments) = arguments.filter(|_| self.depth <= DEEPEST) else {
            return Some(UNKNOWN);
        };
        let callee = &before[..before.len() - arguments - usize::from(arguments > 0)];
        let start = callee.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_').len();
        self.depth += 1;
        let mut expr = match &callee[start..] {
            module @ ("crate" | "super") if self.family == Family::Rust => {
                if module == "crate" {
                    self.module(module)
                } else {
                    self.outer_module(start)
                }
            }
            _ if self.gathered.words.get(start).is_some_and(|word| word.end == callee.len()) => {
                self.value_of_word(start)
            }
            _ => UNKNOWN,
        };
        self.depth -= 1;
        for (applies, wrap) in
            [(arguments > 0, Expr::Call as fn(Id) -> Expr), (is_unwrapped, Expr::Element)]
        {
            expr = if applies && expr != UNKNOWN { self.intern(wrap(expr)) } else { expr };
        }
        Some(expr)
    }

    /// The innermost declaration of `name` that a use at this offset sees.
    pub(super) fn look_up(&self, name: &'t str, at: usize, role: Role) -> Option<Id> {
        let item = |id: &Id| &self.items[*id as usize];
        let is_visible = |id: &&Id| {
            let (item, is_local) = (item(id), item(id).kind == Kind::Local);
            let is_type_parameter = is_local && item.name.starts_with(char::is_uppercase);
            let value = item.draft.typed.map(|(.., node)| node.byte_range());
            let is_own_value = (is_local || item.kind == Kind::Import)
                && value.is_some_and(|value| value.contains(&at));
            // Python's comprehensions use a name before they bind it.
            let is_early =
                is_local && at < item.at() && self.family != Family::Python && !is_type_parameter;
            // A constructor has its class's name, and a C tag has no effect on other names.
            let is_constructor = item.kind == Kind::Function
                && item.parent.is_some_and(|parent| self.items[parent as usize].name == name)
                && self.family.has_implicit_self();
            let is_tag = self.family == Family::C && role == Role::Plain && item.kind.is_type();
            // Java's methods have names apart from its variables.
            let suits = item.kind.suits(role)
                && !(is_local && role == Role::Called && self.family == Family::Java)
                || is_type_parameter
                || role == Role::Type && self.family == Family::Script && !is_local;
            item.at() != at && suits && !is_own_value && !is_early && !is_constructor && !is_tag
        };
        let mut is_innermost = true;
        self.scopes.around(at).find_map(|(number, scope)| {
            let holder = scope.symbol.as_ref().map(item);
            let hides_members = holder
                .is_some_and(|holder| holder.kind.holds_members() || holder.kind == Kind::Variable)
                && !self.family.has_implicit_self()
                && !(is_innermost
                    && self.family == Family::Python
                    && holder.is_some_and(|holder| {
                        holder
                            .declared
                            .node
                            .child_by_field_name("body")
                            .is_some_and(|body| body.start_byte() <= at)
                    }));
            is_innermost = false;
            let bound = self.scopes.bound(number, name);
            let (earlier, later) = bound
                .split_at(bound.partition_point(|id| item(id).declared.node.start_byte() <= at));
            let mut nearest = earlier
                .iter()
                .rev()
                .take(DEEPEST)
                .chain(later.iter().take(DEEPEST))
                .filter(is_visible);
            nearest.find(|id| !hides_members || item(id).kind == Kind::Local).copied()
        })
    }
}
