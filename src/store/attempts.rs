//! How often a user has lately tried something that is limited.

use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{StoreResult, UserId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attempt {
    ControllerTest,
    /// Forgotten when one succeeds.
    ControllerLogon,
}

/// The attempts that still count, each by the time at which it stops counting.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Attempts(Vec<Timestamp>);

impl Attempts {
    /// How long until one more is allowed, if `most` count now.
    pub fn wait(&self, now: Timestamp, most: u32) -> Option<Duration> {
        self.live(now).into_iter().nth_back((most as usize).saturating_sub(1))
    }

    /// How long each still counts, shortest first.
    pub fn live(&self, now: Timestamp) -> Vec<Duration> {
        self.0.iter().filter(|end| **end > now).map(|end| end.duration_since(now).unsigned_abs()).collect()
    }

    pub fn and_one(mut self, now: Timestamp, window: Duration) -> Attempts {
        self.0.retain(|end| *end > now);
        self.0.push(now.checked_add(window).unwrap_or(Timestamp::MAX));
        self
    }
}

#[async_trait]
pub trait AttemptStore {
    async fn attempts(&self, user: UserId, kind: Attempt) -> StoreResult<Attempts>;

    /// Counts one, unless [`Attempts::wait`] gives a time, which is then returned.
    async fn count_attempt(
        &self,
        user: UserId,
        kind: Attempt,
        now: Timestamp,
        most: u32,
        window: Duration,
    ) -> StoreResult<Option<Duration>>;

    async fn forget_attempts(&self, user: UserId, kind: Attempt) -> StoreResult<()>;
}
