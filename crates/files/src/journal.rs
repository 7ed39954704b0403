//! Puts a set of changes on the disk: all of them or none, even across a crash.
//!
//! New contents are first written beside their targets, so a full disk fails before anything has
//! changed. Old entries are then set aside and new ones renamed into place. A record in the data
//! folder says what to put back until the last step, and putting back needs no free space.

use std::{
    borrow::Cow,
    collections::HashSet,
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use cap_std::fs::Dir;
use deskgate_api::{IoContext, Result, bail};
use serde::{Deserialize, Serialize};

use crate::{
    Change, ChangeSet, Place, Root, State, is_absent, moves,
    root::read_to_end,
    write::{Kept, set_folder_rights, write_new},
};

#[derive(Serialize, Deserialize)]
struct Journal<'a> {
    id: Cow<'a, str>,
    root: Cow<'a, Path>,
    /// Each folder comes before what is in it.
    changes: Cow<'a, [Change]>,
    /// For each change, the nearest folder that exists both before and after.
    stages: Vec<Place>,
}

/// A set of changes that a crash cut off, and that has been taken back.
pub struct RolledBack {
    pub id: String,
    pub root: PathBuf,
}

/// `stored` gives the bytes for a hash that `set` lacks. Records are kept in `folder`.
pub fn apply(
    root: &Root,
    folder: &Path,
    id: &str,
    set: &ChangeSet,
    stored: impl Fn(&str) -> Result<Vec<u8>>,
) -> Result<()> {
    let changes = &set.changes[..];
    let changing: HashSet<_> = changes.iter().map(|change| &change.at.place).collect();
    let stage = |change: &Change| {
        change
            .at
            .place
            .ancestors()
            .find(|folder| !changing.contains(folder))
            .unwrap_or(Place::Inside(String::new()))
    };
    let journal = Journal {
        id: id.into(),
        root: root.path().into(),
        changes: changes.into(),
        stages: changes.iter().map(stage).collect(),
    };
    let (record, done) = (folder.join(format!("{id}.open")), folder.join(format!("{id}.done")));
    let finish = || {
        if journal.is_one_rename() {
            Ok(())
        } else {
            fs::rename(&record, &done).and_then(|()| flush_folder(folder))
        }
    };
    let result = journal
        .save(&record)
        .about("Deskgate's journal")
        .and_then(|()| journal.run(root, set, stored))
        .and_then(|()| finish().about("Deskgate's journal"));
    match &result {
        Ok(()) if journal.is_one_rename() => _ = fs::remove_file(record),
        Ok(()) => journal.clean_up(root, &done),
        Err(_) => {
            _ = fs::rename(&done, &record);
            // If this fails, the record stays, and the next start tries again.
            if journal.roll_back(root).is_ok() {
                journal.clean_up(root, &record);
            }
        }
    }
    result
}

/// Finishes or takes back whatever a crash left in `folder`.
pub fn recover(folder: &Path, hidden: &Path) -> Vec<RolledBack> {
    let records = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let settle = |record: PathBuf| {
        let Ok(journal) = serde_json::from_slice::<Journal<'_>>(&fs::read(&record).ok()?) else {
            // It was cut off while it was written, before anything else was.
            _ = fs::remove_file(record);
            return None;
        };
        let root = Root::open(&journal.root, hidden).ok()?;
        let took_place = match &journal.changes[..] {
            [only] if journal.is_one_rename() => !holds(&root, only, only.before.as_ref()),
            _ => record.extension().is_some_and(|extension| extension == "done"),
        };
        if !took_place {
            journal.roll_back(&root).ok()?;
        }
        journal.clean_up(&root, &record);
        (!took_place)
            .then(|| RolledBack { id: journal.id.into_owned(), root: journal.root.into_owned() })
    };
    records.filter_map(settle).collect()
}

