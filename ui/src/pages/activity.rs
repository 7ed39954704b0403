//! The calls and decisions, a page at a time.

use std::collections::BTreeSet;

use deskgate_api::{Activity, ActivityFilter, ActivityKind, OWNER, OwnerRequest};
use leptos::prelude::*;

use crate::{
    backend,
    parts::{choice, heading, list, moment},
    state::State,
};

const PAGE: u32 = 100;

#[component]
pub fn ActivityLog() -> impl IntoView {
    let (state, filter) = (State::get(), RwSignal::new(ActivityFilter::default()));
    // Where each page that has been turned ended.
    let turned = RwSignal::new(Vec::new());
    let entries = state.keep_loaded::<Vec<Activity>>(move || OwnerRequest::Activity {
        limit: PAGE,
        before: turned.get().pop(),
        filter: filter.get(),
    });
    let narrow = move |change: &dyn Fn(&mut ActivityFilter)| {
        turned.set(Vec::new());
        filter.update(change);
    };
    let last =
        move || entries.with(|entries| Some(entries.as_ref()?.get(PAGE as usize - 1)?.number));
    let names = |label: &'static str,
                 names: Memo<Vec<String>>,
                 set: fn(&mut ActivityFilter, Option<String>)| {
        let changed = move |event| {
            narrow(&|filter| {
                set(filter, Some(event_target_value(&event)).filter(|name| !name.is_empty()))
            })
        };
        let option = |name: String| view! { <option value=name.clone()>{name.clone()}</option> };
        view! { <label class="field"><span class="quiet">{label}</span><select on:change=changed><option value="">"Any"</option><For each=move || names.get() key=String::clone children=option /></select></label> }
    };
    let clients =
        Memo::new(move |_| state.clients.get().into_iter().flatten().map(|own| own.name).collect());
    // The log keeps a project's former name, so a chosen one stays.
    let projects = Memo::new(move |_| {
        let names = state.projects.get().into_iter().flatten().map(|own| own.name);
        Vec::from_iter(BTreeSet::from_iter(names.chain(filter.get().project)))
    });
    let export = move |_| {
        state.attempt(
            async move { backend::export_activity(filter.get_untracked()).await.map(drop) },
        )
    };
    let none =
        || view! { <tr><td colspan="3" class="quiet">"Nothing has happened that fits."</td></tr> };
    view! {
        <div class="row">
            {heading("Activity", "Every call that arrived, and every decision. What is not here never reached Deskgate.")}
            <button on:click=export>"Export…"</button>
        </div>
        <div class="row fields" role="search">
            <label class="field grow">
                <span class="quiet">"Search"</span>
                <input type="text" aria-label="Search" placeholder="A file, a command, an outcome" on:input=move |event| narrow(&|filter| filter.text = event_target_value(&event)) />
            </label>
            {choice("Show", move || filter.get().kind, kind, move |kind| narrow(&|filter| filter.kind = kind))}
            {names("Client", clients, |filter, name| filter.actor = name)}
            {names("Project", projects, |filter, name| filter.project = name)}
        </div>
        <div class="card">
            <table>
                <thead><tr><th class="who">"Who"</th><th>"What"</th><th class="outcome">"Outcome"</th></tr></thead>
                <tbody>{list(entries, |entry| entry.number, row, none)}</tbody>
            </table>
            <Show when=move || last().is_some() || !turned.with(Vec::is_empty)>
                <div class="row">
                    <button disabled=move || turned.with(Vec::is_empty) on:click=move |_| turned.update(|turned| _ = turned.pop())>"Newer"</button>
                    <button disabled=move || last().is_none() on:click=move |_| turned.update(|turned| turned.extend(last()))>"Older"</button>
                </div>
            </Show>
        </div>
    }
}

fn kind(kind: ActivityKind) -> &'static str {
    match kind {
        ActivityKind::All => "Everything",
        ActivityKind::Calls => "Clients' calls",
        ActivityKind::Decisions => "What you did",
        ActivityKind::Problems => "Failed or refused",
    }
}

fn row(entry: Activity) -> impl IntoView {
    let actor = if entry.actor == OWNER { "You".to_owned() } else { entry.actor };
    view! {
        <tr>
            <td>{actor}<p class="quiet small">{moment(entry.at)}</p></td>
            <td>
                {entry.event.replace('_', " ")}<span class="quiet">{entry.project.map(|project| format!(" in {project}"))}</span>
                <p><code class="quiet">{entry.summary}</code></p>
            </td>
            <td>{entry.outcome.replace('_', " ")}</td>
        </tr>
    }
}
