//! A run's failed calls, with the reason for each distinct cause given once.

use serde::Serialize;

use super::ledger::Target;
use crate::smartzone::ErrorKind;

/// A loop can fail without end, so only this many failed calls are kept, besides the first of each cause.
const KEPT_FAILURES: usize = 100;
const KEPT_CAUSES: usize = 20;

#[derive(Clone, Debug, Serialize)]
pub(super) struct Failure {
    #[serde(flatten)]
    pub(super) target: Target,
    pub(super) status: u16,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) error: Option<ErrorKind>,
    /// Why, with the next step. Emptied where an earlier failure has the same cause.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) message: String,
}

impl Failure {
    /// Words with digits are left out, since a message often repeats the id or the MAC address that was asked for.
    fn cause(&self) -> Cause {
        let words = self.message.split_whitespace().filter(|word| !word.contains(|it: char| it.is_ascii_digit()));
        (self.status, self.error, words.collect())
    }

    pub(super) fn sentence(&self) -> String {
        let Target { method, path, .. } = &self.target;
        let cause = self.error.map_or_else(|| self.status.to_string(), |kind| kind.name().into());
        format!("{method} {path} failed ({cause}): {}", self.message)
    }
}

type Cause = (u16, Option<ErrorKind>, String);

#[derive(Default)]
pub(super) struct Failures {
    pub(super) count: usize,
    causes: Vec<Cause>,
    /// The first of each cause.
    explained: Vec<Failure>,
    repeats: Vec<Failure>,
}

impl Failures {
    pub(super) fn add(&mut self, failure: Failure) {
        self.count += 1;
        let cause = failure.cause();
        if self.causes.len() < KEPT_CAUSES && !self.causes.contains(&cause) {
            self.causes.push(cause);
            self.explained.push(failure);
        } else if self.explained.len() + self.repeats.len() < KEPT_FAILURES {
            self.repeats.push(Failure { message: String::new(), ..failure });
        }
    }

    /// Those with a message come first, so that a list which is cut keeps every cause.
    pub(super) fn iter(&self) -> impl Iterator<Item = &Failure> {
        self.explained.iter().chain(&self.repeats)
    }
}
