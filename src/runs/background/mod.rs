//! Runs that outlast their request. The store has all that a reader needs, so any replica can collect or cancel one.
//!
//! This file starts them, `steward` stays beside each until its end, and `collect` reads them back.

mod collect;
mod steward;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tokio::sync::Notify;

pub use self::steward::{Lease, LongRun};
use super::{Report, RunError, RunRequest, Runs};
use crate::config::reached;
use crate::crypto::Sealed;
use crate::model::{Caller, ErrorCode, RunChange, RunId, RunRecord, RunStatus, UserId};
use crate::store::StoreResult;

const REPORT: &str = "run report";

#[derive(Default)]
pub(super) struct Background {
    is_closing: AtomicBool,
    /// Spares a reader on this replica the wait for its next look at the store.
    any_ended: Notify,
}

fn bound_to(user: UserId, run: RunId) -> Vec<u8> {
    [user.0, run.0].concat()
}

impl Runs {
    /// For a gateway that is stopping: within a second, its long runs end as `interrupted`.
    pub fn interrupt_long_runs(&self) {
        self.0.background.is_closing.store(true, Relaxed);
    }

    /// Deletes the results and files that have expired.
    pub async fn sweep(&self) -> StoreResult<()> {
        let (store, now) = (&self.0.services.store, self.0.services.clock.now());
        store.expire_runs(now).await.and(store.expire_files(now).await)
    }

    pub(super) async fn start_in_background(&self, caller: Caller, request: RunRequest) -> Result<RunId, RunError> {
        // A task of its own, so that a caller who goes away cannot leave a record without a run.
        let runs = self.clone();
        actix::spawn(async move { runs.begin(caller, request).await }).await.map_err(RunError::internal)?
    }

    async fn begin(self, caller: Caller, request: RunRequest) -> Result<RunId, RunError> {
        let (services, limits) = (&self.0.services, self.0.services.limits());
        let long = self.admit_long_run(caller.clone()).await?;
        let record = RunRecord {
            id: long.id,
            user: caller.user,
            access: caller.access,
            client: caller.client,
            started_at: services.clock.now(),
            lease_until: services.clock.after(limits.run_lease),
            cancel_requested: false,
            ended: None,
            partial: false,
            expires_at: services.clock.after(limits.background_wall_clock + limits.result_retention),
        };
        let most = limits.background_runs_per_user;
        if !services.store.begin_run(&record, most).await.map_err(RunError::internal)? {
            let held = services.store.runs_of(caller.user).await.unwrap_or_default();
            let running = held.iter().filter(|run| run.status(record.started_at) == RunStatus::Running);
            let ids = running.map(|run| run.id.to_string()).collect::<Vec<_>>().join(", ");
            let message = format!("you have {most} background runs under way, which is the limit: {ids}");
            return Err(RunError::new(ErrorCode::Busy, message).advising(reached!(background_runs_per_user)));
        }
        let id = record.id;
        actix::spawn(async move {
            if let Err(error) = self.see_through(long, request, record.user).await {
                tracing::error!(%error, run = %id, "cannot keep a background run's result");
            }
        });
        Ok(id)
    }

    async fn see_through(&self, long: LongRun, request: RunRequest, user: UserId) -> StoreResult<()> {
        let (services, limits, id) = (&self.0.services, self.0.services.limits(), long.id);
        let seal = |report: &Report| -> Sealed { services.vault.seal(REPORT, bound_to(user, id), report.to_json()) };
        let renew = async |now, until, progress: Option<Report>| {
            let progress = progress.as_ref().map(seal);
            Ok(match services.store.change_run(user, id, RunChange::Renew { now, until }, progress).await? {
                Some(run) if run.status(now) != RunStatus::Running => Lease::Lapsed,
                Some(run) if !run.cancel_requested => Lease::Renewed,
                _ => Lease::Withdrawn,
            })
        };
        let report = long.run(request, None, renew).await;
        let status = match report.error.as_ref().map(|error| error.code) {
            None => RunStatus::Done,
            Some(ErrorCode::Cancelled) => RunStatus::Cancelled,
            Some(ErrorCode::Interrupted) => RunStatus::Interrupted,
            Some(_) => RunStatus::Failed,
        };
        let (at, expires_at) = (services.clock.now(), services.clock.after(limits.result_retention));
        let end = RunChange::End { status, partial: report.partial, at, expires_at };
        long.record_end(async || services.store.change_run(user, id, end, Some(seal(&report))).await).await?;
        self.0.background.any_ended.notify_waiters();

        let held = services.store.runs_of(user).await?;
        for run in held.iter().skip(limits.results_per_user).filter(|run| run.status(at) != RunStatus::Running) {
            reached!(results_per_user);
            services.store.delete_run(user, run.id).await?;
        }
        Ok(())
    }
}
