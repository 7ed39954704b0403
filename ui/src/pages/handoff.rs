//! A project's ways to other chats and agents: its plan, and its context bundle.

use deskgate_api::{
    AGENTS, Assignment, BundleWish, Handoff, OwnerRequest, PlanState, Result, count,
};
use leptos::prelude::*;

use crate::{
    backend,
    parts::confirmed,
    state::{Page, State},
};

pub fn handoff(id: StoredValue<String>) -> impl IntoView {
    let (state, query, bundle) =
        (State::get(), RwSignal::new(String::new()), RwSignal::new(None::<String>));
    // This also finds that the project's folder is missing, which belongs on its own card.
    let request = move || OwnerRequest::Handoff { project: id.get_value() };
    let current = state.keep_answered::<Option<Handoff>, _>(request, Some);
    let shown = move |answer: Result<Option<Handoff>>| match answer {
        Ok(now) => now.map(|now| plan(id, now)).into_any(),
        Err(error) => view! { <p class="note" role="status">{error.message}</p> }.into_any(),
    };
    let prepare = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        let request = OwnerRequest::Bundle {
            project: id.get_value(),
            wish: BundleWish { query: query.get(), ..BundleWish::default() },
        };
        state.attempt(async move {
            backend::ask(request).await.map(|text| _ = bundle.try_set(Some(text)))
        });
    };
    // The clipboard takes text only in the moment of a click.
    let ready = move |text: String| {
        let (copied, size) = (RwSignal::new(false), count(text.len() / 4000 * 1000, "token"));
        let copy = move |_| {
            _ = window().navigator().clipboard().write_text(&text);
            copied.set(true);
        };
        view! { <button type="button" class="primary" title=format!("About {size}") on:click=copy>{move || if copied.get() { "Copied" } else { "Copy" }}</button> }
    };
    view! {
        {move || current.get().map(shown)}
        <details>
            <summary>"Context for a chat with no tools"</summary>
            <form class="row" on:submit=prepare>
                <input class="grow" type="text" aria-label="Topic" placeholder="Names or words that the task is about" bind:value=query on:input=move |_| bundle.set(None) />
                <button type="submit">"Prepare"</button>
                {move || bundle.get().map(ready)}
            </form>
        </details>
    }
}

fn plan(id: StoredValue<String>, now: Handoff) -> impl IntoView {
    let (state, sha256) = (State::get(), StoredValue::new(now.sha256));
    let button = move |((_, command), label): ((&str, &'static str), &'static str)| {
        confirmed(label, "Start it, with all of my access", move || {
            let (sha256, command) = (sha256.get_value(), command.to_owned());
            let assignment = Assignment { sha256, command, ..Assignment::default() };
            let request = OwnerRequest::RunHandoff { project: id.get_value(), assignment };
            state.attempt(async move {
                backend::ask::<()>(request).await.map(|()| state.page.set(Page::Jobs))
            });
        })
    };
    view! {
        <details open={now.state == PlanState::Waiting}>
            <summary>{format!("A client's plan ({}, {})", now.state, count(now.plan.lines().count(), "line"))}</summary>
            <div class="stack">
                {(!now.cause.is_empty()).then(|| view! { <p class="note">{now.cause.clone()}</p> })}
                <div class="block"><pre class="plan" tabindex="0">{now.plan}</pre></div>
                <div class="row">{AGENTS.into_iter().zip(["Give to Codex", "Give to Claude Code", "Give to OpenCode"]).map(button).collect_view()}</div>
            </div>
        </details>
    }
}
