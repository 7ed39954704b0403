//! The authorization endpoint. The page only shows a code: consent is given on the owner's computer.

use std::sync::Arc;

use axum::{
    extract::{RawQuery, State},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use deskgate_api::Scope;
use deskgate_gate::{ConsentRequest, ConsentState};
use url::Url;

use super::{Failure, Issuer, Parameters, USUAL_SCOPES, client::Metadata, page};
use crate::public::Site;

const LONGEST_QUERY: usize = 8 * 1024;

pub(super) async fn authorize(
    State(site): State<Arc<Site>>,
    Issuer(issuer): Issuer,
    RawQuery(query): RawQuery,
) -> Response {
    let query = query.filter(|query| query.len() <= LONGEST_QUERY).unwrap_or_default();
    let given = Parameters::parse(query.as_bytes());
    // Until the redirect is known to be the client's, an error must not be sent there.
    let (metadata, mut redirect) = match identify(&site, &given).await {
        Ok(identified) => identified,
        Err(failure) => return (StatusCode::BAD_REQUEST, page::failure(&failure)).into_response(),
    };
    let outcome = request(&given, &issuer, metadata, &redirect).and_then(|request| {
        let ticket = given.optional("ticket")?.map(str::to_owned);
        Ok((site.entrance.consent(request.clone(), ticket), request))
    });
    let answer = match outcome {
        Ok((ConsentState::Waiting { code, ticket }, request)) => {
            let mut again = url::form_urlencoded::Serializer::new(String::new());
            again
                .extend_pairs(given.0.iter().filter(|(name, _)| name != "ticket"))
                .append_pair("ticket", &ticket);
            return page::waiting(&request, &code, &format!("/authorize?{}", again.finish()))
                .into_response();
        }
        Ok((ConsentState::Granted { authorization_code }, _)) => Ok(authorization_code),
        Ok((ConsentState::Denied, _)) => Err(Failure::new("access_denied", "The owner said no.")),
        Ok((ConsentState::Expired, _)) => {
            Err(Failure::new("access_denied", "The owner did not answer in time."))
        }
        Err(failure) => Err(failure),
    };
    let mut pairs = redirect.query_pairs_mut();
    match &answer {
        Ok(code) => pairs.append_pair("code", code),
        Err(failure) => pairs
            .append_pair("error", failure.error)
            .append_pair("error_description", &failure.description),
    };
    pairs
        .extend_pairs(given.optional("state").ok().flatten().map(|state| ("state", state)))
        .append_pair("iss", &issuer);
    drop(pairs);
    (StatusCode::FOUND, [(header::LOCATION, redirect.as_str())]).into_response()
}

async fn identify(site: &Site, given: &Parameters) -> Result<(Metadata, Url), Failure> {
    let redirect = given.required("redirect_uri")?;
    let metadata = site.documents.look_up(given.required("client_id")?).await?;
    let redirect = metadata.redirect(redirect).ok_or_else(|| {
        Failure::new("invalid_request", "The app did not register this redirect_uri.")
    })?;
    Ok((metadata, redirect))
}

fn request(
    given: &Parameters,
    issuer: &str,
    metadata: Metadata,
    redirect: &Url,
) -> Result<ConsentRequest, Failure> {
    if given.required("response_type")? != "code" {
        return Err(Failure::new("unsupported_response_type", "response_type has to be code."));
    }
    let challenge = given.required("code_challenge")?;
    if given.optional("code_challenge_method")? != Some("S256") || challenge.len() != 43 {
        return Err(Failure::new("invalid_request", "PKCE with S256 is required."));
    }
    let mut scopes: Vec<Scope> =
        given.optional("scope")?.unwrap_or_default().split(' ').flat_map(str::parse).collect();
    scopes.sort();
    scopes.dedup();
    let returns_to = match redirect.scheme() {
        "https" => redirect.host_str().unwrap_or_default().to_owned(),
        "http" => "an app on the computer of that browser".to_owned(),
        scheme => format!("the app that opens {scheme}: links"),
    };
    Ok(ConsentRequest {
        oauth_id: given.required("client_id")?.to_owned(),
        name: deskgate_api::shorten(&metadata.client_name, 100).into_owned(),
        redirect_uri: given.required("redirect_uri")?.to_owned(),
        returns_to,
        challenge: challenge.to_owned(),
        resource: given.resource(issuer)?,
        scopes: if scopes.is_empty() { USUAL_SCOPES.to_vec() } else { scopes },
    })
}
