use async_trait::async_trait;
use jiff::civil::Date;

use super::lease::Lease;
use super::values::{Json, params};
use super::{PostgresStore, audit};
use crate::model::{Block, QuotaLimits, QuotaOverride, QuotaRecord, UserId};
use crate::store::{QuotaStore, StoreResult};

const QUOTA: &str = "SELECT record FROM quotas WHERE user_id = $1";

pub(super) fn put(tx: &mut Lease, user: UserId, quota: QuotaRecord) {
    let sql = "INSERT INTO quotas VALUES ($1, $2) ON CONFLICT (user_id) DO UPDATE SET record = $2";
    tx.queue(sql, params![user, Json(quota)]);
}

impl PostgresStore {
    async fn lock_quota(&self, user: UserId) -> StoreResult<(Lease, QuotaRecord)> {
        let mut tx = self.begin_for_user(user).await?;
        let quota = tx.record(QUOTA, params![user]).await?.unwrap_or_default();
        Ok((tx, quota))
    }
}

#[async_trait]
impl QuotaStore for PostgresStore {
    async fn quota(&self, user: UserId) -> StoreResult<QuotaRecord> {
        Ok(self.record(QUOTA, params![user]).await?.unwrap_or_default())
    }

    async fn charge_run(&self, run: &Block, today: Date, defaults: QuotaLimits) -> StoreResult<bool> {
        let (mut tx, quota) = self.lock_quota(run.head.user).await?;
        let Some(charged) = quota.charged(today, defaults) else { return Ok(false) };
        put(&mut tx, run.head.user, charged);
        audit::put(&mut tx, run);
        tx.commit().await.map(|()| true)
    }

    async fn refund_run(&self, user: UserId, charged_on: Date) -> StoreResult<()> {
        let (mut tx, quota) = self.lock_quota(user).await?;
        put(&mut tx, user, quota.refunded(charged_on));
        tx.commit().await
    }

    async fn override_quota(&self, user: UserId, limits: QuotaOverride) -> StoreResult<()> {
        let (mut tx, quota) = self.lock_quota(user).await?;
        put(&mut tx, user, QuotaRecord { limits, ..quota });
        tx.commit().await
    }
}
