//! The requests that take an object from one state to another, or bring it back into being.

use indexmap::IndexSet;
use serde_json::{Map, Value, json};

use super::ApiCall;
use super::object::{Object, id_at};
use super::values::{Path, at, is_off, is_starred, is_unset, items, names, same, set};
use crate::catalog::resources::{Endpoint, Resource, Shape, is_secret, is_setting, listed};
use crate::model::Surface;

/// Older switch firmware reports this of a port, and refuses any change that holds it.
pub const PPPOE_AGENT: &str = "pppoeIa";

/// What says which type a hotspot portal has.
pub const TYPE_MEMBERS: [&str; 2] = ["portalType", "smartClientSupport"];

const PUSH_TIME: &str = "pushTimeType";

#[derive(Clone, Copy)]
pub struct Writer<'a> {
    pub resource: &'a Resource,
    pub object: &'a Object,
}

#[derive(Default)]
pub struct Writes {
    pub calls: Vec<ApiCall>,
    /// A PATCH of nulls for what the document gives no way to unset. Controllers often take it all the same.
    pub attempt: Option<ApiCall>,
}

#[derive(Debug, thiserror::Error)]
#[error("Writing it back would reset {}, which no read gives.", listed(.0))]
pub struct SecretsNeeded(pub Vec<Path>);

/// What one PATCH and some DELETEs would have to do.
#[derive(Default)]
struct Patching {
    /// Each is sent whole, which is right however deep the controller merges.
    members: IndexSet<String>,
    cleared: Vec<(Path, Value)>,
    deletes: IndexSet<String>,
    stuck: Vec<Path>,
}

