//! Turns the captures of a file into its [`Facts`]: places each declaration in its scope, and
//! describes each use.

mod exprs;

use std::cmp::Reverse;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use tree_sitter::Node;

use super::{Declared, Draft, Gathered, Mark, Part, scopes::Scopes};
use crate::{
    facts::{Expr, Facts, Id, Kind, Role, Symbol, UNKNOWN, Use},
    language::Family,
};

/// The longest name, and the most of a line before a name that is searched for its modifiers.
const LONGEST: usize = 200;

struct Builder<'t> {
    family: Family,
    text: &'t str,
    gathered: Gathered<'t>,
    items: Vec<Item<'t>>,
    /// By where the name starts.
    declared_at: FxHashMap<usize, Id>,
    scopes: Scopes<'t>,
    facts: Facts,
    name_ids: FxHashMap<&'t str, Id>,
    expr_ids: FxHashMap<Expr, Id>,
    depth: usize,
}

/// A declaration on its way to being a symbol.
struct Item<'t> {
    draft: Draft<'t>,
    declared: Declared<'t>,
    name: &'t str,
    kind: Kind,
    parent: Option<Id>,
    /// Its number in the facts, unless it is left out.
    kept_as: Option<Id>,
    typed: Option<Id>,
}

pub(super) fn facts<'t>(
    mut gathered: Gathered<'t>,
    family: Family,
    text: &'t str,
    keeps_locals: bool,
) -> Facts {
    let items = items(&mut gathered, text);
    // The block of a namespace holds no locals.
    let modules: FxHashSet<_> = items
        .iter()
        .filter(|item| item.kind == Kind::Module)
        .map(|item| item.declared.node.end_byte())
        .collect();
    gathered.scopes.retain(|block| !modules.contains(&block.end));
    let own_scopes = (0..).zip(&items).filter(|(_, item)| item.opens_scope());
    let own_scopes = own_scopes.map(|(id, item)| (item.scope(), Some(id)));
    let blocks = gathered.scopes.drain(..).map(|range| (range, None));
    let scopes = Scopes::new(own_scopes.chain(blocks), items.len());
    let mut builder = Builder {
        family,
        text,
        gathered,
        declared_at: FxHashMap::with_capacity_and_hasher(items.len(), FxBuildHasher),
        items,
        scopes,
        facts: Facts { names: "\n".to_owned(), ..Facts::default() },
        name_ids: FxHashMap::with_capacity_and_hasher(text.len() / 128, FxBuildHasher),
        expr_ids: FxHashMap::with_capacity_and_hasher(text.len() / 64, FxBuildHasher),
        depth: 0,
    };
    builder.intern(Expr::Unknown);
    builder.intern(Expr::Literal);
    builder.place_items(keeps_locals);
    builder.mark_calls();
    builder.add_symbols();
    builder.add_uses();
    builder.facts
}

fn items<'t>(gathered: &mut Gathered<'t>, text: &'t str) -> Vec<Item<'t>> {
    let item = |draft: Draft<'t>| {
        let declared = draft.declared?;
        let name = match (declared.kind, declared.mark) {
            (Kind::Glob | Kind::Extension, _) => "*",
            (_, Some(Mark::Default)) => "default",
            // Go names an import by the end of its path.
            (Kind::Import, _) => unquoted(&text[draft.name.byte_range()])
                .rsplit('/')
                .find(|name| !is_version(name))?,
            _ => unquoted(text.get(draft.name.byte_range())?),
        };
        let item = Item {
            draft,
            declared,
            name,
            kind: declared.kind,
            parent: None,
            kept_as: None,
            typed: None,
        };
        is_usable(name).then_some(item)
    };
    let mut items: Vec<_> =
        gathered.drafts.drain(..).filter_map(|(_, draft)| item(draft)).collect();
    items.sort_by_key(|item| {
        let node = item.declared.node;
        (node.start_byte(), Reverse(node.end_byte()), item.at(), item.kind as u8)
    });
    items
}

