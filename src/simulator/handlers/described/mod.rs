//! The operations that only a given document describes. `outline` works out a role for each from the document's paths
//! and schemas, and this plays it. A change that has no role is refused, so that nothing passes for done.

mod exceptions;
mod holder;
mod outline;
mod seed;

use std::collections::HashMap;

use serde_json::{Value, json};

use self::holder::Holder;
use super::{Call, Handler, Outcome, pages, query, records, text};
use crate::simulator::api::Given;
use crate::simulator::cache::Cache;
use crate::simulator::reply::Refusal;
use crate::simulator::world::{Rows, Table, World, merge};

/// The names that lead from an object to a part of it. Empty for the whole.
type Members = Vec<String>;

enum Role {
    Handled(Handler),
    /// The records of these tables, with a setting as the page's `extra`.
    List(Vec<Table>, Option<Holder>),
    /// With the fields that the path implies.
    Create(Table, Value),
    Copy(Table),
    Delete(Vec<Table>),
    DeleteMany(Vec<Table>),
    Get(Holder, Members),
    Patch(Holder, Members),
    Replace(Holder, Members),
    /// Gives each of these parts one value, whatever the body says.
    Assign(Holder, Vec<Members>, Value),
    /// Replaces a setting whose GET has another form than its update.
    Translate(Holder, fn(&Value) -> Value),
    /// Changes an object by a rule of its own, from the body.
    Edit(Holder, fn(&mut Value, &Value) -> Result<(), Refusal>),
    /// A read of something that is not configuration.
    MadeUp,
}

struct Endpoint {
    /// The innermost object that the path goes through, which must exist.
    owner: Option<Holder>,
    role: Role,
}

/// By signature.
pub struct Described(HashMap<String, Endpoint>);

impl Described {
    /// Adds the documents' collections to the world, each with one object.
    pub fn new(operations: &[Given], world: &mut World) -> Described {
        let document = outline::Document::new(operations);
        document.add_tables(world);
        seed::populate(world, &document);
        Described(document.endpoints(world))
    }

    pub fn has(&self, signature: &str) -> bool {
        self.0.contains_key(signature)
    }

    pub fn run(&self, signature: &str, world: &mut World, call: &Call, cache: &mut Cache) -> Outcome {
        let Endpoint { owner, role } = &self.0[signature];
        if let Some(owner) = owner {
            owner.must_exist(world, call)?;
        }
        if matches!(role, Role::Create(..) | Role::Patch(..) | Role::Replace(..)) && !call.body.is_object() {
            return Err(Refusal::BadBody("The request body must be a JSON object".to_owned()));
        }
        match role {
            Role::Handled(handler) => super::run(*handler, world, call, cache),
            Role::List(tables, extra) => list(world, call, tables, extra.as_ref()),
            Role::Create(table, implied) => {
                let mut particulars = call.body.clone();
                merge(&mut particulars, implied);
                records::create(world, call, *table, particulars)
            }
            Role::Copy(table) => copy(world, call, *table),
            Role::Delete(tables) => records::delete(world, call, tables),
            Role::DeleteMany(tables) => records::delete_many(world, call, tables),
            Role::Get(holder, members) => {
                let object = holder.load(world, call)?;
                let part = members.iter().fold(&object, |part, name| &part[name]);
                if part.is_null() { call.show(&json!({})) } else { call.show(part) }
            }
            Role::Patch(holder, members) => edit(world, call, holder, |object| {
                merge(part_mut(object, members), &call.body);
            }),
            Role::Replace(holder, members) => edit(world, call, holder, |object| {
                let part = part_mut(object, members);
                *part = records::replaced(part, json!({}), call, &["id"]);
            }),
            Role::Assign(holder, parts, value) => edit(world, call, holder, |object| {
                for members in parts {
                    let is_set = !members.iter().fold(&*object, |part, name| &part[name]).is_null();
                    if is_set || !value.is_null() {
                        *part_mut(object, members) = value.clone();
                    }
                }
            }),
            Role::Translate(holder, translate) => edit(world, call, holder, |object| *object = translate(&call.body)),
            Role::Edit(holder, change) => {
                let mut changed = holder.load(world, call)?;
                change(&mut changed, &call.body)?;
                edit(world, call, holder, |object| *object = changed)
            }
            Role::MadeUp => Ok(call.reply.made_up(call.status)),
        }
    }
}

fn list(world: &World, call: &Call, tables: &[Table], extra: Option<&Holder>) -> Outcome {
    let mut selected = Vec::new();
    for &table in tables {
        let mut selection = query::selection(world, call, Rows::Of(table));
        for ((_, field), id) in world.layout(table).parents.iter().zip(&call.ids) {
            selection.keep(field, &[id]);
        }
        for field in ["domainId", "zoneId", "switchGroupId", "type"] {
            if let Some(value) = call.parameter(field) {
                selection.keep(field, &[value]);
            }
        }
        selected.extend(selection.kept.into_iter().map(|row| (table, row)));
    }
    let extra = extra.map(|setting| setting.load(world, call)).transpose()?;
    pages::of_records(world, call, &selected, extra.into())
}

fn copy(world: &mut World, call: &Call, table: Table) -> Outcome {
    let original = world.table(table)[records::find(world, call, table)?].clone();
    let name = call.body["newName"].as_str().map_or(format!("Clone of {}", text(&original["name"])), str::to_owned);
    let mut copy = original.clone();
    copy["name"] = json!(name);
    let id = records::add(world, call, table, copy)?;
    call.written(&json!({"oldId": original["id"], "oldName": original["name"], "newId": id, "newName": name}))
}

fn edit(world: &mut World, call: &Call, holder: &Holder, change: impl FnOnce(&mut Value)) -> Outcome {
    let mut object = holder.load(world, call)?;
    change(&mut object);
    holder.store(world, call, object.clone())?;
    call.written(&object)
}

/// Makes the objects on the way to it where there are none.
fn part_mut<'a>(object: &'a mut Value, members: &[String]) -> &'a mut Value {
    members.iter().fold(object, |part, name| {
        if !part.is_object() {
            *part = json!({});
        }
        &mut part[name]
    })
}
