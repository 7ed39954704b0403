//! Admits a plan whole: its shape, and each step by the policy of a lone call.

mod found;
mod receipt;
mod run;

use std::{
    collections::{HashMap, HashSet},
    path::Path,
    time::SystemTime,
};

use deskgate_api::{Code, Error, Preview, Result, Scope, bail, error, shorten};
use deskgate_policy::Effect;
pub(crate) use receipt::{issue as issue_receipt, verify};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, value::RawValue};

use crate::{
    Nature,
    card::{self, Showing},
    planner::Planner,
    tools,
};

const MOST_STEPS: usize = 64;
const MOST_BYTES: usize = 512 << 20;
/// These need a decision or a wait of their own.
const EXCLUDED: &[&str] =
    &["plan_run", "plan_apply", "changes_undo", "shell_input", "resource_read"];

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Step {
    id: Option<String>,
    tool: String,
    #[serde(default)]
    arguments: Map<String, Value>,
    /// Ids of steps that have to succeed first.
    after: Option<Vec<String>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Plan {
    steps: Vec<Admitted>,
    /// Those of the connection that sent it.
    scopes: Vec<Scope>,
    inputs: String,
    rolls_back: bool,
    /// How the files that it changes stood when it was admitted.
    stamps: Vec<(String, Stamp)>,
}

type Stamp = Option<(u64, SystemTime)>;

fn stamp(path: &Path) -> Stamp {
    let found = path.symlink_metadata().ok().filter(|found| !found.is_dir())?;
    Some((found.len(), found.modified().ok()?))
}

#[derive(Serialize, Deserialize)]
struct Admitted {
    id: String,
    tool: String,
    summary: String,
    /// Each is an earlier step.
    after: Vec<usize>,
    task: Task,
    /// Whether it can start from a file as another such step leaves it.
    #[serde(skip)]
    is_chained: bool,
}

#[derive(Serialize, Deserialize)]
enum Task {
    Planned(Box<RawValue>, Vec<Effect>),
    /// It only reads, and its arguments come from other steps. It runs only if it need not ask.
    Later(Map<String, Value>),
}

pub(crate) fn summary(steps: &[Step]) -> String {
    let named = |step: &Step| {
        let subjects = ["path", "from", "command", "symbol", "query"];
        match subjects.iter().find_map(|name| step.arguments.get(*name)?.as_str()) {
            Some(subject) => {
                format!("{} {}", shorten(&step.tool, 30), crate::mask::masked_start(subject, 80))
            }
            None => shorten(&step.tool, 30).into_owned(),
        }
    };
    steps.iter().take(MOST_STEPS).map(named).collect::<Vec<_>>().join(", ")
}

impl Plan {
    pub fn admit(
        steps: Vec<Step>,
        planner: &mut Planner<'_>,
        only_reads: bool,
        rolls_back: bool,
    ) -> Result<Self> {
        if !(1..=MOST_STEPS).contains(&steps.len()) {
            bail!(InvalidArgument, "A plan has 1 to {MOST_STEPS} steps. Split a longer one.");
        }
        let inputs =
            deskgate_platform::sha256_hex(serde_json::json!([steps, rolls_back]).to_string());
        let mut plan = Self {
            steps: Vec::new(),
            scopes: planner.client().scopes.clone(),
            inputs,
            rolls_back,
            stamps: Vec::new(),
        };
        let (mut writers, mut bytes) = (HashMap::new(), 0);
        for (number, step) in (1..).zip(steps) {
            let id = step.id.clone().unwrap_or_else(|| number.to_string());
            let about = |mut error: Error| {
                if error.code == Code::NotFound && number > 1 {
                    error.message += " If an earlier step makes it, use two calls.";
                }
                Error::new(
                    error.code,
                    format!(
                        "Step {} was not admitted, so nothing ran. {}",
                        shorten(&id, 40),
                        error.message
                    ),
                )
            };
            let mut admitted =
                plan.admit_step(id.clone(), step, planner, only_reads).map_err(about)?;
            if let Task::Planned(work, effects) = &admitted.task {
                bytes += work.get().len();
                if bytes > MOST_BYTES {
                    bail!(
                        TooLarge,
                        "The plan's changes come to over 512 MiB, so nothing ran. Split it."
                    );
                }
                let index = plan.steps.len();
                let written = effects.iter().filter_map(Effect::written);
                let earlier = written.filter_map(|path| writers.insert(path.clone(), index));
                for earlier in earlier.filter(|earlier| *earlier != index) {
                    let other = &plan.steps[earlier];
                    if !(other.is_chained && admitted.is_chained) {
                        bail!(
                            Conflict,
                            "Steps {} and {id} change the same file, so nothing ran. Use two calls.",
                            other.id
                        );
                    }
                    admitted.after.push(earlier);
                }
            }
            plan.steps.push(admitted);
        }
        for (path, index) in &writers {
            let folders =
                Path::new(path).ancestors().filter_map(|folder| writers.get(folder.to_str()?));
            if let Some(other) = folders.into_iter().find(|other| *other != index) {
                let [id, other] = [index, other].map(|index| &plan.steps[*index].id);
                bail!(
                    Conflict,
                    "Step {id} changes a file in a folder that step {other} changes, so nothing ran. Use two calls."
                );
            }
            plan.stamps.push((path.clone(), stamp(&planner.root()?.path().join(path))));
        }
        Ok(plan)
    }

    fn admit_step(
        &self,
        id: String,
        mut step: Step,
        planner: &mut Planner<'_>,
        only_reads: bool,
    ) -> Result<Admitted> {
        let (tool, position) =
            (tools::find(&step.tool)?, |id: &str| self.steps.iter().position(|step| step.id == id));
        let nature = tool.spec.nature;
        if id.len() > 40
            || !id.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
            || position(&id).is_some()
        {
            bail!(InvalidArgument, "An id is one word, and no other step's.");
        } else if !nature.in_project() || EXCLUDED.contains(&tool.spec.name) {
            bail!(InvalidArgument, "{} cannot be a step. Call it by itself.", step.tool);
        } else if tool.spec.set > planner.client().tools {
            bail!(Refused, "{} is not among this client's tools.", step.tool);
        } else if only_reads && !nature.is_read_only() {
            bail!(InvalidArgument, "{} makes changes. Use plan_apply.", step.tool);
        }
        step.arguments
            .retain(|name, value| !value.is_null() && name != "purpose" && name != "wait_seconds");
        let named = step.arguments.values_mut().filter_map(|value| value.get_mut("files_of"));
        named.filter(|id| id.is_u64()).for_each(|number| *number = number.to_string().into());
        let sources: Vec<_> = step.arguments.values().filter_map(source_of).collect();
        let named = step.after.iter().flatten().map(String::as_str).chain(sources.iter().copied());
        let earlier = |id| {
            position(id).ok_or_else(|| {
                error!(InvalidArgument, "{:?} is not the id of a step before it.", shorten(id, 40))
            })
        };
        let mut after = named.map(earlier).collect::<Result<Vec<_>>>()?;
        if step.after.is_none() {
            // Only reads pass each other.
            let reads = |step: &Admitted| {
                tools::find(&step.tool).is_ok_and(|tool| tool.spec.nature.is_read_only())
            };
            after.extend(
                (0..self.steps.len())
                    .filter(|index| !nature.is_read_only() || !reads(&self.steps[*index])),
            );
        }
        if !sources.is_empty() {
            if nature != Nature::Reads {
                bail!(
                    InvalidArgument,
                    "Only a step that reads the project can take another's files."
                );
            }
            let mut sample = step.arguments.clone();
            for (name, value) in sample.iter_mut().filter(|(_, value)| source_of(value).is_some()) {
                *value = if name == "paths" { vec!["file"].into() } else { "file".into() };
            }
            (tool.parse)(&sample.into())?;
            planner.declare(Effect::Use { scope: Scope::Read })?;
            return Ok(Admitted {
                id,
                tool: step.tool,
                summary: String::new(),
                after,
                task: Task::Later(step.arguments),
                is_chained: false,
            });
        }
        let call = (tool.parse)(&step.arguments.into())?;
        let summary = shorten(&call.summary(), 300).into_owned();
        let (mut work, effects) = planner.step(nature, call)?;
        let is_chained = work.chained().map(|set| set.follow(&mut planner.drafts)).is_some();
        let work =
            work.store().map_err(|cause| error!(Internal, "It cannot be stored: {cause}."))?;
        Ok(Admitted {
            id,
            tool: step.tool,
            summary,
            after,
            task: Task::Planned(work, effects),
            is_chained,
        })
    }

    /// For each step that makes changes, the earlier such steps that it does not come after.
    fn passed(&self) -> Vec<Vec<&str>> {
        let changes = |step: &Admitted| {
            tools::find(&step.tool).is_ok_and(|tool| !tool.spec.nature.is_read_only())
        };
        let mut awaited = Vec::<HashSet<usize>>::new();
        let passed = |step: &Admitted| {
            let own: HashSet<_> = step
                .after
                .iter()
                .flat_map(|index| awaited[*index].iter().chain([index]))
                .copied()
                .collect();
            let earlier = (0..awaited.len()).filter(|index| changes(step) && !own.contains(index));
            let ids = earlier
                .map(|index| &self.steps[index])
                .filter(|own| changes(own))
                .map(|own| &*own.id)
                .collect();
            awaited.push(own);
            ids
        };
        self.steps.iter().map(passed).collect()
    }

    pub fn show(&self, card: &mut Showing<'_>) {
        // Each note is said once, with the steps that it holds for.
        let (mut undo, mut notes) = (Vec::new(), Vec::<(String, Vec<&str>)>::new());
        card.notes.clear();
        for (step, passed) in self.steps.iter().zip(self.passed()) {
            let (Task::Planned(work, effects), Ok(tool)) = (&step.task, tools::find(&step.tool))
            else {
                continue;
            };
            let earlier = card.previews.len();
            (tool.revive)(work).into_iter().for_each(|work| work.show(card));
            let is_free =
                effects.iter().any(|effect| matches!(effect, Effect::Run(run) if !run.sandboxed));
            for preview in &mut card.previews[earlier..] {
                if let Preview::Command { shell, .. } = preview {
                    *shell += &format!(
                        " (step {}, {}sandboxed)",
                        step.id,
                        if is_free { "not " } else { "" }
                    );
                }
            }
            let title = card.title.take().map(|title| title + ".");
            let order = (!passed.is_empty()).then(|| {
                format!(
                    "It neither waits for step {} nor needs that to succeed.",
                    passed.join(", step ")
                )
            });
            for note in title
                .into_iter()
                .chain(order)
                .chain(card::notes(effects))
                .chain(card.notes.drain(..))
            {
                match notes.iter_mut().find(|(said, _)| *said == note) {
                    Some((_, steps)) => steps.push(&step.id),
                    None => notes.push((note, vec![&step.id])),
                }
            }
            undo.extend(card.undo.take().filter(|said| !undo.contains(said)));
        }
        card.notes.extend(
            notes
                .into_iter()
                .map(|(note, steps)| format!("Step {}: {note}", steps.join(", step "))),
        );
        undo.extend(
            self.rolls_back.then(|| "If a step fails, its edits are taken back.".to_owned()),
        );
        card.undo = (!undo.is_empty()).then(|| undo.join(" "));
        let name = |alike: &[Admitted]| match (alike[0].tool.replace('_', " "), alike.len()) {
            (name, 1) => name,
            (name, times) => format!("{name} ×{times}"),
        };
        let names: Vec<_> = self.steps.chunk_by(|a, b| a.tool == b.tool).map(name).collect();
        card.title = Some(format!(
            "{}: {}",
            deskgate_api::count(self.steps.len(), "step"),
            shorten(&names.join(", "), 200)
        ));
    }
}

/// The step that `{"files_of": ID}` names.
fn source_of(argument: &Value) -> Option<&str> {
    argument["files_of"].as_str()
}
