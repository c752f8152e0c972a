//! Correcting words that no document knows: typos, and two words run together.

use super::vocabulary::VOCABULARY;

/// Known words, sorted.
pub(super) type Spellings = Box<[String]>;

fn lists<'a>(known: &[&'a Spellings]) -> impl Iterator<Item = &'a [String]> {
    known.iter().map(|list| &list[..]).chain([VOCABULARY.spellings.as_slice()])
}

pub(super) fn is_known(word: &str, known: &[&Spellings]) -> bool {
    let has = |word: &str| lists(known).any(|list| list.binary_search_by(|it| it.as_str().cmp(word)).is_ok());
    has(word) || word.strip_suffix('s').is_some_and(has)
}

/// `wlangroups` as `wlan` and `groups`; any other word as it is.
pub(super) fn unglued(word: String, known: &[&Spellings]) -> Vec<String> {
    if word.len() < 6 || is_known(&word, known) {
        return vec![word];
    }
    let mut halves = (2..word.len() - 2).rev().map(|at| word.split_at(at));
    match halves.find(|(left, right)| is_known(left, known) && is_known(right, known)) {
        Some((left, right)) => vec![left.into(), right.into()],
        None => vec![word],
    }
}

/// The known word that `word` is a slip for. People rarely get the first letter wrong.
pub(super) fn respelled<'a>(word: &str, known: &[&'a Spellings]) -> Option<&'a str> {
    let slips = match word.len() {
        0..4 => return None,
        4..9 => 1,
        _ => 2,
    };
    let initial = word.as_bytes()[0];
    let same_initial = |list: &'a [String]| {
        let from = &list[list.partition_point(|it| it.as_bytes()[0] < initial)..];
        &from[..from.partition_point(|it| it.as_bytes()[0] == initial)]
    };
    lists(known)
        .flat_map(same_initial)
        .filter(|candidate| candidate.len() > 3 && candidate.len().abs_diff(word.len()) <= slips)
        .map(|candidate| (strsim::osa_distance(word, candidate), candidate.as_str()))
        // One wrong letter in a short word more often makes another real word than a typo.
        .filter(|(distance, candidate)| *distance <= slips && (word.len() > 5 || has_letters_of(candidate, word)))
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

fn has_letters_of(candidate: &str, word: &str) -> bool {
    word.chars().all(|letter| candidate.contains(letter))
}