impl Writer<'_> {
    /// `also` names members to send even if they are the same in both.
    pub fn write(self, current: &Value, target: &Value, also: &[String]) -> Result<Writes, SecretsNeeded> {
        let put_for = |state| variant(&self.resource.puts, state);
        let put = put_for(target);
        // Only the PUT for its type gives a hotspot portal another type.
        let changes_type = put.map(|put| &put.variant) != put_for(current).map(|put| &put.variant);
        self.write_by(put, changes_type, current, target, also)
    }

    fn write_by(
        self,
        put: Option<&Endpoint>,
        needs_put: bool,
        current: &Value,
        target: &Value,
        also: &[String],
    ) -> Result<Writes, SecretsNeeded> {
        let mut patching = Patching { members: also.iter().cloned().collect(), ..Patching::default() };
        let mut unsets = Vec::new();
        self.find_differences(current, target, &mut Vec::new(), &mut patching.members, &mut unsets);
        for field in unsets {
            self.clear(field, target, &mut patching);
        }
        let part_calls = self.write_parts(target, &mut patching);
        let patch = self.resource.patch.as_ref();
        let takes_all = |patch: &Endpoint| patching.members.iter().all(|member| patch.body.member(member).is_some());
        let patch_suffices = patching.stuck.is_empty() && (patching.members.is_empty() || patch.is_some_and(takes_all));
        if let Some(put) = put.filter(|_| needs_put || !patch_suffices) {
            match self.whole(put, target) {
                Ok(call) if put.variant.is_some() => {
                    // It takes only the members of its type, and leaves the others as they are.
                    let mut replaced = current.clone();
                    for name in put.body.members.keys().map(|name| &**name).chain(TYPE_MEMBERS) {
                        replaced[name] = target[name].clone();
                    }
                    let rest = self.write_by(None, false, &replaced, target, &[])?;
                    return Ok(Writes { calls: [vec![call], rest.calls].concat(), attempt: rest.attempt });
                }
                Ok(call) => return Ok(Writes { calls: [vec![call], part_calls].concat(), attempt: None }),
                Err(needed) if patch.is_none() => return Err(needed),
                Err(_) => {}
            }
        }
        for field in std::mem::take(&mut patching.stuck) {
            self.empty(field, current, target, &mut patching);
        }
        let mut calls = Vec::new();
        if let Some(patch) = patch.filter(|_| !patching.members.is_empty()) {
            calls.push(self.patch(patch, target, &patching)?);
        }
        calls.extend(part_calls);
        let delete = |pattern| self.call(&Endpoint { method: "DELETE", pattern, ..Endpoint::default() }, None);
        calls.extend(patching.deletes.into_iter().map(delete));
        let nulls = Patching {
            members: patching.stuck.iter().map(|field| field[0].clone()).collect(),
            cleared: patching.stuck.into_iter().map(|field| (field, Value::Null)).collect(),
            ..Patching::default()
        };
        let attempt = patch.filter(|_| !nulls.members.is_empty()).map(|patch| self.patch(patch, target, &nulls));
        Ok(Writes { calls, attempt: attempt.transpose()? })
    }

    fn find_differences(
        self,
        current: &Value,
        target: &Value,
        field: &mut Path,
        members: &mut IndexSet<String>,
        unsets: &mut Vec<Path>,
    ) {
        for name in names(&[current, target]) {
            field.push(name.clone());
            if is_setting(field) && !same(&current[name], &target[name]) && self.resource.can_write(field) {
                if is_unset(&target[name]) {
                    unsets.push(field.clone());
                } else if target[name].is_object() {
                    self.find_differences(&current[name], &target[name], field, members, unsets);
                } else {
                    members.insert(field[0].clone());
                }
            }
            field.pop();
        }
    }

    /// Unsets a field in one of the ways that the document gives.
    fn clear(self, field: Path, target: &Value, patching: &mut Patching) {
        let shape = self.resource.patch.as_ref().and_then(|patch| patch.body.at(&field));
        let wanted = at(target, &field);
        let is_emptied = wanted.is_string() || wanted.is_array();
        let leaves_others = |fields: &[Path]| fields.iter().all(|other| is_unset(at(target, other)));
        let unset = self.resource.unsets.iter().find(|it| it.fields.contains(&field) && leaves_others(&it.fields));
        let value = match (shape, unset) {
            (Some(shape), _) if is_emptied && shape.empty().is_some() => wanted.clone(),
            (Some(shape), None) if shape.is_list() && shape.empty().is_some() => json!([]),
            (Some(shape), _) if (shape.is_nullable && !shape.is_list()) || field == ["description"] => Value::Null,
            (_, Some(unset)) => {
                patching.deletes.insert(unset.pattern.clone());
                return;
            }
            (Some(_), _) if is_emptied => wanted.clone(),
            _ => return patching.stuck.push(field),
        };
        patching.members.insert(field[0].clone());
        patching.cleared.push((field, value));
    }

    /// Failing those: an empty text or list, or else each member of an object in turn.
    fn empty(self, field: Path, current: &Value, target: &Value, patching: &mut Patching) {
        if let Value::Object(members) = at(current, &field) {
            let mut inner = Patching::default();
            for (name, _) in members.iter().filter(|(_, member)| !is_unset(member)) {
                self.clear([&field[..], std::slice::from_ref(name)].concat(), target, &mut inner);
            }
            patching.deletes.extend(inner.deletes);
            if !inner.stuck.is_empty() || !inner.cleared.is_empty() {
                patching.stuck.push(field);
            }
            return;
        }
        let is_id = field.last().is_some_and(|name| is_reference(name));
        match self.resource.patch.as_ref().and_then(|patch| patch.body.at(&field)?.empty()).filter(|_| !is_id) {
            Some(empty) => {
                patching.members.insert(field[0].clone());
                patching.cleared.push((field, empty));
            }
            None => patching.stuck.push(field),
        }
    }

    /// Takes over the members that only a path of their own can write.
    fn write_parts(self, target: &Value, patching: &mut Patching) -> Vec<ApiCall> {
        let mut calls = Vec::new();
        for (member, part) in &self.resource.parts {
            if self.resource.writers().any(|writer| writer.body.member(member).is_some()) {
                continue;
            }
            let stuck = patching.stuck.len();
            patching.stuck.retain(|field| field[0] != *member || part.method != "PUT");
            if patching.members.shift_remove(member) || patching.stuck.len() < stuck {
                calls.push(self.call(part, Some(self.fitted(&target[member], &part.body))));
            }
        }
        calls
    }

    fn patch(self, patch: &Endpoint, target: &Value, patching: &Patching) -> Result<ApiCall, SecretsNeeded> {
        let is_required = |name: &str| patch.body.member(name).is_some_and(|member| member.is_required);
        let is_sent = |name: &str| patching.members.contains(name) || is_required(name);
        let mut needed = unread_secrets(target, &patch.body, &self.resource.shape);
        needed.retain(|secret| secret.must_be_sent && is_sent(&secret.field[0]));
        if !needed.is_empty() {
            return Err(SecretsNeeded(needed.into_iter().map(|secret| secret.field).collect()));
        }
        let sent = names(&[target]).into_iter().filter(|name| is_sent(name));
        let sent = Value::Object(sent.map(|name| (name.clone(), target[name].clone())).collect());
        let mut body = self.fitted(&sent, &patch.body);
        if is_required("id") {
            body["id"] = self.object.id().into();
        }
        for (field, value) in &patching.cleared {
            set(&mut body, field, value.clone());
        }
        Ok(self.call(patch, Some(body)))
    }

    /// A PUT or a POST of all that the object holds.
    fn whole(self, endpoint: &Endpoint, state: &Value) -> Result<ApiCall, SecretsNeeded> {
        let needed = unread_secrets(state, &endpoint.body, &self.resource.shape);
        if !needed.is_empty() {
            return Err(SecretsNeeded(needed.into_iter().map(|secret| secret.field).collect()));
        }
        let mut body = self.fitted(state, &endpoint.body);
        let id_key = &self.object.location.id_key;
        let is_creation = endpoint.method == "POST";
        if let Value::Object(members) = &mut body {
            members.retain(|name, value| {
                let is_required = endpoint.body.member(name).is_some_and(|member| member.is_required);
                let is_own = match name == id_key {
                    true => self.resource.keeps_id || !is_creation,
                    false => is_setting(std::slice::from_ref(name)),
                };
                (is_required || is_own) && !(is_creation && value.is_null()) && !(name == PPPOE_AGENT && is_off(value))
            });
            // Switch Manager must be told when to deploy, and does not always say what it was told before.
            let timing = endpoint.body.members.get(PUSH_TIME);
            let is_needed = timing.map_or(is_creation && endpoint.pattern == "/vlans", |timing| timing.is_required);
            if is_needed || (state[PUSH_TIME].is_string() && endpoint.body.member(PUSH_TIME).is_some()) {
                members.insert(PUSH_TIME.into(), json!("NOW"));
            }
        }
        Ok(self.call(endpoint, Some(body)))
    }

    /// The request that creates the object again, or why there is none. It may leave some fields to [`Writer::write`].
    pub fn recreate(self, state: &Value) -> Result<ApiCall, String> {
        if let Some(reason) = self.resource.why_not_creatable() {
            return Err(reason.into());
        }
        let create = variant(&self.resource.creates, state);
        let create = create.ok_or("The controller has no request that creates one of its type.")?;
        let needs = |fields: &[Path]| format!("Creating it again needs {}, which no read gives.", listed(fields));
        let mut call = self.whole(create, state).map_err(|needed| needs(&needed.0))?;
        let lacks = |name: &str| call.body.as_ref().is_none_or(|body| body.get(name).is_none());
        let missing = create.body.members.iter().filter(|(name, member)| member.is_required && lacks(name));
        let missing: Vec<Path> = missing.map(|(name, _)| vec![name.to_string()]).collect();
        if !missing.is_empty() {
            return Err(needs(&missing));
        }
        if call.path.contains("{zoneId}") {
            let zone = id_at(state, "zoneId").ok_or_else(|| needs(&[vec!["zoneId".into()]]))?;
            call.path = call.path.replace("{zoneId}", &zone);
        }
        if state["serviceType"] == "Accounting" && create.query.iter().any(|name| name == "forAccounting") {
            call.query.push(("forAccounting".into(), "true".into()));
        }
        Ok(call)
    }

    pub fn delete(self) -> Option<ApiCall> {
        let delete = self.resource.delete.as_ref()?;
        Some(self.call(delete, (delete.method == "POST").then(|| json!({"idList": [self.object.id()]}))))
    }

    fn call(self, endpoint: &Endpoint, body: Option<Value>) -> ApiCall {
        let mut call = ApiCall::new(self.object.surface, endpoint.method, self.object.fill(&endpoint.pattern), body);
        match (&self.object.domain, &mut call.body) {
            (Some(domain), Some(body)) if endpoint.query.is_empty() => body["domainId"] = domain.as_str().into(),
            (Some(domain), _) => call.query.push(("domainId".into(), domain.clone())),
            (None, _) => {}
        }
        call
    }

    /// A GET's body cannot be sent back as it is: it has members, nulls and empty texts that the schema refuses.
    fn fitted(self, value: &Value, shape: &Shape) -> Value {
        let Value::Object(given) = value else {
            return match value {
                Value::Array(items) => items.iter().map(|item| self.fitted(item, shape.item())).collect(),
                Value::String(text) if shape.is_number => text.parse().map_or_else(|_| value.clone(), Value::Number),
                _ => value.clone(),
            };
        };
        let is_wireless = self.object.surface == Surface::Wsg;
        let mut members = Map::new();
        for (name, member) in given {
            let Some(inner) = shape.member(name) else { continue };
            let fitted = match member {
                _ if !is_unset(member) => self.fitted(member, inner),
                // A required object with nothing set in it reads as null.
                Value::Null
                    if inner.is_required
                        && inner.is_described()
                        && inner.members.values().all(|it| !it.is_required) =>
                {
                    json!({})
                }
                Value::Null | Value::Object(_)
                    if inner.is_nullable && (inner.is_required || (is_wireless && !inner.is_list())) =>
                {
                    Value::Null
                }
                Value::Null => continue,
                _ if inner.is_required => self.fitted(member, inner),
                Value::String(_) if is_wireless && inner.empty().is_some() && !is_reference(name) => member.clone(),
                Value::Array(_) if inner.empty().is_some() => member.clone(),
                _ => continue,
            };
            members.insert(name.clone(), fitted);
        }
        members.into()
    }
}

