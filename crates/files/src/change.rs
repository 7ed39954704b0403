//! Planned changes: for each path, what must be there now and what will be there afterwards.

use std::{
    collections::{BTreeMap, HashMap, HashSet, VecDeque},
    io,
    path::Path,
};

use cap_std::fs::{Dir, Metadata};
use deskgate_api::limits::KEPT_BYTES;
use deskgate_platform::sha256_hex;
use serde::{Deserialize, Serialize};

use crate::{Located, Place, Rights, Root, open_in, root::read_to_end};

/// What is at a path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum State {
    File {
        sha256: String,
        #[serde(flatten)]
        rights: Rights,
    },
    Link {
        target: String,
    },
    Folder {
        #[serde(flatten)]
        rights: Rights,
    },
}

/// A state, with the file's bytes or the link's target.
pub type Snapshot = (State, Vec<u8>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub at: Located,
    pub before: Option<State>,
    pub after: Option<State>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct ChangeSet {
    pub changes: Vec<Change>,
    /// Contents that exist nowhere yet, by their hash.
    #[serde(with = "crate::base64_values")]
    new: BTreeMap<String, Vec<u8>>,
    /// Contents that planning has read, to save reading them again.
    #[serde(skip)]
    old: HashMap<String, Vec<u8>>,
    /// Is set just before it is carried out.
    #[serde(skip)]
    pub is_undo: bool,
}

impl State {
    pub fn hash(&self) -> Option<&str> {
        match self {
            State::File { sha256, .. } => Some(sha256),
            State::Link { .. } | State::Folder { .. } => None,
        }
    }

    pub fn rights(&self) -> Option<&Rights> {
        match self {
            State::File { rights, .. } | State::Folder { rights } => Some(rights),
            State::Link { .. } => None,
        }
    }

    pub fn mode(&self) -> Option<u32> {
        self.rights()?.mode
    }

    pub fn is_folder(state: Option<&Self>) -> bool {
        matches!(state, Some(State::Folder { .. }))
    }

    /// Whether two states hold the same, whatever their permissions.
    pub fn same_content(a: Option<&Self>, b: Option<&Self>) -> bool {
        match (a, b) {
            (Some(State::File { sha256: a, .. }), Some(State::File { sha256: b, .. })) => a == b,
            _ => a == b || Self::is_folder(a) && Self::is_folder(b),
        }
    }

    /// As [`Self::same_content`], and with the same permissions where both are known.
    pub fn same(a: Option<&Self>, b: Option<&Self>) -> bool {
        Self::same_content(a, b)
            && a.and_then(Self::rights)
                .zip(b.and_then(Self::rights))
                .is_none_or(|(a, b)| a.agree(b))
    }
}

impl Root {
    /// What is at `place` now, following no link.
    pub fn snapshot(&self, place: &Place) -> io::Result<Option<Snapshot>> {
        self.look(place, |bytes| sha256_hex(bytes))
    }

    /// The bytes and mode of a file or link, without the time that hashing takes.
    pub fn version(&self, place: &Place) -> io::Result<Option<(Vec<u8>, Option<u32>)>> {
        let found = self.look(place, |_| String::new())?;
        let found = found.filter(|(state, _)| !State::is_folder(Some(state)));
        Ok(found.map(|(state, bytes)| (bytes, state.mode())))
    }

    fn look(&self, place: &Place, hash: fn(&[u8]) -> String) -> io::Result<Option<Snapshot>> {
        let found = self
            .parent(place)
            .and_then(|(dir, name)| look_in(&dir, &name, &dir.symlink_metadata(&name)?, hash));
        match found {
            Err(error) if crate::is_absent(&error) => Ok(None),
            found => found.map(Some),
        }
    }
}

pub fn snapshot_in(dir: &Dir, name: &str, metadata: &Metadata) -> io::Result<Snapshot> {
    look_in(dir, name, metadata, |bytes| sha256_hex(bytes))
}

fn look_in(
    dir: &Dir,
    name: &str,
    metadata: &Metadata,
    hash: fn(&[u8]) -> String,
) -> io::Result<Snapshot> {
    if metadata.is_dir() {
        return Ok((State::Folder { rights: Rights::of_folder(dir, name, metadata) }, Vec::new()));
    }
    if metadata.is_symlink() {
        let target = dir
            .read_link_contents(name)?
            .into_string()
            .map_err(|_| io::ErrorKind::InvalidFilename)?;
        return Ok((State::Link { target: target.clone() }, target.into_bytes()));
    }
    let (file, metadata) = open_in(dir, name)?;
    if metadata.len() > KEPT_BYTES as u64 {
        let why = "it is over 128 MiB, which undo cannot keep. Use execute_shell";
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, why));
    }
    let rights = Rights::of(&file, &metadata)?;
    let bytes = read_to_end(file, &metadata)?;
    Ok((State::File { sha256: hash(&bytes), rights }, bytes))
}

