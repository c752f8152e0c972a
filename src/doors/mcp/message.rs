//! JSON-RPC messages and faults. A tool's arguments stay text, so no nesting in them costs the gateway anything.

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::model::even_null;

pub(super) const PARSE_ERROR: i32 = -32700;
pub(super) const INVALID_REQUEST: i32 = -32600;
pub(super) const INTERNAL_ERROR: i32 = -32603;
pub(super) const METHOD_NOT_FOUND: i32 = -32601;
pub(super) const INVALID_PARAMS: i32 = -32602;
pub(super) const HEADER_MISMATCH: i32 = -32020;
pub(super) const UNSUPPORTED_VERSION: i32 = -32022;

/// A request: a message that takes a reply.
pub(super) struct Message<'a> {
    pub(super) id: &'a RawValue,
    pub(super) method: String,
    pub(super) params: Params<'a>,
}

/// The parameters of every method that is served.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Params<'a> {
    pub(super) name: Option<String>,
    #[serde(borrow)]
    pub(super) arguments: Option<&'a RawValue>,
    pub(super) protocol_version: Option<String>,
    #[serde(borrow, rename = "_meta")]
    pub(super) meta: Option<Meta<'a>>,
}

#[derive(Deserialize)]
pub(super) struct Meta<'a> {
    #[serde(rename = "io.modelcontextprotocol/protocolVersion")]
    pub(super) version: Option<String>,
    #[serde(borrow, rename = "io.modelcontextprotocol/clientCapabilities")]
    pub(super) capabilities: Option<&'a RawValue>,
    #[serde(rename = "progressToken")]
    pub(super) progress_token: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Envelope<'a> {
    jsonrpc: Option<Value>,
    method: Option<Value>,
    #[serde(borrow, deserialize_with = "even_null")]
    id: Option<&'a RawValue>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow, deserialize_with = "even_null")]
    result: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

impl<'a> Message<'a> {
    /// `None` for a notification or a client's response. A fault comes with the id, if there is a valid one.
    pub(super) fn parse(text: &'a str) -> Result<Option<Message<'a>>, (Option<&'a RawValue>, Fault)> {
        let invalid = |why: &str| Fault::bad_request(INVALID_REQUEST, format!("not a JSON-RPC request: {why}"));
        let envelope: Envelope = serde_json::from_str(text).map_err(|error| match error.is_data() {
            true => (None, invalid("it must be an object with jsonrpc, id and method, each once")),
            false => (None, Fault::bad_request(PARSE_ERROR, format!("the body is not JSON: {error}"))),
        })?;
        let id = envelope.id.filter(|id| id.get().starts_with('"') || is_whole(id.get()));
        if envelope.jsonrpc.is_none_or(|version| version != "2.0") {
            return Err((id, invalid(r#"jsonrpc must be "2.0""#)));
        }
        let method = match envelope.method {
            Some(Value::String(method)) => method,
            None if envelope.result.is_some() || envelope.error.is_some() => return Ok(None),
            _ => return Err((id, invalid("method must be a string"))),
        };
        if envelope.id.is_none() {
            return Ok(None);
        }
        let id = id.ok_or_else(|| (None, invalid("id must be a string or an integer")))?;
        let params = match envelope.params.map(RawValue::get) {
            Some(params) => serde_json::from_str(params).ok().filter(|_| params.starts_with('{')),
            None => Some(Params::default()),
        };
        let malformed = "params must be an object, in which name is a string and _meta an object";
        let params = params.ok_or_else(|| (Some(id), Fault::new(StatusCode::OK, INVALID_PARAMS, malformed)))?;
        Ok(Some(Message { id, method, params }))
    }

    /// `result` is JSON.
    pub(super) fn reply(&self, result: &str) -> String {
        format!(r#"{{"jsonrpc":"2.0","id":{},"result":{result}}}"#, self.id)
    }
}

/// Some clients write 1 as `1.0`.
fn is_whole(json: &str) -> bool {
    json.parse::<f64>().is_ok_and(|number| number.fract() == 0.0)
}

#[derive(Serialize)]
pub(super) struct Fault {
    #[serde(skip)]
    status: StatusCode,
    code: i32,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) data: Option<Box<Value>>,
}

impl Fault {
    pub(super) fn new(status: StatusCode, code: i32, message: impl Into<String>) -> Fault {
        Fault { status, code, message: message.into(), data: None }
    }

    pub(super) fn bad_request(code: i32, message: impl Into<String>) -> Fault {
        Fault::new(StatusCode::BAD_REQUEST, code, message)
    }

    /// MCP leaves `id` out when it is not known, where plain JSON-RPC has null.
    pub(super) fn render(self, id: Option<&RawValue>) -> (StatusCode, String) {
        let id = id.map(|id| format!(r#""id":{id},"#)).unwrap_or_default();
        (self.status, format!(r#"{{"jsonrpc":"2.0",{id}"error":{}}}"#, serde_json::json!(self)))
    }

    pub(super) fn into_response(self, id: Option<&RawValue>) -> HttpResponse {
        let (status, body) = self.render(id);
        super::json(status, body)
    }
}
