//! MCP in both eras, on any transport. It knows tools only by their listings.

use deskgate_api::{Error, error};
use deskgate_gate::{INSTRUCTIONS, Listing, ReplyStatus, Requester};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
        ListResourceTemplatesResult, ListResourcesResult, ListToolsResult, MetaObject,
        PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse,
        ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
    },
    service::RequestContext,
};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use crate::{
    elicit::{self, Asked},
    oauth, resource,
};

#[derive(Clone)]
pub(crate) struct Handler {
    pub requester: Requester,
    pub auth: Auth,
}

/// How the client got in, which decides what it is told about scopes.
#[derive(Clone)]
pub(crate) enum Auth {
    Local,
    /// Through the tunnel, with a credential that its user never signs in for.
    Preset,
    /// Through the tunnel, signed in at this origin.
    SignedIn(String),
}

/// The parts of a JSON-RPC message that say what to do with it.
#[derive(Deserialize)]
pub struct Envelope<'a> {
    jsonrpc: Option<String>,
    pub id: Option<Value>,
    pub method: Option<String>,
    #[serde(borrow)]
    pub params: Option<&'a RawValue>,
}

impl Envelope<'_> {
    /// The method, and the tool's name if it has one.
    pub(crate) fn label(&self) -> String {
        #[derive(Deserialize)]
        struct Named<'a> {
            name: &'a str,
        }
        let named =
            self.params.and_then(|params| serde_json::from_str::<Named<'_>>(params.get()).ok());
        format!(
            "{} {}",
            self.method.as_deref().unwrap_or("reply"),
            named.map_or_default(|named| named.name)
        )
    }

    /// The id of the request that this message cancels.
    pub fn cancelled(&self) -> Option<Value> {
        let params =
            self.params.filter(|_| self.method.as_deref() == Some("notifications/cancelled"))?;
        serde_json::from_str::<Value>(params.get()).ok()?.get("requestId").cloned()
    }
}

impl Handler {
    async fn reply(
        &self,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> CallToolResponse {
        let requester = &self.requester;
        let mut reply = match elicit::answer_in(&request) {
            Some((ticket, answer)) => requester.answer(ticket, answer).await,
            None => requester.call(&request.name, request.arguments.unwrap_or_default()).await,
        };
        if let Some(question) = &reply.question {
            match elicit::ask(requester, question, context).await {
                Asked::Later(result) => return CallToolResponse::InputRequired(result),
                Asked::Answered(answered) => reply = answered,
                Asked::Impossible => {}
            }
        }
        let structured = requester.wants_structured().then(|| json!(reply));
        let content = [ContentBlock::text(reply.text)]
            .into_iter()
            .chain(reply.attachments.into_iter().filter_map(resource::block))
            .collect();
        let mut result = match reply.status {
            ReplyStatus::Error => CallToolResult::error(content),
            _ => CallToolResult::success(content),
        };
        result.structured_content = structured;
        if let Auth::SignedIn(origin) = &self.auth
            && reply.status == ReplyStatus::Error
            && let Some(scopes) = requester.scopes_wanted_for(&request.name)
        {
            let problem =
                ("insufficient_scope", "This tool needs more access than the owner has given");
            result.meta = meta(
                json!({"mcp/www_authenticate": [oauth::challenge(origin, &scopes, Some(problem))]}),
            );
        }
        result.into()
    }

    fn describe(&self, listing: &'static Listing, structured: bool) -> Tool {
        let nature = listing.spec.nature;
        let mut tool = Tool::new(
            listing.spec.name,
            listing.description.as_str(),
            listing.input_schema.clone(),
        );
        tool.title = Some(listing.spec.title.to_owned());
        tool.output_schema = structured.then(|| listing.output_schema.clone());
        let hints = ToolAnnotations::new()
            .read_only(nature.is_read_only())
            .destructive(!nature.is_read_only());
        tool.annotations =
            Some(hints.idempotent(!nature.runs_once()).open_world(nature.is_open_world()));
        let scheme = match self.auth {
            Auth::Local => None,
            Auth::Preset => Some(json!({"type": "noauth"})),
            Auth::SignedIn(_) => {
                Some(json!({"type": "oauth2", "scopes": nature.scope().as_slice()}))
            }
        };
        let files = (!listing.file_arguments.is_empty())
            .then(|| ("openai/fileParams", json!(listing.file_arguments)));
        let fields: Vec<_> = scheme
            .map(|scheme| ("securitySchemes", json!([scheme])))
            .into_iter()
            .chain(files)
            .chain(crate::card::of(listing.spec.name).filter(|_| self.requester.wants_cards()))
            .collect();
        tool.meta = (!fields.is_empty()).then(|| Value::from_iter(fields)).and_then(meta);
        tool
    }
}

fn meta(value: Value) -> Option<MetaObject> {
    serde_json::from_value(value).ok()
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_resources().build())
            .with_server_info(
                Implementation::new("deskgate", env!("CARGO_PKG_VERSION")).with_title("Deskgate"),
            )
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let listings = self
            .requester
            .tools()
            .map_err(|error| ErrorData::invalid_request(error.to_string(), None))?;
        let structured = self.requester.wants_structured();
        Ok(ListToolsResult::with_all_items(
            listings.map(|listing| self.describe(listing, structured)).collect(),
        ))
    }

    /// Files are reached by the links that `file_read` gives, so there is nothing to list.
    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        Ok(ListResourcesResult::default())
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        Ok(ListResourceTemplatesResult::default())
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        resource::read(&self.requester, &request.uri).await.map(Into::into)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        tokio::select! {
            biased;
            () = context.ct.cancelled() => Err(ErrorData::internal_error("cancelled", None)),
            response = self.reply(request, &context) => Ok(response),
        }
    }
}

/// Reads a message's envelope, or gives the error to answer it with. rmcp would drop malformed
/// input in silence, or refuse it without saying why.
pub fn check_message(bytes: &[u8]) -> Result<Envelope<'_>, Value> {
    let advice = "Send one JSON-RPC 2.0 object, with a method and an object as its params";
    let envelope: Envelope<'_> = serde_json::from_slice(bytes).map_err(|cause| {
        let number = if cause.is_data() { -32600 } else { -32700 };
        rpc_error(
            None,
            number,
            &error!(InvalidArgument, "The message cannot be read: {cause}. {advice}."),
        )
    })?;
    let well_formed = bytes.trim_ascii_start().starts_with(b"{")
        && envelope.jsonrpc.as_deref() == Some("2.0")
        && (envelope.method.is_some() || envelope.id.is_some() && envelope.params.is_none())
        && envelope.id.as_ref().is_none_or(|id| id.is_string() || id.is_i64())
        && envelope.params.is_none_or(|params| params.get().starts_with('{'));
    match well_formed {
        true => Ok(envelope),
        false => Err(rpc_error(envelope.id, -32600, &error!(InvalidArgument, "{advice}."))),
    }
}

pub fn rpc_error(id: Option<Value>, number: i32, error: &Error) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": number, "message": error.to_string()}})
}

pub fn too_large() -> Error {
    error!(TooLarge, "A request can be up to 16 MiB. Split the work into several calls.")
}
