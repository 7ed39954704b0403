//! The two pages that a browser can be shown. They have no script, and name nothing of the owner's.

use axum::response::Html;
use deskgate_api::visible_line;
use deskgate_gate::ConsentRequest;
use html_escape::{encode_double_quoted_attribute, encode_text};

use super::Failure;

const STYLE: &str = "\
:root{color-scheme:light dark;font:16px/1.5 system-ui,sans-serif}\
main{max-width:30rem;margin:12vh auto;padding:0 1.25rem;overflow-wrap:anywhere}\
h1{font-size:1.5rem;line-height:1.25}\
#code{margin:1.5rem 0;padding:1rem;border:2px solid #0f766e;border-radius:.75rem;\
font:600 2.25rem ui-monospace,monospace;letter-spacing:.1em;text-align:center;user-select:all}\
small{opacity:.75}";

/// It loads `again` every few seconds, which redirects once the owner has answered.
pub(super) fn waiting(request: &ConsentRequest, code: &str, again: &str) -> Html<String> {
    let [name, returns_to] = [&request.name, &request.returns_to]
        .map(|text| encode_text(&visible_line(text)).into_owned());
    let again = encode_double_quoted_attribute(again);
    page(
        &format!("<meta http-equiv=\"refresh\" content=\"2;url={again}\">"),
        &format!(
            "<h1>Enter this code in Deskgate</h1>\
             <p id=\"code\">{code}</p>\
             <p>Open Deskgate on your computer and enter it there, or run <code>deskgate approve {code}</code>. \
             This page then <a href=\"{again}\">goes on</a> by itself.</p>\
             <p>The app calls itself <b>{name}</b>. Access to your files would go to <b>{returns_to}</b>.</p>\
             <p><small>Go on only if you started this yourself, just now. If someone sent you this link, close it.</small></p>"
        ),
    )
}

pub(super) fn failure(failure: &Failure) -> Html<String> {
    let (error, description) = (failure.error, encode_text(&failure.description));
    page(
        "",
        &format!(
            "<h1>This sign-in cannot go on</h1><p>{description}</p><p>Start again from the app. <small>({error})</small></p>"
        ),
    )
}

fn page(head: &str, body: &str) -> Html<String> {
    Html(format!(
        "<!doctype html><html lang=\"en\"><meta charset=\"utf-8\">\
         <meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">{head}\
         <title>Deskgate</title><style>{STYLE}</style><main>{body}</main></html>"
    ))
}
