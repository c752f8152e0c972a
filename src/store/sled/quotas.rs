use async_trait::async_trait;
use jiff::civil::Date;

use super::SledStore;
use super::audit::Writer;
use super::table::Table;
use crate::model::{Block, QuotaLimits, QuotaOverride, QuotaRecord, UserId};
use crate::store::{QuotaStore, StoreResult};

pub(super) const QUOTAS: Table<QuotaRecord> = Table::new("quota");

#[async_trait]
impl QuotaStore for SledStore {
    async fn quota(&self, user: UserId) -> StoreResult<QuotaRecord> {
        Ok(QUOTAS.get(self.db(), user)?.unwrap_or_default())
    }

    async fn charge_run(&self, run: &Block, today: Date, defaults: QuotaLimits) -> StoreResult<bool> {
        let user = run.head.user;
        self.write(|tx| match QUOTAS.get(tx.db, user)?.unwrap_or_default().charged(today, defaults) {
            Some(charged) => {
                tx.put(&QUOTAS, user, &charged)?;
                Writer::within(tx, |writer| writer.put(run)).map(|()| true)
            }
            None => Ok(false),
        })
        .await
    }

    async fn refund_run(&self, user: UserId, charged_on: Date) -> StoreResult<()> {
        self.write(|tx| match QUOTAS.get(tx.db, user)? {
            Some(record) => tx.put(&QUOTAS, user, &record.refunded(charged_on)),
            None => Ok(()),
        })
        .await
    }

    async fn override_quota(&self, user: UserId, limits: QuotaOverride) -> StoreResult<()> {
        self.write(|tx| {
            let record = QUOTAS.get(tx.db, user)?.unwrap_or_default();
            tx.put(&QUOTAS, user, &QuotaRecord { limits, ..record })
        })
        .await
    }
}