impl Journal<'_> {
    /// One file that is written needs nothing set aside, and no flush but its own.
    fn is_one_rename(&self) -> bool {
        matches!(
            &self.changes[..],
            [Change {
                before: None | Some(State::File { .. }),
                after: Some(State::File { .. }),
                ..
            }]
        )
    }

    fn save(&self, record: &Path) -> io::Result<()> {
        let mut file = fs::File::create(record)?;
        file.write_all(&serde_json::to_vec(self)?)?;
        if self.is_one_rename() {
            Ok(())
        } else {
            file.sync_data().and_then(|()| flush_folder(record.parent().unwrap_or(record)))
        }
    }

    /// The folder and names of a change's new and old entry, while they are not in place.
    fn spares(&self, root: &Root, index: usize) -> io::Result<(Dir, String, String)> {
        let name = |end| format!(".deskgate-{}-{index}.{end}", self.id);
        Ok((root.folder(&self.stages[index])?, name("new"), name("old")))
    }

    fn run(
        &self,
        root: &Root,
        set: &ChangeSet,
        stored: impl Fn(&str) -> Result<Vec<u8>>,
    ) -> Result<()> {
        let content = |hash| {
            set.content(hash).map_or_else(|| stored(hash).map(Cow::from), |bytes| Ok(bytes.into()))
        };
        let numbered = || self.changes.iter().enumerate();
        let moves = moves(&self.changes);
        for (index, change) in numbered() {
            let source = moves.get(&index).map(|source| &self.changes[*source]);
            let former = change.before.as_ref().and_then(State::hash).map(|_| change).or(source);
            let former = former.map(|change| &change.at.place);
            let bytes = change.after.as_ref().and_then(State::hash).map(content).transpose()?;
            let kept = self.stage(root, index, bytes.as_deref(), former).about(&change.at.shown)?;
            // What comes back from the history is worth more than the group's access.
            if kept == Kept::NotGroup && !set.is_undo {
                bail!(
                    Refused,
                    "{} is in a group that the owner is not in, and would lose it. Write in place or move it with execute_shell.",
                    source.unwrap_or(change).at.shown
                );
            }
        }
        for (index, change) in numbered().rev().filter(|(_, change)| change.before.is_some()) {
            check(root, set, change)?;
            self.set_aside(root, index).about(&change.at.shown)?;
        }
        for (index, change) in numbered().filter(|(_, change)| change.after.is_some()) {
            if change.before.is_none() && !State::is_folder(change.after.as_ref()) {
                check(root, set, change)?;
            }
            self.put_in_place(root, index).about(&change.at.shown)?;
        }
        if self.is_one_rename() {
            return Ok(());
        }
        let parents: HashSet<_> =
            self.changes.iter().filter_map(|change| change.at.place.ancestors().next()).collect();
        parents.iter().for_each(|parent| _ = flush_folder(&root.absolute(parent)));
        // A folder gets its mode last, because that may forbid writing in it.
        for (_, change) in
            numbered().rev().filter(|(_, change)| State::is_folder(change.after.as_ref()))
        {
            set_folder_rights(root, &change.at.place, change.after.as_ref())
                .about(&change.at.shown)?;
        }
        Ok(())
    }

    /// A file that moves is copied too, since a job could go on writing to the old one.
    fn stage(
        &self,
        root: &Root,
        index: usize,
        bytes: Option<&[u8]>,
        former: Option<&Place>,
    ) -> io::Result<Kept> {
        let change = &self.changes[index];
        match (&change.after, bytes) {
            (Some(State::Link { target }), _) => {
                let (dir, new, _) = self.spares(root, index)?;
                #[cfg(unix)]
                dir.symlink_contents(target, new)?;
                #[cfg(windows)]
                dir.symlink_file(target, new)?;
                Ok(Kept::All)
            }
            (Some(State::File { rights, .. }), Some(bytes)) => {
                let (dir, new, _) = self.spares(root, index)?;
                // One that has gone is found by the check of its content.
                let old = former
                    .map(|place| root.open_place(place))
                    .filter(|old| !old.as_ref().is_err_and(is_absent))
                    .transpose()?;
                write_new(&dir, &new, bytes, rights, old.map(|(file, _)| file))
            }
            _ => Ok(Kept::All),
        }
    }

    fn set_aside(&self, root: &Root, index: usize) -> io::Result<()> {
        if self.is_one_rename() {
            return Ok(());
        }
        let Change { at, before, after } = &self.changes[index];
        let ((dir, name), (stage, _, old)) = (root.parent(&at.place)?, self.spares(root, index)?);
        match (before, after) {
            (Some(State::Folder { .. }), Some(State::Folder { .. })) => Ok(()),
            // Whatever else has come into a folder keeps it there.
            (Some(State::Folder { .. }), _) => dir.remove_dir(name).or_else(|error| {
                if after.is_none() && error.kind() == io::ErrorKind::DirectoryNotEmpty {
                    Ok(())
                } else {
                    Err(error)
                }
            }),
            // A second name keeps the file in place until its successor takes over.
            (Some(State::File { .. }), Some(State::File { .. }))
                if dir.hard_link(&name, &stage, &old).is_ok() =>
            {
                Ok(())
            }
            _ => dir.rename(name, &stage, old),
        }
    }

    fn put_in_place(&self, root: &Root, index: usize) -> io::Result<()> {
        let change = &self.changes[index];
        let (dir, name) = root.parent(&change.at.place)?;
        if State::is_folder(change.after.as_ref()) {
            return dir.create_dir_all(name).and_then(|()| self.respell(root, index));
        }
        let (stage, new, _) = self.spares(root, index)?;
        stage.rename(new, &dir, name)
    }

    /// Can be cut off and repeated. It leaves alone what somebody has changed since.
    fn roll_back(&self, root: &Root) -> io::Result<()> {
        let exists = |dir: &Dir, name: &str| dir.symlink_metadata(name).is_ok();
        for (index, change) in self.changes.iter().enumerate() {
            if let Ok((dir, name)) = root.parent(&change.at.place)
                && exists(&dir, &self.between(index))
            {
                dir.rename(self.between(index), &dir, name)?;
            }
        }
        // Until all is set aside, nothing is put in place. A new name in another case still leads to the old file.
        let is_cleared = self.changes.iter().enumerate().all(|(index, change)| {
            change.before.is_none()
                || State::is_folder(change.before.as_ref())
                || self.spares(root, index).is_ok_and(|(stage, _, old)| exists(&stage, &old))
        });
        for (index, change) in
            self.changes.iter().enumerate().rev().filter(|(_, change)| change.after.is_some())
        {
            let (Ok((dir, name)), Ok((stage, new, old))) =
                (root.parent(&change.at.place), self.spares(root, index))
            else {
                continue;
            };
            if root.is_miscased(&change.at.place) {
                continue;
            }
            let had_a_file = change.before.is_some() && !State::is_folder(change.before.as_ref());
            if State::is_folder(change.after.as_ref()) {
                if !State::is_folder(change.before.as_ref()) {
                    _ = dir.remove_dir(name);
                }
            } else if !exists(&stage, &new)
                && (if had_a_file { exists(&stage, &old) } else { is_cleared })
                && holds(root, change, change.after.as_ref())
            {
                dir.remove_file(name)?;
            }
        }
        for (index, change) in
            self.changes.iter().enumerate().filter(|(_, change)| change.before.is_some())
        {
            let (Ok((dir, name)), Ok((stage, _, old))) =
                (root.parent(&change.at.place), self.spares(root, index))
            else {
                continue;
            };
            if !exists(&dir, &name) && State::is_folder(change.before.as_ref()) {
                dir.create_dir(name).and_then(|()| {
                    set_folder_rights(root, &change.at.place, change.before.as_ref())
                })?;
            } else if !exists(&dir, &name) && exists(&stage, &old) {
                stage.rename(old, &dir, name)?;
            } else if State::is_folder(change.before.as_ref()) && change.after.is_none() {
                self.respell(root, index)?;
            }
        }
        Ok(())
    }

    /// Gives a folder the case that its change has. It stays under its old name while it holds anything else.
    fn respell(&self, root: &Root, index: usize) -> io::Result<()> {
        let place = &self.changes[index].at.place;
        let Some(real) = root.recased(place) else { return Ok(()) };
        let ((dir, name), (_, real)) = (root.parent(place)?, root.parent(&real)?);
        // It may be a folder above it that has another case.
        if real == name {
            return Ok(());
        }
        let between = self.between(index);
        dir.rename(&real, &dir, &between)?;
        dir.rename(&between, &dir, name).inspect_err(|_| _ = dir.rename(&between, &dir, real))
    }

    /// A folder's name between two cases. Some drives take a rename that changes only case for no change.
    fn between(&self, index: usize) -> String {
        format!(".deskgate-{}-{index}.case", self.id)
    }

    fn clean_up(&self, root: &Root, record: &Path) {
        for (stage, new, old) in (0..self.changes.len()).flat_map(|index| self.spares(root, index))
        {
            _ = stage.remove_file(new);
            _ = stage.remove_file(old);
        }
        _ = fs::remove_file(record);
    }
}

