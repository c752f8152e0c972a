//! Answers, and the statuses and bodies with which each service refuses.

use bytes::Bytes;
use serde_json::{Value, json};

use super::Service;

#[derive(Clone, Default)]
pub struct Content {
    pub media_type: &'static str,
    pub bytes: Bytes,
}

#[derive(Clone, Default)]
pub struct Answer {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub content: Content,
    /// The content is repeated or cut to this length, so that a huge download needs no memory.
    pub length: usize,
}

impl Answer {
    pub fn empty(status: u16) -> Answer {
        Answer { status, ..Answer::default() }
    }

    pub fn json(status: u16, value: &Value) -> Answer {
        Answer::labelled_json(status, value.to_string())
    }

    pub fn labelled_json(status: u16, bytes: impl Into<Bytes>) -> Answer {
        Answer::new(status, "application/json;charset=UTF-8", bytes.into())
    }

    pub fn file(bytes: impl Into<Bytes>) -> Answer {
        Answer::new(200, "application/octet-stream", bytes.into())
    }

    fn new(status: u16, media_type: &'static str, bytes: Bytes) -> Answer {
        Answer { status, headers: Vec::new(), length: bytes.len(), content: Content { media_type, bytes } }
    }
}

#[derive(Debug)]
pub enum Refusal {
    NoSuchUrl,
    WrongMethod,
    UnsupportedVersion,
    NoSession,
    LogonDenied(&'static str),
    BadParameter(String),
    BadBody(String),
    /// The wireless service reports this as a lack of privilege.
    NoSuchObject,
    Forbidden,
    BusinessRule(String),
    /// Often the caller's mistake.
    Internal(Option<&'static str>),
    /// The simulator's own: a real controller would have done this, and it cannot.
    NotModelled(String),
}

impl Refusal {
    pub fn rule(message: impl Into<String>) -> Refusal {
        Refusal::BusinessRule(message.into())
    }

    pub fn answer(self, service: Service) -> Answer {
        let coded = |status, code: u16, kind: &str, message: &str| {
            Answer::json(status, &json!({"message": message, "errorCode": code, "errorType": kind}))
        };
        let failed = |status, message: &str, key: Option<&str>| {
            Answer::json(status, &json!({"success": false, "error": {"message": escape_html(message), "msgKey": key}}))
        };
        match (self, service) {
            (Refusal::BadParameter(_), Service::Switches) => Answer::empty(400),
            (Refusal::BadBody(message), Service::Switches) => failed(422, &message, None),
            (Refusal::BusinessRule(message), Service::Switches) => {
                failed(500, &message, Some("server.switch.configuration.refused"))
            }
            (Refusal::NoSuchObject, Service::Switches) => {
                Answer::json(404, &json!({"message": "Permission denied.", "errorCode": 211}))
            }
            (Refusal::NotModelled(request), _) => {
                let message = format!("The simulator does not model {request}, so nothing was changed.");
                coded(501, 0, "Not simulated", &message)
            }
            (Refusal::NoSuchUrl, _) => coded(404, 301, "Resource not found", "No such resource"),
            (Refusal::WrongMethod, _) => coded(405, 101, "Bad HTTP request", "The method is not supported here"),
            (Refusal::UnsupportedVersion, _) => coded(404, 105, "Unsupported API version", "Unsupported API version"),
            (Refusal::NoSession, _) => coded(401, 201, "No active session", "No active session"),
            (Refusal::LogonDenied(message), _) => coded(401, 202, "Login denied", message),
            (Refusal::BadParameter(message), _) => coded(400, 101, "Bad HTTP request", &message),
            (Refusal::BadBody(message), _) => coded(400, 103, "Invalid HTTP request body", &message),
            (Refusal::NoSuchObject | Refusal::Forbidden, _) => {
                coded(403, 211, "Insufficient administrative privileges", "Permission denied.")
            }
            (Refusal::BusinessRule(message), _) => coded(422, 302, "Business rule violation", &message),
            (Refusal::Internal(Some(message)), _) => coded(500, 0, "Internal server error", message),
            (Refusal::Internal(None), _) => {
                Answer::json(500, &json!({"errorCode": 0, "errorType": "Internal server error"}))
            }
        }
    }
}

fn escape_html(text: &str) -> String {
    let entities = [('&', "&amp;"), ('"', "&quot;"), ('\'', "&#39;"), ('<', "&lt;"), ('>', "&gt;")];
    entities.iter().fold(text.to_owned(), |text, (character, entity)| text.replace(*character, entity))
}
