//! The terms of an operation's schemas: what a read gives, or what a change takes.

use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;

use serde_json::Value;

use super::index::{Occurrences, Part};
use super::vocabulary::VOCABULARY;
use super::words::{Term, split};
use crate::catalog::Document;
use crate::catalog::error::clipped;
use crate::catalog::operation::Operation;
use crate::catalog::reader::Reader;
use crate::catalog::schema::Schema;

/// How many operations' worth of the expansion limit a whole index may spend.
const EXPANSIONS: usize = 8;
const MOST_FIELDS: usize = 500;
const MOST_CHOICES: usize = 12;
const TEXT_CHARACTERS: usize = 100;
/// Members of every list, which say nothing of its rows.
const ENVELOPE: [&str; 6] = ["totalCount", "rawDataTotalCount", "hasMore", "firstIndex", "extra", "rbacMetadata"];

#[derive(Default)]
pub(super) struct Fields {
    pub occurrences: Occurrences,
    pub count: usize,
}

pub(super) struct FieldReader<'a> {
    document: &'a Document,
    /// Once this is spent, operations are indexed by their names alone.
    budget: usize,
    texts: HashMap<Box<str>, Vec<Term>>,
}

impl<'a> FieldReader<'a> {
    pub(super) fn new(document: &'a Document) -> Self {
        FieldReader { document, budget: document.expansion_limit.saturating_mul(EXPANSIONS), texts: HashMap::new() }
    }

    pub(super) fn fields(&mut self, operation: &Operation, reads: bool) -> Fields {
        let mut reader = Reader::new(self.document, self.budget.min(self.document.expansion_limit));
        let root = reader.signature(operation).ok().and_then(|signature| {
            let reply = || signature.successes().find_map(|(_, reply)| reply.get("schema"));
            reader.schema(if reads { reply() } else { signature.body.as_ref() }?).ok()
        });
        self.budget = self.budget.saturating_sub(reader.spent());
        root.map(|root| self.collect(&root)).unwrap_or_default()
    }

    fn collect(&mut self, root: &Rc<Schema>) -> Fields {
        let mut fields = Fields::default();
        let mut seen = HashSet::new();
        let mut queue = VecDeque::from([(root, Part::Field)]);
        while let Some((schema, part)) = queue.pop_front() {
            if !seen.insert(Rc::as_ptr(schema)) {
                continue;
            }
            queue.extend(schema.items.iter().map(|items| (items, part)));
            for choice in schema.choices().iter().take(MOST_CHOICES).filter_map(Value::as_str) {
                fields.occurrences.add_words(self.terms(choice), Part::Remark);
            }
            let own = schema.properties.iter().filter(|(name, _)| !ENVELOPE.contains(&&***name));
            for (name, property) in own.take(MOST_FIELDS - fields.count) {
                fields.count += 1;
                fields.occurrences.add_phrase(self.terms(name), part);
                fields
                    .occurrences
                    .add_words(self.terms(property.description.as_deref().unwrap_or_default()), Part::Remark);
                queue.push_back((&property.schema, if &**name == "list" { part } else { Part::InnerField }));
            }
        }
        fields
    }

    fn terms(&mut self, text: &str) -> &[Term] {
        let text = clipped(text, TEXT_CHARACTERS);
        if !self.texts.contains_key(text) {
            self.texts.insert(text.into(), VOCABULARY.content(&split(text)));
        }
        &self.texts[text]
    }
}
