//! Saved decisions.

use deskgate_api::{GrantView, OwnerRequest};
use leptos::prelude::*;

use crate::{
    parts::{empty, has_just_moved, heading, held, is_single, list, moment},
    state::State,
};

#[component]
pub fn Grants() -> impl IntoView {
    let none = || {
        empty(
            "No grants are saved",
            "“Allow for an hour” and “Always allow” save one. You can revoke each here.",
        )
    };
    view! {
        <div class="row">{heading("Grants", "What clients may do without asking again.")}</div>
        {list(State::get().grants, |grant| format!("{grant:?}"), grant, none)}
    }
}

fn grant(grant: GrantView) -> impl IntoView {
    let GrantView { id, client, project, allows, expires_at, .. } = grant;
    let state = State::get();
    let own_id = id.clone();
    let is_held = held(has_just_moved(state.grants, move |own| own.id == own_id));
    let term = move || match expires_at {
        None => "Until you revoke it".to_owned(),
        Some(end) if end <= state.now.get() => "Expired".to_owned(),
        Some(end) => format!("Until {}", moment(end)),
    };
    let revoke = move |click| {
        if is_single(&click) {
            state.send(OwnerRequest::RevokeGrant { id: id.clone() });
        }
    };
    view! {
        <section class="card grant">
            <div class="row">
                <div class="grow">
                    <h2>{format!("{client} may {allows}")}</h2>
                    <p class="quiet">{format!("In {project}. ")}{term}</p>
                </div>
                <button class="danger" aria-disabled=is_held on:click=revoke>"Revoke"</button>
            </div>
        </section>
    }
}
