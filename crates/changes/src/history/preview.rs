//! The diffs that the owner sees of a set of changes, before or after it is carried out.

use std::{borrow::Cow, collections::HashMap};

use deskgate_api::{FileDiff, visible_line};
use deskgate_files::{Change, ChangeSet, Endings, Place, Root, State, diff, moves};

use super::History;

impl History {
    /// A diff for each file and link, until they come to `most` bytes, and as many for those
    /// that are deleted. The rest only name the change.
    pub fn diffs(&self, root: &Root, set: &ChangeSet, most: usize) -> Vec<FileDiff> {
        let (mut rooms, sources) = ([most; 2], moves(&set.changes));
        let targets: HashMap<_, _> = sources.iter().map(|(to, from)| (from, to)).collect();
        let show = |(index, change): (usize, &Change)| {
            let room = &mut rooms[usize::from(change.after.is_none())];
            let source = sources.get(&index).map(|from| &set.changes[*from].at.place);
            let target = targets.get(&index).map(|to| &set.changes[**to].at.place);
            // A moved file's lines stand once, at its new name.
            let [before, after] =
                [&change.before, &change.after].map(|state| match state.as_ref()? {
                    State::Folder { .. } => None,
                    _ if *room == 0 || target.is_some() => Some(Cow::default()),
                    State::Link { target } => {
                        Some(format!("a link to {target}\n").into_bytes().into())
                    }
                    State::File { sha256, .. } => {
                        Some(self.content(root, set, source.unwrap_or(&change.at.place), sha256))
                    }
                });
            let mut found =
                diff(&change.at.place.text(), before.as_deref(), after.as_deref(), Endings::Shown);
            let former = &set.changes[*sources.get(&index).unwrap_or(&index)].before;
            let [old, new] =
                [former, &change.after].map(|state| state.as_ref().and_then(State::rights));
            let rights = old.zip(new).filter(|(old, new)| !old.agree(new)).map(|(old, new)| {
                match old.mode.zip(new.mode) {
                    Some((old, new)) if old != new => format!("Mode {old:o} becomes {new:o}"),
                    _ => "Its owner, group or access list changes".to_owned(),
                }
            });
            let notes = [
                target.map(|to| format!("Moved to {}", to.text())),
                source.map(|from| format!("Moved from {}", from.text())),
                rights,
                new.and_then(|new| new.mode)
                    .filter(|mode| old.is_none() && mode & 0o111 != 0)
                    .map(|_| "It can be run as a program".to_owned()),
                (*room == 0).then(|| "There is too much to show this file's lines too".to_owned()),
            ];
            let notes = notes.iter().flatten().map(|note| format!("\\ {}\n", visible_line(note)));
            found.hunks.insert_str(0, &String::from_iter(notes));
            *room = room.saturating_sub(found.hunks.len());
            found
        };
        set.changes
            .iter()
            .enumerate()
            .filter(|(_, change)| !Self::is_folder_only(change))
            .map(show)
            .collect()
    }

    /// Empty if it is nowhere any more.
    fn content<'s>(
        &self,
        root: &Root,
        set: &'s ChangeSet,
        place: &Place,
        hash: &str,
    ) -> Cow<'s, [u8]> {
        let on_disk = || {
            let (found, bytes) = root.snapshot(place).ok()??;
            (found.hash() == Some(hash)).then_some(bytes)
        };
        let stored = || self.tables().blob(hash).ok().or_else(on_disk).map(Cow::from);
        set.content(hash).map(Cow::from).or_else(stored).unwrap_or_default()
    }
}
