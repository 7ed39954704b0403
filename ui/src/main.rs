//! Deskgate's window. It sees only the wire types, and reaches the core through the Owner API.

mod backend;
mod card;
mod consent;
mod diff;
mod pages;
mod parts;
mod state;

use leptos::prelude::*;
use strum::VariantArray;

use crate::state::{Page, State};

fn main() {
    leptos::mount::mount_to_body(App);
}

#[component]
fn App() -> impl IntoView {
    let state = State::start();
    provide_context(state);
    let paused =
        move || state.status.with(|status| status.as_ref().is_some_and(|status| status.paused));
    let toggle_pause = move |_| state.set("paused", !paused());
    window_event_listener_untyped("review", move |_| state.page.set(Page::Approvals));
    // The click that brings the window forward lands on whatever is there.
    window_event_listener(leptos::ev::focus, move |_| state.unsettle());
    window_event_listener(leptos::ev::resize, move |_| state.unsettle());
    let frame = NodeRef::<leptos::html::Main>::new();
    Effect::new(move |earlier: Option<Page>| {
        state.unsettle();
        let page = state.page.get();
        if earlier.is_some_and(|earlier| earlier != page) {
            frame.get_untracked().inspect(|frame| frame.set_scroll_top(0));
        }
        page
    });
    Effect::new(move || {
        let theme = state.settings.with(|settings| Some(settings.as_ref()?.theme.to_string()));
        document()
            .document_element()
            .zip(theme)
            .map(|(top, theme)| top.set_attribute("data-theme", &theme));
    });
    let page = move || match state.page.get() {
        Page::Approvals => pages::Approvals().into_any(),
        Page::Jobs => pages::Jobs().into_any(),
        Page::History => pages::History().into_any(),
        Page::Projects => pages::Projects().into_any(),
        Page::Connect => pages::Connect().into_any(),
        Page::Clients => pages::Clients().into_any(),
        Page::Grants => pages::Grants().into_any(),
        Page::Screenshots => pages::Screenshots().into_any(),
        Page::Settings => pages::SettingsPage().into_any(),
        Page::Activity => pages::ActivityLog().into_any(),
    };
    let failure = move |message: String| {
        view! {
            <div class="failure row" role="alert">
                <span class="grow">{message}</span>
                <button on:click=move |_| state.failure.set(None)>"Dismiss"</button>
            </div>
        }
    };
    view! {
        <nav aria-label="Pages">
            <div class="brand"><img src="icon.svg" alt="" />"Deskgate"</div>
            {Page::VARIANTS.iter().map(|page| tab(state, *page)).collect_view()}
            <button class="pause" on:click=toggle_pause>
                {move || if paused() { "Resume access" } else { "Pause all access" }}
            </button>
        </nav>
        <main node_ref=frame on:click:capture=parts::hold_back on:submit:capture=move |_| state.failure.set(None)>
            <div class="page">
                <Show when=paused>
                    <p class="note" role="status">"All access is paused. Every call is refused until you resume."</p>
                </Show>
                {page}
            </div>
            {move || state.failure.get().map(failure)}
        </main>
    }
}

fn tab(state: State, page: Page) -> impl IntoView {
    let waiting = move || state.waiting().filter(|waiting| page == Page::Approvals && *waiting > 0);
    view! {
        <button
            class="tab"
            title=page.to_string()
            aria-current=move || (state.page.get() == page).then_some("page")
            // This comes before a field is left, which can raise a new error.
            on:mousedown=move |_| state.failure.set(None)
            on:click=move |_| state.page.set(page)
        >
            {page.icon()}
            {page.to_string()}
            {move || waiting().map(|waiting| view! { <span class="badge" role="status" aria-label=format!("{waiting} waiting")>{waiting}</span> })}
        </button>
    }
}
