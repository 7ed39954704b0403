//! Calls, types or imports as a tree, in either direction.

use std::{fmt::Write, hash::Hash};

use deskgate_api::{Result, visible_line};
use rustc_hash::FxHashSet;

use super::Precision;
use crate::{
    Target, View,
    facts::{Expr, Kind},
    language::Family,
    modules::{folder_of, name_of},
    resolve::Meaning,
    server::Spot,
    view::{Def, FileId},
};

const MOST_LINES: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    Calls,
    Types,
    Imports,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// Callers, subtypes or importers.
    Incoming,
    Outgoing,
}

/// A caller can be a file's top-level code.
#[derive(Clone)]
enum Node {
    Symbol(Def),
    Line(Spot),
    File(FileId),
}

impl View<'_> {
    pub fn hierarchy(
        &self,
        target: &Target,
        relation: Relation,
        direction: Direction,
        depth: usize,
    ) -> Result<String> {
        let (top, namesakes) = match target {
            Target { symbol: None, path: Some(path), line: None, .. }
                if relation == Relation::Imports =>
            {
                (Node::File(self.named_file(path)?), String::new())
            }
            _ => {
                let (found, ..) = self.find_exactly(target)?;
                let def = found.defs.first().ok_or_else(|| self.unknown(&found.asked))?;
                (
                    if relation == Relation::Imports {
                        Node::File(def.file)
                    } else {
                        Node::Symbol(def.clone())
                    },
                    self.namesakes(&found),
                )
            }
        };
        let title = match (relation, direction) {
            (Relation::Calls, Direction::Incoming) => "Callers of",
            (Relation::Calls, Direction::Outgoing) => "Calls made by",
            (Relation::Types, Direction::Incoming) => "Subtypes of",
            (Relation::Types, Direction::Outgoing) => "Supertypes of",
            (Relation::Imports, Direction::Incoming) => "Importers of",
            (Relation::Imports, Direction::Outgoing) => "Imports of",
        };
        // Level by level, so that the limit cuts the deepest lines and not the last branches.
        let (mut nodes, mut seen, mut next) =
            (vec![(vec![], top.clone())], FxHashSet::from_iter([top.key()]), 0);
        while let Some((trail, node)) = nodes
            .get(next)
            .cloned()
            .filter(|(trail, _)| trail.len() < depth && nodes.len() <= MOST_LINES)
        {
            let children = self
                .related(&node, relation, direction)
                .into_iter()
                .filter(|child| seen.insert(child.key()));
            nodes.extend(
                children.enumerate().map(|(index, child)| ([&trail[..], &[index]].concat(), child)),
            );
            next += 1;
        }
        if nodes.len() > MOST_LINES {
            self.note(format!("cut at {MOST_LINES} lines, so start further down or lower depth"));
        }
        nodes.truncate(MOST_LINES);
        nodes.sort_by(|a, b| a.0.cmp(&b.0));
        let mut text = format!(
            "{title} {}{}",
            self.node_line(&top),
            if nodes.len() == 1 { ": none in the project" } else { "" }
        );
        for (trail, node) in &nodes[1..] {
            _ = write!(text, "\n{}{}", "  ".repeat(trail.len()), self.node_line(node));
        }
        Ok(self.labelled(text + &namesakes, Precision::Structural))
    }

    fn node_line(&self, node: &Node) -> String {
        match node {
            Node::Symbol(def) => self.heading(def),
            Node::Line(spot) => self.location(*spot),
            Node::File(file) => visible_line(self.path(*file)),
        }
    }

    fn related(&self, node: &Node, relation: Relation, direction: Direction) -> Vec<Node> {
        let symbols = |defs: Vec<Def>| defs.into_iter().map(Node::Symbol).collect();
        let files = |files: Vec<FileId>| files.into_iter().map(Node::File).collect();
        match (node, relation, direction) {
            (Node::Line(_), ..) => Vec::new(),
            (Node::File(file), _, Direction::Incoming) => files(self.importers(*file)),
            (Node::File(file), _, Direction::Outgoing) => files(self.imports(*file)),
            (Node::Symbol(def), Relation::Types, Direction::Incoming) => {
                let own = |sub: Def| {
                    if sub.kind == Kind::Extension { self.owner(&sub).unwrap_or(sub) } else { sub }
                };
                symbols(self.subtypes(def).into_iter().map(own).collect())
            }
            (Node::Symbol(def), Relation::Types, Direction::Outgoing) => {
                symbols(self.bases(def).iter().filter_map(|base| base.def().cloned()).collect())
            }
            (Node::Symbol(def), _, Direction::Outgoing) => symbols(self.used_by(def, true)),
            (Node::Symbol(def), _, Direction::Incoming) => {
                let calls = self
                    .references(&self.twins(def), 4 * MOST_LINES)
                    .found
                    .into_iter()
                    .filter(|used| used.is_call);
                calls
                    .map(|used| self.around(used.spot).map_or(Node::Line(used.spot), Node::Symbol))
                    .collect()
            }
        }
    }

    /// The project's files that a file imports, or takes a name from.
    pub(super) fn imports(&self, file: FileId) -> Vec<FileId> {
        let Some(facts) = self.facts(file) else { return Vec::new() };
        let modules = (0..)
            .zip(&facts.exprs)
            .filter(|(_, expr)| matches!(expr, Expr::Module(_)))
            .map(|(id, _)| id);
        // In Rust a path only passes through `crate` and `super`, and Java's is a whole package.
        let modules = modules.filter(|_| !matches!(self.family(file), Family::Rust | Family::Java));
        let named = facts
            .symbols
            .iter()
            .filter(|symbol| matches!(symbol.kind, Kind::Import | Kind::Glob | Kind::Module))
            .map(|symbol| symbol.typed);
        let mut all = Vec::new();
        for expr in modules.chain(named) {
            match self.meaning(file, &facts, expr) {
                Meaning::Module(module) => all.extend(module.files.iter()),
                meaning => all.extend(meaning.defs().first().map(|def| def.file)),
            }
        }
        all.sort_unstable();
        all.dedup();
        all.retain(|other| *other != file);
        all
    }

    pub(super) fn importers(&self, file: FileId) -> Vec<FileId> {
        let (path, module) = (self.path(file), self.file_module(file).folder);
        let own = name_of(if self.family(file) == Family::Go { folder_of(path) } else { &module });
        self.note_components(self.family(file), own);
        // What a package passes on is imported by its own name, and not by the file's.
        let facts =
            self.facts(file).filter(|_| self.family(file).sight() == crate::language::Sight::File);
        let public = facts.iter().flat_map(|facts| {
            facts
                .symbols
                .iter()
                .filter(|symbol| {
                    symbol.parent.is_none() && symbol.is_public && symbol.kind.is_declared()
                })
                .map(|symbol| facts.name(symbol.name))
        });
        let is_indexed = self.rows.missing < 100;
        let mut files: Vec<_> = [own]
            .into_iter()
            .chain(public.take(if is_indexed { 60 } else { 4 }))
            .flat_map(|name| self.mentioning(name))
            .collect();
        files.sort_unstable();
        files.dedup();
        let loaded = self.load_all(&files).into_iter().map(|(other, _)| other);
        loaded
            .take_while(|_| !self.is_late())
            .filter(|other| self.imports(*other).contains(&file))
            .collect()
    }
}

impl Node {
    fn key(&self) -> impl Hash + Eq + use<> {
        match self {
            Node::Symbol(def) => (def.file, Some(def.at)),
            Node::Line(spot) => (spot.file, Some(spot.at)),
            Node::File(file) => (*file, None),
        }
    }
}
