//! What reads have given, and what planned changes would make of it.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::edit::Verb;
use super::object::{Key, Object, id_at, one_spelling, total};
use super::values::{items, names};
use super::{Answer, ApiCall, Change};

#[derive(Debug, Default)]
pub struct Known {
    answers: HashMap<ApiCall, Answer>,
    /// The reads whose answers are predictions.
    predicted: HashSet<ApiCall>,
    /// The objects that assumed changes touched, by their collection and then their id, with whether they are new.
    touched: HashMap<Key, IndexMap<String, (Object, bool)>>,
}

fn key(read: &ApiCall) -> ApiCall {
    ApiCall { path: one_spelling(&read.path), ..read.clone() }
}

impl Known {
    /// A prediction outlasts what the controller says, since the controller has not had the change.
    pub fn learn(&mut self, read: &ApiCall, answer: Answer) {
        let read = key(read);
        if !self.predicted.contains(&read) {
            self.answers.insert(read, answer);
        }
    }

    pub(super) fn answer(&self, read: &ApiCall) -> Option<&Answer> {
        self.answers.get(&key(read))
    }

    pub(super) fn state(&self, object: &Object) -> Option<Answer> {
        Some(object.within(self.answer(&object.read())?))
    }

    /// Takes a change as made. A creation needs its id first, from [`Change::accept`].
    pub fn assume(&mut self, change: &Change) {
        for edit in change.edits.iter().filter(|edit| edit.object.has_id()) {
            let state = match self.state(&edit.object) {
                Some(Answer::Found(state)) => edit.applied_to(state),
                _ => edit.applied_to(edit.before.clone()),
            };
            self.put(&edit.object, state);
            if let Some((collection, id)) = edit.object.key().1.rsplit_once('/').filter(|_| edit.object.is_member()) {
                let siblings = self.touched.entry((edit.object.surface, collection.to_owned())).or_default();
                siblings.entry(id.to_owned()).or_insert_with(|| (edit.object.clone(), edit.verb == Verb::Create));
            }
        }
    }

    /// `None` deletes it.
    pub(super) fn put(&mut self, object: &Object, state: Option<Value>) {
        let read = key(&object.read());
        self.predicted.insert(read.clone());
        let answer = self.answers.entry(read).or_insert(Answer::Absent);
        let Some(member) = &object.location.within else {
            return *answer = state.map_or(Answer::Absent, Answer::Found);
        };
        let mut reply = match std::mem::replace(answer, Answer::Absent) {
            Answer::Found(reply) if reply.is_object() => reply,
            _ if state.is_none() => return,
            _ => json!({}),
        };
        if object.location.is_row {
            let mut rows = if let Value::Array(rows) = reply[member].take() { rows } else { Vec::new() };
            let had = rows.len();
            let at = rows.iter().position(|row| object.is_row(row));
            rows.splice(at.map_or(had..had, |at| at..at + 1), state);
            recount(&mut reply, had, rows.len());
            reply[member] = rows.into();
        } else {
            reply[member] = state.unwrap_or_default();
        }
        *answer = Answer::Found(reply);
    }

    /// What a GET of an object would give after the assumed changes, if they touched it.
    pub fn predicted(&self, read: &ApiCall) -> Option<Answer> {
        let read = key(read);
        self.predicted.contains(&read).then(|| self.answers.get(&read).cloned()).flatten()
    }

    /// Puts the assumed changes into one page of a GET's list. False if they do not concern it.
    pub fn amend(&self, read: &ApiCall, page: &mut Value) -> bool {
        let Some(touched) = self.touched.get(&(read.surface, one_spelling(&read.path))) else { return false };
        let Some((_, (first, _))) = touched.first().filter(|_| read.method == "GET" && page["list"].is_array()) else {
            return false;
        };
        let mut rows = Vec::new();
        for row in items(&page["list"]) {
            let id = id_at(row, &first.location.id_key).map(|id| one_spelling(&id));
            match id.and_then(|id| self.state(&touched.get(&id)?.0)) {
                Some(Answer::Found(state)) => {
                    let column = |name: &String| (name.clone(), state.get(name).unwrap_or(&row[name]).clone());
                    rows.push(names(&[row]).into_iter().map(column).collect());
                }
                Some(_) => {}
                None => rows.push(row.clone()),
            }
        }
        if page["hasMore"] != true {
            let created = touched.values().filter(|(_, is_new)| *is_new);
            rows.extend(created.filter_map(|(object, _)| self.state(object)?.found().cloned()));
        }
        let had = items(&page["list"]).len();
        recount(page, had, rows.len());
        page["list"] = rows.into();
        true
    }
}

fn recount(page: &mut Value, had: usize, has: usize) {
    if page["totalCount"].is_number() {
        page["totalCount"] = json!((total(page) + has).saturating_sub(had));
    }
}
