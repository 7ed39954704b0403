//! Registered folders and their modes.

use deskgate_api::{Commands, Mode, OwnerRequest, Project, ProjectChange};
use leptos::prelude::*;

use crate::{
    backend,
    parts::{choice, confirmed, empty, heading, list},
    state::{Page, State},
};

#[component]
pub fn Projects() -> impl IntoView {
    let none =
        || empty("No projects yet", "Add a folder. Clients can work in no other without asking.");
    view! {
        <div class="row">{heading("Projects", "The folders that clients can work in, and how freely.")}{add_button()}</div>
        {list(State::get().projects, |project| format!("{project:?}"), project, none)}
    }
}

pub fn add_button() -> impl IntoView {
    let state = State::get();
    let add = move |_| {
        state.attempt(async move {
            if let Some(path) = backend::pick_folder().await? {
                backend::ask::<Project>(OwnerRequest::AddProject { path, name: None, mode: None })
                    .await?;
                state.page.set(Page::Projects);
            }
            Ok(())
        });
    };
    view! { <button class="primary" on:click=add>"Add a folder…"</button> }
}

fn project(project: Project) -> impl IntoView {
    let (state, id) = (State::get(), StoredValue::new(project.id));
    let set =
        move |change| state.send(OwnerRequest::SetProject { project: id.get_value(), change });
    let rename = move |event| {
        set(ProjectChange { name: Some(event_target_value(&event)), ..Default::default() })
    };
    let remove = move || state.send(OwnerRequest::RemoveProject { project: id.get_value() });
    view! {
        <section class="card project">
            <div class="row">
                <div class="grow">
                    <h2>{project.name.clone()}</h2>
                    <code class="quiet">{project.path.display().to_string()}</code>
                </div>
                {confirmed("Remove", "Remove, and keep its files", remove)}
            </div>
            <div class="row">
                {choice("Mode", project.mode, mode, move |mode| set(ProjectChange { mode: Some(mode), ..Default::default() }))}
                {choice("Commands", project.commands, commands, move |commands| set(ProjectChange { commands: Some(commands), ..Default::default() }))}
                <label><span class="quiet">"Name"</span><input type="text" value=project.name.clone() on:change=rename /></label>
            </div>
            <p class=if project.mode == Mode::Full { "note" } else { "quiet" }>{format!("In this mode: {}.", project.mode.meaning())}</p>
        </section>
    }
}

fn mode(mode: Mode) -> &'static str {
    match mode {
        Mode::ReadOnly => "Read only",
        Mode::Handoff => "Handoff",
        Mode::Ask => "Ask",
        Mode::Edit => "Edit",
        Mode::Project => "Project",
        Mode::Full => "Full",
    }
}

fn commands(commands: Commands) -> &'static str {
    match commands {
        Commands::Off => "Off",
        Commands::Sandbox => "As the mode says",
        Commands::Unconfined => "Without a sandbox",
    }
}
