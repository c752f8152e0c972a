//! The audit log's filters as people type them, on the page, in the API and in a program.

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use serde::Deserialize;

use super::{Filter, Kind, Needle, OUTCOMES};
use crate::config::Limits;
use crate::model::UserId;
use crate::services::Services;
use crate::store::StoreError;

/// A misspelled filter is an error: ignored, it would show records as if they matched.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AuditQuery {
    pub since: String,
    pub until: String,
    pub before: String,
    pub kind: String,
    pub outcome: String,
    pub user: String,
    pub changes: String,
    pub q: String,
    pub limit: Option<usize>,
    pub offset: usize,
}

pub enum QueryError {
    /// The parameter, and what is wrong with it.
    Invalid(&'static str, String),
    Store(StoreError),
}

impl AuditQuery {
    /// The records in a page.
    pub fn size(&self, limits: &Limits) -> usize {
        self.limit.unwrap_or(limits.list_page).min(limits.audit_page_ceiling).max(1)
    }

    pub async fn filter(&self, services: &Services) -> Result<Filter, QueryError> {
        let now = services.clock.now();
        let times = "a date (2027-01-31), a time (2027-01-31T14:00Z, with + written as %2B) or an age (24h, 7d)";
        let kinds = Kind::all().map(Kind::name).collect::<Vec<_>>().join(", ");
        let boolean = |text: &str| match text {
            "true" | "1" | "on" | "yes" => Some(true),
            "false" | "0" | "off" | "no" => Some(false),
            _ => None,
        };
        Ok(Filter {
            since: read("since", &self.since, times, |text| time(text, now, Ok))?,
            // A day that is named is meant whole.
            until: read("until", &self.until, times, |text| time(text, now, Date::tomorrow))?,
            before: read("before", &self.before, "the id of a record", |text| text.parse().ok())?,
            kind: read("kind", &self.kind, &format!("one of {kinds}"), |text| {
                Kind::all().find(|it| it.name() == text)
            })?,
            outcome: read("outcome", &self.outcome, &format!("one of {}", OUTCOMES.join(", ")), |text| {
                OUTCOMES.iter().copied().find(|name| *name == text)
            })?,
            changes_only: read("changes", &self.changes, "true or false", boolean)?.unwrap_or(false),
            text: Needle::new(&self.q),
            user: self.user(services).await?,
        })
    }

    async fn user(&self, services: &Services) -> Result<Option<UserId>, QueryError> {
        if !self.user.contains('@') {
            return read("user", &self.user, "an email address or a user's id", |text| text.parse().ok());
        }
        let account = services.store.user_by_email(&self.user.trim().to_lowercase()).await;
        // An unknown address finds nothing, as a stranger's does, so that nobody learns who has an account.
        Ok(Some(account.map_err(QueryError::Store)?.map_or(UserId([0; 16]), |account| account.id)))
    }
}

/// Blank is absent, as a form sends it.
fn read<T>(
    name: &'static str,
    text: &str,
    expected: &str,
    parse: impl FnOnce(&str) -> Option<T>,
) -> Result<Option<T>, QueryError> {
    let text = text.trim().to_lowercase();
    if text.is_empty() {
        return Ok(None);
    }
    parse(&text).map(Some).ok_or_else(|| QueryError::Invalid(name, format!("{name} must be {expected}")))
}

/// Without an offset, a time is in UTC.
fn time(text: &str, now: Timestamp, day: fn(Date) -> Result<Date, jiff::Error>) -> Option<Timestamp> {
    if let Ok(exact) = text.parse() {
        return Some(exact);
    }
    if let Ok(age) = text.parse::<Span>() {
        return TimeZone::UTC.to_timestamp(TimeZone::UTC.to_datetime(now).checked_sub(age.abs()).ok()?).ok();
    }
    let civil: DateTime = if text.contains(':') { text.parse().ok()? } else { day(text.parse().ok()?).ok()?.into() };
    TimeZone::UTC.to_timestamp(civil).ok()
}
