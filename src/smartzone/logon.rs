//! Choosing an API version, logging on and logging off.

use std::time::Instant;

use awc::http::Method;
use bytesize::ByteSize;
use serde::Deserialize;

use super::request::escaped;
use super::{Body, Bounds, CallError, ErrorKind, Link, Progress, Reply};
use crate::config::{ADVICE, Limits, reached};
use crate::crypto::Secret;
use crate::model::Surface;

/// Tried in turn on a controller without `apiInfo`. Tickets are documented from release 5.1, which has v6_0.
const CANDIDATES: [&str; 15] = [
    "v14_0", "v13_1", "v13_0", "v12_0", "v11_1", "v11_0", "v10_0", "v9_1", "v9_0", "v8_2", "v8_1", "v8_0", "v7_0",
    "v6_1", "v6_0",
];

const SMALL_REPLY: ByteSize = ByteSize::kib(256);

const NO_SESSION: u32 = 201;
const LOGON_REFUSED: u32 = 202;
const NO_PRIVILEGE: u32 = 211;
const ACCESS_DENIED: u32 = 212;
pub(crate) const VERSION_UNSUPPORTED: u32 = 105;

pub(crate) struct Logon {
    pub(crate) ticket: Secret,
    pub(crate) api_version: String,
    pub(crate) release: String,
}

pub(crate) enum Failure {
    /// SmartZone itself refused the username or password.
    Refused,
    /// A 401 or 403 that is not SmartZone's, though a proxy may have made it of SmartZone's refusal.
    TurnedAway(CallError),
    /// A 401 or 403 from a server that has shown no sign of being a SmartZone.
    Foreign { error: CallError, blames_password: bool },
    /// The password was sent, or may have been, and nothing suggests that it is wrong.
    Undecided(CallError),
    /// The password was not sent.
    NotSent(CallError),
}

impl From<CallError> for Failure {
    fn from(error: CallError) -> Failure {
        Failure::NotSent(error)
    }
}

/// `v13_1` as `(13, 1)`, so that `v9_1` sorts before `v10_0`.
pub(crate) fn version_number(version: &str) -> Option<(u16, u16)> {
    let number = |digits: &str| digits.parse().ok().filter(|_| !digits.starts_with('+'));
    let (major, minor) = version.strip_prefix('v')?.split_once('_')?;
    Some((number(major)?, number(minor)?))
}

/// The newest version that the controller lists, or `None` if it has no `apiInfo`. Sends no password.
pub(crate) async fn detect_version(link: &Link, limits: &Limits) -> Result<Option<String>, CallError> {
    Ok(match ask_for_versions(link, limits).await? {
        Versions::Newest(version) => Some(version),
        Versions::Unlisted { .. } => None,
    })
}

enum Versions {
    Newest(String),
    /// `by_smartzone` if the refusal to list them had one of SmartZone's error codes.
    Unlisted {
        by_smartzone: bool,
    },
}

async fn ask_for_versions(link: &Link, limits: &Limits) -> Result<Versions, CallError> {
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
        return Ok(Versions::Unlisted { by_smartzone: reply.error_code().is_some() });
    }
    let versions = serde_json::from_slice::<ApiInfo>(&reply.body).ok().filter(|_| reply.is_success());
    let numbered = versions.into_iter().flat_map(|info| info.api_support_versions);
    let newest = numbered.filter_map(|version| Some((version_number(&version)?, version))).max();
    newest
        .map(|(_, version)| Versions::Newest(version))
        .ok_or_else(|| unexpected(link, "the request for its API versions", &reply))
}

