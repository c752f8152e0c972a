//! One run, from its admission to its report: a program in a worker, or an undo.

use std::cell::RefCell;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde_json::value::RawValue;
use tokio::time::Instant;

use super::host::Host;
use super::job::Job;
use super::transcript::Transcript;
use super::undo::Undoing;
use super::{Report, RunError, RunRequest, Shared};
use crate::calls::{Executor, Mandate};
use crate::config::limits::bytes;
use crate::config::{Limits, reached};
use crate::controllers::Connection;
use crate::engine::frame::{FailureCode, Start, Warning};
use crate::model::{Caller, ErrorCode};
use crate::sandbox::{Budget, Busy, Ending, Event, Meter, Run};

const PROGRESS_EVERY: Duration = Duration::from_millis(300);

/// How long a run that was stopped waits for its changes to be read back.
const STOPPED_PATIENCE: Duration = Duration::from_millis(300);

/// An error means that nothing started.
pub(super) async fn run(
    shared: &Shared,
    connection: &Connection,
    caller: &Caller,
    request: &RunRequest,
    job: &Job,
    stopped: impl Future<Output = RunError>,
) -> Result<Report, RunError> {
    let services = &shared.services;
    let limits = services.limits();
    let account = services.store.user(caller.user).await.map_err(RunError::internal)?;
    let started = Instant::now();
    let mandate = Mandate {
        run: job.id,
        caller,
        workspace: account.ok_or_else(RunError::cancelled)?.workspace,
        controller: connection.session.record().id,
        program: &request.code,
        input: &request.input,
        dry_run: request.dry_run,
        max_changes: request.max_changes,
        started,
        deadline: started + job.wall_clock(limits),
        export: job.export.as_ref().map(|export| export.id),
        undoes: job.undo.map(|undo| undo.order.run),
        is_free: job.undo.is_some_and(|undo| undo.is_free),
    };
    let no_room = |Busy| {
        RunError::new(ErrorCode::Busy, "the gateway has no room for another run").advising(reached!(pool_memory))
    };
    let executor = |meter: Arc<Meter>| {
        job.long_run.iter().for_each(|permit| permit.attach(meter.clone()));
        Executor::new(&shared.calls, &mandate, connection, meter)
    };
    if let Some(undo) = job.undo {
        let executor = executor(shared.pool.meter(caller.user).await.map_err(no_room)?);
        return Ok(Box::pin(run_undo(shared, &executor, job, undo, stopped)).await);
    }
    let budget =
        Budget { deadline: mandate.deadline, cpu: job.cpu(limits), result_bytes: 4 * limits.tool_reply_characters };
    let running = shared.pool.run(caller.user, &start_frame(request, job, limits), request.input.clone(), budget).await;
    let running = running.map_err(no_room)?;
    Ok(run_program(shared, &executor(running.meter()), job, running, stopped).await)
}

async fn run_program(
    shared: &Shared,
    executor: &Executor<'_>,
    job: &Job,
    mut running: Run,
    stopped: impl Future<Output = RunError>,
) -> Report {
    let limits = shared.services.limits();
    let transcript = RefCell::new(Transcript::new(limits.tool_reply_characters));
    let host = Host::new(shared, executor, &transcript, job.export.as_ref().map(|export| export.file_name.as_str()));
    let mut answering = FuturesUnordered::new();
    let mut reading_back = pin!(executor.keep_reading_back());
    let mut stopped = pin!(stopped);
    let mut told = 0;
    let mut time_to_tell = pin!(tokio::time::sleep(PROGRESS_EVERY));
    let ended = loop {
        tokio::select! {
            biased;
            reason = &mut stopped => break Err(reason),
            event = running.next() => match event {
                Event::Question(question) => {
                    let pieces = running.pieces(question.id);
                    answering.push(host.answer(question, pieces));
                }
                Event::Log(line) => transcript.borrow_mut().logs.push(line),
                Event::Warning(Warning { text, result_was_shortened }) => {
                    // The worker enforces this limit, and its counts are not the gateway's.
                    if result_was_shortened {
                        reached!(tool_reply_characters);
                    }
                    executor.warn(text);
                }
                Event::Ended { ending, cpu } => break Ok((ending, cpu)),
            },
            () = &mut time_to_tell, if job.progress.is_some() => {
                publish_progress(executor, &transcript.borrow(), job, &mut told);
                time_to_tell.as_mut().reset(Instant::now() + PROGRESS_EVERY);
            }
            Some((id, answer)) = answering.next() => running.answer(id, answer),
            never = &mut reading_back => match never {},
        }
    };
    let (ending, cpu) = match ended {
        Ok((ending, cpu)) => {
            drop(running);
            (Ok(ending), cpu)
        }
        Err(reason) => (Err(reason), running.cancel().await),
    };

    wind_down(executor, answering, reading_back, ending.is_err(), limits).await;
    let outcome = ending.and_then(|ending| conclude(ending, executor, job, limits));
    report(shared, executor, job, outcome, cpu, transcript.replace(Transcript::new(0))).await
}

