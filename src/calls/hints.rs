//! Explains the controller's misleading answers.

use std::sync::Arc;

use serde_json::Value;

use super::client::Client;
use super::prepare::Call;
use crate::catalog::{Catalog, causes_of_500};
use crate::model::Surface;
use crate::smartzone::{Reply, Request};

pub(super) const NO_RIGHT_OR_NO_OBJECT: u32 = 211;

/// Larger replies to a change are not searched for failures.
const MAX_SEARCHED_BYTES: usize = 1 << 20;

pub(super) async fn hint(client: &Client<'_>, call: &Arc<Call>, reply: &Reply) -> Option<String> {
    let path = call.request.path.as_str();
    let fixed = match reply.status {
        200..300 => return None,
        300..400 => "The controller redirected, which the gateway never follows.",
        401 => "The controller refused this again after a fresh logon, so its account probably lacks the right.",
        400.. if path.split('/').any(|segment| matches!(segment, "undefined" | "null" | "[object Object]")) => {
            "The path holds undefined, null or an object: the variable that was put in it is not the id."
        }
        403 | 404 if reply.error_code() == Some(NO_RIGHT_OR_NO_OBJECT) => {
            "SmartZone gives code 211 when the object does not exist, as well as when the account lacks the right. \
             Check each id in the path first."
        }
        404 | 405 => return unknown_path(client, &call.request).await,
        400 | 422 => return disagreement(client, call).await,
        500 => {
            let mut causes = Vec::from_iter(disagreement(client, call).await);
            causes.extend(causes_of_500(call.request.surface, call.request.method.as_str(), path).map(String::from));
            if !causes.is_empty() {
                return Some(causes.join(" "));
            }
            "SmartZone answers many mistakes in a request with 500, so sending it again may not help."
        }
        _ => return None,
    };
    Some(fixed.to_owned())
}

/// Where the request disagrees with the controller's own description of it.
pub(super) async fn disagreement(client: &Client<'_>, call: &Arc<Call>) -> Option<String> {
    if let Some(unknown) = unknown_path(client, &call.request).await {
        return Some(unknown);
    }
    let catalog = client.catalog(call.request.surface).await;
    let call = call.clone();
    let check = move || {
        let Request { surface, method, path, .. } = &call.request;
        catalog.check_request(*surface, method.as_str(), path.as_str(), call.request.query(), call.body.as_ref())
    };
    let faults = client.connection.consult(check).await.ok()?;
    (!faults.is_empty()).then(|| faults.join(" "))
}

async fn unknown_path(client: &Client<'_>, request: &Request) -> Option<String> {
    let nearest_in = async |catalog: Catalog| {
        let Request { surface, method, path, .. } = request.clone();
        client.connection.consult(move || catalog.unknown_path(surface, method.as_str(), path.as_str())).await.ok()?
    };
    nearest_in(client.catalog(request.surface).await).await?;
    // A forgotten `surface` is a common cause, so the nearest operations come from both.
    let wsg = client.document(Surface::Wsg).await.ok();
    let switchm = client.document(Surface::Switchm).await.ok();
    nearest_in(Catalog { wsg, switchm }).await
}

/// Bulk operations answer 200 and list what they could not do, as in `failAps` or `failedCount`.
pub(super) fn failures_in_body(call: &Call, body: &[u8]) -> Option<String> {
    let body: serde_json::Map<_, _> =
        serde_json::from_slice(Some(body).filter(|body| body.len() < MAX_SEARCHED_BYTES)?).ok()?;
    let reports_failure = |(name, value): &(&String, &Value)| {
        name.starts_with("fail") && !name.to_lowercase().starts_with("failover") && holds_any(value)
    };
    let (name, value) = body.iter().find(reports_failure)?;
    let Request { method, path, .. } = &call.request;
    let value = value.to_string();
    Some(format!("{method} {path} answered with success, but its body reports a failure: {name:.50} is {value:.300}"))
}

/// With nothing to report, `failAps` is `{"count": 0, "aps": []}`.
fn holds_any(value: &Value) -> bool {
    match value {
        Value::Array(items) => !items.is_empty(),
        Value::Object(members) => {
            members.values().any(|member| holds_any(member) || member.as_str().is_some_and(|text| !text.is_empty()))
        }
        Value::Number(count) => count.as_u64() != Some(0),
        _ => false,
    }
}
