//! The users who weigh most, and those whose controllers fail most, in bounded memory. Ids never become labels.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;

/// Past this many users in one table, the lighter half is forgotten.
const TRACKED: usize = 1024;

pub trait Tally: Copy + Default {
    fn add(&mut self, later: &Self);
    fn weight(&self) -> u128;
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub runs: u64,
    /// Refused ones included.
    pub failed: u64,
    pub wall: Duration,
    pub cpu: Duration,
}

impl Tally for Usage {
    fn add(&mut self, later: &Usage) {
        self.runs += later.runs;
        self.failed += later.failed;
        self.wall += later.wall;
        self.cpu += later.cpu;
    }

    /// Microseconds of CPU. Each run also costs the gateway some, so a flood of refused ones ranks too.
    fn weight(&self) -> u128 {
        self.cpu.as_micros() + 100 * u128::from(self.runs)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Failures {
    pub count: u64,
    pub last_cause: &'static str,
}

impl Tally for Failures {
    fn add(&mut self, later: &Failures) {
        *self = Failures { count: self.count + later.count, last_cause: later.last_cause };
    }

    fn weight(&self) -> u128 {
        self.count.into()
    }
}

/// By the bytes of a user's id.
#[derive(Clone, Debug, Default)]
pub struct Top<T>(HashMap<[u8; 16], T>);

impl<T: Tally> Top<T> {
    fn add(&mut self, user: [u8; 16], tally: &T) {
        if self.0.len() >= TRACKED && !self.0.contains_key(&user) {
            self.keep(TRACKED / 2);
        }
        self.0.entry(user).or_default().add(tally);
    }

    pub(super) fn merge(&mut self, later: &Top<T>) {
        later.0.iter().for_each(|(user, tally)| self.add(*user, tally));
    }

    pub(super) fn keep(&mut self, count: usize) {
        self.0 = self.heaviest(count).into_iter().collect();
    }

    pub fn heaviest(&self, count: usize) -> Vec<([u8; 16], T)> {
        let mut rows: Vec<_> = self.0.iter().map(|(user, tally)| (*user, *tally)).collect();
        rows.sort_unstable_by_key(|(user, tally)| (std::cmp::Reverse(tally.weight()), *user));
        rows.truncate(count);
        rows
    }
}

/// What has happened since the history last took it.
#[derive(Default)]
pub struct Leaders {
    pub(super) users: Mutex<Top<Usage>>,
    pub(super) controllers: Mutex<Top<Failures>>,
}

impl Leaders {
    pub(super) fn ran(&self, user: [u8; 16], ok: bool, wall: Duration, cpu: Duration) {
        self.users.lock().add(user, &Usage { runs: 1, failed: (!ok).into(), wall, cpu });
    }

    pub(crate) fn controller_failed(&self, user: [u8; 16], cause: &'static str) {
        self.controllers.lock().add(user, &Failures { count: 1, last_cause: cause });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heavy_user_stays_exact_among_very_many_light_ones() {
        let leaders = Leaders::default();
        for number in 1..=20_000_u128 {
            leaders.ran(number.to_be_bytes(), true, Duration::ZERO, Duration::ZERO);
            if number % 1000 == 0 {
                leaders.ran([0; 16], false, Duration::ZERO, Duration::from_millis(5));
            }
        }
        let users = leaders.users.lock();
        assert!(users.0.len() <= TRACKED);
        let (user, usage) = users.heaviest(1)[0];
        assert_eq!((user, usage.runs, usage.failed, usage.cpu), ([0; 16], 20, 20, Duration::from_millis(100)));
    }
}
