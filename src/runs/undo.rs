//! Who may undo a run, and when. An undo is a background run with no program and no time limit, and happens once.

use jiff::Timestamp;
use serde_json::value::{RawValue, to_raw_value};

use super::{RunError, RunRequest, Runs, Shared};
use crate::audit::{Record, Viewer};
use crate::calls::{Executor, Mandate, UndoError, UndoOrder, conflict_sentence};
use crate::config::reached;
use crate::model::{Caller, ErrorCode, RunId, RunStatus, UndoRecord};
use crate::store::StoreResult;

/// The tool's `undo`, with its options.
#[derive(Clone, Copy)]
pub(super) struct UndoRequest {
    pub run: RunId,
    pub dry_run: bool,
    pub skip_conflicts: bool,
}

/// An undo that may start.
#[derive(Clone, Copy)]
pub(super) struct Undoing {
    pub order: UndoOrder,
    /// Undoing an undo takes a run from the quota, since the two could otherwise make changes for ever.
    pub is_free: bool,
    /// The attempt before this one, which failed or was cut off.
    earlier: Option<RunId>,
}

/// Whether a run can be undone now.
pub enum Undoability {
    /// `earlier` is an attempt that did not take everything back.
    Open {
        until: Timestamp,
        earlier: Option<RunId>,
    },
    UnderWay(RunId),
    Done(RunId),
    StillRunning,
    NothingSent,
    Expired,
}

impl Runs {
    /// For a record that the caller has been given.
    pub async fn undoability(&self, record: &Record) -> StoreResult<Undoability> {
        let services = &self.0.services;
        let now = services.clock.now();
        let until = record.at.checked_add(services.limits().undo_retention).unwrap_or(Timestamp::MAX);
        let tally = record.run.as_ref().and_then(|run| run.changes).unwrap_or_default();
        let attempt = services.store.undo_of(record.user_id, RunId(record.id.0)).await?;
        if let Some(UndoRecord { undo, by, is_complete, .. }) = attempt {
            let run = services.store.run(by, undo).await?;
            if is_complete {
                return Ok(Undoability::Done(undo));
            } else if run.is_some_and(|run| run.status(now) == RunStatus::Running) {
                return Ok(Undoability::UnderWay(undo));
            }
        }
        Ok(match tally.done + tally.unknown {
            _ if record.outcome == "running" && self.may_be_alive(record.at) => Undoability::StillRunning,
            0 => Undoability::NothingSent,
            _ if now >= until => Undoability::Expired,
            _ => Undoability::Open { until, earlier: attempt.map(|attempt| attempt.undo) },
        })
    }

    /// The embedded store serves one process, so a run from before that started is over, whatever its record says.
    fn may_be_alive(&self, started_at: Timestamp) -> bool {
        self.0.services.settings.database_url.is_some() || started_at >= self.0.started_at
    }

    /// Gives the run to collect: a new one, or the caller's own undo that is under way.
    pub(super) async fn start_undo(&self, caller: &Caller, request: UndoRequest) -> Result<RunId, RunError> {
        let invalid = |message: String| RunError::new(ErrorCode::InvalidArguments, message);
        let account = self.0.services.store.user(caller.user).await.map_err(RunError::internal)?;
        let viewer = Viewer::of_undoable_runs(caller, &account.ok_or_else(RunError::cancelled)?);
        let detail = self.0.calls.audit.record(viewer, request.run.into()).await.map_err(RunError::internal)?;
        let record = detail.map(|detail| detail.record).filter(|record| record.run.is_some()).ok_or_else(|| {
            invalid("there is no such run, or it is not yours to undo: only its author or a workspace admin may".into())
        })?;
        let earlier = match self.undoability(&record).await.map_err(RunError::internal)? {
            Undoability::Open { earlier, .. } => earlier,
            Undoability::UnderWay(undo) if !request.dry_run && self.background_run(caller, undo).await.is_ok() => {
                return Ok(undo);
            }
            Undoability::UnderWay(undo) => return Err(being_undone(undo)),
            Undoability::Done(undo) => {
                let message = format!("that run was undone already, by run {undo}. Nothing was sent");
                return Err(invalid(message).advising("To have its changes again, undo that undo."));
            }
            Undoability::StillRunning => {
                let message = "that run may still be making changes. Cancel it or let it end, then undo it";
                return Err(RunError::new(ErrorCode::Busy, message));
            }
            Undoability::NothingSent => {
                return Err(invalid("that run made no change, so there is nothing to undo".into()));
            }
            Undoability::Expired => {
                return Err(invalid("that run is too old to be undone".into()).advising(reached!(undo_retention)));
            }
        };
        let attempt = self.0.services.store.undo_of(record.user_id, request.run).await;
        let order = UndoOrder {
            run: request.run,
            author: record.user_id,
            skip_conflicts: request.skip_conflicts,
            is_resumed: attempt.map_err(RunError::internal)?.is_some_and(|attempt| !attempt.sent_nothing),
        };
        let is_free = record.run.is_some_and(|run| run.undoes.is_none());
        let program = RunRequest {
            dry_run: request.dry_run,
            max_changes: usize::MAX,
            ..RunRequest::reading(format!("// Undo of run {}", request.run))
        };
        self.start_in_background(caller.clone(), program, Some(Undoing { order, is_free, earlier })).await
    }
}

