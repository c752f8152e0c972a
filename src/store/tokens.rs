//! Personal tokens and OAuth grants. The bearer tokens that stand for them are known only by their hashes.

use super::StoreResult;
use crate::crypto::Digest;
use crate::model::*;
use async_trait::async_trait;
use jiff::Timestamp;

#[async_trait]
pub trait TokenStore {
    /// Adds a personal token. False, and nothing is written, if its user is gone or has `most` live ones.
    async fn add_token(&self, hash: Digest, token: &TokenRecord, most: usize) -> StoreResult<bool>;

    /// What a bearer token stands for. `expires_at` is that bearer token's own end.
    async fn token(&self, hash: Digest) -> StoreResult<Option<TokenRecord>>;

    async fn token_by_id(&self, user: UserId, id: TokenId) -> StoreResult<Option<TokenRecord>>;

    /// Oldest first.
    async fn tokens_of(&self, user: UserId) -> StoreResult<Vec<TokenRecord>>;

    /// Sets the last use, unless it has changed since `token` was read. Not durable when it returns.
    async fn note_token_use(&self, token: &TokenRecord, now: Timestamp) -> StoreResult<()>;

    /// Ends it with all its access and refresh tokens. `None` if `user` has no such token.
    async fn revoke_token(&self, user: UserId, id: TokenId) -> StoreResult<Option<TokenRecord>>;
}
