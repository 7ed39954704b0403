//! Serving HTTP within fixed bounds, and the checks that every listener makes.

use std::{sync::Arc, time::Duration};

use axum::{
    Json, Router,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use deskgate_api::{Error, IoContext, Result};
use hyper::service::{Service, service_fn};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    net::TcpListener,
    task::{AbortHandle, JoinSet},
};

use crate::rpc_error;

const MOST_CONNECTIONS: usize = 256;
/// This also closes a connection that is idle between requests, later than proxies do.
const HEADER_TIME: Duration = Duration::from_secs(130);
const HEADER_BYTES: usize = 32 * 1024;

/// On each request. Whoever holds its lock is serving a known client on that connection.
#[derive(Clone, Default)]
pub(crate) struct InUse(pub Arc<tokio::sync::Mutex<()>>);

pub(crate) fn asynchronous(listener: std::net::TcpListener) -> Result<TcpListener> {
    listener
        .set_nonblocking(true)
        .and_then(|()| TcpListener::from_std(listener))
        .about("The listener")
}

/// Serves until it is dropped, which also closes every connection. When there are too many, the
/// oldest that serves no known client gives way, so that idle strangers cannot keep one out.
pub(crate) async fn serve(listener: TcpListener, router: Router) {
    let (mut tasks, mut open) = (JoinSet::new(), Vec::<(AbortHandle, InUse)>::new());
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        while tasks.try_join_next().is_some() {}
        open.retain(|(task, _)| !task.is_finished());
        if open.len() >= MOST_CONNECTIONS {
            let Some(oldest) = open.iter().position(|(_, in_use)| in_use.0.try_lock().is_ok())
            else {
                continue;
            };
            open.remove(oldest).0.abort();
        }
        _ = stream.set_nodelay(true);
        let in_use = InUse::default();
        let (service, mark) = (TowerToHyperService::new(router.clone()), in_use.clone());
        let service = service_fn(move |mut request| {
            request.extensions_mut().insert(mark.clone());
            service.call(request)
        });
        let task = tasks.spawn(async move {
            let mut builder = hyper::server::conn::http1::Builder::new();
            builder
                .timer(TokioTimer::new())
                .header_read_timeout(HEADER_TIME)
                .max_buf_size(HEADER_BYTES);
            _ = builder.serve_connection(TokioIo::new(stream), service).await;
        });
        open.push((task, in_use));
        // The newcomer gets its turn before a later one can push it out.
        tokio::task::yield_now().await;
    }
}

/// A header that was sent exactly once.
pub(crate) fn single(headers: &HeaderMap, name: header::HeaderName) -> Option<&str> {
    let mut values = headers.get_all(name).into_iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}

pub(crate) fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = single(headers, header::AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// A JSON-RPC error, which MCP clients show to their user.
pub(crate) fn refusal(status: StatusCode, error: &Error) -> Response {
    (status, Json(rpc_error(None, -32600, error))).into_response()
}
