//! The browser's only way out: a SOCKS5 proxy. It sees every connection, whether a redirect, a
//! worker, a WebSocket or a new window asked for it.

use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr},
    path::PathBuf,
    sync::Arc,
};

use deskgate_sandbox::{Task, connect_elsewhere, connect_to_job, job_ports, join, serve};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};
use url::Url;

use crate::is_loopback;

const VERSION: u8 = 5;
const CONNECT: u8 = 1;
const NOT_ALLOWED: u8 = 2;

pub(crate) struct Origins {
    pub all: Vec<Url>,
    /// Names the project's sandbox.
    store: PathBuf,
    /// The ports that were a sandboxed job's. They never lead to the owner's loopback.
    inside: Vec<u16>,
}

impl Origins {
    pub fn new(all: Vec<Url>, store: PathBuf) -> Self {
        Self { all, inside: job_ports(&store), store }
    }

    /// A scheme makes no difference to where a connection goes, nor does the spelling of loopback.
    pub fn admit(&self, url: &Url) -> bool {
        let is_same_host =
            |own: &Url| own.host() == url.host() || is_loopback(own) && is_loopback(url);
        self.all.iter().any(|own| {
            is_same_host(own) && own.port_or_known_default() == url.port_or_known_default()
        })
    }

    async fn connect(&self, host: &str, port: u16) -> Option<TcpStream> {
        match Url::parse(&format!("http://{host}:{port}")).ok().filter(|url| self.admit(url))? {
            url if !is_loopback(&url) => {
                connect_elsewhere(host.trim_matches(['[', ']']), port).await.ok()?
            }
            _ if self.inside.contains(&port) => connect_to_job(&self.store, port).await,
            _ => TcpStream::connect(("localhost", port)).await.ok(),
        }
    }
}

/// Gives its port. It serves while the task lives.
pub(crate) fn start(origins: Arc<Origins>) -> io::Result<(u16, Task)> {
    let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    listener.set_nonblocking(true)?;
    let port = listener.local_addr()?.port();
    Ok((
        port,
        serve(TcpListener::from_std(listener)?, move |browser| relay(browser, origins.clone())),
    ))
}

async fn relay(mut browser: TcpStream, origins: Arc<Origins>) -> io::Result<()> {
    browser.set_nodelay(true)?;
    browser.read_u8().await?;
    counted(&mut browser).await?;
    browser.write_all(&[VERSION, 0]).await?;
    let [_, command, _, kind] = browser.read_u32().await?.to_be_bytes();
    let host = match kind {
        1 => Ipv4Addr::from(browser.read_u32().await?).to_string(),
        4 => Ipv6Addr::from(browser.read_u128().await?).to_string(),
        _ => String::from_utf8_lossy_owned(counted(&mut browser).await?),
    };
    let host =
        if host.contains(':') { format!("[{}]", host.trim_matches(['[', ']'])) } else { host };
    let port = browser.read_u16().await?;
    let is_plain = host.chars().all(|c| c.is_ascii_alphanumeric() || "-._:[]".contains(c));
    let server =
        if command == CONNECT && is_plain { origins.connect(&host, port).await } else { None };
    browser
        .write_all(&[
            VERSION,
            if server.is_some() { 0 } else { NOT_ALLOWED },
            0,
            1,
            0,
            0,
            0,
            0,
            0,
            0,
        ])
        .await?;
    match server {
        Some(server) => join(browser, server).await,
        None => Ok(()),
    }
}

/// Bytes after their count.
async fn counted(stream: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; stream.read_u8().await?.into()];
    stream.read_exact(&mut bytes).await.map(|_| bytes)
}
