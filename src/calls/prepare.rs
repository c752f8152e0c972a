//! Makes one request of the argument of `call`, as models write it.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::catalog::Encoding;
use crate::crypto::random_bytes;
use crate::engine::frame::ThrowKind;
use crate::model::Surface;
use crate::policy::permit::Sending;
use crate::reversal::{self, ApiCall};
use crate::smartzone::{Body, CallError, ErrorKind, Request};

const USAGE: &str = "call takes {method, path, query, body, surface, saveAs, expect}";

#[derive(Clone)]
pub(super) struct Call {
    pub(super) request: Request,
    /// What the request's body was written from, so what is checked is what is sent.
    pub(super) body: Option<Value>,
    /// The fields of a body that is sent as a form, which a servlet reads as it reads the query.
    pub(super) form: Vec<(String, String)>,
    pub(super) encoding: Encoding,
    pub(super) has_files: bool,
    /// `paginate` repeats its request, which must therefore change nothing.
    pub(super) read_only: bool,
    /// The name of the file that a successful reply goes to.
    pub(super) save_as: Option<String>,
    /// Statuses that are no failure of the run's. 0 stands for no answer.
    pub(super) expect: Vec<u16>,
    /// The path as it was written ends in a slash, or has two together.
    pub(super) has_empty_segment: bool,
    pub(super) origin: Origin,
}

#[derive(Clone)]
pub(super) enum Origin {
    /// It is sent as it was written.
    Written,
    /// Its body holds only the fields to change, and the object decides the request.
    Update,
    /// An undo made it, and expects to find this state. Such a PUT omits only what it means to reset.
    Inverse(Arc<reversal::Change>),
}

/// Why the worker could not pass a request on.
#[derive(Deserialize)]
struct Refused {
    error: ThrowKind,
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
    pub(super) fn with_body(&self, body: Value) -> Result<Call, CallError> {
        let mut request = self.request.clone();
        request.body = Some(Body::json(&body));
        let expect = self.expect.clone();
        let mut call = Call { body: Some(body), save_as: self.save_as.clone(), expect, ..Call::of(request) };
        call.encode(self.encoding).map(|()| call)
    }

    /// For the argument of `update`.
    pub(super) fn into_update(mut self) -> Result<Call, CallError> {
        let is_plain = self.request.method == "GET" && self.request.query().is_empty() && self.save_as.is_none();
        let has_fields = self.body.as_ref().and_then(Value::as_object).is_some_and(|fields| !fields.is_empty());
        if !is_plain || !has_fields || self.has_files {
            return Err(CallError::invalid(
                "update takes {path, surface, body}, where body has the fields to change. It chooses the method itself",
            ));
        }
        self.request = self.request.with_method(awc::http::Method::PATCH)?;
        Ok(Call { origin: Origin::Update, ..self })
    }

    pub(super) fn api_call(&self) -> ApiCall {
        ApiCall::of(&self.request, self.body.as_ref().filter(|_| !self.has_files).cloned())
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
        let [method, path, query, body, surface, files, read_only] =
            ["method", "path", "query", "body", "surface", "files", "readOnly"].map(&mut take);
        let save_as = take("saveAs").map(serde_json::from_value).transpose();
        let save_as = save_as.map_err(|_| CallError::invalid("saveAs must be a file's name, such as backup.bak"))?;
        if let Some(Ok(Refused { error, message })) = take("refused").map(Refused::deserialize) {
            let kind = if error == ThrowKind::TooLarge { ErrorKind::TooLarge } else { ErrorKind::InvalidRequest };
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
        let mut request =
            Request::new(surface, method, path, query.map_or(Ok(Vec::new()), |query| pairs("query", query))?)?;

        let body = body.map(unstringified);
        let has_files = files.is_some();
        request.body = match files {
            Some(files) => Some(multipart(&upload_fields(body.as_ref())?, files)?),
            None => body.as_ref().map(Body::json),
        };
        let written = path.split('?').next().unwrap_or_default().trim().trim_start_matches('/');
        let has_empty_segment = written.split('/').any(|segment| segment.trim().is_empty());
        let read_only = read_only.is_some();
        Ok(Call { body, has_files, read_only, save_as, expect, has_empty_segment, ..Call::of(request) })
    }

    /// With no options. The request has no body yet.
    pub(super) fn of(request: Request) -> Call {
        Call {
            request,
            body: None,
            form: Vec::new(),
            encoding: Encoding::Json,
            has_files: false,
            read_only: false,
            save_as: None,
            expect: Vec::new(),
            has_empty_segment: false,
            origin: Origin::Written,
        }
    }

    pub(super) fn sending(&self) -> Sending<'_> {
        Sending {
            request: &self.request,
            body: self.body.as_ref(),
            form: &self.form,
            read_only: self.read_only,
            has_empty_segment: self.has_empty_segment,
        }
    }

    /// Whether the way to send its body is the catalog's to say.
    pub(super) fn has_plain_body(&self) -> bool {
        self.body.is_some() && !self.has_files
    }

