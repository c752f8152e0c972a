//! The configuration that a given document adds at the start. It is made up once and then stored like any other, as if
//! someone had sent it, so that it holds nothing that a change could not write.

use serde_json::{Value, json};

use super::exceptions;
use super::outline::Document;
use crate::simulator::SECRET_PREFIX;
use crate::simulator::api::{Given, Schema, sample};
use crate::simulator::configuration::what_is_set;
use crate::simulator::handlers::{records, rules, wlans};
use crate::simulator::world::{Layout, TOP_DOMAIN, Table, World, merge};

pub(super) fn populate(world: &mut World, document: &Document) {
    if document.operations.is_empty() {
        return;
    }
    for layout in world.layouts().to_vec().iter().filter(|layout| layout.table.is_configuration()) {
        let item = document.get("GET", &format!("{}/{{}}", layout.path));
        let mut creates = Vec::from_iter(document.get("POST", &layout.path).filter(|post| post.changes));
        creates.extend(document.typed_creates(world, &layout.path));
        match (layout.table, item) {
            (Table::Described(_), _) => add_first_record(world, document, layout, creates.first().copied()),
            (_, Some(item)) => widen(world, layout.table, item, &creates),
            (_, None) => {}
        }
    }
}

pub(super) fn first_setting(document: &Document, path: &str) -> Value {
    if let Some(value) = exceptions::first_value(path) {
        return value;
    }
    let taken = document.update(path).and_then(|update| update.body);
    if let Some((translate, taken)) = exceptions::translation(path).zip(taken) {
        return translate(&sample(taken, ""));
    }
    // One that can be taken off its object is an override, and there is none at first.
    if path.contains("{}") && document.get("DELETE", path).is_some() {
        return json!({});
    }
    let shown = document.get("GET", path).and_then(|read| read.reply);
    overlaid(shown, taken)
}

/// One record, inside the first of each of its parents.
fn add_first_record(world: &mut World, document: &Document, layout: &Layout, create: Option<Given>) {
    let Some(shown) = document.shown(&layout.path) else { return };
    let mut record = rules::defaults(world, layout.table);
    match create {
        Some(create) => {
            merge(&mut record, &as_sent(create.body, Some(shown)));
            merge(&mut record, &exceptions::implied_by(create.path));
        }
        None => {
            let update = document.update(&format!("{}/{{}}", layout.path));
            merge(&mut record, &overlaid(document.listed(&layout.path), None));
            merge(&mut record, &overlaid(Some(shown), update.and_then(|update| update.body)));
        }
    }
    record["id"] = Value::Null;
    if record.get("domainId").is_some() {
        record["domainId"] = json!(TOP_DOMAIN);
    }
    for (parent, field) in &layout.parents {
        let Some(id) = world.table(*parent).keys().next() else { return };
        record[field] = json!(id);
    }
    records::stamp_creation(world.started_at, &mut record);
    world.insert(layout.table, record);
    rules::renumber(world, layout.table);
}

/// Gives modelled records a value for each further field that all of their creates take.
fn widen(world: &mut World, table: Table, item: Given, creates: &[Given]) {
    let mut filler = as_sent(creates.first().and_then(|create| create.body), item.reply);
    if let Some(fields) = filler.as_object_mut() {
        for taken in creates.iter().filter_map(|create| create.body).map(Schema::properties) {
            fields.retain(|name, _| taken.contains_key(name.as_str()));
        }
        // A made-up id would name no profile.
        fields.retain(|name, _| wlans::PROFILES.iter().all(|(field, _)| field != name));
    }
    let started_at = world.started_at;
    let mut all: Vec<_> = world.table_mut(table).values_mut().collect();
    all.iter_mut().for_each(|record| records::stamp_creation(started_at, record));
    fill(all, &filler, item.built_in_reply);
}

/// Leaves alone the fields that the simulator models, apart from filling the objects in them.
fn fill(mut objects: Vec<&mut Value>, filler: &Value, modelled: Option<Schema>) {
    let modelled = modelled.map(Schema::properties).unwrap_or_default();
    for (name, value) in filler.as_object().into_iter().flatten() {
        if let Some(inner) = modelled.get(name.as_str()) {
            let members = objects.iter_mut().filter_map(|object| object.get_mut(name));
            fill(members.filter(|member| member.is_object()).collect(), value, Some(*inner));
        } else {
            for object in objects.iter_mut().filter(|object| object.get(name).is_none()) {
                object[name] = value.clone();
            }
        }
    }
}

/// A made-up reply, with the fields that an update takes as that would write them.
fn overlaid(shown: Option<Schema>, taken: Option<Schema>) -> Value {
    let mut value = shown.map(|shown| sample(shown, "")).filter(Value::is_object).unwrap_or(json!({}));
    for (name, member) in as_sent(taken, shown).as_object().into_iter().flatten() {
        value[name] = member.clone();
    }
    value
}

/// A made-up body, cut down to what a GET shows and the secrets that it hides.
fn as_sent(taken: Option<Schema>, shown: Option<Schema>) -> Value {
    let mut body = taken.map(|taken| sample(taken, "")).filter(Value::is_object).unwrap_or(json!({}));
    if let Some(shown) = shown {
        keep_shown_and_secret(&mut body, shown);
    }
    Some(what_is_set(&body)).filter(Value::is_object).unwrap_or(json!({}))
}

fn keep_shown_and_secret(value: &mut Value, shown: Schema) {
    match (value, shown.items()) {
        (Value::Array(items), Some(shown)) => items.iter_mut().for_each(|item| keep_shown_and_secret(item, shown)),
        (Value::Object(object), _) if shown.is_detailed() => {
            let fields = shown.properties();
            object.retain(|name, member| match fields.get(name.as_str()) {
                Some(shown) => {
                    keep_shown_and_secret(member, *shown);
                    true
                }
                None => member.as_str().is_some_and(|text| text.starts_with(SECRET_PREFIX)),
            });
        }
        _ => {}
    }
}
