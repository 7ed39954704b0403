//! The ways from the internet to this computer.

use serde::{Deserialize, Serialize};

use crate::named_enum;

named_enum! {
    /// In the order in which set-up offers them.
    pub enum TunnelKind {
        Tailscale,
        Ngrok,
        CloudflareNamed,
        Openai,
        Ssh,
        External,
        Cloudflare,
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TunnelConfig {
    pub kind: TunnelKind,
    /// An origin, such as `https://mcp.example.com`.
    pub public_url: Option<String>,
    /// A Cloudflare tunnel's name, an OpenAI tunnel's id or an SSH destination.
    pub target: Option<String>,
    /// For SSH: the port on the server's loopback that its proxy forwards to.
    pub remote_port: Option<u16>,
}

named_enum! {
    pub enum TunnelState {
        Starting,
        Up,
        Down,
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TunnelStatus {
    pub kind: TunnelKind,
    /// What the tunnel's program says of itself. Only a request proves that it works.
    pub state: TunnelState,
    /// Why it is down, and what to do.
    pub detail: Option<String>,
    /// The tunnel listener's host and port.
    pub listen: String,
    pub public_url: Option<String>,
    /// The address before this one, until a client has used the new one.
    pub previous_url: Option<String>,
    pub restarts: u32,
}

/// What set-up says about a kind, and what it asks for.
pub struct TunnelGuide {
    pub title: &'static str,
    pub about: &'static str,
    pub public_url: Option<Field>,
    pub target: Option<Field>,
    pub credential: Option<Field>,
}

#[derive(Clone, Copy)]
pub struct Field {
    pub label: &'static str,
    pub required: bool,
}

pub const SSH_REMOTE_PORT: u16 = 7464;

impl TunnelKind {
    pub fn guide(self) -> TunnelGuide {
        let needed = |label| Some(Field { label, required: true });
        let optional = |label| Some(Field { label, required: false });
        let guide = |title, about| TunnelGuide {
            title,
            about,
            public_url: None,
            target: None,
            credential: None,
        };
        let address = needed("Public address, such as https://mcp.example.com");
        match self {
            Self::Tailscale => guide(
                "Tailscale Funnel (recommended)",
                "Free, and its address lasts. Sign in to Tailscale on this computer first.",
            ),
            Self::Ngrok => TunnelGuide {
                public_url: optional("Your ngrok domain, such as https://name.ngrok-free.app"),
                credential: optional("Authtoken, unless ngrok has it already"),
                ..guide(
                    "ngrok",
                    "A free account has one address that lasts, and 20,000 requests a month.",
                )
            },
            Self::CloudflareNamed => TunnelGuide {
                public_url: address,
                target: optional("Tunnel name, if you have no token"),
                credential: optional("Tunnel token"),
                ..guide(
                    "Cloudflare, on your domain",
                    "Its address lasts. It needs a domain that Cloudflare serves.",
                )
            },
            Self::Openai => TunnelGuide {
                target: needed("Tunnel id, such as tunnel_0123…"),
                credential: needed("API key for the tunnel"),
                ..guide(
                    "OpenAI Secure MCP Tunnel",
                    "No public address at all. For ChatGPT alone, with an OpenAI platform account.",
                )
            },
            Self::Ssh => TunnelGuide {
                public_url: address,
                target: needed("SSH destination, such as me@server.example.com"),
                ..guide(
                    "Your own server, over SSH",
                    "No third party. The server needs your SSH key and an HTTPS proxy such as Caddy.",
                )
            },
            Self::External => TunnelGuide {
                public_url: address,
                ..guide(
                    "Your own proxy",
                    "Deskgate starts nothing. Point your proxy at the local address that it shows.",
                )
            },
            Self::Cloudflare => guide(
                "Cloudflare quick tunnel (for a trial)",
                "No account, but the address changes at every start, and ChatGPT then has to be set up again.",
            ),
        }
    }
}

impl TunnelStatus {
    /// The address to give a client.
    pub fn mcp_url(&self) -> Option<String> {
        self.public_url.as_ref().map(|url| format!("{url}/mcp"))
    }

    pub fn in_words(&self) -> String {
        let detail = self.detail.as_ref().map(|detail| format!(" {detail}")).unwrap_or_default();
        format!("The {} tunnel is {}.{detail}", self.kind, self.state)
    }
}
