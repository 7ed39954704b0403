//! A model on this computer, behind an OpenAI-compatible address. It is sent text and nothing else.

use std::{fs, path::PathBuf, time::Duration};

use deskgate_api::{Result, Settings, bail, error, shorten};
use deskgate_platform::{create_private_dir, sha256_hex};
use parking_lot::Mutex;
use serde_json::{Value, json};
use url::Url;

use crate::execution::Execution;

pub(crate) const PROMPT_BYTES: usize = 64 << 10;
const REPLY_BYTES: usize = 256 << 10;
const PATIENCE: Duration = Duration::from_secs(180);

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
    match serde_json::from_slice::<Value>(&bytes) {
        Ok(reply) if status == 200 => Ok(reply),
        reply => Err(failed(&format!(
            "It answered with status {status}. {}",
            reply.unwrap_or_default()["error"]["message"].as_str().unwrap_or_default()
        ))),
    }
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
        let listed = ask(settings, "models", None, Duration::from_secs(3))?;
        let first = listed["data"][0]["id"]
            .as_str()
            .ok_or_else(|| error!(Unavailable, "The local server has no model loaded."))?;
        Ok(if settings.model_name.is_empty() {
            first.to_owned()
        } else {
            settings.model_name.clone()
        })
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
        let body = json!({"model": self.name, "messages": messages, "max_tokens": max_tokens, "temperature": temperature, "stream": false}).to_string();
        let (kept, _turn) = (
            self.cache()?.join(sha256_hex(format!("{} {body}", self.settings.model_url))),
            TURN.lock(),
        );
        if let Some(known) =
            fs::read(&kept).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok())
        {
            return Ok(known);
        }
        self.run.core.caller(self.run.action)?;
        self.run.core.may_go_on(self.run.action)?;
        let reply = ask(&self.settings, "chat/completions", Some(&body), PATIENCE)?;
        let text = reply["choices"][0]["message"]["content"]
            .as_str()
            .map(str::trim)
            .filter(|text| !text.is_empty());
        let text = text.ok_or_else(|| {
            error!(Unavailable, "The local model gave no text. Ask the owner to check it.")
        })?;
        let is_cut = reply["choices"][0]["finish_reason"] == "length";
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
