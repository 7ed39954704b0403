//! Who can connect, and how far each may go.

use deskgate_api::{
    Client, ClientChange, NewClient, OwnerRequest, Project, ProjectChoice, Scope, ServerRequest,
    ToolSet,
};
use leptos::prelude::*;
use serde_json::json;
use strum::VariantArray;

use crate::{
    backend,
    parts::{choice, confirmed, copyable, empty, heading, list, tick},
    state::State,
};

#[component]
pub fn Clients() -> impl IntoView {
    let state = State::get();
    let program = RwSignal::new(None);
    state.attempt(async move {
        backend::console_program().await.map(|path| _ = program.try_set(Some(path)))
    });
    let stdio = |program: String| {
        let config = json!({"mcpServers": {"deskgate": {"command": program, "args": ["mcp"]}}});
        copyable(
            "Paste this into the MCP settings of an app on this computer".into(),
            format!("{config:#}"),
        )
    };
    let none = || {
        empty("No client has connected yet", "A client is listed here from its first connection.")
    };
    view! {
        <div class="row">{heading("Clients", "The apps that can use Deskgate.")}</div>
        {list(state.clients, |client| format!("{client:?}"), client, none)}
        <section class="card">
            <h2>"Connect an app"</h2>
            {move || program.get().map(stdio)}
            {token_form()}
        </section>
    }
}

fn token_form() -> impl IntoView {
    let state = State::get();
    let (name, read_only, added) =
        (RwSignal::new(String::new()), RwSignal::new(false), RwSignal::new(None));
    let add = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        let request = ServerRequest::AddClient {
            name: name.get(),
            read_only: read_only.get(),
            tools: ToolSet::default(),
        };
        state.attempt(async move {
            backend::ask(request).await.map(|client| _ = added.try_set(Some(client)))
        });
    };
    let credential = |NewClient { name, url, token }| {
        let config = json!({"type": "http", "url": url, "headers": {"Authorization": format!("Bearer {token}")}});
        copyable(format!("For {name}. The token is shown only this once"), format!("{config:#}"))
    };
    view! {
        <p class="quiet">"For an app that wants an address and a token instead:"</p>
        <form class="row" on:submit=add>
            <input class="grow" type="text" aria-label="Client name" placeholder="A name for it" required bind:value=name />
            {tick("Read only".into(), false, move |checked| read_only.set(checked))}
            <button type="submit">"Create token"</button>
        </form>
        {move || added.get().map(credential)}
    }
}

fn client(client: Client) -> AnyView {
    if client.revoked {
        return view! { <p class="quiet">{format!("{} is revoked. Creating a token with that name lets it in again.", client.name)}</p> }.into_any();
    }
    let (state, id) = (State::get(), StoredValue::new(client.id));
    let set = move |change| state.send(OwnerRequest::SetClient { client: id.get_value(), change });
    let projects = client.projects.map_or(ProjectChoice::All, ProjectChoice::Named);
    view! {
        <section class="card client">
            <div class="row">
                <h2 class="grow">{client.name}</h2>
                {tool_choice(client.tools, move |tools| set(ClientChange { tools: Some(tools), ..Default::default() }))}
                {confirmed("Revoke", "Cut it off", move || state.send(OwnerRequest::RevokeClient { client: id.get_value() }))}
            </div>
            {scope_ticks(client.scopes, move |scopes| set(ClientChange { scopes: Some(scopes), ..Default::default() }))}
            {project_ticks(projects, move |projects| set(ClientChange { projects: Some(projects), ..Default::default() }))}
        </section>
    }
    .into_any()
}

pub fn tool_choice(chosen: ToolSet, choose: impl Fn(ToolSet) + 'static) -> impl IntoView {
    let words = |set| match set {
        ToolSet::Minimal => "Minimal",
        ToolSet::Standard => "Standard",
        ToolSet::Full => "All",
    };
    choice("Tools", chosen, words, choose)
}

pub fn scope_ticks(
    chosen: Vec<Scope>,
    choose: impl Fn(Vec<Scope>) + Copy + 'static,
) -> impl IntoView {
    let scope = |scope: &Scope| {
        let (scope, chosen) = (*scope, chosen.clone());
        tick(scope.meaning().into(), chosen.contains(&scope), move |checked| {
            choose(toggled(&chosen, scope, checked))
        })
    };
    view! { <div class="row" role="group" aria-label="May"><span class="quiet">"May"</span>{Scope::VARIANTS.iter().map(scope).collect_view()}</div> }
}

pub fn project_ticks(
    chosen: ProjectChoice,
    choose: impl Fn(ProjectChoice) + Copy + Send + 'static,
) -> impl IntoView {
    let known = move || State::get().projects.get().unwrap_or_default();
    let all = tick("every project".into(), chosen == ProjectChoice::All, move |checked| {
        choose(if checked { ProjectChoice::All } else { ProjectChoice::Named(Vec::new()) });
    });
    let each = move || {
        let ProjectChoice::Named(mut ids) = chosen.clone() else { return None };
        ids.retain(|id| known().iter().any(|project| project.id == *id));
        let project = |Project { id, name, .. }| {
            let ids = ids.clone();
            tick(name, ids.contains(&id), move |checked| {
                choose(ProjectChoice::Named(toggled(&ids, id.clone(), checked)))
            })
        };
        Some(known().into_iter().map(project).collect_view())
    };
    view! { <div class="row" role="group" aria-label="Sees"><span class="quiet">"Sees"</span>{all}{each}</div> }
}

fn toggled<T: Clone + PartialEq>(items: &[T], item: T, present: bool) -> Vec<T> {
    let others: Vec<_> = items.iter().filter(|other| **other != item).cloned().collect();
    others.into_iter().chain(present.then_some(item)).collect()
}