async fn run_undo(
    shared: &Shared,
    executor: &Executor<'_>,
    job: &Job,
    undo: Undoing,
    stopped: impl Future<Output = RunError>,
) -> Report {
    let limits = shared.services.limits();
    let transcript = Transcript::new(limits.tool_reply_characters);
    let mut undoing = FuturesUnordered::from_iter([undo.carry_out(executor)]);
    let mut reading_back = pin!(executor.keep_reading_back());
    let mut stopped = pin!(stopped);
    let mut told = 0;
    let mut time_to_tell = tokio::time::interval(PROGRESS_EVERY);
    let outcome = loop {
        tokio::select! {
            biased;
            reason = &mut stopped => break Err(reason),
            () = executor.client().meter.recalled() => break Err(RunError::gave_way()),
            _ = time_to_tell.tick() => publish_progress(executor, &transcript, job, &mut told),
            Some(outcome) = undoing.next() => break outcome,
            never = &mut reading_back => match never {},
        }
    };
    wind_down(executor, undoing, reading_back, outcome.is_err(), limits).await;
    if !executor.mandate().dry_run {
        undo.record_end(shared, executor, matches!(outcome, Ok((_, true))) && executor.all_changes_held()).await;
    }
    report(shared, executor, job, outcome.map(|(result, _)| result), Duration::ZERO, transcript).await
}

/// Sends no more changes, but lets those that were sent learn their outcome and effect, unless the pool needs the memory.
/// They are stored as `unknown` already.
async fn wind_down(
    executor: &Executor<'_>,
    mut calls: FuturesUnordered<impl Future>,
    reading_back: Pin<&mut impl Future>,
    was_stopped: bool,
    limits: &Limits,
) {
    executor.close();
    if !executor.ledger().has_sent_a_change() {
        return;
    }
    let patience = if was_stopped { STOPPED_PATIENCE } else { limits.read_back_wait };
    let settled = async {
        while executor.ledger().has_changes_in_flight() && calls.next().await.is_some() {}
        drop(calls);
        executor.read_backs_finished(patience).await;
    };
    tokio::select! {
        biased;
        () = settled => {}
        _ = reading_back => {}
        () = executor.client().meter.recalled() => {}
        () = tokio::time::sleep_until(executor.mandate().deadline.min(Instant::now() + limits.run_wall_clock)) => {}
    }
    if executor.ledger().has_changes_in_flight() {
        executor.add_shortfall("A change was still unanswered when the run ended.");
    }
}

