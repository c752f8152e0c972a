//! How a run ended.

use serde::{Deserialize, Serialize};

/// It is worked out once, and the reply, the audit log and the metrics all show it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Ok,
    Partial,
    Failed(ErrorCode),
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Verdict::Ok => "ok",
            Verdict::Partial => "partial",
            Verdict::Failed(code) => code.name(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "&'static str", rename_all = "snake_case")]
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
    Interrupted,
    ExportFailed,
    Conflict,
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
            ErrorCode::Interrupted => "interrupted",
            ErrorCode::ExportFailed => "export_failed",
            ErrorCode::Conflict => "conflict",
            ErrorCode::Internal => "internal",
        }
    }
}

impl From<ErrorCode> for &'static str {
    fn from(code: ErrorCode) -> Self {
        code.name()
    }
}
