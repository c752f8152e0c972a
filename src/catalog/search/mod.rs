//! Ranking operations against an admin's words. `docs/development/search.md` explains the method.

mod fields;
mod focus;
mod index;
mod intent;
mod path;
mod query;
mod spelling;
mod topics;
mod vocabulary;
mod weights;
mod words;

use std::collections::HashMap;

pub(super) use focus::Focus;
pub(super) use index::Index;
use index::Part;
use query::{Query, Wording};
use vocabulary::VOCABULARY;
use weights::{
    BASE_RARITY, FIELD_COMMONNESS, LONG_WORDING, PAIR, PART_WORTH, REPETITION, SWITCH_NAMED, SWITCH_UNNAMED,
    SWITCH_WORD, UNASKED, WEAK_WORD,
};
use words::{Term, split};

use super::{Entry, Scope};
use crate::model::Surface;

/// An operation whose words match less than this part of the best match is no result.
const CUT_OFF: f32 = 0.3;
/// The share of its ideal score that the best match of a query needs, for the results to come without a warning.
const GOOD_FIT: f32 = 0.4;
/// Puts first an operation that the query names by its path or id.
const NAMED_OUTRIGHT: f32 = 1000.0;
const SWITCH: Term = Term::of("switch");

impl<'a> Scope<'a> {
    /// The operations that match, best first.
    pub(super) fn search(&self, text: &str, wanted: impl Fn(&Entry) -> bool) -> Vec<Entry<'a>> {
        self.ranking(text, wanted).entries
    }

    pub(super) fn ranking(&self, text: &str, wanted: impl Fn(&Entry) -> bool) -> Ranking<'a> {
        let indexes: Vec<_> = self.documents.iter().map(|(_, document)| document.index()).collect();
        let query = Query::parse(text, &indexes);
        let mut asked: Vec<_> = query.terms().collect();
        asked.sort_unstable();
        let is_asked = |term: &Term| asked.binary_search(term).is_ok();
        let switch_named = is_asked(&SWITCH);
        let only_a_verb = query.ideas.is_empty() && query.intent != intent::Intent::Unstated;
        let last_word = text.rsplit(' ').next().unwrap_or_default();

        let profiles = indexes.iter().flat_map(|index| &index.profiles);
        let mut found = Vec::new();
        for ((entry, profile), mut matched) in self.entries().zip(profiles).zip(matches(&query, &indexes)) {
            let mut prior = profile.prior + query.intent.agreement(profile.effect);
            match entry.surface {
                Surface::Switchm if switch_named => matched += SWITCH_NAMED,
                Surface::Switchm => prior -= SWITCH_UNNAMED,
                Surface::Wsg => {}
            }
            let names = [&entry.operation.path, &entry.operation.id];
            let outright = !last_word.is_empty() && names.iter().any(|name| name.eq_ignore_ascii_case(last_word));
            if (matched > 0.0 || outright || only_a_verb) && wanted(&entry) {
                let unasked = profile.qualifiers.iter().filter(|(term, _)| !is_asked(term));
                prior -= UNASKED * unasked.map(|(_, share)| share).sum::<f32>();
                prior += if outright { NAMED_OUTRIGHT } else { 0.0 };
                found.push(Found { entry, score: matched + prior, matched, outright, profile });
            }
        }

        let best = found.iter().map(|it| it.matched).fold(0.0, f32::max);
        found.retain(|it| it.outright || it.matched >= best * CUT_OFF);
        found.sort_by(|a, b| b.score.total_cmp(&a.score));
        let mut repeats = HashMap::new();
        for it in &mut found {
            let earlier = repeats.entry((it.entry.surface, it.profile.tag, it.profile.effect as u8)).or_insert(0.0);
            it.score -= REPETITION * *earlier;
            *earlier += 1.0;
        }
        found.sort_by(|a, b| b.score.total_cmp(&a.score));
        let share = best / ideal(&query, &indexes);
        let fits_well = found.first().is_some_and(|first| first.outright || only_a_verb || share >= GOOD_FIT);
        Ranking { entries: found.into_iter().map(|it| it.entry).collect(), fits_well }
    }
}

pub(super) struct Ranking<'a> {
    pub entries: Vec<Entry<'a>>,
    pub fits_well: bool,
}

/// What an operation would score that had each idea of the query, in its own words, as its subject.
fn ideal(query: &Query, indexes: &[&Index]) -> f32 {
    let own = query.ideas.iter().filter_map(|idea| idea.wordings.first());
    own.flat_map(|wording| wording.terms.iter().map(|&term| worth(wording, term, indexes))).sum()
}

fn worth(wording: &Wording, term: Term, indexes: &[&Index]) -> f32 {
    let strength = match term {
        SWITCH => SWITCH_WORD,
        _ if VOCABULARY.is_weak(term) => WEAK_WORD,
        _ => 1.0,
    };
    wording.weight / (wording.terms.len() as f32).powf(LONG_WORDING) * strength * rarity(indexes, term)
}

struct Found<'a> {
    entry: Entry<'a>,
    profile: &'a index::Profile,
    /// The part of `score` that comes from words.
    matched: f32,
    outright: bool,
    score: f32,
}

/// How well each operation's words match, in the order of `indexes`. An idea counts once, by its best wording.
fn matches(query: &Query, indexes: &[&Index]) -> Vec<f32> {
    let operations = indexes.iter().map(|index| index.profiles.len()).sum();
    let [mut total, mut best, mut current] = [(); 3].map(|()| vec![0.0_f32; operations]);
    for idea in &query.ideas {
        for wording in &idea.wordings {
            for &term in &wording.terms {
                credit(&mut current, indexes, term, worth(wording, term, indexes));
            }
            best.iter_mut().zip(&mut current).for_each(|(best, current)| *best = best.max(std::mem::take(current)));
        }
        total.iter_mut().zip(&mut best).for_each(|(total, best)| *total += std::mem::take(best));
    }
    for pair in query.pairs() {
        credit(&mut total, indexes, pair, PAIR);
    }
    total
}

fn credit(scores: &mut [f32], indexes: &[&Index], term: Term, worth: f32) {
    let mut first = 0;
    for index in indexes {
        for posting in index.postings(term) {
            let operation = posting.operation as usize;
            let focus = if posting.part < Part::Field { 1.0 } else { index.profiles[operation].focus };
            scores[first + operation] += worth * focus * PART_WORTH[posting.part as usize];
        }
        first += index.profiles.len();
    }
}

/// Counted over tags, not operations, so that a resource's hundred sub-paths do not make its name common.
fn rarity(indexes: &[&Index], term: Term) -> f32 {
    let tags: usize = indexes.iter().map(|index| index.tags).sum();
    let firsts = indexes.iter().flat_map(|index| index.postings(term)).filter(|posting| posting.first_of_tag);
    let with_term: f32 = firsts.map(|posting| if posting.part < Part::Topic { 1.0 } else { FIELD_COMMONNESS }).sum();
    BASE_RARITY + ((tags as f32 + 1.0) / (with_term + 1.0)).ln()
}

/// Whether a field's description says more than its name and its resource's do.
pub(super) fn adds_meaning(description: &str, name: &str, context: &str) -> bool {
    let known = VOCABULARY.terms(&split(&format!("{name} {context}")));
    let mut new = VOCABULARY.content(&split(description));
    new.retain(|term| !known.contains(term) && !VOCABULARY.is_weak(*term));
    new.len() > 2
}
