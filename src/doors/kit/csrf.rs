//! Refuses a change that another site made the browser ask for. Forms send the token in a `csrf` field, and
//! scripts in the `X-CSRF-Token` header, from `<meta name="csrf-token">`.

use actix_web::HttpRequest;

use super::cookies;
use crate::crypto::Digest;

pub const HEADER: &str = "x-csrf-token";

/// What the token is made from: only this browser and the gateway know it.
pub(super) fn secret(request: &HttpRequest) -> Option<String> {
    cookies::read(request, cookies::SESSION).or_else(|| cookies::read(request, cookies::VISITOR))
}

pub(super) fn token(secret: &str) -> String {
    Digest::of(format!("csrf\0{secret}")).to_string()
}

pub fn is_genuine(request: &HttpRequest, sent: &str) -> bool {
    // A sibling host can plant a cookie whose token it knows, but the browser says where the request came from.
    let from_here = request.headers().get("sec-fetch-site").is_none_or(|site| site == "same-origin" || site == "none");
    // Comparing hashes tells nothing by its timing.
    from_here && secret(request).is_some_and(|secret| Digest::of(token(&secret)) == Digest::of(sent))
}
