//! Finds the uses of a symbol: the files that mention its name, and there what each mention means.

use std::{collections::VecDeque, sync::Arc};

use deskgate_api::{count, visible_line};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    View,
    facts::{Expr, Facts, Id, Kind, Role, UNKNOWN},
    language::{Family, is_component},
    modules::name_of,
    resolve::Meaning,
    server::Spot,
    view::{Def, FileId, whole_words},
};

/// Files are loaded this many at a time, so that a common name costs only its first page.
const BATCH: usize = 48;
const MOST_ALIASES: usize = 16;
const MOST_HEIRS: usize = 16;

#[derive(Clone, Copy)]
pub(crate) struct Reference {
    pub spot: Spot,
    pub is_call: bool,
    /// The type of its receiver is unknown, and this symbol is the likeliest.
    pub is_guess: bool,
}

#[derive(Default)]
pub(crate) struct References {
    pub found: Vec<Reference>,
    /// Uses on values of unknown type that more likely mean something else.
    pub doubtful: Vec<Spot>,
    /// Files that mention the name and were not looked at.
    pub files_left: usize,
}

/// Tells whether a declaration is the wanted one, or overrides it or is overridden by it.
struct Wanted<'v, 'a> {
    view: &'v View<'a>,
    defs: &'v [Def],
    owner: Option<Def>,
    known: FxHashMap<(FileId, Id), bool>,
    /// The places that have been reported.
    told: FxHashSet<Spot>,
}

