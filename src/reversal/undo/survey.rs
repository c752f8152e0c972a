//! Where each object of a run stands now, as far as the answers so far tell, and which reads are still needed.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use indexmap::IndexSet;
use serde_json::Value;

use super::Undo;
use super::timeline::Timeline;
use crate::catalog::resources::{Children, WLAN, ZONE};
use crate::reversal::edit::{Edit, Verb};
use crate::reversal::ids::{Renames, each_text};
use crate::reversal::object::{Key, Object, first_page, id_at, is_in_same_scope, later_page, search_key, total};
use crate::reversal::values::items;
use crate::reversal::{Answer, ApiCall, Change, Conflict, Known, name_of};

/// Of 1,000 rows each: more than the largest cluster has of anything.
const MOST_PAGES: usize = 100;

const MOST_CHILDREN_NAMED: usize = 10;

/// The rows of a whole list, by their search key.
type Rows<'a> = Rc<HashMap<String, Vec<&'a Value>>>;

pub struct Survey<'a> {
    known: &'a Known,
    pub missing: IndexSet<ApiCall>,
    pub timelines: Vec<Timeline<'a>>,
    /// Each edit in the order sent: its timeline, and its position there.
    pub order: Vec<(usize, usize)>,
    /// The changes that may have created something that cannot be identified.
    pub untraceable: Vec<usize>,
    /// From recorded ids to present ones.
    pub renames: Renames,
    /// The timeline of each object, by its recorded path and by its present one.
    index: HashMap<Key, usize>,
    lists: HashMap<ApiCall, Option<Rows<'a>>>,
    /// By the timeline of each created object.
    children: HashMap<usize, Vec<ChildList>>,
}

/// What one list of children holds. `None` if it could not be read.
type ChildList = (Children, Option<Vec<Child>>);

struct Child {
    key: Key,
    name: String,
}

impl<'a> Survey<'a> {
    pub fn of(undo: &'a Undo) -> Survey<'a> {
        let mut survey = Survey {
            known: &undo.known,
            missing: IndexSet::new(),
            timelines: Vec::new(),
            order: Vec::new(),
            untraceable: Vec::new(),
            renames: Renames::default(),
            index: HashMap::new(),
            lists: HashMap::new(),
            children: HashMap::new(),
        };
        survey.add_edits(undo);
        survey.read_states();
        for at in 0..survey.timelines.len() {
            survey.read_children(at);
        }
        survey
    }

    fn add_edits(&mut self, undo: &'a Undo) {
        let edits = || undo.changes.iter().flat_map(|change| &change.edits);
        let with_ids = edits().filter(|edit| edit.verb == Verb::Create && edit.object.has_id());
        let created: HashSet<_> = with_ids.map(|edit| edit.object.key()).collect();
        for (position, change) in undo.changes.iter().enumerate() {
            for edit in &change.edits {
                let object = match edit.object.has_id() {
                    true => Some(edit.object.clone()),
                    false => self.trace(position, change, edit, &created),
                };
                let Some(object) = object else { continue };
                let at = *self.index.entry(object.key()).or_insert(self.timelines.len());
                if at == self.timelines.len() {
                    self.timelines.push(Timeline::new(object, undo.rules.resource_of(edit), undo.is_resumed));
                }
                self.order.push((at, self.timelines[at].edits.len()));
                self.timelines[at].edits.push((position, edit));
            }
        }
    }

    /// The object of a creation whose id did not come back: the one new row with its name.
    fn trace(&mut self, position: usize, change: &Change, edit: &Edit, created: &HashSet<Key>) -> Option<Object> {
        let listed = edit.search.as_ref().and_then(|search| Some((search, self.rows(&search.list)?)));
        let Some((search, rows)) = listed else {
            self.untraceable.push(position);
            return None;
        };
        let namesakes = rows.get(&search_key(&edit.written)).into_iter().flatten();
        let ids = namesakes.filter(|row| edit.could_have_made(row)).filter_map(|row| edit.object.id_in(row));
        let ids = search.found.clone().map_or_else(|| ids.collect(), |found| vec![found]);
        let is_older = |id: &String| search.namesakes.as_ref().is_some_and(|namesakes| namesakes.contains(id));
        let mut objects: Vec<_> = ids.iter().filter(|id| !is_older(id)).map(|id| edit.object.with_id(id)).collect();
        objects.retain(|object| !self.index.contains_key(&object.key()) && !created.contains(&object.key()));
        let is_sure = objects.len() == 1 && (change.is_accepted || search.namesakes.is_some());
        // With none left of its name, it was never made or an earlier undo has deleted it.
        if !is_sure && !objects.is_empty() {
            self.untraceable.push(position);
        }
        objects.pop().filter(|object| is_sure && object.is_readable())
    }

    fn answer(&mut self, read: &ApiCall) -> &'a Answer {
        self.known.answer(read).unwrap_or_else(|| {
            self.missing.insert(read.clone());
            &Answer::Refused
        })
    }

