//! `file_write`

use deskgate_api::size;
use deskgate_files::{ChangeSet, text};

use super::{
    editing::{check_hash, check_overwrite, commit_and_check, written},
    prelude::*,
};

/// Create a file, with its folders, or replace all of one. To change part of a file, use file_edit.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FileWrite {
    path: String,
    content: String,
    /// Replace the file if it exists. It keeps its encoding and line endings.
    #[serde(default)]
    overwrite: bool,
    /// Replace the file only if it still has this hash.
    expected_sha256: Option<String>,
}

impl Tool for FileWrite {
    const SPEC: Spec = Spec {
        name: "file_write",
        title: "Write a file",
        nature: Nature::Edits,
        set: ToolSet::Minimal,
    };
    type Work = ChangeSet;

    fn summary(&self) -> String {
        self.path.clone()
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<ChangeSet> {
        let at = planner.changing(&self.path)?;
        let (before, shown) = (planner.file(&at)?, &at.shown);
        check_hash(planner, self.expected_sha256.as_deref(), &at, before.as_ref())?;
        check_overwrite(self.overwrite || self.expected_sha256.is_some(), before.as_ref(), shown)?;
        let after = match before.as_ref().and_then(|(_, bytes)| text::decode(bytes)) {
            Some(text) => text.overwrite(&self.content, shown)?,
            None => self.content.into_bytes(),
        };
        let mut set = ChangeSet::default();
        set.put(at, before, Some(after), None);
        Ok(set)
    }

    fn show(set: &ChangeSet, card: &mut Showing<'_>) {
        card.changes(set);
    }

    fn chained(set: &mut ChangeSet) -> Option<&mut ChangeSet> {
        Some(set)
    }

    fn execute(set: ChangeSet, run: &Execution<'_>) -> Result<Outcome> {
        let verb = if set.changes[0].before.is_none() { "Created" } else { "Replaced" };
        let (shown, hash) = written(&set);
        let length = size(set.content(&hash).map_or_default(<[u8]>::len) as u64);
        let is_hidden = verb == "Created" && set.changes[0].at.is_secret();
        let (id, mut notes) = commit_and_check(run, set)?;
        if is_hidden {
            notes += "\n[A sandboxed command cannot read it, unless outside_paths names it.]";
        }
        Ok(format!("{verb} {shown} ({length}, sha256 {hash}, {id}){notes}").into())
    }
}
