//! A change as a value: its request, the objects that it touches, and all that is known of them before and after.

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::edit::{Edit, Finding, Verb};
use super::values::{Path, alike, at, is_reference_name};
use super::{Answer, ApiCall, Field, Known};
use crate::catalog::resources::listed;

const MOST_NAMED: usize = 3;

const NO_ID: &str = "The controller did not give the id of what it created.";

/// It holds secrets, and must be sealed when it is stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub call: ApiCall,
    pub(super) edits: Vec<Edit>,
    /// What an action is done to.
    pub(super) device: Option<Subject>,
    pub(super) irreversible: Option<String>,
    /// The member of the reply that lists what was created.
    pub(super) created_rows: Option<String>,
    /// The controller answered with success.
    pub(super) is_accepted: bool,
    pub(super) was_made: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Applied,
    Differs,
    Unverified,
}

impl Effect {
    pub fn name(self) -> &'static str {
        match self {
            Effect::Applied => "applied",
            Effect::Differs => "differs",
            Effect::Unverified => "unverified",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    /// Empty for an action on the owner itself.
    pub name: String,
    /// The read of the zone, switch or AP whose name goes before it.
    pub owner: Option<ApiCall>,
}

/// A field that no longer holds what was expected. With an empty `field`, it is the object as a whole.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conflict {
    pub object: String,
    pub path: String,
    pub field: String,
    pub expected: Value,
    pub found: Value,
}

impl Conflict {
    pub(super) fn new(edit: &Edit, field: &[String], expected: impl Into<Value>, found: impl Into<Value>) -> Conflict {
        Conflict {
            object: edit.name.clone(),
            path: edit.object.path(),
            field: field.join("."),
            expected: expected.into(),
            found: found.into(),
        }
    }

    /// For an object that is not there to be compared.
    pub(super) fn missing(edit: &Edit, state: Option<&Answer>) -> Conflict {
        Conflict::new(edit, &[], "present", if state == Some(&Answer::Absent) { "deleted" } else { "unreadable" })
    }
}

impl Change {
    fn main_edits(&self) -> impl Iterator<Item = &Edit> {
        self.edits.iter().filter(|edit| !edit.is_incidental)
    }

    fn checked_edits(&self) -> impl Iterator<Item = &Edit> {
        self.main_edits().filter(|edit| edit.verb != Verb::Create && !edit.is_before_predicted)
    }

    /// Why it cannot be undone, or not all of it.
    pub fn irreversible(&self) -> Option<&str> {
        self.irreversible.as_deref()
    }

    pub fn is_action(&self) -> bool {
        self.edits.is_empty()
    }

    pub fn subject(&self) -> Option<Subject> {
        let Some(first) = self.main_edits().next() else { return self.device.clone() };
        let names: Vec<_> = self.main_edits().map(|edit| edit.group.as_deref().unwrap_or(&edit.name)).collect();
        let mut name = names[..names.len().min(MOST_NAMED)].join(", ");
        if names.len() > MOST_NAMED {
            name += &format!(" and {} more", names.len() - MOST_NAMED);
        }
        let has_one_owner = self.main_edits().all(|edit| edit.owner == first.owner);
        Some(Subject { name, owner: first.owner.clone().filter(|_| has_one_owner) })
    }

    /// Every field that it touches, changed or not. With several objects, each field follows its object's name.
    pub fn diff(&self) -> Vec<Field> {
        let is_bulk = self.main_edits().nth(1).is_some();
        let mut fields = Vec::new();
        for edit in self.main_edits() {
            let named = |field: Field| Field { field: format!("{}.{}", edit.name, field.field), ..field };
            fields.extend(edit.diff().into_iter().map(|field| if is_bulk { named(field) } else { field }));
        }
        fields
    }

    /// Notes which namesakes of a creation there were before it, from the answer to [`super::Rules::census`].
    pub fn note_census(&mut self, census: &Answer) {
        for edit in self.edits.iter_mut().filter(|edit| edit.search.is_some()) {
            let namesakes = edit.candidates(census);
            if let Some(search) = &mut edit.search {
                search.namesakes = namesakes;
            }
        }
    }

