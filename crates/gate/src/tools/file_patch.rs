//! `file_patch`

use std::{collections::BTreeMap, fmt::Write};

use deskgate_api::{error, limits::EDIT_BYTES};
use deskgate_files::{ChangeSet, Located, Rights, Snapshot, patch};

use super::{
    editing::{check_hash, commit_and_check},
    prelude::*,
};

const MOST_FILES: usize = 5000;
const MOST_BYTES: usize = 4 * EDIT_BYTES;
const FILES_SHOWN: usize = 50;

/// Add, update, delete and move several files at once: all change, or none does. Takes a unified
/// diff, or the envelope `*** Begin Patch`, `*** Update File: PATH`, `@@`, lines that start with a
/// space, - or +, `*** End Patch`. Line numbers may be wrong; context has to match.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FilePatch {
    patch: String,
    /// Only check that it applies.
    #[serde(default)]
    dry_run: bool,
    /// Paths, each with the sha256 that the file must still have, or null if it must not exist.
    #[serde(default)]
    base_hashes: BTreeMap<String, Option<String>>,
}

#[derive(Serialize, Deserialize)]
pub struct Work {
    /// `None` for a dry run.
    set: Option<ChangeSet>,
    report: String,
}

/// A file as the patch has left it so far.
struct Draft {
    at: Located,
    before: Option<Snapshot>,
    content: Option<Vec<u8>>,
    rights: Rights,
}

struct Drafts<'p, 'a> {
    planner: &'p mut Planner<'a>,
    dry_run: bool,
    by_place: BTreeMap<String, Draft>,
    bytes: usize,
}

impl Drafts<'_, '_> {
    fn get(&mut self, path: &str) -> Result<&mut Draft> {
        let at =
            if self.dry_run { self.planner.reading(path)? } else { self.planner.changing(path)? };
        let key = at.place.text();
        if let Some(Draft { at: other, .. }) = self.by_place.get(&key)
            && other.shown != at.shown
            && other.shown.to_lowercase() == at.shown.to_lowercase()
        {
            bail!(
                Conflict,
                "{} and {} are one file here, so nothing was changed. Change its case with file_move.",
                other.shown,
                at.shown
            );
        }
        if !self.by_place.contains_key(&key) {
            // A folder that an earlier part of the patch empties can give way to a file.
            let emptied =
                self.by_place.range(format!("{key}/")..).next().is_some_and(|(inner, draft)| {
                    inner.starts_with(&format!("{key}/")) && draft.content.is_none()
                });
            let before = if emptied { None } else { self.planner.file(&at)? };
            self.count(before.as_ref().map_or_default(|(_, bytes)| bytes.len()))?;
            let content = before.as_ref().map(|(_, bytes)| bytes.clone());
            let rights =
                before.as_ref().and_then(|(state, _)| state.rights()).cloned().unwrap_or_default();
            self.by_place.insert(key.clone(), Draft { at, before, content, rights });
        }
        self.by_place.get_mut(&key).ok_or_else(|| error!(Internal, "A draft is missing."))
    }

    fn count(&mut self, bytes: usize) -> Result<()> {
        self.bytes += bytes;
        if self.bytes > MOST_BYTES {
            bail!(TooLarge, "The patch's files come to over 256 MiB. Split it.");
        }
        Ok(())
    }

    /// Carries out one file's part, and says what it did.
    fn apply(
        &mut self,
        file: &patch::FilePatch<'_>,
        sources: &mut BTreeMap<String, (Vec<u8>, Rights)>,
    ) -> Result<String> {
        let name = file.to.as_ref().or(file.from.as_ref()).map_or_default(String::as_str);
        let (old, mut rights) = match &file.from {
            Some(from)
                if file.to.as_ref().is_some_and(|to| to != from) && sources.contains_key(from) =>
            {
                sources[from].clone()
            }
            Some(from) => self.take(from, false)?,
            None => Default::default(),
        };
        let new = file.apply(&old, file.from.as_deref().unwrap_or(name))?;
        let [added, removed] = file.counts();
        let Some(to) = &file.to else {
            if file.tells_content()
                && deskgate_files::text::decode(&new).is_none_or(|text| !text.content.is_empty())
            {
                bail!(
                    NoMatch,
                    "The patch deletes {name}, which has lines that the patch does not. Read it again."
                );
            }
            return Ok(format!("D {name}"));
        };
        if new.len() > EDIT_BYTES {
            bail!(TooLarge, "{to} would be over 64 MiB. Change it with execute_shell.");
        }
        self.count(if file.copies { new.len() } else { 0 })?;
        let draft = self.get(to)?;
        if draft.content.as_ref().is_some_and(|content| !content.is_empty()) {
            bail!(
                Exists,
                "{to} exists, so nothing was changed. Update it, or delete it earlier in the patch."
            );
        }
        draft.content = Some(new);
        rights.mode = match (file.executable, rights.mode) {
            (Some(true), mode) => Some(mode.map_or(0o755, |mode| mode | (mode & 0o444) >> 2)),
            (Some(false), mode) => mode.map(|mode| mode & !0o111),
            (None, mode) => mode,
        };
        draft.rights = rights;
        Ok(match &file.from {
            None => format!("A {to} +{added}"),
            Some(from) if from == to => format!("M {to} +{added} -{removed}"),
            Some(from) => {
                format!("{} {from} → {to} +{added} -{removed}", if file.copies { 'C' } else { 'R' })
            }
        })
    }

