//! One run, from leasing a worker to the report.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde_json::value::RawValue;
use tokio::time::Instant;

use super::host::Host;
use super::job::Job;
use super::{Report, RunError, RunRequest, Shared};
use crate::config::limits::bytes;
use crate::config::{Limits, reached};
use crate::controllers::Connection;
use crate::engine::frame::{FailureCode, Start};
use crate::model::{Caller, ErrorCode};
use crate::sandbox::{Budget, Busy, Ending, Event};

const PROGRESS_EVERY: Duration = Duration::from_millis(300);

/// An error means that the program never started.
pub(super) async fn run(
    shared: &Arc<Shared>,
    connection: &Connection,
    caller: &Caller,
    request: &RunRequest,
    job: &Job,
    stopped: impl Future<Output = RunError>,
) -> Result<Report, RunError> {
    let (services, limits) = (&shared.services, shared.services.limits());
    let account = services.store.user(caller.user).await.map_err(RunError::internal)?;
    let workspace = account.ok_or_else(RunError::cancelled)?.workspace;
    let started = Instant::now();
    let deadline = started + job.wall_clock(limits);
    let budget = Budget { deadline, cpu: job.cpu(limits), result_bytes: 4 * limits.tool_reply_characters };
    let running = shared.pool.run(caller.user, &start_frame(request, job, limits), request.input.clone(), budget).await;
    let mut running = running.map_err(|Busy| {
        RunError::new(ErrorCode::Busy, "the gateway has no room for another run").advising(reached!(pool_memory))
    })?;

    job.seat.iter().for_each(|seat| seat.occupy(running.meter()));
    let host = Host::new(shared, connection, caller, (request, job), workspace, started, running.meter());
    let mut answering = FuturesUnordered::new();
    let (mut stopped, mut told) = (pin!(stopped), 0);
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
                Event::Log(line) => host.transcript.borrow_mut().log(line),
                Event::Warning(warning) => host.warn(warning),
                Event::Ended { ending, cpu } => break Ok((ending, cpu)),
            },
            () = &mut time_to_tell, if job.progress.is_some() => {
                host.publish_progress(&mut told);
                time_to_tell.as_mut().reset(Instant::now() + PROGRESS_EVERY);
            }
            Some((id, answer)) = answering.next() => running.answer(id, answer),
        }
    };
    let (ending, cpu) = match ended {
        Ok((ending, cpu)) => {
            drop(running);
            (Ok(ending), cpu)
        }
        Err(reason) => (Err(reason), running.cancel().await),
    };

    // Nothing more is sent, but a change on its way gets the rest of the run's time to learn its outcome,
    // unless the pool needs its memory. It is stored as `unknown` already.
    host.ended.set(true);
    let deadline = deadline.min(Instant::now() + limits.run_wall_clock);
    while host.ledger.borrow().has_changes_in_flight() && !answering.is_empty() {
        tokio::select! {
            biased;
            Some(_) = answering.next() => {}
            () = host.meter.recalled() => break,
            () = tokio::time::sleep_until(deadline) => break,
        }
    }
    drop(answering);

    if host.ledger.borrow().has_changes_in_flight() {
        host.ledger.borrow_mut().add_shortfall("A change was still unanswered when the run ended.");
    }

    let report = host.judge(ending.and_then(|ending| conclude(ending, &host, limits)));
    host.record_end(report.verdict(), cpu).await;
    let ended = report.verdict().name();
    services.metrics.run_ended(caller.user.0, ended, started.elapsed(), cpu);
    tracing::debug!(run = %host.id, user = %caller.user, ended, cpu_micros = cpu.as_micros() as u64, "run");
    Ok(host.into_report(report).await)
}

fn start_frame(request: &RunRequest, job: &Job, limits: &Limits) -> Start {
    Start {
        code: request.code.clone(),
        dry_run: request.dry_run,
        export: job.export.as_ref().map(|export| export.file_name.clone()),
        wall_clock_ms: job.wall_clock(limits).as_millis() as u64,
        memory_bytes: limits.run_memory.as_u64(),
        result_characters: limits.tool_reply_characters / 2,
        log_characters: limits.tool_reply_characters,
        question_bytes: bytes(limits.controller_request_size),
    }
}

fn conclude(ending: Ending, host: &Host, limits: &Limits) -> Result<Box<RawValue>, RunError> {
    let exceeded = |code, budget: String, advice: &str| {
        RunError::new(code, format!("code_mode exceeded {budget} budget")).advising(advice)
    };
    let memory = || exceeded(ErrorCode::MemoryExceeded, format!("{} memory", limits.run_memory), reached!(run_memory));
    let is_long = host.job.seat.is_some();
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
            let budget = format!("{}ms wallclock", host.job.wall_clock(limits).as_millis());
            exceeded(ErrorCode::WallclockExceeded, budget, &format!("{} {advice}", host.ledger.borrow().progress()))
        }
        Ending::Cpu => {
            let advice = if is_long { reached!(background_cpu) } else { reached!(run_cpu) };
            exceeded(ErrorCode::CpuExceeded, format!("{}ms CPU", host.job.cpu(limits).as_millis()), advice)
        }
        Ending::Memory => memory(),
        Ending::PoolMemory => {
            reached!(pool_memory);
            RunError::gave_way()
        }
        Ending::Lost(why) => RunError::internal(format_args!("a worker was lost: {why}")),
    })
}
