use async_trait::async_trait;
use jiff::Timestamp;

use super::lease::Lease;
use super::values::{Json, params};
use super::{BATCH, PostgresStore, expired};
use crate::crypto::Sealed;
use crate::model::{RunChange, RunId, RunRecord, UserId};
use crate::store::{RunStore, StoreResult};

const OF_USER: &str = "SELECT record FROM runs WHERE user_id = $1 ORDER BY id DESC";

/// Without a `report`, the one that is stored stays.
pub(super) fn put(tx: &mut Lease, run: &RunRecord, report: Option<Sealed>) {
    tx.queue(
        "INSERT INTO runs VALUES ($1, $2, $3, $4, $5)
         ON CONFLICT (user_id, id) DO UPDATE SET expires_at = $3, record = $4, report = coalesce($5, runs.report)",
        params![run.user, run.id, run.expires_at, Json(run), report],
    );
}

#[async_trait]
impl RunStore for PostgresStore {
    async fn begin_run(&self, run: &RunRecord, most: usize) -> StoreResult<bool> {
        let mut tx = self.begin_for_user(run.user).await?;
        if !run.fits_beside(&tx.records(OF_USER, params![run.user]).await?, most) {
            return Ok(false);
        }
        put(&mut tx, run, None);
        tx.commit().await.map(|()| true)
    }

    async fn change_run(
        &self,
        user: UserId,
        id: RunId,
        change: RunChange,
        report: Option<Sealed>,
    ) -> StoreResult<Option<RunRecord>> {
        let mut tx = self.begin_locked("run", id).await?;
        let sql = "SELECT record FROM runs WHERE user_id = $1 AND id = $2 FOR UPDATE";
        let Some(mut run) = tx.record::<RunRecord>(sql, params![user, id]).await? else { return Ok(None) };
        run.apply(change);
        put(&mut tx, &run, report);
        tx.commit().await.map(|()| Some(run))
    }

    async fn run(&self, user: UserId, id: RunId) -> StoreResult<Option<RunRecord>> {
        self.record("SELECT record FROM runs WHERE user_id = $1 AND id = $2", params![user, id]).await
    }

    async fn run_report(&self, user: UserId, id: RunId) -> StoreResult<Option<Sealed>> {
        Ok(self.bytes("SELECT report FROM runs WHERE user_id = $1 AND id = $2", params![user, id]).await?.map(Sealed))
    }

    async fn runs_of(&self, user: UserId) -> StoreResult<Vec<RunRecord>> {
        self.records(OF_USER, params![user]).await
    }

    async fn delete_run(&self, user: UserId, id: RunId) -> StoreResult<()> {
        self.execute("DELETE FROM runs WHERE user_id = $1 AND id = $2", params![user, id]).await
    }

    async fn expire_runs(&self, now: Timestamp) -> StoreResult<()> {
        self.sweep_all(expired!("runs"), now, BATCH).await
    }
}
