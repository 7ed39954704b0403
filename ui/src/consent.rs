//! A sign-in from outside, which the owner allows by entering its code.

use deskgate_api::{Consent, OwnerRequest, Terms};
use leptos::prelude::*;

use crate::{
    backend,
    pages::clients::{project_ticks, scope_ticks, tool_choice},
    state::State,
};

/// Asks for a code while any sign-in waits, and then shows the one that has it.
pub fn sign_in() -> impl IntoView {
    let state = State::get();
    let entered = RwSignal::new(None::<Consent>);
    let any_waits = Memo::new(move |_| state.sign_ins() > 0);
    // It may have been decided elsewhere, or have expired.
    Effect::new(move |earlier: Option<Option<String>>| {
        let id = entered.with(|own| Some(own.as_ref()?.id.clone()));
        let now = state.now.get();
        let waits = state.consents.with(|all| {
            all.iter().flatten().any(|own| Some(&own.id) == id.as_ref() && now < own.expires_at)
        });
        // One among very many is listed only once its code has been entered.
        if !waits && id.is_some() && earlier.flatten() == id {
            entered.set(None);
        }
        id.filter(|_| waits)
    });
    move || match entered.get() {
        _ if !any_waits.get() => ().into_any(),
        Some(consent) => terms(consent, entered).into_any(),
        None => code_form(entered).into_any(),
    }
}

fn code_form(entered: RwSignal<Option<Consent>>) -> impl IntoView {
    let (state, code) = (State::get(), RwSignal::new(String::new()));
    let find = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        let request = OwnerRequest::FindConsent { code: code.get() };
        state.attempt(async move {
            backend::ask(request).await.map(|consent| _ = entered.try_set(Some(consent)))
        });
    };
    let waiting = move || state.consents.get().unwrap_or_default();
    let deny_all = move |_| {
        waiting().into_iter().for_each(|consent| {
            state.send(OwnerRequest::DecideConsent { code: consent.id, terms: None })
        })
    };
    view! {
        <section class="card">
            <h2>"Enter the code that your browser shows"</h2>
            {move || waiting().iter().map(|consent| view! { <p class="quiet">{consent.in_words()}</p> }).collect_view()}
            <form class="row" on:submit=find>
                <input class="code" type="text" aria-label="Code" placeholder="XXXX-XXXX" autocomplete="off" required bind:value=code />
                <button class="primary" type="submit">"Continue"</button>
                <button class="danger" type="button" on:click=deny_all>"I did not start this"</button>
            </form>
        </section>
    }
}

fn terms(consent: Consent, entered: RwSignal<Option<Consent>>) -> impl IntoView {
    let (state, id) = (State::get(), StoredValue::new(consent.id.clone()));
    let (scopes, projects, tools) = (
        RwSignal::new(
            consent
                .scopes
                .iter()
                .copied()
                .filter(|scope| !consent.new_scopes.contains(scope))
                .chain(consent.kept_scopes.clone())
                .collect::<Vec<_>>(),
        ),
        RwSignal::new(consent.projects.clone()),
        RwSignal::new(consent.tools),
    );
    let decide = move |terms| {
        state.send(OwnerRequest::DecideConsent { code: id.get_value(), terms });
        entered.set(None);
    };
    let chosen = move || Terms {
        scopes: Some(scopes.get()),
        projects: Some(projects.get()),
        tools: Some(tools.get()),
    };
    view! {
        <section class="card">
            <h2>{format!("Connect {}?", consent.client)}</h2>
            <p>{consent.in_words()}" Each project's mode still decides what asks you first."</p>
            {scope_ticks(move || scopes.get(), move |chosen| scopes.set(chosen))}
            {project_ticks(move || projects.get(), move |chosen| projects.set(chosen))}
            <div class="row">
                {tool_choice(move || tools.get(), move |chosen| tools.set(chosen))}
                <span class="grow"></span>
                <button class="danger" on:click=move |_| decide(None)>"Deny"</button>
                <button class="primary" on:click=move |_| decide(Some(chosen()))>"Allow access"</button>
            </div>
        </section>
    }
}
