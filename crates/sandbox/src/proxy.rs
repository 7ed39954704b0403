//! One job's way out: an HTTP proxy that lets through the hosts that it was granted.
//!
//! The project's other jobs share its loopback, so it wants a password that only this job has.

use std::{
    io,
    net::{IpAddr, SocketAddr, UdpSocket},
    process::Command,
    sync::Arc,
    time::Duration,
};

use deskgate_platform::random_token;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional},
    net::{TcpListener, TcpStream, lookup_host},
    task::JoinSet,
    time::{sleep, timeout},
};
use url::{Position, Url};

use crate::{Confined, Refused, Task, hosts};

const HEAD_BYTES: usize = 32 * 1024;
const MOST_CONNECTIONS: usize = 256;
const PATIENCE: Duration = Duration::from_secs(30);

struct Proxy {
    hosts: Vec<String>,
    authorization: String,
    refused: Refused,
}

/// Where a request goes, and what to send there first. A tunnel has nothing to send.
struct Wanted {
    host: String,
    port: u16,
    head: Option<Vec<u8>>,
}

/// A status line, with any headers that go with it.
type Refusal = &'static str;

/// Serves on `listener` while `confined` lives, and points `command` at it. Maven takes a login only
/// from its settings, so this gives them with their place in the home folder.
pub(crate) fn start(
    listener: TcpListener,
    hosts: &[String],
    command: &mut Command,
    confined: &mut Confined,
) -> io::Result<(&'static str, String)> {
    let (password, port) = (random_token("job"), listener.local_addr()?.port());
    let login = format!("job:{password}");
    let address = format!("http://{login}@127.0.0.1:{port}");
    for name in ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"] {
        command.env(name, &address);
    }
    let direct = "localhost,127.0.0.1,::1";
    command.envs([("no_proxy", direct), ("NO_PROXY", direct), ("NODE_USE_ENV_PROXY", "1")]);
    // Java ignores those, and by default sends no login for a tunnel.
    let java = ["http", "https"].map(|kind| {
        format!(" -D{kind}.proxyHost=127.0.0.1 -D{kind}.proxyPort={port} -D{kind}.proxyUser=job -D{kind}.proxyPassword={password}")
    });
    let own = crate::variable(command, "GRADLE_OPTS");
    let mut gradle = own.unwrap_or_default().to_owned();
    gradle.push(java.concat() + " -Djdk.http.auth.tunneling.disabledSchemes=");
    command.env("GRADLE_OPTS", gradle);
    let maven = format!(
        "<settings><proxies><proxy><host>127.0.0.1</host><port>{port}</port><username>job</username>\
         <password>{password}</password><nonProxyHosts>localhost|127.0.0.1</nonProxyHosts></proxy>\
         </proxies></settings>\n"
    );
    confined.refused.lock().has_proxy = true;
    let proxy = Arc::new(Proxy {
        hosts: hosts.to_vec(),
        authorization: format!("Basic {}", data_encoding::BASE64.encode(login.as_bytes())),
        refused: confined.refused.clone(),
    });
    confined.hold(serve(listener, move |client| proxy.clone().relay(client)));
    Ok((".m2/settings.xml", maven))
}

