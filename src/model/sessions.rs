//! Web sessions, known only by the hashes of their cookies, and counts of attempts to get one.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{TokenId, UserId};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SessionRecord {
    pub id: TokenId,
    pub user: UserId,
    pub expires_at: Timestamp,
}

/// A window opens with the first attempt.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Guesses {
    pub count: u32,
    pub expires_at: Timestamp,
}

impl Guesses {
    /// What is left once `count` are taken back.
    pub fn less(self, count: u32) -> Option<Guesses> {
        (self.count > count).then(|| Guesses { count: self.count - count, ..self })
    }

    /// The record after one more attempt.
    pub fn next(earlier: Option<Guesses>, now: Timestamp, window: Duration) -> Guesses {
        match earlier.filter(|earlier| now < earlier.expires_at) {
            Some(open) => Guesses { count: open.count + 1, ..open },
            None => Guesses { count: 1, expires_at: now + window },
        }
    }
}
