//! The changes of a run, each stored by itself so that it can be durable before it is sent.

use serde::{Deserialize, Deserializer, Serialize};

use crate::crypto::Sealed;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Done,
    Rejected,
    /// Sent, and nothing that came back says whether it was carried out.
    Unknown,
    NotSent,
    Planned,
}

impl Outcome {
    /// What a status says by itself. A proxy gives 502 and 504, and the API never redirects.
    pub fn of_status(status: u16) -> Outcome {
        match status {
            200..300 => Outcome::Done,
            ..400 | 502 | 504 => Outcome::Unknown,
            _ => Outcome::Rejected,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Outcome::Done => "done",
            Outcome::Rejected => "rejected",
            Outcome::Unknown => "unknown",
            Outcome::NotSent => "not_sent",
            Outcome::Planned => "planned",
        }
    }
}

/// What became of a change.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "StoredFate")]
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
}

#[derive(Deserialize)]
struct StoredFate {
    outcome: Outcome,
    status: Option<u16>,
    error: Option<String>,
}

/// Release 0.1.0 stored every change that was answered as `done`, whatever its status.
impl From<StoredFate> for Fate {
    fn from(StoredFate { outcome, status, error }: StoredFate) -> Fate {
        let outcome = status.filter(|_| outcome == Outcome::Done).map_or(outcome, Outcome::of_status);
        Fate { outcome, status, error }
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

/// For an optional member in which `null` is a value.
pub fn even_null<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}