/// Handles each connection. They all end with the task.
pub fn serve<F>(listener: TcpListener, handle: impl Fn(TcpStream) -> F + Send + 'static) -> Task
where
    F: Future<Output = io::Result<()>> + Send + 'static,
{
    Task::spawn(async move {
        let mut connections = JoinSet::new();
        loop {
            while connections.try_join_next().is_some() {}
            if connections.len() >= MOST_CONNECTIONS {
                connections.join_next().await;
            }
            match listener.accept().await {
                Ok((stream, _)) => _ = connections.spawn(handle(stream)),
                Err(_) => sleep(Duration::from_millis(100)).await,
            }
        }
    })
}

pub async fn join(mut one: TcpStream, mut other: TcpStream) -> io::Result<()> {
    one.set_nodelay(true)?;
    other.set_nodelay(true)?;
    copy_bidirectional(&mut one, &mut other).await.map(drop)
}

impl Proxy {
    async fn relay(self: Arc<Self>, mut client: TcpStream) -> io::Result<()> {
        match timeout(PATIENCE, self.open(&mut client)).await? {
            Ok(server) => join(client, server).await,
            Err(refusal) => {
                let reply =
                    format!("HTTP/1.1 {refusal}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
                client.write_all(reply.as_bytes()).await
            }
        }
    }

    async fn open(&self, client: &mut TcpStream) -> Result<TcpStream, Refusal> {
        let mut received = Vec::with_capacity(4096);
        let (Wanted { host, port, head }, length) = loop {
            if client.read_buf(&mut received).await.unwrap_or(0) == 0 || received.len() > HEAD_BYTES
            {
                return Err("400 Bad Request");
            }
            if let Some(parsed) = self.parse(&received)? {
                break parsed;
            }
        };
        let name = if matches!(port, 80 | 443) { host.clone() } else { format!("{host}:{port}") };
        let note = |names: &mut Vec<String>| {
            if names.len() < 10 && !names.contains(&name) {
                names.push(name.clone());
            }
        };
        if !self.hosts.iter().any(|name| hosts::covers(name, &host, port)) {
            note(&mut self.refused.lock().hosts);
            return Err("403 This host was not granted");
        }
        let unreachable = |_| {
            note(&mut self.refused.lock().unreachable);
            "502 The host cannot be reached"
        };
        let mut server = connect_elsewhere(&host, port)
            .await
            .map_err(unreachable)?
            .ok_or("403 This computer is out of reach")?;
        match head {
            Some(head) => server.write_all(&head).await,
            None => client.write_all(b"HTTP/1.1 200 Connected\r\n\r\n").await,
        }
        .map_err(unreachable)?;
        server.write_all(&received[length..]).await.map_err(unreachable)?;
        Ok(server)
    }

    /// The request and the length of its head, once that is complete.
    fn parse(&self, received: &[u8]) -> Result<Option<(Wanted, usize)>, Refusal> {
        const BAD: Refusal = "400 Bad Request";
        let mut headers = [httparse::EMPTY_HEADER; 100];
        let mut request = httparse::Request::new(&mut headers);
        let httparse::Status::Complete(length) = request.parse(received).map_err(|_| BAD)? else {
            return Ok(None);
        };
        let is_login = |header: &httparse::Header<'_>| {
            header.name.eq_ignore_ascii_case("proxy-authorization")
                && header.value == self.authorization.as_bytes()
        };
        if !request.headers.iter().any(is_login) {
            return Err(
                "407 Proxy Authentication Required\r\nProxy-Authenticate: Basic realm=\"job\"",
            );
        }
        let (method, target) = request.method.zip(request.path).ok_or(BAD)?;
        let is_tunnel = method == "CONNECT";
        let url =
            Url::parse(&if is_tunnel { format!("http://{target}") } else { target.to_owned() });
        let url = url.ok().filter(|url| url.scheme() == "http").ok_or(BAD)?;
        let head = (!is_tunnel).then(|| {
            let (path, host) = (
                &url[Position::BeforePath..Position::AfterQuery],
                &url[Position::BeforeHost..Position::AfterPort],
            );
            // One request for each connection, since the next could be for another host.
            let mut head =
                format!("{method} {path} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n")
                    .into_bytes();
            for header in &*request.headers {
                let name = header.name.to_ascii_lowercase();
                if !name.starts_with("proxy-") && name != "connection" && name != "host" {
                    head.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
                }
            }
            [&head[..], b"\r\n"].concat()
        });
        let (host, port) = url.host_str().zip(url.port_or_known_default()).ok_or(BAD)?;
        Ok(Some((Wanted { host: host.trim_end_matches('.').to_owned(), port, head }, length)))
    }
}

/// `None` for a name of this computer. The very addresses that were checked are the ones connected to.
pub async fn connect_elsewhere(host: &str, port: u16) -> io::Result<Option<TcpStream>> {
    let addresses: Vec<SocketAddr> = lookup_host((host, port))
        .await?
        .filter(|address| is_another_machine(address.ip()))
        .collect();
    let Some((last, earlier)) = addresses.split_last() else { return Ok(None) };
    // An address that drops packets would use up all the time.
    for address in earlier {
        if let Ok(Ok(stream)) = timeout(PATIENCE / 10, TcpStream::connect(address)).await {
            return Ok(Some(stream));
        }
    }
    TcpStream::connect(last).await.map(Some)
}

/// An address is this computer's if it can be bound. Link-local ones hold a cloud's credentials.
fn is_another_machine(address: IpAddr) -> bool {
    let address = address.to_canonical();
    let is_local = match address {
        IpAddr::V4(address) => address.is_link_local() || address.octets()[0] == 0,
        IpAddr::V6(address) => {
            address.is_unicast_link_local() || address.segments()[..2] == [0xfd00, 0xec2]
        }
    };
    !is_local && !address.is_loopback() && UdpSocket::bind((address, 0)).is_err()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn this_computer_is_known_in_any_spelling() {
        for address in [
            "127.0.0.1",
            "127.9.9.9",
            "0.0.0.0",
            "::",
            "::1",
            "::ffff:127.0.0.1",
            "169.254.0.1",
            "fe80::1",
        ] {
            assert!(!is_another_machine(address.parse().unwrap()), "{address}");
        }
        assert!(is_another_machine("198.51.100.77".parse().unwrap()));
    }
}
