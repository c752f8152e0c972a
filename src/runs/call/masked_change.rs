//! What a change sends, as a plan shows it and the audit log keeps it.

use std::sync::Arc;

use serde_json::Value;

use super::arguments::Call;
use crate::catalog::secrets::contextual_secret_names;
use crate::offload::aside_by_size;
use crate::policy::mask::{mask, query_object};

/// Each part is JSON with its secrets masked.
pub(in crate::runs) struct MaskedChange {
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
