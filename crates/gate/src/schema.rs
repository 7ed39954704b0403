//! The tool list: each tool's schema, kept as small as a model needs it.

use std::sync::{Arc, LazyLock, OnceLock};

use deskgate_api::{Client, ToolSet};
use deskgate_platform::sha256_hex;
use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{Nature, Reply, Spec, tools::TOOLS};

pub struct Listing {
    pub spec: Spec,
    pub file_arguments: &'static [&'static str],
    pub description: String,
    pub input_schema: Arc<Map<String, Value>>,
    pub output_schema: Arc<Map<String, Value>>,
}

/// The arguments that the gate itself takes. Every tool accepts them all, and lists those that
/// make sense for it.
#[derive(Default, Deserialize, JsonSchema)]
pub(crate) struct Shared {
    /// Needed if there are several.
    pub project: Option<String>,
    /// Why, in one line, for the owner.
    pub purpose: Option<String>,
    /// Default 25, at most 45.
    pub wait_seconds: Option<f64>,
    /// A repeat with this key never runs again.
    pub idempotency_key: Option<String>,
}

pub(crate) const SHARED: [&str; 4] = ["project", "purpose", "wait_seconds", "idempotency_key"];

pub(crate) static LISTINGS: LazyLock<Vec<Listing>> = LazyLock::new(|| {
    let shared = of::<Shared>();
    let output_schema = Arc::new(object(of::<Reply>()).1);
    let list = TOOLS.iter().map(|tool| {
        let mut schema = (tool.schema)();
        for name in shared_by(tool.spec.nature) {
            schema["properties"][name] = shared["properties"][name].clone();
        }
        let (description, input_schema) = object(schema);
        Listing {
            spec: tool.spec,
            file_arguments: tool.file_arguments,
            description,
            input_schema: Arc::new(input_schema),
            output_schema: output_schema.clone(),
        }
    });
    list.collect()
});

pub(crate) fn listed(set: ToolSet) -> impl Iterator<Item = &'static Listing> {
    LISTINGS.iter().filter(move |listing| listing.spec.set <= set)
}

/// Changes whenever the client's tool list does, by a setting or an update.
pub(crate) fn fingerprint(client: &Client) -> String {
    static BY_SET: [OnceLock<String>; 3] = [const { OnceLock::new() }; 3];
    let hash = BY_SET[client.tools as usize].get_or_init(|| {
        let tools = listed(client.tools)
            .map(|tool| format!("{:?} {} {:?}", tool.spec, tool.description, tool.input_schema));
        sha256_hex(tools.collect::<String>())
    });
    format!("{}-{}", &hash[..16], client.structured)
}

fn shared_by(nature: Nature) -> &'static [&'static str] {
    match nature {
        Nature::Edits | Nature::Runs | Nature::Opens | Nature::Drives | Nature::Combines => &SHARED,
        Nature::Manages => &SHARED[1..],
        Nature::Reads | Nature::Sees => &SHARED[..3],
        Nature::Follows => &SHARED[2..3],
        Nature::Lists | Nature::Steers | Nature::Inspects => &[],
    }
}

pub(crate) fn of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let generator = settings.with_transform(RecursiveTransform(trim)).into_generator();
    generator.into_root_schema_for::<T>().to_value()
}

/// Splits a root schema into its description and the rest.
fn object(schema: Value) -> (String, Map<String, Value>) {
    let Value::Object(mut schema) = schema else { return Default::default() };
    schema.entry("properties").or_insert_with(|| Map::new().into());
    let description = schema.remove("description");
    (description.as_ref().and_then(Value::as_str).unwrap_or_default().to_owned(), schema)
}

/// Drops what costs bytes and tells a model nothing. An argument that may be null may be left out.
fn trim(schema: &mut Schema) {
    for key in ["title", "format", "default", "minimum", "additionalProperties"] {
        schema.remove(key);
    }
    if let Some(Value::Array(types)) = schema.get("type") {
        schema.insert("type".to_owned(), types[0].clone());
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::String(text)) = schema.get_mut("description") {
        *text = text.replace('\n', " ");
    }
}
