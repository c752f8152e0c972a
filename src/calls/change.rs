//! A change as a value: whole, to be stored and applied later, and masked, to be shown.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::CallResult;
use super::prepare::{Call, Origin};
use crate::catalog::secrets::contextual_secret_names;
use crate::offload::aside_by_size;
use crate::policy::mask::{mask, query_object};
use crate::reversal::ApiCall;
use crate::smartzone::{Body, CallError};

/// A request that changes something. It holds secrets, so it is sealed wherever it is stored. It carries no rights:
/// the [`Executor`](super::Executor) classifies and checks it afresh for whoever applies it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// With an upload, its body holds the other parts.
    pub call: ApiCall,
    #[serde(skip_serializing_if = "Option::is_none")]
    upload: Option<Upload>,
}

/// A multipart body as it is sent.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Upload {
    content_type: String,
    base64: String,
}

impl From<ApiCall> for Change {
    fn from(call: ApiCall) -> Change {
        Change { call, upload: None }
    }
}

impl Change {
    /// From the argument of `call`, as JSON.
    pub fn parse(argument: &[u8]) -> CallResult<Change> {
        let Call { request, body, has_files, .. } = Call::parse(argument)?;
        let upload = request.body.as_ref().filter(|_| has_files).map(|Body { content_type, bytes }| Upload {
            content_type: content_type.clone(),
            base64: STANDARD.encode(bytes),
        });
        Ok(Change { call: ApiCall::of(&request, body), upload })
    }

    /// The path and query are checked again, since a stored value may come from a release with other rules.
    pub(super) fn into_call(self, origin: Origin) -> CallResult<Call> {
        let mut request = self.call.request()?;
        let has_files = self.upload.is_some();
        if let Some(Upload { content_type, base64 }) = self.upload {
            let bytes = STANDARD.decode(base64).map_err(|_| CallError::invalid("the stored upload is damaged"))?;
            request.body = Some(Body { content_type, bytes: bytes.into() });
        }
        Ok(Call { body: self.call.body, has_files, origin, ..Call::of(request) })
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
