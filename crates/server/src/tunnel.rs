//! The owner's choice of tunnel, and running it while the server runs.

mod programs;
mod supervise;

use std::{net::Ipv4Addr, sync::Arc};

use deskgate_api::{
    IoContext, Millis, Result, TunnelConfig, TunnelKind, TunnelState, TunnelStatus, bail, error,
};
use deskgate_gate::{Entrance, Owner};
use deskgate_platform::{DataDir, now};
use deskgate_store::Secrets;
use parking_lot::Mutex;
pub use programs::find_program;
use serde::{Deserialize, Serialize};
use tokio::{runtime::Handle, task::JoinHandle};
use url::Url;

use crate::{
    http,
    public::{self, PROBE_PATH, Site},
    traffic::Traffic,
};

const MEMORY: &str = "tunnel";

/// What is kept across restarts.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Saved {
    pub config: Option<TunnelConfig>,
    /// The kinds that have a credential. Without this, a locked keyring could pass for an empty one.
    credentials: Vec<TunnelKind>,
    url: Option<String>,
    pub previous_url: Option<String>,
}

/// Starts and ends the tunnel of a running server.
#[derive(Clone)]
pub(crate) struct Tunnels {
    pub owner: Owner,
    pub entrance: Entrance,
    pub traffic: Arc<Traffic>,
    pub data: DataDir,
    pub runtime: Handle,
    pub current: Arc<Mutex<Option<Started>>>,
}

type Started = (Arc<Tunnel>, JoinHandle<()>);

/// One choice of tunnel, from its start to its end.
pub(crate) struct Tunnel {
    config: TunnelConfig,
    site: Arc<Site>,
    owner: Owner,
    data: DataDir,
    live: Mutex<Live>,
}

struct Live {
    state: TunnelState,
    detail: Option<String>,
    changed_at: Millis,
    restarts: u32,
    /// The outcome of the last request to our own public address.
    reachable: Option<Result<()>>,
}

/// Held from reading what is saved to saving it again.
static SAVING: Mutex<()> = Mutex::new(());

pub(crate) fn saved(owner: &Owner) -> Result<Saved> {
    owner.recall(MEMORY)
}

/// Checks and saves the owner's choice. A credential goes to the keyring, and replaces the last one.
pub(crate) fn choose(
    owner: &Owner,
    data: &DataDir,
    config: Option<TunnelConfig>,
    credential: Option<String>,
) -> Result<()> {
    let _one_at_a_time = SAVING.lock();
    let mut saved = saved(owner)?;
    let had = saved.credentials.clone();
    saved.config = config.map(check).transpose()?;
    if let Some(TunnelConfig { kind, target, .. }) = &saved.config {
        if let Some(credential) =
            credential.as_deref().map(str::trim).filter(|credential| !credential.is_empty())
        {
            if kind.guide().credential.is_none() {
                bail!(InvalidArgument, "The {kind} tunnel takes no credential.");
            }
            Secrets::new(data).set(&secret_name(*kind), credential)?;
            saved.credentials.retain(|other| other != kind);
            saved.credentials.push(*kind);
        }
        if credential.is_some_and(|credential| credential.trim().is_empty())
            && saved.credentials.contains(kind)
        {
            saved.credentials.retain(|other| other != kind);
        }
        let needed =
            *kind == TunnelKind::Openai || *kind == TunnelKind::CloudflareNamed && target.is_none();
        let inherited = programs::credential_variable(*kind)
            .is_some_and(|name| std::env::var_os(name).is_some());
        if needed && !inherited && !saved.credentials.contains(kind) {
            if !had.contains(kind) {
                bail!(
                    InvalidArgument,
                    "The {kind} tunnel needs its key or token. Give it in `deskgate setup`, or with --credential-stdin."
                );
            }
            saved.config = None;
        }
    }
    had.iter()
        .filter(|kind| !saved.credentials.contains(kind))
        .try_for_each(|kind| Secrets::new(data).remove(&secret_name(*kind)))?;
    owner.choose_tunnel(saved.config.as_ref().map(|config| config.kind))?;
    owner.remember(MEMORY, &saved)
}

