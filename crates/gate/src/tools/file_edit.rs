//! `file_edit`

use deskgate_api::Error;
use deskgate_files::{ChangeSet, edit::replace, text};

use super::{
    editing::{check_hash, commit_and_check, written},
    prelude::*,
};

const MOST_EDITS: usize = 200;

/// Replace exact text in a file. old_text must be there exactly once, unless replace_all is set.
/// Every other byte stays, and LF matches CRLF.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FileEdit {
    path: String,
    /// Without the line numbers that file_read adds.
    old_text: Option<String>,
    new_text: Option<String>,
    /// Several replacements instead, made in order: all or none.
    #[serde(default)]
    edits: Vec<Edit>,
    #[serde(default)]
    replace_all: bool,
    /// Edit only if the file still has this hash.
    expected_sha256: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Edit {
    old_text: String,
    new_text: String,
    replace_all: Option<bool>,
}

#[derive(Serialize, Deserialize)]
pub struct Work {
    set: ChangeSet,
    replacements: usize,
    first_line: usize,
}

impl Tool for FileEdit {
    const SPEC: Spec = Spec {
        name: "file_edit",
        title: "Edit a file",
        nature: Nature::Edits,
        set: ToolSet::Minimal,
    };
    type Work = Work;

    fn summary(&self) -> String {
        self.path.clone()
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Work> {
        let edits = match (self.old_text, self.new_text, self.edits.len()) {
            (Some(old_text), Some(new_text), 0) => {
                vec![Edit { old_text, new_text, replace_all: None }]
            }
            (None, None, 1..=MOST_EDITS) => self.edits,
            _ => bail!(
                InvalidArgument,
                "Give either old_text and new_text, or edits with 1 to {MOST_EDITS} entries."
            ),
        };
        let (at, root) = (planner.changing(&self.path)?, planner.root()?);
        let before = planner
            .file(&at)?
            .ok_or_else(|| root.explain(&at, &std::io::ErrorKind::NotFound.into()))?;
        let shown = &at.shown;
        check_hash(planner, self.expected_sha256.as_deref(), &at, Some(&before))?;
        let Some(text) = text::decode(&before.1) else {
            bail!(Encoding, "{shown} is a binary file. Change it with execute_shell.");
        };
        let (mut lines, mut replacements, mut first_line) = (text.lines(), 0, usize::MAX);
        for (index, edit) in edits.iter().enumerate() {
            let all = edit.replace_all.unwrap_or(self.replace_all);
            let done =
                replace(&lines, &edit.old_text, &edit.new_text, all, shown).map_err(|error| {
                    match edits.len() {
                        1 => error,
                        _ => Error::new(
                            error.code,
                            format!(
                                "Edit {} failed, so none was made.{} {}",
                                index + 1,
                                if index > 0 {
                                    " It saw the text as the earlier ones left it."
                                } else {
                                    ""
                                },
                                error.message
                            ),
                        ),
                    }
                })?;
            (lines, replacements, first_line) =
                (done.text.into(), replacements + done.count, first_line.min(done.line));
        }
        let after = text.rewrite(&lines, shown)?;
        let mut set = ChangeSet::default();
        set.put(at, Some(before), Some(after), None);
        Ok(Work { set, replacements, first_line })
    }

    fn show(work: &Work, card: &mut Showing<'_>) {
        card.changes(&work.set);
    }

    fn chained(work: &mut Work) -> Option<&mut ChangeSet> {
        Some(&mut work.set)
    }

    fn execute(work: Work, run: &Execution<'_>) -> Result<Outcome> {
        let Work { set, replacements, first_line } = work;
        let ((shown, hash), done) = (written(&set), count(replacements, "replacement"));
        let (id, notes) = commit_and_check(run, set)?;
        let from = if replacements == 1 { "at" } else { "from" };
        Ok(format!("Edited {shown} ({done} {from} line {first_line}, sha256 {hash}, {id}){notes}")
            .into())
    }
}
