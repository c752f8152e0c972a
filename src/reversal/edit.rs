//! What one change does to one object.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::object::{Object, is_in_same_scope, search_key, total};
use super::values::{
    Path, at, has, holds, is_off, is_reference_name, is_starred, is_unset, items, leaves, merge, names, patched, same,
};
use super::{Answer, ApiCall, Field, Known};
use crate::catalog::resources::{is_secret, is_setting};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verb {
    Create,
    Patch,
    Replace,
    Delete,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edit {
    pub object: Object,
    pub verb: Verb,
    pub name: String,
    pub owner: Option<ApiCall>,
    /// For a WLAN's membership of a group, the group's name. `name` is then the WLAN's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// Of a patch, only the members that it concerns. So too `after`.
    pub before: Value,
    /// `before` is what an earlier step of the same undo should leave, without the controller's defaults.
    pub is_before_predicted: bool,
    /// `null` unsets a field.
    pub written: Value,
    /// `null` for each field that goes back to a default, which reading back cannot judge.
    pub reset: Value,
    /// The fields that the controller chooses, such as the group of an AP that changes zones.
    pub derived: Vec<Path>,
    /// The written fields that a read may not give.
    pub hidden: Vec<Path>,
    pub after: Option<Value>,
    /// The fields that did not hold.
    pub differing: Vec<Path>,
    /// Undo leaves it alone.
    pub is_final: bool,
    /// It follows from another edit, as leaving its groups does from a WLAN's deletion.
    pub is_incidental: bool,
    pub search: Option<Search>,
}

/// How to find a created object whose id did not come back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Search {
    pub list: ApiCall,
    /// The ids of those that had its name before, if that is known.
    pub namesakes: Option<Vec<String>>,
    /// What reading back took it for. Undo judges again, since it knows the whole run.
    pub found: Option<String>,
}

/// What reading one object back showed.
#[derive(Clone, Copy, Default)]
pub struct Finding {
    pub differs: bool,
    pub is_verified: bool,
    pub was_made: Option<bool>,
}

impl Edit {
    pub fn new(object: Object, verb: Verb, before: Value, written: Value) -> Edit {
        let state = if verb == Verb::Create { &written } else { &before };
        Edit {
            name: super::name_of(state).unwrap_or_else(|| object.description()),
            owner: object.owner(state),
            group: None,
            object,
            verb,
            before,
            is_before_predicted: false,
            written,
            reset: json!({}),
            derived: Vec::new(),
            hidden: Vec::new(),
            after: None,
            differing: Vec::new(),
            is_final: false,
            is_incidental: false,
            search: None,
        }
    }

    /// The object as this edit would leave it. `None` if it is deleted.
    pub fn applied_to(&self, mut state: Value) -> Option<Value> {
        if self.verb == Verb::Delete {
            return None;
        }
        merge(&mut state, &self.reset);
        merge(&mut state, &self.written);
        if self.verb == Verb::Create && self.object.has_id() {
            state[&self.object.location.id_key] = self.object.id().into();
        }
        Some(state)
    }

    /// What the request asks for this field.
    pub fn intended(&self, field: &[String]) -> Option<&Value> {
        patched(&self.written, field).or_else(|| patched(&self.reset, field))
    }

    /// As much of an object as this edit concerns.
    pub fn trimmed(&self, state: &Value) -> Value {
        if self.verb != Verb::Patch {
            return state.clone();
        }
        let members =
            names(&[&self.written, &self.reset]).into_iter().chain(self.derived.iter().map(|field| &field[0]));
        let members = members.filter_map(|name| Some((name.clone(), state.get(name)?.clone())));
        Value::Object(members.collect())
    }

    /// The settings that the request carries, resets or deletes.
    pub fn carried(&self) -> Vec<Path> {
        let mut fields = leaves(&[&self.written, &self.reset, &self.before]);
        fields.retain(|field| {
            let is_deleted = self.verb == Verb::Delete && !is_unset(at(&self.before, field));
            is_setting(field) && (is_deleted || self.intended(field).is_some_and(|value| !value.is_object()))
        });
        fields
    }

    fn is_hidden(&self, field: &Path) -> bool {
        self.hidden.contains(field) || is_starred(at(&self.before, field))
    }

    /// A membership reads as a field of its group, since the WLAN is neither created nor deleted.
    pub fn diff(&self) -> Vec<Field> {
        if self.group.is_none() {
            return self.own_diff();
        }
        let member = format!("member {}", self.name);
        let was_member = self.verb != Verb::Create;
        let is_member = self.verb != Verb::Delete;
        let membership = Field {
            field: member.clone(),
            from: Some(was_member.into()),
            to: Some(is_member.into()),
            got: None,
            changed: was_member != is_member,
        };
        let overrides = self.own_diff().into_iter().filter(|field| field.field != "name");
        let overrides = overrides.map(|field| Field { field: format!("{member}.{}", field.field), ..field });
        std::iter::once(membership).chain(overrides).collect()
    }

    fn own_diff(&self) -> Vec<Field> {
        let row = |field: Path| {
            let read = self.after.as_ref().map(|after| at(after, &field));
            let got = read.filter(|_| self.differing.contains(&field));
            // Only reading back tells what a field that is reset becomes.
            let to = self.intended(&field).map(|to| read.filter(|_| to.is_null() && got.is_none()).unwrap_or(to));
            let from = (self.verb != Verb::Create && !self.is_hidden(&field)).then(|| at(&self.before, &field));
            let changed = from.zip(to).is_none_or(|(from, to)| !same(from, to));
            Field { field: field.join("."), from: from.cloned(), to: to.cloned(), got: got.cloned(), changed }
        };
        self.carried().into_iter().map(row).collect()
    }

