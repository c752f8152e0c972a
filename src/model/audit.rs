//! The audit log, kept as sealed blocks of records.
//!
//! A block belongs to one user, workspace, controller and shelf. Runs that only read share blocks; an event, or a run that tried
//! a change, has one to itself. Writers never touch each other's blocks, so any number can write at once.

use std::ops::Range;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{ChangeRecord, ControllerId, RecordId, RunId, UserId, WorkspaceId};
use crate::crypto::Sealed;

/// Each shelf has a size budget of its own, so that a flood on one pushes nothing off another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shelf {
    /// Runs that were charged for a change. Only age deletes these.
    Changes = 0,
    /// Runs whose changes were all refused or planned. No quota bounds these.
    Attempts = 1,
    Reads = 2,
    Events = 3,
    /// Anyone who knows an email address can cause these.
    FailedSignIns = 4,
    /// Events that a token which only reads can cause.
    Exports = 5,
}

impl Shelf {
    pub const ALL: [Shelf; 6] =
        [Shelf::Changes, Shelf::Attempts, Shelf::Reads, Shelf::Events, Shelf::FailedSignIns, Shelf::Exports];

    /// The others hold events.
    pub fn holds_runs(self) -> bool {
        matches!(self, Shelf::Changes | Shelf::Attempts | Shelf::Reads)
    }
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
    /// The one that its runs used, or that its event is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub controller: Option<ControllerId>,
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
    /// To write with it. One that is stored already only gets its new fate. Reading a block leaves them out.
    pub changes: Vec<ChangeRecord>,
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

impl From<RunId> for RecordId {
    fn from(run: RunId) -> RecordId {
        RecordId(run.0)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Scope {
    User(UserId),
    /// What the user did while in the workspace.
    UserIn(UserId, WorkspaceId),
    UserOrWorkspace(UserId, WorkspaceId),
}

#[derive(Clone, Debug)]
pub struct BlockQuery {
    pub scope: Scope,
    pub shelves: Vec<Shelf>,
    pub ids: Range<RecordId>,
    /// Only blocks with a record older than this.
    pub oldest_below: RecordId,
    /// Only blocks with one of these, unless it is empty.
    pub tags: Vec<&'static str>,
    pub limit: usize,
}

impl BlockQuery {
    /// The conditions that a read by owner, shelf, id and tag leaves to check.
    pub fn wants(&self, head: &BlockHead) -> bool {
        head.oldest < self.oldest_below
            && !matches!(self.scope, Scope::UserIn(_, workspace) if workspace != head.workspace)
    }
}

/// What stays on a shelf.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    pub from: RecordId,
    pub user_bytes: u64,
    pub total_bytes: u64,
}

/// A smaller version of a run's block.
#[derive(Clone, Debug)]
pub struct Shedding {
    /// Of the version that it was made from.
    pub tags_before: Vec<String>,
    /// Its changes replace the requests of stored ones, whose fates stay.
    pub block: Block,
    /// The numbers of changes to delete.
    pub dropped: Vec<u32>,
}
