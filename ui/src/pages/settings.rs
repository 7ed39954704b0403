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
        state.attempt(async move {
            let loaded = load(starts, ServerRequest::Autostart { on }).await;
            loaded.map(drop).inspect_err(|_| state.reset.notify())
        })
    };
    autostart(None);
    let is_loaded = Memo::new(move |_| state.settings.with(Option::is_some));
    let now = move || state.settings.get().unwrap_or_default();
    let check = move |_| {
        state.attempt(async move { load(findings, ServerRequest::Doctor).await.map(drop) })
    };
    let set_model = move |name: &'static str, text: String| {
        state.failure.set(None);
        state.attempt(async move {
            backend::ask::<Settings>(OwnerRequest::SetSetting {
                name: name.into(),
                value: serde_json::json!(text.trim()).to_string(),
            })
            .await
            .inspect_err(|_| state.reset.notify())?;
            load(findings, ServerRequest::Doctor).await.map(drop)
        })
    };
    let finding = |Finding { level, finding, remedy }| view! { <p class=if level == Level::Ok { "quiet" } else { "note" }>{finding}" "{remedy}</p> };
    let is_known = Memo::new(move |_| starts.with(Option::is_some));
    let starts_at_sign_in = move || {
        let (label, is_on) =
            ("Start at sign-in, with no window", move || starts.get() == Some(true));
        is_known.get().then(|| tick(label.into(), is_on, move |on| autostart(Some(on))))
    };
    view! {
        <div class="row">{heading("Settings", "Closing the window keeps Deskgate serving. Quit it from its tray icon.")}</div>
        {move || match is_loaded.get() {
            false => loading().into_any(),
            true => view! {
                <section class="card">
                    <h2>"This computer"</h2>
                    {starts_at_sign_in}
                    {tick("Notify me of requests, instead of opening this window".into(), move || now().notifications, move |on| state.set("notifications", on))}
                    <div class="row fields">{choice("Look", move || now().theme, theme, move |theme| state.set("theme", theme))}</div>
                </section>
                {limits()}
                <section class="card">
                    <h2>"What clients are offered"</h2>
                    {tick("The names of the skills in my home folder".into(), move || now().share_skills, move |on| state.set("share_skills", on))}
                    {tick("My Codex conversations in each project".into(), move || now().share_agent_history, move |on| state.set("share_agent_history", on))}
                    {tick("Cards for some replies, in chats that can show them".into(), move || now().tool_cards, move |on| state.set("tool_cards", on))}
                    <div class="grid">
                        {field("A local model's address", move || now().model_url, "Off. For Ollama: http://127.0.0.1:11434/v1", move |text| set_model("model_url", text))}
                        {field("Its name", move || now().model_name, "The first that it lists", move |text| set_model("model_name", text))}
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

fn limits() -> impl IntoView {
    let state = State::get();
    let number = move |label, name: &'static str, value: fn(&Settings) -> u32, unit: u32| {
        let shown =
            move || state.settings.with(|all| all.as_ref().map_or_default(value).div_ceil(unit));
        field(
            label,
            move || shown().to_string(),
            "",
            move |text| match text.trim().parse::<u32>() {
                Ok(0) if unit > 1 => state.refuse(format!("{label}: enter 1 or more.")),
                Ok(number) => state.set(name, number.saturating_mul(unit)),
                Err(_) => state.refuse(format!("{label}: enter a whole number.")),
            },
        )
    };
    view! {
        <section class="card">
            <h2>"How long things last"</h2>
            <div class="grid">
                {number("Minutes until a request counts as denied", "approval_seconds", |all| all.approval_seconds, 60)}
                {number("Days of activity and history", "history_days", |all| all.history_days, 1)}
                {number("MiB of undo for each project", "history_mib", |all| all.history_mib, 1)}
                {number("Screenshots to keep", "screenshots_kept", |all| all.screenshots_kept, 1)}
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