impl Item<'_> {
    fn at(&self) -> usize {
        self.draft.name.start_byte()
    }

    /// Each name of `namespace a::b` opens a scope inside the last.
    fn scope(&self) -> std::ops::Range<usize> {
        let Declared { node, kind, .. } = self.declared;
        let is_namespace = kind == Kind::Module && node.kind() == "namespace_definition";
        (if is_namespace { self.at() } else { node.start_byte() })..node.end_byte()
    }

    fn opens_scope(&self) -> bool {
        // The object can be inside `as const`.
        let is_object = |node: Node<'_>| matches!(node.kind(), "object" | "object_type");
        let holds_object = || {
            self.draft.typed.is_some_and(|(.., value)| {
                is_object(value)
                    || value.kind().ends_with("s_expression")
                        && value.named_child(0).is_some_and(is_object)
            })
        };
        match self.kind {
            Kind::Function | Kind::Module | Kind::Variant => true,
            Kind::Variable | Kind::Field => holds_object(),
            kind => kind.holds_members(),
        }
    }
}

impl<'t> Builder<'t> {
    /// Gives each item its parent and its final kind, and binds its name.
    fn place_items(&mut self, keeps_locals: bool) {
        let mut kept = 0;
        for id in 0..self.items.len() as Id {
            let item = &self.items[id as usize];
            let (node, name, at) = (item.scope(), item.name, item.at());
            let is_local = item.kind == Kind::Local;
            let is_outside = |range: &std::ops::Range<usize>| {
                is_local || *range != node || range.end == usize::MAX
            };
            let mut around =
                self.scopes.around(at).filter(|(_, scope)| is_outside(&scope.range)).peekable();
            let Some(&(scope, innermost)) = around.peek() else { continue };
            let holder = innermost.symbol.map(|holder| self.items[holder as usize].kind);
            let parent = around.find_map(|(_, scope)| {
                scope.symbol.filter(|parent| self.items[*parent as usize].kept_as.is_some())
            });
            drop(around);
            let kind = match (item.kind, holder) {
                (Kind::Variable, Some(holder)) if holder.holds_members() => Kind::Field,
                (Kind::Variable, Some(Kind::Module)) => Kind::Variable,
                (Kind::Variable, _) if scope > 0 => Kind::Local,
                (Kind::Field, Some(Kind::Local)) => Kind::Local,
                // A shorthand in a local object.
                (Kind::Import, Some(Kind::Local)) => continue,
                (kind, _) => kind,
            };
            let is_own = item.declared.mark == Some(Mark::OwnField);
            let is_foreign = |owner: Node<'_>| !self.family.is_self(&self.text[owner.byte_range()]);
            if is_own
                && (item.draft.owner.is_some_and(is_foreign) || self.enclosing_type(at).is_none())
            {
                continue;
            }
            let is_bound = !is_own
                && item.draft.owner.is_none()
                && (item.kind != Kind::Field || self.family.has_implicit_self());
            // A parameter outside any scope, such as one of a C function pointer, shadows nothing.
            if is_bound
                && !(is_local
                    && (scope == 0
                        || self.family == Family::C && holder.is_some_and(Kind::is_type)))
            {
                self.scopes.bind(scope, name, id);
                // C puts an enum's constants beside the enum.
                if kind == Kind::Constant && holder == Some(Kind::Enum) {
                    self.scopes.bind(0, name, id);
                }
            }
            if !is_own {
                self.declared_at.insert(at, id);
            }
            let item = &mut self.items[id as usize];
            (item.kind, item.parent) = (kind, parent);
            if kind != Kind::Local || keeps_locals {
                item.kept_as = Some(kept);
                kept += 1;
            }
        }
    }

