//! Project files as MCP resources. An address is `deskgate://PROJECT_ID/PATH`.

use data_encoding::BASE64;
use deskgate_gate::{Attachment, Requester};
use rmcp::{
    ErrorData,
    model::{ContentBlock, ReadResourceResult},
};
use serde_json::{Map, Value, json};

pub(crate) fn block(attachment: Attachment) -> Option<ContentBlock> {
    let block = match attachment {
        Attachment::Picture { media_type, bytes } => {
            json!({"type": "image", "mimeType": media_type, "data": BASE64.encode(&bytes)})
        }
        Attachment::Link { project_id, path, size } => {
            let encoded: String = url::form_urlencoded::byte_serialize(path.as_bytes()).collect();
            let uri = format!(
                "deskgate://{project_id}/{}",
                encoded.replace("%2F", "/").replace('+', "%20")
            );
            json!({"type": "resource_link", "uri": uri, "name": path.rsplit('/').next(), "size": size})
        }
        Attachment::File { .. } => return None,
    };
    serde_json::from_value(block).ok()
}

pub(crate) async fn read(
    requester: &Requester,
    uri: &str,
) -> Result<ReadResourceResult, ErrorData> {
    if uri == crate::card::URI {
        return result(crate::card::content());
    }
    let missing =
        |message: String| ErrorData::resource_not_found(message, Some(json!({"uri": uri})));
    let (project, path) = uri
        .strip_prefix("deskgate://")
        .and_then(|rest| rest.split_once('/'))
        .ok_or_else(|| missing("not_found: Use a link that file_read gave.".into()))?;
    let path: String =
        url::form_urlencoded::parse(path.as_bytes()).take(1).map(|(path, _)| path).collect();
    let reply = requester
        .call(
            "resource_read",
            Map::from_iter([
                ("project".into(), project.into()),
                ("path".into(), Value::from(path)),
            ]),
        )
        .await;
    let Some(Attachment::File { media_type, bytes }) = reply.attachments.first() else {
        return Err(missing(reply.text));
    };
    let content = match str::from_utf8(bytes).ok().filter(|_| media_type.starts_with("text/")) {
        Some(text) => json!({"uri": uri, "mimeType": media_type, "text": text}),
        None => json!({"uri": uri, "mimeType": media_type, "blob": BASE64.encode(bytes)}),
    };
    result(content)
}

fn result(content: Value) -> Result<ReadResourceResult, ErrorData> {
    serde_json::from_value(json!({"contents": [content]}))
        .map_err(|error| ErrorData::internal_error(error.to_string(), None))
}
