//! A run's report is too large for sled to sync, so it is a file in `files/`.

use std::fs;
use std::path::PathBuf;

use async_trait::async_trait;
use jiff::Timestamp;

use super::files::{if_present, timed};
use super::table::{Table, Transaction, owned};
use super::{SledStore, write_durably};
use crate::crypto::Sealed;
use crate::model::{RunChange, RunId, RunRecord, UserId};
use crate::store::{RunStore, StoreResult};

/// By user and id.
pub(super) const RUNS: Table<RunRecord> = Table::new("run");
const EXPIRY: Table<(UserId, RunId)> = Table::new("run-expiry");
const UNENDED: Table<(UserId, RunId)> = Table::new("run-unended");

pub(super) fn put(tx: &mut Transaction, run: &RunRecord) -> StoreResult<()> {
    if run.ended.is_none() {
        tx.put(&UNENDED, run.id, &(run.user, run.id))?;
    }
    tx.put(&EXPIRY, timed(run.expires_at, run.id), &(run.user, run.id))?;
    tx.put(&RUNS, owned(run.user, run.id), run)
}

fn take(tx: &mut Transaction, user: UserId, id: RunId) -> StoreResult<Option<RunRecord>> {
    let Some(run) = RUNS.get(tx.db, owned(user, id))? else { return Ok(None) };
    tx.remove(&UNENDED, id);
    tx.remove(&EXPIRY, timed(run.expires_at, id));
    tx.remove(&RUNS, owned(user, id));
    Ok(Some(run))
}

/// Whoever held them is gone, since this process has the folder.
pub(super) fn end_leases(tx: &mut Transaction) -> StoreResult<()> {
    for unended in UNENDED.scan(tx.db, []) {
        let (user, id) = unended?;
        tx.remove(&UNENDED, id);
        if let Some(run) = RUNS.get(tx.db, owned(user, id))? {
            tx.put(&RUNS, owned(user, id), &RunRecord { lease_until: Timestamp::UNIX_EPOCH, ..run })?;
        }
    }
    Ok(())
}

pub(super) fn erase(store: &SledStore, user: UserId) -> StoreResult<()> {
    RUNS.scan(store.db(), user).try_for_each(|run| store.remove_run(user, run?.id))
}

impl SledStore {
    pub(super) fn report_path(&self, id: RunId) -> PathBuf {
        self.0.files.join(format!("{id}.report"))
    }

    fn remove_run(&self, user: UserId, id: RunId) -> StoreResult<()> {
        if RUNS.get(self.db(), owned(user, id))?.is_some() {
            self.write_soon(|tx| take(tx, user, id))?;
            self.discard(self.report_path(id))?;
        }
        Ok(())
    }
}

#[async_trait]
impl RunStore for SledStore {
    async fn begin_run(&self, run: &RunRecord, most: usize) -> StoreResult<bool> {
        self.write(|tx| {
            let held = RUNS.scan(tx.db, run.user).collect::<StoreResult<Vec<_>>>()?;
            if !run.fits_beside(&held, most) {
                return Ok(false);
            }
            put(tx, run).map(|()| true)
        })
        .await
    }

    async fn change_run(
        &self,
        user: UserId,
        id: RunId,
        change: RunChange,
        report: Option<Sealed>,
    ) -> StoreResult<Option<RunRecord>> {
        let reported = report.is_some() && self.run(user, id).await?.is_some();
        if let Some(report) = report.filter(|_| reported) {
            self.blocking(move |store| Ok(write_durably(&store.report_path(id), &report.0)?)).await?;
        }
        let (run, _) = self.write_soon(|tx| {
            let Some(mut run) = take(tx, user, id)? else { return Ok(None) };
            run.apply(change);
            put(tx, &run).map(|()| Some(run))
        })?;
        match (&run, change) {
            // It was deleted while its report was being written.
            (None, _) if reported => _ = if_present(fs::remove_file(self.report_path(id)))?,
            (None, _) | (_, RunChange::Renew { .. }) => {}
            _ => self.0.syncer.sync().await?,
        }
        Ok(run)
    }

    async fn run(&self, user: UserId, id: RunId) -> StoreResult<Option<RunRecord>> {
        RUNS.get(self.db(), owned(user, id))
    }

    async fn run_report(&self, _: UserId, id: RunId) -> StoreResult<Option<Sealed>> {
        self.blocking(move |store| Ok(if_present(fs::read(store.report_path(id)))?.map(Sealed))).await
    }

    async fn runs_of(&self, user: UserId) -> StoreResult<Vec<RunRecord>> {
        RUNS.scan(self.db(), user).rev().collect()
    }

    async fn delete_run(&self, user: UserId, id: RunId) -> StoreResult<()> {
        self.blocking(move |store| store.remove_run(user, id)).await
    }

    async fn expire_runs(&self, now: Timestamp) -> StoreResult<()> {
        self.blocking(move |store| {
            let mut expired = EXPIRY.range(store.db(), Vec::new()..timed(now, []));
            expired.try_for_each(|run| run.and_then(|(user, id)| store.remove_run(user, id)))
        })
        .await
    }
}
