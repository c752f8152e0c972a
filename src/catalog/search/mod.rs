//! Ranking operations against a query, by the words that they share.

use super::{Document, Entry, Scope};

pub(super) struct Index {
    texts: Vec<String>,
}

impl Index {
    pub fn build(document: &Document) -> Index {
        let text = |it: &super::Operation| format!("{} {} {}", it.path, it.tag, it.summary).to_lowercase();
        Index { texts: document.operations.iter().map(text).collect() }
    }

    pub fn weight_ceiling(operations: usize) -> usize {
        operations * 1024
    }
}

impl<'a> Scope<'a> {
    pub(super) fn search(&self, query: &str, wanted: impl Fn(&Entry) -> bool) -> Vec<Entry<'a>> {
        let query = query.to_lowercase();
        let texts = self.documents.iter().flat_map(|(_, document)| &document.index().texts);
        let shared = |text: &str| query.split_whitespace().take(32).filter(|word| text.contains(word)).count();
        let mut found: Vec<_> = self.entries().zip(texts).map(|(entry, text)| (shared(text), entry)).collect();
        found.retain(|(shared, entry)| *shared > 0 && wanted(entry));
        found.sort_by_key(|(shared, entry)| (std::cmp::Reverse(*shared), entry.operation.path.len()));
        found.into_iter().map(|(_, entry)| entry).collect()
    }
}

/// Whether a field's description says more than its name does.
pub(super) fn adds_meaning(description: &str, name: &str) -> bool {
    description.len() > name.len() + 30
}
