//! Keeps a tunnel's program running, and finds out whether the tunnel works.

use std::{
    collections::VecDeque,
    io::{self, BufRead, Read},
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use deskgate_api::{
    IoContext, Result, TunnelKind, TunnelState, bail, error, shorten, visible_line,
};
use deskgate_platform::{JOB_VARIABLE, ProcessTree, Streams};
use deskgate_store::Secrets;
use tokio::{sync::mpsc, time::sleep};

use super::{
    Tunnel,
    programs::{self, Health, Inputs, Launch},
    saved, secret_name,
};
use crate::sockets::blocking;

const FIRST_DELAY: Duration = Duration::from_secs(1);
const LONGEST_DELAY: Duration = Duration::from_secs(60);
/// A program that says it is not connected for this long is started afresh.
const PATIENCE: Duration = Duration::from_secs(300);

impl Tunnel {
    pub(super) async fn supervise(self: Arc<Self>) {
        let (mut delay, kind) = (FIRST_DELAY, self.config.kind);
        while let Ok(Some(program)) = blocking(move || Ok(programs::find_program(kind))).await {
            let began = Instant::now();
            let Err(error) = self.run_once(program).await;
            if began.elapsed() > LONGEST_DELAY {
                delay = FIRST_DELAY;
            }
            self.set_state(
                TunnelState::Down,
                Some(format!("{} It is tried again in {} s.", error.message, delay.as_secs())),
            );
            sleep(delay).await;
            delay = LONGEST_DELAY.min(delay * 2);
            self.live.lock().restarts += 1;
        }
        self.set_state(TunnelState::Up, None);
        self.prove().await;
    }

    async fn run_once(self: &Arc<Self>, program: Result<PathBuf>) -> Result<!> {
        let (kind, this) = (self.config.kind, self.clone());
        let program = program?;
        let (credential, injected) = blocking(move || this.credentials()).await?;
        let inputs = Inputs {
            config: &self.config,
            port: self.site.port,
            credential: credential.as_deref(),
            injected: injected.as_deref(),
            scratch: self.data.join("tunnel.tmp"),
        };
        let Launch { mut command, url, health } = programs::launch(program, inputs).await?;
        // The watchdog finds what it leaves behind by this. Without the data folder's tag, it is no job.
        command.env(JOB_VARIABLE, format!(".{}.tunnel", std::process::id()));
        url.map(|url| self.publish(&url)).transpose()?;
        let spawn = || {
            let mut launch = deskgate_platform::Launch::inheriting(command.into_std());
            let output = Streams::pipes(&mut launch, false)?.output;
            Ok((lines_of(output), ProcessTree::spawn(launch)?))
        };
        let (mut lines, mut tree) = spawn().about("Starting the tunnel's program")?;
        self.set_state(TunnelState::Starting, None);

        let (mut last, mut cause) = (VecDeque::new(), None);
        let read = async {
            let mut announced = false;
            while let Some(line) = lines.recv().await {
                if let Some(url) = programs::announced_url(kind, &line).filter(|_| !announced) {
                    announced = self.publish(&url).is_ok();
                }
                if programs::announces_ready(kind, &line) {
                    cause = None;
                    self.set_state(TunnelState::Up, None);
                } else if !line.starts_with("debug1:") && !line.trim().is_empty() {
                    last.push_back(redacted(&line, credential.as_deref()));
                    last.drain(..last.len().saturating_sub(3));
                    let complaint = programs::complaint(kind, &line)
                        .map(|said| redacted(&said, credential.as_deref()));
                    // Tailscale waits here, with a link, until the owner has allowed Funnel.
                    let shown = (kind == TunnelKind::Tailscale)
                        .then(|| Vec::from(last.clone()).join(" "))
                        .or(complaint.clone());
                    if shown.is_some() && self.live.lock().state == TunnelState::Starting {
                        self.set_state(TunnelState::Starting, shown);
                    }
                    cause = complaint.or(cause.take());
                }
            }
            std::future::pending::<()>().await;
        };
        let exit = async {
            let status = tree.wait().await;
            // Its last words explain why.
            sleep(Duration::from_millis(100)).await;
            status.map_or_else(|cause| cause.to_string(), |status| status.to_string())
        };
        let status = tokio::select! {
            status = exit => status,
            _ = async { tokio::join!(read, self.prove()) } => String::new(),
            () = self.watch_health(health) => "it could not connect".to_owned(),
        };
        // ngrok's last words are only a code and a link.
        let words = cause.filter(|_| kind == TunnelKind::Ngrok);
        let words = words.unwrap_or_else(|| Vec::from(last).join(" "));
        bail!(Unavailable, "Its program ended ({status}). {words}")
    }

    /// The vendor's credential, and the token that the OpenAI tunnel adds to requests.
    fn credentials(&self) -> Result<(Option<String>, Option<String>)> {
        let kind = self.config.kind;
        let missing = || {
            error!(
                Unavailable,
                "Its credential is not in the keyring. Unlock the keyring, or enter it again."
            )
        };
        let credential = match saved(&self.owner)?.credentials.contains(&kind) {
            true => Some(Secrets::new(&self.data).get(&secret_name(kind))?.ok_or_else(missing)?),
            false => programs::credential_variable(kind).and_then(|name| std::env::var(name).ok()),
        };
        Ok((
            credential,
            (kind == TunnelKind::Openai).then(|| self.owner.injected_token()).transpose()?,
        ))
    }

    /// Ends when the program has been unhealthy for too long.
    async fn watch_health(&self, health: Option<Health>) {
        let Some(health) = health else { return std::future::pending().await };
        let (mut good_at, mut was_good) = (Instant::now(), false);
        while good_at.elapsed() < PATIENCE {
            let health = health.clone();
            let good = blocking(move || Ok(health.is_good())).await == Ok(true);
            if good != was_good {
                let state = if good { TunnelState::Up } else { TunnelState::Starting };
                self.set_state(
                    state,
                    (!good).then(|| "It lost its connection, and is reconnecting.".to_owned()),
                );
            }
            if good || self.reachable() == Some(Ok(())) {
                good_at = Instant::now();
            }
            was_good = good;
            let eager = !good && good_at.elapsed() < Duration::from_secs(15);
            sleep(Duration::from_millis(if eager { 200 } else { 15_000 })).await;
        }
    }

    /// Asks for the public address until it answers, and again whenever the tunnel has been down.
    /// A working tunnel is left alone, because some vendors count requests.
    async fn prove(self: &Arc<Self>) {
        let mut changes = self.owner.revisions();
        let mut delay = Duration::from_millis(500);
        loop {
            let wanted = || {
                self.site.origin().is_some()
                    && self.live.lock().state == TunnelState::Up
                    && self.reachable() != Some(Ok(()))
            };
            while !wanted() {
                delay = Duration::from_millis(500);
                _ = changes.changed().await;
            }
            let this = self.clone();
            _ = blocking(move || Ok(this.probe())).await;
            sleep(delay).await;
            delay = PATIENCE.min(delay * 3 / 2);
        }
    }
}

/// The lines of a program's output, each cut to a sensible length.
fn lines_of(reader: impl Read + Send + 'static) -> mpsc::Receiver<String> {
    let (sender, receiver) = mpsc::channel(64);
    std::thread::spawn(move || {
        let (mut reader, mut line) = (io::BufReader::new(reader), Vec::new());
        while reader.by_ref().take(8192).read_until(b'\n', &mut line).is_ok_and(|count| count > 0)
            && sender.blocking_send(String::from_utf8_lossy(&line).trim_end().to_owned()).is_ok()
        {
            line.clear();
        }
    });
    receiver
}

/// Programs quote rejected credentials, and the addresses of failed requests.
fn redacted(line: &str, credential: Option<&str>) -> String {
    let line =
        credential.map_or(line.to_owned(), |credential| line.replace(credential, "[secret]"));
    let is_ours = |word: &str| {
        ["dg_", "dga_", "dgr_", "dgc_", "ticket="].iter().any(|mark| word.contains(mark))
    };
    let words: Vec<_> =
        line.split_whitespace().map(|word| if is_ours(word) { "[secret]" } else { word }).collect();
    visible_line(&shorten(&words.join(" "), 300))
}
