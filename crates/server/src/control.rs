//! Answers the Owner API, inside a server or for a CLI that found none running.

use std::sync::Arc;

use deskgate_api::{
    Credential, NewClient, Program, Request, Result, ServerRequest, Status, bail, error,
};
use deskgate_gate::{Owner, json};
use deskgate_platform::DataDir;
use serde_json::Value;
use tokio::sync::Notify;

use crate::{
    connection, doctor, local,
    tunnel::{self, Tunnels},
};

pub(crate) struct Control {
    pub owner: Owner,
    pub data: DataDir,
    pub running: Option<Running>,
}

pub(crate) struct Running {
    pub program: Program,
    pub port: u16,
    pub stop: Arc<Notify>,
    pub tunnels: Tunnels,
}

impl Control {
    /// Blocks on the disk.
    pub fn handle(&self, request: Request) -> Result<Value> {
        let request = match request {
            Request::Owner(request) => return self.owner.handle(request),
            Request::Server(request) => request,
        };
        match request {
            ServerRequest::Status => json(self.status()),
            ServerRequest::AddClient { name, read_only, tools, credential } => {
                let url = self.address_for(credential)?;
                let token = self.owner.add_client(&name, credential, read_only, tools)?;
                let url = if credential == Credential::SecretUrl {
                    format!("{url}/{token}")
                } else {
                    url
                };
                json(NewClient { name, url, token })
            }
            ServerRequest::Connection => json(connection::describe(&self.owner, self.tunnels())?),
            ServerRequest::SetTunnel { config, credential } => {
                tunnel::choose(&self.owner, &self.data, config, credential)?;
                self.tunnels().map(Tunnels::restart).transpose().map(|_| Value::Null)
            }
            ServerRequest::Autostart { on } => json(crate::autostart::set(self, on)?),
            ServerRequest::Doctor => json(doctor::examine(self)?),
            ServerRequest::Arrivals { after } => {
                json(self.tunnels().map(|tunnels| tunnels.traffic.after(after)).unwrap_or_default())
            }
            ServerRequest::Watch { .. } | ServerRequest::OnlyReads => {
                bail!(Unavailable, "No server is running. Start Deskgate first.")
            }
            ServerRequest::ShowWindow => json(self.owner.show_window()),
            ServerRequest::HandOver => {
                let idle = self.running.as_ref().filter(|running| {
                    running.program == Program::Console
                        && self.owner.is_idle()
                        && running.tunnels.current().is_none_or(|tunnel| tunnel.keeps_address())
                });
                json(idle.inspect(|running| running.stop.notify_one()).is_some())
            }
            ServerRequest::Stop => {
                self.running.iter().for_each(|running| running.stop.notify_one());
                json(())
            }
        }
    }

    fn tunnels(&self) -> Option<&Tunnels> {
        self.running.as_ref().map(|running| &running.tunnels)
    }

    fn address_for(&self, credential: Credential) -> Result<String> {
        if credential == Credential::LocalToken {
            return self
                .running
                .as_ref()
                .map_or_else(|| local::next_port(&self.owner), |running| Ok(running.port))
                .map(local::url);
        }
        let chosen = tunnel::saved(&self.owner)?.config.and_then(|config| config.public_url);
        let origin = self.status().tunnel.and_then(|tunnel| tunnel.public_url).or(chosen);
        let none = || {
            error!(
                Unavailable,
                "There is no public address yet. Start a tunnel first, with `deskgate setup`."
            )
        };
        origin.as_deref().map(crate::oauth::resource).ok_or_else(none)
    }

    fn status(&self) -> Status {
        let running = self.running.as_ref();
        Status {
            running: running.is_some(),
            pid: running.map(|_| std::process::id()),
            program: running.map(|running| running.program),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            url: running.map(|running| local::url(running.port)),
            tunnel: self.tunnels().and_then(Tunnels::current).map(|tunnel| tunnel.status()),
            data_folder: self.data.path().to_owned(),
            pending: self.owner.pending_count(),
            paused: self.owner.settings().paused,
        }
    }
}
