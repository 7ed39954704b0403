//! Turns a plan into the card that the owner decides on.

use std::collections::HashSet;

use deskgate_api::{
    Approval, Change, FileDiff, Millis, Preview, Result, Rule, count, shorten, size, visible,
    visible_line,
};
use deskgate_changes::History;
use deskgate_files::{ChangeSet, Root, guard};
use deskgate_policy::{Effect, Run, Standing, prefix_rules_for, rules_for};

use crate::{
    action::{Action, Offered},
    core::Core,
    queue::Request,
};

/// The most diff text that one card carries.
pub(crate) const DIFF_BYTES: usize = 2 << 20;
/// Enough to know a deleted file by. More would bury the rest of the card.
const DELETED_BYTES: usize = 2 << 10;
const MOST_NOTES: usize = 12;

/// What a tool adds to its card.
pub(crate) struct Showing<'a> {
    core: &'a Core,
    standing: Standing<'a>,
    pub title: Option<String>,
    pub previews: Vec<Preview>,
    pub notes: Vec<String>,
    pub undo: Option<String>,
    pub choices: Vec<String>,
}

impl Showing<'_> {
    pub fn changes(&mut self, set: &ChangeSet) {
        self.undo = Some("You can undo this afterwards, in History.".to_owned());
        match self.history(|history, root| Ok(history.diffs(root, set, DIFF_BYTES))) {
            Ok(diffs) => self.previews.extend(diffs.into_iter().map(Preview::Diff)),
            Err(error) => {
                self.notes.push(format!("The changes cannot be shown. {}", error.message))
            }
        }
    }

    pub fn history<T>(&self, work: impl FnOnce(&mut History, &Root) -> Result<T>) -> Result<T> {
        let project = self
            .standing
            .project
            .ok_or_else(|| deskgate_api::error!(Internal, "This tool works in no project."))?;
        self.core.history(&project.id, |history| work(history, &self.core.root(project)?))
    }
}

/// The card, and the grants that it offers.
pub(crate) fn draw(
    core: &Core,
    action: &Action,
    standing: Standing<'_>,
    request: &Request,
    lifetime: Millis,
) -> (Approval, Offered) {
    let effects = &request.effects;
    let rules = rules_for(standing, effects).filter(|_| request.work.is_ok()).unwrap_or_default();
    let by_prefix =
        prefix_rules_for(standing, effects).filter(|_| request.work.is_ok()).unwrap_or_default();
    let mut shown = Showing {
        core,
        standing,
        title: None,
        previews: Vec::new(),
        notes: notes(effects),
        undo: None,
        choices: Vec::new(),
    };
    match &request.work {
        Ok(work) => work.show(&mut shown),
        Err(error) => shown.notes.push(format!("This cannot be carried out, and nothing will change. Allowing it only tells the client: {error}")),
    }
    if is_cut(&shown.previews) {
        shown.notes.insert(
            0,
            "This is over 2 MiB, so some of what it would write is not shown.".to_owned(),
        );
    }
    let mut room = DIFF_BYTES;
    let card = Approval {
        id: action.id.clone(),
        client: standing.client.name.clone(),
        project: standing.project.map(|project| project.name.clone()),
        tool: action.tool.clone(),
        title: visible_line(
            &shown.title.or_else(|| title(effects)).unwrap_or_else(|| action.summary.clone()),
        ),
        purpose: request.purpose.as_deref().map(|purpose| visible_line(&shorten(purpose, 400))),
        previews: shown
            .previews
            .into_iter()
            .map(|preview| made_visible(preview, &mut room))
            .collect(),
        notes: shown.notes.iter().map(|note| visible_line(note)).collect(),
        undo: shown.undo.as_deref().map(visible_line),
        is_confined: action.tool == "execute_shell"
            && effects.iter().all(|effect| {
                matches!(effect, Effect::Use { .. } | Effect::Run(Run { sandboxed: true, .. }))
            }),
        grants: rules.iter().map(Rule::to_string).collect(),
        prefix_grants: by_prefix.iter().map(Rule::to_string).collect(),
        offers_all_edits: !rules.is_empty()
            && rules.iter().all(|rule| matches!(rule, Rule::Edit { .. })),
        choices: shown.choices,
        needs_folder: effects.contains(&Effect::AddProject),
        created_at: standing.now,
        expires_at: standing.now + lifetime,
    };
    (card, Offered { exact: rules, by_prefix })
}

fn is_cut(previews: &[Preview]) -> bool {
    let written = diffs(previews).filter(|diff| diff.change != Change::Deleted);
    written.map(|diff| diff.hunks.len()).sum::<usize>() >= DIFF_BYTES
}

pub(crate) fn notes(effects: &[Effect]) -> Vec<String> {
    let written: HashSet<_> = effects.iter().filter_map(Effect::written).collect();
    let mut notes: Vec<_> = effects.iter().filter_map(|effect| note(effect, &written)).collect();
    // Nothing else on the card names what would be read, or a command's reach.
    let is_told_here = |effect: &Effect| match effect {
        Effect::Read { path, secret: true } | Effect::ReadOutside { path, .. } => {
            !written.contains(path)
        }
        other => matches!(other, Effect::Run(_)),
    };
    if notes.len() > MOST_NOTES && !effects.iter().any(is_told_here) {
        let more = format!("The like holds for {} more.", notes.len() - MOST_NOTES);
        notes.splice(MOST_NOTES.., [more]);
    }
    notes
}

