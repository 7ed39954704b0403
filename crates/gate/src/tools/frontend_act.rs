//! `frontend_act`

use deskgate_api::error;
use deskgate_frontend::{Act, Pointer};
use deskgate_policy::Effect;

use super::{frontend_session_start::Size, prelude::*};
use crate::dev_server::check_page;

/// Act on the page, and get what changed once it settles. Password fields are refused.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FrontendAct {
    /// From frontend_session_start.
    id: String,
    action: Action,
    /// Optional for press and scroll. Scroll with no value brings it into view.
    element: Option<String>,
    /// With y, a point to click or hover instead.
    x: Option<f64>,
    y: Option<f64>,
    /// The text to fill, the option to select, a key such as Enter or Control+a, pixels to scroll
    /// down, or a route to navigate to.
    value: Option<String>,
    /// For resize.
    viewport: Option<Size>,
    /// Say yes to a confirm dialog, or answer a prompt with value.
    #[serde(default)]
    accept: bool,
    /// Default: only for resize, dark and light.
    picture: Option<bool>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Click,
    Hover,
    Focus,
    Fill,
    Press,
    Select,
    Scroll,
    Resize,
    Dark,
    Light,
    Navigate,
    Reload,
}

impl Action {
    /// Whether it changes only how the page is drawn, which no list of elements shows.
    fn restyles(&self) -> bool {
        matches!(self, Self::Resize | Self::Dark | Self::Light)
    }
}

impl Tool for FrontendAct {
    const SPEC: Spec = Spec {
        name: "frontend_act",
        title: "Use the page",
        nature: Nature::Drives,
        set: ToolSet::Standard,
    };
    type Work = Self;

    fn summary(&self) -> String {
        format!("{} {:?} {}", self.id, self.action, self.element.as_deref().unwrap_or_default())
            .to_lowercase()
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Self::Work> {
        let only_looks = self.action.restyles()
            || matches!(
                self.action,
                Action::Hover | Action::Scroll | Action::Navigate | Action::Reload
            );
        if !only_looks {
            planner.declare(Effect::Interact)?;
        }
        Ok(self)
    }

    fn execute(call: Self::Work, run: &Execution<'_>) -> Result<Outcome> {
        let Self { id, action, element, x, y, value, viewport, accept, picture } = call;
        let picture = picture.unwrap_or(action.restyles());
        let needs = |what| error!(InvalidArgument, "That action needs {what}.");
        let (target, given) = (
            || element.clone().ok_or_else(|| needs("element")),
            || value.clone().ok_or_else(|| needs("value")),
        );
        let reply = run.session(&id)?.with_page(run, |page| {
            let act = match action {
                Action::Click => Act::Click(Pointer::new(element.clone(), x, y)?),
                Action::Hover => Act::Hover(Pointer::new(element.clone(), x, y)?),
                Action::Focus => Act::Focus(target()?),
                Action::Fill => Act::Fill(target()?, given()?),
                Action::Select => Act::Select(target()?, given()?),
                Action::Press => Act::Press(element.clone(), given()?),
                Action::Scroll => Act::Scroll(
                    element.clone(),
                    value
                        .as_deref()
                        .map(str::parse)
                        .transpose()
                        .map_err(|_| needs("a whole number as value"))?,
                ),
                Action::Resize => viewport
                    .map(|size| Act::Resize(size.width, size.height))
                    .ok_or_else(|| needs("viewport"))?,
                Action::Dark => Act::ColorScheme { is_dark: true },
                Action::Light => Act::ColorScheme { is_dark: false },
                Action::Navigate | Action::Reload => {
                    let route =
                        if let Action::Reload = action { page.address()?.into() } else { given()? };
                    let url = page.address_of(&route)?;
                    check_page(&url).map(|()| Act::Navigate(url))?
                }
            };
            page.act(&act, accept.then(|| value.clone().unwrap_or_default()), picture)
        });
        reply.map(Outcome::Reply)
    }
}
