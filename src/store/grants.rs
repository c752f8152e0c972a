//! How an OAuth grant begins and is renewed: authorization codes and refresh tokens, known only by their hashes.

use super::StoreResult;
use crate::crypto::Digest;
use crate::model::*;
use async_trait::async_trait;
use jiff::Timestamp;

#[async_trait]
pub trait GrantStore {
    /// Also keeps the client's registration for good, and drops the user's oldest codes beyond `most`. False, and
    /// nothing is written, if the user is gone.
    async fn add_code(&self, hash: Digest, code: &CodeRecord, most: usize) -> StoreResult<bool>;

    async fn code(&self, hash: Digest) -> StoreResult<Option<CodeRecord>>;

    /// Makes the code's grant, among at most `most` of its user's: see [`displaced_grants`].
    async fn redeem_code(&self, hash: Digest, first: Pair, most: usize) -> StoreResult<Redemption>;

    async fn grant_of_family(&self, family: Digest) -> StoreResult<Option<TokenRecord>>;

    /// Carries out [`Rotation::verdict`]. A repeat, too, returns only once its successor is durable.
    async fn rotate(&self, rotation: &Rotation) -> StoreResult<Rotated>;

    /// Removes at most `most` codes, tokens, successors, registrations and registration counts that have expired, and
    /// says how many. Not durable when it returns.
    async fn sweep_tokens(&self, now: Timestamp, most: usize) -> StoreResult<usize>;
}
