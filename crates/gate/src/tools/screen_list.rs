//! `screen_list`

use deskgate_api::ScreenRequest;

use super::{prelude::*, seeing::look};

/// List the displays, or the open windows.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ScreenList {
    /// List windows instead, which asks the owner.
    #[serde(default)]
    windows: bool,
}

impl Tool for ScreenList {
    const SPEC: Spec = Spec {
        name: "screen_list",
        title: "List displays",
        nature: Nature::Sees,
        set: ToolSet::Standard,
    };
    type Work = String;

    fn summary(&self) -> String {
        if self.windows { "windows" } else { "displays" }.to_owned()
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Self::Work> {
        Ok(look(
            planner,
            if self.windows { &ScreenRequest::Windows } else { &ScreenRequest::Displays },
        )?
        .text)
    }

    fn show(text: &String, card: &mut Showing<'_>) {
        card.title = Some("See which windows are open".to_owned());
        card.notes.push(text.replace('\n', "; "));
    }

    fn execute(text: Self::Work, _: &Execution<'_>) -> Result<Outcome> {
        Ok(text.into())
    }
}
