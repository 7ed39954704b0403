//! What has changed since a checkpoint, or since a client last looked.

use std::{collections::BTreeMap, path::Path};

use deskgate_api::{Millis, Result, bail, error, shorten};
use deskgate_files::{Place, Root, State};
use deskgate_index::Kind;
use deskgate_platform::now;

use super::{History, absorb::BASELINE_AT, pass::changed_at, prune::PRUNED_THROUGH};
use crate::{
    generated::fold_generated,
    page::{Page, Version, Versions, on_disk, render},
};

pub enum Since<'a> {
    /// From before this checkpoint was made.
    Checkpoint {
        id: &'a str,
        client_id: &'a str,
    },
    Review {
        client_id: &'a str,
    },
    /// As far back as the history goes.
    Start,
}

impl History {
    /// `None` for a client that has not looked yet.
    pub fn differences(
        &mut self,
        root: &Root,
        since: &Since<'_>,
        start: &str,
        cursor: Option<&str>,
    ) -> Result<Option<Page>> {
        let baseline_at = self.tables().mark(BASELINE_AT)?;
        if baseline_at.is_some() {
            self.absorb(root)?;
        }
        let tables = self.tables();
        let (first, at, heading) = match *since {
            Since::Checkpoint { id, client_id } => {
                let found = self
                    .find(id)?
                    .filter(|found| found.origin.client_id.as_deref() == Some(client_id));
                let found = found.ok_or_else(|| {
                    error!(
                        NotFound,
                        "There is no checkpoint {} here. since takes commit, review or a chk_ id.",
                        shorten(id, 40)
                    )
                })?;
                (found.number, Some(found.at), format!("Changes from {id} on"))
            }
            Since::Review { client_id } => match tables.mark(&review_mark(client_id))? {
                Some(last) if tables.mark(PRUNED_THROUGH)?.is_some_and(|pruned| pruned > last) => {
                    bail!(Expired, "The last review is older than the history. Leave since out.")
                }
                Some(last) => (
                    last + 1,
                    tables.mark(&time_mark(client_id))?,
                    "Changes since the last review".to_owned(),
                ),
                None => return Ok(None),
            },
            Since::Start => (
                0,
                None,
                "There is no git repository here. Changes that Deskgate has seen".to_owned(),
            ),
        };

        let mut earliest = BTreeMap::new();
        for change in tables.changes_from(first)? {
            if let Place::Inside(path) = &change.at.place
                && Path::new(path).starts_with(start)
                && !Self::is_git_data(&change.at.place)
            {
                earliest
                    .entry(path.clone())
                    .or_insert(change.before.filter(|state| !State::is_folder(Some(state))));
            }
        }
        let unseen = at
            .filter(|at| baseline_at.is_none_or(|baseline| baseline > *at))
            .map(|at| self.touched_after(root, start, at))
            .unwrap_or_default();
        let unseen: Vec<_> = unseen
            .into_iter()
            .filter(|path| !earliest.contains_key(path))
            .map(|path| (path, None))
            .collect();
        earliest.retain(|path, before| {
            let found = root.snapshot(&Place::Inside(path.clone())).map(|found| {
                found.map(|(state, _)| state).filter(|state| !State::is_folder(Some(state)))
            });
            !found.is_ok_and(|found| State::same(found.as_ref(), before.as_ref()))
        });
        let mut files =
            earliest.into_iter().map(|(path, before)| (path, Some(before))).chain(unseen).collect();
        let folded = fold_generated(&mut files, start, |before| matches!(before, Some(None)));
        let load = |path: &str, before: &Option<Option<State>>| {
            if path != start && self.files.lock().ignores(root, path) {
                bail!(Refused, "ignored, not shown");
            }
            let mode = before.iter().flatten().find_map(State::mode);
            let bytes = match before {
                None => bail!(Expired, "touched outside Deskgate, which has no earlier version"),
                Some(Some(State::File { sha256, .. })) => Some(tables.blob(sha256)?),
                Some(Some(State::Link { target })) => Some(target.clone().into_bytes()),
                Some(_) => None,
            };
            let before = bytes.map(|bytes| Version { bytes, mode });
            Ok(Versions { before, after: on_disk(root, path)?, ..Versions::default() })
        };
        let mut page =
            render(&heading, files, cursor, !matches!(since, Since::Review { .. }), load);
        page.text.extend(cursor.is_none().then_some(folded));
        Ok(Some(page))
    }

    /// Notes where the history stands, so that the client's review counts for no later change.
    pub fn begin_review(&mut self, root: &Root, client_id: &str) -> Result<()> {
        let at = now();
        if self.has_baseline() {
            self.absorb(root)?;
        }
        // A running command's later changes join its checkpoint, so that has to stay unreviewed.
        let running = self
            .windows
            .iter()
            .filter_map(|window| Some(self.find(&window.id).ok()??.number - 1))
            .min();
        let number = running.unwrap_or(self.tables().last_number()?);
        self.write(|tables| {
            tables.set_mark(&unfinished(review_mark(client_id)), number)?;
            tables.set_mark(&unfinished(time_mark(client_id)), at)
        })
    }

    /// Notes that the client has seen the last page.
    pub fn end_review(&self, client_id: &str) -> Result<()> {
        let marks = [review_mark(client_id), time_mark(client_id)];
        self.write(|tables| {
            let finish = "UPDATE OR REPLACE marks SET name = ? WHERE name = ?";
            marks
                .into_iter()
                .try_for_each(|mark| tables.run(finish, [mark.clone(), unfinished(mark)]))
        })
    }

    pub fn take_baseline(&mut self, root: &Root) -> Result<()> {
        if self.has_baseline() { Ok(()) } else { self.absorb(root) }
    }

    pub fn has_baseline(&self) -> bool {
        self.tables().mark(BASELINE_AT).is_ok_and(|at| at.is_some())
    }

    fn touched_after(&self, root: &Root, start: &str, at: Millis) -> Vec<String> {
        let listing = self.files.lock().listing(root, start);
        let paths = listing
            .iter()
            .filter(|entry| entry.kind == Kind::File)
            .map(|entry| entry.path.to_string());
        paths
            .filter(|path| {
                root.metadata(&Place::Inside(path.clone()))
                    .is_ok_and(|found| changed_at(&found) / 1_000_000 > i128::from(at))
            })
            .collect()
    }
}

fn review_mark(client_id: &str) -> String {
    format!("review {client_id}")
}

fn time_mark(client_id: &str) -> String {
    format!("reviewed_at {client_id}")
}

fn unfinished(mark: String) -> String {
    mark + " unfinished"
}
