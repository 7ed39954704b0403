//! `show_changes`

use std::{sync::mpsc, thread, time::Duration};

use deskgate_changes::Since;

use super::prelude::*;
use crate::Reply;

/// The diff is what was asked for, so the analysis does not hold it up for long.
const ANALYSIS: Duration = Duration::from_millis(1500);
/// The first baseline of a large project is not worth the reply's while.
const BASELINE: Duration = Duration::from_millis(20);

/// Show the diff of what has changed, new files included, with the symbols that it touches, their
/// dependents and tests, and risks. Secret files are only named.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ShowChanges {
    /// A folder or file. Default: the whole project.
    path: Option<String>,
    /// `commit` (default), `review` for what is new since you last called this, or a chk_ id for
    /// that change and all after it.
    since: Option<String>,
    /// From a reply that was cut.
    cursor: Option<String>,
}

impl Tool for ShowChanges {
    const SPEC: Spec = Spec {
        name: "show_changes",
        title: "Show changes",
        nature: Nature::Reads,
        set: ToolSet::Minimal,
    };
    type Work = (String, Self);

    fn summary(&self) -> String {
        format!(
            "{} since {}",
            self.path.as_deref().unwrap_or("."),
            self.since.as_deref().unwrap_or("commit")
        )
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Self::Work> {
        Ok((planner.inside(self.path.as_deref().unwrap_or("."))?, self))
    }

    fn execute((start, call): Self::Work, run: &Execution<'_>) -> Result<Outcome> {
        let (client_id, cursor, project) =
            (&*run.action.client_id, call.cursor.as_deref(), run.project()?);
        let by_history =
            |since| run.history(|history, root| history.differences(root, &since, &start, cursor));
        if start.is_empty() && cursor.is_none() {
            _ = run.history(|history, root| history.begin_review(root, client_id));
        }
        let page = match call.since.as_deref() {
            None | Some("commit") => None,
            Some("review") => by_history(Since::Review { client_id })?,
            Some(id) => by_history(Since::Checkpoint { id, client_id })?,
        };
        let root = run.root()?;
        let page = page.map_or_else(|| run.core.changes(project, root, &start, cursor), Ok)?;
        if page.files.is_empty() && cursor.is_none() && !start.is_empty() {
            let at = root.locate(&start)?;
            root.metadata(&at.place).map_err(|error| root.explain(&at, &error))?;
        }
        let analysis =
            cursor.is_none().then(|| run.core.analyse(project, root, &page, ANALYSIS)).flatten();
        let analysis = analysis.map(|analysis| format!("\n{analysis}")).unwrap_or_default();
        let text = page.text + &analysis + page.cut.as_deref().unwrap_or_default();
        let mut reply = Reply::naming(text, page.files.into_iter().map(|(path, _)| path).collect());
        reply.for_plan.ends_review = start.is_empty() && page.cut.is_none();
        if reply.for_plan.ends_review && !run.is_step {
            end_review(run)?;
        }
        Ok(Outcome::Reply(reply))
    }
}

/// A review counts once all of the project has been shown. The next one needs a baseline.
pub(crate) fn end_review(run: &Execution<'_>) -> Result<()> {
    let (core, project) = (run.core.clone(), run.project()?.clone());
    let has_baseline = run.history(|history, _| {
        history.end_review(&run.action.client_id).map(|()| history.has_baseline())
    });
    let take = move || {
        let (root, id) = (core.root(&project)?, &project.id);
        for part in core.history(id, |history| history.baseline_parts(&root))? {
            if !core.history(id, |history| history.keep_ahead(&root, &part))? {
                break;
            }
        }
        core.history(id, |history| history.take_baseline(&root))
    };
    if has_baseline == Ok(false) {
        let (done, taken) = mpsc::channel();
        thread::spawn(move || done.send(take()));
        _ = taken.recv_timeout(BASELINE);
    }
    Ok(())
}
