//! The headers that describe an allowance, after the IETF draft "RateLimit header fields for HTTP".

use std::time::Duration;

use actix_web::http::header::RETRY_AFTER;
use actix_web::{HttpResponse, HttpResponseBuilder};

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
    /// Adds `RateLimit` and `RateLimit-Policy`.
    pub fn describe(&self, response: &mut HttpResponseBuilder) {
        let RateLimit { policy, limit, remaining, .. } = self;
        response.insert_header(("ratelimit-policy", format!("\"{policy}\";q={limit}")));
        response.insert_header(("ratelimit", format!("\"{policy}\";r={remaining};t={}", self.reset_seconds())));
    }

    /// A 429 with those headers and `Retry-After`, for the caller to give a body.
    pub fn refusal(&self) -> HttpResponseBuilder {
        let mut response = HttpResponse::TooManyRequests();
        self.describe(&mut response);
        response.insert_header((RETRY_AFTER, self.reset_seconds()));
        response
    }

    /// Rounded up, so that a client that waits this long is not refused again.
    pub fn reset_seconds(&self) -> u64 {
        (self.reset.as_secs() + u64::from(self.reset.subsec_nanos() > 0)).max(1)
    }
}
