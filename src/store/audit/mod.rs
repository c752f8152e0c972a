//! The audit log, kept as sealed blocks of records.
//!
//! A block belongs to one user, workspace and shelf. Runs that only read share blocks; an event, or a run that tried
//! a change, has one to itself. Writers never touch each other's blocks, so any number can write at once.

mod events;

use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::events::{AuditEvent, EventKind, EventRecord};
use super::{RecordId, StoreResult, UserId, WorkspaceId};
use crate::crypto::{Sealed, Vault};

/// Each shelf has a size budget of its own, so that a flood on one pushes nothing off another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shelf {
    /// Runs that were charged for a change.
    Changes = 0,
    /// Runs whose changes were all refused or planned. No quota bounds these.
    Attempts = 1,
    Reads = 2,
    Events = 3,
    /// Anyone who knows an email address can cause these.
    FailedSignIns = 4,
}

impl Shelf {
    pub const ALL: [Shelf; 5] = [Shelf::Changes, Shelf::Attempts, Shelf::Reads, Shelf::Events, Shelf::FailedSignIns];
}

/// What the store may know of a block.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BlockHead {
    /// That of its newest record.
    pub id: RecordId,
    /// At most [`BlockHead::SPAN`] before `id`.
    pub oldest: RecordId,
    pub user: UserId,
    /// Where the user was at the time.
    pub workspace: WorkspaceId,
    pub shelf: Shelf,
    /// The kinds and outcomes that occur in it, so that a search can pass it by unopened.
    pub tags: Vec<String>,
}

impl BlockHead {
    pub const SPAN: Duration = Duration::from_secs(2);
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Block {
    pub head: BlockHead,
    pub sealed: Sealed,
}

impl Block {
    pub fn seal(vault: &Vault, head: BlockHead, content: &impl Serialize) -> StoreResult<Block> {
        Ok(Block { sealed: vault.seal("audit block", head.user, serde_json::to_vec(content)?), head })
    }

    pub fn open<T: DeserializeOwned>(&self, vault: &Vault) -> StoreResult<T> {
        Ok(serde_json::from_slice(&vault.open("audit block", self.head.user, &self.sealed)?)?)
    }
}

impl RecordId {
    /// Sorts before every id made at or after `time`, and after all others.
    pub fn first_at(time: Timestamp) -> RecordId {
        RecordId(((time.as_millisecond().max(0) as u128) << 80).to_be_bytes())
    }

    pub fn time(self) -> Timestamp {
        Timestamp::from_millisecond((u128::from_be_bytes(self.0) >> 80) as i64).unwrap_or(Timestamp::MAX)
    }
}

#[async_trait]
pub trait AuditStore {
    /// Adds blocks, or replaces those with the same ids. Durable only after [`flush`](super::Store::flush).
    async fn put_blocks(&self, blocks: Vec<Block>) -> StoreResult<()>;
}
