//! `shell_input`

use deskgate_api::{Preview, error, limits::COMMAND_BYTES};
use deskgate_policy::{Effect, Run};

use super::prelude::*;

const LONGEST_LINE: usize = if cfg!(target_os = "macos") { 1023 } else { 4095 };

/// Type into a job that was started with tty, and get what it prints next.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ShellInput {
    id: String,
    /// Enter is added, unless it ends in a control character such as \u0003 (Ctrl-C) or \u0004 (end of input).
    text: String,
}

#[derive(Serialize, Deserialize)]
pub struct Work {
    id: String,
    text: String,
    command: String,
    /// What the job has beyond its project.
    #[serde(default)]
    reach: Vec<Effect>,
}

impl Tool for ShellInput {
    const SPEC: Spec = Spec {
        name: "shell_input",
        title: "Type into a job",
        nature: Nature::Runs,
        set: ToolSet::Standard,
    };
    type Work = Work;

    fn summary(&self) -> String {
        format!("{}: {}", self.id, self.text)
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Work> {
        let Self { id, mut text } = self;
        if text.len() > COMMAND_BYTES {
            bail!(
                TooLarge,
                "text is over {COMMAND_BYTES} bytes. Save it with file_write, and have the job read that."
            );
        }
        // A terminal would drop the rest of the line, and run what is left.
        if cfg!(unix) && text.split(['\n', '\r']).any(|line| line.len() > LONGEST_LINE) {
            bail!(
                TooLarge,
                "A terminal takes lines of up to {LONGEST_LINE} bytes. Split it, or save it with file_write."
            );
        }
        if !text.ends_with(|c: char| c.is_ascii_control()) {
            text.push('\n');
        }
        let action = planner.own_job(&id)?;
        let job =
            action.live_job().filter(|job| job.is_interactive()).ok_or_else(takes_no_input)?;
        let sandboxed = job.progress().sandboxed;
        // What is typed can be any command, so it is decided like one, each time.
        planner.declare(Effect::Run(Run { has_input: true, sandboxed, ..Run::default() }))?;
        Ok(Work {
            id: action.id.clone(),
            text,
            command: action.summary.clone(),
            reach: action.reach(),
        })
    }

    fn show(work: &Work, card: &mut Showing<'_>) {
        card.title = Some("Type into a running command".to_owned());
        card.notes.extend(crate::card::notes(&work.reach));
        card.previews
            .push(Preview::Input { command: work.command.clone(), text: work.text.clone() });
    }

    fn execute(work: Work, run: &Execution<'_>) -> Result<Outcome> {
        let action = run.own_action(&work.id)?;
        let job = action.live_job().ok_or_else(takes_no_input)?;
        let printed = job.progress().printed;
        job.send(work.text)?;
        // The same text twice is meant twice.
        run.action.settle(run.core);
        Ok(Outcome::Follow(action, Some(printed)))
    }
}

fn takes_no_input() -> deskgate_api::Error {
    error!(Conflict, "That job has ended, or has no terminal. Start it with tty: true.")
}