fn title(effects: &[Effect]) -> Option<String> {
    let one_or_count = |verb: &str, paths: Vec<&String>| match &paths[..] {
        [] => None,
        [path] => Some(format!("{verb} {path}")),
        _ => Some(format!("{verb} {}", count(paths.len(), "file"))),
    };
    let asked_reads = effects.iter().filter_map(|effect| match effect {
        Effect::Read { path, secret: true } | Effect::ReadOutside { path, .. } => Some(path),
        _ => None,
    });
    let runs = effects.iter().any(|effect| matches!(effect, Effect::Run(_)));
    let seen = effects.iter().find_map(|effect| {
        if let Effect::Screen { target, .. } = effect {
            Some(format!("See {target}"))
        } else {
            None
        }
    });
    let mut written: Vec<_> = effects.iter().filter_map(Effect::written).collect();
    let folders: HashSet<_> =
        written.iter().filter_map(|path| Some(path.rsplit_once('/')?.0)).collect();
    written.retain(|path| !folders.contains(path.as_str()));
    runs.then(|| "Run a command".to_owned())
        .or(seen)
        .or_else(|| one_or_count("Change", written))
        .or_else(|| one_or_count("Read", asked_reads.collect()))
}

/// The paths and the added and removed lines of a card's diffs.
pub(crate) fn changed_lines(previews: &[Preview]) -> impl Iterator<Item = &str> {
    diffs(previews).flat_map(|diff| {
        diff.hunks.lines().filter(|line| !line.starts_with([' ', '@'])).chain([&*diff.path])
    })
}

pub(crate) fn diffs(previews: &[Preview]) -> impl Iterator<Item = &FileDiff> {
    previews.iter().filter_map(|preview| match preview {
        Preview::Diff(diff) => Some(diff),
        Preview::Command { .. } | Preview::Input { .. } | Preview::Picture(_) => None,
    })
}

fn note(effect: &Effect, written: &HashSet<&String>) -> Option<String> {
    Some(match effect {
        Effect::Read { path, .. } | Effect::ReadOutside { path, .. }
            if written.contains(path) =>
        {
            return None;
        }
        Effect::Read { path, secret: true } => {
            format!("{path} may hold secrets, which the client would see.")
        }
        Effect::ReadOutside { path, secret: true, .. } => {
            format!(
                "{path} is outside the project and may hold secrets, which the client would see."
            )
        }
        Effect::ReadOutside { path, .. } | Effect::WriteOutside { path, .. } => {
            format!("{path} is outside the project.")
        }
        Effect::Write { path, protected: true, .. } if guard::is_protected(path) || !guard::is_secret(path) => {
            format!("Other programs run what is in {path}, with all of your access.")
        }
        Effect::Write { path, secret: true, .. } | Effect::Write { path, protected: true, .. } => format!("{path} may hold secrets."),
        Effect::Run(run) if run.sandboxed => {
            "It runs in the sandbox: it can change the project, and read the system and your toolchains. \
            Your other files, the project's secret files and the network are closed to it, except as said here.".to_owned()
        }
        Effect::Network { host } if host == deskgate_sandbox::hosts::REGISTRIES => {
            "It can connect to package registries, and send them what it can read.".to_owned()
        }
        Effect::Network { host } => format!("It can connect to {host}, and send there what it can read."),
        Effect::Reach { path } => format!("It can read and change {path}, and in a folder all there is, secret files too."),
        Effect::SetAside { path, is_known: false } => format!("{path} cannot be checked for staged or stashed secret files, which it could read."),
        Effect::SetAside { path, .. } => format!("Git holds {path}, which may have secrets, and it can read that copy. Commands ask until you unstage it or drop its stash."),
        Effect::Run(_) => {
            "It is not sandboxed: it can read and change all that you can, and use the network. \
            So can any project code that it runs, which the client may have edited."
                .to_owned()
        }
        Effect::Uncertain => "You or another program may have changed some of these files while the command ran, or they may be the only copy of something that it moved. Pick those to take back.".to_owned(),
        Effect::AddProject => {
            "You choose the folder. The client can then read it, and asks before any change."
                .to_owned()
        }
        Effect::Screen { .. } => "The client would see all that is shown here. That cannot be taken back.".to_owned(),
        Effect::Open => "It opens in your own browser, with your logins. The client does not see the page.".to_owned(),
        Effect::Browse { origin, is_own: false } => format!("The client can read and use all that {origin} serves, without your logins, and send there what it knows."),
        Effect::Use { .. }
        | Effect::Browse { .. }
        | Effect::Interact
        | Effect::Read { .. }
        | Effect::Write { .. }
        | Effect::ManageProjects => return None,
    })
}

fn made_visible(preview: Preview, room: &mut usize) -> Preview {
    match preview {
        Preview::Diff(diff) if diff.change == Change::Deleted => {
            Preview::Diff(visible_diff(diff, &mut { DELETED_BYTES }))
        }
        Preview::Diff(diff) => Preview::Diff(visible_diff(diff, room)),
        Preview::Picture(_) => preview,
        Preview::Input { command, text } => {
            Preview::Input { command: visible_line(&command), text: visible(&text) }
        }
        Preview::Command { command, shell, cwd, stdin, timeout_seconds } => Preview::Command {
            timeout_seconds,
            command: visible(&command),
            shell,
            cwd: visible_line(&cwd),
            stdin: stdin.as_deref().map(visible),
        },
    }
}

/// Takes what it shows from `room`.
pub(crate) fn visible_diff(diff: FileDiff, room: &mut usize) -> FileDiff {
    let end = diff.hunks.floor_char_boundary((*room).max(100));
    *room = room.saturating_sub(end);
    let mut hunks = visible(&diff.hunks[..end]);
    if end < diff.hunks.len() {
        let rest = size((diff.hunks.len() - end) as u64);
        hunks += &format!("\n\\ Another {rest} of this change is too long to show\n");
    }
    FileDiff { path: visible_line(&diff.path), hunks, ..diff }
}
