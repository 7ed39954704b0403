//! Ranks the members that a name can mean when the type of its receiver is unknown.

use std::{cmp::Reverse, sync::Arc};

use crate::{
    View,
    facts::{Expr, Facts, Id, Kind, Role},
    modules::closeness,
    view::{Def, FileId},
};

impl View<'_> {
    /// The likeliest first.
    pub(crate) fn guesses(&self, file: FileId, facts: &Arc<Facts>, expr: Id) -> Vec<Def> {
        let Some(name) = facts.name_of(expr).map(|name| facts.name(name)) else {
            return Vec::new();
        };
        let (receiver, role) = match facts.expr(expr) {
            Expr::Member { of, role, .. } => {
                (facts.name_of(of).map(|name| plain(facts.name(name))), Some(role))
            }
            _ => (None, None),
        };
        let (family, is_test) = (self.family(file), self.is_in_test(file, facts, None));
        let all = self.declarations(name);
        let fitting =
            all.iter().filter(|def| def.kind.is_declared() && self.family(def.file) == family);
        let mut found: Vec<_> = fitting.cloned().collect();
        found.sort_by_cached_key(|def| {
            let qualified = def.qualified();
            let holder = qualified.rsplit('.').nth(1);
            let is_member = def.kind == Kind::Field
                || def.owner != crate::facts::UNKNOWN
                || def.parent().is_some_and(|parent| parent.kind != Kind::Function);
            let is_alike =
                holder.map(plain).zip(receiver.as_ref()).is_some_and(|(holder, receiver)| {
                    receiver.len() > 2
                        && (holder.ends_with(receiver) || receiver.ends_with(&holder))
                });
            let suits = role.is_none_or(|role| (role == Role::Called) == (def.kind != Kind::Field));
            let is_foreign_test =
                def.file != file && !is_test && self.is_in_test(def.file, &def.facts, Some(def.id));
            Reverse((
                is_member == role.is_some(),
                !is_foreign_test,
                suits,
                is_alike,
                holder.is_some_and(|holder| facts.name_id(holder).is_some()),
                def.file == file,
                closeness(self.path(file), self.path(def.file)),
            ))
        });
        found
    }
}

/// `query_sets` and `QuerySet` become the same.
fn plain(name: &str) -> String {
    name.trim_end_matches('s').replace('_', "").to_lowercase()
}