    /// A patch reaches a file through its links, and would remove that file in the place of one.
    fn check_removable(&mut self, path: &str) -> Result<()> {
        let entry = self.planner.root()?.locate_entry(path)?;
        if self.get(path)?.at.place != entry.place {
            bail!(
                InvalidPath,
                "{path} is a link, so nothing was changed. Use file_delete or file_move for it."
            );
        }
        Ok(())
    }

    fn take(&mut self, path: &str, keep: bool) -> Result<(Vec<u8>, Rights)> {
        let draft = self.get(path)?;
        let content = if keep { draft.content.clone() } else { draft.content.take() };
        let missing = || {
            error!(
                NotFound,
                "{path} does not exist, so nothing was changed. Paths are relative to the project."
            )
        };
        Ok((content.ok_or_else(missing)?, draft.rights.clone()))
    }
}

impl Tool for FilePatch {
    const SPEC: Spec = Spec {
        name: "file_patch",
        title: "Apply a patch",
        nature: Nature::Edits,
        set: ToolSet::Minimal,
    };
    type Work = Work;

    fn summary(&self) -> String {
        let files = patch::parse(&self.patch).unwrap_or_default();
        files
            .into_iter()
            .take(20)
            .filter_map(|file| file.to.or(file.from))
            .collect::<Vec<_>>()
            .join(", ")
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Work> {
        let mut files = patch::parse(&self.patch)?;
        if files.len() > MOST_FILES {
            bail!(TooLarge, "A patch can change up to {MOST_FILES} files. Split it.");
        }
        for (path, hash) in &self.base_hashes {
            let at = planner.reading(path)?;
            match (hash, planner.file(&at)?) {
                (None, Some(_)) => {
                    bail!(Stale, "{path} exists, though its base hash says that it must not.")
                }
                (hash, found) => check_hash(planner, hash.as_deref(), &at, found.as_ref())?,
            }
        }
        let mut drafts =
            Drafts { planner, dry_run: self.dry_run, by_place: BTreeMap::new(), bytes: 0 };
        let leaving = files.iter().filter(|file| file.from != file.to && !file.copies);
        leaving.flat_map(|file| &file.from).try_for_each(|from| drafts.check_removable(from))?;
        // As in git, what is deleted, moved or copied is taken from the tree before the patch.
        let is_alone = |file: &patch::FilePatch<'_>, all: &[patch::FilePatch<'_>]| {
            all.iter().all(|other| {
                other.to != file.from || other.from.is_some() && other.from != other.to
            })
        };
        let mut sources = BTreeMap::new();
        for file in files.iter().filter(|file| {
            file.to.is_some() && file.from != file.to && (file.copies || is_alone(file, &files))
        }) {
            if let Some(from) = file.from.as_ref().filter(|from| !sources.contains_key(*from)) {
                sources.insert(from.clone(), drafts.take(from, true)?);
            }
        }
        for from in files
            .iter()
            .filter(|file| file.to.is_some() && file.from != file.to && !file.copies)
            .filter_map(|file| file.from.as_ref())
        {
            if sources.contains_key(from) {
                drafts.take(from, false)?;
            }
        }
        let first: Vec<_> = files
            .iter()
            .map(|file| file.to.is_none() && files.iter().all(|other| other.to != file.from))
            .collect();
        let mut first = first.into_iter();
        files.sort_by_cached_key(|_| !first.next().unwrap_or(false));
        let lines = files
            .iter()
            .map(|file| drafts.apply(file, &mut sources))
            .collect::<Result<Vec<_>>>()?;

        let mut set = ChangeSet::default();
        for Draft { at, before, content, rights } in drafts.by_place.into_values() {
            let old = before.as_ref().and_then(|(state, _)| state.rights());
            let new_rights = old.is_none_or(|old| !old.agree(&rights)).then_some(rights);
            if before.as_ref().map(|(_, bytes)| bytes) != content.as_ref()
                || old.is_some() && new_rights.is_some()
            {
                set.put(at, before, content, new_rights);
            }
        }
        if set.changes.is_empty() {
            bail!(
                InvalidArgument,
                "The patch would change nothing. Check that its lines start with - and +."
            );
        }
        set.drop_empty_folders(planner.root()?);
        let mut report =
            lines.iter().take(FILES_SHOWN).map(|line| format!("\n{line}")).collect::<String>();
        if lines.len() > FILES_SHOWN {
            _ = write!(report, "\nand {} more", lines.len() - FILES_SHOWN);
        }
        Ok(Work { set: (!self.dry_run).then_some(set), report })
    }

    fn show(work: &Work, card: &mut Showing<'_>) {
        work.set.iter().for_each(|set| card.changes(set));
    }

    fn chained(work: &mut Work) -> Option<&mut ChangeSet> {
        work.set.as_mut()
    }

    fn execute(Work { set, report }: Work, run: &Execution<'_>) -> Result<Outcome> {
        Ok(match set {
            Some(set) => {
                let (id, notes) = commit_and_check(run, set)?;
                format!("Patched ({id}){report}{notes}")
            }
            None => format!("The patch applies. Nothing was changed.{report}"),
        }
        .into())
    }
}
