//! The live queue.

use deskgate_api::{Decision, OwnerRequest, Span, count, shorten};
use leptos::prelude::*;

use super::welcome::welcome;
use crate::{
    backend,
    card::card,
    parts::{heading, held, list},
    state::State,
};

#[component]
pub fn Approvals() -> impl IntoView {
    let state = State::get();
    let has_several = move || state.approvals.with(|cards| cards.iter().flatten().count() > 1);
    view! {
        <div class="row">{heading("Approvals", "Nothing here happens until you allow it.")}</div>
        <Show when=has_several>{together()}</Show>
        {list(state.approvals, |approval| approval.id.clone(), card, welcome)}
        {crate::consent::sign_in()}
    }
}

/// Only ticked requests are decided, so one that has just arrived never is.
fn together() -> impl IntoView {
    let state = State::get();
    let tickable = move || {
        state.approvals.with(|cards| {
            cards
                .iter()
                .flatten()
                .filter(|card| !card.needs_folder && card.choices.is_empty())
                .map(|card| card.id.clone())
                .collect::<Vec<_>>()
        })
    };
    let ticked = Memo::new(move |_| {
        state.ticked.with(|ticked| {
            tickable().into_iter().filter(|id| ticked.contains(id)).collect::<Vec<_>>()
        })
    });
    let decide = move |decision: Decision| {
        let ids = ticked.get();
        state.ticked.set(Vec::new());
        state.attempt(async move {
            let mut failures = Vec::new();
            for id in ids {
                let failure = backend::ask::<Option<String>>(OwnerRequest::Decide {
                    id,
                    decision: decision.clone(),
                })
                .await;
                failures.extend(failure.unwrap_or_else(|error| Some(error.message)));
            }
            let causes = shorten(&failures.join(" "), 600).into_owned();
            let failed = count(failures.len(), "request");
            state.failure.set((!causes.is_empty()).then(|| format!("{failed} failed. {causes}")));
            Ok(())
        });
    };
    let is_held = held(move || ticked.with(Vec::is_empty));
    view! {
        <div class="row bar" role="group" aria-label="Decide several">
            <button aria-disabled=held(|| false) on:click=move |_| state.ticked.set(tickable())>"Select all"</button>
            <span class="grow quiet">{move || format!("{} selected", ticked.with(Vec::len))}</span>
            <button class="primary" aria-disabled=is_held on:click=move |_| decide(Decision::allow(Span::Once))>"Allow selected"</button>
            <button class="danger" aria-disabled=is_held on:click=move |_| decide(Decision::Deny { reason: None })>"Deny selected"</button>
        </div>
    }
}