    fn state(&mut self, object: &Object) -> Answer {
        if object.is_readable() { object.within(self.answer(&object.read())) } else { Answer::Refused }
    }

    /// `None` until every page is known.
    fn rows(&mut self, first: &ApiCall) -> Option<Rows<'a>> {
        if let Some(known) = self.lists.get(first) {
            return known.clone();
        }
        let rows = self.all_pages(first, "list").map(|rows| {
            let mut by_key = HashMap::<_, Vec<_>>::new();
            rows.into_iter().for_each(|row| by_key.entry(search_key(row)).or_default().push(row));
            Rc::new(by_key)
        });
        self.lists.insert(first.clone(), rows.clone());
        rows
    }

    fn all_pages(&mut self, first: &ApiCall, within: &str) -> Option<Vec<&'a Value>> {
        let page = match self.answer(first) {
            Answer::Found(page) => page,
            Answer::Absent => return Some(Vec::new()),
            Answer::Refused => return None,
        };
        let mut rows: Vec<_> = items(&page[within]).iter().collect();
        let length = rows.len().max(1);
        let pages = if rows.is_empty() { 1 } else { total(page).div_ceil(length) };
        let later: Vec<_> = (1..pages.min(MOST_PAGES)).map(|it| self.answer(&later_page(first, it, length))).collect();
        for page in later {
            rows.extend(items(&page.found()?[within]));
        }
        (pages <= MOST_PAGES).then_some(rows)
    }

    /// Parents come first, since one that an earlier undo created again has its children under a new id.
    fn read_states(&mut self) {
        let deletions = self.timelines.iter().filter(|timeline| timeline.deletion().is_some());
        let deleted: HashSet<_> = deletions.map(|timeline| timeline.object.id().to_owned()).collect();
        let mut back = Renames::default();
        let mut by_depth: Vec<_> = (0..self.timelines.len()).collect();
        by_depth.sort_by_key(|at| self.timelines[*at].object.ids.len());
        for at in by_depth {
            let recorded = self.timelines[at].object.clone();
            let mut object = self.renames.object(&recorded);
            let mut state = self.state(&object);
            if state == Answer::Absent
                && let Some((successor, found)) = self.successor(at, &object, &deleted)
            {
                self.renames.insert(&recorded, successor.id());
                back.insert(&successor, recorded.id());
                object = successor;
                state = Answer::Found(found);
            }
            self.index.insert(object.key(), at);
            self.timelines[at].state = state;
        }
        for timeline in &mut self.timelines {
            if let Answer::Found(state) = &mut timeline.state {
                *state = back.state(&self.renames.object(&timeline.object), state);
            }
        }
    }

    /// What has taken a deleted object's place: the work of an earlier undo, or else a conflict.
    fn successor(&mut self, at: usize, object: &Object, deleted: &HashSet<String>) -> Option<(Object, Value)> {
        let timeline = &self.timelines[at];
        let deletion = timeline.deletion().filter(|edit| !edit.is_final && !timeline.resource.keeps_id)?;
        let list = object.list(timeline.resource.list.as_ref()?, &deletion.before);
        // An earlier undo may have got as far as giving it one of its former names.
        let is_named = name_of(&deletion.before).is_some();
        let states = timeline.edits.iter().rev().map(|(_, edit)| &edit.before);
        let keys: IndexSet<_> = states.filter(|it| name_of(it).is_some() == is_named).map(search_key).collect();
        let is_transient = timeline.is_transient();

        let rows = self.rows(&list)?;
        let mut namesake = None;
        for row in keys.iter().filter_map(|key| rows.get(key)).flatten() {
            let candidate = object.id_in(row).map(|id| object.with_id(&id));
            let is_free = |it: &Object| !self.index.contains_key(&it.key()) && is_in_same_scope(row, &deletion.before);
            let Some(candidate) = candidate.filter(is_free) else { continue };
            let Answer::Found(state) = self.state(&candidate) else { continue };
            if !is_in_same_scope(&state, &deletion.before) {
                continue;
            }
            // Its references may be to other objects with new ids, which are not all known yet.
            let refers_to_deleted = |(_, mut conflict): (usize, Conflict)| {
                let mut refers = false;
                each_text(&mut conflict.expected, "", &mut |_, text| refers |= deleted.contains(text));
                refers
            };
            if self.timelines[at].judge(&state).1.into_iter().all(refers_to_deleted) {
                return Some((candidate, state));
            }
            namesake.get_or_insert((candidate, state));
        }
        namesake.filter(|_| is_named && !is_transient)
    }

    fn read_children(&mut self, at: usize) {
        let timeline = &self.timelines[at];
        let is_created = timeline.edits.iter().any(|(_, edit)| edit.verb == Verb::Create && !edit.is_final);
        let Some(state) = timeline.state.found().filter(|_| is_created) else { return };
        let parent = self.renames.object(&timeline.object);
        let exists =
            |children: &&Children| children.only_if.is_none_or(|it| state.pointer(it).is_some_and(|on| on == true));
        let kinds: Vec<_> = timeline.resource.children.iter().filter(exists).cloned().collect();
        for kind in kinds {
            let mut list = ApiCall::new(parent.surface, "GET", parent.fill(&kind.list), None);
            if kind.within == "list" {
                list = first_page(list);
            }
            list.query.extend(kind.filter.map(|name| (name.to_owned(), parent.id().to_owned())));
            let child = |row: &Value| {
                let id = id_at(row, kind.id_key).unwrap_or_default();
                let mut object = parent.clone();
                object.location.pattern.clone_from(&kind.pattern);
                Child { key: object.with_id(&id).key(), name: name_of(row).unwrap_or(id) }
            };
            let is_own =
                |row: &&Value| !(parent.is(ZONE) && kind.pattern != WLAN && kind.link.is_none() && is_default(row));
            let rows =
                self.all_pages(&list, kind.within).map(|rows| rows.into_iter().filter(is_own).map(child).collect());
            self.children.entry(at).or_default().push((kind, rows));
        }
    }

    /// The lists of a created object that hold something which the steps so far do not remove, and what that is.
    pub fn gained_children(&self, at: usize) -> Vec<(String, Value)> {
        let parent = self.timelines[at].object.id();
        let mut gained = Vec::new();
        for (kind, children) in self.children.get(&at).into_iter().flatten() {
            let stays = |child: &&Child| match self.index.get(&child.key).map(|at| &self.timelines[*at].state) {
                Some(Answer::Absent) => false,
                Some(Answer::Found(state)) => kind.link.is_none_or(|link| state[link] == parent),
                _ => true,
            };
            let names =
                children.iter().flatten().filter(stays).take(MOST_CHILDREN_NAMED).map(|child| child.name.as_str());
            let found = if children.is_some() { names.collect() } else { Value::from("unreadable") };
            if found.as_array().is_none_or(|names| !names.is_empty()) {
                let list =
                    if kind.within == "list" { kind.list.rsplit('/').next().unwrap_or_default() } else { kind.within };
                gained.push((list.to_owned(), found));
            }
        }
        gained
    }
}

/// A new zone comes with groups, profiles and policies of its own.
fn is_default(row: &Value) -> bool {
    let name = row["name"].as_str().unwrap_or_default();
    name.eq_ignore_ascii_case("default")
        || name.starts_with("Default ")
        || name == "System Default"
        || row["isDefault"] == true
}
