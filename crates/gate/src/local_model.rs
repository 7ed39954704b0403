//! A model on this computer, behind an OpenAI-compatible address. It is sent text and nothing else.

use std::{fs, path::PathBuf, time::Duration};

use deskgate_api::{Result, Settings, bail, error, shorten};
use deskgate_platform::{create_private_dir, sha256_hex};
use parking_lot::Mutex;
use serde_json::{Value, json};
use url::Url;

use crate::{execution::Execution, mask::without_home};

pub(crate) const PROMPT_BYTES: usize = 64 << 10;
const REPLY_BYTES: usize = 256 << 10;
const PATIENCE: Duration = Duration::from_secs(180);
const PROBE_PATIENCE: Duration = Duration::from_secs(3);
/// Added for a model that has spent its tokens on thinking.
const THINKING_TOKENS: u32 = 4096;

pub(crate) struct Model<'a> {
    run: &'a Execution<'a>,
    settings: Settings,
    name: String,
}

pub(crate) fn address(settings: &Settings, route: &str) -> Result<Url> {
    if settings.model_url.is_empty() {
        bail!(Unavailable, "No local model is set up. The owner can name one in Settings.");
    }
    let url = Url::parse(&format!("{}/{route}", settings.model_url.trim_end_matches('/')));
    let url = url.map_err(|_| {
        error!(InvalidArgument, "That is not an address such as http://127.0.0.1:11434/v1.")
    })?;
    deskgate_web::check_loopback(&url).map(|()| url)
}

fn ask(settings: &Settings, route: &str, body: Option<&str>, limit: Duration) -> Result<Value> {
    let failed = |cause: &str| {
        error!(
            Unavailable,
            "The local model failed. {} Ask the owner to check it.",
            shorten(cause, 300)
        )
    };
    let fetched = deskgate_web::ask_loopback(&address(settings, route)?, body, limit)
        .map_err(|error| failed(&error.message))?;
    let (status, bytes) =
        (fetched.status(), fetched.bytes(REPLY_BYTES).map_err(|error| failed(&error.message))?);
    let reply = serde_json::from_slice::<Value>(&bytes).ok();
    let cause = match (status, reply) {
        (200, Some(reply)) => return Ok(reply),
        (200, None) => "Its answer is not one JSON object.".to_owned(),
        (_, reply) => {
            let error = &reply.unwrap_or_default()["error"];
            let unexplained = if status == 404 { "model_url usually ends in /v1." } else { "" };
            let said = error["message"].as_str().or(error.as_str()).unwrap_or(unexplained);
            format!("It answered with status {status}. {}", without_home(said))
        }
    };
    Err(failed(&cause))
}

/// What follows the model's thoughts, and whether the limit on tokens has cut it off.
fn answer_in(reply: &Value) -> (&str, bool) {
    let choice = &reply["choices"][0];
    let text = choice["message"]["content"].as_str().unwrap_or_default().trim();
    let text = match text.strip_prefix("<think>") {
        Some(thoughts) => thoughts.split_once("</think>").map_or_default(|(_, rest)| rest.trim()),
        None => text,
    };
    (text, choice["finish_reason"] == "length")
}

impl<'a> Model<'a> {
    pub fn new(run: &'a Execution<'a>) -> Result<Self> {
        let settings = run.core.config().settings.clone();
        Ok(Self {
            name: if settings.model_name.is_empty() {
                Self::probe(&settings)?
            } else {
                settings.model_name.clone()
            },
            settings,
            run,
        })
    }

    /// Gives the name of the model that would answer.
    pub fn probe(settings: &Settings) -> Result<String> {
        let listed = ask(settings, "models", None, PROBE_PATIENCE)?;
        let all = listed["data"].as_array().into_iter().flatten();
        let mut names = all.filter_map(|model| model["id"].as_str());
        let chosen = &settings.model_name;
        if chosen.is_empty() {
            let first = names.find(|name| !name.to_lowercase().contains("embed"));
            let none = || error!(Unavailable, "The local server has no model loaded that writes.");
            return first.map(str::to_owned).ok_or_else(none);
        }
        // Some servers answer to any name.
        if !names.any(|name| name.trim_suffix(":latest") == chosen.trim_suffix(":latest")) {
            let messages = [json!({"role": "user", "content": "Hi"})];
            let body = json!({"model": chosen, "messages": messages, "max_tokens": 1});
            ask(settings, "chat/completions", Some(&body.to_string()), PROBE_PATIENCE)?;
        }
        Ok(chosen.clone())
    }

    /// An answer at temperature 0 is kept, by all that it depends on.
    pub fn complete(
        &self,
        system: &str,
        prompt: &str,
        max_tokens: u32,
        temperature: f64,
    ) -> Result<String> {
        /// Some servers take one request at a time.
        static TURN: Mutex<()> = Mutex::new(());
        let system = (!system.is_empty()).then(|| json!({"role": "system", "content": system}));
        let messages: Vec<_> =
            system.into_iter().chain([json!({"role": "user", "content": prompt})]).collect();
        let body = |max_tokens: u32| {
            json!({"model": self.name, "messages": messages, "max_tokens": max_tokens, "temperature": temperature, "stream": false}).to_string()
        };
        let (kept, _turn) = (
            self.cache()?.join(sha256_hex(format!(
                "{} {}",
                self.settings.model_url,
                body(max_tokens)
            ))),
            TURN.lock(),
        );
        if let Some(known) =
            fs::read(&kept).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok())
        {
            return Ok(known);
        }
        let ask_for = |tokens: u32| {
            self.run.core.caller(self.run.action)?;
            self.run.core.may_go_on(self.run.action)?;
            ask(&self.settings, "chat/completions", Some(&body(tokens)), PATIENCE)
        };
        let mut reply = ask_for(max_tokens)?;
        if answer_in(&reply) == ("", true) {
            reply = ask_for(max_tokens + THINKING_TOKENS)?;
        }
        let (text, is_cut) = match answer_in(&reply) {
            ("", true) => bail!(
                Unavailable,
                "The local model thought for over {THINKING_TOKENS} tokens, and did not answer. Ask something simpler."
            ),
            ("", false) => {
                bail!(Unavailable, "The local model gave no text. Ask the owner to check it.")
            }
            answer => answer,
        };
        let text = format!("{text}{}", if is_cut { " [the model was cut off here]" } else { "" });
        if temperature == 0.0
            && kept.parent().is_some_and(|folder| create_private_dir(folder).is_ok())
        {
            _ = fs::write(kept, json!(text).to_string());
        }
        Ok(text)
    }

    /// Says whose words these are, and adds the receipt.
    pub fn labelled(&self, inputs: &str, text: &str) -> Result<String> {
        let name = self.name.rsplit(['/', '\\']).next().unwrap_or_default();
        let text = format!(
            "Written by the local model {}, and not checked:\n{}",
            shorten(name, 80),
            shorten(text, deskgate_api::limits::PAGE_BYTES)
        );
        Ok(format!(
            "{text}\n[receipt {}]",
            crate::plan::issue_receipt(self.run, &sha256_hex(inputs), &text)?
        ))
    }

    /// Beside the project's indexes, so that it goes when they do.
    fn cache(&self) -> Result<PathBuf> {
        Ok(self.run.core.workspaces.indexes.join(&self.run.project()?.id).join("answers"))
    }
}
