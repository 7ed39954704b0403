//! A managed browser that leads from a pixel to its source line.
//!
//! The installed Chrome, Edge or Chromium runs headless with a throwaway profile. It is driven through
//! a pair of pipes, and all of its traffic goes through a proxy that knows the approved origins.

mod act;
mod changes;
mod events;
mod inspect;
mod keys;
mod launch;
mod page;
mod protocol;
mod proxy;
mod snapshot;
mod source;

pub use act::Act;
use deskgate_api::{Result, error};
pub use launch::{Closer, Launch, browsers};
pub use page::{Answer, Page, Pointer, Viewport};
pub use snapshot::Wanted;
use url::{Host, Url};

/// Gives the path and text of each file of the project that a page may mean by a name.
pub type Sources<'a> = &'a dyn Fn(&str) -> Vec<(String, String)>;

/// An http or https address with no login in it.
pub fn web_address(text: &str) -> Result<Url> {
    let is_fit = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && url.password().is_none()
    };
    let url = (text.len() <= 8000).then(|| Url::parse(text).ok()).flatten().filter(is_fit);
    url.ok_or_else(|| {
        error!(
            InvalidArgument,
            "That is not an http or https address without a login, such as http://localhost:3000/."
        )
    })
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address == std::net::Ipv4Addr::LOCALHOST,
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
