//! The tool's reply, and how its parts share its length.

use std::fmt::Display;

use serde::Serialize;
use serde_json::value::RawValue;

use super::Quota;
use super::ledger::{Calls, Ledger};
use crate::crypto::random_bytes;
use crate::store::RunId;

/// Kept back for what is added after the result is measured: the quota, the run's id and notes on what was cut.
const RESERVE_CHARACTERS: usize = 900;

#[derive(Debug, Default, Serialize)]
pub struct Report {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<RunError>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub logs: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calls: Option<Calls>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quota: Option<Quota>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<RunId>,
}

#[derive(Clone, Debug, Serialize)]
pub struct RunError {
    pub code: ErrorCode,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advice: Option<Box<str>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "&'static str")]
pub enum ErrorCode {
    InvalidArguments,
    CodeTooLong,
    SyntaxError,
    RuntimeError,
    WallclockExceeded,
    CpuExceeded,
    MemoryExceeded,
    Busy,
    NoController,
    Cancelled,
    Internal,
}

impl ErrorCode {
    pub fn name(self) -> &'static str {
        match self {
            ErrorCode::InvalidArguments => "invalid_arguments",
            ErrorCode::CodeTooLong => "code_too_long",
            ErrorCode::SyntaxError => "syntax_error",
            ErrorCode::RuntimeError => "runtime_error",
            ErrorCode::WallclockExceeded => "wallclock_exceeded",
            ErrorCode::CpuExceeded => "cpu_exceeded",
            ErrorCode::MemoryExceeded => "memory_exceeded",
            ErrorCode::Busy => "busy",
            ErrorCode::NoController => "no_controller",
            ErrorCode::Cancelled => "cancelled",
            ErrorCode::Internal => "internal",
        }
    }
}

impl From<ErrorCode> for &'static str {
    fn from(code: ErrorCode) -> Self {
        code.name()
    }
}

impl RunError {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> RunError {
        RunError { code, message: message.into(), line: None, column: None, advice: None }
    }

    pub fn advising(self, advice: impl Into<Box<str>>) -> RunError {
        RunError { advice: Some(advice.into()), ..self }
    }

    pub(super) fn cancelled() -> RunError {
        RunError::new(ErrorCode::Cancelled, "the run was cancelled")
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
    pub(super) fn new(outcome: Result<Box<RawValue>, RunError>) -> Report {
        match outcome {
            Ok(result) => Report { result: Some(result), ..Report::default() },
            Err(error) => Report::refused(error),
        }
    }

    pub fn refused(error: RunError) -> Report {
        Report { error: Some(error), ..Report::default() }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a report is plain data")
    }
}

/// A run's logs and warnings. Logs and calls are each sure of a quarter of the reply, and warnings of a tenth.
/// The result comes next, and logs get whatever it leaves.
pub(super) struct Transcript {
    characters: usize,
    logs: Vec<String>,
    warnings: Vec<String>,
}

impl Transcript {
    pub(super) fn new(characters: usize) -> Transcript {
        Transcript { characters, logs: Vec::new(), warnings: Vec::new() }
    }

    pub(super) fn log(&mut self, line: String) {
        self.logs.push(line);
    }

    pub(super) fn warn(&mut self, warning: String) {
        if self.warnings.contains(&warning) {
            return;
        }
        // The newest stays, since the last warning of a run says what was dropped from its result.
        while !self.warnings.is_empty() && length(&self.warnings) + length(&warning) > self.characters / 10 {
            self.warnings.pop();
        }
        self.warnings.push(cut(warning, self.characters / 10));
    }

    pub(super) fn room_for_result(&self, ledger: &Ledger) -> usize {
        let quarter = self.characters / 4;
        let taken = length(&self.logs).min(quarter) + length(&ledger.summary(quarter)) + length(&self.warnings);
        self.characters.saturating_sub(taken + RESERVE_CHARACTERS)
    }

    pub(super) fn complete(self, mut report: Report, ledger: &Ledger) -> Report {
        let quarter = self.characters / 4;
        report.warnings = self.warnings;
        let room = |report: &Report| self.characters.saturating_sub(length(report) + 200);
        // A plan is what a dry run is for, so it may take more than its share.
        report.calls = ledger.summary(match ledger.has_plan() {
            true => room(&report).saturating_sub(length(&self.logs).min(quarter)),
            false => quarter,
        });
        if self.logs.is_empty() {
            return report;
        }
        let (total, mut left) = (self.logs.len(), room(&report));
        for line in self.logs {
            let needed = length(&line) + 1;
            if needed > left {
                let kept = report.logs.len();
                report.warnings.push(format!("The logs were cut to fit the reply: {kept} of {total} lines are whole."));
                report.logs.extend((left > 40).then(|| cut(line, left - 1)));
                break;
            }
            left -= needed;
            report.logs.push(line);
        }
        report
    }
}

/// Characters as JSON.
pub(super) fn length(value: &impl Serialize) -> usize {
    serde_json::to_string(value).map_or(0, |json| json.chars().count())
}

/// The start of `text` that takes at most `characters` as JSON.
fn cut(mut text: String, characters: usize) -> String {
    let mut taken = 2;
    let too_far = |&(_, character): &(usize, char)| {
        taken += if character >= ' ' && !matches!(character, '"' | '\\') { 1 } else { length(&character) - 2 };
        taken > characters
    };
    text.truncate(text.char_indices().find(too_far).map_or(text.len(), |(end, _)| end));
    text
}
