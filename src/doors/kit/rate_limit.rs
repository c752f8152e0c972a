//! The headers that describe an allowance, after the IETF draft "RateLimit header fields for HTTP".

use actix_web::http::header::RETRY_AFTER;
use actix_web::{HttpResponse, HttpResponseBuilder};

use crate::model::RateLimit;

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
}
