//! The Wi-Fi vocabulary in `vocabulary.txt`, and reading text through it.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use super::intent::Intent;
use super::words::{Term, split, stem};

/// The most words in one entry.
const LONGEST_PHRASE: usize = 5;

pub(super) static VOCABULARY: LazyLock<Vocabulary> =
    LazyLock::new(|| Vocabulary::parse(include_str!("vocabulary.txt")));

pub(super) static NO_MEANING: LazyLock<Meaning> = LazyLock::new(Meaning::default);

#[derive(Default)]
pub(super) struct Vocabulary {
    unstemmed: HashSet<String>,
    /// Keyed by a spelling's stems run together, so that spacing does not matter.
    same: HashMap<Term, Vec<Term>>,
    phrases: HashMap<Vec<Term>, Meaning>,
    /// The words that open a phrase with an intent, unstemmed.
    pub verbs: HashSet<String>,
    /// Every word in the file, for mending typos.
    pub spellings: Vec<String>,
}

/// What the vocabulary says of a word or phrase.
#[derive(Default)]
pub(super) struct Meaning {
    pub filler: bool,
    pub article: bool,
    pub preposition: bool,
    pub reading: bool,
    pub scope: bool,
    pub generic: bool,
    pub intent: Option<Intent>,
    pub alternatives: Vec<Vec<Term>>,
}

impl Vocabulary {
    fn parse(text: &str) -> Vocabulary {
        let mut section = "";
        let mut lines = Vec::new();
        for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if line.starts_with('[') { section = line } else { lines.push((section, line)) }
        }
        // The other sections are read through these two.
        lines.sort_by_key(|(section, _)| (*section != "[unstemmed]", *section != "[same]"));
        let mut vocabulary = Vocabulary::default();
        for (section, line) in lines {
            vocabulary.add(section, line);
            vocabulary.spellings.extend(split(line));
        }
        vocabulary.spellings.sort();
        vocabulary.spellings.dedup();
        vocabulary
    }

    fn add(&mut self, section: &str, line: &str) {
        let (left, right) = line.split_once(" = ").unwrap_or((line, ""));
        match section {
            "[unstemmed]" => self.unstemmed.extend(split(left)),
            "[same]" => {
                let terms: Vec<_> = left.split(' ').map(|word| Term::of(&self.stem(word))).collect();
                for spelling in right.split(", ") {
                    let key: String = split(spelling).iter().map(|word| self.stem(word)).collect();
                    self.same.insert(Term::of(&key), terms.clone());
                }
            }
            "[filler]" => self.mark(left, |meaning| meaning.filler = true),
            "[articles]" => self.mark(left, |meaning| meaning.article = true),
            "[prepositions]" => self.mark(left, |meaning| meaning.preposition = true),
            "[readings]" => self.mark(left, |meaning| meaning.reading = true),
            "[scopes]" => self.mark(left, |meaning| meaning.scope = true),
            "[generic]" => self.mark(left, |meaning| meaning.generic = true),
            "[intents]" => {
                self.verbs.extend(first_words(right));
                self.mark(right, |meaning| meaning.intent = Intent::named(left));
            }
            _ => {
                let (right, intent) = right.split_once(" @").unwrap_or((right, ""));
                self.verbs.extend(first_words(left).filter(|_| !intent.is_empty()));
                let alternatives: Vec<_> = right.split(" | ").map(|text| self.terms(&split(text))).collect();
                self.mark(left, |meaning| {
                    meaning.alternatives.extend(alternatives.iter().cloned());
                    meaning.intent = Intent::named(intent).or(meaning.intent);
                });
            }
        }
    }

    fn mark(&mut self, phrases: &str, change: impl Fn(&mut Meaning)) {
        for phrase in phrases.split(", ") {
            change(self.phrases.entry(self.terms(&split(phrase))).or_default());
        }
    }

    pub(super) fn stem(&self, word: &str) -> String {
        let singular = word.strip_suffix('s').unwrap_or(word);
        if self.unstemmed.contains(singular) { singular.to_owned() } else { stem(word) }
    }

    /// Words as terms, each spelling replaced by the usual one.
    pub(super) fn terms(&self, words: &[String]) -> Vec<Term> {
        self.located_terms(words).0
    }

    /// The same, with the position of the word that each term starts at.
    pub(super) fn located_terms(&self, words: &[String]) -> (Vec<Term>, Vec<usize>) {
        let mut origins = Vec::new();
        let stems: Vec<_> = words.iter().map(|word| self.stem(word)).collect();
        let mut terms = Vec::with_capacity(stems.len());
        let mut rest = stems.as_slice();
        while let Some(first) = rest.first() {
            let mut key = Term::of("");
            let mut longest = None;
            for (position, stem) in rest.iter().take(LONGEST_PHRASE).enumerate() {
                key = key.extended(stem);
                longest = self.same.get(&key).map(|usual| (position + 1, usual)).or(longest);
            }
            match longest {
                Some((_, usual)) => terms.extend(usual),
                None => terms.push(Term::of(first)),
            }
            origins.resize(terms.len(), stems.len() - rest.len());
            rest = &rest[longest.map_or(1, |(length, _)| length)..];
        }
        (terms, origins)
    }

    /// The terms of a document's text, without filler.
    pub(super) fn content(&self, words: &[String]) -> Vec<Term> {
        let mut terms = self.terms(words);
        terms.retain(|term| !self.is_filler(*term));
        terms
    }

    pub(super) fn of(&self, term: Term) -> Option<&Meaning> {
        self.phrases.get([term].as_slice())
    }

    pub(super) fn is_filler(&self, term: Term) -> bool {
        self.of(term).is_some_and(|meaning| meaning.filler)
    }

    /// Whether a term says little about which resource is meant.
    pub(super) fn is_weak(&self, term: Term) -> bool {
        self.of(term).is_some_and(|it| it.generic || it.intent.is_some_and(|intent| intent != Intent::Act))
    }

    /// The longest entry that `terms` opens with, and its length.
    pub(super) fn opening(&self, terms: &[Term]) -> Option<(usize, &Meaning)> {
        (1..=terms.len().min(LONGEST_PHRASE))
            .rev()
            .find_map(|length| Some((length, self.phrases.get(&terms[..length])?)))
    }
}

fn first_words(phrases: &str) -> impl Iterator<Item = String> {
    phrases.split(", ").filter_map(|phrase| split(phrase).into_iter().next())
}
