//! Ids that change: those of objects created again, and those that a plan does not know yet.

use std::collections::HashMap;

use serde_json::Value;

use super::object::{Key, Object};
use super::{ApiCall, Change};

/// An id this long is unique on its controller. WLANs and port profiles have small numbers, which anything may equal.
const UNIQUE_LENGTH: usize = 16;

/// The real ids for which placeholders stood.
#[derive(Debug, Default)]
pub struct NewIds {
    real: HashMap<String, String>,
}

impl NewIds {
    pub fn insert(&mut self, placeholder: impl Into<String>, id: impl Into<String>) {
        self.real.insert(placeholder.into(), id.into());
    }

    pub fn apply(&self, call: &mut ApiCall) {
        let real = |segment| self.real.get(segment).map_or(segment, String::as_str);
        call.path = call.path.split('/').map(real).collect::<Vec<_>>().join("/");
        call.query.iter_mut().for_each(|(_, value)| self.replace(value));
        call.body.iter_mut().for_each(|body| self.replace_within(body));
    }

    pub fn apply_to(&self, change: &mut Change) {
        self.apply(&mut change.call);
        for edit in &mut change.edits {
            edit.object.ids.iter_mut().chain(&mut edit.object.domain).for_each(|id| self.replace(id));
            let search = edit.search.as_mut().map(|search| &mut search.list);
            edit.owner.iter_mut().chain(search).for_each(|read| self.apply(read));
            self.replace_within(&mut edit.before);
            self.replace_within(&mut edit.written);
        }
    }

    fn replace(&self, text: &mut String) {
        if let Some(real) = self.real.get(text) {
            real.clone_into(text);
        }
    }

    fn replace_within(&self, value: &mut Value) {
        each_text(value, "", &mut |_, text| self.replace(text));
    }
}

/// Visits each text with the name of its member, or of the reference whose `id` it is.
pub fn each_text(value: &mut Value, name: &str, visit: &mut impl FnMut(&str, &mut String)) {
    match value {
        Value::String(text) => visit(name, text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_text(item, name, visit)),
        Value::Object(members) => {
            for (inner, member) in members {
                let reference = (inner == "id").then(|| format!("{name}Id"));
                each_text(member, reference.as_deref().unwrap_or(inner), visit);
            }
        }
        _ => {}
    }
}

/// Which objects go by another id than the recorded one.
#[derive(Default)]
pub struct Renames {
    by_path: HashMap<Key, String>,
    unique: HashMap<String, String>,
    /// By zone and old id: the first letters of the collection, which the name of a member that refers to it has.
    short: HashMap<(String, String), Vec<(String, String)>>,
}

impl Renames {
    pub fn insert(&mut self, object: &Object, id: &str) {
        self.by_path.insert(object.key(), id.to_owned());
        if object.id().len() >= UNIQUE_LENGTH {
            self.unique.insert(object.id().to_owned(), id.to_owned());
            return;
        }
        let collection = object.location.pattern.rsplit('/').nth(1).unwrap_or_default();
        let stem = collection.to_lowercase().chars().take(3).collect();
        let zone = object.zone(&Value::Null).unwrap_or_default().to_owned();
        self.short.entry((zone, object.id().to_owned())).or_default().push((stem, id.to_owned()));
    }

    pub fn object(&self, object: &Object) -> Object {
        let mut renamed = object.clone();
        if !self.by_path.is_empty() {
            for (id, named) in renamed.ids.iter_mut().zip(object.named()) {
                self.by_path.get(&named).inspect(|new| id.clone_from(new));
            }
        }
        renamed
    }

    /// The state of `object`, whose own ids are not yet renamed.
    pub fn state(&self, object: &Object, state: &Value) -> Value {
        let mut renamed = state.clone();
        if self.by_path.is_empty() {
            return renamed;
        }
        let zone = object.zone(state).unwrap_or_default();
        each_text(&mut renamed, "", &mut |name, text| {
            if let Some(new) = self.unique.get(text).or_else(|| self.short_id(zone, name, text)) {
                text.clone_from(new);
            }
        });
        if object.is_member() && object.is_row(state) {
            let own = self.object(object);
            if own.id() != object.id() {
                renamed[&object.location.id_key] = own.id().into();
            }
        }
        renamed
    }

    /// What stands for each of these objects that the state of `object` refers to.
    pub fn referred_to(&self, object: &Object, state: &Value) -> Vec<&String> {
        let zone = object.zone(state).unwrap_or_default();
        let mut referred = Vec::new();
        each_text(&mut state.clone(), "", &mut |name, text| {
            referred.extend(self.unique.get(text).or_else(|| self.short_id(zone, name, text)));
        });
        referred
    }

    fn short_id(&self, zone: &str, name: &str, id: &str) -> Option<&String> {
        let name = (name.ends_with("Id") || name.ends_with("Ids")).then(|| name.to_lowercase())?;
        let renamed = [zone, ""].into_iter().filter_map(|zone| self.short.get(&(zone.to_owned(), id.to_owned())));
        renamed.flatten().find(|(stem, _)| name.contains(stem)).map(|(_, new)| new)
    }
}
