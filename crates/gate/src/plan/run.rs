//! Runs an admitted plan, and writes its reply.

use std::{fmt::Write, sync::Arc, thread};

use deskgate_api::{Client, Result, bail, error, limits::PAGE_BYTES, shorten, size};
use deskgate_platform::random_id;
use deskgate_policy::{Standing, Verdict, approve, decide};
use serde_json::{Map, Value};
use tokio::runtime::Handle;

use super::{Admitted, Plan, Task, found::files_in, receipt, source_of, stamp};
use crate::{
    Nature, Reply,
    action::{Action, State},
    execution::{Execution, contained},
    overview::file_names,
    planner::Planner,
    report::job_reply,
    tool::Work,
    tools,
};

const AT_ONCE: usize = 8;
const MOST_FILES: usize = 20;
const MOST_PICTURES: usize = 4;

/// A step that has run. One that was skipped has none.
struct Done {
    reply: Reply,
    action: Option<Arc<Action>>,
}

/// What became of a plan's changes.
#[derive(Default)]
struct Settled {
    notes: Vec<String>,
    is_rolled_back: bool,
    /// The checkpoints that are now part of the plan's own.
    merged: Vec<String>,
}

impl Plan {
    pub fn run(self, run: &Execution<'_>) -> Result<Reply> {
        let top = run.root()?.path();
        if let Some((path, _)) =
            self.stamps.iter().find(|(path, then)| stamp(&top.join(path)) != *then)
        {
            bail!(
                Stale,
                "{path} changed after this was planned, so nothing ran. Read it again, then repeat the plan."
            );
        }
        let (mut results, runtime) = (Vec::<Option<Option<Done>>>::new(), Handle::current());
        results.resize_with(self.steps.len(), || None);
        loop {
            let is_ready = |index: &usize| {
                results[*index].is_none()
                    && self.steps[*index].after.iter().all(|before| results[*before].is_some())
            };
            let ready: Vec<_> = (0..results.len()).filter(is_ready).take(AT_ONCE).collect();
            if ready.is_empty() {
                break;
            }
            if ready.iter().any(|index| self.steps[*index].tool == "execute_shell") {
                run.report_progress(format!(
                    "{} of {} steps done",
                    results.iter().flatten().count(),
                    results.len()
                ))?;
            }
            let one = |index: &usize| {
                let (step, _inside) = (&self.steps[*index], runtime.enter());
                let may_run = step
                    .after
                    .iter()
                    .all(|before| matches!(&results[*before], Some(Some(done)) if done.is_fine()));
                // What stays after a failure is worth seeing.
                let is_review = step.tool == "show_changes"
                    && !self.rolls_back
                    && self.steps.iter().zip(&results).any(|(own, done)| {
                        tools::find(&own.tool).is_ok_and(|tool| tool.spec.nature == Nature::Edits)
                            && matches!(done, Some(Some(done)) if done.is_fine())
                    });
                (may_run || is_review && *index + 1 == results.len()).then(|| {
                    contained(|| self.run_step(step, &results, run))
                        .unwrap_or_else(|error| Done { reply: error.into(), action: None })
                })
            };
            let done: Vec<_> = thread::scope(|scope| {
                let others: Vec<_> =
                    ready[1..].iter().map(|index| scope.spawn(|| one(index))).collect();
                [one(&ready[0])]
                    .into_iter()
                    .chain(others.into_iter().map(|other| other.join().ok().flatten()))
                    .collect()
            });
            ready.into_iter().zip(done).for_each(|(index, done)| results[index] = Some(done));
        }
        self.conclude(results.into_iter().map(Option::flatten).collect(), run)
    }

