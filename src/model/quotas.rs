//! How many runs that change something each user has had.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct QuotaLimits {
    pub daily: u32,
    pub monthly: u32,
}

/// An operator's limits for one user. What is unset follows the settings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct QuotaOverride {
    pub daily: Option<u32>,
    pub monthly: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct QuotaRecord {
    /// The UTC day of the last charge, which the counts belong to.
    pub day: Date,
    pub used_that_day: u32,
    pub used_that_month: u32,
    pub limits: QuotaOverride,
}

impl QuotaRecord {
    /// The counts as they stand on `today`. A clock that steps back gives no fresh allowance.
    pub fn on(self, today: Date) -> QuotaRecord {
        if today <= self.day {
            return self;
        }
        let same_month = today.first_of_month() == self.day.first_of_month();
        let used_that_month = if same_month { self.used_that_month } else { 0 };
        QuotaRecord { day: today, used_that_day: 0, used_that_month, limits: self.limits }
    }

    pub fn limits(&self, defaults: QuotaLimits) -> QuotaLimits {
        QuotaLimits {
            daily: self.limits.daily.unwrap_or(defaults.daily),
            monthly: self.limits.monthly.unwrap_or(defaults.monthly),
        }
    }

    /// The record after one more run, if the limits allow it.
    pub fn charged(self, today: Date, defaults: QuotaLimits) -> Option<QuotaRecord> {
        let now = self.on(today);
        let limits = self.limits(defaults);
        (now.used_that_day < limits.daily && now.used_that_month < limits.monthly).then(|| QuotaRecord {
            used_that_day: now.used_that_day + 1,
            used_that_month: now.used_that_month + 1,
            ..now
        })
    }

    /// The record without a run that was charged on `day`.
    pub fn refunded(self, day: Date) -> QuotaRecord {
        let same_month = day.first_of_month() == self.day.first_of_month();
        QuotaRecord {
            used_that_day: self.used_that_day.saturating_sub((day == self.day).into()),
            used_that_month: self.used_that_month.saturating_sub(same_month.into()),
            ..self
        }
    }
}
