//! `deskgate handoff`

use std::{
    fs,
    io::{self, IsTerminal},
    path::Path,
    process::ExitCode,
    thread,
    time::Duration,
};

use deskgate_api::{
    AGENTS, Assignment, Handoff, IoContext, OwnerRequest, PlanState, Result, bail, error,
};
use deskgate_platform::DataDir;
use deskgate_server::{Link, ensure_running};
use parking_lot::Mutex;
use serde_json::json;

use crate::{
    args::{Agent, HandoffCommand},
    commands::ask,
    show::Output,
};

const LOOK_EVERY: Duration = Duration::from_millis(300);

/// The job that Ctrl-C stops.
static FOLLOWED: Mutex<Option<String>> = Mutex::new(None);

struct Runner<'a> {
    data: &'a DataDir,
    project: String,
}

pub fn run(
    data: &DataDir,
    project: Option<String>,
    command: Option<HandoffCommand>,
    out: Output,
) -> Result<ExitCode> {
    let runner = Runner { data, project: crate::code::chosen(&mut Link::open(data)?, project)? };
    let none = || error!(NotFound, "There is no plan. A client saves one with handoff_write.");
    let succeeded = match command {
        None => {
            out.report(&runner.plan()?.ok_or_else(none)?, |now| {
                format!("{}\nThis plan is {}. {}", now.plan, now.state, now.cause).trim_end().into()
            });
            true
        }
        Some(HandoffCommand::Apply { file }) => return runner.apply(&file, out),
        Some(HandoffCommand::Run(agent)) => {
            let plan = runner.plan()?.ok_or_else(none)?;
            agreed(&agent, &plan)?
                && runner.give(assignment(&agent, &plan))? == PlanState::Completed
        }
        Some(HandoffCommand::Watch(agent)) => {
            let mut seen = String::new();
            ensure_running(data)?;
            eprintln!("Waiting for a plan.");
            loop {
                match runner.plan()?.filter(|plan| plan.state == PlanState::Waiting) {
                    Some(plan) if plan.sha256 == seen => {}
                    Some(plan) => {
                        seen.clone_from(&plan.sha256);
                        if agreed(&agent, &plan)? {
                            match runner.give(assignment(&agent, &plan)) {
                                // Its result could not be written, and it must not run again.
                                Ok(PlanState::Waiting) => {}
                                Ok(_) => seen.clear(),
                                Err(error) => eprintln!("{error}"),
                            }
                        }
                    }
                    None => seen.clear(),
                }
                thread::sleep(LOOK_EVERY);
            }
        }
        Some(HandoffCommand::Loop { agent, check, rounds }) => {
            let plan = runner.plan()?.ok_or_else(none)?;
            let assignment = Assignment { check: Some(check), rounds, ..assignment(&agent, &plan) };
            let passes = agreed(&agent, &plan)? && runner.give(assignment)? == PlanState::Completed;
            if passes {
                eprintln!("The check passes.");
            }
            passes
        }
    };
    Ok(if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn assignment(agent: &Agent, plan: &Handoff) -> Assignment {
    let known = AGENTS.iter().find(|(name, _)| *name == agent.agent);
    let command = known.map_or(&*agent.agent, |(_, command)| command).to_owned();
    Assignment { sha256: plan.sha256.clone(), command, ..Assignment::default() }
}

fn agreed(agent: &Agent, plan: &Handoff) -> Result<bool> {
    if agent.yes {
        return Ok(true);
    } else if !io::stdin().is_terminal() {
        bail!(
            InvalidArgument,
            "There is no terminal to ask on. Read the plan with `deskgate handoff`, and pass --yes."
        );
    }
    plan.plan.lines().for_each(|line| eprintln!("  │ {line}"));
    eprint!(
        "A client wrote this plan. Give it to {}, with all of your access? [y/N] ",
        agent.agent
    );
    Ok(io::stdin()
        .lines()
        .next()
        .is_some_and(|line| line.is_ok_and(|line| line.trim().eq_ignore_ascii_case("y"))))
}

impl Runner<'_> {
    fn plan(&self) -> Result<Option<Handoff>> {
        ask(self.data, OwnerRequest::Handoff { project: self.project.clone() })
    }

    /// Shows the output of the agent and the check, and gives the plan's state in the end.
    fn give(&self, assignment: Assignment) -> Result<PlanState> {
        ensure_running(self.data)?;
        let request = OwnerRequest::RunHandoff { project: self.project.clone(), assignment };
        ask::<()>(self.data, request)?;
        stop_on_interrupt(self.data);
        let mut shown = 0;
        let ended = loop {
            let Some(now) = self.plan()? else { bail!(NotFound, "The plan has been removed.") };
            if let Some(job) = now.jobs.get(shown) {
                *FOLLOWED.lock() = Some(job.clone());
                let followed = crate::jobs::follow(self.data, job);
                // A server that has stopped shows in the plan's state.
                followed
                    .or_else(|error| Link::to_server(self.data).map_or(Ok(()), |_| Err(error)))?;
                shown += 1;
            } else if now.state == PlanState::Running {
                thread::sleep(LOOK_EVERY / 10);
            } else {
                break now;
            }
        };
        FOLLOWED.lock().take();
        if !ended.cause.is_empty() {
            eprintln!("{}", ended.cause);
        }
        Ok(ended.state)
    }

    fn apply(&self, file: &Path, out: Output) -> Result<ExitCode> {
        let text =
            if file == "-" { io::read_to_string(io::stdin()) } else { fs::read_to_string(file) }
                .about(file.display())?
                .replace("\r\n", "\n");
        if text.trim().is_empty() {
            bail!(InvalidArgument, "The answer is empty, so nothing was changed.");
        }
        let blocks = diff_blocks(&text);
        let is_patch = |text: &&str| {
            text.contains("*** Begin Patch") || text.contains("\n+++ ") && text.contains("\n@@")
        };
        let (tool, name, value) = match [&*blocks, &*text].into_iter().find(is_patch) {
            Some(patch) => ("file_patch", "patch", patch),
            None => ("handoff_write", "plan", &*text),
        };
        let arguments = json!({"project": self.project, name: value, "purpose": "Brought back from a chat", "wait_seconds": 0});
        crate::call::run(self.data, tool, &arguments.to_string(), out)
    }
}

/// The agent is the server's child, so Ctrl-C would not reach it.
fn stop_on_interrupt(data: &DataDir) {
    let data = data.clone();
    // A second call finds the handler in place.
    _ = ctrlc::set_handler(move || {
        if let Some(id) = FOLLOWED.lock().take() {
            match ask::<()>(&data, OwnerRequest::StopJob { id }) {
                Ok(()) => eprintln!("\nThe agent was stopped."),
                Err(error) => eprintln!("\n{error}"),
            }
        }
        std::process::exit(130)
    });
}

/// The content of the `diff` blocks. A Markdown parser would end one at a fence in a line of context.
fn diff_blocks(text: &str) -> String {
    let (mut lines, mut found) = (text.lines(), String::new());
    while let Some(line) = lines.next() {
        let opening = ["diff", "patch"].iter().find_map(|name| line.trim_end().strip_suffix(name));
        let Some(fence) = opening.filter(|fence| fence.trim_start().starts_with("```")) else {
            continue;
        };
        let indent = &fence[..fence.len() - fence.trim_start().len()];
        let block = lines.by_ref().take_while(|line| line.trim_end() != fence);
        found.extend(block.flat_map(|line| [line.trim_prefix(indent), "\n"]));
    }
    found
}

#[test]
fn a_block_ends_at_its_own_fence() {
    assert_eq!(diff_blocks("a\n````diff\n ```\n```\n+b\n````\n- c\n"), " ```\n```\n+b\n");
    assert_eq!(diff_blocks("1. a\n   ```diff\n    ```\n\n   -b\n   ```\n"), " ```\n\n-b\n");
}
