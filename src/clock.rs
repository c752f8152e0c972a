//! The time of day, passed in so that tests can move it.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

/// Lifetimes and quotas read this clock. Timeouts use the monotonic one.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    offset_ms: Arc<AtomicI64>,
}

impl Clock {
    #[expect(clippy::disallowed_methods, reason = "the one place that reads the system clock")]
    pub fn now(&self) -> Timestamp {
        Timestamp::now() + SignedDuration::from_millis(self.offset_ms.load(Ordering::Relaxed))
    }

    pub fn after(&self, duration: Duration) -> Timestamp {
        self.now().checked_add(duration).unwrap_or(Timestamp::MAX)
    }

    /// Whether `lifetime` has passed since `start`.
    pub(crate) fn has_passed(&self, start: Timestamp, lifetime: Duration) -> bool {
        Duration::try_from(self.now().duration_since(start)).is_ok_and(|age| age >= lifetime)
    }

    pub fn advance(&self, by: Duration) {
        self.offset_ms.fetch_add(by.as_millis() as i64, Ordering::Relaxed);
    }

    pub fn set(&self, to: Timestamp) {
        self.offset_ms.fetch_add(to.duration_since(self.now()).as_millis() as i64, Ordering::Relaxed);
    }
}
