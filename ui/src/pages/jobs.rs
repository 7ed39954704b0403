//! Commands that run or ran, with their output as it comes.

use std::time::Duration;

use deskgate_api::{JobOutput, JobView, OwnerRequest};
use leptos::prelude::*;

use crate::{
    parts::{current, empty, has_just_moved, heading, held, is_single, list, sandbox},
    state::{State, load},
};

const REFRESH: Duration = Duration::from_millis(500);

#[component]
pub fn Jobs() -> impl IntoView {
    let (state, jobs, tick) = (State::get(), RwSignal::new(None::<Vec<JobView>>), Trigger::new());
    let runs = move || jobs.with_untracked(|jobs| jobs.iter().flatten().any(|job| job.running));
    let timer = set_interval_with_handle(move || _ = runs().then(|| tick.notify()), REFRESH);
    on_cleanup(move || timer.iter().for_each(IntervalHandle::clear));
    Effect::new(move || {
        state.revision.track();
        tick.track();
        state.attempt(async move { load(jobs, OwnerRequest::Jobs).await.map(drop) });
    });
    let none = || {
        empty(
            "No command has run yet",
            "Each command shows up here with its output, and you can stop it.",
        )
    };
    view! {
        <div class="row">{heading("Jobs", "The commands that are running, and the latest that have ended.")}</div>
        {sandbox()}
        {list(jobs, |job| job.id.clone(), move |first| job(first, jobs, tick), none)}
    }
}

fn job(first: JobView, jobs: RwSignal<Option<Vec<JobView>>>, tick: Trigger) -> impl IntoView {
    let JobView { id, client, project, command, sandboxed, running, .. } = first.clone();
    let (state, id) = (State::get(), StoredValue::new(id));
    let now = current(jobs, first, |job| &job.id);
    let (is_open, output) = (RwSignal::new(running), RwSignal::new(None::<JobOutput>));
    let frame = NodeRef::<leptos::html::Div>::new();
    let is_held =
        held(has_just_moved(jobs, move |own| id.try_with_value(|id| own.id == *id) == Some(true)));
    let stop = move |click| {
        if is_single(&click) {
            state.send(OwnerRequest::StopJob { id: id.get_value() });
        }
    };
    Effect::new(move || {
        if now.get().running {
            tick.track();
        }
        // Output that the owner has scrolled back in stands still, until the job ends.
        let is_read = frame.get_untracked().is_some_and(|frame| frame.scroll_top().abs() > 4);
        if is_open.get() && !(is_read && now.get().running) {
            let request = OwnerRequest::JobOutput { id: id.get_value(), cursor: None };
            state.attempt(async move { load(output, request).await.map(drop) });
        }
    });
    let facts = move || {
        let JobView { state, seconds, .. } = now.get();
        format!(
            "{client} in {project} · {} · {state} · {seconds} s",
            if sandboxed { "sandboxed" } else { "unconfined" }
        )
    };
    let text = move || {
        output.get().map(|JobOutput { text, is_cut, .. }| match is_cut {
            true => format!("[`deskgate jobs show {}` has the start]\n…{text}", id.get_value()),
            false if text.is_empty() => "No output.".to_owned(),
            false => text,
        })
    };
    view! {
        <section class="card job">
            <div class="row">
                <div class="grow">
                    <code>{command}</code>
                    <p class="quiet">{facts}</p>
                </div>
                <button on:click=move |_| is_open.update(|is_open| *is_open = !*is_open)>
                    {move || if is_open.get() { "Hide output" } else { "Show output" }}
                </button>
                <Show when=move || now.get().running>
                    <button class="danger" aria-disabled=is_held on:click=stop>"Stop"</button>
                </Show>
            </div>
            <Show when=move || is_open.get()>
                <div class="block output" node_ref=frame><pre>{text}</pre></div>
            </Show>
        </section>
    }
}
