//! One-time links, known only by their hashes.

use super::StoreResult;
use crate::crypto::Digest;
use crate::model::*;
use async_trait::async_trait;
use jiff::Timestamp;

#[async_trait]
pub trait LinkStore {
    /// Removes what it [displaces](LinkRecord::displaces). False, and nothing is written, if its holder has `most` others.
    async fn add_link(&self, hash: Digest, link: &LinkRecord, most: usize, now: Timestamp) -> StoreResult<bool>;

    async fn link(&self, hash: Digest) -> StoreResult<Option<LinkRecord>>;

    /// Oldest first.
    async fn links_of(&self, holder: Holder) -> StoreResult<Vec<LinkRecord>>;

    /// False if `holder` has no such link.
    async fn withdraw_link(&self, holder: Holder, id: LinkId) -> StoreResult<bool>;

    async fn sweep_links(&self, now: Timestamp) -> StoreResult<()>;
}
