//! Requests that go wrong on purpose, and how an answer is put on the wire.

use std::io;
use std::ops::Range;
use std::time::Duration;

use actix_web::body::SizedStream;
use actix_web::http::StatusCode;
use actix_web::rt::time::sleep;
use actix_web::{HttpResponse, HttpResponseBuilder};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};

use super::Spelling;
use super::reply::{Answer, Content};

/// Only `DropBefore`, `Reply` and `Forget` keep the request from taking effect.
#[derive(Clone, Debug)]
pub enum Fault {
    /// Waits before sending the head.
    Stall(Duration),
    /// Sends the head and half the body, and waits before the rest.
    StallBody(Duration),
    /// Closes the connection without acting on the request.
    DropBefore,
    /// Acts on the request, and closes the connection without a word.
    DropAfter,
    /// Promises the whole body, sends half, and closes the connection.
    Truncate,
    Reply {
        status: u16,
        headers: Vec<(String, String)>,
        body: Vec<u8>,
    },
    /// Answers a change as usual, and keeps nothing of it.
    Forget,
    /// Makes a change as if its body lacked this field, such as `vlan.accessVlan`.
    DropField(&'static str),
    /// Makes a change, which reads show only after this long.
    Lag(Duration),
    /// Makes a change, which this many reads do not show.
    LagReads(usize),
    /// Answers a read with its values spelt in these ways.
    Respell(&'static [Spelling]),
}

impl Fault {
    /// A request of the wrong kind does not use up a rule.
    fn suits(&self, is_change: impl Fn() -> bool) -> bool {
        match self {
            Fault::Forget | Fault::DropField(_) | Fault::Lag(_) | Fault::LagReads(_) => is_change(),
            Fault::Respell(_) => !is_change(),
            _ => true,
        }
    }

    /// A reply that is labelled as JSON, whatever its body is.
    pub fn reply(status: u16, body: impl Into<Vec<u8>>) -> Fault {
        Fault::Reply { status, headers: Vec::new(), body: body.into() }
    }

    /// Applies this to every request whose path starts with `prefix`, either in full (`/wsg/api`) or after the
    /// version (`/rkszones`, `/serviceTicket`). `/apiInfo` and `/openapi` name the unversioned URLs.
    pub fn on(self, prefix: &str) -> Rule {
        Rule { fault: self, prefix: prefix.to_owned(), method: None, skip: 0, times: usize::MAX }
    }
}

/// A fault, and the requests that it applies to.
#[derive(Clone, Debug)]
pub struct Rule {
    fault: Fault,
    prefix: String,
    method: Option<String>,
    skip: usize,
    times: usize,
}

impl Rule {
    pub fn method(self, method: &str) -> Rule {
        Rule { method: Some(method.to_ascii_uppercase()), ..self }
    }

    pub fn times(self, times: usize) -> Rule {
        Rule { times, ..self }
    }

    /// Lets this many matching requests through first.
    pub fn after(self, skip: usize) -> Rule {
        Rule { skip, ..self }
    }
}

#[derive(Default)]
pub struct Faults(Vec<Rule>);

impl Faults {
    pub fn add(&mut self, rule: Rule) {
        self.0.push(rule);
    }

    pub fn take(&mut self, method: &str, paths: [&str; 2], is_change: impl Fn() -> bool) -> Option<Fault> {
        for rule in &mut self.0 {
            let matches = rule.method.as_deref().is_none_or(|only| only == method)
                && paths.iter().any(|path| path.starts_with(&rule.prefix))
                && rule.fault.suits(&is_change);
            if matches && rule.skip > 0 {
                rule.skip -= 1;
            } else if matches && rule.times > 0 {
                rule.times -= 1;
                return Some(rule.fault.clone());
            }
        }
        None
    }
}

pub async fn deliver(answer: Answer, fault: Option<Fault>) -> HttpResponse {
    let mut response = head(&answer);
    let content = answer.content;
    let length = answer.length;
    let first = chunks(&content, 0..length / 2);
    let second = chunks(&content, length / 2..length);
    // actix closes the connection on a body's error, without flushing what it has not yet sent.
    let hang_up = stream::iter([Err::<Bytes, _>(io::Error::other("a simulated fault"))]);
    match fault {
        Some(Fault::DropBefore | Fault::DropAfter) => return HttpResponse::Ok().streaming(hang_up),
        Some(Fault::Truncate) => {
            let body = first.chain(delayed(Duration::from_millis(20), hang_up));
            return response.body(SizedStream::new(length as u64, body));
        }
        Some(Fault::StallBody(pause)) if length > 0 => {
            return response.body(SizedStream::new(length as u64, first.chain(delayed(pause, second))));
        }
        Some(Fault::Stall(pause) | Fault::StallBody(pause)) => sleep(pause).await,
        _ => {}
    }
    if length == content.bytes.len() {
        response.body(content.bytes)
    } else {
        response.body(SizedStream::new(length as u64, first.chain(second)))
    }
}

fn head(answer: &Answer) -> HttpResponseBuilder {
    let mut response = HttpResponse::build(StatusCode::from_u16(answer.status).unwrap_or(StatusCode::BAD_GATEWAY));
    response.insert_header(("server", "nginx"));
    if answer.length > 0 {
        response.content_type(answer.content.media_type);
    }
    for (name, value) in &answer.headers {
        response.insert_header((name.as_str(), value.as_str()));
    }
    response
}

/// A range of the endless repetition of `content`.
fn chunks(content: &Content, mut range: Range<usize>) -> impl Stream<Item = io::Result<Bytes>> + use<> {
    let pattern = content.bytes.clone();
    stream::iter(std::iter::from_fn(move || {
        if range.is_empty() {
            return None;
        }
        let offset = range.start % pattern.len();
        let chunk = pattern.slice(offset..pattern.len().min(offset + range.len()));
        range.start += chunk.len();
        Some(Ok(chunk))
    }))
}

fn delayed<S: Stream>(pause: Duration, rest: S) -> impl Stream<Item = S::Item> {
    stream::once(async move {
        sleep(pause).await;
        rest
    })
    .flatten()
}
