//! The program's event loop, and its window.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::mpsc,
    thread,
    time::Duration,
};

use deskgate_api::ServerRequest;
use deskgate_platform::has_display;
use deskgate_server::Link;
use tauri::{
    App, AppHandle, Manager, RunEvent, Url, UserAttentionType, WebviewUrl, WebviewWindowBuilder,
};
use tauri_plugin_dialog::{DialogExt, MessageDialogKind};

use crate::{
    assets::Assets,
    commands::{self, Backend},
    notices::Notices,
    tray::Tray,
    watcher::News,
};

const WINDOW: &str = "main";
/// Requests that follow each other this closely are told as one.
const BURST: Duration = Duration::from_millis(300);
const LONGEST_BURST: usize = 20;
/// On Windows, the buttons stop working once a notification has left the screen.
const NOTICES_LAST: bool = !cfg!(windows);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wish {
    /// A request has arrived. The window must not take keys that were meant for something else.
    Show,
    /// The owner asked for the window.
    Focus,
    /// As that, and on the page of requests.
    Review,
}

/// Connects to the display, or says why not.
pub fn connect() -> Result<App, String> {
    if !has_display() {
        return Err("There is no display".to_owned());
    }
    let build = || {
        tauri::Builder::default()
            .plugin(tauri_plugin_dialog::init())
            .plugin(tauri_plugin_notification::init())
            .invoke_handler(tauri::generate_handler![
                commands::owner,
                commands::watch,
                commands::pick_folder,
                commands::export_activity,
                commands::console_program
            ])
            .build(tauri::generate_context!(assets = Assets))
            .map_err(|cause| format!("The toolkit failed ({cause})"))
    };
    // The toolkit panics when the display does not answer.
    catch_unwind(build).unwrap_or_else(|_| Err("The display cannot be used".to_owned()))
}

pub fn run(app: App, backend: Backend, hosts: bool, opens: bool, news: mpsc::Receiver<News>) {
    app.manage(backend);
    let mut news = Some(news);
    app.run(move |app, event| match event {
        RunEvent::Ready if let Some(news) = news.take() => {
            if opens && let Err(cause) = show(app, Wish::Focus) {
                eprintln!("The window cannot be opened: {cause}.");
            }
            // A desktop with no tray still gets the window. The toolkit panics when its library is missing.
            let tray = catch_unwind(AssertUnwindSafe(|| Tray::new(app).ok())).ok().flatten();
            let app = app.clone();
            thread::spawn(move || follow(&app, tray.as_ref(), &news));
        }
        // Closing the window frees its webview, and the server goes on.
        RunEvent::ExitRequested { api, code: None, .. } => api.prevent_exit(),
        #[cfg(target_os = "macos")]
        RunEvent::Reopen { .. } => _ = show(app, Wish::Focus),
        RunEvent::Exit if hosts => stop(app),
        _ => {}
    });
}

/// Ends the process once the owner has read it.
pub fn report_failure(app: App, cause: String) {
    app.run(move |app, event| {
        if let RunEvent::Ready = event {
            let dialog = app.dialog().message(&cause).title("Deskgate cannot start");
            dialog.kind(MessageDialogKind::Error).show(|_| std::process::exit(1));
        }
    });
}

fn follow(app: &AppHandle, tray: Option<&Tray>, news: &mpsc::Receiver<News>) {
    let notices = Notices::new(app);
    while let Ok(first) = news.recv() {
        let mut latest = None;
        for item in [first]
            .into_iter()
            .chain(std::iter::from_fn(|| news.recv_timeout(BURST).ok()))
            .take(LONGEST_BURST)
        {
            match item {
                News::Summons => _ = show(app, Wish::Focus),
                News::State(waiting, settings) => {
                    tray.inspect(|tray| _ = tray.update(app, waiting.len(), settings.paused));
                    latest = Some((waiting, settings));
                }
            }
        }
        let Some((waiting, settings)) = latest else { continue };
        let is_watched = app
            .get_webview_window(WINDOW)
            .is_some_and(|window| window.is_focused().unwrap_or(false));
        if notices.take_in(app, &waiting)
            && !is_watched
            && !(settings.notifications && notices.tell(app, &waiting) && NOTICES_LAST)
        {
            _ = show(app, Wish::Show);
        }
    }
}

/// Building a window from an event handler deadlocks on Windows, so those call this on a thread.
pub fn show(app: &AppHandle, wish: Wish) -> tauri::Result<()> {
    let Some(window) = app.get_webview_window(WINDOW) else {
        let window =
            WebviewWindowBuilder::new(app, WINDOW, WebviewUrl::default()).title("Deskgate");
        let window = window
            .inner_size(1040.0, 720.0)
            .min_inner_size(420.0, 400.0)
            .focused(wish != Wish::Show);
        return window.on_navigation(is_own_page).build().map(drop);
    };
    if wish == Wish::Review {
        window.eval("dispatchEvent(new Event('review'))")?;
    }
    match wish {
        Wish::Focus | Wish::Review => window.unminimize().and_then(|()| window.set_focus()),
        Wish::Show => window.request_user_attention(Some(UserAttentionType::Informational)),
    }
}

fn is_own_page(url: &Url) -> bool {
    url.scheme() == "tauri" || url.host_str() == Some("tauri.localhost")
}

/// Stops the server, which ends its tunnel, jobs and browsers, and then this process.
pub fn stop(app: &AppHandle) {
    let data = &app.state::<Backend>().data;
    if let Ok(mut link) = Link::to_server(data) {
        _ = link.ask::<()>(ServerRequest::Stop);
        _ = link.wait_for_exit(data);
    }
}
