//! One request, with exactly what it would do.

use deskgate_api::{
    Approval, Change, Decision, FileDiff, OwnerRequest, Picked, Preview, SECOND, Span,
    command_setting, visible_line,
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
        prefix_grants,
        offers_all_edits,
        choices,
        needs_folder,
        expires_at,
        ..
    } = approval;
    let state = State::get();
    let (id, reason) = (StoredValue::new(id), RwSignal::new(String::new()));
    let (picks, chosen) = (!choices.is_empty(), RwSignal::new(Vec::new()));
    let allow =
        move |span| {
            let (id, only) = (id.get_value(), picks.then(|| chosen.get()));
            state.attempt(async move {
                let folder = if needs_folder { backend::pick_folder().await? } else { None };
                if needs_folder && folder.is_none() {
                    return Ok(());
                }
                let failure: Option<String> = backend::ask(OwnerRequest::Decide {
                    id,
                    decision: Decision::Allow { span, picked: Picked { folder, only } },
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
            <button class:primary={span == Span::Once} disabled=move || !state.is_settled() || picks && chosen.with(Vec::is_empty) on:click=move |_| allow(span)>
                {label}
            </button>
        }
    };
    let time_left = move || {
        let seconds = ((expires_at - state.now.get()) / SECOND).max(0);
        format!("{}:{:02} left", seconds / 60, seconds % 60)
    };
    let by_prefix = (!prefix_grants.is_empty())
        .then(|| format!("“Always allow the like” lets it {}.", prefix_grants.join(", and ")));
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
            {picks.then(|| file_ticks(choices, chosen))}
            <div class="row">
                {button(if needs_folder { "Choose folder and allow" } else { "Allow once" }, Span::Once)}
                {can_grant.then(|| (button("Allow for an hour", Span::Hour), button("Always allow", Span::Always)))}
                {by_prefix.is_some().then(|| button("Always allow the like", Span::AlwaysByPrefix))}
                {offers_all_edits.then(|| button("All edits here for an hour", Span::AllEditsForHour))}
            </div>
            {can_grant.then(|| view! { <p class="quiet">{granted}</p> })}
            {by_prefix.clone().map(|text| view! { <p class="quiet">{text}</p> })}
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
        Preview::Picture(picture) => view! { <img class="picture" src=picture.data_url() alt="The picture that would be sent" /> }.into_any(),
        Preview::Input { command, text } => {
            text_block(format!("Typed into {command}"), text).into_any()
        }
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

pub fn file_ticks(files: Vec<String>, chosen: RwSignal<Vec<String>>) -> impl IntoView {
    let all = StoredValue::new(files.clone());
    let file = move |name: String| {
        let (label, own) = (
            if name.ends_with(".git") {
                format!("{name} (branches and the staging area)")
            } else {
                name.clone()
            },
            name.clone(),
        );
        let toggle = move |event| {
            chosen.update(|chosen| {
                chosen.retain(|other| *other != own);
                chosen.extend(event_target_checked(&event).then(|| own.clone()));
            });
        };
        view! { <label><input type="checkbox" prop:checked=move || chosen.with(|chosen| chosen.contains(&name)) on:change=toggle />{visible_line(&label)}</label> }
    };
    view! {
        <div class="row" role="group" aria-label="Files to take back">
            <button on:click=move |_| chosen.set(all.get_value())>"Tick all"</button>
            {files.into_iter().map(file).collect_view()}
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
