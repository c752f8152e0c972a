//! Work that holds until the world next changes: serialised answers, and the rows that a query selects.

use std::collections::HashMap;
use std::sync::Arc;

use super::reply::Answer;

/// Room for every page of 10,000 full-width APs and clients, twice over.
const MOST_BYTES: usize = 128 << 20;
/// Roughly what an entry costs beside its key and content.
const ENTRY_BYTES: usize = 256;

#[derive(Default)]
pub struct Cache {
    revision: u64,
    bytes: usize,
    answers: HashMap<Vec<u8>, Answer>,
    selections: HashMap<String, Arc<[usize]>>,
}

impl Cache {
    pub fn follow(&mut self, revision: u64) {
        if revision != self.revision {
            *self = Cache { revision, ..Cache::default() };
        }
    }

    pub fn answer(&self, key: &[u8]) -> Option<Answer> {
        self.answers.get(key).cloned()
    }

    pub fn keep(&mut self, key: Vec<u8>, answer: &Answer) {
        if self.make_room(key.len() + answer.content.bytes.len()) {
            self.answers.insert(key, answer.clone());
        }
    }

    /// Filtering and sorting once for all of a query's pages keeps a walk linear in its rows.
    pub fn selection(&mut self, key: String, select: impl FnOnce() -> Vec<usize>) -> Arc<[usize]> {
        if let Some(selection) = self.selections.get(&key) {
            return selection.clone();
        }
        let selection: Arc<[usize]> = select().into();
        if self.make_room(key.len() + size_of_val(&*selection)) {
            self.selections.insert(key, selection.clone());
        }
        selection
    }

    /// A walk too long to fit gains nothing from any order of eviction, so a full cache starts again.
    fn make_room(&mut self, bytes: usize) -> bool {
        let bytes = bytes + ENTRY_BYTES;
        if bytes > MOST_BYTES {
            return false;
        }
        if self.bytes + bytes > MOST_BYTES {
            *self = Cache { revision: self.revision, ..Cache::default() };
        }
        self.bytes += bytes;
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holds_no_more_than_its_bound() {
        let mut cache = Cache::default();
        let page = Answer::file(vec![0; MOST_BYTES / 4]);
        for key in 0..10 {
            cache.keep(vec![key], &page);
            assert!(cache.answer(&[key]).is_some() && cache.answers.len() < 4);
        }
    }
}
