//! Undo: the requests that take a run's changes back, in reverse, after a check of all that they touch.
//!
//! The plan follows from the run's records and the controller's present state alone. So an undo that was cut off is
//! resumed by making the plan again.

mod needs;
mod survey;
mod timeline;

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};

use self::needs::Needs;
use self::survey::Survey;
use super::edit::{Edit, Verb};
use super::ids::each_text;
use super::object::{Key, Object};
use super::values::{self, has, holds_secret, leaves, names, same, set};
use super::write::{Writer, Writes};
use super::{Answer, ApiCall, Change, Conflict, Known, Rules};

const WENT_WITH_PARENT: &str = "It was deleted with what held it, later in the run.";
const UNTRACEABLE: &str = "Its id did not come back, and the gateway cannot tell whether it made one of that name.";

pub struct Undo {
    rules: Rules,
    changes: Vec<Change>,
    known: Known,
    is_resumed: bool,
}

/// Each number is the position of a change in the run.
#[derive(Debug, Default)]
pub struct UndoPlan {
    /// They leave alone each object that has a conflict, and what it needs.
    pub steps: Vec<Step>,
    pub conflicts: Vec<(usize, Conflict)>,
    /// What stays as it is, wholly or in part, and why.
    pub irreversible: Vec<(usize, String)>,
}

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Step {
    pub undoes: usize,
    pub change: Change,
    /// What stands, in later steps, for the id that this step's reply brings.
    pub placeholder: Option<String>,
    pub notes: Vec<String>,
    /// It unsets fields in a way that the document does not promise. If it is refused, they stay and the undo goes on.
    pub may_be_refused: bool,
}

impl Undo {
    /// `changes` are in the order sent, and include those whose outcome is unknown.
    pub fn new(rules: Rules, changes: Vec<Change>) -> Undo {
        Undo { rules, changes, known: Known::default(), is_resumed: false }
    }

    /// After an earlier attempt, a value that the run passed through is no conflict.
    pub fn resumed(self, is_resumed: bool) -> Undo {
        Undo { is_resumed, ..self }
    }

    /// The reads that the check still needs, which can be sent side by side. Their answers may call for more.
    pub fn reads(&self) -> Vec<ApiCall> {
        Vec::from_iter(Survey::of(self).missing)
    }

    pub fn learn(&mut self, read: &ApiCall, answer: Answer) {
        self.known.learn(read, answer);
    }

    /// An object whose read was never answered is a conflict.
    pub fn plan(&self) -> UndoPlan {
        let survey = Survey::of(self);
        let mut planner = Planner {
            rules: &self.rules,
            mentioned: mentioned_ids(&survey),
            deleted: HashSet::new(),
            survey,
            gone: HashSet::new(),
            steps: Vec::new(),
            conflicts: Vec::new(),
            irreversible: BTreeMap::new(),
        };
        planner.note_irreversible(&self.changes);
        planner.check();
        let needs = Needs::of(&planner.survey.timelines);
        for (timeline, position) in std::mem::take(&mut planner.survey.order).into_iter().rev() {
            planner.take_back(timeline, position);
        }
        planner.finish(&needs)
    }
}

/// The ids that some state to be restored refers to.
fn mentioned_ids(survey: &Survey) -> HashSet<String> {
    let mut mentioned = HashSet::new();
    let mut created = HashSet::new();
    for timeline in survey.timelines.iter().filter(|timeline| timeline.is_transient()) {
        created.insert(timeline.object.id());
    }
    for timeline in survey.timelines.iter().filter(|_| !created.is_empty()) {
        for (_, edit) in &timeline.edits {
            each_text(&mut edit.before.clone(), "", &mut |_, text| {
                if created.contains(text.as_str()) && text != timeline.object.id() {
                    mentioned.insert(text.clone());
                }
            });
        }
    }
    mentioned
}

/// Walks the run backwards, keeping each object's state as the steps so far would leave it, under its recorded ids.
struct Planner<'a> {
    rules: &'a Rules,
    survey: Survey<'a>,
    mentioned: HashSet<String>,
    /// The objects that the run deleted, and of them those that stay deleted.
    deleted: HashSet<Key>,
    gone: HashSet<Key>,
    /// Each with its timeline.
    steps: Vec<(usize, Step)>,
    conflicts: Vec<(usize, Conflict)>,
    irreversible: BTreeMap<usize, String>,
}