    pub fn read_back(&self) -> Option<ApiCall> {
        if self.object.has_id() { Some(self.object.read()) } else { Some(self.search.as_ref()?.list.clone()) }
    }

    pub fn verify(&mut self, known: &Known) -> Finding {
        if !self.object.has_id() {
            return self.look_for(known);
        }
        let settled =
            |is_as_asked: bool| Finding { differs: !is_as_asked, is_verified: true, was_made: Some(is_as_asked) };
        match (known.state(&self.object), self.verb) {
            (Some(Answer::Absent), Verb::Delete) => settled(true),
            (Some(Answer::Found(_)), Verb::Delete) | (Some(Answer::Absent), Verb::Create) => settled(false),
            (Some(Answer::Found(state)), Verb::Create) => {
                Finding { differs: self.compare(&state).differs, ..settled(true) }
            }
            (Some(Answer::Found(state)), _) => self.compare(&state),
            _ => Finding::default(),
        }
    }

    fn compare(&mut self, state: &Value) -> Finding {
        let mut differing = Vec::new();
        let mut took_effect = false;
        let mut stayed = false;
        let mut strayed = false;
        let mut has_unread = false;
        for field in self.carried() {
            let Some(sent) = self.intended(&field) else { continue };
            let before = at(&self.before, &field);
            let got = at(state, &field);
            let is_withheld = is_secret(&field) && is_unset(before) && is_unset(got) && !is_unset(sent);
            if is_withheld || is_starred(got) || (!has(state, &field) && self.hidden.contains(&field)) {
                has_unread = true;
            } else if sent.is_null() {
                let is_kept = same(before, got);
                took_effect |= !is_kept;
                if is_kept && !is_off(got) && patched(&self.reset, &field).is_none() {
                    stayed = true;
                    differing.push(field);
                }
            } else if holds(&field, sent, got) || (is_off(sent) && !has(state, &field)) {
                took_effect |= !same(before, got) || self.is_hidden(&field);
            } else if !is_reference_name(&field, &self.written) && !self.derived.contains(&field) {
                stayed |= same(before, got);
                strayed |= !same(before, got);
                differing.push(field);
            }
        }
        let differs = !differing.is_empty();
        let is_verified = differs || took_effect || !has_unread;
        let was_made = match differs {
            false => is_verified.then_some(true),
            true => (stayed && !strayed && !took_effect).then_some(false),
        };
        self.after = Some(self.trimmed(state));
        self.differing = differing;
        Finding { differs, is_verified, was_made }
    }

    /// Whether a row of the list could be what this creation made. One with no name must agree in all.
    pub fn could_have_made(&self, row: &Value) -> bool {
        let agrees = |field: &Path| !has(row, field) || holds(field, at(&self.written, field), at(row, field));
        search_key(row) == search_key(&self.written)
            && is_in_same_scope(row, &self.written)
            && (super::name_of(row).is_some() || leaves(&[&self.written]).iter().all(agrees))
    }

    /// The ids of the rows that could be what this creation made. `None` if the page does not hold the whole list.
    pub fn candidates(&self, list: &Answer) -> Option<Vec<String>> {
        let page = list.found()?;
        let rows = page["list"].as_array().filter(|rows| rows.len() >= total(page))?;
        Some(rows.iter().filter(|row| self.could_have_made(row)).filter_map(|row| self.object.id_in(row)).collect())
    }

    fn look_for(&mut self, known: &Known) -> Finding {
        let list = self.search.as_ref().and_then(|search| known.answer(&search.list));
        let candidates = list.and_then(|list| self.candidates(list));
        let (Some(search), Some(mut ids)) = (&mut self.search, candidates) else { return Finding::default() };
        ids.retain(|id| search.namesakes.as_ref().is_none_or(|namesakes| !namesakes.contains(id)));
        let was_made = match (&ids[..], &search.namesakes) {
            ([], _) => Some(false),
            ([only], Some(_)) => {
                search.found = Some(only.clone());
                Some(true)
            }
            _ => None,
        };
        Finding { was_made, ..Finding::default() }
    }

    /// The secrets that were written over something that might have been one, and that reading back does not give.
    pub fn withheld_secrets(&self) -> Vec<Path> {
        let Some(after) = self.after.as_ref().filter(|_| self.verb != Verb::Create) else { return Vec::new() };
        let mut fields = leaves(&[&self.written]);
        fields.retain(|field| {
            let had_parent = field.len() == 1 || !is_unset(at(&self.before, &field[..field.len() - 1]));
            let is_withheld = is_unset(at(&self.before, field)) && is_unset(at(after, field));
            is_secret(field) && !is_unset(at(&self.written, field)) && had_parent && is_withheld
        });
        fields
    }

    /// One creation for each row of its reply.
    pub fn for_each_row(&self, rows: &Value) -> Vec<Edit> {
        let made = |row: &Value| {
            let object = self.object.with_id(&self.object.id_in(row)?);
            Some(Edit::new(object, Verb::Create, Value::Null, row.clone()))
        };
        items(rows).iter().filter_map(made).collect()
    }
}