    /// The controller answered with success, and with this reply.
    pub fn accept(&mut self, reply: Option<&Value>) {
        self.is_accepted = true;
        let reply = reply.unwrap_or(&Value::Null);
        if let (Some(member), [template]) = (&self.created_rows, &self.edits[..])
            && reply[member].is_array()
        {
            self.edits = template.for_each_row(&reply[member]);
            self.created_rows = None;
        }
        let count = self.edits.len();
        for (position, edit) in self.edits.iter_mut().enumerate().filter(|(_, edit)| !edit.object.has_id()) {
            let row = match reply {
                Value::Array(rows) if rows.len() == count => &rows[position],
                _ if count == 1 => reply,
                _ => &Value::Null,
            };
            let id = edit.object.id_in(row).or_else(|| super::object::id_at(row, "id"));
            match id.map(|id| edit.object.with_id(&id)).filter(|object| object.is_readable()) {
                Some(object) => edit.object = object,
                None if edit.search.is_some() => {}
                None => _ = self.irreversible.get_or_insert_with(|| NO_ID.into()),
            }
        }
    }

    /// The id of the first object that it created.
    pub fn created_id(&self) -> Option<&str> {
        let edit = self.main_edits().find(|edit| edit.verb == Verb::Create)?;
        if edit.object.has_id() { Some(edit.object.id()) } else { edit.search.as_ref()?.found.as_deref() }
    }

    pub fn reads_after(&self) -> Vec<ApiCall> {
        Vec::from_iter(self.main_edits().filter_map(Edit::read_back).collect::<IndexSet<_>>())
    }

    /// Compares the answers to [`Change::reads_after`] with what was sent, and keeps what they show.
    pub fn verify(&mut self, known: &Known) -> Effect {
        let main = self.edits.iter_mut().filter(|edit| !edit.is_incidental);
        let findings: Vec<Finding> = main.map(|edit| edit.verify(known)).collect();
        let first = findings.first().copied().unwrap_or_default();
        self.was_made = first.was_made.filter(|_| findings.iter().all(|it| it.was_made == first.was_made));
        if findings.iter().any(|finding| finding.differs) {
            return Effect::Differs;
        }
        let withheld: Vec<_> = self.edits.iter().flat_map(Edit::withheld_secrets).collect();
        if !withheld.is_empty() && self.irreversible.is_none() {
            self.irreversible = Some(format!("Undo cannot restore {}, which no read gives.", listed(&withheld)));
        }
        if first.is_verified && findings.iter().all(|it| it.is_verified) { Effect::Applied } else { Effect::Unverified }
    }

    /// What [`Change::verify`] showed of a change whose outcome was unknown. `None` if it cannot tell.
    pub fn was_made(&self) -> Option<bool> {
        self.was_made
    }

    /// The reads that [`Change::conflicts`] needs.
    pub fn reads(&self) -> Vec<ApiCall> {
        Vec::from_iter(self.checked_edits().map(|edit| edit.object.read()).collect::<IndexSet<_>>())
    }

    /// For a change that is yet to be sent: the fields that it touches and that are no longer as they were.
    pub fn conflicts(&self, known: &Known) -> Vec<Conflict> {
        let mut conflicts = Vec::new();
        for edit in self.checked_edits() {
            let answer = known.state(&edit.object);
            let Some(Answer::Found(state)) = &answer else {
                conflicts.push(Conflict::missing(edit, answer.as_ref()));
                continue;
            };
            let is_reported =
                |field: &Path| edit.verb == Verb::Delete && edit.derived.iter().any(|it| it[0] == field[0]);
            for field in edit.carried().into_iter().filter(|field| !is_reported(field)) {
                let expected = at(&edit.before, &field);
                let found = at(state, &field);
                if !alike(&field, expected, found) && !is_reference_name(&field, &edit.before) {
                    conflicts.push(Conflict::new(edit, &field, expected.clone(), found.clone()));
                }
            }
        }
        conflicts
    }
}
