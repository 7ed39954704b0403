//! The live queue.

use leptos::prelude::*;

use super::projects::add_button;
use crate::{
    card::card,
    parts::{empty, heading, list},
    state::State,
};

#[component]
pub fn Approvals() -> impl IntoView {
    view! {
        <div class="row">{heading("Approvals", "Nothing here happens until you allow it.")}</div>
        {list(State::get().approvals, |approval| approval.id.clone(), card, nothing_waiting)}
        {crate::consent::sign_in()}
    }
}

fn nothing_waiting() -> impl IntoView {
    let state = State::get();
    move || {
        match state.projects.with(|projects| projects.as_ref().is_some_and(Vec::is_empty)) {
        true => view! {
            <div class="card empty">
                <h2>"Start with a project"</h2>
                <p class="quiet">"Choose a folder that AI clients may read. They will ask here before they change or run anything."</p>
                {add_button()}
            </div>
        }
        .into_any(),
        false if state.sign_ins() > 0 => ().into_any(),
        false => empty("Nothing is waiting", "When a client wants to edit a file or run a command, it shows up here at once.").into_any(),
    }
    }
}