impl View<'_> {
    /// It stops after the file in which it has found more than `enough`.
    pub(crate) fn references(&self, defs: &[Def], enough: usize) -> References {
        let mut all = self.mentions(defs, enough);
        // A constructor is called by the name of its class.
        for class in defs.first().map_or_default(|def| self.built_by(def)) {
            let more = self.mentions(&[class], usize::MAX);
            all.found.extend(more.found.into_iter().filter(|used| used.is_call));
            all.files_left += more.files_left;
            all.found.sort_by_key(|used| used.spot);
            all.found.dedup_by_key(|used| used.spot);
        }
        all
    }

    /// The classes that have `def` as their constructor, also by inheritance.
    fn built_by(&self, def: &Def) -> Vec<Def> {
        let is_inherited = matches!(
            (self.family(def.file), def.name()),
            (Family::Python, "__init__" | "__new__")
                | (Family::Script, "constructor")
                | (Family::Swift, "init")
        );
        let mut classes = Vec::from_iter(
            (is_inherited || self.is_constructor(def)).then(|| self.owner(def)).flatten(),
        );
        let inherits = |class: &Def| {
            self.member_of_type(class, def.name(), Role::Called, &mut Vec::new())
                .defs()
                .contains(def)
        };
        for index in (0..MOST_HEIRS).take_while(|_| is_inherited && !self.is_late()) {
            let Some(heirs) = classes.get(index).map(|class| self.subtypes(class)) else { break };
            classes.extend(heirs.into_iter().filter(inherits));
        }
        if classes.len() > MOST_HEIRS {
            self.note(format!(
                "left out: the calls of classes that inherit it, past the first {MOST_HEIRS}"
            ));
            classes.truncate(MOST_HEIRS);
        }
        classes
    }

    /// The uses of its own name, and of those that it is passed on under.
    fn mentions(&self, defs: &[Def], enough: usize) -> References {
        let (mut all, Some(first)) = (References::default(), defs.first()) else {
            return References::default();
        };
        let hides = |parent: Def| {
            let returns_them = parent.facts.expr(parent.typed) == Expr::Symbol(parent.id);
            parent.kind == Kind::Function && !returns_them
        };
        let is_inner = first.kind == Kind::Local
            || first.kind != Kind::Field && first.parent().is_some_and(hides);
        let is_private = is_inner || !self.is_shared(first);
        let family = self.family(first.file);
        let short = first.name().strip_suffix("Attribute").filter(|_| family == Family::CSharp);
        let mut names: Vec<_> =
            [first.name()].into_iter().chain(short).map(str::to_owned).collect();
        let mut waiting = VecDeque::from_iter(match is_private {
            true => vec![first.file],
            false => names.iter().flat_map(|name| self.mentioning(name)).collect(),
        });
        let mut seen = FxHashSet::default();
        waiting.retain(|file| self.family(*file) == family && seen.insert(*file));
        let mut wanted = Wanted::new(self, defs);
        while !waiting.is_empty() && all.found.len() <= enough && !self.is_late() {
            let batch: Vec<_> = waiting.drain(..waiting.len().min(BATCH)).collect();
            for (file, facts) in self.load_all(&batch) {
                if all.found.len() > enough {
                    all.files_left += 1;
                    continue;
                }
                for alias in wanted.gather(file, &facts, &names, &mut all) {
                    let is_new = !names.contains(&alias);
                    // A file that has been looked at can have the new name too.
                    if is_new {
                        seen = waiting.iter().copied().collect();
                    }
                    let mut more = match &*alias {
                        "default" => self.naming_module(file),
                        alias => self.mentioning(alias),
                    };
                    more.retain(|other| {
                        self.family(*other) == self.family(file) && seen.insert(*other)
                    });
                    waiting.extend(more);
                    names.extend(is_new.then_some(alias));
                }
            }
        }
        all.files_left += waiting.len();
        if !is_private && first.name() != "default" {
            self.note_components(self.family(first.file), first.name());
        }
        all
    }

    /// The files that may import `file`.
    fn naming_module(&self, file: FileId) -> Vec<FileId> {
        let module = self.file_module(file).folder;
        let mut files = self.mentioning(name_of(&module));
        // Those beside an index can name it by a dot.
        if self.is_index(file) {
            files.extend(
                self.folder_module(&module, Family::Script).iter().flat_map(|own| &*own.files),
            );
        }
        files
    }

    /// Files that hold scripts among their markup, which are not parsed.
    pub(crate) fn components(&self) -> impl Iterator<Item = FileId> {
        (0..self.rows.len() as FileId)
            .filter(|file| is_component(self.path(*file)) && self.is_readable(*file))
    }

    pub(crate) fn components_with(&self, family: Family, name: &str) -> Vec<FileId> {
        if family != Family::Script {
            return Vec::new();
        }
        let mentions = |file: &FileId| whole_words(&self.source(*file).text, name).next().is_some();
        self.components().filter(mentions).collect()
    }

    pub(crate) fn note_components(&self, family: Family, name: &str) {
        let files = self.components_with(family, name);
        let paths: Vec<_> =
            files.iter().take(6).map(|file| visible_line(self.path(*file))).collect();
        if !paths.is_empty() {
            self.note(format!(
                "left out: {} with {} in the text, such as {}",
                count(files.len(), "component file"),
                visible_line(name),
                paths.join(", ")
            ));
        }
    }

    /// The members that override `def`, or the types that extend it.
    pub(crate) fn implementations(&self, def: &Def) -> Vec<Def> {
        if def.kind.is_type() {
            return self.subtypes(def);
        }
        let Some(owner) = self.owner(def) else { return Vec::new() };
        let all = self.declarations(def.name());
        all.iter()
            .filter(|other| {
                *other != def
                    && other.kind.is_declared()
                    && self.holders_of(other).contains(&owner)
                    && self.owner(other).as_ref() != Some(&owner)
            })
            .cloned()
            .collect()
    }

    /// The types and extensions that name `def` as a base.
    pub(crate) fn subtypes(&self, def: &Def) -> Vec<Def> {
        let (mut found, mut files) = (Vec::new(), self.mentioning(def.name()));
        // A default export is imported under any name.
        let is_script = self.family(def.file) == Family::Script;
        if is_script && def.facts.name_id("default").is_some() {
            files.extend(self.naming_module(def.file));
            files.sort_unstable();
            files.dedup();
        }
        for (file, facts) in self.load_all(&files) {
            let names_it = |base: &Id| {
                let is_named =
                    facts.name_of(*base).is_some_and(|name| facts.name(name) == def.name());
                (is_named || is_script || self.family(file) == Family::Python)
                    && self.base(file, &facts, *base).def() == Some(def)
            };
            let own = facts.all().filter(|(_, symbol)| {
                symbol.kind != Kind::Alias && symbol.bases.iter().any(names_it)
            });
            found.extend(own.map(|(id, _)| Def { file, facts: facts.clone(), id }));
        }
        found
    }

    /// The types whose member of that name `def` is or overrides.
    fn holders_of(&self, def: &Def) -> Vec<Def> {
        let (owner, block) =
            (self.owner(def), def.parent().filter(|parent| parent.kind == Kind::Extension));
        let above = match (&owner, block) {
            // A type can have a method of one name from each of its traits.
            (_, Some(block)) if self.family(def.file) == Family::Rust => block
                .bases
                .iter()
                .filter_map(|base| self.value(def.file, &def.facts, *base).def().cloned())
                .collect(),
            (Some(owner), _) => self.ancestors(owner),
            (None, _) => Vec::new(),
        };
        owner.into_iter().chain(above).collect()
    }
}

impl<'v, 'a> Wanted<'v, 'a> {
    fn new(view: &'v View<'a>, defs: &'v [Def]) -> Self {
        let can_override = |def: &&Def| {
            !matches!(def.name(), "__init__" | "__new__" | "constructor" | "init")
                && !def.kind.is_type()
        };
        Self {
            view,
            defs,
            owner: defs.first().filter(can_override).and_then(|def| view.owner(def)),
            known: FxHashMap::default(),
            told: FxHashSet::default(),
        }
    }

