//! A change as a value: whole, to be stored and applied later, and masked, to be shown.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::CallResult;
use super::prepare::Call;
use crate::catalog::secrets::contextual_secret_names;
use crate::model::Surface;
use crate::offload::aside_by_size;
use crate::policy::mask::{mask, query_object};
use crate::smartzone::{Body, CallError, Request};

/// A request that changes something. It holds secrets, so it is sealed wherever it is stored. It carries no rights:
/// the [`Executor`](super::Executor) classifies and checks it afresh for whoever applies it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub surface: Surface,
    pub method: String,
    /// As it is sent, with its escapes.
    pub path: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub query: Vec<(String, String)>,
    /// JSON, or the fields of a form or an upload.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    upload: Option<Upload>,
}

/// A multipart body as it is sent.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Upload {
    content_type: String,
    base64: String,
}

impl Change {
    /// From the argument of `call`, as JSON.
    pub fn parse(argument: &[u8]) -> CallResult<Change> {
        Call::parse(argument).map(|call| Change::of(&call))
    }

    pub(super) fn of(call: &Call) -> Change {
        let request = &call.request;
        let upload = request.body.as_ref().filter(|_| call.has_files).map(|Body { content_type, bytes }| Upload {
            content_type: content_type.clone(),
            base64: STANDARD.encode(bytes),
        });
        Change {
            surface: request.surface,
            method: request.method.to_string(),
            path: request.path.encoded().to_string(),
            query: request.query().to_vec(),
            body: call.body.clone(),
            upload,
        }
    }

    /// The path and query are checked again, since a stored value may come from a release with other rules.
    pub(super) fn into_call(self) -> CallResult<Call> {
        let mut request = Request::new(self.surface, &self.method, &self.path, self.query)?;
        let has_files = self.upload.is_some();
        request.body = match self.upload {
            Some(Upload { content_type, base64 }) => {
                let bytes = STANDARD.decode(base64).map_err(|_| CallError::invalid("the stored upload is damaged"))?;
                Some(Body { content_type, bytes: bytes.into() })
            }
            None => self.body.as_ref().map(Body::json),
        };
        Ok(Call { body: self.body, has_files, ..Call::of(request) })
    }
}

/// What a dry run shows and the audit log keeps. Each part is JSON with its secrets masked.
pub(super) struct MaskedChange {
    pub query: Option<String>,
    pub body: Option<String>,
}

impl MaskedChange {
    pub(super) async fn of(call: &Arc<Call>) -> MaskedChange {
        let call = call.clone();
        let query_bytes: usize = call.request.query().iter().map(|(name, value)| name.len() + value.len()).sum();
        let body_bytes = call.request.body.as_ref().map_or(0, |body| body.bytes.len());
        aside_by_size(query_bytes + body_bytes, move || {
            let also = contextual_secret_names(call.request.surface, call.request.path.as_str());
            let masked = |value: &Value| {
                let json = value.to_string();
                mask(json.as_bytes(), also).map_or(json, |json| String::from_utf8_lossy(&json).into())
            };
            MaskedChange {
                query: query_object(&call.request).as_ref().map(masked),
                body: call.body.as_ref().map(masked),
            }
        })
        .await
    }
}
