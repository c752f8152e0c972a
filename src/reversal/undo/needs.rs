//! Which of the objects that a run created must stay if another object is left as it is.

use std::collections::{BTreeMap, HashMap};

use super::timeline::Timeline;
use crate::catalog::resources::WLAN_GROUP_MEMBER;
use crate::reversal::Answer;
use crate::reversal::ids::Renames;

/// For each timeline, those of the created objects that its object now refers to or is held by.
pub struct Needs(Vec<Vec<usize>>);

impl Needs {
    pub fn of(timelines: &[Timeline]) -> Needs {
        let mut needs = vec![Vec::new(); timelines.len()];
        let is_created = |at: &usize| timelines[*at].is_removable() && timelines[*at].state.found().is_some();
        let created: Vec<_> = (0..timelines.len()).filter(is_created).collect();
        if created.is_empty() {
            return Needs(needs);
        }
        let index: HashMap<_, _> = timelines.iter().enumerate().map(|(at, it)| (it.object.key(), at)).collect();
        let mut paths = Renames::default();
        for at in created {
            let object = &timelines[at].object;
            if object.is(WLAN_GROUP_MEMBER) {
                // A membership stays with its WLAN and with its group.
                for end in object.named().iter().skip(1).filter_map(|end| index.get(end)) {
                    needs[*end].push(at);
                }
            } else {
                paths.insert(object, &object.key().1);
            }
        }
        for (at, Timeline { object, state, edits, .. }) in timelines.iter().enumerate() {
            let states = match state {
                Answer::Found(state) => vec![state],
                Answer::Refused => edits.iter().map(|(_, edit)| &edit.written).collect(),
                Answer::Absent => continue,
            };
            let referred = states.into_iter().flat_map(|state| paths.referred_to(object, state));
            let keys = referred.map(|path| (object.surface, path.clone())).chain(object.named());
            needs[at].extend(keys.filter_map(|key| index.get(&key).copied()).filter(is_created));
        }
        Needs(needs)
    }

    /// Each object that must stay, with the object in conflict that needs it, directly or through others.
    pub fn kept(&self, timelines: &[Timeline]) -> BTreeMap<usize, usize> {
        let mut kept = BTreeMap::new();
        for skipped in (0..timelines.len()).filter(|at| timelines[*at].has_conflict) {
            let mut waiting = self.0[skipped].clone();
            while let Some(at) = waiting.pop() {
                if !timelines[at].has_conflict && !kept.contains_key(&at) {
                    kept.insert(at, skipped);
                    waiting.extend(&self.0[at]);
                }
            }
        }
        kept
    }
}
