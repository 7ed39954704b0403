//! Waits for an action, for a bounded time, and says where it stands.

use std::{
    fmt::Write,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use deskgate_api::{
    Code, Error, IoContext, MINUTE, Result,
    limits::{MAX_WAIT_SECONDS, PAGE_BYTES, PAGE_LINES},
};
use deskgate_shell::{Ending, Job};
use tokio::time::{Instant, timeout, timeout_at};

use crate::{
    Reply, ReplyStatus,
    action::{Action, Pending, State},
    core::Core,
    queue,
};

const LONGEST: Duration = Duration::from_secs(MAX_WAIT_SECONDS);
const HEAD_BYTES: usize = 3 * 1024;
const TAIL_BYTES: usize = 11 * 1024;
const LINES_WORTH_FOLDING: usize = 20;
const MOST_FOLDED_BYTES: usize = 1 << 20;
/// New output is reported once it has paused for this long.
const QUIET: Duration = Duration::from_millis(150);

pub(crate) async fn report(core: &Core, mut action: Arc<Action>, wait: Duration) -> Reply {
    let start = Instant::now();
    let (mut cursor, mut is_first_reply) = (None, true);
    loop {
        let mut states = action.state.subscribe();
        let state = states.borrow_and_update().clone();
        match state {
            State::Follows(target, from) => {
                (action, cursor, is_first_reply) = (target, from, false)
            }
            State::Repeats(first) => action = first,
            State::Done(reply) => {
                action.settle(core);
                return reply;
            }
            State::Job(job) => {
                // A job with a terminal is likely to be waiting for input once it falls quiet.
                let prompt = (is_first_reply && job.is_interactive()).then_some(0);
                _ = timeout_at(start + wait, news(&job, cursor.or(prompt))).await;
                // Its checkpoint is a moment behind its end.
                if job.progress().ending.is_none()
                    || timeout_at(start + LONGEST, states.changed()).await.is_err()
                {
                    return job_reply(core, &action, &job, cursor, "").unwrap_or_else(Reply::from);
                }
            }
            State::Ended(job, changes) => {
                action.settle(core);
                return job_reply(core, &action, &job, cursor, &changes)
                    .unwrap_or_else(Reply::from);
            }
            State::Pending(pending) => {
                if timeout_at(start + wait, states.changed()).await.is_err() {
                    return pending_reply(core, &action, &pending);
                }
            }
            // Only a stored action can be asked for again, so any other is waited out.
            State::Working if !action.is_stored() => _ = states.changed().await,
            State::Working => {
                let patience = if action.progress.lock().is_some() { wait } else { LONGEST };
                if timeout_at(start + patience, states.changed()).await.is_err() {
                    let progress = action
                        .progress
                        .lock()
                        .as_ref()
                        .map(|progress| format!(", {progress}"))
                        .unwrap_or_default();
                    let text = format!(
                        "running: {}{progress}. Call action_status with this id.",
                        action.id
                    );
                    return Reply::new(ReplyStatus::Running, text, Some(action.id.clone()));
                }
            }
        }
    }
}

/// Ends with the job, or with new output when the caller follows it by cursor.
async fn news(job: &Job, cursor: Option<u64>) {
    let Some(mut seen) = cursor else {
        return job.wait_for(|progress| progress.ending.is_some()).await;
    };
    // A terminal echoes at once, and the answer comes later.
    let quiet = if job.is_interactive() { 3 * QUIET } else { QUIET };
    let full_page = seen.saturating_add(PAGE_BYTES as u64);
    let more = |seen| job.wait_for(move |progress| progress.gone || progress.printed > seen);
    job.wait_for(|progress| progress.ending.is_some() || progress.printed > seen).await;
    loop {
        let progress = job.progress();
        seen = progress.printed;
        if progress.gone || seen >= full_page || timeout(quiet, more(seen)).await.is_err() {
            return;
        }
    }
}

fn pending_reply(core: &Core, action: &Action, pending: &Pending) -> Reply {
    let id = &action.id;
    let minutes = ((pending.card.expires_at - core.now()) as f64 / MINUTE as f64).ceil();
    let how = match queue::is_attended(core) {
        true => "It is showing in Deskgate.".to_owned(),
        false => format!(
            "Tell them to open Deskgate, or to run `deskgate approvals` and then `deskgate approve {id}`."
        ),
    };
    let text = format!(
        "pending: {id} waits for the owner's approval, for up to {minutes} min. {how} Call action_status with this id for the result."
    );
    Reply::new(ReplyStatus::Pending, text, Some(id.clone()))
}

pub(crate) fn job_reply(
    core: &Core,
    action: &Action,
    job: &Job,
    cursor: Option<u64>,
    changes: &str,
) -> Result<Reply> {
    let progress = job.progress();
    let id = action.job_id();
    // The answer to an input comes after the end of what was printed since the last reply.
    let told = action.told();
    let behind = cursor.filter(|cursor| job.is_interactive() && told < *cursor);
    let start = behind.map(|cursor| told.max(cursor.saturating_sub(HEAD_BYTES as u64)));
    let (mut output, next) =
        output(job, progress.printed, start.or(cursor)).about("The job's stored output")?;
    if let Some(skipped @ 1..) = start.map(|start| start - told) {
        output.insert_str(
            0,
            &format!("[{skipped} earlier bytes: shell_status with cursor={told}]\n"),
        );
    }
    action.mark_told(next);
    let confinement = if progress.sandboxed { "sandboxed" } else { "unconfined" };
    let facts = format!(
        "({id}, {}, {confinement}, {:.1} s)",
        progress.shell,
        progress.duration.as_secs_f32()
    );
    let mut reply = match progress.ending {
        None if job.is_interactive() => {
            let text = format!(
                "running {facts}. Type with shell_input, or wait with shell_status and cursor={next}."
            );
            Reply::new(ReplyStatus::Running, text, None)
        }
        None => {
            let text = format!(
                "running {facts}. shell_status waits for its end, or with cursor={next} for new output."
            );
            Reply::new(ReplyStatus::Running, text, None)
        }
        Some(Ending::Exited(code)) => {
            let left = if progress.was_cut_short {
                ". What it left in the background was ended, by its timeout or by cancelling."
            } else if progress.gone {
                ""
            } else {
                ". What it left in the background runs until its timeout or shell_cancel."
            };
            Reply { exit_code: Some(code), ..format!("exit {code} {facts}{left}").into() }
        }
        Some(Ending::Cancelled) if core.stopping.load(Ordering::Relaxed) => Reply::interrupted(),
        Some(Ending::Interrupted) => Reply::interrupted(),
        Some(Ending::Cancelled) => format!("cancelled {facts}. Its processes were ended.").into(),
        Some(Ending::TimedOut) => {
            let advice = format!(
                "Its processes were ended {facts}. Raise timeout_seconds if it needs longer."
            );
            Error::new(Code::Timeout, advice).into()
        }
    };
    // A tool can try a refused host for minutes in silence.
    let waits = progress.ending.is_none().then(|| deskgate_sandbox::network_hint(&job.refused()));
    let waits = waits.flatten().unwrap_or_default();
    for part in
        [output.trim_end_matches('\n'), changes, &waits].into_iter().filter(|part| !part.is_empty())
    {
        _ = write!(reply.text, "\n{part}");
    }
    Ok(Reply { id: Some(id), ..reply })
}

/// Folds the lines in which Cargo and unittest list the tests that passed, and Cargo its crates.
fn without_routine(output: &str) -> String {
    let kind = |line: &str| {
        let starts = ["   Compiling ", "    Checking ", "  Downloaded "];
        if starts.iter().any(|start| line.starts_with(start)) && line.contains(" v") {
            return Some("lines about crates");
        }
        (line.starts_with("test") && line.trim_end().ends_with(" ... ok")).then_some("tests ... ok")
    };
    let lines: Vec<_> = output.split_inclusive('\n').collect();
    let shown = |run: &[&str]| match (run.len(), kind(run[0])) {
        (number @ LINES_WORTH_FOLDING.., Some(kind)) => {
            format!("[{number} {kind}: shell_status with cursor=0 names them]\n")
        }
        _ => run.concat(),
    };
    lines.chunk_by(|a, b| kind(a) == kind(b)).map(shown).collect()
}

/// A page from the cursor, or else the start and the end. Also gives the cursor to go on from.
fn output(job: &Job, printed: u64, cursor: Option<u64>) -> std::io::Result<(String, u64)> {
    if cursor.is_none() && printed <= MOST_FOLDED_BYTES as u64 {
        let all = job.excerpt(0, MOST_FOLDED_BYTES, printed)?;
        let folded = without_routine(&all.text);
        if folded.len() <= HEAD_BYTES + TAIL_BYTES {
            return Ok((folded, all.end));
        }
    }
    let whole = printed <= (HEAD_BYTES + TAIL_BYTES) as u64;
    if let Some(cursor) = cursor.or(whole.then_some(0)) {
        // A byte that is not text can take three in the reply.
        let (mut page, mut most) = (job.excerpt(cursor, PAGE_BYTES, printed)?, PAGE_BYTES);
        while page.text.len() > PAGE_BYTES || page.text.lines().count() > PAGE_LINES {
            most = most * 2 / 3;
            page = job.excerpt(cursor, most, printed)?;
        }
        if page.start > cursor {
            page.text.insert_str(0, &format!("[{} bytes were not kept]\n", page.start - cursor));
        }
        if printed - page.end > 3 {
            _ = write!(
                page.text,
                "[{} more bytes: shell_status with cursor={}]",
                printed - page.end,
                page.end
            );
        }
        return Ok((page.text, page.end));
    }
    let head = job.excerpt(0, HEAD_BYTES, printed)?;
    let tail = job.excerpt(printed - TAIL_BYTES as u64, TAIL_BYTES, printed)?;
    let from_a_line_start =
        tail.text.split_once('\n').map(|(_, rest)| rest).filter(|rest| rest.len() > TAIL_BYTES / 2);
    let gap = format!(
        "[about {} bytes left out: shell_status with cursor={}]",
        tail.start - head.end,
        head.end
    );
    Ok((
        format!("{}\n{gap}\n{}", head.text.trim_end(), from_a_line_start.unwrap_or(&tail.text)),
        tail.end,
    ))
}
