//! Each vendor's program: how to start it, and how to read what it says.

use std::{net::Ipv4Addr, path::PathBuf, process::Stdio, time::Duration};

use deskgate_api::{
    IoContext, Result, SSH_REMOTE_PORT, TunnelConfig, TunnelKind as Kind, bail, error, shorten,
    visible_line,
};
use serde_json::Value;
use tokio::process::Command;

/// How to run a tunnel once.
pub(super) struct Launch {
    pub command: Command,
    /// The public address, where it has to be asked for in advance.
    pub url: Option<String>,
    pub health: Option<Health>,
}

/// Where a program answers 200 once it is connected.
#[derive(Clone)]
pub(super) enum Health {
    At(String),
    /// The program writes its own base address to this file.
    NamedIn(PathBuf),
}

/// Without it, Tailscale's macOS program opens its window unless it has a terminal.
const AS_CLI: &str = "TAILSCALE_BE_CLI";

pub(super) struct Inputs<'a> {
    pub config: &'a TunnelConfig,
    /// The tunnel listener's.
    pub port: u16,
    pub credential: Option<&'a str>,
    /// For the OpenAI tunnel: the token that it adds to each request.
    pub injected: Option<&'a str>,
    pub scratch: PathBuf,
}

pub(super) fn credential_variable(kind: Kind) -> Option<&'static str> {
    match kind {
        Kind::CloudflareNamed => Some("TUNNEL_TOKEN"),
        Kind::Ngrok => Some("NGROK_AUTHTOKEN"),
        Kind::Openai => Some("CONTROL_PLANE_API_KEY"),
        Kind::Cloudflare | Kind::Tailscale | Kind::Ssh | Kind::External => None,
    }
}

/// The tunnel's program, or how to install it on this system. `None` for a kind that has none.
/// Blocks.
pub fn find_program(kind: Kind) -> Option<Result<PathBuf>> {
    let (name, [linux, macos, windows]) = match kind {
        Kind::Cloudflare | Kind::CloudflareNamed => (
            "cloudflared",
            [
                "Get its package from https://github.com/cloudflare/cloudflared/releases",
                "Run `brew install cloudflared`",
                "Run `winget install Cloudflare.cloudflared`",
            ],
        ),
        Kind::Ngrok => (
            "ngrok",
            [
                "Get it from https://ngrok.com/download",
                "Run `brew install ngrok`",
                "Run `winget install Ngrok.Ngrok`",
            ],
        ),
        Kind::Tailscale => (
            "tailscale",
            [
                "Get it from https://tailscale.com/download, then run `sudo tailscale up --operator=$USER`",
                "Get it from https://tailscale.com/download and sign in",
                "Run `winget install Tailscale.Tailscale` and sign in",
            ],
        ),
        Kind::Openai => (
            "tunnel-client",
            ["Get it from https://github.com/openai/tunnel-client/releases and put it on the PATH";
                3],
        ),
        Kind::Ssh => (
            "ssh",
            [
                "Install the package openssh-client",
                "Reinstall the system's /usr/bin/ssh",
                "Add the optional feature OpenSSH Client in Settings",
            ],
        ),
        Kind::External => return None,
    };
    let install = if cfg!(windows) {
        windows
    } else if cfg!(target_os = "macos") {
        macos
    } else {
        linux
    };
    // A program started from the Dock has none of these on its PATH.
    let usual = "/opt/homebrew/bin:/usr/local/bin:/Applications/Tailscale.app/Contents/MacOS";
    let elsewhere = || {
        which::which_in_global(name, Some(usual)).ok()?.next().filter(|_| cfg!(target_os = "macos"))
    };
    // A client that starts the server can give it a shorter `PATH` than the owner's shell has.
    let in_shell = || which::which_in_global(name, Some(deskgate_gate::owner_path())).ok()?.next();
    let found = which::which_global(name).ok().or_else(elsewhere).or_else(in_shell);
    let found = found.filter(|path| path.is_absolute());
    Some(found.ok_or_else(|| error!(Unavailable, "{name} is not installed. {install}.")))
}

