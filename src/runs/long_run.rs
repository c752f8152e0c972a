//! Stays beside a background run or an export: renews its lease, and stops it when it may not go on.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::future::{Either, select};
use jiff::Timestamp;
use tokio::sync::watch;
use tokio::time::Instant;

use super::actor::{self, Stop, Which};
use super::job::{ExportFile, Job};
use super::undo::Undoing;
use super::{OnDisconnect, Report, RunError, RunRequest, Runs};
use crate::config::reached;
use crate::model::{Caller, ControllerRecord, ErrorCode, RunId, Verdict};
use crate::sandbox::{Busy, LongRunPermit};
use crate::store::StoreResult;
use crate::telemetry::{Held, Phase};

const CHECK_EVERY: Duration = Duration::from_millis(400);

/// What came of renewing a lease.
pub enum LeaseState {
    Renewed,
    /// Readers have been told that the run was interrupted.
    Lapsed,
    /// Someone has cancelled or deleted it.
    Withdrawn,
}

/// A run that has been given room, and may start. A gateway that is stopping waits until this is dropped.
pub struct LongRun {
    pub id: RunId,
    pub(super) undo: Option<Undoing>,
    runs: Runs,
    caller: Caller,
    pub(super) controller: ControllerRecord,
    permit: Arc<LongRunPermit>,
    _open: Held,
}

impl Runs {
    pub async fn admit_long_run(&self, caller: Caller) -> Result<LongRun, RunError> {
        let services = &self.0.services;
        let open = services.metrics.runs_open.hold();
        if services.metrics.health.phase() == Phase::Closing {
            return Err(RunError::new(ErrorCode::Busy, "the gateway is restarting").advising("Try again shortly."));
        }
        let controller = services.store.controller(caller.user).await.map_err(RunError::internal)?;
        let controller = controller.ok_or_else(|| RunError::no_controller(&services.public_url))?;
        let permit = self.0.pool.admit_long_run(caller.user).await.map_err(|Busy| {
            RunError::new(ErrorCode::Busy, "the gateway has no room for another long run")
                .advising(reached!(background_memory_percent))
        })?;
        let id = RunId::new(services.clock.now());
        Ok(LongRun { id, undo: None, runs: self.clone(), caller, controller, permit, _open: open })
    }
}

impl LongRun {
    /// `renew` gets the time, the lease's new end, and the report so far if that has changed.
    pub async fn run(
        &self,
        request: RunRequest,
        export: Option<ExportFile>,
        renew: impl AsyncFn(Timestamp, Timestamp, Option<Report>) -> StoreResult<LeaseState>,
    ) -> Report {
        let (progress, mut seen) = watch::channel(Report::default());
        let job =
            Job { id: self.id, long_run: Some(self.permit.clone()), export, undo: self.undo, progress: Some(progress) };
        let shared = &self.runs.0;
        let mut run = pin!(actor::submit(shared, self.caller.clone(), request, job, OnDisconnect::Finish));
        let halt = |reason| shared.directory.tell(self.caller.user, Stop { which: Which::Run(self.id), reason });
        let mut renewed_at = Instant::now();
        loop {
            // A check is never dropped halfway, so no late write of its can replace the final report.
            if let Either::Left((report, _)) = select(&mut run, pin!(tokio::time::sleep(CHECK_EVERY))).await {
                let mut report = report.unwrap_or_else(Report::refused);
                // Its actor or its worker's supervisor may have been on one of the HTTP server's threads, which stop first.
                if report.verdict() == Verdict::Failed(ErrorCode::Internal) && shared.is_closing.load(Relaxed) {
                    report.error = Some(RunError::interrupted());
                }
                return report;
            }
            let progress = seen.has_changed().unwrap_or(false).then(|| seen.borrow_and_update().clone());
            let services = &shared.services;
            let asked_at = Instant::now();
            let lease = services.limits().run_lease;
            let mut check = pin!(async {
                let lease = renew(services.clock.now(), services.clock.after(lease), progress).await?;
                self.reason_to_stop(lease).await
            });
            // A store that fails or hangs must not leave a run going that nobody can cancel.
            let checked = match tokio::time::timeout_at(renewed_at + lease, &mut check).await {
                Ok(checked) => checked,
                Err(_) => {
                    halt(RunError::interrupted());
                    check.await
                }
            };
            match checked {
                Ok(reason) => {
                    renewed_at = asked_at;
                    reason.into_iter().for_each(halt);
                }
                Err(_) if renewed_at.elapsed() >= lease => halt(RunError::interrupted()),
                Err(error) => tracing::warn!(%error, run = %self.id, "cannot renew a run's lease"),
            }
        }
    }

    async fn reason_to_stop(&self, lease: LeaseState) -> StoreResult<Option<RunError>> {
        let shared = &self.runs.0;
        let services = &shared.services;
        Ok(Some(if matches!(lease, LeaseState::Withdrawn) {
            RunError::cancelled()
        } else if matches!(lease, LeaseState::Lapsed) || shared.is_closing.load(Relaxed) {
            RunError::interrupted()
        } else if self.permit.must_give_way() {
            reached!(background_memory_percent);
            RunError::gave_way()
        } else if !shared.calls.accounts.is_still_valid(&self.caller).await? {
            RunError::revoked()
        } else if services
            .store
            .controller(self.caller.user)
            .await?
            .is_none_or(|now| !now.has_settings_of(&self.controller))
        {
            RunError::new(ErrorCode::Cancelled, "the run was stopped, because its controller was changed or removed")
        } else {
            return Ok(None);
        }))
    }

    /// Tries `write` for as long as a lease, so that a moment without the store loses no result.
    pub async fn record_end<T>(&self, write: impl AsyncFn() -> StoreResult<T>) -> StoreResult<T> {
        let give_up_at = Instant::now() + self.runs.0.services.limits().run_lease;
        loop {
            match write().await {
                Err(_) if Instant::now() < give_up_at => tokio::time::sleep(CHECK_EVERY).await,
                written => return written,
            }
        }
    }
}
