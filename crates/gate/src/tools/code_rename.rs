//! `code_rename`

use std::{fmt::Write, path::Path};

use deskgate_api::visible_line;
use deskgate_files::{Change, ChangeSet, State, text};

use super::{
    editing::commit_and_check,
    file_move::moving,
    prelude::*,
    targeting::{located, summary, targeted},
};

const SHOWN: usize = 50;

targeted! {
    /// Rename a symbol everywhere, as one change that can be undone. It needs a language server, and
    /// refuses without one.
    pub struct CodeRename {
        new_name: String,
    }
}

#[derive(Serialize, Deserialize)]
pub struct Work {
    set: ChangeSet,
    heading: String,
    details: String,
}

impl Tool for CodeRename {
    const SPEC: Spec = Spec {
        name: "code_rename",
        title: "Rename a symbol",
        nature: Nature::Edits,
        set: ToolSet::Full,
    };
    type Work = Work;

    fn summary(&self) -> String {
        format!("{} to {}", summary(self.target()), self.new_name)
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Work> {
        let target = located(planner, self.target())?;
        let renaming = planner.with_code(|view| view.rename(&target, &self.new_name))?;
        let (mut set, mut details) = (ChangeSet::default(), String::new());
        for (from, to) in &renaming.moves {
            let moved = moving(planner, from, to)?;
            set.changes.extend(moved.set.changes);
            _ = write!(details, "\n{}", visible_line(&moved.done));
        }
        for (index, (path, seen, after, places)) in renaming.files.iter().enumerate() {
            let at = planner.changing(path)?;
            let before = planner.file(&at)?;
            let text = before.as_ref().and_then(|(_, bytes)| text::decode(bytes));
            let Some(text) = text.filter(|text| text.lines() == **seen) else {
                bail!(Stale, "{path} changed meanwhile, so nothing was renamed. Try again.");
            };
            let after = text.rewrite(after, path)?;
            let target = renaming.moves.iter().find_map(|(from, to)| {
                Some(Path::new(to).join(Path::new(path).strip_prefix(from).ok()?))
            });
            let is_target = |own: &mut Change| Some(own.at.place.as_path()) == target.as_deref();
            let moved = target.as_ref().and_then(|_| set.changes.extract_if(.., is_target).next());
            match moved {
                Some(Change { at, after: old, .. }) => {
                    set.put(at, None, Some(after), old.as_ref().and_then(State::rights).cloned())
                }
                None => set.put(at, before, Some(after), None),
            }
            if index < SHOWN {
                _ = write!(details, "\n{} ({places})", visible_line(path));
            }
        }
        if renaming.files.len() > SHOWN {
            _ = write!(details, "\nand {} more", renaming.files.len() - SHOWN);
        }
        _ = write!(details, "\n[exact, from {}", renaming.server);
        for (title, all, most) in [
            ("the old name is still used", &renaming.left_alone, SHOWN),
            ("comments, strings or macros have the old name", &renaming.mentions, SHOWN / 5),
        ] {
            let (places, more) = all.split_at(all.len().min(most));
            details
                .extend((!all.is_empty()).then(|| format!("; {title} at {}", places.join(", "))));
            details.extend((!more.is_empty()).then(|| format!(" and {} more", more.len())));
        }
        let heading = format!(
            "Renamed {} to {} in {}",
            renaming.old_name,
            self.new_name,
            count(renaming.files.len(), "file")
        );
        Ok(Work { heading, details: details + "]", set })
    }

    fn show(work: &Work, card: &mut Showing<'_>) {
        card.changes(&work.set);
    }

    fn execute(work: Work, run: &Execution<'_>) -> Result<Outcome> {
        let (id, notes) = commit_and_check(run, work.set)?;
        Ok(format!("{} ({id}){}{notes}", work.heading, work.details).into())
    }
}
