//! `local_summarize`

use deskgate_api::{error, shorten, visible_line};
use deskgate_files::{Place, guard, text};
use deskgate_index::Filter;
use deskgate_platform::sha256_hex;

use super::prelude::*;
use crate::{local_model::Model, overview::file_names};

const MOST_FILES: usize = 100;
const MOST_BYTES: usize = 4 << 20;

/// Have the owner's local model summarise text, a document, or each file that fits a glob.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LocalSummarize {
    text: Option<String>,
    /// A text, PDF or Office file.
    path: Option<String>,
    /// Such as docs/*.md. Up to 100 files.
    glob: Option<String>,
    #[serde(default, rename = "type")]
    kind: Kind,
    #[serde(default)]
    format: Format,
    #[serde(default)]
    length: Length,
    /// speed reads larger parts at a time, and capability smaller ones.
    #[serde(default)]
    preference: Preference,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Kind {
    #[default]
    KeyPoints,
    Tldr,
    Teaser,
    Headline,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Format {
    #[default]
    Markdown,
    PlainText,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Length {
    #[default]
    Short,
    Medium,
    Long,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Preference {
    #[default]
    Auto,
    Speed,
    Capability,
}

impl Tool for LocalSummarize {
    const SPEC: Spec = Spec {
        name: "local_summarize",
        title: "Summarise with the local model",
        nature: Nature::Reads,
        set: ToolSet::Full,
    };
    type Work = Self;

    fn summary(&self) -> String {
        self.path.clone().or(self.glob.clone()).unwrap_or_else(|| "a text".to_owned())
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Self::Work> {
        if [&self.text, &self.path, &self.glob].iter().filter(|given| given.is_some()).count() != 1
        {
            bail!(InvalidArgument, "Give one of text, path and glob.");
        }
        let path = self.path.map(|path| planner.inside(&path)).transpose()?;
        // What the model has read is kept on the disk in its words.
        if path.as_deref().is_some_and(guard::is_secret) {
            bail!(Refused, "A secret file is not summarised. Ask for it with file_read.");
        }
        Ok(Self { path, ..self })
    }

    fn execute(call: Self::Work, run: &Execution<'_>) -> Result<Outcome> {
        let (model, documents) = (Model::new(run)?, call.documents(run)?);
        let (mut parts, mut inputs) = (Vec::new(), call.instruction());
        for (index, (name, text)) in documents.iter().enumerate() {
            let progress = |done: usize, all: usize| {
                run.report_progress(format!(
                    "file {} of {}, part {} of {all}",
                    index + 1,
                    documents.len(),
                    done + 1
                ))
            };
            let (summary, ranges) = call.summarise(&model, text, &progress)?;
            let split = if ranges.len() > 1 {
                format!(
                    ", in {} that end at bytes {}",
                    count(ranges.len(), "part"),
                    shorten(&ranges.join(", "), 200)
                )
            } else {
                String::new()
            };
            let part =
                format!("## {} ({} bytes{split})\n{summary}", visible_line(name), text.len());
            if index > 0
                && parts.iter().map(|part: &String| part.len() + 1).sum::<usize>()
                    + part.len()
                    + 400
                    > deskgate_api::limits::PAGE_BYTES
            {
                parts.push(format!(
                    "[no room for {}, from {} on: narrow the glob]",
                    count(documents.len() - index, "more file"),
                    shorten(&visible_line(name), 200)
                ));
                break;
            }
            parts.push(part);
            inputs += &sha256_hex(text);
        }
        model.labelled(&inputs, &parts.join("\n")).map(Outcome::from)
    }
}

impl LocalSummarize {
    /// Each name with its text.
    fn documents(&self, run: &Execution<'_>) -> Result<Vec<(String, String)>> {
        let (root, mut filter) = (run.root()?, Filter::new(self.glob.as_deref(), "")?);
        let entries = run.core.workspaces.get(&run.project()?.id).files.lock().listing(root, "");
        let fitting = file_names(&entries)
            .into_iter()
            .filter(|path| self.glob.is_some() && filter.admits(path));
        let mut all = Vec::from_iter(self.text.clone().map(|text| ("The text".to_owned(), text)));
        for path in fitting.chain(self.path.as_deref()) {
            let at = root
                .locate(path)
                .ok()
                .filter(|at| matches!(at.place, Place::Inside(_)) && !at.is_secret());
            let Some(bytes) = at.map(|at| root.read(&at)).transpose()? else { continue };
            let text = deskgate_documents::text(path, &bytes)
                .transpose()
                .map_err(|cause| {
                    error!(Encoding, "{}: {} Leave it out.", visible_line(path), cause.message)
                })?
                .or_else(|| Some(text::decode(&bytes)?.into_lines().into_owned()));
            all.extend(text.map(|text| (path.to_owned(), text)));
            if all.len() > MOST_FILES
                || all.iter().map(|(_, text)| text.len()).sum::<usize>() > MOST_BYTES
            {
                break;
            }
        }
        if all.len() > MOST_FILES
            || all.iter().map(|(_, text)| text.len()).sum::<usize>() > MOST_BYTES
        {
            bail!(TooLarge, "That is over {MOST_FILES} files or 4 MiB of text. Ask for less.");
        }
        all.retain(|(_, text)| !text.trim().is_empty());
        Some(all)
            .filter(|all| !all.is_empty())
            .ok_or_else(|| error!(NotFound, "There is no text to summarise there."))
    }

    fn instruction(&self) -> String {
        let length = self.length as usize;
        let prose = ["one sentence", "a short paragraph", "a paragraph"][length];
        let what = match self.kind {
            Kind::KeyPoints => format!("its {} key points, as a list", [3, 5, 7][length]),
            Kind::Tldr => format!("a summary of it in {prose}"),
            Kind::Teaser => format!("a teaser for it in {prose}"),
            Kind::Headline => {
                format!("one headline for it of at most {} words", [12, 17, 22][length])
            }
        };
        format!(
            "Read the user's text and write {what}, in {}. Write nothing else.",
            ["Markdown", "plain text"][self.format as usize]
        )
    }

    /// Also gives the end of each part that the text was split into.
    fn summarise(
        &self,
        model: &Model<'_>,
        text: &str,
        progress: &dyn Fn(usize, usize) -> Result<()>,
    ) -> Result<(String, Vec<String>)> {
        let most = [6000, 12_000, 3000][self.preference as usize];
        let (mut text, mut ends) = (text.to_owned(), Vec::new());
        while text.len() > most {
            let parts = split(&text, most);
            if ends.is_empty() {
                ends.extend(parts.iter().scan(0, |end, part| {
                    *end += part.len();
                    Some(end.to_string())
                }));
            }
            let note = |(index, part): (usize, &&str)| {
                progress(index, parts.len())?;
                // The notes have to be much shorter than their part, or this would not end.
                model
                    .complete(
                        "Note the main facts of the user's text in a few lines.",
                        part,
                        160,
                        0.0,
                    )
                    .map(|note| shorten(&note, most / 5).into_owned())
            };
            text = parts.iter().enumerate().map(note).collect::<Result<Vec<_>>>()?.join("\n");
        }
        progress(0, 1)?;
        Ok((model.complete(&self.instruction(), &text, 400, 0.0)?, ends))
    }
}

/// Parts that make up the text exactly, each ending with a line where one is near.
fn split(mut text: &str, most: usize) -> Vec<&str> {
    let mut parts = Vec::new();
    while !text.is_empty() {
        let end = text.floor_char_boundary(most);
        let line_end = text[..end].rfind('\n').filter(|at| end < text.len() && *at > most / 2);
        let part;
        (part, text) = text.split_at(line_end.map_or(end, |at| at + 1));
        parts.push(part);
    }
    parts
}
