//! Who an OAuth client says it is.
//!
//! A client id is either the address of a metadata document, or holds the metadata itself.
//! Registering thus stores nothing: it cannot fill the disk, be crowded out or expire. The id needs
//! no signature, because anyone may register anything, and only the owner's consent gives access.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{Json, body::Body, http::StatusCode};
use data_encoding::BASE64URL_NOPAD;
use deskgate_api::shorten;
use deskgate_platform::{now, random_id};
use deskgate_web::is_loopback;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use url::Url;

use super::{BODY_BYTES, Failure, Issuer, read_body};

const LONGEST_ID: usize = 2048;
const FETCH_TIME: Duration = Duration::from_secs(5);
const CACHED: usize = 64;
const CACHE_TIME: Duration = Duration::from_secs(600);

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Metadata {
    #[serde(default)]
    pub client_name: String,
    redirect_uris: Vec<String>,
}

pub(crate) struct Documents {
    cache: Mutex<VecDeque<(String, Instant, Metadata)>>,
    fetches: [Arc<Semaphore>; 2],
}

impl Default for Documents {
    fn default() -> Self {
        Self {
            cache: Mutex::default(),
            fetches: std::array::from_fn(|_| Arc::new(Semaphore::new(16))),
        }
    }
}

pub(super) async fn register(_: Issuer, body: Body) -> Result<(StatusCode, Json<Value>), Failure> {
    let mut metadata: Metadata =
        serde_json::from_slice(&read_body(body).await?).map_err(|cause| {
            Failure::new(
                "invalid_client_metadata",
                format!("Send JSON with redirect_uris: {cause}."),
            )
        })?;
    metadata.client_name = shorten(&metadata.client_name, 60).into_owned();
    if metadata.redirect_uris.is_empty()
        || !metadata.redirect_uris.iter().all(|uri| parse_redirect(uri).is_some())
    {
        return Err(Failure::new(
            "invalid_redirect_uri",
            "Each redirect must be https, on loopback or an app's own scheme, with no fragment.",
        ));
    }
    let packed = json!([metadata.client_name, metadata.redirect_uris]).to_string();
    let id = format!("{}.{}", random_id("dgi"), BASE64URL_NOPAD.encode(packed.as_bytes()));
    if id.len() > LONGEST_ID {
        return Err(Failure::new(
            "invalid_client_metadata",
            "The redirects are too many or too long.",
        ));
    }
    let registered = json!({
        "client_id": id,
        "client_id_issued_at": now() / 1000,
        "client_name": metadata.client_name,
        "redirect_uris": metadata.redirect_uris,
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
    });
    Ok((StatusCode::CREATED, Json(registered)))
}

impl Documents {
    pub(super) async fn look_up(&self, id: &str) -> Result<Metadata, Failure> {
        let unknown = |why: &str| {
            Failure::new("invalid_client", format!("The app cannot be identified. {why}"))
        };
        if id.len() > LONGEST_ID || !id.starts_with("https://") {
            let packed = id
                .strip_prefix("dgi_")
                .filter(|_| id.len() <= LONGEST_ID)
                .and_then(|rest| rest.split_once('.'));
            let bytes =
                packed.and_then(|(_, packed)| BASE64URL_NOPAD.decode(packed.as_bytes()).ok());
            return bytes
                .and_then(|bytes| serde_json::from_slice(&bytes).ok())
                .ok_or_else(|| unknown("It has to register first."));
        }
        let cached = self
            .cache
            .lock()
            .iter()
            .find(|(known, ..)| known == id)
            .map(|(_, at, metadata)| (at.elapsed(), metadata.clone()));
        if let Some((_, metadata)) = cached.as_ref().filter(|(age, _)| *age < CACHE_TIME) {
            return Ok(metadata.clone());
        }
        // The turn is held until the fetch ends, even if its asker has gone.
        let turn = self.fetches[usize::from(is_well_known(id))].clone().acquire_owned().await;
        let address = id.to_owned();
        let fetched = tokio::task::spawn_blocking(move || (fetch(&address), turn).0)
            .await
            .unwrap_or(Err("Try again."));
        let metadata = fetched
            .or_else(|why| cached.map(|(_, metadata)| metadata).ok_or_else(|| unknown(why)))?;
        let mut cache = self.cache.lock();
        cache.retain(|(known, ..)| known != id);
        if cache.len() >= CACHED {
            let spare =
                cache.iter().rposition(|(known, ..)| !is_well_known(known)).unwrap_or(CACHED - 1);
            cache.remove(spare);
        }
        cache.push_front((id.to_owned(), Instant::now(), metadata.clone()));
        Ok(metadata)
    }
}

/// These have their own turns and places in the cache, so that strangers' documents cannot crowd
/// them out. Nobody else controls their names, so the system's proxy may fetch them.
fn is_well_known(id: &str) -> bool {
    ["https://chatgpt.com/oauth/", "https://claude.ai/oauth/"]
        .iter()
        .any(|start| id.starts_with(start))
}

impl Metadata {
    /// The redirect, if it is exactly a registered one. A native app may use any loopback port.
    pub fn redirect(&self, given: &str) -> Option<Url> {
        let url = parse_redirect(given)?;
        let but_for_the_port = |registered: &String| {
            parse_redirect(registered).is_some_and(|mut registered| {
                registered.set_port(url.port()).is_ok() && registered == url
            })
        };
        let any_port = url.scheme() == "http";
        self.redirect_uris
            .iter()
            .any(|registered| registered == given || any_port && but_for_the_port(registered))
            .then_some(url)
    }
}

/// The errors are fixed texts, so that a stranger learns nothing about this network from them.
fn fetch(id: &str) -> Result<Metadata, &'static str> {
    let plain = |url: &Url| url.as_str() == id && url.path() != "/" && url.fragment().is_none();
    let url = Url::parse(id).ok().filter(plain).ok_or("Its id is not a document's address.")?;
    let fetched = if is_well_known(id) {
        deskgate_web::get(id, FETCH_TIME)
    } else {
        deskgate_web::get_public(&url, FETCH_TIME)
    };
    let fetched = fetched.ok().filter(|fetched| fetched.status() == 200);
    let bytes = fetched.and_then(|fetched| fetched.bytes(BODY_BYTES).ok());
    let document = bytes
        .and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok())
        .filter(|document| document["client_id"] == id);
    let document = document.ok_or("Its description could not be fetched from a public address.")?;
    let offered =
        document["token_endpoint_auth_methods_supported"].as_array().into_iter().flatten();
    let preferred = &document["token_endpoint_auth_method"];
    if !preferred.is_null() && !offered.chain([preferred]).any(|method| method == "none") {
        return Err("It needs a kind of client authentication that is not offered here.");
    }
    serde_json::from_value(document).map_err(|_| "Its description lists no redirects.")
}

fn parse_redirect(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok().filter(|url| {
        url.fragment().is_none() && url.username().is_empty() && url.password().is_none()
    })?;
    let safe = match url.scheme() {
        "https" => true,
        "http" => is_loopback(&url),
        // An app's own scheme, by RFC 8252 or as editors use them.
        scheme => {
            scheme.contains('.')
                || ["cursor", "vscode", "vscode-insiders", "windsurf", "zed"].contains(&scheme)
        }
    };
    safe.then_some(url)
}
