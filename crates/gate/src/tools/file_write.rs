//! `file_write`

use deskgate_api::{Code, Preview, size};
use deskgate_files::{FileChange, text};
use deskgate_platform::sha256_hex;

use super::{editing::check_hash, prelude::*};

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
    type Work = FileChange;

    fn summary(&self) -> String {
        self.path.clone()
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<FileChange> {
        if self.path.ends_with('/') {
            bail!(
                InvalidPath,
                "{} names a folder. Give the file's name; its folders are created.",
                self.path
            );
        }
        let (at, content) = planner.changing(&self.path)?;
        let before = match content {
            Err(error) if error.code == Code::NotFound => None,
            content => Some(content?),
        };
        let shown = &at.shown;
        check_hash(self.expected_sha256.as_deref(), before.as_deref(), shown)?;
        let meant = self.overwrite || self.expected_sha256.is_some();
        if !meant && before.as_ref().is_some_and(|before| !before.is_empty()) {
            bail!(
                Exists,
                "{shown} exists. Use file_edit to change it, or set overwrite to replace all of it."
            );
        }
        let after = match before.as_deref().and_then(text::decode) {
            Some(text) => text.overwrite(&self.content, shown)?,
            None => self.content.into_bytes(),
        };
        Ok(FileChange::new(at, before, after))
    }

    fn preview(change: &FileChange) -> Vec<Preview> {
        vec![Preview::Diff(change.diff())]
    }

    fn execute(change: FileChange, run: &Execution<'_>) -> Result<Outcome> {
        change.apply(run.root()?)?;
        let verb = if change.is_new() { "Created" } else { "Replaced" };
        let (bytes, hash) = (size(change.after.len() as u64), sha256_hex(&change.after));
        Ok(format!("{verb} {} ({bytes}, sha256 {hash})", change.at.shown).into())
    }
}
