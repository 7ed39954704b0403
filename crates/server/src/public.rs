//! The tunnel listener. Its requests come from anyone, although they all arrive from loopback, so
//! neither the peer's address nor any forwarded header counts for anything.

use std::{sync::Arc, time::Instant};

use axum::{
    Router,
    extract::{MatchedPath, Path, Request, State},
    http::{HeaderValue, StatusCode, header},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::{any, get},
};
use deskgate_api::{Route, error};
use deskgate_gate::{Door, Entrance, Requester};
use parking_lot::{Mutex, RwLock};

use crate::{
    endpoint,
    http::{bearer, refusal, single},
    local,
    mcp::{Auth, Handler},
    oauth,
    traffic::Traffic,
};

pub(crate) const PROBE_PATH: &str = "/.well-known/deskgate";
pub(crate) const WRONG_HOST: &str = "The Host is not this server's public address.";
const FAILURES_A_MINUTE: u32 = 120;

pub(crate) struct Site {
    pub entrance: Entrance,
    pub traffic: Arc<Traffic>,
    pub port: u16,
    /// Answered at [`PROBE_PATH`], to tell this listener from whatever else an address leads to.
    pub probe: String,
    pub documents: oauth::Documents,
    /// The public origin. It changes when a quick tunnel restarts.
    pub origin: RwLock<Option<String>>,
    failures: Mutex<(Instant, u32)>,
}

/// Marks a response whose request has been noted already.
#[derive(Clone)]
struct Noted;

impl Site {
    pub fn new(entrance: Entrance, traffic: Arc<Traffic>, port: u16) -> Arc<Self> {
        Arc::new(Self {
            entrance,
            traffic,
            port,
            probe: deskgate_platform::random_id("probe"),
            documents: oauth::Documents::default(),
            origin: RwLock::default(),
            failures: Mutex::new((Instant::now(), 0)),
        })
    }

    pub fn origin(&self) -> Option<String> {
        self.origin.read().clone()
    }

    /// Counts a wrong credential, and tells whether there have been too many. Only wrong ones are
    /// ever turned away for that, since a stranger cannot be told from the client by address.
    pub fn too_many_failures(&self) -> bool {
        let (since, count) = &mut *self.failures.lock();
        if since.elapsed().as_secs() >= 60 {
            (*since, *count) = (Instant::now(), 0);
        }
        *count = count.saturating_add(1);
        *count > FAILURES_A_MINUTE
    }

    fn is_own_host(&self, host: &str) -> bool {
        let public = self.origin().is_some_and(|origin| {
            origin
                .split_once("://")
                .is_some_and(|(_, own)| own.eq_ignore_ascii_case(host.trim_end_matches(":443")))
        });
        public || local::is_own(host, self.port)
    }
}

pub(crate) fn router(site: Arc<Site>) -> Router {
    Router::new()
        .route("/mcp", any(by_header))
        .route("/mcp/{secret}", any(by_secret_url))
        .route(
            PROBE_PATH,
            get(|State(site): State<Arc<Site>>| async move {
                (axum::Extension(Noted), site.probe.clone())
            }),
        )
        .merge(oauth::routes())
        .fallback(|| async { StatusCode::NOT_FOUND })
        .layer(middleware::from_fn_with_state(site.clone(), guard))
        .with_state(site)
}

async fn guard(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    // The route's pattern, never the path: that may hold a secret.
    let route =
        request.extensions().get::<MatchedPath>().map_or("(no such page)", MatchedPath::as_str);
    let label = format!("{} {route}", request.method());
    let is_own = single(request.headers(), header::HOST).is_some_and(|host| site.is_own_host(host));
    let label =
        if is_own { label } else { format!("{label}, with a Host that is not the public address") };
    let mut response = match is_own {
        true => next.run(request).await,
        false => refusal(StatusCode::FORBIDDEN, &error!(Refused, "{WRONG_HOST}")),
    };
    if response.extensions().get::<Noted>().is_none() {
        site.traffic.note(Route::Tunnel, None, &label, Some(response.status().as_u16()));
    }
    for (name, value) in [
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (
            header::CONTENT_SECURITY_POLICY,
            "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
        ),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

async fn by_header(State(site): State<Arc<Site>>, request: Request) -> Response {
    let (origin, token) = (site.origin(), bearer(request.headers()));
    let resource = origin.as_deref().map(oauth::resource);
    let requester = token.and_then(|token| {
        site.entrance.by_token(token, Door::Tunnel { resource: resource.as_deref() })
    });
    if is_foreign(&site, &request) {
        return foreign();
    }
    if let Some(requester) = requester {
        let auth = origin.filter(|_| requester.uses_oauth()).map_or(Auth::Preset, Auth::SignedIn);
        return admit(&site, requester, auth, request).await;
    }
    // This stays a 401 however many there are: the real client needs it to start or renew its sign-in.
    let mut response = refusal(StatusCode::UNAUTHORIZED, &error!(Unauthorized, "Sign in first."));
    let problem = token.map(|_| ("invalid_token", "The token is wrong, expired or revoked"));
    let challenge = origin.map_or("Bearer".to_owned(), |origin| {
        oauth::challenge(&origin, oauth::USUAL_SCOPES, problem)
    });
    response
        .headers_mut()
        .extend(HeaderValue::try_from(challenge).map(|value| (header::WWW_AUTHENTICATE, value)));
    response
}

async fn by_secret_url(
    State(site): State<Arc<Site>>,
    Path(secret): Path<String>,
    request: Request,
) -> Response {
    match site.entrance.by_token(&secret, Door::SecretUrl) {
        _ if is_foreign(&site, &request) => foreign(),
        Some(requester) => admit(&site, requester, Auth::Preset, request).await,
        None if site.too_many_failures() => {
            (StatusCode::TOO_MANY_REQUESTS, [(header::RETRY_AFTER, "60")]).into_response()
        }
        None => StatusCode::NOT_FOUND.into_response(),
    }
}

async fn admit(site: &Site, requester: Requester, auth: Auth, request: Request) -> Response {
    let mut response = endpoint::answer(Handler { requester, auth }, &site.traffic, request).await;
    response.extensions_mut().insert(Noted);
    response
}

fn is_foreign(site: &Site, request: &Request) -> bool {
    let own =
        |origin: &str| origin.split_once("://").is_some_and(|(_, host)| site.is_own_host(host));
    request.headers().contains_key(header::ORIGIN)
        && !single(request.headers(), header::ORIGIN).is_some_and(own)
}

fn foreign() -> Response {
    refusal(StatusCode::FORBIDDEN, &error!(Refused, "Web pages cannot call this server."))
}
