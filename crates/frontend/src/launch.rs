//! Starts the browser, and ends it.

use std::{env, path::PathBuf, process::Command, sync::Arc};

use deskgate_api::{IoContext, Result, error};
use deskgate_platform::{JOB_VARIABLE, ProcessTree, Streams, Throwaway, browser_with_pipes};
use deskgate_sandbox::Task;
use parking_lot::Mutex;
use serde_json::json;
use url::Url;

use crate::{
    Page, Viewport,
    events::{Events, text},
    protocol::Connection,
    proxy::{self, Origins},
};

const OPTIONS: &[&str] = &[
    "--headless",
    // Loopback is otherwise exempt from a proxy, and WebRTC and QUIC would go around it.
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    // On Windows, a browser that starts itself again loses its pipes.
    "--do-not-de-elevate",
    "--edge-skip-compat-layer-relaunch",
    "--deny-permission-prompts",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-crash-reporter",
    "--disable-default-apps",
    "--disable-extensions",
    "--disable-sync",
    "--disable-features=Translate,MediaRouter,OptimizationHints,BackForwardCache",
    "--no-default-browser-check",
    "--no-first-run",
    "--password-store=basic",
    "--use-mock-keychain",
    "--mute-audio",
    "--hide-scrollbars",
    "--force-color-profile=srgb",
    "--disable-gpu",
    "--enable-features=CDPScreenshotNewSurface",
];

pub struct Launch {
    /// The browser, with its environment.
    pub program: Command,
    /// Marks its processes as a job's are.
    pub mark: String,
    pub profile: PathBuf,
    /// The first is the page's.
    pub origins: Vec<Url>,
    /// Names the project's sandbox.
    pub store: PathBuf,
    pub viewport: Viewport,
}

/// Ends the browser, even while a call is using it. So does dropping it.
pub struct Closer(Mutex<Option<(ProcessTree, Task, Throwaway)>>);

/// The names and places of browsers that will do.
pub fn browsers() -> Vec<String> {
    let names =
        ["google-chrome", "google-chrome-stable", "chromium", "chromium-browser", "microsoft-edge"]
            .map(str::to_owned);
    let apps = ["Google Chrome", "Microsoft Edge", "Chromium"]
        .map(|name| format!("/Applications/{name}.app/Contents/MacOS/{name}"));
    let folders =
        ["ProgramFiles", "ProgramFiles(x86)", "LocalAppData"].into_iter().flat_map(env::var);
    let programs = folders.flat_map(|folder| {
        [r"Google\Chrome\Application\chrome.exe", r"Microsoft\Edge\Application\msedge.exe"]
            .map(|name| format!(r"{folder}\{name}"))
    });
    names.into_iter().chain(apps).chain(programs).collect()
}

impl Page {
    /// Needs a Tokio runtime.
    pub fn launch(launch: Launch) -> Result<(Self, Closer)> {
        let Launch { program, mark, profile, origins, store, viewport } = launch;
        let origins = Arc::new(Origins::new(origins, store));
        let start = || -> std::io::Result<_> {
            let (profile, (port, proxy)) =
                (Throwaway::create(profile)?, proxy::start(origins.clone())?);
            let (mut launch, streams, _inherited) =
                browser_with_pipes(program.get_program().as_ref())?;
            let command = &mut launch.command;
            command.envs(program.get_envs().filter_map(|(name, value)| Some((name, value?))));
            command
                .env(JOB_VARIABLE, mark)
                .env("XDG_CONFIG_HOME", &profile.path)
                .env("XDG_CACHE_HOME", &profile.path);
            command.args(OPTIONS).arg(format!("--proxy-server=socks5://127.0.0.1:{port}"));
            command.arg(format!("--user-data-dir={}", profile.path.display())).arg("about:blank");
            Ok((streams, Closer(Mutex::new(Some((ProcessTree::spawn(launch)?, proxy, profile))))))
        };
        let (Streams { output, input }, closer) = start().about("The browser")?;
        let connection = Connection::open(
            input.unwrap_or_else(|| Box::new(std::io::sink())),
            output,
            Events::new(origins.clone()),
        );
        let ask = |method, params| connection.send("", method, params).reply();
        let failed = |_| {
            error!(
                Unavailable,
                "The browser did not start. A policy may forbid its debugging, or it is a snap, which cannot reach Deskgate's data. Ask the owner to install another."
            )
        };
        // In a context of its own, cookies and the cache stay in memory.
        let context =
            ask("Target.createBrowserContext", json!({})).map_err(failed)?["browserContextId"]
                .take();
        ask(
            "Browser.setDownloadBehavior",
            json!({"behavior": "deny", "browserContextId": context}),
        )?;
        let target =
            ask("Target.createTarget", json!({"url": "about:blank", "browserContextId": context}))?
                ["targetId"]
                .take();
        let session = ask("Target.attachToTarget", json!({"targetId": target, "flatten": true}))?["sessionId"].take();
        text(&target).clone_into(&mut connection.events.lock().frame);
        ask("Target.setDiscoverTargets", json!({"discover": true}))?;
        Ok((Page::new(connection, text(&session), origins, viewport)?, closer))
    }
}

impl Closer {
    pub fn close(&self) {
        self.0.lock().take();
    }
}
