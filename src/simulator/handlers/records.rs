//! List, create, patch, replace and delete, for any table. `rules` has what differs between tables.

use serde_json::{Value, json};

use super::query::Selection;
use super::{Call, Outcome, items, pages, rules, text};
use crate::simulator::reply::Refusal;
use crate::simulator::world::{Rows, Table, World, format_mac, merge, parse_mac};

/// The fields that no PUT resets.
const IDENTITY: [&str; 5] = ["id", "zoneId", "domainId", "type", "version"];

/// The position of the record that the path names, which must be inside the parents that it names.
pub fn find(world: &World, call: &Call, table: Table) -> Result<usize, Refusal> {
    let id = call.ids[table.parents().len()];
    let mac = parse_mac(id).map(format_mac);
    let (row, id, record) = world.table(table).get_full(mac.as_deref().unwrap_or(id)).ok_or(Refusal::NoSuchObject)?;
    let is_inside = parents(world, call, table)?.all(|(field, id)| record[field] == id);
    let is_hidden = table == Table::Zones && !world.may_see_zone(id);
    if is_inside && !is_hidden { Ok(row) } else { Err(Refusal::NoSuchObject) }
}

/// Each field that places a record of this table, with its value from the path.
fn parents<'a>(
    world: &World,
    call: &'a Call,
    table: Table,
) -> Result<impl Iterator<Item = (&'static str, &'a str)> + use<'a>, Refusal> {
    if let Some((parent, _)) = table.parents().last() {
        find(world, call, *parent)?;
    }
    let ids: &[&str] = &call.ids;
    Ok(table.parents().iter().map(|(_, field)| *field).zip(ids.iter().copied()))
}

pub fn list(world: &World, call: &Call, table: Table) -> Outcome {
    let mut selection = Selection::new(world, Rows::Of(table));
    for (field, id) in parents(world, call, table)? {
        selection.keep(field, &[id]);
    }
    pages::by_index(world, call, Rows::Of(table), &selection.kept)
}

pub fn create(world: &mut World, call: &Call, table: Table, particulars: Value) -> Outcome {
    let mut record = rules::defaults(table);
    merge(&mut record, &without_nulls(particulars));
    record["id"] = Value::Null;
    for (field, id) in parents(world, call, table)? {
        record[field] = json!(id);
    }
    check(world, table, &mut record)?;
    let id = world.insert(table, record);
    rules::created(world, table, &id);
    call.answer(&json!({"id": id}))
}

pub fn patch(world: &mut World, call: &Call, table: Table) -> Outcome {
    let row = find(world, call, table)?;
    let mut record = world.table(table)[row].clone();
    merge(&mut record, &call.body);
    store(world, call, table, row, record)
}

pub fn replace(world: &mut World, call: &Call, table: Table) -> Outcome {
    let row = find(world, call, table)?;
    if call.body["name"].is_null() {
        return Err(Refusal::Internal(None));
    }
    let old = &world.table(table)[row];
    let mut record = rules::defaults(table);
    merge(&mut record, &IDENTITY.iter().filter_map(|field| Some((*field, old.get(field)?.clone()))).collect());
    merge(&mut record, &without_nulls(call.body.clone()));
    if table == Table::Zones && call.body["apMgmtVlan"].is_null() {
        return Err(Refusal::rule("apMgmtVlan cannot be empty"));
    }
    store(world, call, table, row, record)
}

pub fn delete(world: &mut World, call: &Call, table: Table) -> Outcome {
    let record = world.table(table)[find(world, call, table)?].clone();
    rules::may_delete(world, table, &record)?;
    world.table_mut(table).shift_remove(text(&record["id"]));
    rules::deleted(world, table, &record);
    call.done()
}

pub fn delete_many(world: &mut World, call: &Call, table: Table) -> Outcome {
    let ids = listed(world, table, &call.body["idList"])?;
    world.table_mut(table).retain(|id, _| !ids.contains(&id.as_str()));
    call.done()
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

fn store(world: &mut World, call: &Call, table: Table, row: usize, mut record: Value) -> Outcome {
    check(world, table, &mut record)?;
    world.table_mut(table)[row] = record;
    call.done()
}

fn check(world: &World, table: Table, record: &mut Value) -> Result<(), Refusal> {
    let (field, within) = table.unique();
    let clashes =
        |other: &Value| other[field] == record[field] && other[within] == record[within] && other["id"] != record["id"];
    if world.table(table).values().any(clashes) {
        return Err(Refusal::rule(format!("The {field} {} is already in use", record[field])));
    }
    rules::check(world, table, record)
}