/// Detects the version each time, since an upgrade can retire the last one.
pub(crate) async fn log_on(link: &Link, username: &str, password: &Secret, limits: &Limits) -> Result<Logon, Failure> {
    let credentials = Body::json(&serde_json::json!({ "username": username, "password": password.expose() }));
    let attempt = async |version: &str, time| {
        let target = format!("{}/{version}/serviceTicket", Surface::Wsg.api_root());
        let started = Instant::now();
        let reply = link.exchange(Method::POST, &target, Some(&credentials), Bounds::new(time, SMALL_REPLY)).await;
        if reply.is_err() && started.elapsed() >= time {
            reached!(logon);
        }
        reply.map_err(|error| match error.progress {
            Progress::NotSent => Failure::NotSent(unreachable_host(error, ADVICE.logon)),
            _ => Failure::Undecided(unreachable_host(error, ADVICE.logon)),
        })
    };
    let mut is_smartzone = match ask_for_versions(link, limits).await? {
        Versions::Newest(version) => return accept(link, &version, &attempt(&version, limits.logon).await?),
        Versions::Unlisted { by_smartzone } => by_smartzone,
    };
    for version in CANDIDATES {
        // Only a clear "no such version" leads on. After a timeout the password may already have been counted.
        let reply = attempt(version, limits.version_probe).await?;
        let is_unknown = reply.status == 404 || matches!(reply.error_code(), Some(VERSION_UNSUPPORTED | NO_SESSION));
        is_smartzone |= reply.error_code().is_some();
        // Any server with accounts of its own complains of a password.
        if matches!(reply.status, 401 | 403) && !is_smartzone {
            let error = unexpected(link, "the logon", &reply);
            return Err(Failure::Foreign { error, blames_password: blames_password(&reply) });
        }
        if !is_unknown || blames_password(&reply) {
            return accept(link, version, &reply);
        }
    }
    let message = format!("{} has no SmartZone API of a known version. {}", link.address(), ADVICE.version_probe);
    Err(Failure::Undecided(CallError::new(ErrorKind::InvalidHost, message)))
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
    let minted = minted.ok_or_else(|| Failure::Undecided(unexpected(link, "the logon", reply)))?;
    let release = minted.controller_version.unwrap_or_default().chars().take(40).collect();
    Ok(Logon { ticket: minted.service_ticket.into(), api_version: api_version.to_owned(), release })
}

/// A proxy or a firewall also answers 401 and 403, but with neither SmartZone's codes nor a word about the password.
fn denial(link: &Link, reply: &Reply) -> Option<Failure> {
    let error = |cause: &str| {
        CallError::new(ErrorKind::InvalidHost, format!("{} {cause}. {}", link.address(), ADVICE.logon_retry))
    };
    match (reply.status, reply.error_code()) {
        _ if blames_password(reply) => Some(Failure::Refused),
        (401 | 403, _) | (_, Some(LOGON_REFUSED)) if is_out_of_sessions(reply) => Some(Failure::Undecided(error(
            "is out of API sessions. Log some off, or raise their limit in the account's security profile",
        ))),
        (_, Some(LOGON_REFUSED)) | (401, Some(NO_PRIVILEGE | ACCESS_DENIED)) => Some(Failure::Refused),
        (status @ (401 | 403), _) => Some(Failure::TurnedAway(error(&format!(
            "answered the logon with HTTP {status}, which is not SmartZone's refusal of a password. Check any proxy or \
             firewall in front of it"
        )))),
        _ => None,
    }
}

fn blames_password(reply: &Reply) -> bool {
    (matches!(reply.status, 401 | 403) || reply.error_code() == Some(LOGON_REFUSED))
        && says_any(reply, &["password", "passwords", "credential", "credentials", "lock", "locked", "lockout"])
}

/// A full session table has no documented code, so only the wording can tell it from a wrong password. Wording that
/// leaves a doubt counts as a wrong password, since trying that again locks the account.
fn is_out_of_sessions(reply: &Reply) -> bool {
    says_any(reply, &["session", "sessions"])
        && says_any(
            reply,
            &["concurrent", "limit", "limits", "max", "maximum", "many", "exceed", "exceeds", "exceeded"],
        )
        && !says_any(reply, &["attempt", "attempts"])
}

/// Whether the `message` of a JSON reply has one of these as a whole word.
fn says_any(reply: &Reply, words: &[&str]) -> bool {
    let body: serde_json::Value = serde_json::from_slice(&reply.body).unwrap_or_default();
    let message = body["message"].as_str().unwrap_or_default().to_lowercase();
    message.split(|letter: char| !letter.is_alphabetic()).any(|word| words.contains(&word))
}

/// Controllers cap their sessions, and a ticket that is merely dropped holds one for a day. A failure is ignored:
/// the ticket may be dead already.
pub(crate) async fn log_off(link: &Link, api_version: &str, ticket: &Secret, limits: &Limits) {
    let root = Surface::Wsg.api_root();
    let ticket = escaped(ticket.expose());
    let target = format!("{root}/{api_version}/serviceTicket?serviceTicket={ticket}");
    let _ = link.exchange(Method::DELETE, &target, None, Bounds::new(limits.logon, SMALL_REPLY)).await;
}

pub(crate) fn refused() -> CallError {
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
