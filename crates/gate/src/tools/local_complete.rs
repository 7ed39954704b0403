//! `local_complete`

use super::prelude::*;
use crate::local_model::{Model, PROMPT_BYTES};

/// Have the owner's local model answer a prompt. It is small: use it for simple, private work.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LocalComplete {
    prompt: String,
    system: Option<String>,
    /// Default 512, at most 2048.
    max_tokens: Option<u32>,
    /// Default 0.
    temperature: Option<f64>,
}

impl Tool for LocalComplete {
    const SPEC: Spec = Spec {
        name: "local_complete",
        title: "Ask the local model",
        nature: Nature::Reads,
        set: ToolSet::Full,
    };
    type Work = Self;

    fn summary(&self) -> String {
        format!("{} bytes", self.prompt.len())
    }

    fn plan(self, _: &mut Planner<'_>) -> Result<Self::Work> {
        if !(1..=PROMPT_BYTES).contains(&self.prompt.len())
            || self.system.as_ref().is_some_and(|system| system.len() > PROMPT_BYTES / 4)
        {
            bail!(
                TooLarge,
                "prompt takes 1 byte to 64 KiB, and system 16 KiB. local_summarize takes more."
            );
        }
        Ok(self)
    }

    fn execute(call: Self::Work, run: &Execution<'_>) -> Result<Outcome> {
        let model = Model::new(run)?;
        run.report_progress("the model is writing".to_owned())?;
        let (most, temperature) = (
            call.max_tokens.unwrap_or(512).clamp(1, 2048),
            call.temperature.unwrap_or(0.0).clamp(0.0, 2.0),
        );
        let text = model.complete(
            call.system.as_deref().unwrap_or_default(),
            &call.prompt,
            most,
            temperature,
        )?;
        model.labelled(&serde_json::json!(call).to_string(), &text).map(Outcome::from)
    }
}