    fn run_step(
        &self,
        step: &Admitted,
        results: &[Option<Option<Done>>],
        run: &Execution<'_>,
    ) -> Result<Done> {
        // The owner can tighten anything while a plan runs.
        let (core, tool, caller) =
            (run.core, tools::find(&step.tool)?, run.core.caller(run.action)?);
        core.may_go_on(run.action)?;
        let scopes = self
            .scopes
            .iter()
            .filter(|scope| caller.client().scopes.contains(scope))
            .copied()
            .collect();
        let client = Client { scopes, ..caller.client().clone() };
        let standing = Standing { client: &client, ..caller.standing(core.now()) };
        let mut notes = String::new();
        let (work, summary): (Box<dyn Work>, _) = match &step.task {
            Task::Planned(work, effects) => {
                let was_unasked = !run.permit.by_owner();
                if approve(standing, effects).map(|_| {
                    was_unasked && !matches!(decide(standing, effects), Verdict::Allow(_))
                })? {
                    bail!(Refused, "It needs the owner's approval by now. Call it by itself.");
                }
                (
                    (tool.revive)(work).map_err(|cause| {
                        error!(Internal, "The stored step cannot be used: {cause}.")
                    })?,
                    step.summary.clone(),
                )
            }
            Task::Later(arguments) => {
                let call = (tool.parse)(&self.filled(arguments, results, run, &mut notes)?)?;
                let (summary, mut planner) =
                    (call.summary(), Planner::new(core, standing, run.root));
                let work = planner.step(tool.spec.nature, call);
                if !matches!(decide(standing, &planner.effects), Verdict::Allow(_)) {
                    bail!(Refused, "It would need the owner's approval. Call it by itself.");
                }
                (work?.0, summary)
            }
        };
        let action = run.run_part(&step.tool, &summary, tool.spec.nature, work);
        let mut states = action.state.subscribe();
        let state = Handle::current()
            .block_on(states.wait_for(|state| !matches!(state, State::Job(_))))
            .map(|state| state.clone());
        let mut reply = match state {
            Ok(State::Done(reply)) => reply,
            Ok(State::Ended(job, changes)) => job_reply(core, &action, &job, None, &changes)?,
            _ => bail!(Internal, "The step gave no result."),
        };
        reply.text.insert_str(0, &notes);
        Ok(Done { reply, action: Some(action.clone()) })
    }

    /// Puts the files that a step found in the place of each `files_of`, and notes any left over.
    fn filled(
        &self,
        arguments: &Map<String, Value>,
        results: &[Option<Option<Done>>],
        run: &Execution<'_>,
        notes: &mut String,
    ) -> Result<Value> {
        let entries =
            run.core.workspaces.get(&run.project()?.id).files.lock().listing(run.root()?, "");
        let fill = |(name, value): (&String, &Value)| {
            let Some(id) = source_of(value) else { return Ok((name.clone(), value.clone())) };
            let source = self
                .steps
                .iter()
                .zip(results)
                .find(|(step, _)| step.id == id)
                .and_then(|(_, done)| done.as_ref()?.as_ref());
            let files = source.map_or_default(|done| files_in(&done.reply, &file_names(&entries)));
            let first =
                files.first().ok_or_else(|| error!(NotFound, "Step {id} named no file."))?;
            let taken = if name == "paths" { files.len().min(MOST_FILES) } else { 1 };
            if taken < files.len() {
                _ = writeln!(notes, "[Only the first {taken} of the files that step {id} found]");
            }
            Ok((
                name.clone(),
                if name == "paths" { files[..taken].into() } else { Value::from(&**first) },
            ))
        };
        arguments.iter().map(fill).collect::<Result<Map<_, _>>>().map(Value::from)
    }

    fn conclude(&self, results: Vec<Option<Done>>, run: &Execution<'_>) -> Result<Reply> {
        let failed = results.iter().flatten().filter(|done| !done.is_fine()).count();
        let Settled { notes, is_rolled_back, merged } =
            self.checkpoint(&results, failed > 0, run)?;
        let mut lengths: Vec<_> =
            results.iter().flatten().map(|done| done.reply.text.len()).collect();
        lengths.sort_unstable();
        // Short results stay whole, and the long ones share what is left.
        let mut room = PAGE_BYTES - 200 * results.len();
        let share = lengths.iter().enumerate().find_map(|(index, length)| {
            let share = room / (lengths.len() - index);
            room = room.saturating_sub(*length);
            (*length > share).then_some(share)
        });
        let skipped = results.iter().filter(|done| done.is_none()).count();
        let mut text =
            format!("{} of {} steps succeeded", results.len() - failed - skipped, results.len());
        let is_edit = |step: &Admitted| {
            tools::find(&step.tool).is_ok_and(|tool| tool.spec.nature == Nature::Edits)
        };
        let has_edited = (self.steps.iter().zip(&results))
            .any(|(step, done)| is_edit(step) && done.as_ref().is_some_and(Done::is_fine));
        if failed > 0 && has_edited && !self.rolls_back {
            text += ", and their edits stay";
        }
        notes.iter().for_each(|note| _ = write!(text, "\n[{note}]"));
        let (id, mut attachments, mut reviews) =
            (run.action.checkpoint_id(), Vec::new(), Vec::new());
        for (step, done) in self.steps.iter().zip(results) {
            _ = write!(text, "\n## {} {}", step.id, step.tool);
            let Some(Done { reply, .. }) = done else {
                text += " was skipped";
                continue;
            };
            if is_rolled_back && reply.code.is_none() && is_edit(step) {
                // Its hash and its checkpoint no longer hold, but a syntax error may be the cause.
                text += " was taken back";
                let remarks = reply.text.lines().filter(|line| line.starts_with('['));
                remarks.take(3).for_each(|remark| _ = write!(text, "\n{remark}"));
                continue;
            }
            let mut own = merged.iter().fold(reply.text, |own, part| own.replace(part, &id));
            if merged.len() > 1 {
                own =
                    own.replace(&format!("[{id} "), &format!("[{id} covers the plan; this step "));
            }
            let mut end = own.floor_char_boundary(share.unwrap_or(usize::MAX));
            let is_cut = end < own.len();
            if is_cut {
                end = own[..end].rfind('\n').filter(|at| *at > end / 2).unwrap_or(end);
            }
            _ = write!(text, "\n{}", own[..end].trim_end());
            if is_cut {
                _ = write!(
                    text,
                    "\n[cut: call it by itself for the other {}]",
                    size((own.len() - end) as u64)
                );
            }
            if step.tool == "show_changes" {
                reviews.push(reply.for_plan.ends_review && !is_cut);
            }
            for attachment in reply.attachments {
                if attachments.len() == MOST_PICTURES {
                    _ = write!(
                        text,
                        "\n[A plan gives {MOST_PICTURES} attachments: call it by itself]"
                    );
                    break;
                }
                attachments.push(attachment);
                _ = write!(text, "\n[attachment {}]", attachments.len());
            }
        }
        if reviews.contains(&true) && !reviews.contains(&false) {
            tools::end_review(run)?;
        }
        let receipt = receipt::issue(run, &self.inputs, &text)?;
        let mut reply = Reply { attachments, ..format!("{text}\n[receipt {receipt}]").into() };
        reply.for_log.outcome =
            (failed > 0).then_some(if is_rolled_back { "rolled back" } else { "failed" });
        Ok(reply)
    }

