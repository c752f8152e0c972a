//! Reading a background run back, waiting for it, and cancelling it.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

use super::{REPORT, bound_to};
use crate::files::Withheld;
use crate::model::{Caller, RunChange, RunId, RunRecord, RunStatus};
use crate::runs::{Report, RunError, Runs};
use crate::store::StoreResult;

/// For a run on another replica.
const LOOK_EVERY: Duration = Duration::from_millis(500);

impl Runs {
    /// Newest first, without those that `caller` may not have.
    pub async fn background_runs(&self, caller: &Caller) -> StoreResult<Vec<RunRecord>> {
        let (mut runs, now) = (self.0.services.store.runs_of(caller.user).await?, self.0.services.clock.now());
        runs.retain(|run| now < run.expires_at && caller.may_have(run.access));
        Ok(runs)
    }

    pub async fn background_run(&self, caller: &Caller, id: RunId) -> Result<RunRecord, Withheld> {
        let run = self.0.services.store.run(caller.user, id).await?;
        let run = run.filter(|run| self.0.services.clock.now() < run.expires_at);
        let run = run.ok_or(Withheld::Unknown("background run"))?;
        if caller.may_have(run.access) { Ok(run) } else { Err(Withheld::MoreAccess("run")) }
    }

    /// The run stops within a second. One that has ended stays as it is.
    pub async fn cancel(&self, caller: &Caller, id: RunId) -> Result<(), Withheld> {
        self.background_run(caller, id).await?;
        self.0.services.store.change_run(caller.user, id, RunChange::Cancel, None).await?;
        Ok(())
    }

    /// Waits for the run's end for `patience`, at most as long as an ordinary run, and gives what there is by then.
    pub async fn collect(&self, caller: &Caller, id: RunId, patience: Duration) -> Result<Report, Withheld> {
        let collected = self.0.unless_revoked(caller, self.wait_for(caller, id, patience, None)).await;
        collected.unwrap_or_else(|| Ok(Report::withheld()))
    }

    pub(in crate::runs) async fn wait_for(
        &self,
        caller: &Caller,
        id: RunId,
        patience: Duration,
        progress: Option<&watch::Sender<Report>>,
    ) -> Result<Report, Withheld> {
        let services = &self.0.services;
        let until = Instant::now() + patience.min(services.limits().run_wall_clock);
        loop {
            let any_ended = self.0.background.any_ended.notified();
            let run = self.background_run(caller, id).await?;
            let status = run.status(services.clock.now());
            if status != RunStatus::Running || Instant::now() >= until {
                return Ok(self.report_of(&run, status).await?);
            }
            if let Some(progress) = progress {
                progress.send_replace(self.report_of(&run, status).await?);
            }
            let _ = tokio::time::timeout_at(until.min(Instant::now() + LOOK_EVERY), any_ended).await;
        }
    }

    async fn report_of(&self, run: &RunRecord, status: RunStatus) -> StoreResult<Report> {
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
                    report.warnings.push("Still running. Send run_id alone to wait again, not the program.".into());
                }
                _ => {
                    report.error = Some(RunError::interrupted());
                    self.0.recover_changes(run, &mut report).await?;
                }
            }
        }
        Ok(Report { run_id: Some(run.id), status: Some(status), ..report })
    }
}
