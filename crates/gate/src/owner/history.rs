//! The owner's view of checkpoints, and undo.

use deskgate_api::{
    CheckpointDetail, CheckpointView, OWNER, PICK_FILES, Project, Result, UndoChoice, bail, count,
    error, visible_line,
};
use deskgate_changes::{History, Origin, Selection};
use deskgate_files::ChangeSet;
use deskgate_platform::random_id;

use super::projects;
use crate::{card, core::Core};

/// Newest first.
pub(crate) fn list(core: &Core, project: Option<&str>, limit: u32) -> Result<Vec<CheckpointView>> {
    let mut views = Vec::new();
    for project in with_history(core, project)? {
        core.history(&project.id, |history| {
            let latest = history.latest(None, limit)?;
            let undone = history.how_far_undone(&latest)?;
            latest.into_iter().try_for_each(|checkpoint| {
                views.push(CheckpointView {
                    files: History::choices(&history.changes_of(&checkpoint)?).len(),
                    undone: undone.get(&checkpoint.id).copied(),
                    id: checkpoint.id,
                    at: checkpoint.at,
                    project: project.name.clone(),
                    actor: checkpoint.origin.actor,
                    tool: checkpoint.origin.tool,
                    summary: visible_line(&checkpoint.origin.summary),
                    overlapped: checkpoint.overlapped,
                });
                Ok(())
            })
        })?;
    }
    views.sort_by_key(|view| std::cmp::Reverse(view.at));
    views.truncate(limit as usize);
    Ok(views)
}

pub(crate) fn detail(core: &Core, id: &str) -> Result<CheckpointDetail> {
    let project = project_of(core, id)?;
    let root = core.root(&project)?;
    core.history(&project.id, |history| {
        let changes = history
            .find(id)?
            .map(|checkpoint| history.changes_of(&checkpoint))
            .transpose()?
            .unwrap_or_default();
        let choices = History::choices(&changes);
        let mut room = card::DIFF_BYTES;
        let diffs = history
            .diffs(&root, &ChangeSet::of(changes), room)
            .into_iter()
            .map(|diff| card::visible_diff(diff, &mut room));
        Ok(CheckpointDetail { choices, diffs: diffs.collect() })
    })
}

pub(crate) fn undo(
    core: &Core,
    id: Option<String>,
    project: Option<&str>,
    and_later: bool,
    choice: UndoChoice,
) -> Result<String> {
    let latest = || {
        let in_force =
            |project: &Project| core.history(&project.id, |history| history.latest_in_force(None));
        let found =
            with_history(core, project)?.iter().map(in_force).collect::<Result<Vec<_>>>()?;
        let newest = found.into_iter().flatten().max_by_key(|checkpoint| checkpoint.at);
        newest
            .map(|checkpoint| checkpoint.id)
            .ok_or_else(|| error!(NotFound, "There is nothing to undo."))
    };
    let id = id.map_or_else(latest, Ok)?;
    let project = project_of(core, &id)?;
    let root = core.root(&project)?;
    let only = if let UndoChoice::Only(only) = &choice { Some(&only[..]) } else { None };
    let (new_id, _one_edit_at_a_time) = (random_id("chk"), core.lock_project(&project.id));
    let take_back = |history: &mut History| {
        let undo = history
            .plan_undo(&root, &Selection { id: Some(&id), and_later, client_id: None, only })?;
        let files = History::choices(&undo.set.changes);
        if undo.overlapped && choice == UndoChoice::IfCertain {
            bail!(
                Conflict,
                "Some of these may be someone else's work, or the only copy of something: {}.{PICK_FILES}",
                visible_line(&deskgate_api::shorten(&files.join(", "), 4000))
            );
        }
        let (summary, subject) = (undo.summary.clone(), undo.subject(&files));
        let origin = Origin {
            client_id: None,
            actor: OWNER.to_owned(),
            tool: "undo".to_owned(),
            summary: summary.clone(),
            undoes: Vec::new(),
        };
        history.undo(&root, &new_id, origin, undo).map(|()| (summary, subject, files))
    };
    let (summary, subject, files) =
        core.unwatched(&project, &root, || core.history(&project.id, take_back))?;
    core.log_owner("undo", Some(&project.name), &subject);
    let back = if !files.is_empty() {
        format!(" Undoing {new_id} brings it back.")
    } else {
        String::new()
    };
    let place = match &files[..] {
        [only] => only.clone(),
        _ => count(files.len(), "file"),
    };
    Ok(visible_line(&format!("Undid {summary}, in {}.{back}", place)))
}

fn with_history(core: &Core, name: Option<&str>) -> Result<Vec<Project>> {
    let config = core.config();
    let mut all = name.map_or_else(
        || Ok(config.projects.clone()),
        |name| projects::find(&config, name).map(|found| vec![found.clone()]),
    )?;
    all.retain(|project| History::folder(&core.data, &project.id).exists());
    Ok(all)
}

fn project_of(core: &Core, id: &str) -> Result<Project> {
    let has = |project: &Project| {
        core.history(&project.id, |history| history.find(id)).is_ok_and(|found| found.is_some())
    };
    with_history(core, None)?.into_iter().find(has).ok_or_else(|| {
        error!(NotFound, "There is no checkpoint {id}. `deskgate history` shows them.")
    })
}
