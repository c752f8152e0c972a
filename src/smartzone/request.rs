//! A request to one of the controller's APIs.

use std::fmt::Write;

use awc::http::Method;
use bytes::Bytes;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{ApiPath, CallError};
use crate::model::Surface;

const METHODS: [Method; 5] = [Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE];

/// Tomcat refuses a longer request head.
const MAX_QUERY_BYTES: usize = 6_000;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Clone, Debug)]
pub struct Body {
    pub content_type: String,
    pub bytes: Bytes,
}

impl Body {
    pub fn json(value: &serde_json::Value) -> Body {
        Body { content_type: "application/json".into(), bytes: value.to_string().into() }
    }
}

/// Only [`Request::new`] makes one, so its path and query have been checked.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    pub surface: Surface,
    pub method: Method,
    pub path: ApiPath,
    query: Vec<(String, String)>,
    pub body: Option<Body>,
}

impl Request {
    /// A query string at the end of `path` joins `query`.
    pub fn new(surface: Surface, method: &str, path: &str, query: Vec<(String, String)>) -> Result<Request, CallError> {
        let method = METHODS.into_iter().find(|known| known.as_str().eq_ignore_ascii_case(method.trim()));
        let method = method.ok_or_else(|| CallError::invalid("method must be GET, POST, PUT, PATCH or DELETE"))?;
        let (path, inline) = path.split_once('?').unwrap_or((path, ""));
        let path = ApiPath::parse(surface, path)?;
        path.check_method(&method)?;
        let query: Vec<_> = url::form_urlencoded::parse(inline.trim().as_bytes()).into_owned().chain(query).collect();
        for name in query.iter().map(|(name, _)| name.trim()) {
            if name.eq_ignore_ascii_case("serviceTicket") {
                return Err(CallError::invalid("the gateway adds serviceTicket by itself: leave it out of query"));
            }
            // Servlet filters let these replace the method, after it was classified.
            if ["_method", "_HttpMethod"].iter().any(|known| known.eq_ignore_ascii_case(name)) {
                return Err(CallError::invalid("give the method as method, not in query"));
            }
        }
        if query.iter().map(|(name, value)| name.len() + value.len() + 2).sum::<usize>() > MAX_QUERY_BYTES {
            return Err(CallError::invalid("query must be under 6,000 bytes: put lists in the body"));
        }
        Ok(Request { surface, method, path, query, body: None })
    }

    pub(crate) fn with_method(self, method: Method) -> Result<Request, CallError> {
        self.path.check_method(&method)?;
        Ok(Request { method, ..self })
    }

    pub fn query(&self) -> &[(String, String)] {
        &self.query
    }

    /// The path and query as they are sent.
    pub(crate) fn target(&self, api_version: &str, ticket: &str) -> String {
        let mut target = format!("{}/{api_version}{}?", self.surface.api_root(), self.path.encoded());
        for (name, value) in &self.query {
            let _ = write!(target, "{}={}&", escaped(name), escaped(value));
        }
        let _ = write!(target, "serviceTicket={}", escaped(ticket));
        target
    }
}

pub(super) fn escaped(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, ESCAPED)
}
