//! Choosing an API version, logging on and logging off.

use std::time::Instant;

use awc::http::Method;
use bytesize::ByteSize;
use serde::Deserialize;

use super::request::escaped;
use super::{Body, Bounds, CallError, ErrorKind, Link, Progress, Reply};
use crate::config::{ADVICE, Limits, reached};
use crate::crypto::Secret;
use crate::surface::Surface;

/// Tried in turn on a controller without `apiInfo`. Tickets are documented from release 5.1, which has v6_0.
const CANDIDATES: [&str; 15] = [
    "v14_0", "v13_1", "v13_0", "v12_0", "v11_1", "v11_0", "v10_0", "v9_1", "v9_0", "v8_2", "v8_1", "v8_0", "v7_0",
    "v6_1", "v6_0",
];

const SMALL_REPLY: ByteSize = ByteSize::kib(256);

const NO_SESSION: u32 = 201;
const LOGON_REFUSED: u32 = 202;
pub(super) const VERSION_UNSUPPORTED: u32 = 105;

pub(super) struct Logon {
    pub(super) ticket: Secret,
    pub(super) api_version: String,
    pub(super) release: String,
}

pub(super) enum Failure {
    /// SmartZone itself refused the username or password.
    Refused,
    /// The password was sent and turned away, by something else or for another reason.
    TurnedAway(CallError),
    /// The controller was not there to decide.
    Unavailable(CallError),
}

impl From<CallError> for Failure {
    fn from(error: CallError) -> Failure {
        Failure::Unavailable(error)
    }
}

/// `v13_1` as `(13, 1)`, so that `v9_1` sorts before `v10_0`.
pub(super) fn version_number(version: &str) -> Option<(u16, u16)> {
    let number = |digits: &str| digits.parse().ok().filter(|_| !digits.starts_with('+'));
    let (major, minor) = version.strip_prefix('v')?.split_once('_')?;
    Some((number(major)?, number(minor)?))
}

/// The newest version that the controller lists, or `None` if it has no `apiInfo`. Sends no password.
pub async fn detect_version(link: &Link, limits: &Limits) -> Result<Option<String>, CallError> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct ApiInfo {
        api_support_versions: Vec<String>,
    }
    let target = format!("{}/apiInfo", Surface::Wsg.api_root());
    let started = Instant::now();
    let reply = link.exchange(Method::GET, &target, None, Bounds::new(limits.version_probe, SMALL_REPLY)).await;
    if reply.is_err() && started.elapsed() >= limits.version_probe {
        reached!(version_probe);
    }
    let reply = reply.map_err(|error| unreachable_host(error, ADVICE.version_probe))?;
    if matches!(reply.status, 400 | 401 | 403 | 404 | 405) {
        return Ok(None);
    }
    let versions = serde_json::from_slice::<ApiInfo>(&reply.body).ok().filter(|_| reply.is_success());
    let numbered = versions.into_iter().flat_map(|info| info.api_support_versions);
    let newest = numbered.filter_map(|version| Some((version_number(&version)?, version))).max();
    newest.map(|(_, version)| Some(version)).ok_or_else(|| unexpected(link, "the request for its API versions", &reply))
}

/// Detects the version each time, since an upgrade can retire the last one.
pub(super) async fn log_on(link: &Link, username: &str, password: &Secret, limits: &Limits) -> Result<Logon, Failure> {
    let credentials = Body::json(&serde_json::json!({ "username": username, "password": password.expose() }));
    let attempt = async |version: &str, time| {
        let target = format!("{}/{version}/serviceTicket", Surface::Wsg.api_root());
        let started = Instant::now();
        let reply = link.exchange(Method::POST, &target, Some(&credentials), Bounds::new(time, SMALL_REPLY)).await;
        if reply.is_err() && started.elapsed() >= time {
            reached!(logon);
        }
        reply.map_err(|error| unreachable_host(error, ADVICE.logon))
    };
    if let Some(version) = detect_version(link, limits).await? {
        return accept(link, &version, &attempt(&version, limits.logon).await?);
    }
    for version in CANDIDATES {
        // Only a clear "no such version" leads on. After a timeout the password may already have been counted.
        let reply = attempt(version, limits.version_probe).await?;
        if reply.status != 404 && !matches!(reply.error_code(), Some(VERSION_UNSUPPORTED | NO_SESSION)) {
            return accept(link, version, &reply);
        }
    }
    let message = format!("{} has no SmartZone API of a known version. {}", link.address(), ADVICE.version_probe);
    Err(CallError::new(ErrorKind::InvalidHost, message).into())
}

