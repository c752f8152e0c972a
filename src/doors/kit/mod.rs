//! What every door needs from HTTP: who is asking, from which page, how much they may hold, and how to tell
//! them to slow down.

mod body;
mod client_ip;
pub mod cors;
mod rate_limit;
mod rooms;
mod shares;

use actix_web::HttpRequest;
use actix_web::http::header::AUTHORIZATION;
pub use body::{BodyError, Sender, may_be_large, read_body};
pub use client_ip::client_ip;
pub use rooms::Rooms;
pub use shares::{Shares, TooMany};

/// What follows `scheme` in the `Authorization` header. Another scheme may be a proxy's, in front of the pages.
pub fn credentials<'a>(request: &'a HttpRequest, scheme: &str) -> Option<&'a str> {
    let (sent, credentials) = request.headers().get(AUTHORIZATION)?.to_str().ok()?.trim().split_once(' ')?;
    sent.eq_ignore_ascii_case(scheme).then_some(credentials.trim())
}
