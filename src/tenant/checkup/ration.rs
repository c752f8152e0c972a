//! How often a user may test a controller, and how many of those logons may fail.

use std::time::Duration;

use crate::config::reached;
use crate::crypto::Digest;
use crate::store::{Services, StoreResult, UserId};
use crate::tenant::{SaveError, Tenants};

/// A count that lasts for `controller_test_window` from its first attempt.
pub(super) struct Ration<'a> {
    services: &'a Services,
    key: Digest,
    most: u32,
}

impl Ration<'_> {
    /// Counts one. If none is left, gives the time to wait.
    pub(super) async fn take(&self) -> StoreResult<Option<Duration>> {
        let (used, reset) = self.count(self.most).await?;
        Ok((used >= self.most).then_some(reset))
    }

    /// How many are left, and the time until all are back.
    async fn left(&self) -> StoreResult<(u32, Duration)> {
        let (used, reset) = self.count(0).await?;
        Ok((self.most.saturating_sub(used), reset))
    }

    pub(super) async fn restore(&self) -> StoreResult<()> {
        self.services.store.forgive_guesses(self.key, u32::MAX).await
    }

    /// How many were used before this one, which counts only if it is within `most`.
    async fn count(&self, most: u32) -> StoreResult<(u32, Duration)> {
        let (now, window) = (self.services.clock.now(), self.services.limits().controller_test_window);
        let attempts = self.services.store.count_guess(self.key, most, now, window).await?;
        Ok((attempts.count - 1, attempts.expires_at.duration_since(now).unsigned_abs()))
    }
}

impl Tenants {
    fn ration(&self, name: &str, user: UserId, most: u32) -> Ration<'_> {
        Ration { services: &self.0.services, key: Digest::of(format!("controller {name}\0{user}")), most }
    }

    fn tests(&self, user: UserId) -> Ration<'_> {
        self.ration("tests", user, self.0.services.limits().controller_tests)
    }

    pub(super) fn logons(&self, user: UserId) -> Ration<'_> {
        self.ration("logons", user, self.0.services.limits().failed_logons)
    }

    /// How many saves and tests are left, and the time until all are back.
    pub async fn tests_left(&self, user: UserId) -> StoreResult<(u32, Duration)> {
        self.tests(user).left().await
    }

    /// Counts a test. True if too many logons have failed for the password to be tried now, by a test or by a run.
    pub(in crate::tenant) async fn admit_test(&self, user: UserId) -> Result<bool, SaveError> {
        if let Some(wait) = self.tests(user).take().await? {
            reached!(controller_tests);
            return Err(SaveError::TooOften { wait });
        }
        Ok(self.logons(user).left().await?.0 == 0)
    }
}