    fn add_symbols(&mut self) {
        for returned in std::mem::take(&mut self.gathered.returned) {
            let mut around =
                self.scopes.around(returned.start_byte()).filter_map(|(_, scope)| scope.symbol);
            let function = around.next();
            drop(around);
            if let Some(function) = function.map(|function| &mut self.items[function as usize])
                && function.kind == Kind::Function
                && !matches!(returned.kind(), "none" | "null" | "undefined")
            {
                let is_itself = |(.., value): &mut (_, _, Node<'_>)| {
                    matches!(value.kind(), "arrow_function" | "function_expression")
                };
                function
                    .draft
                    .typed
                    .take_if(|typed| returned.kind() == "object" && is_itself(typed));
                function.draft.typed.get_or_insert((u8::MAX, Part::Value, returned));
            }
        }
        for id in 0..self.items.len() as Id {
            if self.items[id as usize].kept_as.is_some() {
                let symbol = self.symbol(id);
                self.facts.symbols.push(symbol);
            }
        }
        // An extension goes by the name of its type.
        for index in 0..self.facts.symbols.len() {
            let symbol = &self.facts.symbols[index];
            if let Some(name) =
                self.facts.name_of(symbol.owner).filter(|_| symbol.kind == Kind::Extension)
            {
                self.facts.symbols[index].name = name;
            }
        }
    }

