//! What every door needs from HTTP: who is asking, from which page, and how to tell them to slow down.

mod client_ip;
pub mod cors;
mod rate_limit;

pub use client_ip::{client_ip, client_network};
pub use rate_limit::RateLimit;

/// Another scheme is a proxy's, such as Basic in front of the pages.
pub fn bearer_token(request: &actix_web::HttpRequest) -> Option<&str> {
    let value = request.headers().get(actix_web::http::header::AUTHORIZATION)?;
    let (scheme, token) = value.to_str().ok()?.trim().split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}
