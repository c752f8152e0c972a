//! Runs that outlast their request. The store has all that a reader needs, so any replica can collect or cancel one.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

use super::job::NO_LIMIT;
use super::undo::Undoing;
use super::{LeaseState, LongRun, Report, RunError, RunRequest, Runs};
use crate::audit::stored::StoredChange;
use crate::calls::{Ledger, Target};
use crate::config::reached;
use crate::crypto::Sealed;
use crate::files::Withheld;
use crate::model::{Caller, ErrorCode, Reader, RunChange, RunId, RunRecord, RunStatus, UserId};
use crate::store::StoreResult;
use crate::words::program_start;

/// For a run on another replica.
const LOOK_EVERY: Duration = Duration::from_millis(500);

const REPORT: &str = "run report";
const PROGRAM_START: &str = "start of a run's program";

fn bound_to(user: UserId, run: RunId) -> Vec<u8> {
    [user.0, run.0].concat()
}

impl Runs {
    /// Deletes the results and files that have expired.
    pub async fn sweep(&self) -> StoreResult<()> {
        self.0.services.store.sweep_runs_and_files(self.0.services.clock.now()).await
    }

    pub(super) async fn start_in_background(
        &self,
        caller: Caller,
        request: RunRequest,
        undo: Option<Undoing>,
    ) -> Result<RunId, RunError> {
        // A task of its own, so that a caller who goes away cannot leave a record without a run.
        let runs = self.clone();
        actix::spawn(async move { runs.begin(caller, request, undo).await }).await.map_err(RunError::internal)?
    }

    async fn begin(self, caller: Caller, request: RunRequest, undo: Option<Undoing>) -> Result<RunId, RunError> {
        let services = &self.0.services;
        let limits = services.limits();
        let reader = caller.reader();
        let mut long = self.admit_long_run(caller.clone()).await?;
        long.undo = undo;
        let wall_clock = if undo.is_some() { NO_LIMIT } else { limits.background_wall_clock };
        let record = RunRecord {
            id: long.id,
            user: caller.user,
            controller: Some(long.controller.id),
            access: caller.access,
            client: caller.client.clone(),
            dry_run: request.dry_run,
            program_start: Some(services.vault.seal(PROGRAM_START, caller.user, program_start(&request.code))),
            started_at: services.clock.now(),
            lease_until: services.clock.after(limits.run_lease),
            cancel_requested: false,
            ended: None,
            partial: false,
            expires_at: services.clock.after(wall_clock + limits.result_retention),
        };
        let most = limits.background_runs_per_user;
        if !services.store.begin_run(&record, most).await.map_err(RunError::internal)? {
            let held = services.store.runs_of(caller.user).await.unwrap_or_default();
            let running = held.iter().filter(|run| run.status(record.started_at) == RunStatus::Running);
            let ids = running.map(|run| run.id.to_string()).collect::<Vec<_>>().join(", ");
            let ids = reader.choose(format!(": {ids}"), String::new());
            let message = format!("you have {most} background runs under way, which is the limit{ids}");
            return Err(RunError::new(ErrorCode::Busy, message).advising(reached!(background_runs_per_user)));
        }
        let id = record.id;
        // After the run's record, so that whoever finds the claim also finds that its run is under way.
        if let Some(undo) = undo.filter(|_| !request.dry_run)
            && let Err(refusal) = undo.claim(&self.0, &caller, id).await
        {
            services.store.delete_run(caller.user, id).await.map_err(RunError::internal)?;
            return Err(refusal);
        }
        actix::spawn(async move {
            if let Err(error) = self.see_through(long, request, record.user).await {
                tracing::error!(%error, run = %id, "cannot keep a background run's result");
            }
        });
        Ok(id)
    }

    async fn see_through(&self, long: LongRun, request: RunRequest, user: UserId) -> StoreResult<()> {
        let services = &self.0.services;
        let limits = services.limits();
        let id = long.id;
        let seal = |report: &Report| -> Sealed { services.vault.seal(REPORT, bound_to(user, id), report.to_json()) };
        let renew = async |now, until, progress: Option<Report>| {
            let progress = progress.as_ref().map(seal);
            Ok(match services.store.change_run(user, id, RunChange::Renew { now, until }, progress).await? {
                Some(run) if run.status(now) != RunStatus::Running => LeaseState::Lapsed,
                Some(run) if !run.cancel_requested => LeaseState::Renewed,
                _ => LeaseState::Withdrawn,
            })
        };
        let report = long.run(request, None, renew).await;
        let status = match report.error.as_ref().map(|error| error.code) {
            None => RunStatus::Done,
            Some(ErrorCode::Cancelled) => RunStatus::Cancelled,
            Some(ErrorCode::Interrupted) => RunStatus::Interrupted,
            Some(_) => RunStatus::Failed,
        };
        let at = services.clock.now();
        let expires_at = services.clock.after(limits.result_retention);
        let end = RunChange::End { status, partial: report.partial, at, expires_at };
        long.record_end(async || services.store.change_run(user, id, end, Some(seal(&report))).await).await?;
        self.0.background_run_ended.notify_waiters();

        let held = services.store.runs_of(user).await?;
        for run in held.iter().skip(limits.results_per_user).filter(|run| run.status(at) != RunStatus::Running) {
            reached!(results_per_user);
            services.store.delete_run(user, run.id).await?;
        }
        Ok(())
    }