/// Credentials travel in the environment, because other users can read a command line.
pub(super) async fn launch(program: PathBuf, inputs: Inputs<'_>) -> Result<Launch> {
    let Inputs { config, port, credential, injected, scratch } = inputs;
    let (origin, target) = (format!("http://127.0.0.1:{port}"), config.target.as_deref());
    let mut command = Command::new(&program);
    command.envs(credential_variable(config.kind).zip(credential));
    let (mut url, mut health) = (None, None);
    match config.kind {
        Kind::Cloudflare | Kind::CloudflareNamed => {
            let free = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
                .and_then(|listener| listener.local_addr());
            let metrics = free.about("A port for cloudflared")?.to_string();
            command.args(["tunnel", "--no-autoupdate", "--metrics", &metrics]);
            // The routes in the owner's config.yml would win over --url. A tunnel given by name may need that file.
            if target.is_none() {
                std::fs::write(&scratch, "{}\n").about("A file for cloudflared")?;
                command.arg("--config").arg(&scratch);
            }
            command
                .args((config.kind == Kind::CloudflareNamed).then_some("run"))
                .args(["--url", &origin])
                .args(target);
            health = Some(Health::At(format!("http://{metrics}/ready")));
        }
        Kind::Ngrok => {
            command
                .args(["http", &origin])
                .args(config.public_url.iter().flat_map(|url| ["--url", url]));
            // Its inspector would show every request, with its token, to anyone on this computer.
            command.args(["--log", "stdout", "--log-format", "json", "--inspect=false"]);
        }
        Kind::Tailscale => {
            url = Some(tailscale_name(&program).await?);
            command.args(["funnel", &origin]).env(AS_CLI, "1");
        }
        Kind::Openai => {
            _ = std::fs::remove_file(&scratch);
            command.args(["run", "--control-plane.tunnel-id", target.unwrap_or_default()]);
            command.args([
                "--mcp.server-url",
                &format!("{origin}/mcp"),
                "--health.listen-addr",
                "127.0.0.1:0",
            ]);
            command.arg("--health.url-file").arg(&scratch);
            let header = format!("Authorization: Bearer {}", injected.unwrap_or_default());
            command.env("MCP_EXTRA_HEADERS", &header).env("MCP_DISCOVERY_EXTRA_HEADERS", &header);
            health = Some(Health::NamedIn(scratch));
        }
        Kind::Ssh => {
            // It must not ask anything, stay up with no forward, or hand itself to a shared connection.
            let options = [
                "BatchMode=yes",
                "ExitOnForwardFailure=yes",
                "ControlPath=none",
                "ConnectTimeout=15",
                "ServerAliveInterval=15",
            ];
            let forward = format!(
                "127.0.0.1:{}:127.0.0.1:{port}",
                config.remote_port.unwrap_or(SSH_REMOTE_PORT)
            );
            command
                .args(["-v", "-N", "-T", "-a", "-x"])
                .args(options.iter().flat_map(|option| ["-o", option]));
            command.args(["-R", &forward, "--"]).args(target);
        }
        Kind::External => {}
    }
    Ok(Launch { command, url, health })
}

async fn tailscale_name(program: &PathBuf) -> Result<String> {
    let mut command = Command::new(program);
    command.args(["status", "--json"]).env(AS_CLI, "1").stdin(Stdio::null()).kill_on_drop(true);
    deskgate_platform::hide_console(command.as_std_mut());
    let output = tokio::time::timeout(Duration::from_secs(15), command.output())
        .await
        .ok()
        .and_then(Result::ok);
    let (answer, said) = output.map_or_default(|output| (output.stdout, output.stderr));
    let (status, said): (Value, _) =
        (serde_json::from_slice(&answer).unwrap_or_default(), String::from_utf8_lossy(&said));
    match status["Self"]["DNSName"].as_str().map(|name| name.trim_end_matches('.')) {
        Some(name) if !name.is_empty() => Ok(format!("https://{name}")),
        _ if status.is_null() && !said.trim().is_empty() => {
            bail!(Unavailable, "Tailscale says: {}", visible_line(&shorten(said.trim(), 300)))
        }
        _ => bail!(
            Unavailable,
            "Tailscale is not signed in, or has no name for this computer. Run `tailscale up`, and turn on MagicDNS."
        ),
    }
}

/// The public address that a line of output announces.
pub(super) fn announced_url(kind: Kind, line: &str) -> Option<String> {
    match kind {
        // Lines about requests and errors can quote any address, the API's among them.
        Kind::Cloudflare if !line.contains(" ERR ") => {
            let mut words = line.split([' ', '|']).filter(|word| {
                word.starts_with("https://") && *word != "https://api.trycloudflare.com"
            });
            words
                .find(|word| word.ends_with(".trycloudflare.com") && word.matches('/').count() == 2)
                .map(str::to_owned)
        }
        Kind::Ngrok => {
            let record: Value = serde_json::from_str(line).ok()?;
            record["url"].as_str().filter(|_| record["msg"] == "started tunnel").map(str::to_owned)
        }
        _ => None,
    }
}

/// The cause that a line of output gives for a failure.
pub(super) fn complaint(kind: Kind, line: &str) -> Option<String> {
    if kind == Kind::Ngrok {
        let record: Value = serde_json::from_str(line).ok()?;
        return record["err"].as_str().filter(|cause| *cause != "<nil>").map(str::to_owned);
    }
    let is_failure =
        |word: &str| matches!(word, "ERR" | "ERROR") || kind == Kind::Openai && word == "WARN";
    line.split([' ', '=', '"']).take(10).any(is_failure).then(|| line.to_owned())
}

pub(super) fn announces_ready(kind: Kind, line: &str) -> bool {
    match kind {
        Kind::Ngrok => announced_url(kind, line).is_some(),
        Kind::Tailscale => line.contains("Available on the internet"),
        Kind::Ssh => line.contains("remote forward success"),
        Kind::Cloudflare | Kind::CloudflareNamed | Kind::Openai | Kind::External => false,
    }
}

impl Health {
    /// Blocks.
    pub fn is_good(&self) -> bool {
        let get = |url: &str| deskgate_web::get(url, Duration::from_secs(3)).ok();
        let is_ready = |url: &str| get(url).is_some_and(|fetched| fetched.status() == 200);
        let base = match self {
            Health::At(url) => return is_ready(url),
            Health::NamedIn(file) => std::fs::read_to_string(file).unwrap_or_default(),
        };
        let base = base.trim().trim_end_matches('/');
        // It is ready even while OpenAI refuses it. An older one does not tell about that.
        let polling = get(&format!("{base}/health/control-plane")).and_then(|fetched| {
            serde_json::from_slice::<Value>(&fetched.bytes(1 << 16).ok()?).ok()
        });
        polling.is_none_or(|polling| polling["status"] != "degraded")
            && is_ready(&format!("{base}/readyz"))
    }
}
