//! Web sessions, known only by the hashes of their cookies, and counts of attempts to get one.

use super::StoreResult;
use crate::crypto::Digest;
use crate::model::*;
use async_trait::async_trait;
use jiff::Timestamp;
use std::time::Duration;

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
