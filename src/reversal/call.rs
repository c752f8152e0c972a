//! A request as a value that can be stored, and what a read of the controller gave.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::Surface;
use crate::smartzone::{Body, CallError, Request};

/// SmartZone's one code for an object that does not exist, and for one that the account may not see.
const NO_RIGHT_OR_NO_OBJECT: u64 = 211;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ApiCall {
    pub surface: Surface,
    pub method: String,
    /// Decoded.
    pub path: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub query: Vec<(String, String)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body: Option<Value>,
}

impl ApiCall {
    pub fn new(surface: Surface, method: &str, path: impl Into<String>, body: Option<Value>) -> ApiCall {
        ApiCall { surface, method: method.to_owned(), path: path.into(), query: Vec::new(), body }
    }

    pub fn of(request: &Request, body: Option<Value>) -> ApiCall {
        let call = ApiCall::new(request.surface, request.method.as_str(), request.path.as_str(), body);
        ApiCall { query: request.query().to_vec(), ..call }
    }

    pub fn request(&self) -> Result<Request, CallError> {
        let path = self.path.replace('%', "%25").replace('?', "%3F");
        let mut request = Request::new(self.surface, &self.method, &path, self.query.clone())?;
        request.body = self.body.as_ref().map(Body::json);
        Ok(request)
    }

    pub(super) fn parameter(&self, name: &str) -> Option<&str> {
        self.query.iter().find(|(given, _)| given == name).map(|(_, value)| value.as_str())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Found(Value),
    Absent,
    /// The controller answered, and did not say whether the object exists.
    Refused,
}

impl Answer {
    pub fn of(status: u16, body: &[u8]) -> Answer {
        let mut reply: Value = serde_json::from_slice(body).unwrap_or_default();
        let is_hidden = status == 403 && reply["errorCode"] == NO_RIGHT_OR_NO_OBJECT;
        if (status == 404 && reply.is_object()) || is_hidden {
            return Answer::Absent;
        }
        if !(200..300).contains(&status) || !reply["errorCode"].is_null() || reply["success"] == false {
            return Answer::Refused;
        }
        if reply["success"] == true {
            reply = reply["data"].take();
        }
        if reply.is_object() || reply.is_array() { Answer::Found(reply) } else { Answer::Refused }
    }

    pub fn found(&self) -> Option<&Value> {
        if let Answer::Found(value) = self { Some(value) } else { None }
    }
}
