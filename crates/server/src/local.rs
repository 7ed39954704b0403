//! The listener on loopback, for clients on this computer.

use std::{net::Ipv4Addr, sync::Arc};

use axum::{
    Router,
    extract::{Request, State},
    http::{HeaderValue, StatusCode, header},
    response::Response,
    routing::any,
};
use deskgate_api::{IoContext, Result, Route, error};
use deskgate_gate::{Door, Entrance, Owner};

use crate::{
    endpoint,
    http::{bearer, refusal, single},
    mcp::{Auth, Handler},
    traffic::Traffic,
};

const USUAL_PORT: u16 = 7463;

pub(crate) fn url(port: u16) -> String {
    format!("http://127.0.0.1:{port}/mcp")
}

/// Binds `DESKGATE_PORT`, or else the port that clients were given. If that one is taken, a free
/// one serves for this run, so that stdio clients keep working.
pub(crate) fn bind(owner: &Owner) -> Result<tokio::net::TcpListener> {
    crate::http::asynchronous(listen(owner)?)
}

/// The port that the next server will use.
pub(crate) fn next_port(owner: &Owner) -> Result<u16> {
    match chosen_port()?.filter(|port| *port != 0).or(owner.settings().port) {
        Some(port) => Ok(port),
        None => Ok(listen(owner)?.local_addr().about("The local listener")?.port()),
    }
}

fn listen(owner: &Owner) -> Result<std::net::TcpListener> {
    let bind = |port| std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    let (chosen, saved) = (chosen_port()?, owner.settings().port);
    if let Some(port @ 1..) = chosen {
        return bind(port).map_err(|error| {
            error!(Unavailable, "Port {port} cannot be used: {error}. Change DESKGATE_PORT.")
        });
    }
    let listener = bind(saved.or(chosen).unwrap_or(USUAL_PORT))
        .or_else(|_| bind(0))
        .about("The local listener")?;
    let port = listener.local_addr().about("The local listener")?.port();
    match saved {
        None => owner.remember_port("port", port)?,
        Some(saved) if saved != port => deskgate_platform::warn!(
            "Port {saved} is taken, so HTTP clients need port {port} until the next start."
        ),
        Some(_) => {}
    }
    Ok(listener)
}

fn chosen_port() -> Result<Option<u16>> {
    let text = std::env::var("DESKGATE_PORT").ok().filter(|text| !text.is_empty());
    let parse = |text: String| {
        text.parse()
            .map_err(|_| error!(InvalidArgument, "DESKGATE_PORT has to be from 0 to 65535."))
    };
    text.map(parse).transpose()
}

pub(crate) fn router(entrance: Entrance, traffic: Arc<Traffic>, port: u16) -> Router {
    Router::new().route("/mcp", any(mcp)).with_state((entrance, traffic, port))
}

async fn mcp(
    State((entrance, traffic, port)): State<(Entrance, Arc<Traffic>, u16)>,
    request: Request,
) -> Response {
    let headers = request.headers();
    // A web page can point its own name at loopback, or be served from another local port.
    let own_origin =
        |origin: &str| origin.strip_prefix("http://").is_some_and(|host| is_own(host, port));
    let foreign = headers.contains_key(header::ORIGIN)
        && !single(headers, header::ORIGIN).is_some_and(own_origin);
    if foreign || !single(headers, header::HOST).is_some_and(|host| is_own(host, port)) {
        let error = error!(
            Refused,
            "The Host or Origin is not this listener's. Use {}, and not from a web page.",
            url(port)
        );
        traffic.note(Route::Local, None, "/mcp", Some(403));
        return refusal(StatusCode::FORBIDDEN, &error);
    }
    let Some(requester) = bearer(headers).and_then(|token| entrance.by_token(token, Door::Local))
    else {
        let error = error!(
            Unauthorized,
            "Send `Authorization: Bearer TOKEN`, with a token from `deskgate client add NAME`."
        );
        traffic.note(Route::Local, None, "/mcp", Some(401));
        let mut response = refusal(StatusCode::UNAUTHORIZED, &error);
        response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        return response;
    };
    endpoint::answer(Handler { requester, auth: Auth::Local }, &traffic, request).await
}

pub(crate) fn is_own(host: &str, port: u16) -> bool {
    let (name, given) = host.rsplit_once(':').unwrap_or((host, "80"));
    given.parse() == Ok(port) && (name == "127.0.0.1" || name.eq_ignore_ascii_case("localhost"))
}
