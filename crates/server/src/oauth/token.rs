//! The token and revocation endpoints.

use std::sync::Arc;

use axum::{
    Json,
    body::Body,
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use data_encoding::{BASE64, BASE64URL_NOPAD};
use deskgate_api::{Code, Error};
use deskgate_gate::{Entrance, Issued, Redemption};
use serde_json::json;

use super::{Failure, Issuer, Parameters, read_body, scope_text};
use crate::{http::single, public::Site};

pub(super) async fn token(
    State(site): State<Arc<Site>>,
    Issuer(issuer): Issuer,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Failure> {
    let mut given = Parameters::parse(&read_body(body).await?);
    if given.optional("client_id")?.is_none() {
        given.0.extend(basic_user(&headers).map(|id| ("client_id".to_owned(), id)));
    }
    let entrance = site.entrance.clone();
    let granted = tokio::task::spawn_blocking(move || grant(&entrance, &given, &issuer)).await;
    match granted.unwrap_or_else(|_| Err(Failure::new("server_error", "Try again."))) {
        Ok(Issued { access_token, refresh_token, expires_in, scopes }) => Ok(Json(json!({
            "access_token": access_token,
            "token_type": "Bearer",
            "expires_in": expires_in,
            "refresh_token": refresh_token,
            "scope": scope_text(&scopes),
        }))
        .into_response()),
        Err(failure) if site.too_many_failures() => {
            Ok((StatusCode::TOO_MANY_REQUESTS, [(header::RETRY_AFTER, "60")], failure)
                .into_response())
        }
        Err(failure) => Err(failure),
    }
}

/// By RFC 7009, an unknown token is no error.
pub(super) async fn revoke(
    State(site): State<Arc<Site>>,
    _: Issuer,
    body: Body,
) -> Result<StatusCode, Failure> {
    let token = Parameters::parse(&read_body(body).await?).required("token")?.to_owned();
    crate::sockets::blocking(move || site.entrance.revoke(&token)).await.map_err(refusal)?;
    Ok(StatusCode::OK)
}

fn grant(entrance: &Entrance, given: &Parameters, issuer: &str) -> Result<Issued, Failure> {
    let resource = given.resource(issuer)?;
    let issued = match given.required("grant_type")? {
        "authorization_code" => entrance.redeem(&Redemption {
            authorization_code: given.required("code")?,
            oauth_id: given.required("client_id")?,
            redirect_uri: given.optional("redirect_uri")?,
            challenge: &BASE64URL_NOPAD
                .encode(deskgate_platform::sha256(given.required("code_verifier")?).as_ref()),
            resource: &resource,
        }),
        "refresh_token" => entrance.refresh(
            given.required("refresh_token")?,
            given.optional("client_id")?,
            &resource,
        ),
        _ => {
            return Err(Failure::new(
                "unsupported_grant_type",
                "Use authorization_code or refresh_token.",
            ));
        }
    };
    issued.map_err(refusal)
}

/// A fault of ours must not read as `invalid_grant`, or the client throws good tokens away.
fn refusal(error: Error) -> Failure {
    match error.code {
        Code::Unauthorized => Failure::new("invalid_grant", error.message),
        _ => Failure::new("server_error", "Try again later."),
    }
}

/// Some public clients send their id as a user name with no password.
fn basic_user(headers: &HeaderMap) -> Option<String> {
    let encoded = single(headers, header::AUTHORIZATION)?.strip_prefix("Basic ")?;
    let pair = String::from_utf8(BASE64.decode(encoded.as_bytes()).ok()?).ok()?;
    Some(url::form_urlencoded::parse(pair.rsplit_once(':')?.0.as_bytes()).next()?.0.into_owned())
}
