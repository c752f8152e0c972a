//! A PUT replaces a whole object and resets what its body omits, so that a rename alone opens a WLAN or turns a switch
//! port off. This reads the object first, and refuses a body that omits something which is set.

use serde_json::{Value, json};

use super::hints::NO_RIGHT_OR_NO_OBJECT;
use super::prepare::Call;
use super::reading::{Flaw, opening};
use super::{CallResult, Executor};
use crate::catalog::secrets::contextual_secret_names;
use crate::catalog::{Class, Original, Replacement, classify};
use crate::policy::mask::mask;
use crate::reversal::ApiCall;
use crate::smartzone::{Body, CallError, Reply, Request};

const MOST_NAMED: usize = 60;

/// More than any stack of switches has.
const MOST_PORTS: usize = 1_000;

/// Gives the call to send in its place, if the controller would refuse members that change nothing.
pub(super) async fn guard(executor: &Executor<'_>, call: &Call) -> CallResult<Option<Call>> {
    let client = executor.client();
    let Request { surface, method, path, .. } = &call.request;
    let Some(original) = Original::of(*surface, method.as_str(), path.as_str()).filter(|_| !call.has_files) else {
        return Ok(None);
    };
    let Request { surface, method, path, .. } = call.request.clone();
    let catalog = client.catalog(surface).await;
    if executor.concerns_a_plan(&call.request) || !catalog.can_read(surface, path.as_str(), &original) {
        return Ok(None);
    }
    let body = call.body.clone().unwrap_or_default();
    let Some(read) = reading_request(&call.request, &original, &body)? else { return Ok(None) };
    let reply = client
        .look_up(&ApiCall::of(&read, read.body.as_ref().and_then(|it| serde_json::from_slice(&it.bytes).ok())))
        .await?;
    let flaw = Flaw::of_whole(&reply, Class::default(), false);
    // The API's own word that there is nothing yet, which this PUT then creates.
    let is_absent = matches!(reply.status, 404 | 405) && reply.error_code() != Some(NO_RIGHT_OR_NO_OBJECT);
    if is_absent && flaw.is_none() && read.method == "GET" {
        return Ok(None);
    }
    if !reply.is_success() && executor.ledger().has_plan() {
        executor.warn(format!(
            "{method} {path} was not checked for resets, since its object cannot be read. Unless an earlier step \
             creates it, the real run will refuse it."
        ));
        return Ok(None);
    }

    let may_see_secrets = executor.mandate().caller.access.secrets;
    let status = reply.status;
    let review = move || {
        let current = parsed(&reply, &read, may_see_secrets).filter(|_| flaw.is_none())?;
        catalog.review_replacement(surface, method.as_str(), path.as_str(), &original, current, body)
    };
    let method = &call.request.method;
    let ports = if method == "POST" { " and that idList holds the switch's ports, such as 1/1/10" } else { "" };
    let Replacement { omitted, fitted, has_patch } =
        client.connection.consult(review).await.ok().flatten().ok_or_else(|| {
            CallError::not_permitted(format!(
                "this {method} resets what it omits, and the object could not be read to check that (HTTP \
                 {status}). Check each id{ports}, and try again."
            ))
        })?;
    if omitted.is_empty() {
        return fitted.map(|body| call.with_body(body)).transpose();
    }
    let more = omitted.len().checked_sub(MOST_NAMED + 1).map(|more| format!(" and {} more", more + 1));
    let way = match (has_patch, method == "POST") {
        (true, _) => "Use PATCH or update({path, body}) to change only some fields",
        (_, true) => {
            "Use update({surface: \"switchm\", path: \"/portSettings/{id}\", body}) for each port, or send one port's \
             whole settings with your change, and name in ignoreList those that each port is to keep, which \
             portEnabled cannot be"
        }
        _ => "Use update({path, body}) to change only some fields",
    };
    Err(CallError::not_permitted(format!(
        "this {method} would reset the fields that it omits: {}{}. {way}; to reset a field on purpose, send it as \
         null.",
        omitted[..omitted.len().min(MOST_NAMED)].join(", "),
        more.unwrap_or_default()
    )))
}

/// `None` where reading would itself act, or give a file.
fn reading_request(change: &Request, original: &Original, body: &Value) -> CallResult<Option<Request>> {
    let surface = change.surface;
    let Original::At { path, .. } = original else {
        let mut ports = Request::new(surface, "POST", "/portSettings/query", Vec::new())?;
        let filters = [json!({ "type": "switchId", "value": body["switchId"] })];
        ports.body = Some(Body::json(&json!({ "filters": filters, "page": 1, "limit": MOST_PORTS })));
        return Ok(Some(ports));
    };
    let class = classify(surface, "GET", path, None);
    let path = path.replace('%', "%25").replace('?', "%3F");
    (!class.changes && !class.download)
        .then(|| Request::new(surface, "GET", &path, change.query().to_vec()))
        .transpose()
}

/// Masked as its caller would see it, so that what is left out of a body confirms no guess at a secret.
fn parsed(reply: &Reply, read: &Request, may_see_secrets: bool) -> Option<Value> {
    let text = opening(&reply.body);
    let also = contextual_secret_names(read.surface, read.path.as_str());
    let masked = if may_see_secrets { None } else { mask(text, also) };
    serde_json::from_slice(masked.as_deref().unwrap_or(text)).ok().filter(|_| reply.is_success())
}
