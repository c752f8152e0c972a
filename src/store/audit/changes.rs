//! The changes of a run, each stored by itself so that it can be durable before it is sent.

use serde::{Deserialize, Serialize};

use crate::crypto::Sealed;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The controller answered, with any status.
    Done,
    /// Sent, without an answer.
    Unknown,
    NotSent,
    Planned,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Outcome::Done => "done",
            Outcome::Unknown => "unknown",
            Outcome::NotSent => "not_sent",
            Outcome::Planned => "planned",
        }
    }
}

/// What became of a change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fate {
    pub outcome: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// The `error` that `call` gave.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl Fate {
    /// How a change is recorded before it is sent.
    pub const UNKNOWN: Fate = Fate { outcome: Outcome::Unknown, status: None, error: None };

    /// The controller answered, but not with success.
    pub fn is_rejection(&self) -> bool {
        self.status.is_some_and(|status| status >= 300)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChangeRecord {
    /// Its place in the order in which the program asked.
    pub number: u32,
    pub fate: Fate,
    /// The request, masked.
    pub sealed: Sealed,
}
