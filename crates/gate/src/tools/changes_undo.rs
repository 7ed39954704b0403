//! `changes_undo`

use deskgate_api::{shorten, visible_line};
use deskgate_changes::{History, Selection, Undo};
use deskgate_policy::Effect;

use super::prelude::*;
use crate::execution::changed_name;

/// Take back one of your edits or commands, unless that would destroy later work. If the
/// command took over 0.5 s, the owner is asked. Undoing an undo's id brings the work back.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ChangesUndo {
    /// A chk_ id. Default: your latest change that is not undone.
    id: Option<String>,
    /// Also take back all your changes after it.
    #[serde(default)]
    and_later: bool,
}

impl Tool for ChangesUndo {
    const SPEC: Spec = Spec {
        name: "changes_undo",
        title: "Undo a change",
        nature: Nature::Edits,
        set: ToolSet::Standard,
    };
    type Work = Undo;

    fn summary(&self) -> String {
        self.id.clone().unwrap_or_else(|| super::LATEST_CHANGE.to_owned())
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Undo> {
        // A request, its job and its checkpoint share their random part.
        let id = self
            .id
            .map(|id| format!("chk_{}", id.split_once('_').map_or(&*id, |(_, random)| random)));
        let undo = planner.history(|history, root, client_id| {
            history.plan_undo(
                root,
                &Selection {
                    id: id.as_deref(),
                    and_later: self.and_later,
                    client_id: Some(client_id),
                    only: None,
                },
            )
        })?;
        if undo.set.changes.is_empty() {
            planner.declare(Effect::Write {
                path: ".git/objects".to_owned(),
                secret: false,
                protected: false,
            })?;
        }
        undo.set.changes.iter().try_for_each(|change| planner.declare_restore(change))?;
        if undo.overlapped {
            planner.declare(Effect::Uncertain)?;
        }
        Ok(undo)
    }

    fn show(undo: &Undo, card: &mut Showing<'_>) {
        card.title = Some(format!("Undo {}", undo.summary));
        card.changes(&undo.set);
        card.choices =
            if undo.overlapped { History::choices(&undo.set.changes) } else { Vec::new() };
    }

    fn execute(mut undo: Undo, run: &Execution<'_>) -> Result<Outcome> {
        run.picked.only.iter().for_each(|only| undo.keep_only(only));
        let names = History::choices(
            &undo
                .set
                .changes
                .iter()
                .filter(|change| !change.at.place.as_path().is_absolute())
                .cloned()
                .collect::<Vec<_>>(),
        );
        let has_folders = undo.set.changes.iter().any(History::is_folder_only);
        let subject = undo.subject(&names);
        let (id, summary, is_recorded) =
            (run.action.checkpoint_id(), undo.summary.clone(), !undo.set.changes.is_empty());
        run.history(|history, root| {
            history.undo(
                root,
                &id,
                deskgate_changes::Origin {
                    summary: summary.clone(),
                    ..run.core.origin(run.action)
                },
                undo,
            )
        })?;
        run.core.actions.supersede(run.core, run.action);
        let picked = if run.picked.only.is_some() { ", as far as the owner chose" } else { "" };
        let back =
            if is_recorded { format!("\nUndoing {id} brings it back.") } else { String::new() };
        let what = match names.is_empty() && has_folders {
            true => "only its folders, as far as they are empty".to_owned(),
            false => {
                let names: Vec<_> = names.iter().map(|name| changed_name(name)).collect();
                visible_line(&shorten(&names.join(", "), 2000))
            }
        };
        let mut reply = crate::Reply::from(format!("Undid {summary}{picked}: {what}{back}"));
        reply.for_log.detail = subject;
        Ok(Outcome::Reply(reply))
    }
}
