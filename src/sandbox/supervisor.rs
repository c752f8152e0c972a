//! The actor that owns one worker: it carries frames, enforces a run's limits from outside, and kills by stopping.

use std::cell::Cell;
use std::future::pending;
use std::io::{self, IoSlice};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use actix::prelude::*;
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::maybe_done;
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

use super::inbound::{Allowance, Inbound};
use super::memory::Meter;
use super::process;
use super::run::{Answer, Budget, Ending, Event, Question};
use super::spawner::{Process, Worker};
use crate::engine::frame::{FailureCode, Frame, Kind, MAX_OPEN_QUESTIONS, Start};

const WATCH_EVERY: Duration = Duration::from_millis(20);

/// A run that has used this much CPU yields to shorter ones.
const LONG_RUN: Duration = Duration::from_millis(250);

pub(super) struct Supervisor {
    /// Out on loan during a run, and never returned by a worker that is not fit for another.
    worker: Option<Supervised>,
}

/// The supervisor stops, and its worker dies, when this is dropped.
pub(super) struct LeasedWorker {
    pub(super) supervisor: Addr<Supervisor>,
    pub(super) meter: Arc<Meter>,
}

struct Supervised {
    reader: BufReader<OwnedReadHalf>,
    writer: OwnedWriteHalf,
    watched: Watched,
}

struct Watched {
    process: Process,
    meter: Arc<Meter>,
    /// Its CPU time when the last run ended.
    cpu_before: Duration,
    demoted: Cell<bool>,
}

pub(super) struct Execute {
    pub(super) head: Bytes,
    pub(super) input: Bytes,
    pub(super) limits: FrameLimits,
    pub(super) budget: Budget,
    /// Dropped unsent if the worker was dead already.
    pub(super) started: oneshot::Sender<()>,
    pub(super) events: mpsc::UnboundedSender<Event>,
    pub(super) answers: mpsc::UnboundedReceiver<(u32, Answer)>,
    /// Closes when the run's host has gone, which a worker that reads no answers must not outlast.
    pub(super) unwanted: oneshot::Receiver<()>,
    /// Given back before the last event, so that the user's next run finds it.
    pub(super) leased: LeasedWorker,
}

/// What the worker was told to keep to.
#[derive(Clone, Copy)]
pub(super) struct FrameLimits {
    question_bytes: usize,
    log_bytes: usize,
    heap_mib: u32,
}

impl From<&Start> for FrameLimits {
    fn from(start: &Start) -> Self {
        let log_bytes = Allowance::log_bytes_of(start);
        FrameLimits { question_bytes: start.question_bytes, log_bytes, heap_mib: start.memory_mib() }
    }
}

impl Message for Execute {
    type Result = ();
}

impl Actor for Supervisor {
    type Context = Context<Self>;
}

impl Supervisor {
    /// Starts one for a new worker, on this arbiter.
    pub(super) fn lease(worker: Worker, meter: Arc<Meter>) -> io::Result<LeasedWorker> {
        worker.socket.set_nonblocking(true)?;
        let (reader, writer) = UnixStream::from_std(worker.socket)?.into_split();
        meter.attach(worker.process.pid);
        let watched = Watched {
            process: worker.process,
            meter: meter.clone(),
            cpu_before: Duration::ZERO,
            demoted: Cell::new(false),
        };
        let supervisor = Supervisor { worker: Some(Supervised { reader: BufReader::new(reader), writer, watched }) };
        Ok(LeasedWorker { supervisor: supervisor.start(), meter })
    }
}

impl Handler<Execute> for Supervisor {
    type Result = ();

