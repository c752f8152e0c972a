//! What is left of an allowance, for a door to put in its headers.

use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub struct RateLimit {
    /// Names the allowance, such as `registrations`.
    pub policy: &'static str,
    pub limit: u32,
    pub remaining: u32,
    /// Until more is allowed.
    pub reset: Duration,
}

impl RateLimit {
    /// Rounded up, so that a client that waits this long is not refused again.
    pub fn reset_seconds(&self) -> u64 {
        (self.reset.as_secs() + u64::from(self.reset.subsec_nanos() > 0)).max(1)
    }
}
