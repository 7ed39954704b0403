//! An OAuth 2.1 authorization server for this one resource, with public clients only.

mod authorize;
mod client;
mod page;
mod token;

use std::{sync::Arc, time::Duration};

use axum::{
    Json, Router,
    body::{Body, Bytes},
    extract::FromRequestParts,
    http::{StatusCode, request::Parts},
    response::{IntoResponse, Response},
    routing::{get, post},
};
pub(crate) use client::Documents;
use deskgate_api::Scope;
use serde_json::{Value, json};
use strum::VariantNames;

use crate::public::Site;

/// What a first sign-in asks for. Other scopes are asked for when a tool needs them.
pub(crate) const USUAL_SCOPES: &[Scope] = &[Scope::Read, Scope::Write, Scope::Commands];
const BODY_BYTES: usize = 16 * 1024;
const BODY_TIME: Duration = Duration::from_secs(10);

/// The public origin, which is also the issuer. Without one there is no OAuth.
struct Issuer(String);

/// An error in the form of RFC 6749.
struct Failure {
    error: &'static str,
    description: String,
}

/// The parameters of a query or a form.
struct Parameters(Vec<(String, String)>);

pub(crate) fn routes() -> Router<Arc<Site>> {
    Router::new()
        .route("/.well-known/oauth-protected-resource", get(resource_metadata))
        .route("/.well-known/oauth-protected-resource/mcp", get(resource_metadata))
        .route("/.well-known/oauth-authorization-server", get(server_metadata))
        .route("/authorize", get(authorize::authorize))
        .route("/register", post(client::register))
        .route("/token", post(token::token))
        .route("/revoke", post(token::revoke))
}

pub(crate) fn resource(origin: &str) -> String {
    format!("{origin}/mcp")
}

/// A `WWW-Authenticate` value, with an error and its description if there is one.
pub(crate) fn challenge(origin: &str, scopes: &[Scope], problem: Option<(&str, &str)>) -> String {
    let problem = problem.map(|(error, description)| {
        format!(", error=\"{error}\", error_description=\"{description}\"")
    });
    let metadata = format!("{origin}/.well-known/oauth-protected-resource/mcp");
    format!(
        "Bearer resource_metadata=\"{metadata}\", scope=\"{}\"{}",
        scope_text(scopes),
        problem.unwrap_or_default()
    )
}

async fn resource_metadata(Issuer(issuer): Issuer) -> Json<Value> {
    Json(json!({
        "resource": resource(&issuer),
        "resource_name": "Deskgate",
        "authorization_servers": [issuer],
        "scopes_supported": Scope::VARIANTS,
        "bearer_methods_supported": ["header"],
    }))
}

async fn server_metadata(Issuer(issuer): Issuer) -> Json<Value> {
    let scopes = [Scope::VARIANTS, &["offline_access"]].concat();
    Json(json!({
        "issuer": issuer,
        "authorization_endpoint": format!("{issuer}/authorize"),
        "token_endpoint": format!("{issuer}/token"),
        "registration_endpoint": format!("{issuer}/register"),
        "revocation_endpoint": format!("{issuer}/revoke"),
        "scopes_supported": scopes,
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": ["authorization_code", "refresh_token"],
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": ["none"],
        "revocation_endpoint_auth_methods_supported": ["none"],
        "client_id_metadata_document_supported": true,
        "authorization_response_iss_parameter_supported": true,
    }))
}

fn scope_text(scopes: &[Scope]) -> String {
    scopes.iter().map(Scope::to_string).collect::<Vec<_>>().join(" ")
}

async fn read_body(body: Body) -> Result<Bytes, Failure> {
    let read = tokio::time::timeout(BODY_TIME, axum::body::to_bytes(body, BODY_BYTES)).await;
    read.ok().and_then(Result::ok).ok_or_else(|| {
        Failure::new("invalid_request", "The body is larger than 16 KiB, or took too long.")
    })
}

impl FromRequestParts<Arc<Site>> for Issuer {
    type Rejection = StatusCode;

    async fn from_request_parts(_: &mut Parts, site: &Arc<Site>) -> Result<Self, StatusCode> {
        site.origin().map(Self).ok_or(StatusCode::NOT_FOUND)
    }
}

impl Failure {
    fn new(error: &'static str, description: impl Into<String>) -> Self {
        Self { error, description: description.into() }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let status = if self.error == "server_error" {
            StatusCode::INTERNAL_SERVER_ERROR
        } else {
            StatusCode::BAD_REQUEST
        };
        (status, Json(json!({"error": self.error, "error_description": self.description})))
            .into_response()
    }
}

impl Parameters {
    fn parse(text: &[u8]) -> Self {
        Self(
            url::form_urlencoded::parse(text)
                .into_owned()
                .filter(|(_, value)| !value.is_empty())
                .collect(),
        )
    }

    fn optional(&self, name: &str) -> Result<Option<&str>, Failure> {
        let mut values =
            self.0.iter().filter(|(given, _)| given == name).map(|(_, value)| value.as_str());
        match (values.next(), values.next()) {
            (value, None) => Ok(value),
            _ => Err(Failure::new("invalid_request", format!("{name} is given more than once."))),
        }
    }

    fn required(&self, name: &str) -> Result<&str, Failure> {
        self.optional(name)?
            .ok_or_else(|| Failure::new("invalid_request", format!("{name} is missing.")))
    }

    /// The one resource that tokens are issued for. A client may name it by its origin alone.
    fn resource(&self, issuer: &str) -> Result<String, Failure> {
        let own = resource(issuer);
        let is_own = |given: &str| {
            [issuer, &own].iter().any(|name| name.eq_ignore_ascii_case(given.trim_end_matches('/')))
        };
        match self.optional("resource")?.is_none_or(is_own) {
            true => Ok(own),
            false => {
                Err(Failure::new("invalid_target", format!("The only resource here is {own}.")))
            }
        }
    }
}