    fn is(&mut self, def: &Def) -> bool {
        let Self { view, defs, owner, known, .. } = self;
        *known.entry(def.key()).or_insert_with(|| {
            let is_kin = |owner: &Def| {
                let is_alike = view.family(def.file) != Family::Rust
                    || (def.kind == Kind::Field) == (defs[0].kind == Kind::Field);
                let is_above = || {
                    view.owner(def).is_some_and(|other| view.holders_of(&defs[0]).contains(&other))
                };
                def.name() == defs[0].name()
                    && is_alike
                    && (view.holders_of(def).contains(owner) || is_above())
            };
            defs.contains(def) || owner.as_ref().is_some_and(is_kin)
        })
    }

    /// Adds the uses in one file, and gives the new names under which it passes the symbol on.
    fn gather(
        &mut self,
        file: FileId,
        facts: &Arc<Facts>,
        names: &[String],
        all: &mut References,
    ) -> Vec<String> {
        let view = self.view;
        let mut ids: Vec<_> = names.iter().filter_map(|name| facts.name_id(name)).collect();
        let mut passed_on = Vec::new();
        let is_default = names.iter().any(|name| name == "default");
        for (id, import) in facts.all().filter(|(_, symbol)| symbol.kind == Kind::Import) {
            let is_renamed = (!ids.contains(&import.name) || facts.name(import.name) == "default")
                && (facts.name_of(import.typed).is_some_and(|source| ids.contains(&source))
                    || is_default && facts.is_module_import(id));
            if is_renamed
                && view
                    .follow(Def { file, facts: facts.clone(), id })
                    .defs()
                    .iter()
                    .any(|def| self.is(def))
            {
                ids.push(import.name);
                let (name, source) = (facts.name(import.name), view.source(file));
                let line = source.line(import.line);
                let is_exported = match view.family(file) {
                    Family::Python => view.path(file).ends_with("__init__.py"),
                    _ => {
                        import.is_public
                            || name == "default"
                            || !line.starts_with("import") && !line.starts_with("use")
                    }
                };
                passed_on
                    .extend((is_exported && names.len() < MOST_ALIASES).then(|| name.to_owned()));
            }
        }
        // A default import does not repeat the name that it takes.
        let known = all.found.len();
        for (id, import) in facts
            .all()
            .filter(|(_, symbol)| symbol.kind == Kind::Import && ids.contains(&symbol.name))
        {
            let def = Def { file, facts: facts.clone(), id };
            let source = facts.name_of(import.typed).map(|source| facts.name(source));
            let is_whole = view.family(file) == Family::Script && facts.is_module_import(id);
            let takes_default = def.name() != "default" && (source == Some("default") || is_whole);
            if takes_default
                && view.follow(def.clone()).defs().iter().any(|def| self.is(def))
                && self.told.insert(def.spot())
            {
                all.found.push(Reference { spot: def.spot(), is_call: false, is_guess: false });
            }
        }
        let mut verdicts = FxHashMap::default();
        for used in facts
            .uses
            .iter()
            .filter(|used| facts.name_of(used.expr).is_some_and(|name| ids.contains(&name)))
        {
            let verdict =
                *verdicts.entry(used.expr).or_insert_with(|| self.judge(file, facts, used.expr));
            let spot = Spot { file, at: used.at };
            match verdict {
                Verdict::Other => {}
                _ if spot == self.defs[0].spot() || !self.told.insert(spot) => {}
                Verdict::Sure | Verdict::Likely => all.found.push(Reference {
                    spot,
                    is_call: used.is_call,
                    is_guess: verdict == Verdict::Likely,
                }),
                Verdict::Doubtful => all.doubtful.push(spot),
            }
        }
        all.found[known..].sort_by_key(|used| used.spot);
        passed_on
    }

    fn judge(&mut self, file: FileId, facts: &Arc<Facts>, expr: Id) -> Verdict {
        match self.view.meaning(file, facts, expr) {
            Meaning::Symbols(defs) if defs.iter().any(|def| self.is(def)) => Verdict::Sure,
            Meaning::Unknown => {
                let (first, view) = (&self.defs[0], self.view);
                let is_member = first.kind == Kind::Field
                    || first.owner != UNKNOWN
                    || view.owner(first).is_some()
                    || first.parent().is_some_and(|parent| parent.kind == Kind::Extension);
                let Expr::Member { role, .. } = facts.expr(expr) else { return Verdict::Doubtful };
                if !is_member
                    || view.family(file) == Family::Rust
                        && (role == Role::Called) == (first.kind == Kind::Field)
                {
                    return Verdict::Other;
                }
                let is_likely =
                    view.good_guess(file, facts, expr).is_some_and(|best| self.is(&best));
                if is_likely { Verdict::Likely } else { Verdict::Doubtful }
            }
            _ => Verdict::Other,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Sure,
    Likely,
    Doubtful,
    Other,
}
