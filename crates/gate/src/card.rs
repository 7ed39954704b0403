//! Turns a plan into the card that the owner decides on.

use deskgate_api::{
    Approval, FileDiff, Millis, Preview, Rule, count, shorten, size, visible, visible_line,
};
use deskgate_policy::{Effect, Standing, rules_for};

use crate::{action::Action, queue::Request};

/// The most diff text that one card carries.
const DIFF_BYTES: usize = 2 << 20;

/// The card, and the grants that it offers.
pub(crate) fn draw(
    action: &Action,
    standing: Standing<'_>,
    request: &Request,
    lifetime: Millis,
) -> (Approval, Vec<Rule>) {
    let effects = &request.effects;
    let rules = rules_for(standing, effects).filter(|_| request.work.is_ok()).unwrap_or_default();
    let mut notes: Vec<_> = effects.iter().filter_map(|effect| note(effect, effects)).collect();
    if let Err(error) = &request.work {
        notes.push(format!(
            "This cannot be carried out, and nothing will change. Allowing it only tells the client: {error}"
        ));
    }
    let mut room = DIFF_BYTES;
    let previews = request.work.iter().flat_map(|work| work.preview());
    let card = Approval {
        id: action.id.clone(),
        client: standing.client.name.clone(),
        project: standing.project.map(|project| project.name.clone()),
        tool: action.tool.clone(),
        title: visible_line(&title(effects).unwrap_or_else(|| action.summary.clone())),
        purpose: request.purpose.as_deref().map(|purpose| visible_line(&shorten(purpose, 400))),
        previews: previews.map(|preview| made_visible(preview, &mut room)).collect(),
        notes: notes.iter().map(|note| visible_line(note)).collect(),
        grants: rules.iter().map(Rule::to_string).collect(),
        offers_all_edits: !rules.is_empty()
            && rules.iter().all(|rule| matches!(rule, Rule::Edit { .. })),
        needs_folder: effects.contains(&Effect::AddProject),
        created_at: standing.now,
        expires_at: standing.now + lifetime,
    };
    (card, rules)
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
    runs.then(|| "Run a command".to_owned())
        .or_else(|| one_or_count("Change", effects.iter().filter_map(Effect::written).collect()))
        .or_else(|| one_or_count("Read", asked_reads.collect()))
}

/// The paths and the added and removed lines of a card's diffs.
pub(crate) fn changed_lines(previews: &[Preview]) -> impl Iterator<Item = &str> {
    let diffs = previews.iter().filter_map(|preview| match preview {
        Preview::Diff(diff) => Some(diff),
        Preview::Command { .. } => None,
    });
    diffs.flat_map(|diff| {
        diff.hunks.lines().filter(|line| !line.starts_with([' ', '@'])).chain([&*diff.path])
    })
}

fn note(effect: &Effect, all: &[Effect]) -> Option<String> {
    Some(match effect {
        Effect::Read { path, .. } | Effect::ReadOutside { path, .. }
            if all.iter().any(|other| other.written() == Some(path)) =>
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
        Effect::Write { path, protected: true, .. } => {
            format!("Other programs run what is in {path}, with all of your access.")
        }
        Effect::Write { path, secret: true, .. } => format!("{path} may hold secrets."),
        Effect::Run(_) => {
            "It is not sandboxed: it can read and change all that you can, and use the network. \
            So can any project code that it runs, which the client may have edited."
                .to_owned()
        }
        Effect::AddProject => {
            "You choose the folder. The client can then read it, and asks before any change."
                .to_owned()
        }
        Effect::Use { .. }
        | Effect::Read { .. }
        | Effect::Write { .. }
        | Effect::ManageProjects => return None,
    })
}

fn made_visible(preview: Preview, room: &mut usize) -> Preview {
    match preview {
        Preview::Diff(diff) => {
            let end = diff.hunks.floor_char_boundary(*room);
            *room -= end;
            let mut hunks = visible(&diff.hunks[..end]);
            if end < diff.hunks.len() {
                let rest = size((diff.hunks.len() - end) as u64);
                hunks += &format!("\n\\ Another {rest} of this change is too long to show\n");
            }
            Preview::Diff(FileDiff { path: visible_line(&diff.path), hunks, ..diff })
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