    /// Writes the body again as the operation takes it. Comes before every check.
    pub(super) fn encode(&mut self, encoding: Encoding) -> Result<(), CallError> {
        self.encoding = encoding;
        let Some(body) = self.body.as_mut().filter(|_| encoding != Encoding::Json) else { return Ok(()) };
        if encoding == Encoding::JsonInForm
            && let Some(members) = body.as_object_mut().filter(|members| members.len() == 1)
            && let Some(wrapped) = members.get_mut("json")
        {
            *body = unstringified(wrapped.take());
        }
        self.request.body = Some(match encoding {
            // A controller might read JSON in text that the checks could not.
            Encoding::JsonAsText | Encoding::JsonInForm if !body.is_object() && !body.is_array() => {
                return Err(CallError::invalid("this operation takes JSON: give body as an object"));
            }
            Encoding::JsonAsText | Encoding::Text => {
                let bytes = plain_text(body).unwrap_or_default().into();
                Body { content_type: "text/plain;charset=UTF-8".into(), bytes }
            }
            Encoding::JsonInForm => {
                self.form = vec![("json".into(), body.to_string())];
                urlencoded(&self.form)
            }
            Encoding::Form | Encoding::Multipart => {
                self.form = pairs("body", body.clone())?;
                self.form.iter().try_for_each(|(name, _)| check_field(name))?;
                *body = members_of(&self.form);
                if encoding == Encoding::Form { urlencoded(&self.form) } else { multipart(&self.form, json!({}))? }
            }
            Encoding::Json => Body::json(body),
        });
        Ok(())
    }
}

/// Written by someone used to `fetch`, a body has been through `JSON.stringify` already.
fn unstringified(body: Value) -> Value {
    let parsed = body.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    parsed.filter(|parsed| parsed.is_object() || parsed.is_array()).unwrap_or(body)
}

/// A form as the checks and the audit log see it. A field that is repeated becomes a list.
fn members_of(form: &[(String, String)]) -> Value {
    let mut members = json!({});
    for (name, text) in form {
        match &mut members[name] {
            absent @ Value::Null => *absent = text.as_str().into(),
            Value::Array(values) => values.push(text.as_str().into()),
            first => *first = json!([first.take(), text]),
        }
    }
    members
}

fn urlencoded(form: &[(String, String)]) -> Body {
    let text = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
    Body { content_type: "application/x-www-form-urlencoded;charset=UTF-8".into(), bytes: text.into() }
}

/// Servlet filters let these replace the method or the ticket, after the call was checked.
fn check_field(name: &str) -> Result<(), CallError> {
    match ["_method", "_HttpMethod", "serviceTicket"].iter().any(|reserved| reserved.eq_ignore_ascii_case(name.trim()))
    {
        true => Err(CallError::invalid(format!("a form must not have a field named {}", name.trim()))),
        false => Ok(()),
    }
}

/// The fields of a query or a form, which `option` names.
fn pairs(option: &str, query: Value) -> Result<Vec<(String, String)>, CallError> {
    let members = match query {
        Value::Object(members) => members,
        Value::String(text) => {
            return Ok(url::form_urlencoded::parse(text.trim().trim_start_matches('?').as_bytes())
                .into_owned()
                .collect());
        }
        _ => return Err(CallError::invalid(format!("{option} must be an object, such as {{listSize: 100}}"))),
    };
    let mut pairs = Vec::new();
    for (name, value) in members {
        for value in value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice) {
            if value.is_object() || value.is_array() {
                let advice = if option == "query" { "filters go in body" } else { "this operation takes a form" };
                return Err(CallError::invalid(format!("{option}.{name:.50} must be text or a number: {advice}")));
            }
            pairs.extend(plain_text(value).map(|text| (name.clone(), text)));
        }
    }
    Ok(pairs)
}

fn plain_text(value: &Value) -> Option<String> {
    (!value.is_null()).then(|| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
}

/// The members of an upload's body become its other parts.
fn upload_fields(body: Option<&Value>) -> Result<Vec<(String, String)>, CallError> {
    let mut fields = Vec::new();
    for (name, value) in body.map(|body| body.as_object().ok_or_else(upload_usage)).transpose()?.into_iter().flatten() {
        check_field(name)?;
        fields.extend(plain_text(value).map(|text| (name.clone(), text)));
    }
    Ok(fields)
}

fn upload_usage() -> CallError {
    CallError::invalid("files must be like {uploadFile: {name, content}}, and body an object or absent")
}

fn multipart(fields: &[(String, String)], files: Value) -> Result<Body, CallError> {
    let boundary = hex::encode(random_bytes::<16>());
    let mut form = Vec::new();
    let mut add = |name: &str, file_name: Option<&str>, content: &[u8]| {
        // As browsers escape them.
        let quoted =
            |text: &str| text.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A").replace('\\', "%5C");
        let file =
            file_name.map(|file| format!("; filename=\"{}\"\r\nContent-Type: application/octet-stream", quoted(file)));
        let name = quoted(name);
        let file = file.unwrap_or_default();
        form.extend(format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"{file}\r\n\r\n").bytes());
        form.extend_from_slice(content);
        form.extend_from_slice(b"\r\n");
    };
    fields.iter().for_each(|(name, text)| add(name, None, text.as_bytes()));
    let files = indexmap::IndexMap::<String, File>::deserialize(files).map_err(|_| upload_usage())?;
    for (part, File { name, content, base64 }) in files {
        let content = match (content, base64) {
            (Some(text), None) => text.into_bytes(),
            (None, Some(encoded)) => STANDARD.decode(encoded).map_err(|_| CallError::invalid("base64 is malformed"))?,
            _ => return Err(upload_usage()),
        };
        add(&part, Some(name.as_deref().filter(|name| !name.is_empty()).unwrap_or("upload")), &content);
    }
    form.extend(format!("--{boundary}--\r\n").bytes());
    Ok(Body { content_type: format!("multipart/form-data; boundary={boundary}"), bytes: form.into() })
}