impl Planner<'_> {
    /// What cannot be undone on an object that the run created goes with that object.
    fn note_irreversible(&mut self, changes: &[Change]) {
        let mut lasting = vec![false; changes.len()];
        let mut followed = vec![0; changes.len()];
        for timeline in &self.survey.timelines {
            for (change, _) in &timeline.edits {
                lasting[*change] |= !timeline.is_removable();
                followed[*change] += 1;
            }
        }
        for (position, change) in changes.iter().enumerate() {
            if let Some(reason) = change.irreversible().filter(|_| lasting[position] || followed[position] == 0) {
                self.irreversible.insert(position, reason.to_owned());
            }
        }
        for position in &self.survey.untraceable {
            self.irreversible.entry(*position).or_insert_with(|| UNTRACEABLE.into());
        }
    }

    fn check(&mut self) {
        for timeline in &self.survey.timelines {
            if timeline.edits.iter().any(|(_, edit)| edit.verb == Verb::Delete) {
                self.deleted.insert(timeline.object.key());
            }
        }
        for timeline in &mut self.survey.timelines {
            let Some(&(last, edit)) = timeline.edits.last().filter(|_| timeline.edits.iter().any(|it| !it.1.is_final))
            else {
                continue;
            };
            let conflicts = match &timeline.state {
                Answer::Found(state) => {
                    let (progress, conflicts) = timeline.judge(state);
                    timeline.progress = progress;
                    conflicts
                }
                Answer::Absent
                    if timeline.edits.iter().any(|(_, it)| matches!(it.verb, Verb::Create | Verb::Delete)) =>
                {
                    Vec::new()
                }
                Answer::Absent if timeline.object.named().iter().any(|parent| self.deleted.contains(parent)) => {
                    self.irreversible
                        .extend(timeline.edits.iter().map(|(change, _)| (*change, WENT_WITH_PARENT.into())));
                    Vec::new()
                }
                missing => vec![(last, Conflict::missing(edit, Some(missing)))],
            };
            timeline.has_conflict = !conflicts.is_empty();
            self.conflicts.extend(conflicts);
        }
    }

    fn take_back(&mut self, at: usize, position: usize) {
        let timeline = &self.survey.timelines[at];
        let (change, edit) = timeline.edits[position];
        if timeline.has_conflict || position >= timeline.progress.end {
            return;
        }
        let outcome = match (edit.verb, timeline.state.found().is_some()) {
            (Verb::Delete, false) => self.create_again(at, change, edit),
            _ if edit.is_final => Ok(()),
            (Verb::Create, true) => self.delete(at, change, edit),
            (_, true) => self.restore(at, position),
            (_, false) => Ok(()),
        };
        if let Err(reason) = outcome
            && (edit.verb == Verb::Create || !self.survey.timelines[at].is_removable())
        {
            self.irreversible.entry(change).or_insert(reason);
        }
    }

    fn restore(&mut self, at: usize, position: usize) -> Result<(), String> {
        let timeline = &self.survey.timelines[at];
        let (change, edit) = timeline.edits[position];
        let Some(current) = timeline.state.found() else { return Ok(()) };
        let mut target = current.clone();
        for field in timeline.touched(edit, current) {
            let old = values::at(&edit.before, &field);
            if !timeline.progress.is_back(&field[0], position) && !same(old, values::at(current, &field)) {
                set(&mut target, &field, old.clone());
            }
        }
        // Were there no step for a secret that was written unchanged, a dry run of the undo would confirm a guess.
        let has_secret = |name: &&String| {
            let member = std::slice::from_ref(*name);
            !timeline.is_removable() && holds_secret(member, &edit.written[*name], timeline.object.secret_names())
        };
        let secrets: Vec<_> = names(&[&edit.written]).into_iter().filter(has_secret).cloned().collect();
        self.write(at, change, target, &secrets)
    }

    /// `also` names the members to send even if they are as in `target` already.
    fn write(&mut self, at: usize, undoes: usize, target: Value, also: &[String]) -> Result<(), String> {
        let Survey { timelines, renames, .. } = &self.survey;
        let timeline = &timelines[at];
        let current = timeline.state.found().filter(|current| !also.is_empty() || !same(current, &target));
        let Some(current) = current else { return Ok(()) };
        let object = renames.object(&timeline.object);
        let current = renames.state(&timeline.object, current);
        let writer = Writer { resource: &timeline.resource, object: &object };
        let writes = writer.write(&current, &renames.state(&timeline.object, &target), also);
        let Writes { mut calls, attempt } = writes.map_err(|needed| needed.to_string())?;
        let has_attempt = attempt.is_some();
        calls.extend(attempt);
        self.add_steps(at, undoes, &object, Some(current), calls);
        if let Some((_, attempt)) = self.steps.last_mut().filter(|_| has_attempt) {
            attempt.may_be_refused = true;
        }
        self.survey.timelines[at].state = Answer::Found(target);
        Ok(())
    }

    fn delete(&mut self, at: usize, change: usize, edit: &Edit) -> Result<(), String> {
        let gained = self.survey.gained_children(at);
        if !gained.is_empty() {
            let conflict = |(list, found): (String, Value)| (change, Conflict::new(edit, &[list], json!([]), found));
            self.conflicts.extend(gained.into_iter().map(conflict));
            self.survey.timelines[at].has_conflict = true;
            return Ok(());
        }
        let Survey { timelines, renames, .. } = &self.survey;
        let timeline = &timelines[at];
        let object = renames.object(&timeline.object);
        let call = Writer { resource: &timeline.resource, object: &object }.delete();
        let call = call.ok_or("No Swagger document of the controller says how to delete it.")?;
        let state = timeline.state.found().map(|state| renames.state(&timeline.object, state));
        self.add_steps(at, change, &object, state, vec![call]);
        self.survey.timelines[at].state = Answer::Absent;
        Ok(())
    }

    fn create_again(&mut self, at: usize, change: usize, edit: &Edit) -> Result<(), String> {
        let timeline = &self.survey.timelines[at];
        let recorded = timeline.object.clone();
        let resource = timeline.resource.clone();
        let has_lost_parent = recorded.named().iter().any(|parent| self.gone.contains(parent));
        // What the run both created and deleted comes back only if an earlier state needs it for a while.
        let is_needless = timeline.is_transient() && !self.mentioned.contains(recorded.id());
        if edit.is_final || is_needless || has_lost_parent {
            self.gone.insert(recorded.key());
            return if has_lost_parent { Err(WENT_WITH_PARENT.into()) } else { Ok(()) };
        }
        let object = self.survey.renames.object(&recorded);
        let state = self.survey.renames.state(&recorded, &edit.before);
        let call = Writer { resource: &resource, object: &object }.recreate(&state);
        let call = call.inspect_err(|_| _ = self.gone.insert(recorded.key()))?;

        // The POST may take less than the object held, and the rest is then written to it.
        let mut created = edit.before.clone();
        for field in leaves(&[&edit.before]) {
            if resource.can_write(&field) && call.body.as_ref().is_none_or(|body| !has(body, &field)) {
                set(&mut created, &field, Value::Null);
            }
        }

        let placeholder = (!resource.keeps_id).then(|| format!("new-id-{}", self.steps.len() + 1));
        let mut known = Known::default();
        known.put(&object, None);
        let mut creation = self.rules.change(call, &known);
        let mut notes = Vec::new();
        if let Some(placeholder) = &placeholder {
            creation.accept(Some(&json!({&object.location.id_key: placeholder})));
            self.survey.renames.insert(&recorded, placeholder);
            notes.push(format!("It has a new id, and whatever still refers to {} no longer finds it.", recorded.id()));
        }
        notes.extend(resource.lost_by_deleting());
        self.steps.push((at, Step { undoes: change, change: creation, placeholder, notes, may_be_refused: false }));
        self.survey.timelines[at].has_steps = true;
        self.survey.timelines[at].state = Answer::Found(created);
        self.write(at, change, edit.before.clone(), &[])
    }

    fn add_steps(&mut self, at: usize, undoes: usize, object: &Object, state: Option<Value>, calls: Vec<ApiCall>) {
        let mut known = Known::default();
        known.put(object, state);
        for call in calls {
            let mut change = self.rules.change(call, &known);
            known.assume(&change);
            let follows_another = std::mem::replace(&mut self.survey.timelines[at].has_steps, true);
            change.edits.iter_mut().for_each(|edit| edit.is_before_predicted = follows_another);
            self.steps.push((at, Step { undoes, change, placeholder: None, notes: Vec::new(), may_be_refused: false }));
        }
    }

    fn finish(mut self, needs: &Needs) -> UndoPlan {
        let timelines = &self.survey.timelines;
        let kept = needs.kept(timelines);
        for (at, skipped) in &kept {
            let name = &timelines[*skipped].edits[0].1.name;
            let reason = format!("It is kept for {name:.200}, which has changed since and is left as it is.");
            self.irreversible.entry(timelines[*at].edits[0].0).or_insert(reason);
        }
        self.steps.retain(|(at, _)| !timelines[*at].has_conflict && !kept.contains_key(at));
        self.conflicts.sort_by_key(|(change, _)| *change);
        UndoPlan {
            steps: self.steps.into_iter().map(|(_, step)| step).collect(),
            conflicts: self.conflicts,
            irreversible: Vec::from_iter(self.irreversible),
        }
    }
}
