//! All that a run did to one object, and whether the object's present state follows from that.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value;

use crate::catalog::resources::{Resource, is_setting};
use crate::reversal::edit::{Edit, Verb};
use crate::reversal::object::Object;
use crate::reversal::values::{
    Path, alike, at, has, holds, holds_secret, is_off, is_reference_name, is_unset, leaves, same,
};
use crate::reversal::write::{TYPE_MEMBERS, variant};
use crate::reversal::{Answer, Conflict};

pub struct Timeline<'a> {
    pub object: Object,
    pub resource: Arc<Resource>,
    /// Each with the position of its change in the run.
    pub edits: Vec<(usize, &'a Edit)>,
    pub state: Answer,
    pub progress: Progress,
    pub has_conflict: bool,
    pub has_steps: bool,
    /// An earlier attempt at this undo may have taken it part of the way back.
    is_resumed: bool,
}

/// How much of a timeline is already taken back.
pub struct Progress {
    /// Edits from here on need nothing.
    pub end: usize,
    /// The same for each member of the object.
    members: HashMap<String, usize>,
}

impl Progress {
    pub fn is_back(&self, member: &str, position: usize) -> bool {
        self.members.get(member).is_some_and(|end| position >= *end)
    }
}

impl<'a> Timeline<'a> {
    pub fn new(object: Object, resource: Arc<Resource>, is_resumed: bool) -> Self {
        let progress = Progress { end: usize::MAX, members: HashMap::new() };
        Timeline {
            object,
            resource,
            edits: Vec::new(),
            state: Answer::Refused,
            progress,
            has_conflict: false,
            has_steps: false,
            is_resumed,
        }
    }

    /// The run created it, and undo can delete it.
    pub fn is_removable(&self) -> bool {
        self.edits.first().is_some_and(|(_, edit)| edit.verb == Verb::Create && !edit.is_final)
    }

