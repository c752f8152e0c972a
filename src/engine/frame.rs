//! What the gateway and a worker say to each other over their socket.
//!
//! A frame is a fixed header, a small `head` and a `body` that may be large. They are apart so that a
//! controller's reply passes through as bytes. The gateway trusts nothing that a worker sends.

use std::io::IoSlice;

use rustix::process::Signal;
use serde::{Deserialize, Serialize};

use crate::rewriter::SyntaxError;

/// A worker keeps further questions to itself, where they count against its memory, until one is answered.
pub const MAX_OPEN_QUESTIONS: usize = 64;

/// The MiB of heap that each run has without asking.
pub const FREE_HEAP_MIB: u32 = 2;

/// Answers a [`Kind::Grow`]. A frame could not: the worker asks from inside its allocator, perhaps halfway through
/// reading another frame.
pub const GRANT_SIGNAL: Signal = Signal::USR1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Kind {
    /// To the worker. Head: [`Start`]. Body: `input` as JSON, or empty.
    Start = 1,
    /// To the worker: resolves question `id`. Body: JSON.
    Value = 2,
    /// To the worker: resolves question `id` with the head, a JSON object, plus a `body` member made from the
    /// frame's body: `null` if it is empty, parsed if it is JSON, and text otherwise.
    Reply = 3,
    /// To the worker: rejects question `id` with an `Error`. Head: its [`ThrowKind`]. Body: its message.
    Throw = 4,
    /// From the worker: question `id`. Head: the primitive's name. Body: its argument as JSON.
    Ask = 5,
    /// From the worker. Body: one `console` line.
    Log = 6,
    /// From the worker. Body: a sentence for the reply's `warnings`. `id` is [`Warning::SHORTENED`] or 0.
    Warning = 7,
    /// From the worker, ending the run. Body: the result as JSON.
    Done = 8,
    /// From the worker, ending the run. Head: [`Failure`].
    Failed = 9,
    /// To the worker: more of the body that a [`Kind::Reply`] to question `id` will finish. Any other answer discards
    /// it. Head: the body's likely length as a `u32`, or 0.
    Piece = 10,
    /// From the worker, which then waits for [`GRANT_SIGNAL`]: its heap is about to hold `id` MiB.
    Grow = 11,
}

impl Kind {
    fn from_byte(byte: u8) -> Option<Kind> {
        use Kind::*;
        [Start, Value, Reply, Throw, Ask, Log, Warning, Done, Failed, Piece, Grow]
            .into_iter()
            .find(|kind| *kind as u8 == byte)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    pub kind: Kind,
    /// Pairs an answer with its question. Ids never repeat in a worker's life, so it can discard the late
    /// answers of an earlier run.
    pub id: u32,
    pub head_len: u32,
    pub body_len: u32,
}

impl Header {
    pub const LEN: usize = 13;

    pub fn decode(bytes: &[u8; Header::LEN]) -> Option<Header> {
        let word = |at: usize| u32::from_le_bytes([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]]);
        Some(Header { kind: Kind::from_byte(bytes[0])?, id: word(1), head_len: word(5), body_len: word(9) })
    }
}

/// A frame on its way out.
pub struct Frame<'a> {
    header: [u8; Header::LEN],
    head: &'a [u8],
    body: &'a [u8],
}

impl<'a> Frame<'a> {
    /// Lengths are bounded by limits far below 4 GiB.
    pub fn new(kind: Kind, id: u32, head: &'a [u8], body: &'a [u8]) -> Frame<'a> {
        let mut header = [kind as u8; Header::LEN];
        header[1..].copy_from_slice([id, head.len() as u32, body.len() as u32].map(u32::to_le_bytes).as_flattened());
        Frame { header, head, body }
    }

    /// For one vectored write.
    pub fn slices(frames: &'a [Frame]) -> Vec<IoSlice<'a>> {
        let parts = frames.iter().flat_map(|frame| [&frame.header, frame.head, frame.body]);
        parts.filter(|part| !part.is_empty()).map(IoSlice::new).collect()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Start {
    /// The program, as the client sent it.
    pub code: String,
    pub dry_run: bool,
    /// The program is compiled and not run. Its result is `null`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub compile_only: bool,
    /// For an export, the name of the file that its rows go to.
    pub export: Option<String>,
    /// The gateway keeps the deadline. The worker knows it only so that `paginate` can stop in time.
    pub wall_clock_ms: u64,
    pub memory_bytes: u64,
    /// A result up to this long is sent without asking for room.
    pub result_characters: usize,
    /// All logs and warnings together. Past it the worker sends one warning and drops further logs.
    pub log_characters: usize,
    /// The longest argument of a question. The gateway kills a worker that sends a longer frame.
    pub question_bytes: usize,
}

impl Start {
    /// The most that a [`Kind::Grow`] may ask for.
    pub(crate) fn memory_mib(&self) -> u32 {
        u32::try_from(self.memory_bytes.div_ceil(1 << 20)).unwrap_or(u32::MAX - 1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureCode {
    SyntaxError,
    RuntimeError,
    /// The worker is not used again.
    MemoryExceeded,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub code: FailureCode,
    pub message: String,
    /// Counted from 1, in the text as the client sent it.
    pub line: Option<u32>,
    pub column: Option<u32>,
}

/// Why a question failed. The `Error` has it as `kind`, so that the engine's modules never match a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ThrowKind {
    Invalid,
    TooLarge,
    /// The controller has not given what the answer needs.
    Unavailable,
    Internal,
}

impl ThrowKind {
    pub fn name(self) -> &'static str {
        match self {
            ThrowKind::Invalid => "invalid",
            ThrowKind::TooLarge => "too_large",
            ThrowKind::Unavailable => "unavailable",
            ThrowKind::Internal => "internal",
        }
    }
}

#[derive(Debug)]
pub struct Warning {
    pub text: String,
    pub result_was_shortened: bool,
}

impl Warning {
    pub const SHORTENED: u32 = 1;
}

/// The `message` of a call whose reply the worker could not parse.
pub const MALFORMED_REPLY: &str = "the controller's reply starts as JSON but is cut off, malformed or nested too deeply. \
                                   `body` has its text. Try again, or ask for fewer rows.";

impl From<SyntaxError> for Failure {
    fn from(SyntaxError { message, line, column }: SyntaxError) -> Failure {
        Failure { code: FailureCode::SyntaxError, message, line: Some(line), column: Some(column) }
    }
}
