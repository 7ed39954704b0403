//! A file's nested scopes, and the names that are bound in each.

use std::{cmp::Reverse, ops::Range};

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::facts::Id;

pub(super) struct Scopes<'t> {
    /// In the order of the text. The first is the file.
    all: Vec<Scope>,
    bound: FxHashMap<(usize, &'t str), SmallVec<Id, 4>>,
}

pub(super) struct Scope {
    pub range: Range<usize>,
    pub outer: usize,
    /// The declaration that it is the scope of. A block has none.
    pub symbol: Option<Id>,
}

impl<'t> Scopes<'t> {
    pub fn new(ranges: impl Iterator<Item = (Range<usize>, Option<Id>)>, names: usize) -> Self {
        let ranges = [(0..usize::MAX, None)].into_iter().chain(ranges);
        let mut all: Vec<_> =
            ranges.map(|(range, symbol)| Scope { range, outer: 0, symbol }).collect();
        all.sort_by_key(|scope| (scope.range.start, Reverse(scope.range.end)));
        for index in 1..all.len() {
            let mut outer = index - 1;
            // Two names of one declaration stand side by side.
            while all[outer].range.end < all[index].range.end
                || all[outer].range == all[index].range
            {
                outer = all[outer].outer;
            }
            all[index].outer = outer;
        }
        Self { all, bound: FxHashMap::with_capacity_and_hasher(names, FxBuildHasher) }
    }

    /// The scopes around an offset with their numbers, innermost first.
    pub fn around(&self, at: usize) -> impl Iterator<Item = (usize, &Scope)> {
        let last = self.all.partition_point(|scope| scope.range.start <= at) - 1;
        let outward =
            std::iter::successors(Some(last), |index| (*index > 0).then(|| self.all[*index].outer));
        outward
            .map(|index| (index, &self.all[index]))
            .filter(move |(_, scope)| scope.range.contains(&at))
    }

    pub fn bind(&mut self, scope: usize, name: &'t str, symbol: Id) {
        self.bound.entry((scope, name)).or_default().push(symbol);
    }

    /// In the order of the text.
    pub fn bound(&self, scope: usize, name: &'t str) -> &[Id] {
        self.bound.get(&(scope, name)).map_or(&[], SmallVec::as_slice)
    }
}