impl ChangeSet {
    /// Changes whose contents are all on the disk or in the history already.
    pub fn of(changes: Vec<Change>) -> Self {
        Self { changes, ..Self::default() }
    }

    /// Plans to write a file, or with no content to remove it.
    pub fn put(
        &mut self,
        at: Located,
        before: Option<Snapshot>,
        content: Option<Vec<u8>>,
        rights: Option<Rights>,
    ) {
        let after = content.map(|bytes| {
            let sha256 = sha256_hex(&bytes);
            self.new.insert(sha256.clone(), bytes);
            State::File { sha256, rights: rights.unwrap_or_default() }
        });
        let before = before.map(|(state, bytes)| {
            self.old.extend(state.hash().map(|hash| (hash.to_owned(), bytes)));
            state
        });
        self.changes.push(Change { at, before, after });
    }

    pub fn content(&self, hash: &str) -> Option<&[u8]> {
        self.new.get(hash).or_else(|| self.old.get(hash)).map(Vec::as_slice)
    }

    /// For a set that was planned on the files as `left` by earlier sets. It takes along what it
    /// starts from, which is on no disk yet, and adds what it leaves.
    pub fn follow(&mut self, left: &mut HashMap<Place, Option<Snapshot>>) {
        for Change { at, before, after } in &self.changes {
            if let Some(Some((State::File { sha256, .. }, bytes))) = left.remove(&at.place) {
                self.new.insert(sha256, bytes);
            }
            let file = after.as_ref().and_then(|after| {
                let named = [Some(after), before.as_ref()]
                    .into_iter()
                    .flatten()
                    .find(|state| state.mode().is_some());
                let (sha256, rights) =
                    (after.hash()?, named.and_then(State::rights).cloned().unwrap_or_default());
                Some((
                    State::File { sha256: sha256.to_owned(), rights },
                    self.content(sha256)?.to_vec(),
                ))
            });
            left.insert(at.place.clone(), file);
        }
    }

    /// Takes each file's rights as they are now, since they may have changed after the planning.
    pub fn refresh_rights(&mut self, root: &Root) {
        let targets: HashMap<_, _> =
            moves(&self.changes).into_iter().map(|(to, from)| (from, to)).collect();
        for index in 0..self.changes.len() {
            let Change { at, before: Some(State::File { rights, .. }), .. } =
                &mut self.changes[index]
            else {
                continue;
            };
            let now = root.rights(&at.place).unwrap_or_else(|_| rights.clone());
            let then = std::mem::replace(rights, now.clone());
            let successor = &mut self.changes[*targets.get(&index).unwrap_or(&index)].after;
            if let Some(State::File { rights, .. }) = successor {
                rights.rebase(&then, &now);
            }
        }
    }

    /// Notes the rights that the system has given to new files, and tells whether there were any.
    pub fn note_new_rights(&mut self, root: &Root) -> bool {
        let mut is_any = false;
        for Change { at, after, .. } in &mut self.changes {
            if let Some(State::File { rights: new @ Rights { mode: None, .. }, .. }) = after {
                *new = root.rights(&at.place).unwrap_or_default();
                is_any |= new.mode.is_some();
            }
        }
        is_any
    }

    /// Adds the folders that new entries need, and puts each folder before what is in it.
    pub fn complete(&mut self, root: &Root) {
        let mut planned: HashSet<_> =
            self.changes.iter().map(|change| change.at.place.clone()).collect();
        // A file that goes can give way to a folder.
        let parents: HashSet<_> = self
            .changes
            .iter()
            .filter(|change| change.after.is_some())
            .flat_map(|change| change.at.place.ancestors())
            .collect();
        for change in self
            .changes
            .iter_mut()
            .filter(|change| change.after.is_none() && parents.contains(&change.at.place))
        {
            change.after = Some(State::Folder { rights: Rights::default() });
        }
        let mut folders = Vec::new();
        for change in self.changes.iter().filter(|change| change.before.is_none()) {
            let missing = change.at.place.ancestors().take_while(|folder| {
                planned.insert(folder.clone()) && root.metadata(folder).is_err()
            });
            folders.extend(missing.map(|place| Change {
                at: change.at.folder(place),
                before: None,
                after: Some(State::Folder { rights: Rights::default() }),
            }));
        }
        self.changes.append(&mut folders);
        self.changes.sort_by(|a, b| a.at.place.as_path().cmp(b.at.place.as_path()));
    }

