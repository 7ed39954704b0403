//! `agent_history`

use std::{
    fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
};

use deskgate_api::{shorten, visible_line};
use serde_json::Value;

use super::prelude::*;
use crate::mask::{without_home, without_secrets};

const MOST_LISTED: usize = 30;

/// List this project's Codex sessions, or read the messages of one. The owner has to turn it on.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AgentHistory {
    /// From the list.
    session: Option<String>,
}

impl Tool for AgentHistory {
    const SPEC: Spec = Spec {
        name: "agent_history",
        title: "Read agent transcripts",
        nature: Nature::Reads,
        set: ToolSet::Full,
    };
    type Work = Option<String>;

    fn summary(&self) -> String {
        self.session.clone().unwrap_or_default()
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Self::Work> {
        if !planner.settings().share_agent_history {
            bail!(Refused, "This is off. The owner can turn it on in Settings.");
        }
        Ok(self.session)
    }

    fn execute(wanted: Self::Work, run: &Execution<'_>) -> Result<Outcome> {
        let home = std::env::var_os("CODEX_HOME").map(PathBuf::from);
        let home = home.or_else(|| Some(deskgate_platform::home_dir()?.join(".codex")));
        let (mut files, mut folders) =
            (Vec::new(), Vec::from_iter(home.map(|home| home.join("sessions"))));
        while let Some(entries) = folders.pop().map(fs::read_dir) {
            for entry in entries.into_iter().flatten().flatten() {
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    &mut folders
                } else {
                    &mut files
                }
                .push(entry.path());
            }
        }
        // Their names start with their time.
        files.sort_by(|a, b| b.cmp(a));
        let top = run.root()?.path();
        let mut own = files.iter().filter_map(|file| {
            let about = records(file).next()?["payload"].take();
            Path::new(about["cwd"].as_str()?).starts_with(top).then(|| {
                (
                    file,
                    about["id"].as_str().unwrap_or_default().to_owned(),
                    about["timestamp"].as_str().unwrap_or_default().to_owned(),
                )
            })
        });
        let text = match wanted {
            None => {
                let line = |(file, id, time): (&PathBuf, String, String)| {
                    visible_line(&format!(
                        "{id} {time} {}",
                        shorten(&messages(file).next().unwrap_or_default(), 120)
                    ))
                };
                let mut lines: Vec<_> = own.by_ref().take(MOST_LISTED).map(line).collect();
                lines.extend(own.next().map(|_| "[older sessions are left out]".to_owned()));
                match lines.is_empty() {
                    true => "Codex has no session in this project.".to_owned(),
                    false => lines.join("\n"),
                }
            }
            Some(wanted) => {
                let Some((file, ..)) = own.find(|(_, id, _)| *id == wanted) else {
                    bail!(
                        NotFound,
                        "This project has no such session. Leave session out to list them."
                    )
                };
                let all = messages(file)
                    .map(|message| shorten(&message, 4000).into_owned())
                    .collect::<Vec<_>>()
                    .join("\n\n");
                let start = all.ceil_char_boundary(all.len().saturating_sub(PAGE_BYTES));
                format!(
                    "{}{}",
                    if start > 0 { "[its start is left out]\n" } else { "" },
                    &all[start..]
                )
            }
        };
        let text = text.replace(&*top.join("").to_string_lossy(), "");
        Ok(without_home(&text.replace(&*top.to_string_lossy(), ".")).into())
    }
}

fn records(file: &Path) -> impl Iterator<Item = Value> + use<> {
    let lines = fs::File::open(file)
        .into_iter()
        .flat_map(|file| BufReader::new(file).lines().map_while(Result::ok));
    lines.filter_map(|line| serde_json::from_str(&line).ok())
}

/// What the user and the agent said. The output of its tools, which can hold secrets, is left out.
fn messages(file: &Path) -> impl Iterator<Item = String> + use<> {
    records(file).filter_map(|record| {
        let role = record["payload"]["role"]
            .as_str()
            .filter(|role| matches!(*role, "user" | "assistant"))?;
        let parts = record["payload"]["content"]
            .as_array()?
            .iter()
            .filter_map(|part| part["text"].as_str());
        let text: String = parts.filter(|text| role != "user" || !is_added(text)).collect();
        let lines: Vec<_> = text.lines().map(without_secrets).collect();
        (!text.is_empty()).then(|| format!("[{role}] {}", lines.join("\n")))
    })
}

/// Codex adds the environment, skills and its instructions as messages of the user's.
fn is_added(text: &str) -> bool {
    let tag = text.strip_prefix('<').and_then(|rest| rest.split_once('>'));
    tag.is_some_and(|(name, _)| name.contains('_') || matches!(name, "skill" | "INSTRUCTIONS"))
        || text.starts_with("# AGENTS.md")
}
