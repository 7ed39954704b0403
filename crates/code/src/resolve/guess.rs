//! Ranks the members that a name can mean when the type of its receiver is unknown.

use std::{cmp::Reverse, sync::Arc};

use crate::{
    View,
    facts::{Expr, Facts, Id, Kind, Role, UNKNOWN},
    index::Probe,
    modules::closeness,
    view::{Def, FileId},
};

/// How many equally fitting members are told apart by how well known their types are.
const MOST_TIED: usize = 40;
const FAME_SAMPLE: usize = 4000;

impl View<'_> {
    /// The likeliest first.
    pub(crate) fn guesses(&self, file: FileId, facts: &Arc<Facts>, expr: Id) -> Vec<Def> {
        let Some(name) = facts.name_of(expr).map(|name| facts.name(name)) else {
            return Vec::new();
        };
        let role = if let Expr::Member { role, .. } = facts.expr(expr) { Some(role) } else { None };
        let (family, is_test) = (self.family(file), self.is_in_test(file, facts, None));
        let fit = |def: &Def| {
            let is_member = def.owner != UNKNOWN
                || def.parent().is_some_and(|parent| parent.kind.holds_members());
            let suits = role.is_none_or(|role| (role == Role::Called) == (def.kind != Kind::Field));
            let is_foreign_test =
                def.file != file && !is_test && self.is_in_test(def.file, &def.facts, Some(def.id));
            let is_named_here = holder(def).is_some_and(|holder| facts.name_id(holder).is_some());
            let is_alike = likeness(facts, expr, def);
            Reverse((
                is_member == role.is_some() || is_alike > 0,
                !is_foreign_test,
                suits,
                is_alike,
                is_named_here,
                def.file == file,
            ))
        };
        let all = self.declarations(name);
        let fitting =
            all.iter().filter(|def| def.kind.is_declared() && self.family(def.file) == family);
        let mut found: Vec<_> = fitting
            .map(|def| (fit(def), Reverse(closeness(self.path(file), self.path(def.file))), def))
            .collect();
        found.sort_by_key(|(fit, closeness, _)| (*fit, *closeness));
        let tied = found.iter().take(MOST_TIED).take_while(|(fit, ..)| *fit == found[0].0).count();
        found[..tied].sort_by_cached_key(|(.., def)| {
            Reverse(holder(def).map_or_default(|holder| self.fame(holder)))
        });
        found.into_iter().map(|(.., def)| def.clone()).collect()
    }

    /// The first of the guesses, unless the standard library is as likely to be meant.
    pub(crate) fn good_guess(&self, file: FileId, facts: &Arc<Facts>, expr: Id) -> Option<Def> {
        let best = self.guesses(file, facts, expr).into_iter().next();
        best.filter(|best| {
            !self.family(file).is_everyday(best.name()) || likeness(facts, expr, best) > 0
        })
    }

    fn fame(&self, name: &str) -> usize {
        let count = || {
            let (probe, rows) =
                (Probe::of(name), self.rows.iter().step_by(self.rows.len().div_ceil(FAME_SAMPLE)));
            rows.filter(|row| row.value.as_ref().is_some_and(|summary| summary.may_mention(probe)))
                .count()
        };
        *self.memo.fame.borrow_mut().entry(name.to_owned()).or_insert_with(count)
    }
}

fn holder(def: &Def) -> Option<&str> {
    let name = def.facts.name_of(def.owner).or_else(|| Some(def.facts.symbol(def.parent?).name));
    name.map(|name| def.facts.name(name))
}

/// How much the receiver is called like the type of `def`, from 0 to 2. `query_sets` is like `QuerySet`.
fn likeness(facts: &Facts, expr: Id, def: &Def) -> u8 {
    let plain = |name: &str| name.trim_end_matches('s').replace('_', "").to_lowercase();
    let Expr::Member { of, .. } = facts.expr(expr) else { return 0 };
    let Some((receiver, holder)) =
        facts.name_of(of).map(|name| plain(facts.name(name))).zip(holder(def).map(plain))
    else {
        return 0;
    };
    let is_alike = receiver.len().min(holder.len()) > 2
        && (holder.ends_with(&receiver) || receiver.ends_with(&holder));
    u8::from(is_alike) + u8::from(is_alike && holder == receiver)
}