    /// Rolls back if that is due, and makes one checkpoint of it all.
    fn checkpoint(
        &self,
        results: &[Option<Done>],
        has_failed: bool,
        run: &Execution<'_>,
    ) -> Result<Settled> {
        let parts: Vec<_> = results
            .iter()
            .flatten()
            .filter_map(|done| done.action.as_ref())
            .filter_map(|action| Some((action, tools::find(&action.tool).ok()?.spec.nature)))
            .filter(|(_, nature)| nature.runs_once())
            .collect();
        if parts.is_empty() {
            return Ok(Default::default());
        }
        let (project, mut origin, mut notes) =
            (run.project()?, run.core.origin(run.action), Vec::new());
        let mut ids: Vec<_> = parts.iter().map(|(action, _)| action.checkpoint_id()).collect();
        let _one_edit_at_a_time = run.core.lock_project(&project.id);
        let edits = parts.iter().filter(|(_, nature)| *nature == Nature::Edits);
        let take_back = || {
            run.history(|history, root| {
                let made = edits
                    .filter_map(|(edit, _)| history.find(&edit.checkpoint_id()).transpose())
                    .collect::<Result<Vec<_>>>()?;
                if made.is_empty() {
                    return Ok(false);
                }
                let (undo, id) = (history.plan_undo_of(root, made)?, random_id("chk"));
                history.undo(root, &id, origin.clone(), undo)?;
                ids.push(id);
                Ok(true)
            })
        };
        let taken_back = match self.rolls_back && has_failed {
            true => run.core.unwatched(project, run.root()?, take_back),
            false => Ok(false),
        };
        match &taken_back {
            Ok(is_done) => notes.extend(is_done.then(|| "The plan's edits were taken back. What its commands changed stays.".to_owned())),
            Err(error) => notes.push(format!("The plan's edits could not be taken back. {} changes_undo takes back the whole plan, with what its commands changed.", error.message)),
        }
        run.core.actions.supersede(run.core, run.action);
        let is_rolled_back = taken_back == Ok(true);
        if is_rolled_back {
            let commands = parts.iter().filter(|(_, nature)| *nature != Nature::Edits);
            let commands: Vec<_> = commands.map(|(action, _)| &*action.summary).collect();
            origin.summary =
                format!("rolled back, but for: {}", shorten(&commands.join(", "), 280));
        } else if has_failed {
            origin.summary = format!("only part of: {}", origin.summary);
        }
        // The steps have run, so their results are due whatever comes of this.
        let merged =
            run.history(|history, _| history.merge(&ids, &run.action.checkpoint_id(), &origin));
        let merged = merged.unwrap_or_else(|error| {
            notes.push(format!("Each step keeps its own checkpoint. {}", error.message));
            Vec::new()
        });
        Ok(Settled { notes, is_rolled_back, merged })
    }
}

impl Done {
    fn is_fine(&self) -> bool {
        // Only a job's reply has an id, and a job that was cancelled has no exit code.
        self.reply.code.is_none() && (self.reply.id.is_none() || self.reply.exit_code == Some(0))
    }
}
