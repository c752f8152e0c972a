//! Which of a query's words a field's name has, so that an outline can show the fields that were asked about.

use super::vocabulary::VOCABULARY;
use super::words::{Term, split};

#[derive(Default)]
pub(in crate::catalog) struct Focus(Vec<Term>);

impl Focus {
    /// The words of `context` name the operation, and so single out none of its fields.
    pub(crate) fn new(words: &str, context: &str) -> Focus {
        let known = VOCABULARY.terms(&split(context));
        let mut terms = VOCABULARY.content(&split(words));
        terms.retain(|term| !known.contains(term) && !VOCABULARY.is_weak(*term));
        terms.truncate(u32::BITS as usize);
        Focus(terms)
    }

    /// A bit for each word that `name` has.
    pub(crate) fn words_in(&self, name: &str) -> u32 {
        if self.0.is_empty() {
            return 0;
        }
        let terms = VOCABULARY.terms(&split(name));
        self.0.iter().enumerate().filter(|(_, term)| terms.contains(term)).map(|(position, _)| 1 << position).sum()
    }
}
