//! Web sessions, known only by the hashes of their cookies.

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

#[async_trait]
pub trait SessionStore {
    async fn add_session(&self, hash: Digest, session: &SessionRecord) -> StoreResult<()>;

    async fn session(&self, hash: Digest) -> StoreResult<Option<SessionRecord>>;

    async fn end_session(&self, hash: Digest) -> StoreResult<()>;
}
