//! `context_export`

use deskgate_api::{BundleWish, shorten, visible_line};
use deskgate_files::ChangeSet;
use deskgate_index::within;

use super::{
    editing::{commit, replace},
    prelude::*,
};
use crate::handoff::BUNDLE;

/// Write one Markdown file with the code that matters most to a task, for a chat that has no tools.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ContextExport {
    /// Names or words that the task is about.
    query: Option<String>,
    /// Files or folders that come first.
    #[serde(default)]
    paths: Vec<String>,
    /// Default 50000.
    max_tokens: Option<usize>,
}

impl Tool for ContextExport {
    const SPEC: Spec = Spec {
        name: "context_export",
        title: "Export a context bundle",
        nature: Nature::Edits,
        set: ToolSet::Standard,
    };
    type Work = (ChangeSet, String);

    fn summary(&self) -> String {
        self.query.clone().unwrap_or_default()
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Self::Work> {
        let paths = self.paths.iter().map(|path| planner.inside(path)).collect::<Result<_>>()?;
        let wish =
            BundleWish { query: self.query.unwrap_or_default(), paths, tokens: self.max_tokens };
        let (text, files) = planner.bundle(&wish)?;
        let list = |names: Vec<String>| visible_line(&shorten(&names.join(", "), 2000));
        let names = files
            .iter()
            .map(|file| file.path.clone() + if file.is_cut { " (its start)" } else { "" });
        let mut about = format!(
            "about {} tokens, with {}: {}",
            text.len() / 4,
            count(files.len(), "file"),
            list(names.collect())
        );
        let is_in = |named: &String| files.iter().any(|file| within(&file.path, named).is_some());
        let missing: Vec<_> = wish.paths.into_iter().filter(|named| !is_in(named)).collect();
        if !missing.is_empty() {
            about += &format!(
                "\n[Left out, as empty, binary, secret or past the budget: {}]",
                list(missing)
            );
        }
        let mut set = ChangeSet::default();
        replace(planner, &mut set, BUNDLE, |_| text).map(|()| (set, about))
    }

    fn show((set, _): &Self::Work, card: &mut Showing<'_>) {
        card.changes(set);
    }

    fn execute((set, about): Self::Work, run: &Execution<'_>) -> Result<Outcome> {
        Ok(format!("Wrote {BUNDLE} ({}), {about}", commit(run, set)?).into())
    }
}
