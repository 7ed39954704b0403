//! Connecting ChatGPT, step by step, and apps on this computer.

use deskgate_api::{
    Connection, Credential, Field, NewClient, ServerRequest, Step, ToolSet, TunnelConfig,
    TunnelKind, local_configurations,
};
use leptos::{ev::SubmitEvent, prelude::*};
use serde_json::json;

use crate::{
    backend,
    consent::sign_in,
    parts::{choice, copyable, heading, moment, tick},
    state::State,
};

#[component]
pub fn Connect() -> impl IntoView {
    let state = State::get();
    let config = Memo::new(move |_| {
        state
            .connection
            .with(|connection| connection.as_ref().map(|connection| connection.config.clone()))
    });
    let has_address = Memo::new(move |_| {
        state.connection.get().and_then(|connection| connection.tunnel?.public_url).is_some()
    });
    view! {
        <div class="row">{heading("Connect", "Each step turns green when a real request has proved it.")}</div>
        {sign_in()}
        {super::welcome::last_call()}
        <section class="card">
            <h2>"ChatGPT"</h2>
            {move || config.get().map(tunnel_form)}
            {move || state.connection.get().filter(|connection| connection.config.is_some()).map(progress)}
            <Show when=move || has_address.get()>
                <details>
                    <summary>"If you chose “no authentication” in ChatGPT"</summary>
                    <p class="quiet">"Use a secret address instead of signing in. Whoever has it can use Deskgate, until you revoke it under Clients."</p>
                    {credential_form(Credential::SecretUrl, "Create secret address")}
                </details>
            </Show>
        </section>
        <section class="card">
            <h2>"Apps on this computer"</h2>
            {local_apps()}
            <details>
                <summary>"If an app wants an address and a token"</summary>
                {credential_form(Credential::LocalToken, "Create token")}
            </details>
        </section>
    }
}

fn tunnel_form(saved: Option<TunnelConfig>) -> impl IntoView {
    let state = State::get();
    let is_on = saved.is_some();
    let saved = saved.unwrap_or(TunnelConfig {
        kind: TunnelKind::Tailscale,
        public_url: None,
        target: None,
        remote_port: None,
    });
    let kind = RwSignal::new(saved.kind);
    let [public_url, target, credential] =
        [saved.public_url, saved.target, None].map(|text| RwSignal::new(text.unwrap_or_default()));
    let start = move |event: SubmitEvent| {
        event.prevent_default();
        let guide = kind.get().guide();
        let given = |field: Option<Field>, value: RwSignal<String>| field.map(|_| value.get());
        let config = TunnelConfig {
            kind: kind.get(),
            public_url: given(guide.public_url, public_url),
            target: given(guide.target, target),
            remote_port: saved.remote_port,
        };
        let secret = given(guide.credential, credential).filter(|text| !text.is_empty());
        let request = ServerRequest::SetTunnel { config: Some(config), credential: secret };
        state.attempt(async move {
            let answer = backend::ask::<serde::de::IgnoredAny>(request).await;
            answer.map(|_| _ = credential.try_set(String::new()))
        });
    };
    let input = |field: Option<Field>, kind: &'static str, value: RwSignal<String>| {
        field.map(|Field { label, .. }| view! { <input type=kind aria-label=label placeholder=label autocomplete="off" bind:value=value /> })
    };
    let fields = move || {
        let guide = kind.get().guide();
        view! {
            <p class="quiet">{guide.about}</p>
            {input(guide.public_url, "text", public_url)}
            {input(guide.target, "text", target)}
            {input(guide.credential, "password", credential)}
        }
    };
    // One vendor's key must not go to another.
    let choose = move |chosen| {
        [public_url, target, credential].iter().for_each(|field| field.set(String::new()));
        kind.set(chosen);
    };
    let turn_off = move |_| state.send(ServerRequest::SetTunnel { config: None, credential: None });
    view! {
        <details open=!is_on>
            <summary>{if is_on { "Change the tunnel" } else { "ChatGPT reaches this computer through a tunnel. Choose one:" }}</summary>
            <form class="stack" on:submit=start>
                {choice("Tunnel", move || kind.get(), |kind| kind.guide().title, choose)}
                {fields}
                <div class="row">
                    <button class="primary" type="submit">"Start the tunnel"</button>
                    {is_on.then(|| view! { <button type="button" on:click=turn_off>"Turn it off"</button> })}
                </div>
            </form>
        </details>
    }
}

