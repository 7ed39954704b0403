//! The names by which a command asks for the network: `host`, `*.domain` or `host:port`.

use deskgate_api::{Result, error, shorten};
use url::Host;

/// Stands for the hosts in the setting `registry_hosts`.
pub const REGISTRIES: &str = "registries";

/// The one spelling of a name.
pub fn normal(name: &str) -> Result<String> {
    let lower = name.trim().to_lowercase();
    let (host, port) =
        lower.split_once(':').map_or((&*lower, None), |(host, port)| (host, Some(port)));
    let (star, domain) = host.strip_prefix("*.").map_or(("", host), |domain| ("*.", domain));
    let is_valid = |parsed: &Host| {
        port.is_none_or(|port| port.parse::<u16>().is_ok())
            && !domain.contains('*')
            && (star.is_empty() || matches!(parsed, Host::Domain(domain) if domain.contains('.')))
    };
    let parsed = Host::parse(domain.trim_end_matches('.')).ok().filter(is_valid).ok_or_else(|| {
        error!(InvalidArgument, "{:?} is no host. Use a name such as example.com, *.example.com or example.com:8080.", shorten(name, 80))
    })?;
    Ok(format!("{star}{parsed}{}", port.map(|port| format!(":{port}")).unwrap_or_default()))
}

/// A name with no port stands for the two of the web.
pub(crate) fn covers(name: &str, host: &str, port: u16) -> bool {
    let (name, has_port) = match name.split_once(':') {
        Some((name, named)) => (name, named.parse() == Ok(port)),
        None => (name, matches!(port, 80 | 443)),
    };
    has_port && name.strip_prefix('*').map_or(name == host, |ending| host.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_covers_its_host_and_ports_alone() {
        assert!(
            covers("a.example", "a.example", 443) && covers("*.a.example:81", "b.a.example", 81)
        );
        for (name, host, port) in [
            ("a.example", "a.example", 22),
            ("a.example", "xa.example", 80),
            ("*.a.example", "xa.example", 80),
            ("a.example:81", "a.example", 80),
        ] {
            assert!(!covers(name, host, port), "{name} {host} {port}");
        }
    }

    #[test]
    fn names_have_one_spelling() {
        assert_eq!(normal("*.Bücher.Example.:81").unwrap(), "*.xn--bcher-kva.example:81");
        for name in ["", "*", "*.com", "https://a.example", "a.example/x", "a b", "a.*.example"] {
            assert!(normal(name).is_err(), "{name}");
        }
    }
}
