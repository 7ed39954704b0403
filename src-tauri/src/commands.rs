//! What the window can call. Requests and replies cross as JSON text.

use std::path::PathBuf;

use deskgate_api::{ActivityFilter, IoContext, Request, Result, Revision, error};
use deskgate_platform::{DataDir, home_dir, sibling_program};
use deskgate_server::Link;
use serde_json::{Value, json};
use tauri::{State, WebviewWindow, async_runtime::spawn_blocking};
use tauri_plugin_dialog::DialogExt;
use tokio::sync::watch::Receiver;

pub struct Backend {
    pub data: DataDir,
    pub revisions: Receiver<Revision>,
}

impl Backend {
    pub fn ask(&self, request: impl Into<Request>) -> Result<Value> {
        Link::to_server(&self.data)?.ask(request)
    }
}

/// The Owner API. It takes the same way whether this process hosts the server or not.
#[tauri::command]
pub async fn owner(backend: State<'_, Backend>, input: String) -> tauri::Result<String> {
    let (data, request) = (backend.data.clone(), serde_json::from_str::<Request>(&input)?);
    let reply = spawn_blocking(move || Link::to_server(&data)?.ask::<Value>(request)).await?;
    Ok(json!(reply).to_string())
}

/// Waits until the server's state differs from the revision in `input`.
#[tauri::command]
pub async fn watch(backend: State<'_, Backend>, input: String) -> tauri::Result<String> {
    let seen: Revision = serde_json::from_str(&input)?;
    let mut revisions = backend.revisions.clone();
    let now = revisions.wait_for(|now| *now != seen).await.map(|now| *now);
    Ok(json!(now.map_err(|_| error!(Unavailable, "The server has stopped."))).to_string())
}

#[tauri::command]
pub async fn pick_folder(window: WebviewWindow) -> tauri::Result<String> {
    let dialog =
        window.dialog().file().set_parent(&window).set_title("Choose the project's folder");
    let dialog = home_dir().into_iter().fold(dialog, |dialog, home| dialog.set_directory(home));
    let picked = spawn_blocking(|| dialog.blocking_pick_folder()).await?;
    let folder: Result<Option<PathBuf>> = Ok(picked.and_then(|folder| folder.into_path().ok()));
    Ok(json!(folder).to_string())
}

/// Asks where to, so that the page cannot name a file. Tells whether the owner chose one.
#[tauri::command]
pub async fn export_activity(
    window: WebviewWindow,
    backend: State<'_, Backend>,
    input: String,
) -> tauri::Result<String> {
    let (data, filter) = (backend.data.clone(), serde_json::from_str::<ActivityFilter>(&input)?);
    let dialog = window
        .dialog()
        .file()
        .set_parent(&window)
        .set_title("Export the activity")
        .set_file_name("deskgate-activity.jsonl");
    let dialog = home_dir().into_iter().fold(dialog, |dialog, home| dialog.set_directory(home));
    let export = move || -> Result<bool> {
        let Some(path) = dialog.blocking_save_file().and_then(|file| file.into_path().ok()) else {
            return Ok(false);
        };
        let mut options = std::fs::File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        Link::to_server(&data)?
            .export_activity(
                &filter,
                options
                    .write(true)
                    .create(true)
                    .truncate(true)
                    .open(&path)
                    .about(path.display())?,
            )
            .map(|()| true)
    };
    Ok(json!(spawn_blocking(export).await?).to_string())
}

/// The path that clients have to start for stdio.
#[tauri::command]
pub fn console_program() -> String {
    let program: Result<PathBuf> =
        Ok(sibling_program("deskgate").unwrap_or_else(|| "deskgate".into()));
    json!(program).to_string()
}
