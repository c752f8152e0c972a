//! This process's last day, in memory, for the operator's page. Its size is fixed by [`Range`].

use std::collections::VecDeque;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;

use super::instruments::{Counts, LatencyCounts};
use super::leaders::{Failures, Top, Usage};
use super::{Metrics, STORE_ERRORS};
use crate::config::limits::REACHED;

/// Users that a step keeps once it is over.
const LEADERS_KEPT: usize = 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
pub enum Range {
    #[serde(rename = "5m")]
    FiveMinutes,
    #[default]
    #[serde(rename = "hour")]
    Hour,
    #[serde(rename = "day")]
    Day,
}

impl Range {
    pub const ALL: [Range; 3] = [Range::FiveMinutes, Range::Hour, Range::Day];

    pub(crate) fn step_seconds(self) -> i64 {
        [5, 30, 600][self as usize]
    }

    pub fn steps(self) -> i64 {
        [60, 120, 144][self as usize]
    }

    fn step_at(self, time: Timestamp) -> i64 {
        time.as_second().div_euclid(self.step_seconds())
    }
}

/// What was counted.
#[derive(Clone, Debug, Default)]
pub struct Events {
    pub runs: Counts,
    pub limits: Counts,
    pub controller_requests: Counts,
    pub logons: Counts,
    pub store_errors: u64,
    pub run_latency: LatencyCounts,
    pub controller_latency: LatencyCounts,
}

impl Events {
    fn totals(metrics: &Metrics) -> Events {
        Events {
            runs: metrics.runs.totals(),
            limits: REACHED.totals().collect(),
            controller_requests: metrics.controller_requests.totals(),
            logons: metrics.logons.totals(),
            store_errors: STORE_ERRORS.get(),
            run_latency: metrics.run_seconds.totals(),
            controller_latency: metrics.controller_seconds.totals(),
        }
    }

    /// Joins each number with its like in `other`. Zeros are left out.
    fn combine(&mut self, other: &Events, join: fn(u64, u64) -> u64) {
        for (own, others) in [
            (&mut self.runs, &other.runs),
            (&mut self.limits, &other.limits),
            (&mut self.controller_requests, &other.controller_requests),
            (&mut self.logons, &other.logons),
        ] {
            for (name, count) in others {
                let joined = own.entry(name).or_default();
                *joined = join(*joined, *count);
            }
            own.retain(|_, count| *count > 0);
        }
        self.store_errors = join(self.store_errors, other.store_errors);
        let own = self.run_latency.0.iter_mut().chain(&mut self.controller_latency.0);
        for (own, other) in own.zip(other.run_latency.0.into_iter().chain(other.controller_latency.0)) {
            *own = join(*own, other);
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Level {
    Workers,
    ActiveUsers,
    RunsOpen,
    RunsWaiting,
    PoolMemory,
    ProcessMemory,
    StoreSize,
}

/// What happened over some time.
#[derive(Clone, Debug, Default)]
pub struct Sample {
    pub watched: Duration,
    pub events: Events,
    /// By [`Level`].
    peaks: [i64; 7],
    pub users: Top<Usage>,
    pub controllers: Top<Failures>,
}

impl Sample {
    /// The highest reading.
    pub fn peak(&self, level: Level) -> i64 {
        self.peaks[level as usize]
    }

    pub(crate) fn merge(&mut self, later: &Sample) {
        self.watched += later.watched;
        self.events.combine(&later.events, u64::saturating_add);
        self.peaks = std::array::from_fn(|level| self.peaks[level].max(later.peaks[level]));
        self.users.merge(&later.users);
        self.controllers.merge(&later.controllers);
    }
}

#[derive(Default)]
pub struct History(Mutex<State>);

#[derive(Default)]
struct State {
    totals: Events,
    /// By [`Range`]: each step's number and sample, oldest first.
    steps: [VecDeque<(i64, Sample)>; 3],
}

impl History {
    /// Takes in what has happened since the last call, which was `watched` ago.
    pub fn record(&self, metrics: &Metrics, now: Timestamp, watched: Duration) {
        let mut state = self.0.lock();
        let mut events = Events::totals(metrics);
        let earlier = std::mem::replace(&mut state.totals, events.clone());
        events.combine(&earlier, u64::saturating_sub);
        let peaks = [
            metrics.workers.get(),
            metrics.active_users.get(),
            metrics.runs_open.get(),
            metrics.runs_waiting.get(),
            metrics.pool_memory_bytes.get(),
            metrics.process_memory_bytes.get(),
            metrics.store_bytes.get(),
        ];
        let users = std::mem::take(&mut *metrics.leaders.users.lock());
        let controllers = std::mem::take(&mut *metrics.leaders.controllers.lock());
        let sample = Sample { watched, events, peaks, users, controllers };

        for (range, steps) in Range::ALL.into_iter().zip(&mut state.steps) {
            let number = range.step_at(now);
            match steps.back_mut() {
                // If the clock is set back, the newest step grows until it has caught up.
                Some((newest, open)) if *newest >= number => open.merge(&sample),
                over => {
                    if let Some((_, over)) = over {
                        over.users.keep(LEADERS_KEPT);
                        over.controllers.keep(LEADERS_KEPT);
                    }
                    steps.retain(|(older, _)| number - older < range.steps());
                    steps.push_back((number, sample.clone()));
                }
            }
        }
    }

    /// Every step of `range` up to `now`, oldest first. `None` where this process was not running.
    pub fn read(&self, range: Range, now: Timestamp) -> Vec<Option<Sample>> {
        let first = range.step_at(now) - range.steps() + 1;
        let mut samples = vec![None; range.steps() as usize];
        for (number, sample) in &self.0.lock().steps[range as usize] {
            if let Some(step_sample) = usize::try_from(number - first).ok().and_then(|index| samples.get_mut(index)) {
                *step_sample = Some(sample.clone());
            }
        }
        samples
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_range_holds_exactly_its_own_time_and_no_more_memory() {
        let metrics = Metrics::default();
        let at = |minute: i64| Timestamp::from_second(minute * 60).unwrap();
        let last = 2 * 24 * 60 - 1;
        for minute in 0..=last {
            metrics.run_refused([1; 16], "busy");
            metrics.workers.set(minute % 10);
            metrics.history.record(&metrics, at(minute), Duration::from_secs(60));
        }
        for (range, minutes) in [(Range::FiveMinutes, 5), (Range::Hour, 60), (Range::Day, 1440)] {
            let mut whole = Sample::default();
            metrics.history.read(range, at(last)).iter().flatten().for_each(|sample| whole.merge(sample));
            assert_eq!((whole.events.runs["busy"], whole.users.heaviest(1)[0].1.runs), (minutes, minutes));
            assert_eq!(whole.peak(Level::Workers), 9);
            assert!(metrics.history.0.lock().steps[range as usize].len() as i64 <= range.steps());
        }
        assert!(metrics.history.read(Range::Hour, at(last + 61)).iter().all(Option::is_none));
    }
}
