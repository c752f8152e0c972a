//! What is kept so that a run can be undone, and undone once.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{RunId, UserId};
use crate::crypto::Sealed;

/// One change with the state before it, secrets included. It is durable before the change is sent.
#[derive(Clone, Debug)]
pub struct OriginalRecord {
    pub user: UserId,
    pub run: RunId,
    /// That of its [`ChangeRecord`](super::ChangeRecord).
    pub number: u32,
    pub expires_at: Timestamp,
    pub sealed: Sealed,
}

/// The latest attempt to undo a run.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct UndoRecord {
    pub author: UserId,
    pub run: RunId,
    /// The run that undoes it, and who asked for that.
    pub undo: RunId,
    pub by: UserId,
    pub is_complete: bool,
    /// No attempt so far has sent a step. It is false while one is under way, since that may be cut off.
    #[serde(default)]
    pub sent_nothing: bool,
    pub expires_at: Timestamp,
}
