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
use parking_lot::Mutex;
use rmcp::transport::{
    StreamableHttpServerConfig, StreamableHttpService,
    streamable_http_server::session::never::NeverSessionManager,
};
use serde_json::Value;
use tokio::sync::Notify;

use crate::{
    http::{InUse, refusal},
    mcp::{Auth, Handler, check_message, rpc_error, too_large},
    traffic::Traffic,
};

const BODY_TIME: Duration = Duration::from_secs(60);

pub(crate) async fn answer(handler: Handler, traffic: &Traffic, request: Request) -> Response {
    let (mut parts, body) = request.into_parts();
    let in_use = parts.extensions.remove::<InUse>().unwrap_or_default();
    let _serving = in_use.0.lock().await;
    let note = |request: &str, status: Option<StatusCode>| {
        if let Some((name, route)) = handler.requester.identity() {
            traffic.note(route, Some(name), request, status.map(|status| status.as_u16()));
        }
    };
    let refuse = |response: Response| {
        note(&format!("{} /mcp", parts.method), Some(response.status()));
        response
    };
    if parts.method != Method::POST {
        return refuse((StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, "POST")]).into_response());
    }
    let bytes = match read(body).await {
        Ok(bytes) => bytes,
        Err(response) => return refuse(*response),
    };
    let envelope = match check_message(&bytes) {
        Ok(envelope) => envelope,
        Err(error) => return refuse((StatusCode::BAD_REQUEST, Json(error)).into_response()),
    };
    note(&envelope.label(), None);
    let lifts_schemes =
        envelope.method.as_deref() == Some("tools/list") && !matches!(handler.auth, Auth::Local);
    let client = handler.requester.client_id();
    envelope.cancelled().inspect(|id| InFlight::cancel(client, id));
    let flight = InFlight::enter(client, envelope.id.unwrap_or_default());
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
    tokio::select! {
        response = service.handle(Request::from_parts(parts, Body::from(bytes))) => match lifts_schemes {
            true => lift_schemes(response.into_response()).await,
            false => response.into_response(),
        },
        () = flight.0.cancelled.notified() => {
            let error = error!(Cancelled, "The wait was cancelled, and the work goes on. Repeat the call for its result.");
            Json(rpc_error(Some(flight.0.id.clone()), -32800, &error)).into_response()
        }
    }
}

/// ChatGPT wants `securitySchemes` on each tool as well as in its `_meta`, and rmcp has no such field.
async fn lift_schemes(response: Response) -> Response {
    let (parts, body) = response.into_parts();
    let bytes = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
    let Ok(mut reply) = serde_json::from_slice::<Value>(&bytes) else {
        return (parts, bytes).into_response();
    };
    for tool in
        reply.pointer_mut("/result/tools").and_then(Value::as_array_mut).into_iter().flatten()
    {
        tool["securitySchemes"] = tool["_meta"]["securitySchemes"].clone();
    }
    (parts.status, Json(reply)).into_response()
}

/// Old clients cancel with a second request and leave the first one open. Unless its wait ends,
/// its result would count as delivered, and their retry would run the work again.
struct InFlight(Arc<Flight>);

struct Flight {
    client: String,
    id: Value,
    cancelled: Notify,
}

static FLIGHTS: Mutex<Vec<Arc<Flight>>> = Mutex::new(Vec::new());

impl InFlight {
    fn enter(client: &str, id: Value) -> Self {
        let flight = Arc::new(Flight { client: client.to_owned(), id, cancelled: Notify::new() });
        FLIGHTS.lock().push(flight.clone());
        Self(flight)
    }

    fn cancel(client: &str, id: &Value) {
        let flights = FLIGHTS.lock();
        let named = flights.iter().filter(|flight| flight.client == client && flight.id == *id);
        named.for_each(|flight| flight.cancelled.notify_one());
    }
}

impl Drop for InFlight {
    fn drop(&mut self) {
        FLIGHTS.lock().retain(|flight| !Arc::ptr_eq(flight, &self.0));
    }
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
