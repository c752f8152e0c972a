//! A snapshot of all that administrators can set, for comparing one moment with another.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::{Map, Value, json};

use super::distortions::drop_field;
use super::handlers::{items, text};
use super::world::{Table, World, format_mac};

/// The controller's record of who wrote an object and when, which no change can put back.
#[rustfmt::skip]
const STAMPS: [&str; 10] = [
    "createDateTime", "modifiedDateTime", "creationDateTime", "createdOn", "createdTime", "updatedTime",
    "creatorId", "modifierId", "creatorUsername", "modifierUsername",
];

/// The fields that tell an object from the others in its collection.
const LABELS: [&str; 6] = ["switchId", "vlanId", "port", "name", "userName", "mac"];

/// Every object and setting by its path, with the secrets that no GET shows.
///
/// It holds no times, and nothing that is unset: null, an empty list and an object with nothing set are left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Configuration(pub BTreeMap<String, Value>);

impl Configuration {
    pub(super) fn of(world: &World) -> Configuration {
        let mut objects = BTreeMap::new();
        for table in world.layouts().iter().map(|layout| layout.table).filter(|table| table.is_configuration()) {
            for record in world.table(table).values() {
                let path = world.path_of(table, record);
                let mut fields = what_is_set(record);
                if table == Table::WlanGroups {
                    for member in items(&record["members"]) {
                        let mut fields = member.clone();
                        fields["wlanId"] = fields["id"].take();
                        objects.insert(format!("{path}/members/{}", text(&member["id"])), what_is_set(&fields));
                    }
                    drop_field(&mut fields, "members");
                }
                objects.insert(path, fields);
            }
        }
        for ap in world.live_aps() {
            let mut fields = ap.configuration(world);
            fields["strayApGroupId"] = json!(ap.stray_group.as_deref());
            objects.insert(format!("/aps/{}", format_mac(ap.mac)), what_is_set(&fields));
        }
        for (mac, rogue) in world.table(Table::Rogues) {
            objects.insert(format!("/rogue/{mac}"), json!({"classification": rogue["classification"]}));
        }
        for (path, setting) in world.table(Table::Settings) {
            objects.insert(path.clone(), what_is_set(&setting["value"]));
        }
        Configuration(objects)
    }

    /// The same with `<name>` instead of each id, so that a re-created object equals the one that it replaces.
    /// A reference to an object that is gone keeps its id, and so shows as a difference.
    pub fn by_name(&self) -> Configuration {
        let label = |fields: &Value| {
            let parts = LABELS.iter().filter_map(|field| fields.get(field));
            let parts: Vec<_> = parts.map(|part| part.as_str().map_or(part.to_string(), str::to_owned)).collect();
            format!("<{}>", parts.join(" "))
        };
        let identified = self.0.iter().filter_map(|(path, fields)| {
            let id = fields["id"].as_str().filter(|id| path.ends_with(id) && fields["service"] != *id)?;
            Some((id, label(fields)))
        });
        let names: HashMap<&str, String> = identified.collect();

        let mut namesakes: BTreeMap<String, Vec<Value>> = BTreeMap::new();
        for (path, fields) in &self.0 {
            let segments: Vec<_> = path.split('/').map(|id| names.get(id).map_or(id, String::as_str)).collect();
            namesakes.entry(segments.join("/")).or_default().push(with_names(fields, false, &names));
        }
        let mut objects = BTreeMap::new();
        for (path, mut all) in namesakes {
            all.sort_by_cached_key(Value::to_string);
            for (number, fields) in all.into_iter().enumerate() {
                objects.insert(if number == 0 { path.clone() } else { format!("{path} #{}", number + 1) }, fields);
            }
        }
        Configuration(objects)
    }

    /// A line for each object that only one of the two has, and for each field that differs.
    pub fn differences(&self, later: &Configuration) -> Vec<String> {
        let mut lines = Vec::new();
        for path in self.0.keys().chain(later.0.keys()).collect::<BTreeSet<_>>() {
            match (self.0.get(path), later.0.get(path)) {
                (Some(before), Some(after)) => compare(path, "", before, after, &mut lines),
                (Some(_), None) => lines.push(format!("{path}: removed")),
                (None, _) => lines.push(format!("{path}: added")),
            }
        }
        lines
    }
}

/// `value` without stamps and what is unset, and with its members in order. Null if nothing is left.
pub(super) fn what_is_set(value: &Value) -> Value {
    match value {
        Value::Array(items) if items.is_empty() => Value::Null,
        Value::Array(items) => items.iter().map(what_is_set).collect(),
        Value::Object(object) => {
            let members = object.iter().filter(|(name, _)| !STAMPS.contains(&name.as_str()));
            let members = members.map(|(name, member)| (name.clone(), what_is_set(member)));
            let mut members: Map<_, _> = members.filter(|(_, member)| !member.is_null()).collect();
            members.sort_keys();
            if members.is_empty() { Value::Null } else { members.into() }
        }
        _ => value.clone(),
    }
}

/// A WLAN's id is a small number, so only the fields that are named as ids can be taken for one.
fn with_names(value: &Value, is_id: bool, names: &HashMap<&str, String>) -> Value {
    match value {
        Value::String(id) if is_id => names.get(id.as_str()).unwrap_or(id).as_str().into(),
        Value::Array(items) => items.iter().map(|item| with_names(item, is_id, names)).collect(),
        Value::Object(object) => {
            let is_id = |name: &str| name == "id" || name.ends_with("Id") || name.ends_with("Ids");
            object.iter().map(|(name, member)| (name, with_names(member, is_id(name), names))).collect()
        }
        _ => value.clone(),
    }
}

fn compare(path: &str, field: &str, before: &Value, after: &Value, lines: &mut Vec<String>) {
    if before == after {
        return;
    }
    let (Value::Object(old), Value::Object(new)) = (before, after) else {
        return lines.push(format!("{path} {field}: {before} -> {after}"));
    };
    for name in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        let inner = if field.is_empty() { name.clone() } else { format!("{field}.{name}") };
        compare(path, &inner, &before[name], &after[name], lines);
    }
}
