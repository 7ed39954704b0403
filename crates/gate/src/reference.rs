//! Writes docs/tools.md from the tools' definitions.

use std::fmt::Write;

use deskgate_api::Code;
use serde_json::Value;
use strum::{EnumMessage, VariantArray};

use crate::schema::{LISTINGS, SHARED};

const INTRODUCTION: &str = "\
# Tools

<!-- Generated from the definitions by `cargo xtask docs`. -->

Paths are relative to the project's folder. An absolute path, or a link that leads out of the project, asks the owner.
From a terminal, `deskgate call TOOL '{\"argument\": \"value\"}'` calls any tool.

| Shared argument | Meaning |
|---|---|
| `project` | The project's name. It can be left out when the client sees only one, or when `deskgate mcp` runs inside one. |
| `purpose` | Shown to the owner as the client's own words. |
| `wait_seconds` | How long to wait for the owner or a command: 25 by default, at most 45. After that the reply is `pending` or `running` with an id, which is not an error. |
| `idempotency_key` | A repeat with the same key gets the first call's result. Without a key, an identical call joins one that is pending, running or whose reply was lost in the last 10 minutes, unless the client has edited the project since. |
";

pub fn tool_reference() -> String {
    let mut page = INTRODUCTION.to_owned();
    for listing in LISTINGS.iter() {
        let (spec, schema) = (listing.spec, &listing.input_schema);
        let scope = spec.nature.scope().map_or("none".to_owned(), |scope| format!("`{scope}`"));
        let kind = if spec.nature.is_read_only() { "Read-only" } else { "Makes changes" };
        _ = write!(
            page,
            "\n## {}\n\n{}\n\n{kind}. Scope: {scope}. Smallest set: `{}`.",
            spec.name, listing.description, spec.set
        );
        let properties = schema["properties"].as_object().into_iter().flatten();
        let (shared, own): (Vec<_>, Vec<_>) =
            properties.partition(|(name, _)| SHARED.contains(&name.as_str()));
        if !shared.is_empty() {
            let names: Vec<_> = shared.iter().map(|(name, _)| format!("`{name}`")).collect();
            _ = write!(page, " Also takes {}.", names.join(", "));
        }
        page += if own.is_empty() {
            "\n"
        } else {
            "\n\n| Argument | Type | Meaning |\n|---|---|---|\n"
        };
        for (name, property) in own {
            let required = schema
                .get("required")
                .and_then(Value::as_array)
                .is_some_and(|all| all.contains(&Value::from(&**name)));
            let meaning = property["description"].as_str().unwrap_or_default();
            _ = writeln!(
                page,
                "| `{name}` | {}{} | {meaning} |",
                type_of(property),
                if required { ", required" } else { "" }
            );
        }
    }
    page += "\n## Errors\n\nAn error's text starts with its code, and says what to try.\n\n| Code | Meaning |\n|---|---|\n";
    for code in Code::VARIANTS {
        _ = writeln!(page, "| `{code}` | {} |", code.get_documentation().unwrap_or_default());
    }
    page
}

fn type_of(schema: &Value) -> String {
    let quoted = |name: &str| format!("`{name}`");
    match (&schema["enum"], &schema["items"], &schema["properties"]) {
        (Value::Array(values), ..) => {
            values.iter().filter_map(Value::as_str).map(quoted).collect::<Vec<_>>().join(" or ")
        }
        (_, items @ Value::Object(_), _) => format!("list of {}", type_of(items)),
        (.., Value::Object(fields)) => {
            format!("{{{}}}", fields.keys().map(|name| quoted(name)).collect::<Vec<_>>().join(", "))
        }
        _ => schema["type"].as_str().unwrap_or("any").to_owned(),
    }
}
