//! How many runs that change something each user has had.

use super::StoreResult;
use crate::model::*;
use async_trait::async_trait;
use jiff::civil::Date;

#[async_trait]
pub trait QuotaStore {
    async fn quota(&self, user: UserId) -> StoreResult<QuotaRecord>;

    /// Counts a run against its user, and stores its block with its first change, in one write. False, and nothing
    /// is written, if the allowance is spent.
    async fn charge_run(&self, run: &Block, today: Date, defaults: QuotaLimits) -> StoreResult<bool>;

    async fn refund_run(&self, user: UserId, charged_on: Date) -> StoreResult<()>;

    async fn override_quota(&self, user: UserId, limits: QuotaOverride) -> StoreResult<()>;
}
