//! Who can connect, and how far each may go.

use deskgate_api::{
    Client, ClientChange, OwnerRequest, Project, ProjectChoice, Route, Scope, ToolSet,
};
use leptos::prelude::*;
use strum::VariantArray;

use crate::{
    parts::{choice, confirmed, current, empty, heading, list, tick},
    state::State,
};

#[component]
pub fn Clients() -> impl IntoView {
    let none = || {
        empty(
            "No client has connected yet",
            "Connect has the steps. A client is listed here from its first connection.",
        )
    };
    view! {
        <div class="row">{heading("Clients", "The apps that can use Deskgate.")}</div>
        {list(State::get().clients, |client| (client.id.clone(), client.revoked), client, none)}
    }
}

fn client(client: Client) -> AnyView {
    if client.revoked {
        return view! { <p class="quiet">{format!("{} is revoked.", client.name)}</p> }.into_any();
    }
    let (state, id) = (State::get(), StoredValue::new(client.id.clone()));
    let now = current(state.clients, client.clone(), |client| &client.id);
    let set = move |change: ClientChange| {
        // The next tick starts from these lists, also before the server has answered.
        state.clients.update(|all| {
            for own in all.iter_mut().flatten().filter(|own| own.id == id.get_value()) {
                change.scopes.iter().for_each(|scopes| own.scopes.clone_from(scopes));
                match &change.projects {
                    Some(ProjectChoice::Named(ids)) => own.projects = Some(ids.clone()),
                    Some(ProjectChoice::All) => own.projects = None,
                    None => {}
                }
            }
        });
        state.send_in_order(OwnerRequest::SetClient { client: id.get_value(), change });
    };
    let projects = move || now.get().projects.map_or(ProjectChoice::All, ProjectChoice::Named);
    view! {
        <section class="card client">
            <div class="row">
                <div class="grow">
                    <h2>{move || now.get().name}</h2>
                    <p class="quiet">{if client.route == Route::Local { "On this computer" } else { "Through the tunnel" }}</p>
                </div>
                {tool_choice(move || now.get().tools, move |tools| set(ClientChange { tools: Some(tools), ..Default::default() }))}
                {confirmed("Revoke", "Cut it off", move || state.send(OwnerRequest::RevokeClient { client: id.get_value() }))}
            </div>
            {scope_ticks(move || now.get().scopes, move |scopes| set(ClientChange { scopes: Some(scopes), ..Default::default() }))}
            {project_ticks(projects, move |projects| set(ClientChange { projects: Some(projects), ..Default::default() }))}
            {tick("Its user may decide its requests in the app itself, once each. This gives it all tools.".into(), move || now.get().relays, move |relays| {
                set(ClientChange { relays: Some(relays), ..Default::default() });
            })}
        </section>
    }
    .into_any()
}

pub fn tool_choice(
    chosen: impl Fn() -> ToolSet + Send + Sync + 'static,
    choose: impl Fn(ToolSet) + 'static,
) -> impl IntoView {
    let words = |set| match set {
        ToolSet::Minimal => "Minimal",
        ToolSet::Standard => "Standard",
        ToolSet::Full => "All",
    };
    choice("Tools", chosen, words, choose)
}

pub fn scope_ticks(
    chosen: impl Fn() -> Vec<Scope> + Copy + Send + Sync + 'static,
    choose: impl Fn(Vec<Scope>) + Copy + 'static,
) -> impl IntoView {
    let scope = |scope: &'static Scope| {
        let toggle = move |checked| choose(toggled(&chosen(), *scope, checked));
        tick(scope.meaning().into(), move || chosen().contains(scope), toggle)
    };
    view! { <div class="row" role="group" aria-label="May"><span class="quiet">"May"</span>{Scope::VARIANTS.iter().map(scope).collect_view()}</div> }
}

pub fn project_ticks(
    chosen: impl Fn() -> ProjectChoice + Copy + Send + Sync + 'static,
    choose: impl Fn(ProjectChoice) + Copy + Send + Sync + 'static,
) -> impl IntoView {
    let projects = State::get().projects;
    let known = move || projects.get().unwrap_or_default();
    let is_all = Memo::new(move |_| chosen() == ProjectChoice::All);
    let all = tick(
        "every project".into(),
        move || is_all.get(),
        move |checked| {
            choose(if checked { ProjectChoice::All } else { ProjectChoice::Named(Vec::new()) });
        },
    );
    let named = move || {
        let ProjectChoice::Named(mut ids) = chosen() else { return Vec::new() };
        ids.retain(|id| known().iter().any(|project| project.id == *id));
        ids
    };
    let project = move |Project { id, name, .. }| {
        let own = id.clone();
        let toggle = move |on| choose(ProjectChoice::Named(toggled(&named(), id.clone(), on)));
        tick(name, move || named().contains(&own), toggle)
    };
    let each = move || (!is_all.get()).then(|| known().into_iter().map(project).collect_view());
    view! { <div class="row" role="group" aria-label="Sees"><span class="quiet">"Sees"</span>{all}{each}</div> }
}

fn toggled<T: Clone + PartialEq>(items: &[T], item: T, present: bool) -> Vec<T> {
    let others: Vec<_> = items.iter().filter(|other| **other != item).cloned().collect();
    others.into_iter().chain(present.then_some(item)).collect()
}
