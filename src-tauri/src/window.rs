//! The window and the tray icon.

use std::{sync::mpsc, thread};

use deskgate_api::{Result, ServerRequest, error};
use deskgate_server::Link;
use tauri::{
    AppHandle, Manager, RunEvent, Url, UserAttentionType, WebviewUrl, WebviewWindowBuilder,
    menu::MenuBuilder, tray::TrayIconBuilder,
};

use crate::{
    assets::Assets,
    commands::{self, Backend},
    watcher::Wish,
};

const WINDOW: &str = "main";

pub fn run(backend: Backend, hosts: bool, first: Wish, wishes: mpsc::Receiver<Wish>) -> Result<()> {
    let app = tauri::Builder::default()
        .plugin(tauri_plugin_dialog::init())
        .manage(backend)
        .invoke_handler(tauri::generate_handler![
            commands::owner,
            commands::watch,
            commands::pick_folder,
            commands::console_program
        ])
        .setup(move |app| {
            let app = app.handle().clone();
            show(&app, first)?;
            // A desktop with no tray still gets the window.
            if hosts
                && let Ok(Err(error)) =
                    std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| tray(&app)))
            {
                eprintln!("There is no tray icon: {error}");
            }
            thread::spawn(move || wishes.iter().for_each(|wish| _ = show(&app, wish)));
            Ok(())
        })
        .build(tauri::generate_context!(assets = Assets))
        .map_err(|cause| {
            error!(
                Unavailable,
                "The window cannot be opened: {cause}. `deskgate serve` works without one."
            )
        })?;
    app.run(move |app, event| match event {
        // Closing the window frees its webview, and the server goes on.
        RunEvent::ExitRequested { api, code: None, .. } if hosts => api.prevent_exit(),
        RunEvent::Exit if hosts => stop(app),
        _ => {}
    });
    Ok(())
}

fn show(app: &AppHandle, wish: Wish) -> tauri::Result<()> {
    let Some(window) = app.get_webview_window(WINDOW) else {
        let window =
            WebviewWindowBuilder::new(app, WINDOW, WebviewUrl::default()).title("Deskgate");
        let window = window
            .inner_size(1040.0, 720.0)
            .min_inner_size(420.0, 400.0)
            .focused(wish == Wish::Focus);
        return window.on_navigation(is_own_page).build().map(drop);
    };
    match wish {
        Wish::Focus => window.unminimize().and_then(|()| window.set_focus()),
        Wish::Show if window.is_focused()? => Ok(()),
        Wish::Show => window.request_user_attention(Some(UserAttentionType::Informational)),
    }
}

fn is_own_page(url: &Url) -> bool {
    url.scheme() == "tauri" || url.host_str() == Some("tauri.localhost")
}

fn tray(app: &AppHandle) -> tauri::Result<()> {
    let menu = MenuBuilder::new(app)
        .text("open", "Open Deskgate")
        .separator()
        .text("quit", "Quit")
        .build()?;
    let tray =
        TrayIconBuilder::new().tooltip("Deskgate").menu(&menu).on_menu_event(|app, event| {
            let app = app.clone();
            // Building a window from an event handler deadlocks on Windows.
            thread::spawn(move || {
                if event.id() == "quit" { stop(&app) } else { _ = show(&app, Wish::Focus) }
            });
        });
    app.default_window_icon()
        .cloned()
        .into_iter()
        .fold(tray, TrayIconBuilder::icon)
        .build(app)
        .map(drop)
}

/// Stops the server, which ends the jobs and then this process.
fn stop(app: &AppHandle) {
    let data = &app.state::<Backend>().data;
    if let Ok(mut link) = Link::to_server(data) {
        _ = link.ask::<()>(ServerRequest::Stop);
        _ = link.wait_for_exit(data);
    }
}
