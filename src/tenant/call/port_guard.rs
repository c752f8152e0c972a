//! Switch Manager's `PUT /portSettings/{id}` accepts a partial body and resets the rest, so that a rename alone
//! turns a port and its PoE off. This refuses a body that omits something which the port has set.

use serde_json::{Map, Value};

use super::Call;
use crate::controller::{CallError, Request};
use crate::surface::Surface;
use crate::tenant::host::Host;

/// What the controller reports of a port but does not take back. Used when the document has no schema for the body.
const READ_ONLY: [&str; 7] = ["id", "switchId", "groupId", "port", "createdTime", "updatedTime", "pushTime"];

impl Host<'_> {
    pub(super) async fn guard_port_settings(&self, call: &Call) -> Result<(), CallError> {
        let Request { surface, method, path, .. } = &call.request;
        let mut segments = path.as_str().split('/').skip(1);
        let is_port = segments.next().is_some_and(|first| first.eq_ignore_ascii_case("portSettings"))
            && segments.next().is_some_and(|id| !id.eq_ignore_ascii_case("bulk"))
            && segments.next().is_none();
        if *surface != Surface::Switchm || method != "PUT" || !is_port || self.concerns_a_plan(&call.request) {
            return Ok(());
        }

        let read = Request::new(Surface::Switchm, "GET", path.as_str(), Vec::new())?;
        let reply = self.send_read(&read, &self.meter.charge(0), None).await;
        let reply = reply.map_err(|error| CallError::new(error.kind, error.message))?;
        let current = serde_json::from_slice::<Map<String, Value>>(&reply.body).ok().filter(|_| reply.is_success());
        let current = current.ok_or_else(|| {
            CallError::not_permitted(format!(
                "this PUT resets what it omits, and the port could not be read to check that (HTTP {}). Check the id \
                 with POST /portSettings/query.",
                reply.status
            ))
        })?;

        let writable = self.catalog(*surface).await.body_fields(*surface, "PUT", path.as_str());
        let writable = writable.filter(|fields| !fields.is_empty());
        let is_writable = |name: &String| match &writable {
            Some(fields) => fields.contains(name),
            None => !READ_ONLY.contains(&name.as_str()),
        };
        let body = call.body.as_ref().unwrap_or(&Value::Null);
        let mut omitted = Vec::new();
        find_omitted(current.iter().filter(|(name, _)| is_writable(name)), body, "", &mut omitted);
        if omitted.is_empty() {
            return Ok(());
        }
        omitted.truncate(100);
        Err(CallError::not_permitted(format!(
            "this PUT would reset the fields that it omits: {}. GET the port and send all its settings back with \
             your change; to reset a field on purpose, send it as null.",
            omitted.join(", ")
        )))
    }
}

fn find_omitted<'a>(
    current: impl Iterator<Item = (&'a String, &'a Value)>,
    body: &Value,
    prefix: &str,
    omitted: &mut Vec<String>,
) {
    for (name, set) in current.filter(|(_, value)| !value.is_null()) {
        match (body.get(name), set) {
            (None, _) => omitted.push(format!("{prefix}{name:.60}")),
            (Some(given @ Value::Object(_)), Value::Object(set)) => {
                find_omitted(set.iter(), given, &format!("{prefix}{name:.60}."), omitted);
            }
            _ => {}
        }
    }
}
