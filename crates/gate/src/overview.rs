//! The account of a project that orients a model in one reply.

pub(crate) mod checks;
mod layout;
mod python_checks;
mod skills;

use std::fmt::Write;

use deskgate_api::{Project, count, shorten, visible_line};
use deskgate_changes::{GitState, git_state};
use deskgate_files::{Place, Root, text};
use deskgate_index::{FileList, Kind};
use parking_lot::Mutex;

use self::checks::Check;
use crate::{core::Core, handoff};

const INSTRUCTION_BYTES: usize = 12 * 1024;
const CHANGES_SHOWN: usize = 15;

/// The project's test, lint and build commands.
pub(crate) fn checks(root: &Root, files: &Mutex<FileList>) -> Vec<Check> {
    let entries = files.lock().listing(root, "");
    detect_checks(root, &file_names(&entries))
}

fn detect_checks(root: &Root, files: &[&str]) -> Vec<Check> {
    let is_installed = |program: &str| match program.contains('/') {
        true => root.metadata(&Place::Inside(program.to_owned())).is_ok(),
        false => deskgate_shell::installed(program, root.path()).is_some(),
    };
    checks::detect(files, |path| read(root, path), is_installed)
}

/// [`checks`] on one line, with the test command narrowed to `tests` where its runner can do that.
pub(crate) fn checks_for(root: &Root, files: &Mutex<FileList>, tests: &[String]) -> String {
    checks::listed(&Vec::from_iter(
        checks(root, files).into_iter().filter_map(|check| check.narrowed(tests)),
    ))
}

pub(crate) fn file_names(entries: &[deskgate_index::Entry]) -> Vec<&str> {
    entries.iter().filter(|entry| entry.kind != Kind::Folder).map(|entry| &*entry.path).collect()
}

pub(crate) fn describe(core: &Core, project: &Project, root: &Root) -> String {
    let workspace = core.workspaces.get(&project.id);
    let (entries, git) = std::thread::scope(|scope| {
        let git = scope.spawn(|| git_state(root, &workspace.repositories));
        let entries = workspace.files.lock().listing(root, "");
        (entries, git.join().unwrap_or(Ok(None)))
    });
    let files = file_names(&entries);

    let mut text = format!(
        "{} on {}. Mode {}: {}.",
        project.name,
        std::env::consts::OS,
        project.mode,
        project.meaning()
    );
    // A build goes on without these, and makes something else.
    let hidden = core.hidden_environments(project, root).join(", ");
    if !hidden.is_empty() {
        let hidden = visible_line(&shorten(&hidden, 200));
        _ = write!(
            text,
            " Sandboxed commands cannot read {hidden}, unless outside_paths names it."
        );
    }
    _ = write!(text, "\n{}{}", count(files.len(), "file"), layout::languages(&files));
    match git {
        Ok(Some(git)) => text += &describe_git(&git),
        Ok(None) => text += "\nGit: none",
        Err(error) => _ = write!(text, "\nGit: {}", error.message),
    }
    let checks = detect_checks(root, &files);
    if !checks.is_empty() {
        _ = write!(text, "\nChecks: {}", checks::listed(&checks));
    }
    _ = write!(text, "\nLayout, with file counts:\n{}", layout::outline(&files));
    text += &skills::describe(&files, root, core.config().settings.share_skills);
    if let Some(now) = handoff::current(root, core) {
        _ = write!(
            text,
            "\n\nThe current plan is {}; handoff_status has the rest:\n{}",
            now.state,
            shorten(now.plan.trim(), 3000)
        );
    }
    if let Some((name, content)) =
        ["AGENTS.md", "CLAUDE.md"].into_iter().find_map(|name| Some((name, read(root, name)?)))
    {
        let kept = &content[..content.floor_char_boundary(INSTRUCTION_BYTES)];
        _ = write!(text, "\n\n{name}:\n{}", kept.trim_end());
        if kept.len() < content.len() {
            _ = write!(text, "\n[more: file_read with start_line={}]", kept.lines().count());
        }
    }
    text
}

/// The text of a file that the client could read unasked.
pub(crate) fn read(root: &Root, path: &str) -> Option<String> {
    let at = root
        .locate(path)
        .ok()
        .filter(|at| matches!(at.place, Place::Inside(_)) && !at.is_secret())?;
    Some(text::decode(&root.read(&at).ok()?)?.lines().into_owned())
}

fn describe_git(git: &GitState) -> String {
    let mut text = format!("\nGit: {}", git.branch.as_deref().unwrap_or("detached"));
    match &git.head {
        Some(head) => _ = write!(text, " at {}", shorten(head, 90)),
        None => text += ", no commits",
    }
    if let Some((ahead, behind)) = git.upstream.filter(|counts| *counts != (0, 0)) {
        _ = write!(text, "; {ahead} ahead, {behind} behind");
    }
    git.operation.as_ref().inspect(|operation| _ = write!(text, "; {operation} in progress"));
    let shown = git
        .changes
        .iter()
        .take(CHANGES_SHOWN)
        .map(|(letter, path)| format!("{letter} {}", visible_line(path)));
    let more = if git.changes.len() > CHANGES_SHOWN { ", …" } else { "" };
    match git.changes.len() {
        0 => text += "; clean",
        changed => {
            _ = write!(text, "; {changed} changed: {}{more}", shown.collect::<Vec<_>>().join(", "))
        }
    }
    text
}