fn accept(link: &Link, api_version: &str, reply: &Reply) -> Result<Logon, Failure> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Minted {
        service_ticket: String,
        controller_version: Option<String>,
    }
    if let Some(denial) = denial(link, reply) {
        return Err(denial);
    }
    let minted = serde_json::from_slice::<Minted>(&reply.body).ok();
    let minted = minted.filter(|minted| reply.is_success() && (1..=512).contains(&minted.service_ticket.len()));
    let minted = minted.ok_or_else(|| unexpected(link, "the logon", reply))?;
    let release = minted.controller_version.unwrap_or_default().chars().take(40).collect();
    Ok(Logon { ticket: minted.service_ticket.into(), api_version: api_version.to_owned(), release })
}

/// A proxy or a firewall also answers 401 and 403, but without SmartZone's error code.
fn denial(link: &Link, reply: &Reply) -> Option<Failure> {
    let is_smartzones = match reply.error_code() {
        Some(LOGON_REFUSED) => true,
        Some(NO_SESSION | VERSION_UNSUPPORTED) | None => false,
        Some(_) => reply.status == 401,
    };
    let cause = if is_smartzones && is_out_of_sessions(reply) {
        "is out of API sessions. Log some off, or raise their limit in the account's security profile".into()
    } else if is_smartzones {
        return Some(Failure::Refused);
    } else if matches!(reply.status, 401 | 403) {
        format!(
            "answered the logon with HTTP {}, which is not SmartZone's refusal of a password. Check any proxy or \
             firewall in front of it",
            reply.status
        )
    } else {
        return None;
    };
    let message = format!("{} {cause}. {}", link.address(), ADVICE.logon_retry);
    Some(Failure::TurnedAway(CallError::new(ErrorKind::InvalidHost, message)))
}

/// A full session table has no documented code, so only the wording can tell it from a wrong password. Wording that
/// leaves a doubt counts as a wrong password, since trying that again locks the account.
fn is_out_of_sessions(reply: &Reply) -> bool {
    let body: serde_json::Value = serde_json::from_slice(&reply.body).unwrap_or_default();
    let message = body["message"].as_str().unwrap_or_default().to_lowercase();
    let has_any = |words: &[&str]| words.iter().any(|word| message.contains(word));
    has_any(&["session"])
        && has_any(&["concurrent", "limit", "max", "too many", "exceed"])
        && !has_any(&["password", "credential", "attempt", "lock"])
}

/// Controllers cap their sessions, and a ticket that is merely dropped holds one for a day. A failure is ignored:
/// the ticket may be dead already.
pub(super) async fn log_off(link: &Link, api_version: &str, ticket: &Secret, limits: &Limits) {
    let (root, ticket) = (Surface::Wsg.api_root(), escaped(ticket.expose()));
    let target = format!("{root}/{api_version}/serviceTicket?serviceTicket={ticket}");
    let _ = link.exchange(Method::DELETE, &target, None, Bounds::new(limits.logon, SMALL_REPLY)).await;
}

pub(super) fn refused() -> CallError {
    CallError::new(
        ErrorKind::InvalidCredentials,
        "the controller refused the logon. The username or password may be wrong or expired, or the account locked. \
         So as not to lock it, the gateway will not try again until the credentials are saved or tested.",
    )
}

/// The reply's body is left out: a controller's error text can repeat what was sent.
fn unexpected(link: &Link, what: &str, reply: &Reply) -> CallError {
    let cause = match reply.status {
        300..400 => "It redirects, which the gateway never follows: give the address of a controller node itself.",
        429 | 500.. => "It may be starting, upgrading or out of API sessions: try again in a few minutes.",
        _ => "It does not look like a SmartZone API: check the host and the port, which is usually 8443.",
    };
    let message = format!("{} answered {what} with HTTP {} and no usable reply. {cause}", link.address(), reply.status);
    CallError::new(ErrorKind::InvalidHost, message)
}

/// However far the logon got, the call that waited for it was not sent.
fn unreachable_host(error: CallError, advice: &str) -> CallError {
    match error.kind {
        ErrorKind::NetworkError => CallError::new(ErrorKind::InvalidHost, format!("{error} {advice}")),
        ErrorKind::TooLarge => CallError::new(ErrorKind::InvalidHost, format!("that is not a SmartZone API. {advice}")),
        _ => error.after(Progress::NotSent),
    }
}
