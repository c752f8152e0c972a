//! Changes that replace a whole object: where the original can be read, and what a body would reset by omitting it.

use indexmap::IndexSet;
use serde_json::{Map, Value};

use super::Catalog;
use super::error::clipped;
use super::route::{fits, is_placeholder, segments};
use super::schema::Schema;
use crate::model::Surface::{self, Switchm, Wsg};

/// What controllers report of an object but do not take back. Used when the document has no schema for the body.
const READ_ONLY: [&str; 9] = [
    "id",
    "zoneId",
    "switchId",
    "groupId",
    "createdTime",
    "updatedTime",
    "pushTime",
    "createDateTime",
    "modifiedDateTime",
];

/// Older switch firmware reports this of a port, and refuses any change that holds it.
const PPPOE_AGENT: &str = "pppoeIa";

/// Where the object that a change replaces can be read.
pub enum Original {
    At {
        path: String,
        part: Part,
    },
    /// The ports that a bulk change names.
    Ports,
}

/// Which part of a GET's reply the object is.
pub enum Part {
    Whole,
    Member(&'static str),
    /// The one with this id in the list `members`.
    GroupMember(String),
}

pub struct Replacement {
    /// The fields that are set, and that the body lacks.
    pub omitted: Vec<String>,
    /// The body without what the controller would refuse and what changes nothing, if it has any such.
    pub fitted: Option<Value>,
    pub has_patch: bool,
}

impl Original {
    /// `None` for a change that replaces nothing.
    pub fn of(surface: Surface, method: &str, path: &str) -> Option<Original> {
        let is_bulk = surface == Switchm && fits("/portSettings/bulk", path);
        if method != "PUT" {
            return (method == "POST" && is_bulk).then_some(Original::Ports);
        }
        let mut parts: Vec<_> = segments(path).collect();
        let on = |pattern| surface == Wsg && fits(pattern, path);
        let part = if on("/aps/*/specific") {
            parts.pop();
            Part::Member("specific")
        } else if on("/rkszones/*/wlangroups/*/members/*") {
            Part::GroupMember(parts.split_off(4)[1].to_owned())
        } else {
            // A hotspot is replaced under the name of its kind, and read without it.
            if on("/rkszones/*/portals/hotspot/*/*") {
                parts.remove(4);
            }
            Part::Whole
        };
        Some(Original::At { path: format!("/{}", parts.join("/")), part })
    }

    /// `None` if `reply` lacks one of them.
    fn objects(&self, mut reply: Value, body: &Value) -> Option<Vec<Value>> {
        if reply.as_object().is_some_and(|members| members.is_empty() || members.contains_key("errorCode")) {
            return None;
        }
        if !reply.is_object() && !reply.is_array() {
            return None;
        }
        if reply["success"].is_boolean() {
            reply = (reply["success"] == true).then(|| reply["data"].take())?;
        }
        let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
        match self {
            // What such a PUT takes is a choice from the list, as of a zone's firmware.
            Original::At { part: Part::Whole, .. } if reply["list"].is_array() && reply["totalCount"].is_number() => {
                Some(Vec::new())
            }
            Original::At { part: Part::Whole, .. } => Some(vec![reply]),
            Original::At { part: Part::Member(name), .. } => Some(vec![reply[name].clone()]),
            Original::At { part: Part::GroupMember(id), .. } => {
                Some(items(&reply["members"]).into_iter().filter(|member| member["id"] == **id).collect())
            }
            Original::Ports => {
                let ports = reply["list"].as_array()?;
                let named = |name: &Value| ports.iter().find(|port| port["port"] == *name || port["id"] == *name);
                let names: IndexSet<_> = items(&body["idList"]).into_iter().collect();
                names.iter().map(|name| named(name).cloned()).collect()
            }
        }
    }
}

impl Catalog {
    /// False if the document has the PUT, and no GET for its object: it is then an action, such as a reboot.
    pub(crate) fn can_read(&self, surface: Surface, put: &str, original: &Original) -> bool {
        let (Original::At { path, .. }, Some(document)) = (original, self.document(surface)) else { return true };
        let Some(replacing) = document.route(Some("PUT"), put) else { return true };
        let shape = |template| segments(template).map(is_placeholder);
        document
            .route(Some("GET"), path)
            .is_some_and(|reading| path != put || shape(&reading.operation.path).eq(shape(&replacing.operation.path)))
    }

