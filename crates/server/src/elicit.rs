//! Puts the gate's question to the client's user, in either era of the protocol.

use std::time::Duration;

use deskgate_gate::{Answer, Question, Reply, Requester};
use rmcp::{
    RoleServer,
    model::{
        CallToolRequestParams, ElicitRequest, ElicitRequestParams, InputRequest,
        InputRequiredResult,
    },
    service::RequestContext,
};
use serde_json::{Value, json};

const KEY: &str = "decision";
const ANSWER_TIME: Duration = Duration::from_secs(600);

pub(crate) enum Asked {
    /// The new era: the client asks, then repeats its call with the answer.
    Later(InputRequiredResult),
    Answered(Reply),
    Impossible,
}

/// Only over stdio does the server remember an old client's capabilities, and so ask it.
pub(crate) async fn ask(
    requester: &Requester,
    question: &Question,
    context: &RequestContext<RoleServer>,
) -> Asked {
    let elicitation = json!(context.client_capabilities())["elicitation"].take();
    let has_forms = elicitation.is_object()
        && (elicitation["form"].is_object() || elicitation["url"].is_null());
    let form = json!({
        "mode": "form",
        "message": question.message,
        "requestedSchema": {
            "type": "object",
            "properties": {
                "allow": {"type": "boolean", "title": "Allow this once"},
                "reason": {"type": "string", "title": "If not, why (optional)"},
            },
            "required": ["allow"],
        },
    });
    let Some(form) = serde_json::from_value::<ElicitRequestParams>(form).ok().filter(|_| has_forms)
    else {
        return Asked::Impossible;
    };
    if context.protocol_version().is_some_and(|version| !version.has_initialize()) {
        let requests = [(KEY.to_owned(), InputRequest::Elicitation(ElicitRequest::new(form)))];
        return Asked::Later(InputRequiredResult::new(
            Some(requests.into()),
            Some(question.ticket.clone()),
        ));
    }
    let result = context.peer.create_elicitation_with_timeout(form, Some(ANSWER_TIME)).await;
    Asked::Answered(requester.answer(&question.ticket, read(&json!(result.ok()))).await)
}

/// The ticket and the answer in a repeated call.
pub(crate) fn answer_in(request: &CallToolRequestParams) -> Option<(&str, Answer)> {
    let response = request.input_responses.as_ref().and_then(|responses| responses.get(KEY));
    Some((request.request_state.as_deref()?, response.map_or(Answer::None, read)))
}

fn read(result: &Value) -> Answer {
    let content = &result["content"];
    match (result["action"].as_str(), content["allow"].as_bool()) {
        (Some("accept"), Some(true)) => Answer::Allow,
        (Some("accept"), Some(false)) | (Some("decline"), _) => {
            Answer::Deny(content["reason"].as_str().map(str::to_owned))
        }
        _ => Answer::None,
    }
}
