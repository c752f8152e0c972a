//! Which protocol revision a request speaks, and whether its headers agree with its body.

use actix_web::http::header::HeaderMap;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use super::message::{Fault, HEADER_MISMATCH, INVALID_PARAMS, Message, UNSUPPORTED_VERSION};

/// Newest first. The first is modern, and the rest legacy.
pub(super) const VERSIONS: [&str; 5] = ["2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

const VERSION_HEADER: &str = "mcp-protocol-version";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Revision {
    /// Each request stands alone.
    Modern,
    /// Starts with `initialize`, which this server answers but does not need.
    Legacy,
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default().trim())
}

impl Revision {
    pub(super) fn allows_batches(headers: &HeaderMap) -> bool {
        header(headers, VERSION_HEADER).is_none_or(|version| version == VERSIONS[3])
    }

    pub(super) fn of(message: &Message, headers: &HeaderMap) -> Result<Revision, Fault> {
        let in_header = header(headers, VERSION_HEADER);
        let meta = message.params.meta.as_ref();
        let in_body = meta.and_then(|meta| meta.version.as_deref());
        // Some clients also put the version that they would like in the header, before any has been agreed.
        if in_body.is_none() && message.method == "initialize" {
            return Ok(Revision::Legacy);
        }
        if in_body.is_none() && in_header != Some(VERSIONS[0]) {
            return match in_header.filter(|version| !VERSIONS.contains(version)) {
                Some(unknown) => Err(unsupported(unknown)),
                None => Ok(Revision::Legacy),
            };
        }

        let has_capabilities = meta.and_then(|meta| meta.capabilities).is_some_and(|json| json.get().starts_with('{'));
        let Some(version) = in_body.filter(|_| has_capabilities) else {
            let message = "params._meta must have io.modelcontextprotocol/protocolVersion and \
                           io.modelcontextprotocol/clientCapabilities";
            return Err(Fault::bad_request(INVALID_PARAMS, message));
        };
        let mismatch = |header: &str, member: &str| {
            Err(Fault::bad_request(HEADER_MISMATCH, format!("the {header} header must be present and equal {member}")))
        };
        if in_header != Some(version) {
            return mismatch("MCP-Protocol-Version", "the version in params._meta");
        }
        if !VERSIONS.contains(&version) {
            return Err(unsupported(version));
        }
        if version != VERSIONS[0] {
            return Ok(Revision::Legacy);
        }
        if header(headers, "mcp-method") != Some(&message.method) {
            return mismatch("Mcp-Method", "method");
        }
        let name = header(headers, "mcp-name").and_then(decoded);
        if message.method == "tools/call" && message.params.name.is_some() && name != message.params.name {
            return mismatch("Mcp-Name", "params.name");
        }
        Ok(Revision::Modern)
    }
}

fn decoded(value: &str) -> Option<String> {
    match value.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")) {
        Some(encoded) => String::from_utf8(STANDARD.decode(encoded).ok()?).ok(),
        None => Some(value.to_owned()),
    }
}

fn unsupported(version: &str) -> Fault {
    let mut fault = Fault::bad_request(UNSUPPORTED_VERSION, "this protocol version is not supported");
    fault.data = Some(Box::new(json!({ "supported": VERSIONS, "requested": version })));
    fault
}
