//! `deskgate handoff`

use std::{
    fs,
    io::{self, IsTerminal},
    path::Path,
    process::ExitCode,
    thread,
    time::Duration,
};

use deskgate_api::{AGENTS, Handoff, IoContext, OwnerRequest, Result, bail, error};
use deskgate_platform::DataDir;
use deskgate_server::{Link, ensure_running};
use serde_json::json;

use crate::{
    args::{Agent, HandoffCommand},
    commands::ask,
    show::Output,
};

const LOOK_EVERY: Duration = Duration::from_millis(300);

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
                format!("{}\nThis plan is {}.", now.plan, now.state)
            });
            true
        }
        Some(HandoffCommand::Apply { file }) => return runner.apply(&file, out),
        Some(HandoffCommand::Run(agent)) => {
            let plan = runner.plan()?.ok_or_else(none)?;
            agreed(&agent, &plan)? && runner.give(&agent.agent, &plan, String::new())?
        }
        Some(HandoffCommand::Watch(agent)) => {
            let mut seen = String::new();
            ensure_running(data)?;
            eprintln!("Waiting for a plan.");
            loop {
                if let Some(plan) =
                    runner.plan()?.filter(|plan| plan.state == "waiting" && plan.sha256 != seen)
                {
                    seen.clone_from(&plan.sha256);
                    _ = agreed(&agent, &plan)?
                        && runner
                            .give(&agent.agent, &plan, String::new())
                            .inspect_err(|error| eprintln!("{error}"))
                            .is_ok();
                }
                thread::sleep(LOOK_EVERY);
            }
        }
        Some(HandoffCommand::Loop { agent, check, rounds }) => {
            let (mut plan, mut passes) = (runner.plan()?.ok_or_else(none)?, false);
            let again = format!(
                "After the last attempt, `{check}` still fails. Its output is in .ai-bridge/agent-status.md."
            );
            for round in 0..if agreed(&agent, &plan)? { rounds } else { 0 } {
                for (command, feedback) in
                    [(&agent.agent, if round == 0 { "" } else { &again }), (&check, &again)]
                {
                    passes = runner.give(command, &plan, feedback.to_owned())?;
                    // The plan as the agent left it, but never a new one.
                    plan = runner.plan()?.filter(|now| now.state != "waiting").unwrap_or(plan);
                }
                if passes {
                    break;
                }
            }
            eprintln!("The check {}.", if passes { "passes" } else { "does not pass" });
            passes
        }
    };
    Ok(if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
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

    /// Shows the agent's output, and tells whether it succeeded.
    fn give(&self, agent: &str, plan: &Handoff, feedback: String) -> Result<bool> {
        ensure_running(self.data)?;
        let command = AGENTS
            .iter()
            .find(|(name, _)| *name == agent)
            .map_or(agent, |(_, command)| command)
            .to_owned();
        let id: String = ask(
            self.data,
            OwnerRequest::RunHandoff {
                project: self.project.clone(),
                sha256: plan.sha256.clone(),
                command,
                feedback,
            },
        )?;
        crate::jobs::follow(self.data, &id)?;
        loop {
            match self.plan()? {
                Some(now) if now.state == "running" => thread::sleep(LOOK_EVERY / 10),
                now => return Ok(now.is_some_and(|now| now.state == "completed")),
            }
        }
    }

    fn apply(&self, file: &Path, out: Output) -> Result<ExitCode> {
        let text =
            if file == "-" { io::read_to_string(io::stdin()) } else { fs::read_to_string(file) }
                .about(file.display())?
                .replace("\r\n", "\n");
        if text.trim().is_empty() {
            bail!(InvalidArgument, "The answer is empty, so nothing was changed.");
        }
        let blocks: String = text
            .split("```diff\n")
            .skip(1)
            .map(|rest| {
                format!(
                    "{}\n",
                    rest.split_once("\n```\n")
                        .map_or(rest.trim_end_matches(['`', '\n']), |(block, _)| block)
                )
            })
            .collect();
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
