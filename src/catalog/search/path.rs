//! What an operation's path says it is about.

use super::index::{Occurrences, Part};
use super::spelling::{Spellings, unglued};
use super::vocabulary::VOCABULARY;
use super::weights::{ANCESTOR_SHARE, SCOPE_SHARE, WEAK_SHARE};
use super::words::{Term, split};
use crate::catalog::route::{is_placeholder, segments};

pub(super) const MOST_QUALIFIERS: usize = 16;

#[derive(Default)]
pub(super) struct PathTerms {
    /// The telling terms of the last segment that has any.
    pub subject: Vec<Term>,
    /// Every term, with how much it counts against the operation when the query lacks it.
    pub qualifiers: Vec<(Term, f32)>,
}

impl PathTerms {
    /// Reads `path`, adding its terms to `occurrences`.
    pub(super) fn read(path: &str, spellings: &Spellings, occurrences: &mut Occurrences) -> PathTerms {
        let mut read = PathTerms::default();
        let mut before_id = false;
        for segment in segments(path).rev() {
            if !is_placeholder(segment) {
                let words: Vec<_> = split(segment).into_iter().flat_map(|word| unglued(word, &[spellings])).collect();
                read.add(&VOCABULARY.content(&words), before_id, occurrences);
            }
            before_id = is_placeholder(segment);
        }
        read
    }

    fn add(&mut self, terms: &[Term], before_id: bool, occurrences: &mut Occurrences) {
        let is_scope = |term: &Term| VOCABULARY.of(*term).is_some_and(|meaning| meaning.scope);
        let (part, share) = match (self.subject.is_empty(), before_id) {
            (true, _) => (Part::Subject, 1.0),
            (false, true) if terms.iter().all(is_scope) => (Part::Path, SCOPE_SHARE),
            (false, _) => (Part::Path, ANCESTOR_SHARE),
        };
        occurrences.add_phrase(terms, part);
        for &term in terms {
            let weak = VOCABULARY.is_weak(term);
            if self.qualifiers.len() < MOST_QUALIFIERS && self.qualifiers.iter().all(|(known, _)| *known != term) {
                self.qualifiers.push((term, if weak { share * WEAK_SHARE } else { share }));
            }
            if part == Part::Subject && !weak {
                self.subject.push(term);
            }
        }
    }
}