    /// Also removes the project's folders that this leaves empty, as git does.
    pub fn drop_empty_folders(&mut self, root: &Root) {
        let removed = self
            .changes
            .iter()
            .filter(|change| change.after.is_none() && matches!(change.at.place, Place::Inside(_)));
        let mut folders: Vec<_> = removed
            .flat_map(|change| change.at.place.ancestors())
            .filter(|folder| !folder.text().is_empty())
            .collect();
        folders.sort_by(|a, b| b.as_path().cmp(a.as_path()));
        folders.dedup();
        let (mut children, mut filled) = (HashMap::<_, usize>::new(), HashSet::new());
        let mut planned = HashMap::new();
        for (index, Change { at, after, .. }) in self.changes.iter().enumerate() {
            planned.insert(at.place.clone(), index);
            *children.entry(at.place.ancestors().next()).or_default() += 1;
            filled.extend(at.place.ancestors().filter(|_| after.is_some()));
        }
        for folder in folders.into_iter().filter(|folder| !filled.contains(folder)) {
            let entries = root.folder(&folder).and_then(|dir| dir.entries()).map(Iterator::count);
            if entries.ok().as_ref() != children.get(&Some(folder.clone())).or(Some(&0)) {
                continue;
            }
            let before = root.snapshot(&folder).ok().flatten().map(|(state, _)| state);
            if let Some(file) = planned.get(&folder) {
                self.changes[*file].before = before;
            } else {
                *children.entry(folder.ancestors().next()).or_default() += 1;
                self.changes.push(Change { at: Located::of(folder), before, after: None });
            }
        }
    }
}

/// For each change that adds a file, the one that removes the same content, if there is one. A move
/// keeps the order of files that are alike. Empty ones are alike by chance.
pub fn moves(changes: &[Change]) -> HashMap<usize, usize> {
    let (mut leaving, empty) = (HashMap::<_, VecDeque<_>>::new(), sha256_hex(""));
    for (index, change) in changes.iter().enumerate().filter(|(_, change)| change.after.is_none()) {
        let hash = change.before.as_ref().and_then(State::hash).filter(|hash| *hash != empty);
        hash.inspect(|hash| leaving.entry(*hash).or_default().push_back(index));
    }
    let added = changes.iter().enumerate().filter(|(_, change)| change.before.is_none());
    let source = |change: &Change, leaving: &mut HashMap<&str, VecDeque<usize>>| {
        leaving.get_mut(change.after.as_ref()?.hash()?)?.pop_front()
    };
    added.filter_map(|(index, change)| Some((index, source(change, &mut leaving)?))).collect()
}

impl Place {
    pub fn as_path(&self) -> &Path {
        match self {
            Place::Inside(path) => Path::new(path),
            Place::Outside(path) => path,
        }
    }

    /// The inverse of [`Self::text`].
    pub fn from_text(text: &str) -> Self {
        if Path::new(text).is_absolute() {
            Place::Outside(text.into())
        } else {
            Place::Inside(text.to_owned())
        }
    }

    /// The folders that hold it, nearest first, up to the project's or the system's top.
    pub fn ancestors(&self) -> impl Iterator<Item = Place> + '_ {
        self.as_path().ancestors().skip(1).map(|folder| Place::from_text(&folder.to_string_lossy()))
    }
}

impl Located {
    /// A place that came from a walk or from the history. Outside the project, its name alone is shown.
    pub fn of(place: Place) -> Self {
        let shown = match &place {
            Place::Inside(path) => path.clone(),
            Place::Outside(path) => {
                format!("…/{}", path.file_name().unwrap_or_default().to_string_lossy())
            }
        };
        Self { place, shown }
    }

    /// An entry at or below this one, with no link in between.
    pub fn join(&self, rest: &Path) -> Self {
        let join = |base: &str| {
            rest.iter()
                .fold(base.to_owned(), |path, name| format!("{path}/{}", name.to_string_lossy()))
        };
        let place = match &self.place {
            Place::Inside(path) => Place::Inside(join(path)),
            Place::Outside(path) => Place::Outside(path.iter().chain(rest).collect()),
        };
        Self { place, shown: join(&self.shown) }
    }

    fn folder(&self, place: Place) -> Self {
        Self { shown: format!("a folder of {}", self.shown), place }
    }
}
