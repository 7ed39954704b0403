//! The pictures of the screen that clients have been sent.

use deskgate_api::{EncodedPicture, OwnerRequest, Screenshot};
use leptos::prelude::*;

use crate::{
    parts::{confirmed, empty, heading, list, moment},
    state::{State, load},
};

/// Older ones load when they are opened.
const SHOWN_AT_ONCE: usize = 6;

#[component]
pub fn Screenshots() -> impl IntoView {
    let all = State::get().keep_loaded::<Vec<Screenshot>>(|| OwnerRequest::Screenshots);
    let is_recent = move |shot: &Screenshot| {
        all.with_untracked(|all| {
            all.iter().flatten().take(SHOWN_AT_ONCE).any(|other| other.id == shot.id)
        })
    };
    let none = || {
        empty(
            "No picture of your screen has been sent",
            "When you let a client see your screen, the picture that it got is kept here.",
        )
    };
    view! {
        <div class="row">{heading("Screenshots", "What clients have seen of your screen. Deleting one here does not take it back from the client.")}</div>
        {list(all, |shot| shot.id.clone(), move |shot| screenshot(is_recent(&shot), shot), none)}
    }
}

fn screenshot(is_recent: bool, shot: Screenshot) -> impl IntoView {
    let Screenshot { id, at, client, project, what, purpose } = shot;
    let (state, id, picture) =
        (State::get(), StoredValue::new(id), RwSignal::new(None::<EncodedPicture>));
    let fetch = move || {
        state.attempt(async move {
            load(picture, OwnerRequest::Picture { id: id.get_value() }).await.map(drop)
        })
    };
    is_recent.then(fetch);
    let alt = what.clone();
    view! {
        <section class="card">
            <div class="row">
                <div class="grow">
                    <h2>{format!("To {client} in {project}")}</h2>
                    <p class="quiet">{format!("{}. {what}", moment(at))}</p>
                </div>
                {confirmed("Delete", "Delete this picture", move || state.send(OwnerRequest::DeleteScreenshot { id: id.get_value() }))}
            </div>
            {purpose.map(|purpose| view! { <p class="purpose"><span class="quiet">"In its own words: "</span>{purpose}</p> })}
            {move || match picture.get() {
                Some(picture) => view! { <img class="picture" src=picture.data_url() alt=alt.clone() /> }.into_any(),
                None => view! { <div class="row"><button on:click=move |_| fetch()>"Show the picture"</button></div> }.into_any(),
            }}
        </section>
    }
}
