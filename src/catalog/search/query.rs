//! A query as ideas, each with the ways a document may put it, and one intent.

use super::Index;
use super::intent::Intent;
use super::spelling::{is_known, respelled, unglued};
use super::vocabulary::{Meaning, NO_MEANING, VOCABULARY};
use super::weights::{CIRCUMSTANCE, SYNONYM, VAGUE};
use super::words::{Term, split};

const MOST_WORDS: usize = 40;

pub(super) struct Query {
    pub ideas: Vec<Idea>,
    pub intent: Intent,
}

pub(super) struct Idea {
    pub wordings: Vec<Wording>,
}

pub(super) struct Wording {
    pub terms: Vec<Term>,
    pub weight: f32,
}

/// A run of the query's terms that the vocabulary knows as one, or a single term.
struct Phrase<'a> {
    terms: &'a [Term],
    first_word: &'a str,
    meaning: &'a Meaning,
}

impl Query {
    pub(super) fn parse(text: &str, indexes: &[&Index]) -> Query {
        let words = corrected_words(text, indexes);
        let (terms, origins) = VOCABULARY.located_terms(&words);
        let mut phrases = Vec::new();
        let mut start = 0;
        while start < terms.len() {
            let (length, meaning) = VOCABULARY.opening(&terms[start..]).unwrap_or((1, &NO_MEANING));
            phrases.push(Phrase { terms: &terms[start..start + length], first_word: &words[origins[start]], meaning });
            start += length;
        }
        Query { ideas: ideas(&phrases), intent: intent(&phrases) }
    }

    pub(super) fn terms(&self) -> impl Iterator<Item = Term> {
        self.ideas.iter().flat_map(|idea| &idea.wordings).flat_map(|wording| wording.terms.iter().copied())
    }

    /// The pairs of terms that stand next to each other in some wording of the query.
    pub(super) fn pairs(&self) -> Vec<Term> {
        let within = self.ideas.iter().flat_map(|idea| &idea.wordings).flat_map(|wording| wording.terms.windows(2));
        let mut pairs: Vec<_> = within.map(|pair| pair[0].paired(pair[1])).collect();
        for neighbours in self.ideas.windows(2) {
            for left in neighbours[0].wordings.iter().filter_map(|wording| wording.terms.last()) {
                let rights = neighbours[1].wordings.iter().filter_map(|wording| wording.terms.first());
                pairs.extend(rights.map(|right| left.paired(*right)));
            }
        }
        pairs.sort_unstable();
        pairs.dedup();
        pairs
    }
}

impl Phrase<'_> {
    /// "Blocked clients" and "recent upgrades" describe things: they ask for no blocking or upgrading.
    fn intent(&self) -> Option<Intent> {
        let word = self.first_word;
        let intent = self.meaning.intent?;
        match intent {
            _ if VOCABULARY.verbs.contains(word) || word.ends_with("ing") => Some(intent),
            _ if word.ends_with("ed") => Some(Intent::Question),
            Intent::Act if !word.ends_with('s') && !word.ends_with("ion") => Some(intent),
            _ => None,
        }
    }
}

fn ideas(phrases: &[Phrase]) -> Vec<Idea> {
    let mut ideas = Vec::new();
    let mut emphasis = 1.0;
    for (position, phrase) in phrases.iter().enumerate() {
        if phrase.meaning.preposition && !ideas.is_empty() {
            emphasis = CIRCUMSTANCE;
        }
        // Whether a summary happens to say "list" or "retrieve" tells nothing.
        let only_asks = matches!(phrase.intent(), Some(Intent::List | Intent::Read)) && phrase.meaning.generic;
        if phrase.meaning.filler || only_asks || phrases[..position].iter().any(|earlier| earlier.terms == phrase.terms)
        {
            continue;
        }
        let is_number =
            phrase.first_word.starts_with(char::is_numeric) && phrase.terms == [Term::of(phrase.first_word)];
        let mut own = phrase.terms.to_vec();
        own.retain(|term| !VOCABULARY.is_filler(*term));
        let mut wordings = vec![Wording { terms: own, weight: if is_number { emphasis * VAGUE } else { emphasis } }];
        let synonym = emphasis * if phrase.meaning.generic { VAGUE } else { SYNONYM };
        let others = phrase.meaning.alternatives.iter();
        wordings.extend(others.map(|terms| Wording { terms: terms.clone(), weight: synonym }));
        wordings.retain(|wording| !wording.terms.is_empty());
        ideas.push(Idea { wordings });
    }
    ideas
}

fn intent(phrases: &[Phrase]) -> Intent {
    let ends_in_reading = phrases.len() > 1 && phrases.last().is_some_and(|last| last.meaning.reading);
    let takes_object = phrases.get(1).is_some_and(|second| second.meaning.article);
    match phrases.first().map(|first| (first.intent(), first.meaning.filler)) {
        Some((Some(Intent::Act), _)) if ends_in_reading && !takes_object => Intent::Read,
        Some((Some(intent), _)) => intent,
        Some((None, false)) if takes_object => Intent::Update,
        // "Which" that does not open the query is only grammar, and gives way to any verb.
        _ => match phrases.iter().filter_map(Phrase::intent).min_by_key(|intent| *intent == Intent::Question) {
            None | Some(Intent::Act) if ends_in_reading => Intent::Read,
            found => found.unwrap_or(Intent::Unstated),
        },
    }
}

fn corrected_words(text: &str, indexes: &[&Index]) -> Vec<String> {
    let known: Vec<_> = indexes.iter().map(|index| &index.spellings).collect();
    let is_address = |chunk: &str| chunk.matches([':', '.']).count() >= 3 && chunk.contains(char::is_numeric);
    let typed = text.split([' ', '/']).filter(|chunk| !is_address(chunk) && !chunk.starts_with('{')).flat_map(split);
    let correct = |word: String| {
        let term = Term::of(&VOCABULARY.stem(&word));
        let understood = VOCABULARY.of(term).is_some() || indexes.iter().any(|it| !it.postings(term).is_empty());
        if understood || is_known(&word, &known) {
            return vec![word];
        }
        respelled(&word, &known).map_or_else(|| unglued(word, &known), |corrected| vec![corrected.into()])
    };
    typed.take(MOST_WORDS).flat_map(correct).collect()
}