fn holds(root: &Root, change: &Change, state: Option<&State>) -> bool {
    root.snapshot(&change.at.place)
        .is_ok_and(|found| State::same_content(found.as_ref().map(|(state, _)| state), state))
}

/// Fails unless the place holds what the change was planned on.
fn check(root: &Root, set: &ChangeSet, change: &Change) -> Result<()> {
    let before = change.before.as_ref();
    let is_as_planned = match before.and_then(|before| set.content(before.hash()?)) {
        // Comparing is far quicker than hashing.
        Some(planned) => (root.open_place(&change.at.place))
            .and_then(|(file, found)| read_to_end(file, &found))
            .is_ok_and(|bytes| bytes == planned),
        None => holds(root, change, before),
    };
    if !is_as_planned {
        bail!(
            Stale,
            "{} changed after this was planned, so nothing was written. Read it again, then repeat the change.",
            change.at.shown
        );
    }
    Ok(())
}

/// Makes the names in a folder last through a power cut. Windows does that by itself.
fn flush_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { fs::File::open(folder)?.sync_all() } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_that_was_cut_off_between_two_cases_comes_back() {
        let [top, data] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let root = Root::open(&top.path().canonicalize().unwrap(), data.path()).unwrap();
        let before = Some(State::Folder { rights: crate::Rights::default() });
        let changes = vec![Change { at: root.locate("docs").unwrap(), before, after: None }];
        let stages = vec![Place::Inside(String::new())];
        let journal =
            Journal { id: "cut".into(), root: root.path().into(), changes: changes.into(), stages };
        journal.save(&data.path().join("cut.open")).unwrap();
        fs::create_dir_all(top.path().join(journal.between(0)).join("kept")).unwrap();
        recover(data.path(), data.path());
        assert!(top.path().join("docs/kept").exists());
    }

    #[test]
    fn a_spare_that_has_gone_costs_no_other_file_its_old_content() {
        let [top, data] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let root = Root::open(&top.path().canonicalize().unwrap(), data.path()).unwrap();
        let mut set = ChangeSet::default();
        for name in ["a", "b"] {
            fs::write(top.path().join(name), "old").unwrap();
            let at = root.locate(name).unwrap();
            let before = root.snapshot(&at.place).unwrap();
            set.put(at, before, Some(b"new".into()), None);
        }
        let journal = Journal {
            id: "cut".into(),
            root: root.path().into(),
            changes: (&set.changes).into(),
            stages: vec![Place::Inside(String::new()); 2],
        };
        journal.save(&data.path().join("cut.open")).unwrap();
        journal.run(&root, &set, |_| Ok(Vec::new())).unwrap();
        fs::remove_file(top.path().join(".deskgate-cut-1.old")).unwrap();
        assert_eq!(recover(data.path(), data.path()).len(), 1);
        let read = |name| fs::read_to_string(top.path().join(name)).unwrap();
        assert_eq!(["a", "b"].map(read), ["old", "new"]);
    }
}