    /// Newest first, without those that `caller` may not have.
    pub async fn background_runs(&self, caller: &Caller) -> StoreResult<Vec<RunRecord>> {
        let mut runs = self.0.services.store.runs_of(caller.user).await?;
        let now = self.0.services.clock.now();
        runs.retain(|run| now < run.expires_at && caller.may_have(run.access));
        Ok(runs)
    }

    pub async fn background_run(&self, caller: &Caller, id: RunId) -> Result<RunRecord, Withheld> {
        let run = self.0.services.store.run(caller.user, id).await?;
        let run = run.filter(|run| self.0.services.clock.now() < run.expires_at);
        let run = run.ok_or(Withheld::Unknown("background run"))?;
        if caller.may_have(run.access) { Ok(run) } else { Err(Withheld::MoreAccess("run")) }
    }

    pub fn program_start(&self, run: &RunRecord) -> StoreResult<Option<String>> {
        let Some(sealed) = &run.program_start else { return Ok(None) };
        Ok(Some(self.0.services.vault.open_secret(PROGRAM_START, run.user, sealed)?.expose().into()))
    }

    /// The run stops within a second. One that has ended stays as it is.
    pub async fn cancel(&self, caller: &Caller, id: RunId) -> Result<(), Withheld> {
        self.background_run(caller, id).await?;
        self.0.services.store.change_run(caller.user, id, RunChange::Cancel, None).await?;
        Ok(())
    }

    /// Waits for the run's end for `patience`, at most as long as an ordinary run, and gives what there is by then.
    pub async fn collect(&self, caller: &Caller, id: RunId, patience: Duration) -> Result<Report, Withheld> {
        let collected = self.unless_revoked(caller, self.wait_for(caller, id, patience, None)).await;
        Ok(collected.unwrap_or_else(|| Ok(Report::withheld(caller.reader())))?.for_reader(caller.reader()))
    }

    pub(super) async fn wait_for(
        &self,
        caller: &Caller,
        id: RunId,
        patience: Duration,
        progress: Option<&watch::Sender<Report>>,
    ) -> Result<Report, Withheld> {
        let services = &self.0.services;
        let until = Instant::now() + patience.min(services.limits().run_wall_clock);
        loop {
            let any_ended = self.0.background_run_ended.notified();
            let run = self.background_run(caller, id).await?;
            let status = run.status(services.clock.now());
            if status != RunStatus::Running || Instant::now() >= until {
                return Ok(self.report_of(&run, status, caller.reader()).await?);
            }
            if let Some(progress) = progress {
                progress.send_replace(self.report_of(&run, status, caller.reader()).await?);
            }
            let _ = tokio::time::timeout_at(until.min(Instant::now() + LOOK_EVERY), any_ended).await;
        }
    }

    async fn report_of(&self, run: &RunRecord, status: RunStatus, reader: Reader) -> StoreResult<Report> {
        let services = &self.0.services;
        let mut report = match services.store.run_report(run.user, run.id).await? {
            Some(sealed) => {
                serde_json::from_slice(&services.vault.open(REPORT, bound_to(run.user, run.id), &sealed)?)?
            }
            None => Report::default(),
        };
        if run.ended.is_none() {
            // The last report is stored a moment before the status that goes with it.
            report = Report { result: None, error: None, partial: false, ..report };
            match status {
                RunStatus::Running => {
                    let advice = "Still running. Send run_id alone to wait again, not the program.";
                    report.warnings.extend(reader.choose(Some(advice.into()), None));
                }
                _ => {
                    report.error = Some(RunError::interrupted());
                    self.recover_changes(run, &mut report).await?;
                }
            }
        }
        Ok(Report { run_id: Some(run.id), status: Some(status), ..report })
    }

    /// The changes of a run that never wrote its report. Each was recorded before it was sent, so none is missing.
    async fn recover_changes(&self, run: &RunRecord, report: &mut Report) -> StoreResult<()> {
        let services = &self.0.services;
        let limits = services.limits();
        let most = limits.max_changes_ceiling.max(limits.changes_per_run) + limits.audit_refusals;
        let mut changes = Vec::new();
        for change in services.store.changes(run.id.into(), 0..most).await? {
            let StoredChange { method, path, surface, details, .. } =
                StoredChange::open(&services.vault, run.user, &change)?;
            changes.push((Target { method, path, surface }, change.fate, details));
        }
        if !changes.is_empty() {
            let ledger = Ledger::recovered(limits, report.call_counts().total, changes);
            report.set_calls(ledger.summary(limits.tool_reply_characters / 4));
        }
        Ok(())
    }
}
