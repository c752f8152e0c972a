//! Reads what a worker sends. A program may have taken the worker over, so each length is checked before any memory
//! is spent on it.

use std::io;
use std::ops::RangeInclusive;

use bytes::Bytes;
use serde_json::value::RawValue;
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::engine::frame::{Failure, Header, Kind, MAX_OPEN_QUESTIONS, Start, Warning};

pub const MAX_HEAD_BYTES: usize = 64 << 10;

/// One frame from a worker.
#[derive(Debug)]
pub enum Inbound<Charge> {
    Ask {
        id: u32,
        name: Bytes,
        argument: Bytes,
        charge: Charge,
    },
    /// The bytes that its heap is about to hold.
    Grow(u64),
    Log(String),
    Warning(Warning),
    Done(Box<RawValue>),
    Failed(Failure),
    /// Something that no sound worker sends.
    Breach,
}

/// What a worker may still send in its run.
#[derive(Clone, Debug)]
pub struct Allowance {
    pub question_bytes: usize,
    /// Each log and warning takes its length and one more, so that empty ones run out too.
    pub log_bytes: usize,
    pub result_bytes: usize,
    /// Each request for memory is for more than the last, so that these run out too.
    pub heap_mib: RangeInclusive<u32>,
}

impl Allowance {
    /// For logs: four bytes a character, and room for the warnings that follow a full log.
    pub(super) fn log_bytes_of(start: &Start) -> usize {
        4 * start.log_characters + MAX_HEAD_BYTES
    }

    /// `open_questions` counts those not yet answered. `charge` is told the frame's size before it is buffered.
    pub async fn read<Charge>(
        &mut self,
        reader: &mut (impl AsyncRead + Unpin),
        open_questions: impl FnOnce() -> usize,
        charge: impl FnOnce(usize) -> Charge,
    ) -> io::Result<Inbound<Charge>> {
        let mut header = [0; Header::LEN];
        reader.read_exact(&mut header).await?;
        let Some(header) = Header::decode(&header).filter(|header| self.admits(header, open_questions())) else {
            return Ok(Inbound::Breach);
        };
        let length = header.head_len as usize + header.body_len as usize;
        let charge = charge(length);
        let mut content = vec![0; length];
        reader.read_exact(&mut content).await?;
        let mut body = Bytes::from(content);
        let head = body.split_to(header.head_len as usize);
        Ok(match header.kind {
            Kind::Ask => Inbound::Ask { id: header.id, name: head, argument: body, charge },
            Kind::Grow => {
                self.heap_mib = header.id.saturating_add(1)..=*self.heap_mib.end();
                Inbound::Grow(u64::from(header.id) << 20)
            }
            Kind::Done => serde_json::from_slice(&body).map_or(Inbound::Breach, Inbound::Done),
            Kind::Failed => serde_json::from_slice(&head).map_or(Inbound::Breach, Inbound::Failed),
            kind => {
                self.log_bytes -= body.len() + 1;
                let text = String::from_utf8_lossy(&body).into_owned();
                match kind {
                    Kind::Log => Inbound::Log(text),
                    _ => Inbound::Warning(Warning { text, result_was_shortened: header.id == Warning::SHORTENED }),
                }
            }
        })
    }

    fn admits(&self, header: &Header, open_questions: usize) -> bool {
        let head = header.head_len as usize;
        let body = header.body_len as usize;
        match header.kind {
            // The worker may ask again as soon as it has read the first answer of a batch still being written.
            Kind::Ask => {
                open_questions < 2 * MAX_OPEN_QUESTIONS && head <= MAX_HEAD_BYTES && body <= self.question_bytes
            }
            Kind::Log | Kind::Warning => head == 0 && body < self.log_bytes,
            Kind::Grow => head == 0 && body == 0 && self.heap_mib.contains(&header.id),
            Kind::Done => head == 0 && body <= self.result_bytes,
            Kind::Failed => head <= MAX_HEAD_BYTES && body == 0,
            Kind::Start | Kind::Value | Kind::Reply | Kind::Piece | Kind::Throw => false,
        }
    }
}