fn being_undone(undo: RunId) -> RunError {
    RunError::new(ErrorCode::Busy, format!("that run is being undone already, by run {undo}"))
}

impl Undoing {
    fn record(&self, shared: &Shared, caller: &Caller, undo: RunId, is_complete: bool) -> UndoRecord {
        let services = &shared.services;
        let expires_at = services.clock.after(services.limits().audit_retention.max(services.limits().undo_retention));
        UndoRecord {
            author: self.order.author,
            run: self.order.run,
            undo,
            by: caller.user,
            is_complete,
            sent_nothing: false,
            expires_at,
        }
    }

    /// Of several who ask at once, on any replicas, one gets it.
    pub(super) async fn claim(&self, shared: &Shared, caller: &Caller, undo: RunId) -> Result<(), RunError> {
        let record = self.record(shared, caller, undo, false);
        let holder = shared.services.store.swap_undo(self.earlier, &record).await.map_err(RunError::internal)?;
        if holder == undo { Ok(()) } else { Err(being_undone(holder)) }
    }

    /// Gives the run's result, and whether another try could do no more.
    pub(super) async fn carry_out(&self, executor: &Executor<'_>) -> Result<(Box<RawValue>, bool), RunError> {
        let undone = executor.undo(self.order).await.map_err(|error| match error {
            UndoError::Conflicts { listed, count } => {
                let first = listed.first().map(conflict_sentence).unwrap_or_default();
                let more =
                    if count > 1 { format!(", and {} more fields have changed", count - 1) } else { String::new() };
                let error = RunError::new(ErrorCode::Conflict, format!("nothing was sent, because {first}{more}"));
                let advice =
                    "Ask the user. With skip_conflicts: true, those objects stay as they are and the rest is undone.";
                RunError { conflicts: to_raw_value(&listed).ok(), ..error.advising(advice) }
            }
            UndoError::OtherController(address) => RunError::new(
                ErrorCode::InvalidArguments,
                format!("that run changed the controller at {address}, and yours is another. Nothing was sent"),
            ),
            UndoError::Unread(error) => RunError::new(
                ErrorCode::RuntimeError,
                format!("nothing was sent, because the objects could not be checked first: {error}"),
            ),
            UndoError::Memory => {
                RunError::new(ErrorCode::MemoryExceeded, "that run's changes need more memory than an undo has")
                    .advising("Nothing was sent. Ask the operator to raise limits.run_memory.")
            }
            UndoError::NoStepTaken(why) => RunError::new(ErrorCode::RuntimeError, format!("nothing was undone: {why}")),
            UndoError::Store(error) => RunError::internal(error),
        })?;
        Ok((to_raw_value(&undone).expect("the result is plain data"), undone.is_complete))
    }

    /// Without this record another undo is allowed, which takes this one as cut off.
    pub(super) async fn record_end(&self, shared: &Shared, executor: &Executor<'_>, is_complete: bool) {
        let Mandate { caller, run, .. } = *executor.mandate();
        let sent_nothing = !self.order.is_resumed && !executor.ledger().has_sent_a_change();
        let record = UndoRecord { sent_nothing, ..self.record(shared, caller, run, is_complete) };
        if let Err(error) = shared.services.store.swap_undo(Some(run), &record).await {
            tracing::error!(%error, %run, "cannot record the end of an undo");
        }
    }
}
