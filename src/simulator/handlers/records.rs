//! List, create, patch, replace and delete, for any table. `rules` has what differs between tables.

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::query::Selection;
use super::{Call, Outcome, items, pages, rules, text};
use crate::simulator::reply::Refusal;
use crate::simulator::world::{Rows, Table, World, format_mac, merge, parse_mac};

/// The fields that no PUT resets.
const IDENTITY: [&str; 4] = ["id", "zoneId", "domainId", "version"];
const ADMIN_ID: &str = "3c9e51f4-7a26-4d80-b1c5-0e8f62d4a7b9";

/// The position of the record that the path names, which must be inside the parents that it names.
pub fn find(world: &World, call: &Call, table: Table) -> Result<usize, Refusal> {
    let parents = parents(world, call, table)?;
    find_inside(world, table, &call.ids[..parents.len()], call.ids[parents.len()]).ok_or(Refusal::NoSuchObject)
}

/// `parents` holds the ids of as many of its parents as are known, outermost first.
fn find_inside(world: &World, table: Table, parents: &[&str], id: &str) -> Option<usize> {
    let records = world.table(table);
    let (row, id, record) = records.get_full(id).or_else(|| records.get_full(&format_mac(parse_mac(id)?)))?;
    let is_inside = world.layout(table).parents.iter().zip(parents).all(|((_, field), id)| record[field] == *id);
    let is_hidden = table == Table::Zones && !world.may_see_zone(id);
    (is_inside && !is_hidden).then_some(row)
}

/// Each field that ties a record of this table to a parent, with its value from the path.
fn parents<'a>(world: &'a World, call: &'a Call, table: Table) -> Result<Vec<(&'a str, &'a str)>, Refusal> {
    let parents = &world.layout(table).parents;
    if let Some((parent, _)) = parents.last() {
        find(world, call, *parent)?;
    }
    Ok(parents.iter().map(|(_, field)| field.as_str()).zip(call.ids.iter().copied()).collect())
}

pub fn list(world: &World, call: &Call, table: Table) -> Outcome {
    let mut selection = Selection::new(world, Rows::Of(table));
    for (field, id) in parents(world, call, table)? {
        selection.keep(field, &[id]);
    }
    if table == Table::RadiusServers && call.parameter("forAccounting").is_some() {
        selection.keep("serviceType", &[rules::radius_service(call)]);
    }
    pages::by_index(world, call, Rows::Of(table), &selection.kept)
}

pub fn create(world: &mut World, call: &Call, table: Table, particulars: Value) -> Outcome {
    let id = add(world, call, table, particulars)?;
    call.written(world.record(table, &id))
}

/// Stores a new record inside the parents that the path names, and gives its id.
pub fn add(world: &mut World, call: &Call, table: Table, particulars: Value) -> Result<String, Refusal> {
    let mut record = rules::defaults(world, table);
    merge(&mut record, &without_nulls(particulars));
    record["id"] = rules::chosen_id(world, table, &record)?;
    for (field, id) in parents(world, call, table)? {
        record[field] = json!(id);
    }
    if table == Table::RadiusServers {
        record["serviceType"] = json!(rules::radius_service(call));
    }
    check(world, table, &Value::Null, &mut record)?;
    stamp_creation(world.now(), &mut record);
    let id = world.insert(table, record);
    rules::created(world, table, &id);
    Ok(id)
}

pub fn patch(world: &mut World, call: &Call, table: Table) -> Outcome {
    let row = find(world, call, table)?;
    let mut record = world.table(table)[row].clone();
    merge(&mut record, &call.body);
    store(world, table, row, record)?;
    call.written(&world.table(table)[row])
}

pub fn replace(world: &mut World, call: &Call, table: Table) -> Outcome {
    let row = find(world, call, table)?;
    rules::may_replace(table, &call.body)?;
    let record = replaced(&world.table(table)[row], rules::defaults(world, table), call, &IDENTITY);
    store(world, table, row, record)?;
    call.written(&world.table(table)[row])
}

/// What a PUT leaves: each field that it could have carried and did not is back at its default, except those `kept`.
pub fn replaced(old: &Value, mut defaults: Value, call: &Call, kept: &[&str]) -> Value {
    let fields = call.takes.fields();
    let is_reset =
        |name: &str| !kept.contains(&name) && (fields.is_empty() || fields.iter().any(|field| field.0 == name));
    for (name, value) in old.as_object().into_iter().flatten().filter(|(name, _)| !is_reset(name)) {
        defaults[name] = value.clone();
    }
    merge(&mut defaults, &without_nulls(call.body.clone()));
    defaults
}

