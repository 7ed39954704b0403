//! What the tools that change files share.

use deskgate_api::{Result, bail};
use deskgate_files::{ChangeSet, Snapshot, State};

use crate::execution::Execution;

const SHORTEST_HASH: usize = 12;

/// Checks the hash that the client knows a file by. Its first 12 digits are enough.
pub(super) fn check_hash(
    expected: Option<&str>,
    found: Option<&Snapshot>,
    shown: &str,
) -> Result<()> {
    let Some(expected) = expected.map(str::to_ascii_lowercase) else { return Ok(()) };
    if expected.len() < SHORTEST_HASH || !expected.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        bail!(
            InvalidArgument,
            "The hash given for {shown} is not one. Copy it from the heading that file_read gave."
        );
    }
    if !found.and_then(|(state, _)| state.hash()).is_some_and(|hash| hash.starts_with(&expected)) {
        bail!(
            Stale,
            "{shown} has changed since it had that hash. Read it again, then repeat the change."
        );
    }
    Ok(())
}

/// Refuses to replace a file that has content, unless the client said that it means to.
pub(super) fn check_overwrite(meant: bool, found: Option<&Snapshot>, shown: &str) -> Result<()> {
    if !meant && found.is_some_and(|(_, bytes)| !bytes.is_empty()) {
        bail!(
            Exists,
            "{shown} exists. Use file_edit to change it, or set overwrite to replace all of it."
        );
    }
    Ok(())
}

/// The name and new hash of the one file that `set` writes.
pub(super) fn written(set: &ChangeSet) -> (String, String) {
    let file = set
        .changes
        .last()
        .map(|change| (&change.at.shown, change.after.as_ref().and_then(State::hash)));
    file.map(|(shown, hash)| (shown.clone(), hash.unwrap_or_default().to_owned()))
        .unwrap_or_default()
}

/// Makes the changes as one checkpoint, and gives its id.
pub(super) fn commit(run: &Execution<'_>, set: ChangeSet) -> Result<String> {
    let id = run.action.checkpoint_id();
    run.history(|history, root| history.apply(root, &id, run.core.origin(run.action), set))?;
    run.core.actions.supersede(run.core, run.action);
    Ok(id)
}