    fn handle(&mut self, mut run: Execute, context: &mut Context<Self>) {
        let Some(mut worker) = self.worker.take() else { return };
        let supervise = async move {
            let Supervised { reader, writer, watched } = &mut worker;
            let open = Cell::new(0);
            let mut started = Some(run.started);
            let talk = async {
                let reading = read_frames(reader, &run.events, &open, &watched.meter, run.limits, run.budget);
                let mut reading = pin!(maybe_done(reading));
                let start = [Frame::new(Kind::Start, 0, &run.head, &run.input)];
                let written = tokio::select! {
                    biased;
                    written = write_frames(writer, &start) => written,
                    // A worker asks for memory before it reads a large input.
                    written = reading.as_mut().then(|()| pending()) => written,
                };
                let started = started.take();
                written?;
                started.map(|started| started.send(()));
                tokio::select! {
                    biased;
                    // A failed write is left to the reader: a worker that runs out of memory says so before it goes.
                    Ok(()) = write_answers(writer, &mut run.answers, &open) => Ok(Ending::Lost("it was cancelled")),
                    () = &mut reading => reading.take_output().expect("it has just ended"),
                }
            };
            let ending = tokio::select! {
                biased;
                ending = talk => ending.unwrap_or(Ending::Lost("it died")),
                ending = watched.until_over(run.budget) => ending,
                _ = &mut run.unwanted => Ending::Lost("it was cancelled"),
            };
            let ending = if watched.meter.is_evicted() { Ending::PoolMemory } else { ending };
            started.map(|started| started.send(()));
            let cpu = watched.cpu_used();
            watched.cpu_before += cpu;
            let orderly = match &ending {
                Ending::Done(_) => true,
                Ending::Failed(failure) => failure.code != FailureCode::MemoryExceeded,
                _ => false,
            };
            let reusable = orderly && open.get() == 0 && !watched.demoted.get() && reader.buffer().is_empty();
            (reusable.then_some(worker), run.events, run.leased, Event::Ended { ending, cpu })
        };
        context.spawn(supervise.into_actor(self).map(|(worker, events, leased, ended), supervisor, _| {
            if worker.is_some() {
                supervisor.worker = worker;
                leased.give_back();
            }
            let _ = events.send(ended);
        }));
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        self.meter.end();
    }
}

impl Watched {
    fn cpu_used(&self) -> Duration {
        process::cpu_time(self.process.pid).unwrap_or_default().saturating_sub(self.cpu_before)
    }

    async fn until_over(&self, budget: Budget) -> Ending {
        loop {
            tokio::time::sleep_until(budget.deadline.min(Instant::now() + WATCH_EVERY)).await;
            let cpu = self.cpu_used();
            self.meter.measure();
            if cpu >= budget.cpu {
                return Ending::Cpu;
            } else if Instant::now() >= budget.deadline {
                return Ending::WallClock;
            } else if self.meter.is_over_its_limit() {
                return Ending::Memory;
            } else if cpu >= LONG_RUN && !self.demoted.replace(true) {
                process::lower_priority(self.process.pid);
            }
        }
    }
}

/// Returns when the run's host has gone.
async fn write_answers(
    writer: &mut OwnedWriteHalf,
    answers: &mut mpsc::UnboundedReceiver<(u32, Answer)>,
    open: &Cell<usize>,
) -> io::Result<()> {
    let mut ready = Vec::new();
    while answers.recv_many(&mut ready, MAX_OPEN_QUESTIONS).await > 0 {
        let frames: Vec<_> =
            ready.iter().map(|(id, answer)| Frame::new(answer.kind, *id, &answer.head, &answer.body)).collect();
        write_frames(writer, &frames).await?;
        let answered = ready.drain(..).filter(|(_, answer)| answer.kind != Kind::Piece).count();
        open.set(open.get().saturating_sub(answered));
    }
    Ok(())
}

async fn write_frames(writer: &mut OwnedWriteHalf, frames: &[Frame<'_>]) -> io::Result<()> {
    let mut parts = Frame::slices(frames);
    let mut left = &mut parts[..];
    while !left.is_empty() {
        let written = writer.write_vectored(left).await?;
        IoSlice::advance_slices(&mut left, written);
    }
    Ok(())
}

async fn read_frames(
    reader: &mut BufReader<OwnedReadHalf>,
    events: &mpsc::UnboundedSender<Event>,
    open: &Cell<usize>,
    meter: &Arc<Meter>,
    limits: FrameLimits,
    budget: Budget,
) -> io::Result<Ending> {
    let FrameLimits { question_bytes, log_bytes, heap_mib } = limits;
    let mut allowance =
        Allowance { question_bytes, log_bytes, result_bytes: budget.result_bytes, heap_mib: 1..=heap_mib };
    loop {
        let event = match allowance.read(reader, || open.get(), |bytes| meter.charge(bytes)).await? {
            Inbound::Ask { id, name, argument, charge } => {
                open.set(open.get() + 1);
                Event::Question(Question { id, name, argument, _charge: charge })
            }
            Inbound::Grow(bytes) => {
                meter.grant(bytes).await;
                continue;
            }
            Inbound::Log(text) => Event::Log(text),
            Inbound::Warning(text) => Event::Warning(text),
            Inbound::Done(result) => return Ok(Ending::Done(result)),
            Inbound::Failed(failure) => return Ok(Ending::Failed(failure)),
            Inbound::Breach => return Ok(Ending::Lost("it broke the protocol")),
        };
        let _ = events.send(event);
    }
}
