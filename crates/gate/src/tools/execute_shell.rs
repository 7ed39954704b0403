//! `execute_shell`

use std::time::Duration;

use deskgate_api::{IoContext, Preview};
use deskgate_files::Place;
use deskgate_policy::{Effect, Run, Verdict, decide};
use deskgate_sandbox::hosts;
use deskgate_shell::{Job, JobSpec, Shell};

use super::prelude::*;
use crate::{
    confine::{Reach, watch},
    execution::end_checkpoint,
};

const DEFAULT_TIMEOUT: u64 = 600;
const LONGEST_TIMEOUT: u64 = 24 * 3600;
const MOST_NAMED: usize = 20;

/// Run a command in the project and get its exit code and output. If it outlasts wait_seconds, it
/// goes on as a job: follow it with shell_status. Each call gets a fresh shell.
#[cfg_attr(
    unix,
    doc = "The shell is bash. It usually runs in a sandbox that sees only the project and the system, with its \
 own /tmp and home, and no network or secret files. network, outside_paths and unconfined each ask the owner."
)]
#[cfg_attr(
    windows,
    doc = "This is Windows: the shell is PowerShell, or cmd on request. There is no bash and no sandbox."
)]
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExecuteShell {
    command: String,
    /// A folder of the project.
    cwd: Option<String>,
    /// bash, sh, zsh, powershell or cmd, where installed.
    shell: Option<String>,
    /// Then all of its processes are ended. Default 600, at most 86400.
    timeout_seconds: Option<u64>,
    /// Given to the command as it is.
    stdin: Option<String>,
    /// Give it a terminal, for a REPL or prompts. Type with shell_input.
    #[serde(default)]
    tty: bool,
    /// true for package registries, or hosts such as ["registries", "example.com", "example.com:8080"].
    network: Option<Network>,
    /// Files or folders that it may also read and change, the project's secret and protected ones too.
    #[serde(default)]
    outside_paths: Vec<String>,
    /// Leave the sandbox, for what needs the owner's logins: git push, gh, ssh, docker.
    #[serde(default)]
    unconfined: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected true, or a list of hosts")]
#[schemars(inline)]
enum Network {
    Registries(bool),
    Hosts(Vec<String>),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Work {
    pub(super) command: String,
    shell: Shell,
    cwd: String,
    timeout_seconds: u64,
    stdin: Option<String>,
    tty: bool,
    /// `None` is unconfined.
    sandbox: Option<Reach>,
    /// The secret files that git held when it was planned.
    #[serde(default)]
    set_aside: Vec<Effect>,
}

impl ExecuteShell {
    /// A server, which runs until it is ended.
    pub(super) fn lasting(command: String, cwd: String) -> Self {
        let (cwd, timeout_seconds) = (Some(cwd), Some(LONGEST_TIMEOUT));
        // Some dev servers exit when their input ends.
        Self {
            command,
            cwd,
            shell: None,
            timeout_seconds,
            stdin: None,
            tty: cfg!(unix),
            network: None,
            outside_paths: Vec::new(),
            unconfined: false,
        }
    }
}

impl Tool for ExecuteShell {
    const SPEC: Spec = Spec {
        name: "execute_shell",
        title: "Run a command",
        nature: Nature::Runs,
        set: ToolSet::Minimal,
    };
    type Work = Work;

    fn summary(&self) -> String {
        self.command.clone()
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Work> {
        let Self {
            command,
            cwd,
            shell,
            timeout_seconds,
            stdin,
            tty,
            network,
            outside_paths,
            unconfined,
        } = self;
        let shell = Shell::choose(shell.as_deref())?;
        shell.check(&command)?;
        let timeout_seconds = timeout_seconds.unwrap_or(DEFAULT_TIMEOUT);
        if !(1..=LONGEST_TIMEOUT).contains(&timeout_seconds) {
            bail!(InvalidArgument, "timeout_seconds has to be from 1 to {LONGEST_TIMEOUT}.");
        }
        let cwd = planner.working_folder(cwd.as_deref().unwrap_or("."))?;
        let stdin = stdin.filter(|input| !input.is_empty());
        let mut run = Run {
            command: command.clone(),
            shell: shell.to_string(),
            cwd: cwd.clone(),
            has_input: stdin.is_some(),
            sandboxed: !unconfined && planner.confines(),
            steps: Vec::new(),
        };
        // Only a grant needs the command's words.
        if !planner.allows_outright(Effect::Run(run.clone())) {
            run.steps = shell.steps(&command, &planner.root()?.path().join(&cwd));
        }
        let sandboxed = run.sandboxed;
        planner.declare(Effect::Run(run))?;
        let sandbox = sandboxed.then(|| reach(planner, network, &outside_paths)).transpose()?;
        let set_aside = if sandboxed { planner.declare_set_aside()? } else { Vec::new() };
        Ok(Work { command, shell, cwd, timeout_seconds, stdin, tty, sandbox, set_aside })
    }

    fn show(work: &Work, card: &mut Showing<'_>) {
        let Work { command, shell, cwd, stdin, timeout_seconds, .. } = work.clone();
        card.previews.push(Preview::Command {
            command,
            shell: shell.to_string(),
            cwd,
            stdin,
            timeout_seconds,
        });
        card.undo = Some(match card.history(|history, root| history.check_size(root)) {
            Ok(()) => "Undo covers the project's files and git refs, but not build output, dependencies or anything outside.".to_owned(),
            Err(error) => format!("What it changes cannot be undone. {}", error.message),
        });
    }

    fn execute(work: Work, run: &Execution<'_>) -> Result<Outcome> {
        let Work { command, shell, cwd, timeout_seconds, stdin, tty, sandbox, set_aside } = work;
        let (core, root) = (run.core, run.root()?);
        core.actions.reserve_job(run.action)?;
        // The folder may have become a link while the request waited.
        let cwd = Place::Inside(cwd);
        root.folder(&cwd).about("cwd")?;
        let is_new_inside = |path: &std::path::Path| {
            path.starts_with(root.path()) && path.symlink_metadata().is_err()
        };
        if let Some(path) = sandbox.iter().flat_map(|reach| &reach.paths).find(|path| {
            dunce::canonicalize(path).ok().as_ref() != Some(path) && !is_new_inside(path)
        }) {
            let name = path.file_name().unwrap_or_default().display();
            bail!(
                NotFound,
                "{name} in outside_paths does not exist, or has become a link. Name the folder that holds it."
            );
        }
        let project = run.project()?;
        if let Some(reach) = &sandbox {
            let mut held = core.set_aside(&project.id, root);
            held.retain(|now| !set_aside.contains(now));
            if !matches!(decide(run.caller.standing(core.now()), &held), Verdict::Allow(_)) {
                bail!(
                    Stale,
                    "Git may have staged or stashed a secret file since this was asked, so it did not run. Call it again."
                );
            }
            run.action.mark_reach(reach.effects());
        }
        let can_undo = run.history(|history, root| {
            history.begin(root, &run.action.checkpoint_id(), core.origin(run.action))
        })?;
        let start = || {
            // A first baseline can take seconds.
            core.may_run(run.action)?;
            let confine = |reach: &Reach| {
                let guarded = core.begin_watch(project, root, run.action, reach);
                core.confinement(project, root, &guarded, reach, can_undo)
            };
            let confinement = sandbox.as_ref().map(confine).transpose()?;
            let covered = confinement
                .as_ref()
                .zip(sandbox)
                .map(|(confinement, reach)| watch::Covered::new(confinement, reach));
            let job = Job::start(JobSpec {
                shell,
                command,
                cwd: root.absolute(&cwd),
                stdin,
                is_interactive: tty,
                confinement,
                credentials: &[],
                timeout: Duration::from_secs(timeout_seconds),
                mark: core.mark(&run.action.job_id()),
                log: core.job_log(&run.action.job_id()),
            })?;
            if let Some(covered) = covered {
                tokio::spawn(watch::keep(core.clone(), project.id.clone(), job.clone(), covered));
            }
            Ok(Outcome::Job(job))
        };
        start().inspect_err(|_| {
            core.end_watch(run.action, false);
            _ = end_checkpoint(core, run.action, false);
        })
    }
}

fn reach(planner: &mut Planner<'_>, network: Option<Network>, paths: &[String]) -> Result<Reach> {
    let names = match network {
        Some(Network::Hosts(names)) => names,
        Some(Network::Registries(true)) => vec![hosts::REGISTRIES.to_owned()],
        Some(Network::Registries(false)) | None => Vec::new(),
    };
    if names.len().max(paths.len()) > MOST_NAMED {
        bail!(
            TooLarge,
            "network and outside_paths take up to {MOST_NAMED} entries each. Use *.domain, or a folder."
        );
    }
    let hosts = names.iter().map(|name| hosts::normal(name)).collect::<Result<Vec<_>>>()?;
    hosts.iter().try_for_each(|host| planner.declare(Effect::Network { host: host.clone() }))?;
    Ok(Reach {
        hosts,
        paths: paths.iter().map(|path| planner.reaching(path)).collect::<Result<_>>()?,
    })
}