/// Records the run's end, and gives its reply.
async fn report(
    shared: &Shared,
    executor: &Executor<'_>,
    job: &Job,
    outcome: Result<Box<RawValue>, RunError>,
    cpu: Duration,
    transcript: Transcript,
) -> Report {
    let Mandate { caller, started, .. } = *executor.mandate();
    let mut report = judge(outcome, executor, job);
    let (ledger, notes) = executor.finish(report.verdict(), cpu).await;
    let ended = report.verdict().name();
    shared.services.metrics.run_ended(caller.user.0, ended, started.elapsed(), cpu);
    tracing::debug!(run = %job.id, user = %caller.user, ended, cpu_micros = cpu.as_micros() as u64, "run");
    if ledger.tried_a_change() {
        report.run_id = Some(job.id);
        report.quota = shared.calls.accounts.quota(caller.user).await.ok();
    }
    transcript.complete(report, &ledger, notes)
}

/// Tells whoever is watching how far the run has come, unless that is still as at `told`.
fn publish_progress(executor: &Executor, transcript: &Transcript, job: &Job, told: &mut usize) {
    let ledger = executor.ledger();
    let notes = executor.notes();
    let version = ledger.version() + notes.version() + transcript.logs.len();
    if let Some(progress) = job.progress.as_ref().filter(|_| std::mem::replace(told, version) != version) {
        progress.send_replace(transcript.clone().complete(Report::default(), &ledger, notes.clone()));
    }
}

/// The reply's first members, which hold the verdict.
fn judge(outcome: Result<Box<RawValue>, RunError>, executor: &Executor, job: &Job) -> Report {
    let shortfall = executor.ledger().shortfall();
    let is_empty_export = job.export.is_some() && !executor.notes().has_rows();
    match shortfall {
        Some(why) if outcome.is_ok() && is_empty_export => Report::refused(RunError::new(ErrorCode::ExportFailed, why)),
        _ => Report::new(outcome, shortfall),
    }
}

fn start_frame(request: &RunRequest, job: &Job, limits: &Limits) -> Start {
    Start {
        code: request.code.clone(),
        dry_run: request.dry_run,
        compile_only: false,
        export: job.export.as_ref().map(|export| export.file_name.clone()),
        wall_clock_ms: job.wall_clock(limits).as_millis() as u64,
        memory_bytes: limits.run_memory.as_u64(),
        result_characters: limits.tool_reply_characters / 2,
        log_characters: limits.tool_reply_characters,
        question_bytes: bytes(limits.controller_request_size),
    }
}

fn conclude(ending: Ending, executor: &Executor, job: &Job, limits: &Limits) -> Result<Box<RawValue>, RunError> {
    let exceeded = |code, budget: String, advice: &str| {
        RunError::new(code, format!("code_mode exceeded {budget} budget")).advising(advice)
    };
    let memory = || exceeded(ErrorCode::MemoryExceeded, format!("{} memory", limits.run_memory), reached!(run_memory));
    let is_long = job.is_long();
    Err(match ending {
        Ending::Done(result) => return Ok(result),
        Ending::Failed(failure) => {
            let code = match failure.code {
                FailureCode::SyntaxError => ErrorCode::SyntaxError,
                FailureCode::RuntimeError => ErrorCode::RuntimeError,
                FailureCode::MemoryExceeded => return Err(memory()),
            };
            let message: String = failure.message.chars().take(limits.tool_reply_characters / 24).collect();
            RunError { line: failure.line, column: failure.column, ..RunError::new(code, message) }
        }
        Ending::WallClock => {
            let advice = if is_long { reached!(background_wall_clock) } else { reached!(run_wall_clock) };
            let budget = format!("{}ms wallclock", job.wall_clock(limits).as_millis());
            exceeded(ErrorCode::WallclockExceeded, budget, &format!("{} {advice}", executor.ledger().progress()))
        }
        Ending::Cpu => {
            let advice = if is_long { reached!(background_cpu) } else { reached!(run_cpu) };
            exceeded(ErrorCode::CpuExceeded, format!("{}ms CPU", job.cpu(limits).as_millis()), advice)
        }
        Ending::Memory => memory(),
        Ending::PoolMemory => {
            reached!(pool_memory);
            RunError::gave_way()
        }
        Ending::Lost(why) => RunError::internal(format_args!("a worker was lost: {why}")),
    })
}
