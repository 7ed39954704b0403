//! `git_history`

use deskgate_changes::log::Subject;

use super::prelude::*;

/// Read git history without running git: the log, one commit's diff, or who last changed each line.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GitHistory {
    /// Default log.
    action: Option<Action>,
    /// Narrows log and show to a folder or file. Blame needs a file.
    path: Option<String>,
    /// A branch, tag or commit id. Default HEAD.
    revision: Option<String>,
    /// For blame.
    start_line: Option<usize>,
    /// Commits for log (default 20), or lines for blame (default 100).
    max_results: Option<usize>,
    /// From a reply that was cut.
    cursor: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    #[default]
    Log,
    Show,
    Blame,
}

impl Tool for GitHistory {
    const SPEC: Spec = Spec {
        name: "git_history",
        title: "Read git history",
        nature: Nature::Reads,
        set: ToolSet::Standard,
    };
    type Work = (String, Self);

    fn summary(&self) -> String {
        let action = format!("{:?}", self.action.unwrap_or_default()).to_lowercase();
        [Some(&action), self.revision.as_ref(), self.path.as_ref()]
            .into_iter()
            .flatten()
            .cloned()
            .collect::<Vec<_>>()
            .join(" ")
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Self::Work> {
        let path = self.path.as_deref().unwrap_or(".");
        let inside = planner.inside(path)?;
        if self.action == Some(Action::Blame) {
            planner.reading(path)?;
        }
        Ok((inside, self))
    }

    fn execute((path, call): Self::Work, run: &Execution<'_>) -> Result<Outcome> {
        let subject = Subject::find(run.root()?, &path, call.revision.as_deref())?;
        let most = |usual| call.max_results.unwrap_or(usual).max(1);
        let text = match call.action.unwrap_or_default() {
            Action::Log => subject.log(most(20).min(150), call.cursor.as_deref()),
            Action::Show => subject.show(call.cursor.as_deref()),
            Action::Blame => subject.blame(call.start_line.unwrap_or(1).max(1), most(100)),
        };
        text.map(Outcome::from)
    }
}
