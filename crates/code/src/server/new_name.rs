//! Whether a symbol can take a name. Language servers rename it even where that changes the meaning.

use deskgate_api::{Result, bail};

use super::Spot;
use crate::{
    Language, View,
    facts::{Expr, Id, Kind},
    language::Family,
    view::{Def, FileId},
};

impl View<'_> {
    pub(super) fn check_new_name(&self, file: FileId, def: Option<&Def>, name: &str) -> Result<()> {
        /// Grammars have these as words of their own, and still take them as names.
        const SOFT: &str = "type get set default match print exec from of as async module namespace record value union auto open any object string number symbol require target meta file field property event method param add remove init select group into join on by where to with uses expr ident item path block pat tt ty literal raw";
        let is_word = |language: &Language| (language.grammar)().id_for_node_kind(name, false) != 0;
        let (is_script, bare) = (self.family(file) == Family::Script, name.trim_prefix("#"));
        let is_part = |c: char| c.is_alphanumeric() || c == '_' || c == '$' && is_script;
        if !(1..=200).contains(&bare.len())
            || !(if is_script { bare } else { name }).chars().all(is_part)
            || bare.starts_with(char::is_numeric)
        {
            bail!(InvalidArgument, "new_name has to be a plain name, with no qualifier.");
        }
        let is_constant = match self.family(file) {
            Family::Python => matches!(name, "True" | "False" | "None"),
            _ => matches!(name, "true" | "false" | "this" | "null" | "nil"),
        };
        if is_constant
            || Language::of(self.path(file)).is_some_and(is_word)
                && !SOFT.split(' ').any(|soft| soft == name)
        {
            bail!(InvalidArgument, "{name} is a word of the language. Choose another name.");
        }
        let beside = |def: &Def| {
            Def::named(def.file, &def.facts, name).into_iter().find(|other| {
                other.parent == def.parent
                    && (other.kind == Kind::Field) == (def.kind == Kind::Field)
            })
        };
        match def.and_then(beside) {
            Some(other) => {
                bail!(Exists, "There is a {} already. Choose another name.", self.heading(&other))
            }
            None => Ok(()),
        }
    }

    /// Refuses a name that means something else in the scope of one of the `places` of a file.
    pub(super) fn check_scopes(
        &self,
        file: FileId,
        places: &[u32],
        def: Option<&Def>,
        name: &str,
    ) -> Result<()> {
        // A server spells out a field's shorthand.
        let is_field = def.is_some_and(|def| def.kind == Kind::Field);
        let can_clash = (!is_field || self.family(file).has_implicit_self())
            && self.source(file).text.contains(name);
        let Some(facts) = can_clash.then(|| self.with_locals(file)).flatten() else {
            return Ok(());
        };
        let holder = |id: Id| facts.symbol(id).parent.map(|parent| facts.symbol(parent));
        // Whether its name alone can mean it.
        let is_bare = |id: Id| {
            let is_member = facts.symbol(id).kind == Kind::Field
                || holder(id).is_some_and(|holder| holder.kind.holds_members());
            !is_member || self.family(file).has_implicit_self()
        };
        let is_bare_at = |at: &&u32| match (facts.symbol_at(**at), facts.use_at(**at)) {
            (Some(id), _) => is_bare(id),
            (_, used) => {
                used.is_some_and(|used| !matches!(facts.expr(used.expr), Expr::Member { .. }))
            }
        };
        let places: Vec<_> = places.iter().filter(is_bare_at).collect();
        let is_seen = |id: Id| {
            is_bare(id)
                && holder(id).is_none_or(|own| places.iter().any(|at| own.span.contains(at)))
        };
        let declared = facts.named(name).filter(|(id, _)| is_seen(*id)).map(|(_, own)| own.at);
        let used = facts.uses_of(name).filter(|used| match facts.expr(used.expr) {
            Expr::Symbol(id) => is_seen(id),
            expr => matches!(expr, Expr::Name { .. }),
        });
        // A local may hide a name that its own function does not use.
        let around = def.filter(|def| def.kind == Kind::Local).and_then(Def::parent);
        let mut clashes = declared.chain(used.map(|used| used.at));
        match clashes.find(|at| around.as_ref().is_none_or(|own| own.span.contains(at))) {
            Some(at) if !places.is_empty() => bail!(
                Exists,
                "Nothing was renamed, because {name} means something else at {}. Choose another name.",
                self.location(Spot { file, at })
            ),
            _ => Ok(()),
        }
    }
}
