//! The audit log, kept as sealed blocks of records.

use super::StoreResult;
use crate::crypto::Vault;
use crate::model::*;
use async_trait::async_trait;
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::ops::Range;

#[async_trait]
pub trait AuditStore {
    /// Adds blocks, or replaces those with the same ids. Durable only after [`flush`](super::Store::flush).
    async fn put_blocks(&self, blocks: Vec<Block>) -> StoreResult<()>;

    /// Adds to a run that [`charge_run`](super::QuotaStore::charge_run) has stored, and fails if that is gone.
    async fn add_change(&self, run: RecordId, change: &ChangeRecord) -> StoreResult<()>;

    /// Need not be durable when it returns: until it is, the change reads as `unknown`.
    async fn settle_change(&self, run: RecordId, number: u32, fate: Fate) -> StoreResult<()>;

    /// Highest id first.
    async fn blocks(&self, query: BlockQuery) -> StoreResult<Vec<Block>>;

    /// Those at `places` in the order of their numbers.
    async fn changes(&self, run: RecordId, places: Range<usize>) -> StoreResult<Vec<ChangeRecord>>;

    /// What one user holds on a shelf, or all users.
    async fn audit_bytes(&self, shelf: Shelf, user: Option<UserId>) -> StoreResult<u64>;

    /// The users who hold more than `above` bytes on a shelf, and how many.
    async fn audit_holders(&self, shelf: Shelf, above: u64) -> StoreResult<Vec<(UserId, u64)>>;

    /// A user's blocks past `after` that lack a tag, lowest id first.
    async fn oldest_blocks(
        &self,
        user: UserId,
        shelf: Shelf,
        after: RecordId,
        without_tag: &'static str,
        limit: usize,
    ) -> StoreResult<Vec<Block>>;

    /// All or nothing, and nothing if the block is gone or its tags have changed. Need not be durable.
    async fn shed(&self, shedding: Shedding) -> StoreResult<()>;

    /// Deletes the oldest blocks, with their changes, until the shelf is within `keep`.
    async fn trim_audit(&self, shelf: Shelf, keep: Retention) -> StoreResult<()>;
}

impl Block {
    pub fn seal(vault: &Vault, head: BlockHead, content: &impl Serialize) -> StoreResult<Block> {
        let sealed = vault.seal("audit block", head.user, serde_json::to_vec(content)?);
        Ok(Block { head, sealed, changes: Vec::new() })
    }

    pub fn open<T: DeserializeOwned>(&self, vault: &Vault) -> StoreResult<T> {
        Ok(serde_json::from_slice(&vault.open("audit block", self.head.user, &self.sealed)?)?)
    }
}

impl AuditEvent {
    /// `workspace` is where the user is now.
    pub(crate) fn seal(&self, vault: &Vault, workspace: WorkspaceId, now: Timestamp) -> StoreResult<Block> {
        let (shelf, outcome) = match self.record.kind {
            EventKind::SignInFailed => (Shelf::FailedSignIns, "failed"),
            EventKind::ExportCreated | EventKind::ExportEdited | EventKind::ExportDeleted => (Shelf::Exports, "ok"),
            _ => (Shelf::Events, "ok"),
        };
        let id = RecordId::new(now);
        let tags = vec![self.record.kind.name().into(), outcome.into()];
        let workspace = self.workspace.unwrap_or(workspace);
        Block::seal(vault, BlockHead { id, oldest: id, user: self.user, workspace, shelf, tags }, &self.record)
    }
}
