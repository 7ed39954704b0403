//! What the empty queue shows: the way from a folder to a first call, and after that a quiet note.

use deskgate_api::{Activity, ActivityFilter, ActivityKind, OwnerRequest};
use leptos::prelude::*;

use super::projects::add_button;
use crate::{
    parts::{empty, loading, moment},
    state::{Loaded, Page, State},
};

pub fn welcome() -> impl IntoView {
    let state = State::get();
    let calls = latest();
    let has_project = Memo::new(move |_| {
        state.projects.with(|projects| projects.as_ref().map(|projects| !projects.is_empty()))
    });
    move || {
        match (has_project.get(), calls.get().map(|mut calls| calls.pop())) {
        _ if state.sign_ins() > 0 => ().into_any(),
        (None, _) | (_, None) => loading().into_any(),
        (Some(true), Some(Some(last))) => view! {
            {empty("Nothing is waiting", "When a client wants to edit a file or run a command, it shows up here at once.")}
            {confirmation(&last)}
        }
        .into_any(),
        (Some(has_project), _) => steps(has_project).into_any(),
    }
    }
}

/// Confirms that a client has got through, once one has.
pub fn last_call() -> impl IntoView {
    let calls = latest();
    move || calls.with(|calls| calls.iter().flatten().next().map(confirmation))
}

fn latest() -> Loaded<Vec<Activity>> {
    let filter = ActivityFilter { kind: ActivityKind::Calls, ..ActivityFilter::default() };
    State::get().keep_loaded(move || OwnerRequest::Activity {
        limit: 1,
        before: None,
        filter: filter.clone(),
    })
}

fn confirmation(last: &Activity) -> impl IntoView + use<> {
    let is_current = State::get()
        .clients
        .with(|all| all.iter().flatten().any(|own| own.name == last.actor && !own.revoked));
    is_current.then(|| view! { <p class="fact good" role="status">{Page::Connect.icon()}{format!("It works: {} last called at {}.", last.actor, moment(last.at))}</p> })
}

fn steps(has_project: bool) -> impl IntoView {
    let state = State::get();
    view! {
        <section class="card welcome">
            <img src="icon.svg" alt="" />
            <h2>{if has_project { "Now connect your AI" } else { "Start with a project" }}</h2>
            <ol class="steps">
                <li class:done=has_project>
                    <b>"Pick a folder"</b>
                    <p class="quiet">"AI clients may read it. They ask here before they change or run anything."</p>
                    {(!has_project).then(add_button)}
                </li>
                <li>
                    <b>"Connect ChatGPT, or an app on this computer"</b>
                    <p class="quiet">"Deskgate shows what to paste where."</p>
                    {has_project.then(|| view! { <button class="primary" on:click=move |_| state.page.set(Page::Connect)>"Connect a client"</button> })}
                </li>
                <li>
                    <b>"Make a first call"</b>
                    <p class="quiet">"Ask it “What is in my project?”. This page confirms when the call arrives."</p>
                </li>
            </ol>
        </section>
    }
}
