//! One run, from leasing a worker to the report.

use std::pin::pin;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde_json::value::RawValue;
use tokio::time::Instant;

use super::catalogs::Connection;
use super::host::Host;
use super::{ErrorCode, Report, RunError, RunRequest, Shared};
use crate::accounts::Caller;
use crate::config::limits::bytes;
use crate::config::{ADVICE, Limits, reached};
use crate::sandbox::frame::{FailureCode, Start};
use crate::sandbox::{Budget, Busy, Ending, Event};

/// An error means that the program never started.
pub(super) async fn run(
    shared: &Shared,
    connection: &Connection,
    caller: &Caller,
    request: &RunRequest,
    cancelled: impl Future<Output = ()>,
) -> Result<Report, RunError> {
    let (services, limits) = (&shared.services, shared.services.limits());
    let account = services.store.user(caller.user).await.map_err(RunError::internal)?;
    let workspace = account.ok_or_else(RunError::cancelled)?.workspace;
    let started = Instant::now();
    let deadline = started + limits.run_wall_clock;
    let budget = Budget { deadline, cpu: limits.run_cpu, result_bytes: 4 * limits.tool_reply_characters };
    let running = shared.pool.run(caller.user, &start_frame(request, limits), request.input.clone(), budget).await;
    let mut running = running.map_err(|Busy| {
        RunError::new(ErrorCode::Busy, "the gateway has no room for another run").advising(reached!(pool_memory))
    })?;

    let host = Host::new(shared, connection, caller, request, workspace, started..deadline, running.meter());
    let mut answering = FuturesUnordered::new();
    let mut cancelled = pin!(cancelled);
    let ended = loop {
        tokio::select! {
            biased;
            event = running.next() => match event {
                Event::Question(question) => answering.push(host.answer(question)),
                Event::Log(line) => host.transcript.borrow_mut().log(line),
                Event::Warning(warning) => host.warn(warning),
                Event::Ended { ending, cpu } => break Some((ending, cpu)),
            },
            () = &mut cancelled => break None,
            Some((id, answer)) = answering.next() => running.answer(id, answer),
        }
    };
    let (ending, cpu) = match ended {
        Some((ending, cpu)) => {
            drop(running);
            (Some(ending), cpu)
        }
        None => (None, running.cancel().await),
    };

    // Nothing more is sent, but a change on its way gets the rest of the run's time to learn its outcome.
    host.ended.set(true);
    while host.ledger.borrow().has_changes_in_flight() {
        let Ok(Some(_)) = tokio::time::timeout_at(deadline, answering.next()).await else { break };
    }
    drop(answering);

    let outcome = ending.map_or(Err(RunError::cancelled()), |ending| conclude(ending, &host, limits));
    host.record_end(outcome.as_ref().err(), cpu).await;
    let ended = outcome.as_ref().map_or_else(|error| error.code.name(), |_| "ok");
    services.metrics.run_ended(caller.user.0, ended, started.elapsed(), cpu);
    tracing::debug!(run = %host.id, user = %caller.user, ended, cpu_micros = cpu.as_micros() as u64, "run");
    Ok(host.into_report(outcome).await)
}

fn start_frame(request: &RunRequest, limits: &Limits) -> Start {
    Start {
        code: request.code.clone(),
        dry_run: request.dry_run,
        wall_clock_ms: limits.run_wall_clock.as_millis() as u64,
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
    Err(match ending {
        Ending::Done(json) => {
            return serde_json::from_slice(&json).map_err(|_| RunError::internal("a worker's result is not JSON"));
        }
        Ending::Failed(failure) => {
            let code = match failure.code {
                FailureCode::SyntaxError => ErrorCode::SyntaxError,
                FailureCode::RuntimeError => ErrorCode::RuntimeError,
                FailureCode::MemoryExceeded => return Err(memory()),
            };
            let message: String = failure.message.chars().take(limits.tool_reply_characters / 24).collect();
            RunError { line: failure.line, column: failure.column, ..RunError::new(code, message) }
        }
        Ending::WallClock => exceeded(
            ErrorCode::WallclockExceeded,
            format!("{}ms wallclock", limits.run_wall_clock.as_millis()),
            &format!("{} {}", host.ledger.borrow().progress(), reached!(run_wall_clock)),
        ),
        Ending::Cpu => {
            exceeded(ErrorCode::CpuExceeded, format!("{}ms CPU", limits.run_cpu.as_millis()), reached!(run_cpu))
        }
        Ending::Memory => memory(),
        Ending::PoolMemory => {
            reached!(pool_memory);
            RunError::new(ErrorCode::MemoryExceeded, "the gateway ran short of memory, and this was its largest run")
                .advising(ADVICE.run_memory)
        }
        Ending::Lost(why) => RunError::internal(format_args!("a worker was lost: {why}")),
    })
}
