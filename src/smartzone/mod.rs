//! The way to a SmartZone controller: addresses, TLS, API versions and tickets.
//!
//! It decides where a request may go, not who may send it: that is the `tenant` room's job.

mod address;
pub(crate) mod download;
mod guard;
mod interim;
mod key;
mod link;
pub(crate) mod logon;
mod path;
mod request;
mod route;
mod tls;
mod transport;

pub use address::{Address, InvalidAddress};
pub use download::{Download, Sink};
pub use guard::AddressGuard;
pub use link::{Bounds, Link, Reply};
pub(crate) use logon::detect_version;
pub use path::ApiPath;
pub use request::{Body, Request};
pub use route::Route;
pub use tls::{Untrusted, parse_pin};
pub use transport::request;

use serde::Serialize;

use crate::crypto::Digest;
use crate::store::StoreError;

/// The `error` of a call that got no usable answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "&'static str")]
pub enum ErrorKind {
    NetworkError,
    InvalidHost,
    InvalidCredentials,
    UntrustedCertificate,
    InvalidRequest,
    NotPermitted,
    QuotaExceeded,
    TooLarge,
}

impl ErrorKind {
    pub fn name(self) -> &'static str {
        match self {
            ErrorKind::NetworkError => "network_error",
            ErrorKind::InvalidHost => "invalid_host",
            ErrorKind::InvalidCredentials => "invalid_credentials",
            ErrorKind::UntrustedCertificate => "untrusted_certificate",
            ErrorKind::InvalidRequest => "invalid_request",
            ErrorKind::NotPermitted => "not_permitted",
            ErrorKind::QuotaExceeded => "quota_exceeded",
            ErrorKind::TooLarge => "too_large",
        }
    }
}

impl From<ErrorKind> for &'static str {
    fn from(kind: ErrorKind) -> Self {
        kind.name()
    }
}

/// How far a request got, which decides the outcome of a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    NotSent,
    MaybeSent,
    Answered(u16),
}

/// Its message is shown to programs and users, so it never holds a URL, a ticket or a password.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct CallError {
    pub kind: ErrorKind,
    pub message: String,
    pub progress: Progress,
    /// Of the certificate that was not trusted.
    pub fingerprint: Option<Digest>,
}

impl CallError {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> CallError {
        CallError { kind, message: message.into(), progress: Progress::NotSent, fingerprint: None }
    }

    pub fn invalid(message: impl Into<String>) -> CallError {
        CallError::new(ErrorKind::InvalidRequest, message)
    }

    pub fn not_permitted(message: impl Into<String>) -> CallError {
        CallError::new(ErrorKind::NotPermitted, message)
    }

    /// The message by itself, without any fingerprint. One that starts with a host's name keeps that name's case.
    pub(crate) fn sentence(&self) -> String {
        let message = self.message.split(" Its SHA-256").next().unwrap_or_default();
        match message.split_once(' ') {
            Some((word @ ("the" | "that" | "cannot" | "connecting"), rest)) => {
                format!("{}{} {rest}", word[..1].to_uppercase(), &word[1..])
            }
            _ => message.to_owned(),
        }
    }

    fn after(self, progress: Progress) -> CallError {
        CallError { progress, ..self }
    }
}

impl From<StoreError> for CallError {
    fn from(error: StoreError) -> Self {
        tracing::error!(%error, "a call was not sent");
        CallError::new(
            ErrorKind::NetworkError,
            "the gateway could not use its store, so nothing was sent. Try again, and tell the operator if it lasts.",
        )
    }
}
