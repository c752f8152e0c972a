//! Web sessions, known only by the hashes of their cookies, and counts of attempts to get one.

use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{StoreResult, TokenId, UserId};
use crate::crypto::Digest;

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

#[async_trait]
pub trait SessionStore {
    /// Ends the user's oldest sessions, to leave at most `most`.
    async fn add_session(&self, hash: Digest, session: &SessionRecord, most: usize) -> StoreResult<()>;

    async fn session(&self, hash: Digest) -> StoreResult<Option<SessionRecord>>;

    async fn end_session(&self, hash: Digest) -> StoreResult<Option<SessionRecord>>;

    /// Gives [`Guesses::next`], and stores it unless its count is above `most`. Durable within a second.
    async fn count_guess(&self, key: Digest, most: u32, now: Timestamp, window: Duration) -> StoreResult<Guesses>;

    /// Takes back up to `count`. Durable within a second.
    async fn forgive_guesses(&self, key: Digest, count: u32) -> StoreResult<()>;

    /// Removes expired sessions and counts.
    async fn sweep_sessions(&self, now: Timestamp) -> StoreResult<()>;
}
