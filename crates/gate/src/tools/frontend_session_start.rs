//! `frontend_session_start`

use deskgate_frontend::{Viewport, web_address};
use deskgate_policy::Effect;

use super::{
    execute_shell::{self, ExecuteShell},
    prelude::*,
};
use crate::{
    dev_server::{check_page, on_route},
    tool::Planned,
};

const MOST_ORIGINS: usize = 20;

/// Open the project's web UI in a managed browser, and get its id and first snapshot. It uses the
/// dev server that is running, or starts it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FrontendSessionStart {
    /// A path on the dev server. Default /.
    route: Option<String>,
    /// A whole address instead.
    url: Option<String>,
    /// Default 1280x800.
    viewport: Option<Size>,
    /// Device pixels for each CSS pixel, 1 to 3.
    scale: Option<f64>,
    color_scheme: Option<Scheme>,
    /// Other origins that the page may load from, such as an API. Each asks the owner.
    #[serde(default)]
    origins: Vec<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Size {
    pub width: u32,
    pub height: u32,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Scheme {
    Light,
    Dark,
}

#[derive(Serialize, Deserialize)]
pub struct Work {
    start: Start,
    origins: Vec<String>,
    viewport: Viewport,
}

#[derive(Serialize, Deserialize)]
enum Start {
    Running(String),
    /// With the route.
    Command(execute_shell::Work, String),
}

impl Tool for FrontendSessionStart {
    const SPEC: Spec = Spec {
        name: "frontend_session_start",
        title: "Open a page to inspect",
        nature: Nature::Drives,
        set: ToolSet::Standard,
    };
    type Work = Work;

    fn summary(&self) -> String {
        self.url.clone().or(self.route.clone()).unwrap_or_else(|| "/".to_owned())
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Self::Work> {
        let Size { width, height } = self.viewport.unwrap_or(Size { width: 1280, height: 800 });
        let viewport = Viewport::new(
            width,
            height,
            self.scale.unwrap_or(1.0),
            matches!(self.color_scheme, Some(Scheme::Dark)),
        )?;
        if self.origins.len() > MOST_ORIGINS || self.url.is_some() && self.route.is_some() {
            bail!(
                InvalidArgument,
                "Give url or route but not both, and up to {MOST_ORIGINS} origins."
            );
        }
        let (servers, route) = (planner.dev_servers()?, self.route.unwrap_or_default());
        let url = match &self.url {
            Some(url) => Some(web_address(url)?),
            None => servers.running().map(|base| on_route(&base, &route)).transpose()?,
        };
        url.iter().try_for_each(check_page)?;
        let mut origins = Vec::new();
        for url in
            url.iter().cloned().map(Ok).chain(self.origins.iter().map(|origin| web_address(origin)))
        {
            let url = url?;
            let is_own = servers.judge(&url)?;
            planner
                .declare(Effect::Browse { origin: url.origin().ascii_serialization(), is_own })?;
            origins.push(url.origin().ascii_serialization());
        }
        let start = match url {
            Some(url) => Start::Running(url.into()),
            None => {
                let (command, cwd) = planner.dev_command()?;
                Start::Command(Tool::plan(ExecuteShell::lasting(command, cwd), planner)?, route)
            }
        };
        Ok(Work { start, origins, viewport })
    }

    fn show(work: &Work, card: &mut Showing<'_>) {
        card.title = Some(match &work.start {
            Start::Running(url) => format!("Load {url} in a managed browser"),
            Start::Command(command, _) => {
                ExecuteShell::show(command, card);
                "Start the dev server, and load it in a managed browser".to_owned()
            }
        });
    }

    fn execute(
        Work { start, mut origins, viewport }: Self::Work,
        run: &Execution<'_>,
    ) -> Result<Outcome> {
        run.core.sessions.check_room(&run.action.client_id)?;
        let (url, server) = match start {
            Start::Running(url) => (web_address(&url)?, None),
            Start::Command(command, route) => {
                let (base, server) = run.start_dev_server(
                    &command.command.clone(),
                    Box::new(Planned::<ExecuteShell>(command)),
                )?;
                origins.insert(0, base.origin().ascii_serialization());
                (on_route(&base, &route)?, Some(server))
            }
        };
        let started = server
            .as_ref()
            .map(|server| format!(", with the dev server as {}", server.job_id))
            .unwrap_or_default();
        let session = run.open_session(&origins, viewport, server)?;
        let first = session
            .with_page(run, |page| page.go(&url).and_then(|()| page.snapshot(&Default::default())));
        let mut reply = first.inspect_err(|_| run.core.sessions.stop(&session.id))?;
        reply.text.insert_str(0, &format!("{} is open{started}.\n", session.id));
        Ok(Outcome::Reply(reply))
    }
}
