//! `file_move`

use std::path::Path;

use deskgate_files::{Change, ChangeSet, Located};

use super::{
    editing::{commit, still_there},
    prelude::*,
};

/// Move or rename a file or folder. The new path must not exist; its folders are created.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FileMove {
    from: String,
    /// The whole new path, with the name.
    to: String,
}

#[derive(Serialize, Deserialize)]
pub struct Work {
    pub(super) set: ChangeSet,
    pub(super) done: String,
}

impl Tool for FileMove {
    const SPEC: Spec = Spec {
        name: "file_move",
        title: "Move a file",
        nature: Nature::Edits,
        set: ToolSet::Standard,
    };
    type Work = Work;

    fn summary(&self) -> String {
        format!("{} to {}", self.from, self.to)
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Work> {
        moving(planner, &self.from, &self.to)
    }

    fn show(work: &Work, card: &mut Showing<'_>) {
        card.title = Some(work.done.replacen("Moved", "Move", 1));
        card.changes(&work.set);
    }

    fn execute(Work { set, done }: Work, run: &Execution<'_>) -> Result<Outcome> {
        let from = set
            .changes
            .iter()
            .find(|change| change.after.is_none())
            .map(|change| change.at.clone());
        let id = commit(run, set)?;
        Ok(format!("{done} ({id}){}", from.map_or_default(|from| still_there(run, &from))).into())
    }
}

pub(super) fn moving(planner: &mut Planner<'_>, from: &str, to: &str) -> Result<Work> {
    let (from, removals) = planner.removing(from)?;
    let (names_folder, to) = (to.ends_with('/'), planner.changing_entry(to)?);
    let root = planner.root()?;
    // Where case does not count, a name in another case leads to the source itself.
    let name = Path::new(&to.shown).file_name().filter(|_| to.place == from.place);
    let respelled = name
        .map(|name| root.place_of(&root.absolute(&to.place).with_file_name(name)))
        .filter(|place| root.is_miscased(place));
    let is_respelled = respelled.is_some();
    let to = respelled.map_or(to, Located::of);
    let shown = &to.shown;
    match root.metadata(&to.place) {
        _ if is_respelled => {}
        _ if to.place == from.place => {
            bail!(Exists, "{shown} is where it is now. Give another path.")
        }
        Ok(found) if found.is_dir() => {
            bail!(
                Exists,
                "{shown} is a folder that exists. Give the whole new path, with the name."
            )
        }
        Ok(_) => bail!(Exists, "{shown} exists. Give another path, or delete that first."),
        Err(_) if names_folder && root.folder(&from.place).is_err() => {
            bail!(InvalidPath, "{shown} names a folder. Give the whole new path, with the name.")
        }
        Err(_) => {}
    }
    if to.place.as_path().starts_with(from.place.as_path()) {
        bail!(InvalidPath, "A folder cannot move into itself. Choose a path outside it.");
    }
    let mut changes = Vec::new();
    for removal in removals {
        let at = to.join(
            removal.at.place.as_path().strip_prefix(from.place.as_path()).unwrap_or("".as_ref()),
        );
        planner.declare_write(&at)?;
        changes.extend([Change { at, before: None, after: removal.before.clone() }, removal]);
    }
    Ok(Work { set: ChangeSet::of(changes), done: format!("Moved {} to {}", from.shown, to.shown) })
}
