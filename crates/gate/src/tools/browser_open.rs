//! `browser_open`

use deskgate_api::error;
use deskgate_frontend::web_address;
use deskgate_policy::Effect;

use super::prelude::*;

/// Open an address in the owner's own browser, for them to see. It asks each time.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BrowserOpen {
    /// http or https.
    url: String,
    browser: Option<Browser>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Browser {
    Default,
    Firefox,
}

impl Tool for BrowserOpen {
    const SPEC: Spec = Spec {
        name: "browser_open",
        title: "Open a page for the owner",
        nature: Nature::Opens,
        set: ToolSet::Standard,
    };
    type Work = Self;

    fn summary(&self) -> String {
        self.url.clone()
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Self::Work> {
        let url = web_address(&self.url)?.into();
        planner.declare(Effect::Open)?;
        Ok(Self { url, ..self })
    }

    fn show(call: &Self, card: &mut Showing<'_>) {
        card.title = Some(format!("Open {}", call.url));
    }

    fn execute(call: Self::Work, _: &Execution<'_>) -> Result<Outcome> {
        let opened = match call.browser {
            _ if !deskgate_platform::has_display() => bail!(
                Unavailable,
                "Deskgate runs with no display here. Give the owner the address instead."
            ),
            None | Some(Browser::Default) => open::that_detached(&call.url),
            Some(Browser::Firefox) => open::with_detached(&call.url, "firefox"),
        };
        opened.map_err(|cause| {
            error!(
                Unavailable,
                "That browser did not start: {cause}. Give the owner the address instead."
            )
        })?;
        Ok(format!("Asked the owner's browser to open {}", call.url).into())
    }
}
