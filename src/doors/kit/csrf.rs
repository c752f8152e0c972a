//! Refuses a change that another site made the browser ask for. Forms send the token in a `csrf` field, and
//! scripts in the `X-CSRF-Token` header, from `<meta name="csrf-token">`.

use actix_web::HttpRequest;

use super::cookies;
use crate::crypto::{Digest, random_token};

pub const HEADER: &str = "x-csrf-token";

const USER: &str = "u";
const VISITOR: &str = "v";

/// What the token is made from: only this browser and the gateway know it.
pub(super) fn secret(request: &HttpRequest) -> Option<String> {
    cookies::read(request, cookies::SESSION).or_else(|| cookies::read(request, cookies::VISITOR))
}

/// The proof that the page is ours, whether it was shown to a user, and a part that no other page has.
pub(super) fn token(secret: &str, signed_in: bool) -> String {
    let audience = if signed_in { USER } else { VISITOR };
    format!("{}_{audience}_{:.32}", proof(secret), Digest::of(random_token("").expose()).to_string())
}

fn proof(secret: &str) -> String {
    Digest::of(format!("csrf\0{secret}")).to_string()
}

pub(super) fn was_shown_to_a_user(token: &str) -> bool {
    token.split('_').nth(1) == Some(USER)
}

/// A sibling host can plant a cookie whose token it knows, but the browser says where the request came from.
pub(super) fn is_from_here(request: &HttpRequest) -> bool {
    request.headers().get("sec-fetch-site").is_none_or(|site| site == "same-origin" || site == "none")
}

pub fn is_genuine(request: &HttpRequest, sent: &str) -> bool {
    let sent = sent.split('_').next().unwrap_or_default();
    // Comparing hashes tells nothing by its timing.
    is_from_here(request) && secret(request).is_some_and(|secret| Digest::of(proof(&secret)) == Digest::of(sent))
}
