//! Pieces that several pages use.

use std::{fmt::Display, hash::Hash};

use deskgate_api::Millis;
use leptos::{
    ev::{KeyboardEvent, MouseEvent},
    prelude::*,
};
use strum::VariantArray;

use crate::state::{Loaded, SETTLING, State};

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
            {State::get().page.get_untracked().icon()}
            <h2>{title}</h2>
            <p class="quiet">{advice}</p>
        </div>
    }
}

/// What stands in for something that has not arrived, or has failed to.
pub fn loading() -> impl IntoView {
    let state = State::get();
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

/// What a control shows. It is set again only when it changes or is reset, so typing is not lost.
fn shown<T>(value: impl Fn() -> T + Send + Sync + 'static) -> impl Fn() -> T + Copy
where
    T: Clone + PartialEq + Send + Sync + 'static,
{
    let (value, reset) = (Memo::new(move |_| value()), State::get().reset);
    move || {
        reset.track();
        value.get()
    }
}

/// The current version of an item of a list, or its last one once it has gone.
pub fn current<T>(items: Loaded<Vec<T>>, first: T, id: fn(&T) -> &str) -> Memo<T>
where
    T: Clone + PartialEq + Send + Sync + 'static,
{
    Memo::new(move |last| {
        items.with(|all| {
            all.iter()
                .flatten()
                .find(|own| id(own) == id(&first))
                .or(last)
                .unwrap_or(&first)
                .clone()
        })
    })
}

/// The second click of a double one was not aimed at what has taken the first one's place.
pub fn is_single(click: &MouseEvent) -> bool {
    click.detail() < 2
}

/// For `aria-disabled`, on a control that may just have moved under the pointer. Unlike one that is
/// `disabled`, it keeps the focus.
pub fn held(
    also: impl Fn() -> bool + Send + Copy,
) -> impl Fn() -> Option<&'static str> + Send + Copy {
    let state = State::get();
    move || (!state.is_settled() || also()).then_some("true")
}

/// Whether an item has only just come to its place in a list.
pub fn has_just_moved<T: Send + Sync + 'static>(
    items: Loaded<Vec<T>>,
    is_own: impl Fn(&T) -> bool + Send + Sync + 'static,
) -> impl Fn() -> bool + Send + Copy {
    let place = Memo::new(move |_| items.with(|all| all.iter().flatten().position(&is_own)));
    let rested_at = RwSignal::new(None);
    Effect::new(move || {
        let now = place.get();
        set_timeout(move || _ = rested_at.try_set(now), SETTLING);
    });
    move || place.get().is_none_or(|now| rested_at.get() != Some(now))
}

/// Keeps a click from reaching a control that is [`held`].
pub fn hold_back(click: MouseEvent) {
    let control = event_target::<web_sys::Element>(&click).closest("[aria-disabled]");
    if control.is_ok_and(|control| control.is_some()) {
        click.prevent_default();
        click.stop_propagation();
    }
}

/// A labelled field that reports its text when the owner leaves it or presses Enter.
pub fn field(
    label: &'static str,
    value: impl Fn() -> String + Send + Sync + 'static,
    placeholder: &'static str,
    change: impl Fn(String) + 'static,
) -> impl IntoView {
    view! {
        <label class="field">
            <span class="quiet">{label}</span>
            <input type="text" prop:value=shown(value) placeholder=placeholder on:change=move |event| change(event_target_value(&event)) />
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
    chosen: impl Fn() -> T + Send + Sync + 'static,
    words: fn(T) -> &'static str,
    choose: impl Fn(T) + 'static,
) -> impl IntoView
where
    T: VariantArray + Display + PartialEq + Copy + Send + Sync,
{
    let chosen = shown(chosen);
    let option = |value: &'static T| view! { <option value=value.to_string() prop:selected=move || *value == chosen()>{words(*value)}</option> };
    let changed = move |event| {
        let name = event_target_value(&event);
        T::VARIANTS
            .iter()
            .filter(|value| value.to_string() == name)
            .for_each(|value| choose(*value));
    };
    // On a closed list, these would save each value that they pass. Space opens it.
    let only_open = |key: KeyboardEvent| {
        let name = key.key();
        let steps = name.starts_with("Arrow")
            || name.starts_with("Page")
            || matches!(&*name, "Home" | "End");
        if steps || name.trim().chars().count() == 1 && !key.ctrl_key() && !key.meta_key() {
            key.prevent_default();
        }
    };
    view! {
        <label class="field">
            <span class="quiet">{label}</span>
            <select on:change=changed on:keydown=only_open>{T::VARIANTS.iter().map(option).collect_view()}</select>
        </label>
    }
}

pub fn tick(
    label: String,
    checked: impl Fn() -> bool + Send + Sync + 'static,
    toggle: impl Fn(bool) + 'static,
) -> impl IntoView {
    view! {
        <label>
            <input type="checkbox" prop:checked=shown(checked) on:change=move |event| toggle(event_target_checked(&event)) />
            {label}
        </label>
    }
}

/// A button for something that cannot be taken back, which asks once more.
pub fn confirmed(
    label: &'static str,
    question: &'static str,
    act: impl Fn() + 'static,
) -> impl IntoView {
    let asking = RwSignal::new(false);
    // A key that is held down would confirm too.
    let once = |key: KeyboardEvent| _ = key.repeat().then(|| key.prevent_default());
    // One button has both roles, so that it keeps the focus.
    let click = move |click| match asking.get() {
        false => asking.set(true),
        true if is_single(&click) => {
            asking.set(false);
            act();
        }
        true => {}
    };
    view! {
        <button class="danger" on:click=click on:keydown=once>{move || if asking.get() { question } else { label }}</button>
        <Show when=move || asking.get()>
            <button on:click=move |_| asking.set(false)>"Keep"</button>
        </Show>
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
    State::get()
        .attempt(async move { crate::state::load(found, OwnerRequest::Sandbox).await.map(drop) });
    move || {
        found.get().map(|state| view! { <p class=if state.works() { "quiet" } else { "note" } role="status">{state.to_string()}{state.works().then_some(" We recommend Project mode, in which they run without asking.")}</p> })
    }
}
