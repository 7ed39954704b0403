//! What holds for all projects, and how the installation stands.

use deskgate_api::{Finding, Level, OwnerRequest, ServerRequest, Settings, Theme};
use leptos::prelude::*;

use crate::{
    backend,
    parts::{choice, field, heading, loading, tick},
    state::{State, load},
};

#[component]
pub fn SettingsPage() -> impl IntoView {
    let state = State::get();
    let (starts, findings) = (RwSignal::new(None::<bool>), RwSignal::new(None::<Vec<Finding>>));
    let autostart = move |on| {
        state.attempt(async move { load(starts, ServerRequest::Autostart { on }).await.map(drop) })
    };
    autostart(None);
    // Drawing it anew after a failure takes back the value that was refused.
    let drawn = Memo::new(move |_| (state.settings.with(Option::is_some), state.failure.get()));
    let check = move |_| {
        state.attempt(async move { load(findings, ServerRequest::Doctor).await.map(drop) })
    };
    let set_model = move |name: &'static str, text: String| {
        state.attempt(async move {
            backend::ask::<Settings>(OwnerRequest::SetSetting {
                name: name.into(),
                value: serde_json::json!(text.trim()).to_string(),
            })
            .await?;
            load(findings, ServerRequest::Doctor).await.map(drop)
        })
    };
    let finding = |Finding { level, finding, remedy }| view! { <p class=if level == Level::Ok { "quiet" } else { "note" }>{finding}" "{remedy}</p> };
    let starts_at_sign_in = move || {
        starts.get().map(|on| {
            tick("Start at sign-in, with no window".into(), on, move |on| autostart(Some(on)))
        })
    };
    view! {
        <div class="row">{heading("Settings", "Closing the window keeps Deskgate serving. Quit it from its tray icon.")}</div>
        {move || match drawn.get().0.then(|| state.settings.get_untracked()).flatten() {
            None => loading().into_any(),
            Some(settings) => view! {
                <section class="card">
                    <h2>"This computer"</h2>
                    {starts_at_sign_in}
                    {tick("Notify me of requests, instead of opening this window".into(), settings.notifications, move |on| state.set("notifications", on))}
                    <div class="row fields">{choice("Look", settings.theme, theme, move |theme| state.set("theme", theme))}</div>
                </section>
                {limits(&settings)}
                <section class="card">
                    <h2>"What clients are offered"</h2>
                    {tick("The names of the skills in my home folder".into(), settings.share_skills, move |on| state.set("share_skills", on))}
                    {tick("My Codex conversations in each project".into(), settings.share_agent_history, move |on| state.set("share_agent_history", on))}
                    {tick("Cards for some replies, in chats that can show them".into(), settings.tool_cards, move |on| state.set("tool_cards", on))}
                    <div class="grid">
                        {field("A local model's address", settings.model_url, "Off. For Ollama: http://127.0.0.1:11434/v1", move |text| set_model("model_url", text))}
                        {field("Its name", settings.model_name, "The first that it lists", move |text| set_model("model_name", text))}
                    </div>
                    {move || findings.get().into_iter().flatten().find(|found| found.finding.starts_with("The local")&& found.finding.contains("model")).map(finding)}
                </section>
            }
            .into_any(),
        }}
        <section class="card">
            <div class="row">
                <div class="grow">
                    <h2>{move || state.status.get().map(|status| format!("Deskgate {}", status.version))}</h2>
                    <p class="quiet">"Your data is in "<code>{move || state.status.get().map(|status| status.data_folder.display().to_string())}</code></p>
                </div>
                <button on:click=check>"Check the installation"</button>
            </div>
            {move || findings.get().into_iter().flatten().map(finding).collect_view()}
        </section>
    }
}

fn limits(settings: &Settings) -> impl IntoView + use<> {
    let state = State::get();
    let number = move |label, name: &'static str, value: u32, unit: u32| {
        field(label, value.div_ceil(unit).to_string(), "", move |text| {
            match text.trim().parse::<u32>() {
                Ok(number) => state.set(name, number.saturating_mul(unit)),
                Err(_) => state.failure.set(Some(format!("{label}: enter a whole number."))),
            }
        })
    };
    view! {
        <section class="card">
            <h2>"How long things last"</h2>
            <div class="grid">
                {number("Minutes until a request counts as denied", "approval_seconds", settings.approval_seconds, 60)}
                {number("Days of activity and history", "history_days", settings.history_days, 1)}
                {number("MiB of undo for each project", "history_mib", settings.history_mib, 1)}
                {number("Screenshots to keep", "screenshots_kept", settings.screenshots_kept, 1)}
            </div>
        </section>
    }
}

fn theme(theme: Theme) -> &'static str {
    match theme {
        Theme::System => "As the system",
        Theme::Light => "Light",
        Theme::Dark => "Dark",
    }
}
