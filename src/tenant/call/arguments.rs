//! The argument of `call`, as models write it, made into one request.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::controller::{Body, CallError, ErrorKind, Request};
use crate::crypto::random_bytes;
use crate::surface::Surface;

const USAGE: &str = "call takes {method, path, query, body, surface, saveAs, expect}";

pub(super) struct Call {
    pub(super) request: Request,
    /// What the request's body was written from, so what is checked is what is sent.
    pub(super) body: Option<Value>,
    /// `paginate` repeats its request, which must therefore change nothing.
    pub(super) read_only: bool,
    /// The name of the file that a successful reply goes to.
    pub(super) save_as: Option<String>,
    /// Statuses that are no failure of the run's. 0 stands for no answer.
    pub(super) expect: Vec<u16>,
    /// The path as it was written ends in a slash, or has two together.
    pub(super) has_empty_segment: bool,
}

/// Why the worker could not pass a request on.
#[derive(Deserialize)]
struct Refused {
    error: String,
    message: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    name: Option<String>,
    content: Option<String>,
    base64: Option<String>,
}

impl Call {
    pub(super) fn with_body(&self, body: Value) -> Call {
        let mut request = self.request.clone();
        request.body = Some(Body::json(&body));
        Call { request, body: Some(body), save_as: self.save_as.clone(), expect: self.expect.clone(), ..*self }
    }

    pub(super) fn parse(argument: &[u8]) -> Result<Call, CallError> {
        let mut members: Map<String, Value> =
            serde_json::from_slice(argument).map_err(|error| match error.is_data() {
                true => CallError::invalid(USAGE),
                false => {
                    CallError::invalid("the request nests more than 128 levels deep, or has text that is not Unicode")
                }
            })?;
        let mut take = |name| members.swap_remove(name).filter(|value| !value.is_null());
        let (method, path, query, body) = (take("method"), take("path"), take("query"), take("body"));
        let (surface, files, read_only) = (take("surface"), take("files"), take("readOnly"));
        let save_as = take("saveAs").map(serde_json::from_value).transpose();
        let save_as = save_as.map_err(|_| CallError::invalid("saveAs must be a file's name, such as backup.bak"))?;
        if let Some(Ok(Refused { error, message })) = take("refused").map(Refused::deserialize) {
            let kind =
                if error == ErrorKind::TooLarge.name() { ErrorKind::TooLarge } else { ErrorKind::InvalidRequest };
            return Err(CallError::new(kind, format!("{message:.500}")));
        }
        let expect = take("expect").map(|statuses| if statuses.is_array() { statuses } else { vec![statuses].into() });
        let expect = expect.map_or(Ok(Vec::new()), Vec::deserialize);
        let expect = expect.map_err(|_| CallError::invalid("expect must be a list of statuses, such as [403, 404]"))?;
        // A body or a filter under a wrong name would otherwise be dropped, and the request would do something else.
        if let Some(unknown) = members.keys().next() {
            return Err(CallError::invalid(format!("unknown option {unknown:.50}: {USAGE}")));
        }

        let surface = surface.map_or(Ok(Surface::default()), Surface::deserialize);
        let surface = surface.map_err(|_| CallError::invalid(r#"surface must be "wsg" or "switchm""#))?;
        let method = method.as_ref().map_or("GET", |method| method.as_str().unwrap_or_default());
        let path = path.as_ref().and_then(Value::as_str);
        let path = path.ok_or_else(|| CallError::invalid(format!("path must be text, such as /rkszones: {USAGE}")))?;
        let mut request = Request::new(surface, method, path, query.map_or(Ok(Vec::new()), query_pairs)?)?;

        // Written by someone used to `fetch`, the body has been through `JSON.stringify` already.
        let body = body.map(|body| {
            let parsed = body.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
            parsed.filter(|parsed| parsed.is_object() || parsed.is_array()).unwrap_or(body)
        });
        request.body = match files {
            Some(files) => Some(multipart(body.as_ref(), files)?),
            None => body.as_ref().map(Body::json),
        };
        let written = path.split('?').next().unwrap_or_default().trim().trim_start_matches('/');
        let has_empty_segment = written.split('/').any(|segment| segment.trim().is_empty());
        Ok(Call { request, body, read_only: read_only.is_some(), save_as, expect, has_empty_segment })
    }
}

fn query_pairs(query: Value) -> Result<Vec<(String, String)>, CallError> {
    let members = match query {
        Value::Object(members) => members,
        Value::String(text) => {
            return Ok(url::form_urlencoded::parse(text.trim().trim_start_matches('?').as_bytes())
                .into_owned()
                .collect());
        }
        _ => return Err(CallError::invalid("query must be an object, such as {listSize: 100}")),
    };
    let mut pairs = Vec::new();
    for (name, value) in members {
        for value in value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice) {
            if value.is_object() || value.is_array() {
                return Err(CallError::invalid(format!(
                    "query.{name:.50} must be text or a number: filters go in body"
                )));
            }
            pairs.extend(plain_text(value).map(|text| (name.clone(), text)));
        }
    }
    Ok(pairs)
}

fn plain_text(value: &Value) -> Option<String> {
    (!value.is_null()).then(|| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
}

/// The members of `fields` become the form's other parts.
fn multipart(fields: Option<&Value>, files: Value) -> Result<Body, CallError> {
    let usage = || CallError::invalid("files must be like {uploadFile: {name, content}}, and body an object or absent");
    let boundary = hex::encode(random_bytes::<16>());
    let mut form = Vec::new();
    let mut add = |name: &str, file_name: Option<&str>, content: &[u8]| {
        // As browsers escape them.
        let quoted =
            |text: &str| text.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A").replace('\\', "%5C");
        let file =
            file_name.map(|file| format!("; filename=\"{}\"\r\nContent-Type: application/octet-stream", quoted(file)));
        let (name, file) = (quoted(name), file.unwrap_or_default());
        form.extend(format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"{file}\r\n\r\n").bytes());
        form.extend_from_slice(content);
        form.extend_from_slice(b"\r\n");
    };
    for (name, value) in fields.map(|fields| fields.as_object().ok_or_else(usage)).transpose()?.into_iter().flatten() {
        if ["_method", "serviceTicket"].iter().any(|reserved| reserved.eq_ignore_ascii_case(name.trim())) {
            return Err(CallError::invalid(format!("a form must not have a field named {}", name.trim())));
        }
        plain_text(value).into_iter().for_each(|text| add(name, None, text.as_bytes()));
    }
    let files = indexmap::IndexMap::<String, File>::deserialize(files).map_err(|_| usage())?;
    for (part, File { name, content, base64 }) in files {
        let content = match (content, base64) {
            (Some(text), None) => text.into_bytes(),
            (None, Some(encoded)) => STANDARD.decode(encoded).map_err(|_| CallError::invalid("base64 is malformed"))?,
            _ => return Err(usage()),
        };
        add(&part, Some(name.as_deref().filter(|name| !name.is_empty()).unwrap_or("upload")), &content);
    }
    form.extend(format!("--{boundary}--\r\n").bytes());
    Ok(Body { content_type: format!("multipart/form-data; boundary={boundary}"), bytes: form.into() })
}