/// Puts a changed record in its row. No change moves it to another id or parent.
pub fn store(world: &mut World, table: Table, row: usize, mut record: Value) -> Result<(), Refusal> {
    let old = &world.table(table)[row];
    let layout = world.layout(table);
    for field in layout.parents.iter().map(|(_, field)| field.as_str()).chain(["id", layout.key.as_str()]) {
        record[field] = old[field].clone();
    }
    check(world, table, old, &mut record)?;
    stamp_creation(old["createDateTime"].as_i64().unwrap_or(world.started_at), &mut record);
    record["modifiedDateTime"] = json!(world.now());
    rules::changed(world, table, &record);
    world.table_mut(table)[row] = record;
    Ok(())
}

pub fn stamp_creation(at: i64, record: &mut Value) {
    let stamps = json!({
        "createDateTime": at, "creatorId": ADMIN_ID, "creatorUsername": "admin",
        "modifiedDateTime": at, "modifierId": ADMIN_ID, "modifierUsername": "admin",
    });
    merge(record, &stamps);
}

/// The path's last id names a record in any of `tables`.
pub fn delete(world: &mut World, call: &Call, tables: &[Table]) -> Outcome {
    let (id, parents) = call.ids.split_last().ok_or(Refusal::NoSuchUrl)?;
    if let [table] = tables
        && parents.len() == world.layout(*table).parents.len()
    {
        find(world, call, *table)?;
    }
    let removed = remove(world, tables, parents, &[*id])?;
    call.written(&removed[0])
}

/// All or nothing.
pub fn delete_many(world: &mut World, call: &Call, tables: &[Table]) -> Outcome {
    let list = [&call.body["idList"], &call.body["list"], &call.body].into_iter().find(|list| list.is_array());
    let list = list.ok_or_else(|| Refusal::BadBody("The request body has no list of ids".to_owned()))?;
    let ids: Vec<_> = items(list).iter().map(|entry| text(entry.get("id").unwrap_or(entry))).collect();
    remove(world, tables, &call.ids, &ids)?;
    call.done()
}

fn remove(world: &mut World, tables: &[Table], parents: &[&str], ids: &[&str]) -> Result<Vec<Value>, Refusal> {
    let mut deleted = IndexMap::new();
    for id in ids {
        let found = tables.iter().find_map(|&table| Some((table, find_inside(world, table, parents, id)?)));
        let (table, row) = found.ok_or(Refusal::NoSuchObject)?;
        let record = &world.table(table)[row];
        rules::may_delete(world, table, record)?;
        deleted.insert(*id, (table, record.clone()));
    }
    for (table, record) in deleted.values() {
        world.table_mut(*table).shift_remove(text(&record["id"]));
        remove_children(world, *table, record);
        rules::deleted(world, *table, record);
    }
    Ok(deleted.into_values().map(|(_, record)| record).collect())
}

fn remove_children(world: &mut World, table: Table, record: &Value) {
    let ties = world.layouts().iter().filter_map(|layout| {
        let (_, field) = layout.parents.iter().find(|(parent, _)| *parent == table)?;
        Some((layout.table, field.clone()))
    });
    for (children, field) in ties.collect::<Vec<_>>() {
        world.table_mut(children).retain(|_, child| child[&field] != record["id"]);
    }
    let inside = world.path_of(table, record) + "/";
    world.table_mut(Table::Settings).retain(|path, _| !path.starts_with(&inside));
}

/// The ids in a list, provided that all of them exist.
pub fn listed<'a>(world: &World, table: Table, list: &'a Value) -> Result<Vec<&'a str>, Refusal> {
    let known = |id: &'a Value| Some(text(id)).filter(|id| world.table(table).contains_key(*id));
    items(list).iter().map(|id| known(id).ok_or(Refusal::NoSuchObject)).collect()
}

fn without_nulls(mut body: Value) -> Value {
    if let Some(object) = body.as_object_mut() {
        object.retain(|_, value| !value.is_null());
    }
    body
}

/// `old` is null for a new record.
fn check(world: &World, table: Table, old: &Value, record: &mut Value) -> Result<(), Refusal> {
    rules::check(world, table, old, record)?;
    let (field, within) = rules::unique(world, table);
    let is_namesake = |other: &Value| other[field] == record[field] && other[within] == record[within];
    if !record[field].is_null() && !is_namesake(old) && world.table(table).values().any(is_namesake) {
        return Err(Refusal::rule(format!("The {field} {} is already in use", record[field])));
    }
    Ok(())
}
