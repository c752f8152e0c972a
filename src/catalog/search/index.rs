//! Which terms each operation has, and where. Built on the first search.

use std::collections::{BTreeSet, HashMap};

use super::fields::FieldReader;
use super::intent::Effect;
use super::path::{MOST_QUALIFIERS, PathTerms};
use super::spelling::Spellings;
use super::topics;
use super::vocabulary::VOCABULARY;
use super::weights::{DILUTION, FAMILY, LEGACY, PATCHES, WIDTH};
use super::words::{Term, split};
use crate::catalog::Document;

/// An average over the document, so that a few wide schemas fit.
const POSTINGS_PER_OPERATION: usize = 100;
const SPARE_POSTINGS: usize = 20_000;
const MOST_SPELLINGS: usize = 4_000;

/// Where a term occurs in an operation, the most telling first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Part {
    /// The last segment of the path that names something.
    Subject,
    Tag,
    Summary,
    Path,
    /// The description that `topics.txt` lends it.
    Topic,
    Field,
    InnerField,
    /// A description, an enum's value, or a summary's later sentences.
    Remark,
}

/// The most telling part of one operation in which each of its terms occurs.
#[derive(Default)]
pub(super) struct Occurrences(HashMap<Term, Part>);

impl Occurrences {
    fn add(&mut self, term: Term, part: Part) {
        self.0.entry(term).and_modify(|best| *best = part.min(*best)).or_insert(part);
    }

    pub(super) fn add_words(&mut self, terms: &[Term], part: Part) {
        terms.iter().for_each(|term| self.add(*term, part));
    }

    /// Adds the terms, and each pair of neighbours.
    pub(super) fn add_phrase(&mut self, terms: &[Term], part: Part) {
        self.add_words(terms, part);
        terms.windows(2).for_each(|pair| self.add(pair[0].paired(pair[1]), part));
    }
}

pub(super) struct Posting {
    term: Term,
    pub operation: u32,
    pub part: Part,
    /// Whether this is the term's first posting under the operation's tag.
    pub first_of_tag: bool,
}

/// What ranking knows of an operation before it sees a query.
pub(super) struct Profile {
    pub effect: Effect,
    pub tag: u32,
    pub prior: f32,
    /// What a match in its schemas is worth: a wide schema has most words by chance.
    pub focus: f32,
    /// The terms of its path, each with how much it counts against the operation if the query lacks it.
    pub qualifiers: Box<[(Term, f32)]>,
}

pub(in crate::catalog) struct Index {
    /// Sorted by term.
    postings: Box<[Posting]>,
    pub(super) profiles: Vec<Profile>,
    pub(super) tags: usize,
    pub(super) spellings: Spellings,
}

impl Index {
    pub(crate) fn build(document: &Document) -> Index {
        let operations = &document.operations;
        let prose = operations.iter().flat_map(|it| [&it.tag, &it.summary]).flat_map(|text| split(text));
        let mut words = BTreeSet::new();
        for word in prose.filter(|word| word.len() > 1) {
            if words.len() < MOST_SPELLINGS {
                words.insert(word);
            }
        }
        let spellings: Spellings = words.into_iter().collect();

        let mut room = posting_ceiling(operations.len());
        let mut reader = FieldReader::new(document);
        let mut tags = HashMap::new();
        let mut postings = Vec::new();
        let mut profiles = Vec::with_capacity(operations.len());
        for (number, operation) in (0..).zip(operations) {
            let (sentence, rest) = first_sentence(&operation.summary);
            let mut summary = VOCABULARY.terms(&split(sentence));
            let verb = (0..summary.len()).find_map(|start| VOCABULARY.opening(&summary[start..])?.1.intent);
            let effect = Effect::of(operation, verb);
            let fields = reader.fields(operation, effect.reads());
            let mut occurrences = fields.occurrences;
            summary.retain(|term| !VOCABULARY.is_filler(*term));
            occurrences.add_phrase(&summary, Part::Summary);
            occurrences.add_words(&VOCABULARY.content(&split(rest)), Part::Remark);
            let mut names = VOCABULARY.content(&split(&operation.tag));
            occurrences.add_phrase(&names, Part::Tag);
            let path = PathTerms::read(&operation.path, &spellings, &mut occurrences);
            names.extend(path.qualifiers.iter().map(|(term, _)| term));
            topics::describe(&mut occurrences, &names, &path.subject, effect);

            let prior = WIDTH * (fields.count as f32).ln_1p() + PATCHES * f32::from(operation.method == "PATCH")
                - LEGACY * f32::from(rest.starts_with("(for "));
            let next_tag = tags.len() as u32;
            let tag = *tags.entry(&operation.tag).or_insert(next_tag);
            let focus = 1.0 / (1.0 + DILUTION * fields.count as f32 / 100.0);
            profiles.push(Profile { effect, tag, prior, focus, qualifiers: path.qualifiers.into() });
            let mut occurrences: Vec<_> = occurrences.0.into_iter().collect();
            occurrences.sort_unstable_by_key(|&(term, part)| (part, term));
            // Later operations keep enough room for their names.
            occurrences.truncate(room - (operations.len() - profiles.len()) * (POSTINGS_PER_OPERATION / 4));
            room -= occurrences.len();
            let posting = |(term, part)| Posting { term, operation: number, part, first_of_tag: true };
            postings.extend(occurrences.into_iter().map(posting));
        }

        let mut family = vec![0.0_f32; tags.len()];
        profiles.iter().for_each(|profile| family[profile.tag as usize] += 1.0);
        profiles.iter_mut().for_each(|profile| profile.prior += FAMILY * family[profile.tag as usize].ln());

        let group = |posting: &Posting| (posting.term, profiles[posting.operation as usize].tag);
        postings.sort_unstable_by_key(|posting| (group(posting), posting.part));
        for position in 1..postings.len() {
            postings[position].first_of_tag = group(&postings[position]) != group(&postings[position - 1]);
        }
        Index { postings: postings.into(), profiles, tags: tags.len(), spellings }
    }

    pub(crate) fn weight_ceiling(operations: usize) -> usize {
        let profile = size_of::<Profile>() + MOST_QUALIFIERS * size_of::<(Term, f32)>();
        posting_ceiling(operations) * size_of::<Posting>() + operations * profile + MOST_SPELLINGS * 56
    }

    pub(super) fn postings(&self, term: Term) -> &[Posting] {
        let from = &self.postings[self.postings.partition_point(|posting| posting.term < term)..];
        &from[..from.partition_point(|posting| posting.term == term)]
    }
}

fn posting_ceiling(operations: usize) -> usize {
    operations * POSTINGS_PER_OPERATION + SPARE_POSTINGS
}

/// A summary's first sentence, and the small print after it.
fn first_sentence(summary: &str) -> (&str, &str) {
    let end = [". ", ".The", "(for "].into_iter().filter_map(|mark| summary.find(mark)).min();
    summary.split_at(end.unwrap_or(summary.len()))
}
