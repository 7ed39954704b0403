//! `file_delete`

use deskgate_files::{ChangeSet, State};

use super::{
    editing::{check_hash, commit, still_there},
    prelude::*,
};

/// Delete a file, a link or a folder. changes_undo brings it back.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FileDelete {
    path: String,
    /// Needed for a folder that is not empty.
    #[serde(default)]
    recursive: bool,
    /// Delete the file only if it still has this hash.
    expected_sha256: Option<String>,
}

impl Tool for FileDelete {
    const SPEC: Spec = Spec {
        name: "file_delete",
        title: "Delete a file",
        nature: Nature::Edits,
        set: ToolSet::Standard,
    };
    type Work = ChangeSet;

    fn summary(&self) -> String {
        self.path.clone()
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<ChangeSet> {
        let (at, changes) = planner.removing(&self.path)?;
        if changes.len() > 1 && !self.recursive {
            bail!(
                InvalidArgument,
                "{} is a folder with {} entries in it. Set recursive to delete them all.",
                at.shown,
                changes.len() - 1
            );
        }
        let found = changes[0].before.clone().map(|state| (state, Vec::new()));
        check_hash(planner, self.expected_sha256.as_deref(), &at, found.as_ref())?;
        Ok(ChangeSet::of(changes))
    }

    fn show(set: &ChangeSet, card: &mut Showing<'_>) {
        card.title = Some(format!("Delete {}", set.changes[0].at.place.text()));
        card.changes(set);
    }

    fn execute(set: ChangeSet, run: &Execution<'_>) -> Result<Outcome> {
        let at = set.changes[0].at.clone();
        let files =
            set.changes.iter().filter(|change| !State::is_folder(change.before.as_ref())).count();
        let (files, id) = (count(files, "file"), commit(run, set)?);
        Ok(format!("Deleted {} ({files}, {id}){}", at.shown, still_there(run, &at)).into())
    }
}
