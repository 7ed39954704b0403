//! The MCP Apps card. It only shows a reply's text, and loads nothing.

use serde_json::{Value, json};

pub(crate) const URI: &str = "ui://deskgate/card.html";
const TOOLS: &[&str] =
    &["project_open", "show_changes", "execute_shell", "shell_status", "action_status"];
const PAGE: &str = concat!(
    include_str!("../scripts/card.html"),
    "<script>",
    include_str!("../scripts/card.js"),
    "</script>"
);

/// The field of a tool's `_meta`, if it has a card.
pub(crate) fn of(tool: &str) -> Option<(&'static str, Value)> {
    TOOLS.contains(&tool).then(|| ("ui", json!({"resourceUri": URI, "visibility": ["model"]})))
}

pub(crate) fn content() -> Value {
    let meta = json!({"ui": {"csp": {"connectDomains": [], "resourceDomains": []}, "prefersBorder": true}});
    json!({"uri": URI, "mimeType": "text/html;profile=mcp-app", "text": PAGE, "_meta": meta})
}
