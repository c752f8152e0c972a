//! The descriptions in `topics.txt`, and which operations each one describes.

use std::sync::LazyLock;

use super::index::{Occurrences, Part};
use super::intent::Effect;
use super::vocabulary::VOCABULARY;
use super::words::{Term, split};

struct Topic {
    names: Vec<Term>,
    whole_subject: bool,
    reads: Option<bool>,
    description: Vec<Term>,
}

static TOPICS: LazyLock<Vec<Topic>> = LazyLock::new(|| {
    let lines = include_str!("topics.txt").lines().filter(|line| !line.starts_with('#'));
    let topic = |(key, description): (&str, &str)| {
        let (names, only) = key.split_once(" @").unzip();
        Topic {
            names: VOCABULARY.content(&split(names.unwrap_or(key))),
            whole_subject: key.starts_with('^'),
            reads: only.map(|only| only == "read"),
            description: VOCABULARY.content(&split(description)),
        }
    };
    lines.filter_map(|line| line.split_once(": ")).map(topic).collect()
});

/// Adds the description of each topic that fits an operation. `names` are the terms of its tag and path.
pub(super) fn describe(occurrences: &mut Occurrences, names: &[Term], subject: &[Term], effect: Effect) {
    let fits = |topic: &&Topic| {
        effect != Effect::Resets
            && topic.reads.is_none_or(|reads| reads == effect.reads())
            && topic.names.iter().all(|name| names.contains(name))
            && (!topic.whole_subject || subject.iter().all(|term| topic.names.contains(term)))
    };
    TOPICS.iter().filter(fits).for_each(|topic| occurrences.add_phrase(&topic.description, Part::Topic));
}
