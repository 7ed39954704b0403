//! The latest calls and decisions.

use deskgate_api::{Activity, OwnerRequest};
use leptos::prelude::*;

use crate::{
    parts::{heading, list, moment},
    state::{State, load},
};

const PAGE: u32 = 200;

#[component]
pub fn ActivityLog() -> impl IntoView {
    let state = State::get();
    let (entries, limit) = (RwSignal::new(None::<Vec<Activity>>), RwSignal::new(PAGE));
    Effect::new(move || {
        state.revision.track();
        let request = OwnerRequest::Activity { limit: limit.get(), before: None };
        state.attempt(async move { load(entries, request).await.map(drop) });
    });
    let has_more = move || {
        entries.with(|entries| {
            entries.as_ref().is_some_and(|entries| entries.len() == limit.get() as usize)
        })
    };
    let none = || view! { <tr><td colspan="5" class="quiet">"Nothing has happened yet."</td></tr> };
    view! {
        <div class="row">{heading("Activity", "Every call that arrived, and every decision. What is not here never reached Deskgate.")}</div>
        <div class="card">
            <table>
                <thead><tr><th>"When"</th><th>"Who"</th><th>"Project"</th><th class="what">"What"</th><th>"Outcome"</th></tr></thead>
                <tbody>{list(entries, |entry| entry.number, row, none)}</tbody>
            </table>
            <Show when=has_more>
                <button on:click=move |_| limit.update(|limit| *limit += PAGE)>"Show older"</button>
            </Show>
        </div>
    }
}

fn row(entry: Activity) -> impl IntoView {
    view! {
        <tr>
            <td class="quiet">{moment(entry.at)}</td>
            <td>{entry.actor}</td>
            <td>{entry.project}</td>
            <td>{entry.event.replace('_', " ")}" "<code class="quiet">{entry.summary}</code></td>
            <td>{entry.outcome.replace('_', " ")}</td>
        </tr>
    }
}
