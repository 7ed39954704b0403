//! Every change, with its diff and a way back.

use deskgate_api::{CheckpointDetail, CheckpointView, OwnerRequest, PICK_FILES, UndoChoice, count};
use leptos::prelude::*;

use crate::{
    backend,
    card::file_ticks,
    diff::file_diff,
    parts::{confirmed, empty, has_just_moved, heading, held, list, moment},
    state::{Loaded, State, load},
};

const SHOWN: u32 = 200;

#[component]
pub fn History() -> impl IntoView {
    let checkpoints = State::get().keep_loaded::<Vec<CheckpointView>>(|| OwnerRequest::History {
        project: None,
        limit: SHOWN,
    });
    let lead = "Each change can be taken back, and so can each undo. Build output, dependency folders and ignored files over 1 MiB are not covered.";
    let none = || {
        empty(
            "Nothing has been changed yet",
            "Edits, and what commands do to a project's files, show up here.",
        )
    };
    view! {
        <div class="row">{heading("History", lead)}</div>
        {list(checkpoints, |checkpoint| (checkpoint.id.clone(), checkpoint.files, checkpoint.undone), move |own| checkpoint(own, checkpoints), none)}
    }
}

fn checkpoint(checkpoint: CheckpointView, all: Loaded<Vec<CheckpointView>>) -> impl IntoView {
    let CheckpointView { id, at, project, actor, tool, summary, files, overlapped, undone } =
        checkpoint;
    let (state, id, detail) = (State::get(), StoredValue::new(id), RwSignal::new(None));
    let toggle = move |_| match detail.get().is_some() {
        true => detail.set(None),
        false => state.attempt(async move {
            load(detail, OwnerRequest::Checkpoint { id: id.get_value() }).await.map(drop)
        }),
    };
    let opened = move |CheckpointDetail { choices, diffs }| {
        let chosen = RwSignal::new(if overlapped { Vec::new() } else { choices.clone() });
        let own_id = id.get_value();
        let has_moved = has_just_moved(all, move |own| own.id == own_id);
        let doubt = RwSignal::new(None);
        let undo = move |and_later, choice| {
            let request =
                OwnerRequest::Undo { id: Some(id.get_value()), project: None, and_later, choice };
            state.attempt(async move {
                match backend::ask::<String>(request).await {
                    Ok(_) => _ = detail.try_set(None),
                    Err(error) => {
                        let files = error.message.strip_suffix(PICK_FILES).map(str::to_owned);
                        doubt.try_set(Some(files.ok_or(error)?));
                    }
                }
                Ok(())
            });
        };
        let ask_again = move |files: String| {
            view! {
                <div class="note stack" role="alert">
                    <p>{files}" To keep some, undo the changes one by one."</p>
                    <div class="row">{confirmed("Undo all of them", "Yes, these too", move || undo(true, UndoChoice::All))}</div>
                </div>
            }
        };
        let warning = "You or another program may have changed some of these files while the command ran, or they may be the only copy of something that it moved. Tick those to take back.";
        view! {
            {overlapped.then(|| view! { <p class="note">{warning}</p> })}
            {diffs.into_iter().map(file_diff).collect_view()}
            {(overlapped || choices.len() > 1).then(|| file_ticks(choices, chosen))}
            <div class="row">
                <button class="primary" aria-disabled=held(move || has_moved() || chosen.with(Vec::is_empty) && files != 0) on:click=move |_| undo(false, UndoChoice::Only(chosen.get()))>
                    "Undo"
                </button>
                {confirmed("Undo everything from here on", "Undo this and all later changes", move || undo(true, UndoChoice::IfCertain))}
            </div>
            {move || doubt.get().map(ask_again)}
        }
    };
    view! {
        <section class="card checkpoint">
            <div class="row">
                <div class="grow">
                    <p>{tool.replace('_', " ")}" "<code>{summary}</code></p>
                    <p class="quiet">{format!("{actor} in {project}, {}. {}{}", moment(at), count(files, "file"), undone.map_or_default(|how| format!(", {how}")))}</p>
                </div>
                <button aria-expanded=move || detail.with(Option::is_some).to_string() on:click=toggle>
                    {move || if detail.with(Option::is_some) { "Close" } else { "Review" }}
                </button>
            </div>
            {move || detail.get().map(opened)}
        </section>
    }
}