fn progress(connection: Connection) -> impl IntoView {
    let Connection { tunnel, steps, last_request_at, last_client_request_at, warnings, .. } =
        connection;
    let state = State::get();
    let next = steps.iter().position(|step| !step.done);
    let step = |(index, Step { title, done, advice })| {
        view! {
            <li class:done=done aria-current=(next == Some(index)).then_some("step")>
                <b>{title}</b><span class="unseen">{if done { " (done)" } else { " (not yet)" }}</span>
                {(!advice.is_empty()).then(|| view! { <p class="quiet">{advice}</p> })}
            </li>
        }
    };
    let seen = |at: Option<i64>| at.map_or("none since Deskgate started".to_owned(), moment);
    view! {
        {warnings.into_iter().map(|warning| view! { <p class="note" role="status">{warning}</p> }).collect_view()}
        <ol class="steps">{steps.into_iter().enumerate().map(step).collect_view()}</ol>
        {tunnel.as_ref().and_then(|tunnel| tunnel.mcp_url()).map(|url| copyable("The address for ChatGPT or Claude".into(), url))}
        <div class="row">
            <dl class="grow">
                <dt>"Tunnel"</dt><dd>{tunnel.map(|tunnel| format!("{}, {}", tunnel.kind, tunnel.state))}</dd>
                <dt>"Last request from a client"</dt><dd>{seen(last_client_request_at)}</dd>
                <dt>"Last request from anyone"</dt><dd>{seen(last_request_at)}</dd>
            </dl>
            <button on:click=move |_| state.send(ServerRequest::Doctor)>"Check again"</button>
        </div>
    }
}

fn local_apps() -> impl IntoView {
    let (program, chosen) = (RwSignal::new(None::<String>), RwSignal::new(0));
    State::get().attempt(async move {
        backend::console_program().await.map(|path| _ = program.try_set(Some(path)))
    });
    move || {
        let apps = local_configurations(&program.get()?);
        let tab = |(index, (app, ..)): (usize, &(&'static str, _, _))| {
            view! { <button aria-pressed=(chosen.get() == index).to_string() on:click=move |_| chosen.set(index)>{*app}</button> }
        };
        let (_, place, text) = apps[chosen.get()].clone();
        Some(view! {
            <div class="row">{apps.iter().enumerate().map(tab).collect_view()}</div>
            {copyable(format!("Add this to {place}"), text)}
        })
    }
}

fn credential_form(credential: Credential, action: &'static str) -> impl IntoView {
    let state = State::get();
    let (name, read_only, added) =
        (RwSignal::new(String::new()), RwSignal::new(false), RwSignal::new(None));
    let add = move |event: SubmitEvent| {
        event.prevent_default();
        let request = ServerRequest::AddClient {
            name: name.get(),
            read_only: read_only.get(),
            tools: ToolSet::default(),
            credential,
        };
        state.attempt(async move {
            backend::ask(request).await.map(|client| _ = added.try_set(Some(client)))
        });
    };
    let shown = move |NewClient { name, url, token }| {
        let with_header = json!({"type": "http", "url": url, "headers": {"Authorization": format!("Bearer {token}")}});
        let text =
            if credential == Credential::SecretUrl { url } else { format!("{with_header:#}") };
        copyable(format!("For {name}. It is shown only this once"), text)
    };
    view! {
        <div class="stack">
            <form class="row" on:submit=add>
                <input class="grow" type="text" aria-label=format!("Name, to {}", action.to_lowercase()) placeholder="A name for the app" required bind:value=name />
                {tick("Read only".into(), move || read_only.get(), move |checked| read_only.set(checked))}
                <button type="submit">{action}</button>
            </form>
            {move || added.get().map(shown)}
        </div>
    }
}
