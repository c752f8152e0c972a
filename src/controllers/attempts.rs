//! How often a user may test a controller, and how many of their logons it may refuse.

use std::time::Duration;

use crate::crypto::Digest;
use crate::model::UserId;
use crate::services::Services;
use crate::store::StoreResult;

/// A count that lasts for `window` from its first attempt.
pub struct Attempts<'a> {
    services: &'a Services,
    key: Digest,
    most: u32,
    window: Duration,
}

impl<'a> Attempts<'a> {
    pub fn of_tests(services: &'a Services, user: UserId) -> Self {
        Attempts::new(services, "tests", user, services.limits().controller_tests)
    }

    pub(super) fn of_logons(services: &'a Services, user: UserId) -> Self {
        Attempts::new(services, "logons", user, services.limits().failed_logons)
    }

    /// Of logons that something other than SmartZone turned away. It lapses soon, since the password may be right.
    pub(super) fn of_doubtful_logons(services: &'a Services, user: UserId) -> Self {
        let limits = services.limits();
        Attempts {
            window: limits.logon_retry,
            ..Attempts::new(services, "doubtful logons", user, limits.failed_logons)
        }
    }

    fn new(services: &'a Services, name: &str, user: UserId, most: u32) -> Self {
        let window = services.limits().controller_test_window;
        Attempts { services, key: Digest::of(format!("controller {name}\0{user}")), most, window }
    }

    /// Counts one. If none is left, gives the time to wait.
    pub async fn take(&self) -> StoreResult<Option<Duration>> {
        let (used, reset) = self.count(self.most).await?;
        Ok((used >= self.most).then_some(reset))
    }

    /// How many are left, and the time until all are back.
    pub async fn left(&self) -> StoreResult<(u32, Duration)> {
        let (used, reset) = self.count(0).await?;
        Ok((self.most.saturating_sub(used), reset))
    }

    pub(super) async fn give_back(&self, count: u32) -> StoreResult<()> {
        self.services.store.forgive_guesses(self.key, count).await
    }

    /// How many were used before this one, which counts only if it is within `most`.
    async fn count(&self, most: u32) -> StoreResult<(u32, Duration)> {
        let now = self.services.clock.now();
        let attempts = self.services.store.count_guess(self.key, most, now, self.window).await?;
        Ok((attempts.count - 1, attempts.expires_at.duration_since(now).unsigned_abs()))
    }
}

pub fn minutes(wait: Duration) -> String {
    match wait.as_millis().div_ceil(60_000) {
        ..=1 => "a minute".into(),
        minutes => format!("{minutes} minutes"),
    }
}
