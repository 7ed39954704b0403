//! What the tools that change files share.

use deskgate_api::{Result, bail, visible_line};
use deskgate_code::{Language, introduced_error};
use deskgate_files::{Change, ChangeSet, Located, Snapshot, State, text};

use crate::{execution::Execution, planner::Planner};

const SHORTEST_HASH: usize = 12;
const MOST_CHECKED: usize = 50;

/// Checks the hash that the client knows a file by. Its first 12 digits are enough.
pub(super) fn check_hash(
    planner: &Planner<'_>,
    expected: Option<&str>,
    at: &Located,
    found: Option<&Snapshot>,
) -> Result<()> {
    let shown = &at.shown;
    let Some(expected) = expected.map(str::to_ascii_lowercase) else { return Ok(()) };
    if expected.len() < SHORTEST_HASH || !expected.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        bail!(
            InvalidArgument,
            "The hash given for {shown} is not one. Copy it from the heading that file_read gave."
        );
    }
    let fits = |(state, _): &Snapshot| state.hash().is_some_and(|hash| hash.starts_with(&expected));
    // In a plan, the client knows a file as it is before the earlier steps.
    let at_the_start = || planner.root().ok()?.snapshot(&at.place).ok()?;
    if !(found.is_some_and(fits)
        || planner.drafts.contains_key(&at.place) && at_the_start().as_ref().is_some_and(fits))
    {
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

/// Plans to give a file this text, whatever it has now.
pub(super) fn replace(
    planner: &mut Planner<'_>,
    set: &mut ChangeSet,
    path: &str,
    text: impl FnOnce(&str) -> String,
) -> Result<()> {
    let at = planner.changing(path)?;
    let before = planner.file(&at)?;
    let after = match before.as_ref().and_then(|(_, bytes)| text::decode(bytes)) {
        Some(old) => old.overwrite(&text(&old.lines()), path)?,
        None => text("").into_bytes(),
    };
    set.put(at, before, Some(after), None);
    Ok(())
}

/// As [`commit`], and also gives a line for each source file that is left with a new syntax error.
pub(super) fn commit_and_check(run: &Execution<'_>, set: ChangeSet) -> Result<(String, String)> {
    let lines = |bytes: &[u8]| Some(text::decode(bytes)?.into_lines().into_owned());
    let sources = set.changes.iter().filter(|change| Language::of(&change.at.shown).is_some());
    let sources =
        sources.filter_map(|change| Some((change, set.content(change.after.as_ref()?.hash()?)?)));
    let texts = |(Change { at, before, .. }, after): (&Change, &[u8])| {
        let before = match before {
            None => String::new(),
            Some(state) => match set.content(state.hash()?) {
                Some(bytes) => lines(bytes)?,
                // A plan that has waited for the owner no longer holds the old content.
                None => lines(&run.root().ok()?.read(at).ok()?)?,
            },
        };
        Some((at.shown.clone(), before, lines(after)?))
    };
    let sources: Vec<_> = sources.take(MOST_CHECKED).filter_map(texts).collect();
    let note = |(path, before, after): &(String, String, String)| {
        Some(format!(
            "\n[New at {}:{}]",
            visible_line(path),
            introduced_error(path, before, after)?
        ))
    };
    // Parsing takes about as long as the disk does.
    let (sender, notes) = std::sync::mpsc::channel();
    if !sources.is_empty() {
        tokio::task::spawn_blocking(move || sender.send(sources.iter().filter_map(note).collect()));
    } else {
        drop(sender);
    }
    Ok((commit(run, set)?, notes.recv().unwrap_or_default()))
}

/// Makes the changes as one checkpoint, and gives its id.
pub(super) fn commit(run: &Execution<'_>, set: ChangeSet) -> Result<String> {
    let id = run.action.checkpoint_id();
    run.history(|history, root| history.apply(root, &id, run.core.origin(run.action), set))?;
    run.core.actions.supersede(run.core, run.action);
    Ok(id)
}

/// A line about a folder that was to go, if something kept it there.
pub(super) fn still_there(run: &Execution<'_>, at: &Located) -> String {
    let is_there = run.root().is_ok_and(|root| {
        root.metadata(&at.place).is_ok_and(|found| found.is_dir()) && !root.is_miscased(&at.place)
    });
    let shown = visible_line(&at.shown);
    if is_there {
        format!("\n[{shown} stays, with what came into it after this was planned]")
    } else {
        String::new()
    }
}