fn check(mut config: TunnelConfig) -> Result<TunnelConfig> {
    let (kind, guide) = (config.kind, config.kind.guide());
    for (value, field, flag) in [
        (&mut config.public_url, guide.public_url, "--public-url"),
        (&mut config.target, guide.target, "--target"),
    ] {
        *value = value.take().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
        match (value.is_some(), field) {
            (true, None) => bail!(InvalidArgument, "The {kind} tunnel takes no {flag}."),
            (false, Some(field)) if field.required => {
                bail!(InvalidArgument, "The {kind} tunnel needs {flag}: {}.", field.label)
            }
            _ => {}
        }
    }
    if config
        .target
        .as_ref()
        .is_some_and(|target| target.starts_with('-') || target.contains(char::is_whitespace))
    {
        bail!(InvalidArgument, "The target cannot start with a dash or hold a space.");
    }
    if config.remote_port == Some(0) {
        bail!(InvalidArgument, "The remote port has to be from 1 to 65535.");
    }
    config.public_url = config.public_url.as_deref().map(origin_of).transpose()?;
    Ok(config)
}

/// The origin of a public address, which may be given with or without `https://` and `/mcp`.
fn origin_of(text: &str) -> Result<String> {
    let url =
        Url::parse(&if text.contains("://") { text.to_owned() } else { format!("https://{text}") })
            .ok();
    let is_secure = |url: &Url| match deskgate_web::is_loopback(url) {
        true => matches!(url.scheme(), "http" | "https"),
        false => {
            url.scheme() == "https" && url.host_str().is_some_and(|host| host.contains(['.', ':']))
        }
    };
    let is_bare = |url: &Url| {
        matches!(url.path(), "/" | "/mcp" | "/mcp/")
            && url.query().is_none()
            && url.username().is_empty()
    };
    let origin =
        url.filter(is_secure).filter(is_bare).map(|url| url.origin().ascii_serialization());
    origin.ok_or_else(|| {
        error!(
            InvalidArgument,
            "The public address has to be https with no path, like https://mcp.example.com."
        )
    })
}

fn secret_name(kind: TunnelKind) -> String {
    format!("tunnel-{kind}")
}

impl Tunnels {
    /// Ends the running tunnel and starts the saved one, if there is one. Blocks.
    pub fn restart(&self) -> Result<()> {
        let mut current = self.current.lock();
        if let Some((_, task)) = current.take() {
            task.abort();
            _ = self.runtime.block_on(task);
        }
        self.entrance.note_traffic();
        let Some(config) = saved(&self.owner)?.config else { return Ok(()) };
        let _inside = self.runtime.enter();
        let bound = self.bind(config.kind);
        let port = bound
            .as_ref()
            .map_or(self.owner.settings().tunnel_port.unwrap_or_default(), |(_, port)| *port);
        let site = Site::new(self.entrance.clone(), self.traffic.clone(), port);
        let live = Mutex::new(Live {
            state: TunnelState::Starting,
            detail: None,
            changed_at: now(),
            restarts: 0,
            reachable: None,
        });
        let tunnel = Arc::new(Tunnel {
            config,
            site: site.clone(),
            owner: self.owner.clone(),
            data: self.data.clone(),
            live,
        });
        if let Some(url) = &tunnel.config.public_url {
            tunnel.publish(url)?;
        }
        let (running, this) = (tunnel.clone(), self.clone());
        let task = self.runtime.spawn(async move {
            match bound {
                Ok((listener, _)) => {
                    _ = tokio::join!(
                        http::serve(listener, public::router(site)),
                        running.supervise()
                    )
                }
                Err(error) => {
                    running.set_state(TunnelState::Down, Some(error.message));
                    while this.bind(running.config.kind).is_err() {
                        tokio::time::sleep(std::time::Duration::from_secs(2)).await;
                    }
                    tokio::task::spawn_blocking(move || this.restart());
                }
            }
        });
        *current = Some((tunnel, task));
        Ok(())
    }

    pub fn current(&self) -> Option<Arc<Tunnel>> {
        self.current.lock().as_ref().map(|(tunnel, _)| tunnel.clone())
    }