/// An empty text is no way to say that such a member names nothing.
fn is_reference(name: &str) -> bool {
    name == "id" || name.ends_with("Id")
}

/// The endpoint for an object of this type.
pub fn variant<'a>(endpoints: &'a [Endpoint], state: &Value) -> Option<&'a Endpoint> {
    if endpoints.iter().all(|endpoint| endpoint.variant.is_none()) {
        return endpoints.first();
    }
    let smart_client = state["smartClientSupport"].as_str().filter(|support| *support == "SmartClientOnly");
    let kind = smart_client.or(state["portalType"].as_str()).or(state["type"].as_str()).unwrap_or_default();
    let kind = kind.to_lowercase().replace('_', "");
    let wanted = match kind.as_str() {
        "" | "standardopen" => None,
        "hotspot" => Some("wispr"),
        "hotspotmacbypass" => Some("wisprmac"),
        "hotspot8021x" => Some("wispr8021x"),
        same => Some(same),
    };
    endpoints.iter().find(|endpoint| endpoint.variant.as_deref() == wanted)
}

pub struct UnreadSecret {
    pub field: Path,
    /// Even a PATCH of its parent cannot do without it.
    must_be_sent: bool,
}

/// The secrets that `body` takes and that the object may hold, but that `state` does not show.
pub fn unread_secrets(state: &Value, body: &Shape, read: &Shape) -> Vec<UnreadSecret> {
    fn collect(state: &Value, body: &Shape, read: Option<&Shape>, field: &mut Path, unread: &mut Vec<UnreadSecret>) {
        items(state).iter().for_each(|item| collect(item, body.item(), read.map(Shape::item), field, unread));
        let Value::Object(members) = state else { return };
        let taken = body.members.keys().map(|name| &**name);
        for name in taken.chain(members.keys().map(String::as_str).filter(|_| !body.is_described())) {
            let Some(inner) = body.member(name) else { continue };
            let read = read.and_then(|read| read.member(name));
            field.push(name.to_owned());
            if is_secret(field) {
                let must_be_sent = is_starred(&state[name]) || (inner.is_required && is_unset(&state[name]));
                if must_be_sent || (read.is_none() && !members.contains_key(name)) {
                    unread.push(UnreadSecret { field: field.clone(), must_be_sent });
                }
            } else if !is_unset(&state[name]) {
                collect(&state[name], inner, read, field, unread);
            }
            field.pop();
        }
    }
    let mut unread = Vec::new();
    collect(state, body, Some(read), &mut Vec::new(), &mut unread);
    unread
}
