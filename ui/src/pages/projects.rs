//! Registered folders and their modes.

use deskgate_api::{
    Commands, IndexState, LanguageServers, Mode, OwnerRequest, Project, ProjectChange,
};
use leptos::prelude::*;

use crate::{
    backend,
    parts::{choice, confirmed, empty, heading, list, sandbox},
    state::{Page, State, load},
};

#[component]
pub fn Projects() -> impl IntoView {
    let none =
        || empty("No projects yet", "Add a folder. Clients can work in no other without asking.");
    view! {
        <div class="row">{heading("Projects", "The folders that clients can work in, and how freely.")}{add_button()}</div>
        {sandbox()}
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
    let ports = project.ports.iter().map(u16::to_string).collect::<Vec<_>>().join(", ");
    let set_ports = move |event| {
        let text = event_target_value(&event);
        match text.split([',', ' ']).filter(|port| !port.is_empty()).map(str::parse).collect() {
            Ok(ports) => set(ProjectChange { ports: Some(ports), ..Default::default() }),
            Err(_) => state.failure.set(Some("Enter port numbers, such as 5432, 6379.".to_owned())),
        }
    };
    let grant_checks = move |_| {
        state.attempt(async move {
            backend::ask::<Vec<String>>(OwnerRequest::GrantChecks { project: id.get_value() })
                .await?;
            state.page.set(Page::Grants);
            Ok(())
        });
    };
    let asks =
        matches!(project.mode, Mode::Ask | Mode::Edit) && project.commands == Commands::Sandbox;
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
                {choice("Language servers", project.language_servers, language_servers, move |chosen| set(ProjectChange { language_servers: Some(chosen), ..Default::default() }))}
                <label><span class="quiet">"Name"</span><input type="text" value=project.name.clone() on:change=rename /></label>
                <label><span class="quiet">"Your ports that commands may use"</span><input type="text" placeholder="None" value=ports on:change=set_ports /></label>
            </div>
            <p class=if project.mode == Mode::Full { "note" } else { "quiet" }>{format!("In this mode: {}.", project.mode.meaning())}</p>
            {asks.then(|| view! { <div class="row"><button on:click=grant_checks>"Allow this project's checks"</button><span class="quiet grow">"Its test, lint and build commands then run in the sandbox without asking."</span></div> })}
            {coverage(id)}
        </section>
    }
}

/// Loaded only while it is open, since it makes the server list and index the project.
fn coverage(id: StoredValue<String>) -> impl IntoView {
    let (state, index, is_open) =
        (State::get(), RwSignal::new(None::<IndexState>), RwSignal::new(false));
    let refresh = move |build| {
        let request = OwnerRequest::Index { project: id.get_value(), build };
        state.attempt(async move { load(index, request).await.map(drop) });
    };
    Effect::new(move |was_open: Option<bool>| {
        state.now.track();
        is_open.get().then(|| refresh(was_open != Some(true))).is_some()
    });
    let details = move || match index.get() {
        None => view! { <p class="quiet" role="status">"Loading…"</p> }.into_any(),
        Some(index) => {
            let (done, all) = index.progress();
            view! {
                {index.is_building.then(|| view! { <progress aria-label="Indexing" value=done max=all></progress> })}
                <pre>{index.to_string()}</pre>
            }
            .into_any()
        }
    };
    view! {
        <details on:toggle=move |_| is_open.update(|is_open| *is_open = !*is_open)>
            <summary>"Code index"</summary>
            {details}
        </details>
    }
}

fn language_servers(chosen: LanguageServers) -> &'static str {
    match chosen {
        LanguageServers::Auto => "Where commands run unasked",
        LanguageServers::On => "On: they run this project's code",
        LanguageServers::Off => "Off",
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
