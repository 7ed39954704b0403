//! Pieces that several pages use.

use std::{fmt::Display, hash::Hash};

use deskgate_api::Millis;
use leptos::prelude::*;
use strum::VariantArray;

use crate::state::Loaded;

pub fn heading(title: &'static str, lead: &'static str) -> impl IntoView {
    view! {
        <div class="grow">
            <h1>{title}</h1>
            <p class="quiet">{lead}</p>
        </div>
    }
}

pub fn empty(title: &'static str, advice: &'static str) -> impl IntoView {
    view! {
        <div class="card empty">
            {crate::state::State::get().page.get_untracked().icon()}
            <h2>{title}</h2>
            <p class="quiet">{advice}</p>
        </div>
    }
}

/// What stands in for something that has not arrived, or has failed to.
pub fn loading() -> impl IntoView {
    let state = crate::state::State::get();
    move || match state.failure.get() {
        None => view! { <p class="quiet" role="status">"Loading…"</p> }.into_any(),
        Some(cause) => view! {
            <div class="card empty">
                <h2>"This could not be loaded"</h2>
                <p class="quiet">{cause}</p>
                <button on:click=|_| _ = window().location().reload()>"Try again"</button>
            </div>
        }
        .into_any(),
    }
}

/// A labelled field that reports its text when the owner leaves it or presses Enter.
pub fn field(
    label: &'static str,
    value: String,
    placeholder: &'static str,
    change: impl Fn(String) + 'static,
) -> impl IntoView {
    view! {
        <label class="field">
            <span class="quiet">{label}</span>
            <input type="text" value=value placeholder=placeholder on:change=move |event| change(event_target_value(&event)) />
        </label>
    }
}

/// The items of a list, or what to show while it loads or is empty. An item is drawn again only
/// when its key changes.
pub fn list<T, K, V, E>(
    items: Loaded<Vec<T>>,
    key: fn(&T) -> K,
    item: impl Fn(T) -> V + Copy + Send + 'static,
    when_empty: fn() -> E,
) -> impl IntoView
where
    T: Clone + Send + Sync + 'static,
    K: Eq + Hash + leptos::tachys::view::keyed::SerializableKey + 'static,
    V: IntoView + 'static,
    E: IntoView + 'static,
{
    let is_empty = Memo::new(move |_| items.with(|items| items.as_ref().map(Vec::is_empty)));
    view! {
        {move || is_empty.get().is_none().then(loading)}
        {move || (is_empty.get() == Some(true)).then(when_empty)}
        <For each=move || items.get().unwrap_or_default() key=key children=item />
    }
}

/// A labelled drop-down of an enum's variants.
pub fn choice<T>(
    label: &'static str,
    chosen: T,
    words: fn(T) -> &'static str,
    choose: impl Fn(T) + 'static,
) -> impl IntoView
where
    T: VariantArray + Display + PartialEq + Copy,
{
    let option = |value: &T| view! { <option value=value.to_string() selected={*value == chosen}>{words(*value)}</option> };
    let changed = move |event| {
        let name = event_target_value(&event);
        T::VARIANTS
            .iter()
            .filter(|value| value.to_string() == name)
            .for_each(|value| choose(*value));
    };
    view! {
        <label class="field">
            <span class="quiet">{label}</span>
            <select on:change=changed>{T::VARIANTS.iter().map(option).collect_view()}</select>
        </label>
    }
}

pub fn tick(label: String, checked: bool, toggle: impl Fn(bool) + 'static) -> impl IntoView {
    view! {
        <label>
            <input type="checkbox" checked=checked on:change=move |event| toggle(event_target_checked(&event)) />
            {label}
        </label>
    }
}

/// A button for something that cannot be taken back, which asks once more.
pub fn confirmed(
    label: &'static str,
    question: &'static str,
    act: impl Fn() + Clone + Send + Sync + 'static,
) -> impl IntoView {
    let asking = RwSignal::new(false);
    move || {
        let act = act.clone();
        match asking.get() {
            false => {
                view! { <button class="danger" on:click=move |_| asking.set(true)>{label}</button> }
                    .into_any()
            }
            true => view! {
                <button class="danger" on:click=move |_| act()>{question}</button>
                <button on:click=move |_| asking.set(false)>"Keep"</button>
            }
            .into_any(),
        }
    }
}

pub fn copyable(title: String, text: String) -> impl IntoView {
    let (copied, whole) = (RwSignal::new(false), text.clone());
    let copy = move |_| {
        _ = window().navigator().clipboard().write_text(&whole);
        copied.set(true);
    };
    view! {
        <div class="block">
            <div class="row">
                <span class="grow quiet">{title}</span>
                <button on:click=copy>{move || if copied.get() { "Copied" } else { "Copy" }}</button>
            </div>
            <pre>{text}</pre>
        </div>
    }
}

/// The time of day, after the date unless that is today.
pub fn moment(at: Millis) -> String {
    let (date, today) = (js_sys::Date::new(&(at as f64).into()), js_sys::Date::new_0());
    let time =
        format!("{:02}:{:02}:{:02}", date.get_hours(), date.get_minutes(), date.get_seconds());
    match date.to_date_string() == today.to_date_string() {
        true => time,
        false => format!(
            "{}-{:02}-{:02} {time}",
            date.get_full_year(),
            date.get_month() + 1,
            date.get_date()
        ),
    }
}

/// Whether commands can be confined on this computer.
pub fn sandbox() -> impl IntoView {
    use deskgate_api::{OwnerRequest, SandboxState};
    let found = RwSignal::new(None::<SandboxState>);
    crate::state::State::get()
        .attempt(async move { crate::state::load(found, OwnerRequest::Sandbox).await.map(drop) });
    move || {
        found.get().map(|state| view! { <p class=if state.works() { "quiet" } else { "note" } role="status">{state.to_string()}{state.works().then_some(" We recommend Project mode, in which they run without asking.")}</p> })
    }
}
