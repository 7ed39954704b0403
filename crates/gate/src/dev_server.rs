//! Finds a project's dev server, or starts it as a job.

use std::{
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use deskgate_api::{Project, Result, bail, error};
use deskgate_files::{Root, guard};
use deskgate_frontend::{is_loopback, web_address};
use deskgate_platform::{Listener, lineage, listeners};
use deskgate_shell::Job;
use serde_json::Value;
use url::Url;

use crate::{
    Nature,
    action::State,
    core::Core,
    execution::Execution,
    overview::{checks::package_manager, file_names, read},
    tool::Work,
};

const START_UP: Duration = Duration::from_secs(35);
/// A job that has named no address by then is taken at the first port that it opened.
const SILENT: Duration = Duration::from_secs(3);
/// Node's debugger runs any code that it is sent.
const INSPECTOR: std::ops::RangeInclusive<u16> = 9229..=9239;

/// The loopback ports as they stand for one project.
pub(crate) struct DevServers {
    /// Those of its jobs and of the scripts in its folder.
    own: Vec<u16>,
    /// What the owner has said, and whether anything answers there.
    named: Option<(Url, bool)>,
    /// Deskgate's.
    closed: Vec<u16>,
}

/// A dev server that was started for a browser. It ends with the last that uses it.
pub(crate) struct Started {
    pub job_id: String,
    job: Arc<Job>,
    /// Names the sandbox, with the port once that is known.
    store: std::path::PathBuf,
    port: Option<u16>,
}

impl Core {
    pub fn dev_servers(&self, project: &Project) -> DevServers {
        let (inside, settings) = (
            deskgate_sandbox::job_ports(&self.sandbox_store(&project.id)),
            &self.config().settings,
        );
        let actions = self.actions.all();
        let marks: Vec<_> = actions
            .iter()
            .filter(|action| {
                action.project_id.as_ref() == Some(&project.id) && action.live_job().is_some()
            })
            .map(|action| self.mark(&action.job_id()))
            .collect();
        let is_projects = |listener: &&Listener| {
            let is_of_job = || {
                !marks.is_empty()
                    && lineage(listener.pid)
                        .into_iter()
                        .filter_map(|process| process.mark)
                        .any(|mark| marks.contains(&mark))
            };
            let is_package = |script: &std::path::PathBuf| {
                script.starts_with(&project.path)
                    && script.iter().any(|name| name == "node_modules")
            };
            listener.script.as_ref().is_some_and(is_package) || is_of_job()
        };
        let (deskgates, others): (Vec<_>, Vec<_>) =
            listeners().into_iter().partition(|listener| listener.pid == std::process::id());
        let mut own: Vec<_> = inside
            .iter()
            .copied()
            .chain(others.iter().filter(is_projects).map(|listener| listener.port))
            .collect();
        own.retain(|port| !INSPECTOR.contains(port));
        own.sort_unstable();
        let closed =
            deskgates.iter().map(|listener| listener.port).filter(|port| !inside.contains(port));
        let is_up = |url: &Url| {
            !is_loopback(url)
                || url.port_or_known_default().is_some_and(|port| {
                    inside.contains(&port)
                        || std::net::TcpStream::connect(("localhost", port)).is_ok()
                })
        };
        let named = web_address(&project.dev_url).ok().map(|url| (url.clone(), is_up(&url)));
        DevServers {
            own,
            named,
            closed: closed.chain(settings.port).chain(settings.tunnel_port).collect(),
        }
    }

    /// The command and its folder.
    pub fn dev_command(&self, project: &Project, root: &Root) -> Result<(String, String)> {
        if !project.dev_command.is_empty() {
            return Ok((project.dev_command.clone(), ".".to_owned()));
        }
        let entries = self.workspaces.get(&project.id).files.lock().listing(root, "");
        let files = file_names(&entries);
        let mut manifests: Vec<_> = files
            .iter()
            .filter_map(|path| path.strip_suffix("package.json"))
            .filter(|folder| folder.is_empty() || folder.ends_with('/'))
            .collect();
        manifests.sort_by_key(|folder| folder.matches('/').count());
        let found = manifests.into_iter().take(50).find_map(|folder| {
            let package: Value =
                serde_json::from_str(&read(root, &format!("{folder}package.json"))?).ok()?;
            let script = ["dev", "start", "serve"]
                .into_iter()
                .find(|name| package["scripts"][name].is_string())?;
            Some((format!("{} run {script}", package_manager(&files)), format!("./{folder}")))
        });
        found.ok_or_else(|| error!(NotFound, "No dev server is running, and no package.json has a dev script. Start it with execute_shell and call this again, or give url."))
    }
}

impl DevServers {
    pub fn running(&self) -> Option<Url> {
        match &self.named {
            Some((url, is_up)) => is_up.then(|| url.clone()),
            None => local(*self.own.first()?),
        }
    }

    /// Whether the project's dev server serves it.
    pub fn judge(&self, url: &Url) -> Result<bool> {
        let port = url.port_or_known_default().filter(|_| is_loopback(url));
        if port.is_some_and(|port| self.closed.contains(&port)) {
            bail!(
                Refused,
                "That port is Deskgate's own, which the browser never reaches. Name the project's."
            );
        }
        Ok(port.is_some_and(|port| self.own.contains(&port))
            || self.named.as_ref().is_some_and(|(named, _)| named.origin() == url.origin()))
    }
}

impl Execution<'_> {
    /// The command becomes a job of its own, with the permit of this call.
    pub fn start_dev_server(
        &self,
        line: &str,
        command: Box<dyn Work>,
    ) -> Result<(Url, Arc<Started>)> {
        let (core, project) = (self.core, self.project()?);
        let action = self.run_part(
            "execute_shell",
            &format!("the dev server: {line}"),
            Nature::Runs,
            command,
        );
        let job = match &*action.state.borrow() {
            State::Job(job) | State::Ended(job, _) => Ok(job.clone()),
            State::Done(reply) => {
                Err(error!(Unavailable, "The dev server did not start. {}", reply.text))
            }
            _ => Err(error!(Internal, "The command gave no job.")),
        };
        let (mut started, since) = (
            Started {
                job_id: action.job_id(),
                job: job?,
                store: core.sandbox_store(&project.id),
                port: None,
            },
            Instant::now(),
        );
        loop {
            let progress = started.job.progress();
            let output = started.job.tail(3000);
            let servers = core.dev_servers(project);
            let words = output
                .split_whitespace()
                .filter_map(|word| web_address(word.trim_end_matches([',', '.', ')'])).ok());
            let mut printed =
                words.filter(|url| servers.named.is_none() && servers.judge(url) == Ok(true));
            if let Some(url) = printed.next().or_else(|| {
                servers.running().filter(|_| servers.named.is_some() || since.elapsed() > SILENT)
            }) {
                started.port = url.port();
                return Ok((url, Arc::new(started)));
            }
            if progress.gone || since.elapsed() > START_UP {
                let what = if progress.gone {
                    "ended".to_owned()
                } else {
                    format!("opened no port in {} s, and was ended", START_UP.as_secs())
                };
                bail!(
                    Unavailable,
                    "The dev server {what}. Mend that, or start it with execute_shell. It printed:\n{}",
                    output.trim()
                );
            }
            thread::sleep(Duration::from_millis(100));
        }
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        self.job.cancel();
        // A start straight after this must not take it for running.
        let (since, is_listed) = (Instant::now(), || {
            deskgate_sandbox::job_ports(&self.store).iter().any(|port| Some(*port) == self.port)
        });
        while (!self.job.progress().gone || is_listed()) && since.elapsed() < SILENT {
            thread::sleep(Duration::from_millis(10));
        }
    }
}

pub(crate) fn on_route(base: &Url, route: &str) -> Result<Url> {
    let url = base.join(route).ok().filter(|url| url.origin() == base.origin());
    url.ok_or_else(|| {
        error!(
            InvalidArgument,
            "route has to be a path, such as /cart. Give url for another origin."
        )
    })
}

/// A dev server that is not sandboxed would serve the project's secret files too.
pub(crate) fn check_page(url: &Url) -> Result<()> {
    let path = percent_encoding::percent_decode_str(url.path()).decode_utf8_lossy();
    if guard::is_secret(&path) {
        bail!(Refused, "That address names a secret file. Ask for it with file_read.");
    }
    Ok(())
}

fn local(port: u16) -> Option<Url> {
    Url::parse(&format!("http://localhost:{port}/")).ok()
}
