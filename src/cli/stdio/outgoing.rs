//! A line from the client, and the headers that HTTP wants beside it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value, json};

const MODERN: &str = "2026-07-28";
const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";

/// An object whose members stay text, so that a tool's arguments arrive exactly as they were written.
type Members = IndexMap<String, Box<RawValue>>;

#[derive(Default)]
pub(super) struct Outgoing {
    pub(super) body: Bytes,
    /// Set for a request.
    pub(super) id: Option<Value>,
    /// The requests of a batch.
    pub(super) batch_ids: Vec<Value>,
    /// The request that this notification cancels.
    pub(super) cancels: Option<Value>,
    method: String,
    name: Option<String>,
    /// Set for a modern message.
    version: Option<String>,
}

fn member<T: DeserializeOwned>(members: &Members, name: &str) -> Option<T> {
    serde_json::from_str(members.get(name)?.get()).ok()
}

fn request_id(message: &Members) -> Option<Value> {
    member(message, "id").filter(|id: &Value| !id.is_null() && message.contains_key("method"))
}

impl Outgoing {
    /// `None` for a blank line. What is not JSON-RPC goes as it is, and the gateway says what is wrong with it.
    pub(super) fn read(line: &[u8]) -> Option<Outgoing> {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        let mut outgoing = Outgoing { body: Bytes::copy_from_slice(line), ..Outgoing::default() };
        let Ok(mut message) = serde_json::from_slice::<Members>(line) else {
            let batch = serde_json::from_slice::<Vec<Members>>(line).unwrap_or_default();
            outgoing.batch_ids = batch.iter().filter_map(request_id).collect();
            return (!line.is_empty()).then_some(outgoing);
        };
        let mut params: Members = member(&message, "params").unwrap_or_default();
        let mut meta: Map<String, Value> = member(&params, "_meta").unwrap_or_default();
        outgoing.id = request_id(&message);
        outgoing.method = member(&message, "method").unwrap_or_default();
        outgoing.name = member(&params, "name");
        outgoing.cancels = member(&params, "requestId").filter(|_| outgoing.method == "notifications/cancelled");

        // Closing the connection stops a run only in the modern protocol, so a legacy call is sent as a modern one.
        // Its result gains two members, which the legacy schemas allow.
        if outgoing.method == "tools/call" && !meta.contains_key(VERSION_KEY) {
            meta.extend([(VERSION_KEY.into(), json!(MODERN)), (CAPABILITIES_KEY.into(), json!({}))]);
            params.insert("_meta".into(), to_raw_value(&meta).ok()?);
            message.insert("params".into(), to_raw_value(&params).ok()?);
            outgoing.body = serde_json::to_vec(&message).ok()?.into();
        }
        outgoing.version = meta.get(VERSION_KEY).and_then(Value::as_str).map(str::to_owned);
        Some(outgoing)
    }

    pub(super) fn headers(&self, legacy_version: Option<&str>) -> Vec<(&'static str, String)> {
        let values = match self.version.as_deref() {
            Some(version) => [Some(version), Some(&self.method), self.name.as_deref()],
            None => [legacy_version.filter(|_| self.method != "initialize"), None, None],
        };
        let names = ["mcp-protocol-version", "mcp-method", "mcp-name"];
        names.into_iter().zip(values).filter_map(|(name, value)| Some((name, header_safe(value?)))).collect()
    }
}

fn header_safe(value: &str) -> String {
    match value.bytes().all(|byte| byte.is_ascii_graphic()) && !value.starts_with("=?") {
        true => value.to_owned(),
        false => format!("=?base64?{}?=", STANDARD.encode(value)),
    }
}
