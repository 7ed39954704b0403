//! How far set-up has come, judged by real traffic alone.

use deskgate_api::{Connection, Result, Route, Seen, Step, TunnelKind, TunnelState, TunnelStatus};
use deskgate_gate::Owner;

use crate::tunnel::{self, Tunnels};

pub(crate) fn describe(owner: &Owner, tunnels: Option<&Tunnels>) -> Result<Connection> {
    let tunnel = tunnels.and_then(Tunnels::current);
    let status = tunnel.as_ref().map(|tunnel| tunnel.status());
    let (last_request_at, last_client_request_at) =
        tunnels.map(|tunnels| tunnels.traffic.last_seen()).unwrap_or_default();
    let clients: Vec<_> = owner
        .clients()
        .into_iter()
        .filter(|client| client.route == Route::Tunnel && !client.revoked)
        .collect();
    let any =
        |has: fn(&Seen) -> bool| status.is_some() && clients.iter().any(|client| has(&client.seen));

    let up = status.as_ref().is_some_and(|status| status.state == TunnelState::Up);
    let reachable = tunnel.as_ref().and_then(|tunnel| tunnel.reachable());
    // Where this computer cannot reach its own public address, a client's request still proves it.
    let reached = up
        && (reachable == Some(Ok(()))
            || tunnel.is_some_and(|tunnel| last_client_request_at >= Some(tunnel.changed_at())));
    let step = |title: &str, done, advice: String| Step { title: title.to_owned(), done, advice };
    let mut steps = vec![
        step(
            "The tunnel is up",
            up,
            status.as_ref().map_or("Choose a tunnel.".to_owned(), TunnelStatus::in_words),
        ),
        step("It can be reached from outside", reached, reach_advice(status.as_ref(), reachable)),
        step("ChatGPT is authorised", any(|seen| seen.admitted), sign_in_advice(status.as_ref())),
        step(
            "It has listed the tools",
            any(|seen| seen.listed.is_some()),
            "In ChatGPT, open the Deskgate plugin's page and refresh it.".to_owned(),
        ),
        step(
            "Its first call has arrived",
            any(|seen| seen.called),
            "In a new chat, send: @Deskgate list my projects".to_owned(),
        ),
    ];

    // A failed check from here does not mean that ChatGPT cannot get through, so signing in is open too.
    let next = steps.iter().position(|step| !step.done);
    let also =
        (next == Some(1) && steps[1].advice != steps[2].advice && !steps[2].done).then_some(2);
    steps
        .iter_mut()
        .enumerate()
        .filter(|(index, _)| ![next, also].contains(&Some(*index)))
        .for_each(|(_, step)| step.advice.clear());

    let moved =
        status.as_ref().and_then(|status| status.previous_url.as_ref().zip(status.mcp_url()));
    let moved = moved.map(|(before, now)| format!("The public address has changed from {before}. In ChatGPT, remove Deskgate and add it again with {now}."));
    let outdated = owner.outdated_clients().into_iter().map(|name| {
        format!(
            "{name} has an outdated tool list. In that app, open Deskgate's page and refresh it."
        )
    });
    let warnings = moved.into_iter().chain(outdated).collect();
    Ok(Connection {
        config: tunnel::saved(owner)?.config,
        tunnel: status,
        steps,
        last_request_at,
        last_client_request_at,
        warnings,
    })
}

fn reach_advice(status: Option<&TunnelStatus>, probe: Option<Result<()>>) -> String {
    let Some(status) = status else { return String::new() };
    let failure =
        probe.and_then(Result::err).map_or("Checking…".to_owned(), |error| error.message);
    let hint = match status.kind {
        TunnelKind::Openai => return sign_in_advice(Some(status)),
        TunnelKind::External => format!("Your proxy has to forward to http://{}.", status.listen),
        TunnelKind::CloudflareNamed => format!(
            "In Cloudflare, the host name has to lead to this tunnel and to http://{}.",
            status.listen
        ),
        TunnelKind::Ssh => {
            "The proxy on your server has to forward to the remote port on its 127.0.0.1."
                .to_owned()
        }
        TunnelKind::Cloudflare | TunnelKind::Ngrok | TunnelKind::Tailscale => {
            "A new address can take a few minutes to start working.".to_owned()
        }
    };
    format!("{failure} {hint}")
}

fn sign_in_advice(status: Option<&TunnelStatus>) -> String {
    let start = "Open chatgpt.com/plugins, press the plus button and choose Add custom MCP server. Name it Deskgate";
    let how = match status.and_then(TunnelStatus::mcp_url) {
        Some(url) => format!(
            "{start}, enter {url} and choose OAuth. Then enter the code that your browser shows here."
        ),
        None => format!("{start}, choose Tunnel, pick yours and choose no authentication."),
    };
    format!(
        "{how} If your plan has no such button, `deskgate context` makes a text to paste instead."
    )
}
