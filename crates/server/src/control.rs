//! Answers the Owner API, inside a server or for a CLI that found none running.

use std::sync::Arc;

use deskgate_api::{
    NewClient, Program, Request, Result, Route, ServerRequest, Status, bail, error,
};
use deskgate_gate::Owner;
use deskgate_platform::DataDir;
use serde::Serialize;
use serde_json::Value;
use tokio::sync::Notify;

use crate::local;

pub(crate) struct Control {
    pub owner: Owner,
    pub data: DataDir,
    pub running: Option<Running>,
}

pub(crate) struct Running {
    pub program: Program,
    pub port: u16,
    pub stop: Arc<Notify>,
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
            ServerRequest::AddClient { name, read_only, tools } => {
                let port = self
                    .running
                    .as_ref()
                    .map_or_else(|| local::next_port(&self.owner), |running| Ok(running.port))?;
                let token = self.owner.add_client(&name, Route::Local, read_only, tools)?;
                json(NewClient { name, url: local::url(port), token })
            }
            ServerRequest::Watch { .. } => {
                bail!(Unavailable, "No server is running. Start Deskgate first.")
            }
            ServerRequest::ShowWindow => json(self.owner.show_window()),
            ServerRequest::HandOver => {
                let idle = self
                    .running
                    .as_ref()
                    .filter(|running| running.program == Program::Console && self.owner.is_idle());
                json(idle.inspect(|running| running.stop.notify_one()).is_some())
            }
            ServerRequest::Stop => {
                json(self.running.iter().for_each(|running| running.stop.notify_one()))
            }
        }
    }

    fn status(&self) -> Status {
        let running = self.running.as_ref();
        Status {
            running: running.is_some(),
            pid: running.map(|_| std::process::id()),
            program: running.map(|running| running.program),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            url: running.map(|running| local::url(running.port)),
            data_folder: self.data.path().to_owned(),
            pending: self.owner.pending_count(),
            paused: self.owner.settings().paused,
        }
    }
}

pub(crate) fn json(value: impl Serialize) -> Result<Value> {
    serde_json::to_value(value)
        .map_err(|error| error!(Internal, "The reply cannot be written: {error}."))
}
