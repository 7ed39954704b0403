//! `screenshot_capture`

use deskgate_api::{Preview, ScreenRequest, Screenshot, Seeing, error, shorten, visible_line};

use super::{prelude::*, seeing::look};
use crate::{Attachment, Reply};

/// Take a picture of the owner's screen, which asks them. For a page of the project, use
/// frontend_session_start instead.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ScreenshotCapture {
    /// Default: the primary one.
    display: Option<String>,
    /// [x, y, width, height] within the display.
    region: Option<Vec<u32>>,
    /// One window instead, by its id or a part of its title.
    window: Option<String>,
}

impl Tool for ScreenshotCapture {
    const SPEC: Spec = Spec {
        name: "screenshot_capture",
        title: "Take a screenshot",
        nature: Nature::Sees,
        set: ToolSet::Standard,
    };
    type Work = (Seeing, Option<String>);

    fn summary(&self) -> String {
        self.window.clone().or(self.display.clone()).unwrap_or_else(|| "the screen".to_owned())
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Self::Work> {
        let request =
            match (self.display, self.region.map(<[u32; 4]>::try_from).transpose(), self.window) {
                (name, Ok(region), None) => ScreenRequest::Display { name, region },
                (None, Ok(None), Some(window)) if (1..=500).contains(&window.len()) => {
                    ScreenRequest::Window(window)
                }
                _ => bail!(
                    InvalidArgument,
                    "Give window alone, or display and a region of four numbers."
                ),
            };
        Ok((look(planner, &request)?, planner.purpose.clone()))
    }

    fn show((seen, _): &Self::Work, card: &mut Showing<'_>) {
        card.title =
            Some(format!("See a{}", seen.text.trim_start_matches('A').trim_end_matches('.')));
        card.previews.extend(seen.picture.clone().map(Preview::Picture));
    }

    fn execute((seen, purpose): Self::Work, run: &Execution<'_>) -> Result<Outcome> {
        let picture =
            seen.picture.ok_or_else(|| error!(Internal, "The desktop program gave no picture."))?;
        let bytes = data_encoding::BASE64.decode(picture.base64.as_bytes()).unwrap_or_default();
        let about = Screenshot {
            id: run.action.id.clone(),
            at: run.core.now(),
            client: run.caller.client().name.clone(),
            project: run.project()?.name.clone(),
            what: seen.text.clone(),
            purpose: purpose.map(|purpose| visible_line(&shorten(&purpose, 400))),
        };
        run.core.keep_screenshot(&about, &bytes, picture.is_png)?;
        let attachments =
            vec![Attachment::Picture { media_type: picture.media_type(), bytes: bytes.into() }];
        Ok(Outcome::Reply(Reply { attachments, ..seen.text.into() }))
    }
}