    fn symbol(&mut self, id: Id) -> Symbol {
        let Item { ref draft, declared: Declared { node, mark, .. }, name, kind, parent, .. } =
            self.items[id as usize];
        let (named, owner, bases) = (draft.name, draft.owner, draft.bases.clone());
        let at = named.start_byte();
        let assigned = |node: &Node<'t>| {
            node.child_by_field_name("value").or_else(|| node.child_by_field_name("right"))
        };
        let function = (kind == Kind::Function)
            .then(|| std::iter::successors(Some(node), assigned).last())
            .flatten();
        let body = function
            .unwrap_or(node)
            .child_by_field_name("body")
            .map(|body| body.start_byte())
            .filter(|body| *body > at);
        let before = &self.text[self.text.floor_char_boundary(at.saturating_sub(LONGEST))..at];
        let line_start = at - before.rsplit('\n').next().map_or_default(str::len);
        let head = &self.text[line_start.min(node.start_byte()).max(at - before.len())..at];
        let holder = parent.map(|parent| &self.items[parent as usize]);
        let is_member = holder.is_some_and(|holder| holder.kind.holds_members());
        let is_public = holder
            .is_some_and(|holder| matches!(holder.kind, Kind::Interface | Kind::Enum))
            // `export =` stands for `module.exports =`.
            || self.family.is_public(head, name, is_member) && named.kind() != "=";
        let parent = holder.and_then(|holder| holder.kept_as);
        let end = node.end_position();
        Symbol {
            name: self.name_id(match owner {
                // No expression names a built-in type.
                Some(owner) if kind == Kind::Extension && owner.kind() == "primitive_type" => {
                    &self.text[owner.byte_range()]
                }
                _ => name,
            }),
            kind,
            parent,
            at: at as u32,
            span: node.start_byte() as u32..node.end_byte() as u32,
            head_end: body.unwrap_or(node.end_byte()) as u32,
            line: named.start_position().row as u32 + 1,
            last_line: end.row as u32 + u32::from(end.column > 0),
            typed: self.type_of(id),
            owner: match mark {
                Some(Mark::OwnField) => self.own_type(at),
                _ => owner.map_or(UNKNOWN, |owner| self.expr(owner)),
            },
            bases: bases.into_iter().map(|base| self.expr(base)).collect(),
            has_body: body.is_some() || kind != Kind::Function && !head.contains("extern "),
            is_public,
        }
    }

    fn add_uses(&mut self) {
        let sources: Vec<_> = self.gathered.sources.values().copied().collect();
        for source in &sources {
            self.expr(*source);
        }
        let mut in_sources: Vec<_> = sources.iter().map(Node::byte_range).collect();
        in_sources.sort_by_key(|range| range.start);
        for at in self.gathered.words.starts() {
            let word = *self.gathered.words.entry(at);
            let source = in_sources[..in_sources.partition_point(|range| range.start <= at)].last();
            let is_ignored = word.is_ignored && word.role != Role::Key;
            if word.end <= at || is_ignored || source.is_some_and(|range| range.contains(&at)) {
                continue;
            }
            let name = &self.text[at..word.end];
            let is_own = self.family.is_self(name) || self.family.is_super(name);
            if is_own && word.object.is_none() {
                continue;
            }
            let (declared, is_call) =
                (self.declares(at), word.role == Role::Called || word.is_built);
            let own = if declared.is_none() { self.word(at).ok() } else { None };
            // After `const { add } = cart`, a call of `add` is one of the cart's member too.
            let is_bare_call = is_call && word.object.is_none() && self.family == Family::Script;
            let bound =
                declared.or_else(|| is_bare_call.then(|| self.look_up(name, at, word.role))?);
            let taken = bound.and_then(|id| self.destructured(id));
            let exprs = own.into_iter().chain(taken).filter(|expr| *expr != UNKNOWN);
            self.facts.uses.extend(exprs.map(|expr| Use { at: at as u32, expr, is_call }));
        }
    }

    /// The item whose name is at this offset, unless that name is also a use.
    fn declares(&self, at: usize) -> Option<Id> {
        let id = *self.declared_at.get(&at)?;
        let (item, word) = (&self.items[id as usize], self.gathered.words.get(at));
        let is_linked = word.is_some_and(|word| {
            word.object.is_some() || word.is_loose || word.role == Role::Request
        });
        let is_use = match item.kind {
            Kind::Import => {
                item.draft.typed.is_none_or(|(.., node)| node.start_byte() == at)
                    && !self.gathered.sources.contains_key(&item.draft.name.id())
            }
            Kind::Glob | Kind::Extension => true,
            _ => {
                is_linked && item.draft.owner.is_none() && item.declared.kind != Kind::Variable
                    || is_linked && item.kind == Kind::Local
            }
        };
        (!is_use).then_some(id)
    }

    fn enclosing_type(&self, at: usize) -> Option<Id> {
        let mut around = self.scopes.around(at).filter_map(|(_, scope)| scope.symbol);
        around.find(|id| {
            let item = &self.items[*id as usize];
            let is_constructor = self.family == Family::Script
                && item.kind == Kind::Function
                && item.parent.is_none()
                && item.name.starts_with(char::is_uppercase)
                && !self.is_in_callback(at, item.declared.node);
            is_constructor
                || self.family == Family::Script && item.kind == Kind::Variable
                || item.kind.holds_members()
                || item.kind == Kind::Function && item.draft.owner.is_some()
        })
    }

    /// Whether a function inside `outer` gives this offset a `this` of its own.
    fn is_in_callback(&self, at: usize, outer: Node<'_>) -> bool {
        let mut inner = self.scopes.around(at).map(|(_, scope)| &scope.range);
        inner.any(|range| {
            range.end < outer.end_byte()
                && self.text[range.start..].trim_prefix("async ").starts_with("function")
        })
    }

    fn name_id(&mut self, name: &'t str) -> Id {
        let Facts { names, name_starts, .. } = &mut self.facts;
        *self.name_ids.entry(name).or_insert_with(|| {
            name_starts.push(names.len() as u32);
            names.extend([name, "\n"]);
            name_starts.len() as Id - 1
        })
    }

    fn intern(&mut self, expr: Expr) -> Id {
        let exprs = &mut self.facts.exprs;
        *self.expr_ids.entry(expr).or_insert_with(|| {
            exprs.push(expr);
            exprs.len() as Id - 1
        })
    }
}

fn unquoted(text: &str) -> &str {
    let text = text.strip_circumfix('<', '>').unwrap_or(text);
    text.trim_matches(['"', '\'', '`'])
}

fn is_version(name: &str) -> bool {
    name.strip_prefix('v').is_some_and(|number| number.parse::<u8>().is_ok())
}

fn is_usable(name: &str) -> bool {
    (1..=LONGEST).contains(&name.len()) && !name.contains('\n')
}
