//! Registered folders and their modes.

use deskgate_api::{
    Commands, IndexState, LanguageServers, Mode, OwnerRequest, Project, ProjectChange, Result,
};
use leptos::{prelude::*, task::spawn_local};

use crate::{
    backend,
    parts::{choice, confirmed, current, empty, field, heading, list, moment, sandbox},
    state::{Page, State},
};

#[component]
pub fn Projects() -> impl IntoView {
    let state = State::get();
    let has_no_client = move || {
        state.clients.with(|clients| clients.as_ref().is_some_and(Vec::is_empty))
            && state.projects.with(|all| all.iter().flatten().next().is_some())
    };
    let none =
        || empty("No projects yet", "Add a folder. Clients can work in no other without asking.");
    view! {
        <div class="row">{heading("Projects", "The folders that clients can work in, and how freely.")}{add_button()}</div>
        {sandbox()}
        {list(state.projects, |project| project.id.clone(), project, none)}
        {move || has_no_client().then(|| view! { <div class="row"><button class="primary" on:click=move |_| state.page.set(Page::Connect)>"Next: connect a client"</button></div> })}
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
    let (state, id) = (State::get(), StoredValue::new(project.id.clone()));
    let now = current(state.projects, project.clone(), |project| &project.id);
    let set =
        move |change| state.send(OwnerRequest::SetProject { project: id.get_value(), change });
    let ports = move || now.get().ports.iter().map(u16::to_string).collect::<Vec<_>>().join(", ");
    let set_ports = move |text: String| match text
        .split([',', ' '])
        .filter(|port| !port.is_empty())
        .map(str::parse)
        .collect()
    {
        Ok(ports) => set(ProjectChange { ports: Some(ports), ..Default::default() }),
        Err(_) => state.refuse("Enter port numbers, such as 5432, 6379.".to_owned()),
    };
    let grant_checks = move |_| {
        state.attempt(async move {
            backend::ask::<Vec<String>>(OwnerRequest::GrantChecks { project: id.get_value() })
                .await?;
            state.page.set(Page::Grants);
            Ok(())
        });
    };
    let asks = move || matches!(now.get().mode, Mode::Ask | Mode::Edit);
    let remove = move || state.send(OwnerRequest::RemoveProject { project: id.get_value() });
    let wants_full = RwSignal::new(false);
    Effect::new(move || {
        state.reset.track();
        wants_full.set(false);
    });
    let choose = move |mode| {
        wants_full.set(mode == Mode::Full);
        (mode != Mode::Full).then(|| set(ProjectChange { mode: Some(mode), ..Default::default() }));
    };
    let full = move |label: &'static str, minutes| view! { <button on:click=move |_| { wants_full.set(false); set(ProjectChange { mode: Some(Mode::Full), minutes, ..Default::default() }) }>{label}</button> };
    let meaning = move || {
        let limit = now.get().full_until.map_or_default(|limit| {
            format!(" At {} it goes back to {}.", moment(limit.at), mode(limit.then))
        });
        format!("In this mode: {}.{limit}", now.get().meaning())
    };
    let is_bold = move || {
        let Project { mode, commands, .. } = now.get();
        mode == Mode::Full || (mode, commands) == (Mode::Project, Commands::Unconfined)
    };
    view! {
        <section class="card project">
            <div class="row">
                <div class="grow">
                    <h2>{move || now.get().name}</h2>
                    <code class="quiet">{project.path.display().to_string()}</code>
                </div>
                {confirmed("Remove", "Remove, with its history. Its files stay", remove)}
            </div>
            <div class="row fields">
                {choice("Mode", move || now.get().mode, mode, choose)}
                {choice("Commands", move || now.get().commands, commands, move |commands| set(ProjectChange { commands: Some(commands), ..Default::default() }))}
                {move || asks().then(|| view! { <button title="Its test, lint and build commands then run in the sandbox without asking." on:click=grant_checks>"Allow this project's checks"</button> })}
            </div>
            <Show when=move || wants_full.get()>
                <div class="note stack" role="alertdialog" aria-label="Full mode">
                    <b>"Full mode gives clients all of your access, and they no longer ask."</b>
                    <p>"They can run any command with your keys and the network, change files outside this project, and see your screen. A web page or file that the AI reads can steer it. Undo covers only this project's files."</p>
                    <div class="row">
                        {full("For 15 minutes", Some(15))}{full("For an hour", Some(60))}{full("Until I change it", None)}
                        <button class="primary" on:click=move |_| state.reset.notify()>"Cancel"</button>
                    </div>
                </div>
            </Show>
            <p hidden=move || wants_full.get() class=move || if is_bold() { "note" } else { "quiet" }>{meaning}</p>
            <details>
                <summary>"More settings"</summary>
                <div class="grid">
                    {field("Name", move || now.get().name, "", move |name| set(ProjectChange { name: Some(name), ..Default::default() }))}
                    {field("Your ports that commands may use", ports, "None", set_ports)}
                    {field("Command for its dev server", move || now.get().dev_command, "From package.json", move |text| set(ProjectChange { dev_command: Some(text), ..Default::default() }))}
                    {field("Address of its dev server", move || now.get().dev_url, "Found by itself", move |text| set(ProjectChange { dev_url: Some(text), ..Default::default() }))}
                    {choice("Language servers", move || now.get().language_servers, language_servers, move |chosen| set(ProjectChange { language_servers: Some(chosen), ..Default::default() }))}
                </div>
            </details>
            {super::handoff::handoff(id)}
            {coverage(id)}
        </section>
    }
}

/// Loaded only while it is open, since it makes the server list and index the project.
fn coverage(id: StoredValue<String>) -> impl IntoView {
    let (state, index, is_open) =
        (State::get(), RwSignal::new(None::<Result<IndexState>>), RwSignal::new(false));
    let refresh = move |build| {
        let request = OwnerRequest::Index { project: id.get_value(), build };
        spawn_local(async move { _ = index.try_set(Some(backend::ask(request).await)) });
    };
    Effect::new(move |was_open: Option<bool>| {
        state.now.track();
        is_open.get().then(|| refresh(was_open != Some(true))).is_some()
    });
    let changed = Memo::new(move |_| index.get());
    let details = move || match changed.get() {
        None => view! { <p class="quiet" role="status">"Loading…"</p> }.into_any(),
        Some(Err(error)) => view! { <p class="quiet">{error.message}</p> }.into_any(),
        Some(Ok(index)) => {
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