    /// `reply` is what reading the `original` gave. `None` if that does not hold it.
    pub(crate) fn review_replacement(
        &self,
        surface: Surface,
        method: &str,
        path: &str,
        original: &Original,
        reply: Value,
        body: Value,
    ) -> Option<Replacement> {
        let schema = self.signature(surface, method, path).and_then(|(mut reader, it)| reader.schema(&it.body?).ok());
        let schema = schema.as_deref().filter(|schema| !schema.properties.is_empty());
        let is_port = surface == Switchm && fits("/portSettings/**", path);
        let ignored = body["ignoreList"].as_array().filter(|_| is_port).map_or(&[][..], Vec::as_slice);
        let mut omitted = IndexSet::new();
        let mut fitted = body.clone();
        let mut has_pppoe_agent = false;
        let objects = original.objects(reply, &body)?;
        for mut current in objects.into_iter().filter(|current| current.is_object() && !body.is_array()) {
            leave_out_echoes(&mut fitted, &current, schema);
            if surface == Switchm && method == "PUT" {
                leave_out_unset_texts(&mut fitted, &current, schema);
            }
            let members = current.as_object_mut()?;
            has_pppoe_agent |= members.get(PPPOE_AGENT).is_some_and(|agent| !is_off(agent));
            members.retain(|name, value| {
                let is_read_only = READ_ONLY.contains(&name.as_str()) || (is_port && name == "port");
                let needs_no_mention = ((schema.is_none() || is_port) && is_read_only)
                    || ignored.iter().any(|ignored| ignored == name)
                    || (name == PPPOE_AGENT && is_off(value));
                !needs_no_mention
            });
            find_omitted(members, &body, schema, "", &mut omitted);
        }
        if is_port && !has_pppoe_agent && is_off(&fitted[PPPOE_AGENT]) {
            fitted.as_object_mut().map(|members| members.shift_remove(PPPOE_AGENT));
        }
        leave_out_nulls(&mut fitted, schema);
        Some(Replacement {
            omitted: omitted.into_iter().collect(),
            fitted: (fitted != body).then_some(fitted),
            has_patch: self.document(surface).is_some_and(|document| document.route(Some("PATCH"), path).is_some()),
        })
    }
}

/// The schema of a member. `None` if the object does not take it, and `Some(None)` if nothing is known of it.
fn member_schema<'a>(object: Option<&'a Schema>, name: &str) -> Option<Option<&'a Schema>> {
    let Some(object) = object.filter(|object| !object.properties.is_empty()) else { return Some(None) };
    object.properties.get(name).map(|property| &*property.schema).or(object.others.as_deref()).map(Some)
}

/// Whether resetting it could lose something.
fn is_set(value: &Value, schema: Option<&Schema>) -> bool {
    match value {
        Value::Null => false,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(members) => {
            members.iter().any(|(name, member)| member_schema(schema, name).is_some_and(|inner| is_set(member, inner)))
        }
        _ => true,
    }
}

fn is_off(value: &Value) -> bool {
    match value {
        Value::Object(members) => members.values().all(is_off),
        _ => !is_set(value, None) || *value == false || *value == "NONE",
    }
}

fn find_omitted(
    current: &Map<String, Value>,
    body: &Value,
    schema: Option<&Schema>,
    prefix: &str,
    omitted: &mut IndexSet<String>,
) {
    for (name, value) in current {
        let Some(inner) = member_schema(schema, name).filter(|inner| is_set(value, *inner)) else { continue };
        let field_path = || format!("{prefix}{}", clipped(name, 60));
        match (body.get(name), value) {
            (None, _) => _ = omitted.insert(field_path()),
            (Some(given @ Value::Object(_)), Value::Object(set)) => {
                find_omitted(set, given, inner, &format!("{}.", field_path()), omitted);
            }
            _ => {}
        }
    }
}

/// A GET gives members that the PUT does not take. Those that come back unchanged ask for nothing.
fn leave_out_echoes(body: &mut Value, current: &Value, schema: Option<&Schema>) {
    match body {
        Value::Object(members) => members.retain(|name, member| match member_schema(schema, name) {
            Some(inner) => {
                leave_out_echoes(member, &current[name], inner);
                true
            }
            None => *member != current[name] || schema.is_some_and(|schema| !schema.closed),
        }),
        Value::Array(items) => {
            let each = schema.and_then(|schema| schema.items.as_deref());
            items.iter_mut().enumerate().for_each(|(at, item)| leave_out_echoes(item, &current[at], each));
        }
        _ => {}
    }
}

/// Switch Manager gives `""` for a text that is not set, such as a VLAN's trusted ports, and refuses to take it back.
fn leave_out_unset_texts(body: &mut Value, current: &Value, schema: Option<&Schema>) {
    let is_required = |name: &str| schema.is_some_and(|schema| schema.required.contains(name));
    if let Value::Object(members) = body {
        members.retain(|name, member| *member != "" || current[name] != "" || is_required(name));
    }
}

/// `null` asks for a reset, which leaving the member out also gives.
fn leave_out_nulls(body: &mut Value, schema: Option<&Schema>) {
    match body {
        Value::Object(members) => members.retain(|name, member| {
            let inner = member_schema(schema, name).flatten();
            leave_out_nulls(member, inner);
            !member.is_null() || inner.is_some_and(|inner| inner.keyword("x-isnullable") == Some(&Value::Bool(true)))
        }),
        Value::Array(items) => {
            let each = schema.and_then(|schema| schema.items.as_deref());
            items.iter_mut().for_each(|item| leave_out_nulls(item, each));
        }
        _ => {}
    }
}
