//! A run as its host sees it: events in, answers out.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

use super::frame::{Failure, Kind};
use super::memory::{Charge, Meter};

/// What the supervisor enforces from outside, besides the memory limit in [`Start`](super::frame::Start).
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
    Warning(String),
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
    /// What the worker says is the result's JSON.
    Done(Bytes),
    Failed(Failure),
    WallClock,
    Cpu,
    Memory,
    /// The pool was over its budget, and this run was the largest.
    PoolMemory,
    /// The worker died or broke the protocol.
    Lost(&'static str),
}

pub struct Answer {
    pub(super) kind: Kind,
    pub(super) head: Vec<u8>,
    pub(super) body: Bytes,
    /// Held until the worker has read the body.
    pub(super) _charge: Option<Charge>,
}

impl Answer {
    pub fn value(value: &impl serde::Serialize) -> Answer {
        let body = serde_json::to_vec(value).expect("answers are plain data").into();
        Answer { kind: Kind::Value, head: Vec::new(), body, _charge: None }
    }

    /// `head`, with `body` parsed into a member of that name.
    pub fn reply(head: &impl serde::Serialize, body: Bytes, charge: Charge) -> Answer {
        let head = serde_json::to_vec(head).expect("answers are plain data");
        Answer { kind: Kind::Reply, head, body, _charge: Some(charge) }
    }

    pub fn throw(message: impl ToString) -> Answer {
        Answer { kind: Kind::Throw, head: Vec::new(), body: message.to_string().into(), _charge: None }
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

    pub fn answer(&self, id: u32, answer: Answer) {
        let _ = self.answers.send((id, answer));
    }

    /// For what the gateway buffers on this run's behalf.
    pub fn meter(&self) -> Arc<Meter> {
        self.meter.clone()
    }
}