    /// The port lasts, because a proxy or a tunnel's own configuration may name it.
    fn bind(&self, kind: TunnelKind) -> Result<(tokio::net::TcpListener, u16)> {
        let bind = |port| std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let saved = self.owner.settings().tunnel_port;
        let listener = match (bind(saved.unwrap_or(0)), saved) {
            (Err(cause), Some(port))
                if matches!(kind, TunnelKind::External | TunnelKind::CloudflareNamed) =>
            {
                bail!(
                    Unavailable,
                    "Port {port} cannot be used ({cause}). Free it, or change the setting tunnel_port."
                )
            }
            (bound, _) => bound.or_else(|_| bind(0)).about("The tunnel listener")?,
        };
        let port = listener.local_addr().about("The tunnel listener")?.port();
        if saved.is_none() {
            self.owner.remember_port("tunnel_port", port)?;
        }
        Ok((http::asynchronous(listener)?, port))
    }
}

impl Tunnel {
    pub fn status(&self) -> TunnelStatus {
        let live = self.live.lock();
        let settled =
            self.owner.clients().iter().any(|client| client.seen.admitted && !client.revoked);
        TunnelStatus {
            kind: self.config.kind,
            state: live.state,
            detail: live.detail.clone(),
            listen: format!("127.0.0.1:{}", self.site.port),
            public_url: self.site.origin(),
            previous_url: saved(&self.owner)
                .ok()
                .and_then(|saved| saved.previous_url)
                .filter(|_| !settled),
            restarts: live.restarts,
        }
    }

    /// Whether it has the same public address after a restart.
    pub fn keeps_address(&self) -> bool {
        self.config.public_url.is_some()
            || !matches!(self.config.kind, TunnelKind::Cloudflare | TunnelKind::Ngrok)
    }

    /// When it last started or lost its connection.
    pub fn changed_at(&self) -> Millis {
        self.live.lock().changed_at
    }

    pub fn reachable(&self) -> Option<Result<()>> {
        self.live.lock().reachable.clone()
    }

    /// Asks for our own public address, and notes whether this very listener answered. Blocks.
    pub fn probe(&self) -> Option<Result<()>> {
        let origin = self.site.origin()?;
        let fetched =
            deskgate_web::get(&format!("{origin}{PROBE_PATH}"), std::time::Duration::from_secs(8));
        let outcome = fetched.and_then(|fetched| match (fetched.status(), fetched.bytes(1000)) {
            (200, Ok(body)) if body == self.site.probe.as_bytes() => Ok(()),
            (403, Ok(body)) if String::from_utf8_lossy(&body).contains(public::WRONG_HOST) => {
                bail!(Unavailable, "{origin} leads here, but with another Host header. That has to stay as it was sent, with its port.")
            }
            (status, _) => bail!(
                Unavailable,
                "{origin} answers with status {status}, and not from this Deskgate."
            ),
        });
        let mut live = self.live.lock();
        // A client's earlier request says nothing about a new failure.
        if live.reachable.replace(outcome.clone()).is_some_and(|earlier| earlier != outcome) {
            live.changed_at = now();
        }
        drop(live);
        match &outcome {
            Ok(()) => self.set_state(TunnelState::Up, None),
            Err(_) => self.site.entrance.note_traffic(),
        }
        Some(outcome)
    }

    fn set_state(&self, state: TunnelState, detail: Option<String>) {
        let mut live = self.live.lock();
        if state != TunnelState::Up {
            (live.reachable, live.changed_at) = (None, now());
        }
        (live.state, live.detail) = (state, detail);
        self.site.entrance.note_traffic();
    }

    /// Makes `url` the public address, and notes if that is a change.
    fn publish(&self, url: &str) -> Result<()> {
        let url = origin_of(url)?;
        let _one_at_a_time = SAVING.lock();
        let mut saved = saved(&self.owner)?;
        if saved.url.as_ref() != Some(&url) {
            // What counts is the last address that a client used, however many came after it.
            let was_used = self.owner.clients().iter().any(|client| client.seen.admitted);
            let before = saved.url.replace(url.clone());
            saved.previous_url = saved
                .previous_url
                .take()
                .filter(|_| !was_used)
                .or(before)
                .filter(|previous| *previous != url);
            self.owner.forget_traffic()?;
            self.owner.remember(MEMORY, &saved)?;
        }
        *self.site.origin.write() = Some(url);
        self.site.entrance.note_traffic();
        Ok(())
    }
}
