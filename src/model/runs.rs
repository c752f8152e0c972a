//! Background runs. All that a reader needs is here, so that any replica can collect or cancel one.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Access, ControllerId, RunId, UserId};
use crate::crypto::Sealed;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    Running,
    Done,
    Failed,
    Cancelled,
    Interrupted,
}

impl RunStatus {
    pub fn name(self) -> &'static str {
        match self {
            RunStatus::Running => "running",
            RunStatus::Done => "done",
            RunStatus::Failed => "failed",
            RunStatus::Cancelled => "cancelled",
            RunStatus::Interrupted => "interrupted",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunRecord {
    pub id: RunId,
    pub user: UserId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub controller: Option<ControllerId>,
    /// That of the token that started it.
    pub access: Access,
    /// The label of that token or client.
    pub client: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    /// The start of its program, which the audit log may not have until the run ends.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub program_start: Option<Sealed>,
    pub started_at: Timestamp,
    /// The replica that runs it keeps this ahead of the clock.
    pub lease_until: Timestamp,
    pub cancel_requested: bool,
    pub ended: Option<(RunStatus, Timestamp)>,
    /// It is done, but not all that it asked for was.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
    pub expires_at: Timestamp,
}

#[derive(Clone, Copy, Debug)]
pub enum RunChange {
    /// A lease that has lapsed stays so, since someone may have been told that the run was interrupted.
    Renew {
        now: Timestamp,
        until: Timestamp,
    },
    Cancel,
    End {
        status: RunStatus,
        partial: bool,
        at: Timestamp,
        expires_at: Timestamp,
    },
}

impl RunRecord {
    pub fn status(&self, now: Timestamp) -> RunStatus {
        match self.ended {
            Some((status, _)) => status,
            None if now < self.lease_until => RunStatus::Running,
            None => RunStatus::Interrupted,
        }
    }

    /// Whether this may begin beside its user's `held` runs.
    pub fn fits_beside(&self, held: &[RunRecord], most: usize) -> bool {
        held.iter().filter(|held| held.status(self.started_at) == RunStatus::Running).count() < most
    }

    pub fn apply(&mut self, change: RunChange) {
        match change {
            _ if self.ended.is_some() => {}
            RunChange::Renew { now, until } if now < self.lease_until => self.lease_until = until,
            RunChange::Renew { .. } => {}
            RunChange::Cancel => self.cancel_requested = true,
            RunChange::End { status, partial, at, expires_at } => {
                self.ended = Some((status, at));
                self.partial = partial;
                self.expires_at = expires_at;
            }
        }
    }
}
