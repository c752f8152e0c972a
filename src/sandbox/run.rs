//! A run as its host sees it: events in, answers out.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use serde_json::value::RawValue;
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

use super::memory::{Charge, Meter};
use crate::engine::frame::{Failure, Kind, ThrowKind, Warning};

/// What the supervisor enforces from outside, besides the memory limit.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub deadline: Instant,
    pub cpu: Duration,
    /// The longest result that a worker may send.
    pub result_bytes: usize,
}

pub enum Event {
    Question(Question),
    Log(String),
    Warning(Warning),
    /// Always the last event.
    Ended {
        ending: Ending,
        cpu: Duration,
    },
}

/// A call of a primitive. Both the name and the argument are untrusted.
pub struct Question {
    pub id: u32,
    pub name: Bytes,
    pub argument: Bytes,
    pub(super) _charge: Charge,
}

#[derive(Debug)]
pub enum Ending {
    Done(Box<RawValue>),
    Failed(Failure),
    WallClock,
    Cpu,
    Memory,
    /// The pool was over its budget, and this was the largest run of the user who held the most.
    PoolMemory,
    /// The worker died or broke the protocol.
    Lost(&'static str),
}

pub struct Answer {
    pub(super) kind: Kind,
    pub(super) head: Vec<u8>,
    pub(super) body: Bytes,
    /// Held until the worker has read the body.
    charge: Option<Charge>,
    /// Dropped at the same time.
    _unwritten: Option<oneshot::Sender<()>>,
}

impl Answer {
    fn new(kind: Kind, head: Vec<u8>, body: Bytes, charge: Option<Charge>) -> Answer {
        Answer { kind, head, body, charge, _unwritten: None }
    }

    pub fn value(value: &impl serde::Serialize) -> Answer {
        Answer::new(Kind::Value, Vec::new(), serde_json::to_vec(value).expect("answers are plain data").into(), None)
    }

    /// `head`, with any [`Pieces`] and `body` parsed into a member of that name.
    pub fn reply(head: &impl serde::Serialize, body: Bytes, charge: Charge) -> Answer {
        Answer::new(Kind::Reply, serde_json::to_vec(head).expect("answers are plain data"), body, Some(charge))
    }

    pub fn throw(kind: ThrowKind, message: impl ToString) -> Answer {
        Answer::new(Kind::Throw, kind.name().into(), message.to_string().into(), None)
    }

    /// The program asked wrongly.
    pub fn invalid(message: impl ToString) -> Answer {
        Answer::throw(ThrowKind::Invalid, message)
    }
}

/// Sends the start of a reply's body ahead of the answer to one question.
pub struct Pieces {
    id: u32,
    answers: mpsc::UnboundedSender<(u32, Answer)>,
    meter: Arc<Meter>,
}

impl Pieces {
    /// Queues the piece at once. The future ends when it has been written, or the run has ended.
    pub fn send(&self, piece: Bytes, expected_length: usize) -> impl Future + use<> {
        let (unwritten, written) = oneshot::channel();
        let head = (expected_length as u32).to_le_bytes().into();
        let charge = self.meter.charge(piece.len());
        let answer = Answer { _unwritten: Some(unwritten), ..Answer::new(Kind::Piece, head, piece, Some(charge)) };
        let _ = self.answers.send((self.id, answer));
        written
    }
}

/// Dropping it before the end kills the worker. The channels need no bound of their own: the supervisor bounds
/// open questions and logs.
pub struct Run {
    pub(super) events: mpsc::UnboundedReceiver<Event>,
    pub(super) answers: mpsc::UnboundedSender<(u32, Answer)>,
    pub(super) meter: Arc<Meter>,
    /// Dropping it stops the run.
    pub(super) wanted: oneshot::Sender<()>,
}

impl Run {
    /// Safe to cancel.
    pub async fn next(&mut self) -> Event {
        let lost = || Event::Ended { ending: Ending::Lost("its supervisor stopped"), cpu: Duration::ZERO };
        self.events.recv().await.unwrap_or_else(lost)
    }

    /// Kills the worker, and returns the CPU time that the run had used.
    pub async fn cancel(mut self) -> Duration {
        drop(self.wanted);
        while let Some(event) = self.events.recv().await {
            if let Event::Ended { cpu, .. } = event {
                return cpu;
            }
        }
        Duration::ZERO
    }

    /// It counts against the run until it has been written.
    pub fn answer(&self, id: u32, mut answer: Answer) {
        answer.charge.get_or_insert_with(|| self.meter.charge(answer.body.len()));
        let _ = self.answers.send((id, answer));
    }

    pub fn pieces(&self, id: u32) -> Pieces {
        Pieces { id, answers: self.answers.clone(), meter: self.meter() }
    }

    /// For what the gateway buffers on this run's behalf.
    pub fn meter(&self) -> Arc<Meter> {
        self.meter.clone()
    }
}
