//! `execute_shell`

use std::time::Duration;

use deskgate_api::{IoContext, Preview};
use deskgate_files::Place;
use deskgate_policy::{Effect, Run};
use deskgate_shell::{Job, JobSpec, Shell};

use super::prelude::*;
use crate::execution::end_checkpoint;

const DEFAULT_TIMEOUT: u64 = 600;
const LONGEST_TIMEOUT: u64 = 24 * 3600;

/// Run a command in the project and get its exit code and output. If it outlasts wait_seconds, it
/// goes on as a job: follow it with shell_status. Each call gets a fresh shell.
#[cfg_attr(unix, doc = "The shell is bash.")]
#[cfg_attr(
    windows,
    doc = "This is Windows: the shell is PowerShell, or cmd on request. There is no bash."
)]
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExecuteShell {
    command: String,
    /// A folder of the project. Default: its top.
    cwd: Option<String>,
    /// bash, sh, zsh, powershell or cmd, where installed.
    shell: Option<String>,
    /// Then all of its processes are ended. Default 600, at most 86400.
    timeout_seconds: Option<u64>,
    /// Given to the command as it is.
    stdin: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Work {
    command: String,
    shell: Shell,
    cwd: String,
    timeout_seconds: u64,
    stdin: Option<String>,
}

impl Tool for ExecuteShell {
    const SPEC: Spec = Spec {
        name: "execute_shell",
        title: "Run a command",
        nature: Nature::Runs,
        set: ToolSet::Minimal,
    };
    const IS_SLOW: bool = true;
    type Work = Work;

    fn summary(&self) -> String {
        self.command.clone()
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Work> {
        let Self { command, cwd, shell, timeout_seconds, stdin } = self;
        let shell = Shell::choose(shell.as_deref())?;
        shell.check(&command)?;
        let timeout_seconds = timeout_seconds.unwrap_or(DEFAULT_TIMEOUT);
        if !(1..=LONGEST_TIMEOUT).contains(&timeout_seconds) {
            bail!(InvalidArgument, "timeout_seconds has to be from 1 to {LONGEST_TIMEOUT}.");
        }
        let cwd = planner.working_folder(cwd.as_deref().unwrap_or("."))?;
        let stdin = stdin.filter(|input| !input.is_empty());
        let run = Run {
            command: command.clone(),
            shell: shell.to_string(),
            cwd: cwd.clone(),
            has_input: stdin.is_some(),
        };
        planner.declare(Effect::Run(run))?;
        Ok(Work { command, shell, cwd, timeout_seconds, stdin })
    }

    fn show(work: &Work, card: &mut Showing<'_>) {
        let Work { command, shell, cwd, stdin, timeout_seconds } = work.clone();
        card.previews.push(Preview::Command {
            command,
            shell: shell.to_string(),
            cwd,
            stdin,
            timeout_seconds,
        });
        card.notes.push(match card.history(|history, root| history.check_size(root)) {
            Ok(()) => "Undo covers the project's files and git refs, but not build output, dependencies or anything outside.".to_owned(),
            Err(error) => format!("What it changes cannot be undone. {}", error.message),
        });
    }

    fn execute(work: Work, run: &Execution<'_>) -> Result<Outcome> {
        let Work { command, shell, cwd, timeout_seconds, stdin } = work;
        let (core, root) = (run.core, run.root()?);
        core.actions.reserve_job(run.action)?;
        // The folder may have become a link while the request waited.
        let cwd = Place::Inside(cwd);
        root.folder(&cwd).about("cwd")?;
        let id = run.action.job_id();
        run.history(|history, root| {
            history.begin(root, &run.action.checkpoint_id(), core.origin(run.action))
        })?;
        let job = Job::start(JobSpec {
            shell,
            command,
            cwd: root.absolute(&cwd),
            stdin,
            timeout: Duration::from_secs(timeout_seconds),
            mark: core.mark(run.action),
            log: core.job_log(&id),
        });
        job.map(Outcome::Job).inspect_err(|_| _ = end_checkpoint(core, run.action, false))
    }
}
