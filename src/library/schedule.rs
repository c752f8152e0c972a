//! Cron expressions in a time zone.

use std::time::Duration;

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{ExportError, ExportResult};
use crate::config::reached;

pub(super) struct Schedule {
    cron: Cron,
    zone: TimeZone,
}

pub(super) fn time_zone(name: &str) -> ExportResult<TimeZone> {
    TimeZone::get(name).map_err(|_| {
        ExportError::Invalid("time_zone", format!("there is no time zone {name:.60}: give one such as Europe/Dublin"))
    })
}

fn invalid(why: impl std::fmt::Display) -> ExportError {
    ExportError::Invalid("schedule", why.to_string())
}

impl Schedule {
    pub(super) fn parse(expression: &str, zone: &str) -> ExportResult<Schedule> {
        let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed);
        // As in Vixie cron: a named hour that the clocks skip or repeat still fires, once.
        let cron = parser.fixed_time_rule(FixedTimeRule::NoWildcard).build().parse(expression).map_err(|_| {
            invalid("give minute (0-59), hour (0-23), day, month and weekday, such as 30 2 * * * for 02:30 daily")
        })?;
        Ok(Schedule { cron, zone: time_zone(zone)? })
    }

    pub(super) fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        let whole_second = Timestamp::from_second(time.as_second()).ok()?.to_zoned_datetime(self.zone.clone());
        self.cron.find_next_occurrence(&whole_second, false).ok().map(|next| next.timestamp())
    }

    /// The first due time, unless the schedule never fires or fires too often.
    pub(super) fn first_after(&self, now: Timestamp, interval: Duration) -> ExportResult<Timestamp> {
        // In UTC, since a change of the clocks is no fault of the schedule.
        let steady = Schedule { cron: self.cron.clone(), zone: TimeZone::UTC };
        let times: Vec<_> =
            std::iter::successors(steady.next_after(now), |&at| steady.next_after(at)).take(26).collect();
        if times.windows(2).any(|pair| pair[1].duration_since(pair[0]).unsigned_abs() < interval) {
            let minutes = interval.as_secs() / 60;
            return Err(invalid(format!(
                "an export runs at most every {minutes} minutes. {}",
                reached!(export_interval)
            )));
        }
        self.next_after(now).ok_or_else(|| invalid("this schedule names a day that never comes"))
    }

    pub(super) fn in_words(&self) -> String {
        self.cron.describe()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn times(expression: &str, from: &str, count: usize) -> Vec<String> {
        let schedule = Schedule::parse(expression, "america/new_york").unwrap();
        let times = std::iter::successors(from.parse().ok(), |&at| schedule.next_after(at));
        times.skip(1).take(count).map(|at| at.strftime("%d %H:%M").to_string()).collect()
    }

    #[test]
    fn an_hour_that_is_skipped_or_repeated_fires_once() {
        assert_eq!(times("30 2 * * *", "2027-03-13T00:00:00.5Z", 3), ["13 07:30", "14 07:00", "15 06:30"]);
        assert_eq!(times("30 1,13 * * *", "2027-11-07T00:00Z", 3), ["07 05:30", "07 18:30", "08 06:30"]);
        assert_eq!(times("0 * * * *", "2027-11-07T04:30Z", 3), ["07 05:00", "07 06:00", "07 07:00"]);
    }

    #[test]
    fn only_schedules_that_fire_and_at_most_hourly_are_taken() {
        let is_taken = |expression| {
            let now = "2027-01-01T00:10Z".parse().unwrap();
            Schedule::parse(expression, "UTC").and_then(|it| it.first_after(now, Duration::from_secs(3600))).is_ok()
        };
        for good in ["@daily", "@hourly", "0 * * * *", "15 6 * * mon-FRI", "0 0 29 2 *"] {
            assert!(is_taken(good), "{good}");
        }
        for bad in ["* * * * *", "*/30 * * * *", "0,30 0 1 1 *", "0 0 30 2 *", "0 0 0 * * *", "61 * * * *", "daily"] {
            assert!(!is_taken(bad), "{bad}");
        }
    }
}
