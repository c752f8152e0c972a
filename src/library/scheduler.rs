//! Fires schedules. Every replica looks, and the store lets one of them have each due time.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Exports;
use super::schedule::Schedule;
use crate::config::reached;
use crate::keyed_semaphore::KeyedSemaphore;
use crate::model::{ErrorCode, Execution, ExportChange, ExportRecord, RunId, UserId};
use crate::runs::Report;
use crate::store::StoreResult;

const LOOK_EVERY: Duration = Duration::from_secs(1);
const SWEEP_EVERY: Duration = Duration::from_secs(60);
/// Far more than a few workspaces can have, so that theirs cannot hide the others'.
const DUE_AT_ONCE: usize = 2000;

/// Room for scheduled exports on this replica.
struct Permits {
    all: Arc<Semaphore>,
    by_creator: KeyedSemaphore<UserId>,
}

impl Exports {
    /// Also sweeps expired results and files. Must be called on an actix arbiter, and never returns.
    pub async fn keep_schedules(self) {
        let clock = &self.services.clock;
        let permits = Permits {
            all: Arc::new(Semaphore::new(self.services.limits().scheduled_exports)),
            by_creator: KeyedSemaphore::new(self.services.limits().scheduled_exports_per_user),
        };
        let mut swept_at = clock.now();
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            let mut outcome = self.fire_due(&permits).await;
            if clock.has_passed(swept_at, SWEEP_EVERY) {
                swept_at = clock.now();
                outcome = outcome.and(self.runs.sweep().await);
            }
            if let Err(error) = outcome {
                tracing::error!(%error, "cannot fire schedules or sweep files");
            }
        }
    }

    /// Each user's first goes before anyone's second, counting those under way. Among equals, the longest due does.
    async fn fire_due(&self, permits: &Permits) -> StoreResult<()> {
        let wanted = if permits.all.available_permits() == 0 { 1 } else { DUE_AT_ONCE };
        let mut counts = HashMap::new();
        let mut due = Vec::new();
        for export in self.services.store.due_exports(self.services.clock.now(), wanted).await? {
            let count = counts.entry(export.creator).or_insert_with(|| permits.by_creator.held_by(&export.creator));
            *count += 1;
            due.push((*count, export));
        }
        due.sort_by_key(|(rank, _)| *rank);
        for (_, export) in due {
            let Ok(of_all) = permits.all.clone().try_acquire_owned() else {
                reached!(scheduled_exports);
                break;
            };
            match permits.by_creator.try_acquire(export.creator) {
                Some(of_creator) => self.fire(export, [of_all, of_creator]).await?,
                None => _ = reached!(scheduled_exports_per_user),
            }
        }
        Ok(())
    }

    /// An export that is running, or that has no room here, stays due.
    async fn fire(&self, export: ExportRecord, permits: [OwnedSemaphorePermit; 2]) -> StoreResult<()> {
        let now = self.services.clock.now();
        let Some(due) = export.next_due.filter(|_| !export.is_running(now)) else { return Ok(()) };
        // Counted from now, so that missed times collapse into this one.
        let schedule = export.schedule.as_ref().and_then(|text| Schedule::parse(text, &export.time_zone).ok());
        let next = schedule.and_then(|schedule| schedule.next_after(now));
        let (execution, long) = match self.why_disabled(&export).await? {
            Some(_) => (None, None),
            None => match self.admit(&export).await {
                Ok(long) => (Some(self.execution(long.id, true)), Some(long)),
                Err(error) if error.code == ErrorCode::NoController => {
                    let end = Some(self.ending(&export, &Report::refused(error)));
                    (Some(Execution { end, ..self.execution(RunId::new(now), true) }), None)
                }
                Err(_) => return Ok(()),
            },
        };
        let fired = self.services.store.change_export(export.id, &ExportChange::Fire { due, next, execution }).await?;
        if let (Ok((export, _)), Some(long)) = (fired, long) {
            let exports = self.clone();
            actix::spawn(async move {
                exports.carry_out(export, long).await;
                drop(permits);
            });
        }
        Ok(())
    }
}
