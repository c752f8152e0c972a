//! Splits a long run into parts whose undoing can be planned one after another, so that only one part's objects are
//! in memory at a time.

use std::collections::{BTreeMap, HashMap};

use super::edit::Verb;
use super::object::one_spelling;
use super::{ApiCall, Change};

#[derive(Default)]
pub struct Parts {
    /// For each change, an earlier one that it belongs with, or itself.
    links: Vec<usize>,
    first_by_read: HashMap<ApiCall, usize>,
    /// Other objects may refer to one that comes or goes, so such a run stays whole.
    creates_or_deletes: bool,
}

impl Parts {
    /// In the order sent.
    pub fn add(&mut self, change: &Change) {
        let position = self.links.len();
        self.links.push(position);
        for edit in &change.edits {
            self.creates_or_deletes |= matches!(edit.verb, Verb::Create | Verb::Delete);
            let read = edit.object.read();
            let read = ApiCall { path: one_spelling(&read.path), ..read };
            let earlier = *self.first_by_read.entry(read).or_insert(position);
            let roots = [self.root(earlier), self.root(position)];
            self.links[roots[0].max(roots[1])] = roots[0].min(roots[1]);
        }
    }

    fn root(&mut self, mut position: usize) -> usize {
        while self.links[position] != position {
            self.links[position] = self.links[self.links[position]];
            position = self.links[position];
        }
        position
    }

    /// The positions of each part's changes, in order. A part has about `size` of them, unless more share an object.
    pub fn split(mut self, size: usize) -> Vec<Vec<usize>> {
        let mut related = BTreeMap::<_, Vec<_>>::new();
        for position in 0..self.links.len() {
            let root = if self.creates_or_deletes { 0 } else { self.root(position) };
            related.entry(root).or_default().push(position);
        }
        let mut parts: Vec<Vec<usize>> = Vec::new();
        for positions in related.into_values() {
            match parts.last_mut().filter(|part| part.len() < size) {
                Some(part) => part.extend(positions),
                None => parts.push(positions),
            }
        }
        parts.iter_mut().for_each(|part| part.sort_unstable());
        parts
    }
}
