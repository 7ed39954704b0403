//! Calls to the desktop program.

use std::path::PathBuf;

use deskgate_api::{Request, Result, Revision, error};
use serde::{Serialize, de::DeserializeOwned};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(catch, js_namespace = ["window", "__TAURI__", "core"])]
    async fn invoke(command: &str, arguments: JsValue) -> std::result::Result<JsValue, JsValue>;
}

pub async fn ask<T: DeserializeOwned>(request: impl Into<Request>) -> Result<T> {
    call("owner", request.into()).await
}

pub async fn watch(seen: Revision) -> Result<Revision> {
    call("watch", seen).await
}

/// `None` when the owner cancels.
pub async fn pick_folder() -> Result<Option<PathBuf>> {
    call("pick_folder", ()).await
}

/// Tells whether the owner chose a file.
pub async fn export_activity(filter: deskgate_api::ActivityFilter) -> Result<bool> {
    call("export_activity", filter).await
}

pub async fn console_program() -> Result<String> {
    call("console_program", ()).await
}

async fn call<T: DeserializeOwned>(command: &str, input: impl Serialize) -> Result<T> {
    let broken = |cause: String| {
        error!(Internal, "The window lost its link to Deskgate ({cause}). Open it again.")
    };
    let arguments = js_sys::Object::new();
    let input = serde_json::to_string(&input).map_err(|cause| broken(cause.to_string()))?;
    _ = js_sys::Reflect::set(&arguments, &"input".into(), &input.into());
    let reply = invoke(command, arguments.into())
        .await
        .map_err(|cause| broken(cause.as_string().unwrap_or_default()))?;
    serde_json::from_str(&reply.as_string().unwrap_or_default())
        .map_err(|cause| broken(cause.to_string()))?
}
