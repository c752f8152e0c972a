//! The gateway reads a worker's bytes as the protocol's table says, however they are cut up, and spends no memory on
//! a frame that it refuses.
//!
//! The first byte of an input is the size of each read, the second the number of questions open, and the rest is
//! what the worker sends.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::FutureExt;
use serde::de::IgnoredAny;
use sz_mcp::engine::frame::{Failure, Frame, Kind};
use sz_mcp::sandbox::inbound::{Allowance, Inbound};
use tokio::io::{AsyncRead, ReadBuf};

/// Small, so that short inputs reach each bound.
const ALLOWANCE: Allowance = Allowance { question_bytes: 40, log_bytes: 100, result_bytes: 60, heap_mib: 1..=256 };

#[derive(Debug, PartialEq)]
enum Seen {
    Buffered(usize),
    /// As a sound worker would send it.
    Ask(Vec<u8>),
    Grow(u64),
    Log(String),
    Warning(String),
    Done(Vec<u8>),
    Failed(String),
    Breach,
    CutOff,
}

struct Trickle<'a> {
    left: &'a [u8],
    step: usize,
}

impl AsyncRead for Trickle<'_> {
    fn poll_read(mut self: Pin<&mut Self>, _: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let (given, left) = self.left.split_at(self.step.min(self.left.len()).min(buffer.remaining()));
        buffer.put_slice(given);
        self.left = left;
        Poll::Ready(Ok(()))
    }
}

pub fn check(input: &[u8]) {
    let [step, open, stream @ ..] = input else { return };
    let trickle = Trickle { left: stream, step: usize::from(*step) + 1 };
    assert_eq!(by_the_gateway(trickle, usize::from(*open)), by_the_table(stream, usize::from(*open)));
}

fn by_the_gateway(mut stream: Trickle, mut open: usize) -> Vec<Seen> {
    let mut allowance = ALLOWANCE;
    let mut seen = Vec::new();
    while matches!(seen.last(), None | Some(Seen::Ask(_) | Seen::Grow(_) | Seen::Log(_) | Seen::Warning(_))) {
        let read = allowance.read(&mut stream, || open, |bytes| seen.push(Seen::Buffered(bytes)));
        let frame = match read.now_or_never().expect("the stream never waits") {
            Ok(Inbound::Ask { id, name, argument, .. }) => {
                open += 1;
                let frames = [Frame::new(Kind::Ask, id, &name, &argument)];
                Seen::Ask(Frame::slices(&frames).iter().flat_map(|part| part.to_vec()).collect())
            }
            Ok(Inbound::Grow(bytes)) => Seen::Grow(bytes),
            Ok(Inbound::Log(text)) => Seen::Log(text),
            Ok(Inbound::Warning(warning)) => Seen::Warning(warning.text),
            Ok(Inbound::Done(result)) => Seen::Done(result.get().into()),
            Ok(Inbound::Failed(failure)) => Seen::Failed(format!("{failure:?}")),
            Ok(Inbound::Breach) => Seen::Breach,
            Err(_) => Seen::CutOff,
        };
        seen.push(frame);
    }
    seen
}

fn by_the_table(mut stream: &[u8], mut open: usize) -> Vec<Seen> {
    let mut seen = Vec::new();
    let mut logged = 0;
    let mut granted = 0;
    let last = loop {
        let Some(header) = stream.get(..13) else { break Seen::CutOff };
        let length = |at: usize| header[at..at + 4].iter().rev().fold(0, |sum, &byte| sum << 8 | usize::from(byte));
        let (most_head, most_body) = match header[0] {
            5 if open < 128 => (65_536, ALLOWANCE.question_bytes),
            6 | 7 if logged < ALLOWANCE.log_bytes => (0, ALLOWANCE.log_bytes - logged - 1),
            8 => (0, ALLOWANCE.result_bytes),
            9 => (65_536, 0),
            11 if granted < length(1) && length(1) <= 256 => (0, 0),
            _ => break Seen::Breach,
        };
        if length(5) > most_head || length(9) > most_body {
            break Seen::Breach;
        }
        seen.push(Seen::Buffered(length(5) + length(9)));
        let Some((frame, rest)) = stream.split_at_checked(13 + length(5) + length(9)) else { break Seen::CutOff };
        let (head, body) = frame[13..].split_at(length(5));
        match header[0] {
            5 => {
                open += 1;
                seen.push(Seen::Ask(frame.into()));
            }
            11 => {
                granted = length(1);
                seen.push(Seen::Grow((granted as u64) << 20));
            }
            8 if str::from_utf8(body).is_ok_and(|text| serde_json::from_str::<IgnoredAny>(text).is_ok()) => {
                break Seen::Done(body.trim_ascii().into());
            }
            8 => break Seen::Breach,
            9 => match serde_json::from_slice::<Failure>(head) {
                Ok(failure) => break Seen::Failed(format!("{failure:?}")),
                Err(_) => break Seen::Breach,
            },
            kind => {
                logged += body.len() + 1;
                let text = String::from_utf8_lossy(body).into();
                seen.push(if kind == 6 { Seen::Log(text) } else { Seen::Warning(text) });
            }
        }
        stream = rest;
    };
    seen.push(last);
    seen
}
