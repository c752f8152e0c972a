//! Background runs. All that a reader needs is here, so that any replica can collect or cancel one.

use jiff::Timestamp;

use super::USER;
use super::files::FILES;
use crate::crypto::Sealed;
use crate::model::{RunChange, RunId, RunRecord, UserId};
use crate::store::kind::{Index, Kind, Placement, Select, key};
use crate::store::transaction::Mode;
use crate::store::{Store, StoreResult};

/// The content is the run's report.
pub(in crate::store) static RUNS: Kind<RunRecord> = Kind {
    indexes: &[OF_USER, LEASED],
    owner: Some(OF_USER.name),
    expiry: Some(|run| Some(run.expires_at)),
    placement: Placement::File { folder: "files", extension: ".report" },
    ..Kind::new("run", |run| key![run.id])
};
const OF_USER: Index<RunRecord> = Index::shared("user", |run| Some(key![run.user]));
const LEASED: Index<RunRecord> =
    Index::shared("leased", |run| (run.ended.is_none() && run.lease_until > Timestamp::UNIX_EPOCH).then(Vec::new));

/// Nothing if the run is another user's.
fn owned(user: UserId, id: RunId) -> Select<RunRecord> {
    RUNS.at(key![user, id]).by(&OF_USER)
}

impl Store {
    /// False, and nothing is written, if `most` of the user's runs are running at `run.started_at`.
    pub async fn begin_run(&self, run: &RunRecord, most: usize) -> StoreResult<bool> {
        let mut tx = self.lock(USER, run.user).await?;
        if !run.fits_beside(&tx.all(RUNS.under(run.user).by(&OF_USER)).await?, most) {
            return Ok(false);
        }
        tx.put(&RUNS, run);
        tx.commit().await.map(|()| true)
    }

    /// Applies `change`, and replaces the run's report if one is given. Returns the record as it then is. A renewal
    /// need not be durable.
    pub async fn change_run(
        &self,
        user: UserId,
        id: RunId,
        change: RunChange,
        report: Option<Sealed>,
    ) -> StoreResult<Option<RunRecord>> {
        let mut tx = self.lock("run", id).await?;
        let Some(mut run) = tx.first(owned(user, id)).await? else { return Ok(None) };
        run.apply(change);
        tx.write(&RUNS, &run, report, Mode::Replace);
        tx.finish(!matches!(change, RunChange::Renew { .. })).await.map(|()| Some(run))
    }

    pub async fn run(&self, user: UserId, id: RunId) -> StoreResult<Option<RunRecord>> {
        self.begin().first(owned(user, id)).await
    }

    /// At least as new as a record that was read before it.
    pub async fn run_report(&self, user: UserId, id: RunId) -> StoreResult<Option<Sealed>> {
        self.begin().content(owned(user, id)).await
    }

    /// Newest first. Callers keep the list short.
    pub async fn runs_of(&self, user: UserId) -> StoreResult<Vec<RunRecord>> {
        self.begin().all(RUNS.under(user).by(&OF_USER).reversed()).await
    }

    /// Need not be durable.
    pub async fn delete_run(&self, user: UserId, id: RunId) -> StoreResult<()> {
        self.purge(owned(user, id).0).await.map(drop)
    }

    /// The part of the [sweep](Store::sweep) that gives users their room back, and so is done more often.
    pub async fn sweep_runs_and_files(&self, now: Timestamp) -> StoreResult<()> {
        self.sweep_kinds(&[&RUNS, &FILES], now, usize::MAX).await.map(drop)
    }

    /// Only for the start of the one process that has the store.
    pub(in crate::store) async fn end_run_leases(&self) -> StoreResult<()> {
        let mut tx = self.begin();
        for run in tx.all(RUNS.under([]).by(&LEASED)).await? {
            tx.replace(&RUNS, &RunRecord { lease_until: Timestamp::UNIX_EPOCH, ..run });
        }
        tx.commit_soon().await
    }
}
