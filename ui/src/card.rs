//! One request, with exactly what it would do.

use deskgate_api::{
    Approval, Change, Decision, FileDiff, OwnerRequest, Preview, SECOND, Span, command_setting,
};
use leptos::prelude::*;

use crate::{backend, state::State};

pub fn card(approval: Approval) -> impl IntoView {
    let Approval {
        id,
        client,
        project,
        title,
        purpose,
        previews,
        notes,
        grants,
        offers_all_edits,
        needs_folder,
        expires_at,
        ..
    } = approval;
    let state = State::get();
    let (id, reason) = (StoredValue::new(id), RwSignal::new(String::new()));
    let allow =
        move |span| {
            let id = id.get_value();
            state.attempt(async move {
                let folder = if needs_folder { backend::pick_folder().await? } else { None };
                if needs_folder && folder.is_none() {
                    return Ok(());
                }
                let failure: Option<String> = backend::ask(OwnerRequest::Decide {
                    id,
                    decision: Decision::Allow { span, folder },
                })
                .await?;
                state.failure.set(failure.map(|failure| {
                    format!("Allowed, but it failed. The client is told: {failure}")
                }));
                Ok(())
            });
        };
    let deny = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        state.send(OwnerRequest::Decide {
            id: id.get_value(),
            decision: Decision::Deny { reason: Some(reason.get()) },
        });
    };
    let button = move |label: &'static str, span| {
        view! {
            <button class:primary={span == Span::Once} disabled=move || !state.is_settled() on:click=move |_| allow(span)>
                {label}
            </button>
        }
    };
    let time_left = move || {
        let seconds = ((expires_at - state.now.get()) / SECOND).max(0);
        format!("{}:{:02} left", seconds / 60, seconds % 60)
    };
    let can_grant = !grants.is_empty();
    let granted =
        format!("“For an hour” and “always” also let this client {}.", grants.join(", and "));
    view! {
        <article class="card approval" data-id=id.get_value() aria-label=title.clone()>
            <div class="row">
                <div class="grow">
                    <p class="quiet"><b>{client}</b>" asks"{project.map(|project| view! { " in "<b>{project}</b> })}</p>
                    <h2>{title.clone()}</h2>
                </div>
                <span class="quiet">{time_left}</span>
            </div>
            {purpose.map(|purpose| view! { <p class="purpose"><span class="quiet">"In its own words: "</span>{purpose}</p> })}
            {previews.into_iter().map(preview).collect_view()}
            {notes.into_iter().map(|note| view! { <p class="note">{note}</p> }).collect_view()}
            <div class="row">
                {button(if needs_folder { "Choose folder and allow" } else { "Allow once" }, Span::Once)}
                {can_grant.then(|| (button("Allow for an hour", Span::Hour), button("Always allow", Span::Always)))}
                {offers_all_edits.then(|| button("All edits here for an hour", Span::AllEditsForHour))}
            </div>
            {can_grant.then(|| view! { <p class="quiet">{granted}</p> })}
            <form class="row" on:submit=deny>
                <input class="grow" type="text" aria-label="Reason" placeholder="Reason for the client (optional)" bind:value=reason />
                <button class="danger" type="submit">"Deny"</button>
            </form>
        </article>
    }
}

fn preview(preview: Preview) -> AnyView {
    match preview {
        Preview::Diff(diff) => file_diff(diff).into_any(),
        Preview::Command { command, shell, cwd, stdin, timeout_seconds } => {
            let input = stdin.map(|input| text_block("Its input".into(), input));
            (text_block(command_setting(&shell, &cwd, timeout_seconds), command), input).into_any()
        }
    }
}

fn text_block(title: String, text: String) -> impl IntoView {
    view! {
        <div class="block">
            <div class="row quiet">{title}</div>
            <pre>{text}</pre>
        </div>
    }
}

pub fn file_diff(diff: FileDiff) -> impl IntoView {
    let kind = |line: &str| match line.as_bytes().first() {
        Some(b'+') => "added",
        Some(b'-') => "removed",
        Some(b' ') => "kept",
        _ => "place",
    };
    // One element for each run of lines keeps a long diff light.
    let lines: Vec<_> = diff.hunks.lines().collect();
    let runs = lines
        .chunk_by(|a, b| kind(a) == kind(b))
        .map(|run| view! { <pre class=kind(run[0])>{run.join("\n")}</pre> });
    let change = match diff.change {
        Change::Added => "new file, ",
        Change::Modified => "",
        Change::Deleted => "deleted, ",
    };
    view! {
        <div class="block">
            <div class="row">
                <code class="grow">{diff.path.clone()}</code>
                <span class="quiet">{format!("{change}+{} −{}", diff.added, diff.removed)}</span>
            </div>
            <div class="diff" tabindex="0">{runs.collect_view()}</div>
        </div>
    }
}