    pub fn deletion(&self) -> Option<&'a Edit> {
        self.edits.last().map(|(_, edit)| *edit).filter(|edit| edit.verb == Verb::Delete)
    }

    pub fn is_transient(&self) -> bool {
        self.is_removable() && self.deletion().is_some()
    }

    /// An object that keeps its id, such as an AP, can be deleted and created several times.
    fn lives(&self) -> impl Iterator<Item = Range<usize>> {
        let mut start = 0;
        self.edits.split_inclusive(|(_, edit)| edit.verb == Verb::Delete).map(move |life| {
            start += life.len();
            start - life.len()..start
        })
    }

    /// The state is taken for the earliest life that explains it.
    pub fn judge(&self, state: &Value) -> (Progress, Vec<(usize, Conflict)>) {
        let mut latest = 0..0;
        let mut conflicts = Vec::new();
        for life in self.lives() {
            latest = life.clone();
            conflicts = self.conflicts(life, state);
            if conflicts.is_empty() {
                break;
            }
        }
        (self.progress(latest, state), conflicts)
    }

    /// A field may hold what the run first found or last left. A value in between will do only if no read-back shows
    /// that the run went past it, or if an earlier attempt may have gone back to it.
    fn conflicts(&self, life: Range<usize>, state: &Value) -> Vec<(usize, Conflict)> {
        let mut is_as_first_found = HashMap::new();
        let mut explained = HashSet::new();
        let mut last_touched = IndexMap::new();
        for &(change, edit) in &self.edits[life] {
            let supersedes = edit.after.is_some() && !self.is_resumed;
            for field in self.touched(edit, state) {
                let is_as_found =
                    edit.verb != Verb::Create && alike(&field, at(&edit.before, &field), at(state, &field));
                let is_back = *is_as_first_found.entry(field.clone()).or_insert(is_as_found);
                if is_back || (is_as_found && !supersedes) || self.is_as_left(edit, &field, state) {
                    explained.insert(field.clone());
                } else if supersedes {
                    explained.remove(&field);
                }
                if !edit.is_final {
                    last_touched.insert(field, (change, edit));
                }
            }
        }
        let conflict = |(field, (change, edit)): (Path, (usize, &Edit))| {
            let read = edit.after.as_ref().map(|after| at(after, &field));
            let expected = read.or(edit.intended(&field)).unwrap_or(at(&edit.before, &field));
            (change, Conflict::new(edit, &field, expected.clone(), at(state, &field).clone()))
        };
        last_touched.into_iter().filter(|(field, _)| !explained.contains(field)).map(conflict).collect()
    }

    /// A member is back at an edit if it holds what it held before that edit, in all that the later ones touched.
    fn progress(&self, life: Range<usize>, state: &Value) -> Progress {
        let mut progress = Progress { end: life.end, members: HashMap::new() };
        let mut astray: HashMap<String, HashSet<Path>> = HashMap::new();
        for position in life.rev() {
            let edit = self.edits[position].1;
            if edit.verb == Verb::Create {
                continue;
            }
            let touched = self.touched(edit, state);
            for field in &touched {
                let astray = astray.entry(field[0].clone()).or_default();
                if same(at(&edit.before, field), at(state, field)) {
                    astray.remove(field);
                } else {
                    astray.insert(field.clone());
                }
            }
            for field in touched.iter().filter(|field| astray[&field[0]].is_empty()) {
                progress.members.insert(field[0].clone(), position);
            }
        }
        progress
    }

    /// The fields that taking an edit back restores, or that deleting its creation loses.
    pub fn touched(&self, edit: &Edit, state: &Value) -> Vec<Path> {
        let after = edit.after.as_ref();
        let mut fields = leaves(&[&edit.before, &edit.written, after.unwrap_or(&Value::Null), &edit.trimmed(state)]);
        fields.retain(|field| {
            let before = at(&edit.before, field);
            let is_touched = match edit.verb {
                Verb::Create => after.is_some() || edit.intended(field).is_some(),
                Verb::Delete => !is_unset(before),
                Verb::Patch | Verb::Replace => {
                    // A secret counts even if it was written unchanged, or a conflict would tell a wrong guess.
                    let changes = |to: &Value| {
                        edit.verb == Verb::Replace
                            || to.is_null()
                            || !same(to, before)
                            || holds_secret(field, to, self.object.secret_names())
                    };
                    let is_new = |depth| {
                        is_unset(at(&edit.before, &field[..depth])) && !is_unset(at(&edit.written, &field[..depth]))
                    };
                    edit.intended(field).is_some_and(changes)
                        || after.is_some_and(|after| !same(at(after, field), before))
                        || edit.derived.contains(field)
                        || (1..field.len()).any(is_new)
                }
            };
            let is_unread = edit.hidden.contains(field) && !has(state, field);
            let is_creatable = || self.resource.creates.iter().any(|create| create.body.at(field).is_some());
            let is_restorable =
                || self.resource.can_write(field) || is_creatable() || TYPE_MEMBERS.contains(&&*field[0]);
            is_touched && !is_unread && is_setting(field) && is_restorable()
        });
        fields
    }

    /// Whether the field holds what the edit left.
    fn is_as_left(&self, edit: &Edit, field: &Path, state: &Value) -> bool {
        let found = at(state, field);
        if (edit.verb != Verb::Delete && edit.derived.contains(field)) || is_reference_name(field, state) {
            return true;
        }
        if edit.verb == Verb::Delete {
            // It was created again, and is still to get what creating it could not give.
            let create = variant(&self.resource.creates, &edit.before);
            return create.is_some_and(|create| create.body.at(field).is_none())
                || holds(field, at(&edit.before, field), found);
        }
        let intended = edit.intended(field);
        match edit.after.as_ref().map(|after| at(after, field)) {
            Some(read) if alike(field, read, found) => true,
            // The controller can take a while, and may not have had the change when it was read back.
            Some(read) => intended.is_some_and(|to| !holds(field, to, read) && holds(field, to, found)),
            None => match intended.filter(|to| !to.is_null()) {
                Some(to) => holds(field, to, found) || (is_unset(found) && (is_off(to) || edit.verb == Verb::Create)),
                None => is_off(found) || self.resource.shape.at(field).is_some_and(|shape| shape.is_default(found)),
            },
        }
    }
}
