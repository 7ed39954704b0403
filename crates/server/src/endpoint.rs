//! Streamable HTTP for a client that has been admitted: no sessions, and plain JSON replies.

use std::{sync::Arc, time::Duration};

use axum::{
    Json,
    body::{Body, Bytes, HttpBody},
    extract::Request,
    http::{HeaderValue, Method, StatusCode, header},
    response::{IntoResponse, Response},
};
use deskgate_api::{error, limits::REQUEST_BYTES};
use http_body_util::BodyExt;
use rmcp::transport::{
    StreamableHttpServerConfig, StreamableHttpService,
    streamable_http_server::session::never::NeverSessionManager,
};

use crate::{
    http::refusal,
    mcp::{Handler, check_message, too_large},
};

const BODY_TIME: Duration = Duration::from_secs(60);

pub(crate) async fn answer(handler: Handler, request: Request) -> Response {
    let (mut parts, body) = request.into_parts();
    if parts.method != Method::POST {
        return (StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, "POST")]).into_response();
    }
    let bytes = match read(body).await {
        Ok(bytes) => bytes,
        Err(response) => return *response,
    };
    if let Err(error) = check_message(&bytes) {
        return (StatusCode::BAD_REQUEST, Json(error)).into_response();
    }
    // rmcp wants the client to accept a stream, which is never sent.
    parts
        .headers
        .insert(header::ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
    // Each listener has checked Host and Origin against what is its own right now.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(REQUEST_BYTES)
        .disable_allowed_hosts();
    let service = StreamableHttpService::new(
        move || Ok(handler.clone()),
        Arc::new(NeverSessionManager::default()),
        config,
    );
    service.handle(Request::from_parts(parts, Body::from(bytes))).await.into_response()
}

async fn read(mut body: Body) -> Result<Bytes, Box<Response>> {
    let announced = body.size_hint().lower();
    if announced <= REQUEST_BYTES as u64 {
        let limited = http_body_util::Limited::new(&mut body, REQUEST_BYTES).collect();
        match tokio::time::timeout(BODY_TIME, limited).await {
            Ok(Ok(collected)) => return Ok(collected.to_bytes()),
            Ok(Err(error)) if error.is::<http_body_util::LengthLimitError>() => {}
            _ => {
                let error = error!(Timeout, "The request did not arrive whole. Send it again.");
                return Err(refusal(StatusCode::REQUEST_TIMEOUT, &error).into());
            }
        }
    }
    // A client that is still sending would see a reset instead of the reason.
    let drain = async move { while let Some(Ok(_)) = body.frame().await {} };
    tokio::spawn(tokio::time::timeout(Duration::from_secs(5), drain));
    Err(refusal(StatusCode::PAYLOAD_TOO_LARGE, &too_large()).into())
}
