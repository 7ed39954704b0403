//! One request, with exactly what it would do.

use deskgate_api::{
    Approval, Decision, OwnerRequest, Picked, Preview, SECOND, Span, command_setting, visible_line,
};
use leptos::prelude::*;

use crate::{
    backend,
    diff::file_diff,
    parts::held,
    state::{Page, State},
};

pub fn card(approval: Approval) -> impl IntoView {
    let Approval {
        id,
        client,
        project,
        title,
        purpose,
        previews,
        notes,
        undo,
        is_confined,
        grants,
        prefix_grants,
        offers_all_edits,
        choices,
        needs_folder,
        expires_at,
        ..
    } = approval;
    let state = State::get();
    let reason =
        RwSignal::new(state.reasons.with_value(|all| all.get(&id).cloned().unwrap_or_default()));
    let id = StoredValue::new(id);
    let keep_reason = move |event| {
        state.reasons.update_value(|all| _ = all.insert(id.get_value(), event_target_value(&event)))
    };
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
    let is_held = held(move || picks && chosen.with(Vec::is_empty));
    let time_left = move || {
        let seconds = ((expires_at - state.now.get()) / SECOND).max(0);
        format!("{}:{:02} left", seconds / 60, seconds % 60)
    };
    let lets = |rules: &[String]| format!("{client} may then {}.", rules.join(", and "));
    let mut offers = Vec::new();
    offers.extend((!grants.is_empty()).then(|| {
        (lets(&grants), vec![("Allow for an hour", Span::Hour), ("Always allow", Span::Always)])
    }));
    offers
        .extend((!prefix_grants.is_empty()).then(|| {
            (lets(&prefix_grants), vec![("Always allow the like", Span::AlwaysByPrefix)])
        }));
    offers.extend(offers_all_edits.then(|| {
        (
            lets(&["edit any ordinary file in this project".to_owned()]),
            vec![("All edits here for an hour", Span::AllEditsForHour)],
        )
    }));
    let offer = move |(words, spans): (String, Vec<(&'static str, Span)>)| {
        let button = |(label, span)| view! { <button aria-disabled=is_held on:click=move |_| allow(span)>{label}</button> };
        view! { <div class="row offer"><p class="grow quiet">{words}</p>{spans.into_iter().map(button).collect_view()}</div> }
    };
    let is_ticked = move || state.ticked.with(|ticked| ticked.contains(&id.get_value()));
    let tick = move |event| {
        state.ticked.update(|ticked| {
            ticked.retain(|other| *other != id.get_value());
            ticked.extend(event_target_checked(&event).then(|| id.get_value()));
        })
    };
    let can_tick = move || {
        !picks && !needs_folder && state.approvals.with(|cards| cards.iter().flatten().count() > 1)
    };
    let label = format!("Select: {title}");
    view! {
        <article class="card approval" class:ticked=is_ticked data-id=id.get_value() aria-label=title.clone()>
            <div class="row top">
                {move || can_tick().then(|| view! { <input type="checkbox" aria-label=label.clone() prop:checked=is_ticked aria-disabled=held(|| false) on:change=tick /> })}
                <div class="grow">
                    <p class="quiet"><b>{client.clone()}</b>" asks"{project.map(|project| view! { " in "<b>{project}</b> })}</p>
                    <h2>{title.clone()}</h2>
                </div>
                <span class="quiet time" role="timer">{time_left}</span>
            </div>
            {purpose.map(|purpose| view! { <p class="purpose"><span class="quiet">"In its own words: "</span>{purpose}</p> })}
            {previews.into_iter().map(preview).collect_view()}
            {notes.into_iter().map(|note| view! { <p class=if is_confined { "fact" } else { "note" }>{is_confined.then(|| Page::Approvals.icon())}{note}</p> }).collect_view()}
            {undo.map(|undo| view! { <p class=if undo.contains("cannot") { "note" } else { "fact" }>{Page::History.icon()}{undo.clone()}</p> })}
            {picks.then(|| file_ticks(choices, chosen))}
            <form class="row" on:submit=deny>
                <button class="primary" type="button" aria-disabled=is_held on:click=move |_| allow(Span::Once)>
                    {if needs_folder { "Choose folder and allow" } else { "Allow once" }}
                </button>
                <button class="danger" type="submit" aria-disabled=held(|| false)>"Deny"</button>
                <input class="grow" type="text" aria-label="Reason" placeholder="If you deny it: a reason for the client (optional)" bind:value=reason on:input=keep_reason />
            </form>
            {offers.into_iter().map(offer).collect_view()}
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
