//! The allowance of runs that change something. The store keeps the count, so it is exact across restarts.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::Accounts;
use crate::config::reached;
use crate::model::{Block, OriginalRecord, QuotaLimits, UserId};
use crate::smartzone::{CallError, ErrorKind};
use crate::store::StoreResult;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quota {
    pub daily_limit: u32,
    pub used_today: u32,
    pub remaining_today: u32,
    pub monthly_limit: u32,
    pub used_this_month: u32,
    pub remaining_this_month: u32,
    /// When more can next be had: midnight UTC, or the first of next month once this month's allowance is spent.
    pub resets_at: Timestamp,
}

impl Accounts {
    pub async fn quota(&self, user: UserId) -> StoreResult<Quota> {
        let record = self.services.store.quota(user).await?.on(self.today());
        let limits = record.limits(self.default_quota());
        let remaining_this_month = limits.monthly.saturating_sub(record.used_that_month);
        let last_day = if remaining_this_month == 0 { record.day.last_of_month() } else { record.day };
        let midnight = last_day.tomorrow().and_then(|day| TimeZone::UTC.to_timestamp(day.into()));
        Ok(Quota {
            daily_limit: limits.daily,
            used_today: record.used_that_day,
            remaining_today: limits.daily.saturating_sub(record.used_that_day).min(remaining_this_month),
            monthly_limit: limits.monthly,
            used_this_month: record.used_that_month,
            remaining_this_month,
            resets_at: midnight.unwrap_or(Timestamp::MAX),
        })
    }

    /// Stores the run's first record with the charge, or returns the refusal. Without a `day`, it is free.
    pub(crate) async fn charge_run(
        &self,
        run: &Block,
        original: Option<&OriginalRecord>,
        day: Option<Date>,
    ) -> StoreResult<Option<CallError>> {
        if self.services.store.charge_run(run, original, day.map(|day| (day, self.default_quota()))).await? {
            return Ok(None);
        }
        let quota = self.quota(run.head.user).await?;
        let (limit, period, advice) = match quota.remaining_this_month {
            0 => (quota.monthly_limit, "month", reached!(monthly_change_runs)),
            _ => (quota.daily_limit, "day", reached!(daily_change_runs)),
        };
        let resets = quota.resets_at;
        let message =
            format!("your {limit} runs with changes a {period} are used up. They reset at {resets}. {advice}");
        Ok(Some(CallError::new(ErrorKind::QuotaExceeded, message)))
    }

    pub(crate) fn today(&self) -> Date {
        TimeZone::UTC.to_datetime(self.services.clock.now()).date()
    }

    fn default_quota(&self) -> QuotaLimits {
        let limits = self.services.limits();
        QuotaLimits { daily: limits.daily_change_runs, monthly: limits.monthly_change_runs }
    }
}
