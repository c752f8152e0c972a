//! The tool's reply.

use std::fmt::Display;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::accounts::Quota;
use crate::calls::CallSummary;
use crate::config::{ADVICE, PublicUrl};
use crate::crypto::random_bytes;
use crate::files::FileInfo;
use crate::model::{ErrorCode, Reader, RunId, RunStatus, Verdict, even_null};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "even_null")]
    pub result: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<RunError>,
    /// The program ended well, but not all that it asked for was done.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
    /// The first reason for which the run fell short, for an export's history.
    #[serde(skip)]
    pub shortfall: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub logs: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calls: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileInfo>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quota: Option<Quota>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<RunId>,
    /// Of a background run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<RunStatus>,
}

/// The figures of a report's `calls`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CallCounts {
    pub total: usize,
    /// The first of them.
    pub failed: Vec<serde_json::Value>,
    changes: Vec<IgnoredAny>,
    change_counts: Vec<Count>,
}

#[derive(Deserialize)]
struct Count {
    count: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunError {
    pub code: ErrorCode,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advice: Option<Box<str>>,
    /// With `conflict`: the fields that no longer hold what was expected.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conflicts: Option<Box<RawValue>>,
}

impl RunError {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> RunError {
        RunError { code, message: message.into(), line: None, column: None, advice: None, conflicts: None }
    }

    pub fn advising(self, advice: impl Into<Box<str>>) -> RunError {
        RunError { advice: Some(advice.into()), ..self }
    }

    pub(super) fn cancelled() -> RunError {
        RunError::new(ErrorCode::Cancelled, "the run was cancelled")
    }

    pub(super) fn revoked() -> RunError {
        RunError::new(
            ErrorCode::Cancelled,
            "the run was stopped, because its sign-in, token or account is no longer valid",
        )
    }

    pub(super) fn interrupted() -> RunError {
        RunError::new(ErrorCode::Interrupted, "the run was cut off when the gateway restarted or lost its store")
            .advising(ADVICE.run_lease)
    }

    pub(super) fn gave_way() -> RunError {
        RunError::new(
            ErrorCode::MemoryExceeded,
            "the gateway ran short of memory, you held the most, and this was your largest run",
        )
        .advising(ADVICE.run_memory)
    }

    pub(super) fn no_controller(gateway: &PublicUrl) -> RunError {
        RunError::new(ErrorCode::NoController, "no controller is connected")
            .advising(format!("Connect one at {gateway}/controller, then try again."))
    }

    /// The cause goes to the log, under a reference that the user can quote.
    pub fn internal(cause: impl Display) -> RunError {
        let reference = hex::encode(random_bytes::<4>());
        tracing::error!(reference, %cause, "a run failed inside the gateway");
        RunError::new(ErrorCode::Internal, format!("the gateway failed; its log has the cause under {reference}"))
            .advising("Check calls.changes for what was done, then try again.")
    }
}

impl Report {
    pub(super) fn new(outcome: Result<Box<RawValue>, RunError>, shortfall: Option<String>) -> Report {
        match outcome {
            Ok(result) => Report { result: Some(result), partial: shortfall.is_some(), shortfall, ..Report::default() },
            Err(error) => Report { shortfall, ..Report::refused(error) },
        }
    }

    /// Errors advise a client as they are made and stored. A person gets advice that a page can follow.
    pub(super) fn for_reader(mut self, reader: Reader) -> Report {
        let Some(error) = self.error.as_mut().filter(|_| reader == Reader::Person) else { return self };
        let advice = match error.code {
            ErrorCode::WallclockExceeded => {
                "History lists any changes that it made. Send independent calls together with Promise.all, or split \
                 the work. A run has more time with Background ticked."
            }
            ErrorCode::Busy => "Try again in a moment. History shows your background runs, and lets you cancel one.",
            ErrorCode::Interrupted => "It is not run again. History lists every change that it made.",
            ErrorCode::Conflict => "You can undo the rest, which leaves those objects as they are.",
            ErrorCode::Internal => "Look in History for what was done, then try again.",
            _ => return self,
        };
        error.advice = Some(advice.into());
        self
    }

    pub fn verdict(&self) -> Verdict {
        match &self.error {
            Some(error) => Verdict::Failed(error.code),
            None if self.partial => Verdict::Partial,
            None => Verdict::Ok,
        }
    }

    pub fn refused(error: RunError) -> Report {
        Report { error: Some(error), ..Report::default() }
    }

    pub(super) fn set_calls(&mut self, calls: Option<CallSummary>) {
        self.calls = calls.map(|calls| serde_json::value::to_raw_value(&calls).expect("calls are plain data"));
    }

    pub fn call_counts(&self) -> CallCounts {
        self.calls.as_ref().and_then(|calls| serde_json::from_str(calls.get()).ok()).unwrap_or_default()
    }

    /// How far the run has come, in one line.
    pub fn progress(&self) -> String {
        let calls = self.call_counts();
        let changes = calls.changes.len().max(calls.change_counts.iter().map(|it| it.count).sum());
        let last = self.logs.last().map(|line| format!(". {line:.200}")).unwrap_or_default();
        format!("Calls: {}, changes: {changes}{last}", calls.total)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a report is plain data")
    }
}
