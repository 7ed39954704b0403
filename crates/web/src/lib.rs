//! The few HTTP requests that Deskgate makes itself. They block, and never follow a redirect.

mod address;

use std::{io::Read, sync::Arc, time::Duration};

use deskgate_api::{Error, Result, bail, error};
use ureq::{
    Agent, Body,
    config::{Config, ConfigBuilder},
    http::{Response, Uri},
    tls::{RootCerts, TlsConfig},
    typestate::AgentScope,
    unversioned::{
        resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver},
        transport::{DefaultConnector, NextTimeout},
    },
};
use url::{Host, Url};

pub struct Fetched(Response<Body>);

/// Gets an address that the owner chose, through the system's proxy unless it is on this computer.
pub fn get(url: &str, limit: Duration) -> Result<Fetched> {
    let direct = Url::parse(url).is_ok_and(|url| is_loopback(&url));
    let config = if direct { config(limit).proxy(None) } else { config(limit) };
    Agent::new_with_config(config.build()).get(url).call().map(Fetched).map_err(failure)
}

/// Gets an address that a stranger chose. Only HTTPS to a public host is allowed, and the very
/// addresses that were checked are the ones connected to, so no proxy is used.
pub fn get_public(url: &Url, limit: Duration) -> Result<Fetched> {
    if url.scheme() != "https" || !url.username().is_empty() || url.password().is_some() {
        bail!(Refused, "Only an https address with no user name is fetched.");
    }
    let agent = Agent::with_parts(
        config(limit).proxy(None).build(),
        DefaultConnector::default(),
        PublicOnly,
    );
    agent.get(url.as_str()).call().map(Fetched).map_err(failure)
}

/// Asks a program on this computer, with JSON if there is a body. The address has to be a loopback
/// number, since a name can lead anywhere.
pub fn ask_loopback(url: &Url, body: Option<&str>, limit: Duration) -> Result<Fetched> {
    check_loopback(url)?;
    let agent = Agent::new_with_config(config(limit).proxy(None).build());
    let reply = match body {
        Some(body) => agent.post(url.as_str()).content_type("application/json").send(body),
        None => agent.get(url.as_str()).call(),
    };
    reply.map(Fetched).map_err(failure)
}

pub fn check_loopback(url: &Url) -> Result<()> {
    if url.scheme() != "http"
        || !is_loopback(url)
        || url.domain().is_some()
        || !url.username().is_empty()
        || url.password().is_some()
    {
        bail!(
            InvalidArgument,
            "It has to start with http://127.0.0.1 or http://[::1], and hold no login."
        );
    }
    Ok(())
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

impl Fetched {
    pub fn status(&self) -> u16 {
        self.0.status().as_u16()
    }

    /// Where a redirect points.
    pub fn location(&self) -> Option<&str> {
        self.0.headers().get("location").filter(|_| self.0.status().is_redirection())?.to_str().ok()
    }

    /// Stops reading as soon as the body is past `most` bytes.
    pub fn bytes(self, most: usize) -> Result<Vec<u8>> {
        let (body, mut bytes) = (self.0.into_body(), Vec::new());
        let announced = body.content_length().unwrap_or(0);
        if announced <= most as u64 {
            let read = body.into_reader().take(most as u64 + 1).read_to_end(&mut bytes);
            read.map_err(|cause| failure(cause.into()))?;
        }
        if announced.max(bytes.len() as u64) > most as u64 {
            bail!(
                TooLarge,
                "It is larger than {}. Use a smaller one.",
                deskgate_api::size(most as u64)
            );
        }
        Ok(bytes)
    }
}

fn config(limit: Duration) -> ConfigBuilder<AgentScope> {
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(provider);
    let config = Agent::config_builder().tls_config(tls.build()).user_agent("Deskgate");
    config.timeout_global(Some(limit)).max_redirects(0).http_status_as_error(false)
}

fn failure(cause: ureq::Error) -> Error {
    match cause {
        ureq::Error::Timeout(_) => error!(Unavailable, "The request took too long."),
        _ => error!(Unavailable, "The request failed: {cause}."),
    }
}

#[derive(Debug)]
struct PublicOnly;

impl Resolver for PublicOnly {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let found = DefaultResolver::default().resolve(uri, config, timeout)?;
        // The same error as for an unknown name, so that private names cannot be probed for.
        found
            .iter()
            .all(|socket| address::is_public(socket.ip()))
            .then_some(found)
            .ok_or(ureq::Error::HostNotFound)
    }
}
