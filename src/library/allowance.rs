//! A workspace's daily allowance of executions on demand.

use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::Exports;
use crate::model::{ExportAllowance, RateLimit, WorkspaceId};
use crate::store::StoreResult;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct DailyQuota {
    pub daily_limit: u32,
    pub used_today: u32,
    pub remaining_today: u32,
    pub resets_at: Timestamp,
}

impl DailyQuota {
    pub fn rate_limit(&self, now: Timestamp) -> RateLimit {
        let reset = Duration::try_from(self.resets_at.duration_since(now)).unwrap_or_default();
        RateLimit { policy: "exports", limit: self.daily_limit, remaining: self.remaining_today, reset }
    }
}

impl Exports {
    pub async fn daily_quota(&self, workspace: WorkspaceId) -> StoreResult<DailyQuota> {
        Ok(self.quota_of(self.services.store.export_allowance(workspace).await?))
    }

    pub(super) fn quota_of(&self, allowance: ExportAllowance) -> DailyQuota {
        let ExportAllowance { day, used, limit } = allowance.on(self.today());
        let daily_limit = limit.unwrap_or(self.services.limits().daily_exports);
        let midnight = day.tomorrow().and_then(|day| TimeZone::UTC.to_timestamp(day.into()));
        let remaining_today = daily_limit.saturating_sub(used);
        let resets_at = midnight.unwrap_or(Timestamp::MAX);
        DailyQuota { daily_limit, used_today: used, remaining_today, resets_at }
    }

    pub(super) fn today(&self) -> Date {
        TimeZone::UTC.to_datetime(self.services.clock.now()).date()
    }
}
