//! What a reply means beyond its status: whether the API gave it, what became of a change, and why a call failed.

use awc::http::header::{CONTENT_DISPOSITION, CONTENT_ENCODING, CONTENT_TYPE};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::catalog::Class;
use crate::engine::frame::MALFORMED_REPLY;
use crate::model::Outcome;
use crate::smartzone::{CallError, ErrorKind, Progress, Reply};

/// How much of a reply's start shows what it is.
const SAMPLE_BYTES: usize = 256;

/// Longer bodies are data, not an account of a failure.
const MAX_ERROR_BYTES: usize = 16 << 10;

/// Why a reply is no success, whatever its status says.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flaw {
    WebPage,
    /// Compressed or in UTF-16, so that it can be neither read nor masked.
    NotText,
    Malformed,
    /// Where the operation's schema promises JSON.
    PlainText,
    /// Switch Manager's `{"success": false}`, or the wireless API's error body.
    Refusal,
}

impl Flaw {
    /// What shows at the start of a body, or of any piece of it.
    pub(super) fn at_start(head: &Reply, class: Class, text: &[u8]) -> Option<Flaw> {
        let sample = &text[..text.len().min(SAMPLE_BYTES)];
        let is_compressed = head.header(CONTENT_ENCODING).is_some_and(|how| !how.eq_ignore_ascii_case("identity"));
        if opening(sample).is_empty() || is_attachment(head) {
            None
        } else if (opening(sample).starts_with(b"<") && (!class.download || opens_as_html(sample)))
            || (says_html(head) && !opens_as_json(sample))
        {
            Some(Flaw::WebPage)
        } else if !class.download && !is_binary_type(head) && (is_compressed || !is_text(sample)) {
            Some(Flaw::NotText)
        } else {
            None
        }
    }

    /// Of a reply that the gateway holds whole. It is parsed only if no worker will do that.
    pub(super) fn of_whole(reply: &Reply, class: Class, must_parse: bool) -> Option<Flaw> {
        let body = opening(&reply.body);
        Flaw::at_start(reply, class, &reply.body).or_else(|| {
            if !reply.is_success() || class.download || !opens_as_json(body) {
                None
            } else if must_parse && serde_json::from_slice::<IgnoredAny>(body).is_err() {
                Some(Flaw::Malformed)
            } else {
                denies_success(body).then_some(Flaw::Refusal)
            }
        })
    }

    /// For one that is not the API's own answer.
    pub(super) fn message(self) -> Option<&'static str> {
        Some(match self {
            Flaw::WebPage => {
                "the answer is a web page, not the API's JSON. The controller may be restarting, or behind a proxy's \
                 sign-in. Try again, or test the connection."
            }
            Flaw::NotText => {
                "the answer is compressed or not UTF-8, so it cannot be read or masked. Check for a proxy in front of \
                 the controller."
            }
            Flaw::PlainText => {
                "the answer is plain text, where the API gives JSON. The controller may be restarting: try again."
            }
            Flaw::Malformed => MALFORMED_REPLY,
            Flaw::Refusal => return None,
        })
    }
}

/// Whether a reply may be passed on in pieces. One that may not is judged whole.
pub(super) fn may_stream(head: &Reply, class: Class, text: &[u8]) -> bool {
    (!says_html(head) || is_attachment(head)) && Flaw::at_start(head, class, text).is_none()
}

pub(super) fn opening(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).trim_ascii_start()
}

/// A log's `[12:00] up` does not.
pub(super) fn opens_as_json(text: &[u8]) -> bool {
    match opening(text) {
        [b'{', rest @ ..] => matches!(rest.trim_ascii_start(), [] | [b'"' | b'}', ..]),
        [b'[', rest @ ..] => matches!(rest.trim_ascii_start(), [] | [b'"' | b'{' | b'[' | b']', ..]),
        _ => false,
    }
}

fn opens_as_html(text: &[u8]) -> bool {
    let opens_with =
        |tag: &str| opening(text).get(..tag.len()).is_some_and(|it| it.eq_ignore_ascii_case(tag.as_bytes()));
    opens_with("<!doctype html") || opens_with("<html")
}

/// Text that only an operation such as a ping or a download gives.
pub(super) fn is_plain_text(reply: &Reply) -> bool {
    let body = opening(&reply.body);
    reply.is_success()
        && !body.is_empty()
        && !opens_as_json(body)
        && !is_file(reply)
        && serde_json::from_slice::<IgnoredAny>(body).is_err()
}

/// UTF-16 has zero bytes, and compressed data soon has a control character.
fn is_text(sample: &[u8]) -> bool {
    let is_control = |byte: &u8| matches!(byte, 0..=8 | 14..=26 | 28..=31);
    !sample.contains(&0) && (opens_as_json(sample) || !sample.iter().any(is_control))
}

fn says_html(head: &Reply) -> bool {
    head.header(CONTENT_TYPE).and_then(|kind| kind.get(..9)).is_some_and(|kind| kind.eq_ignore_ascii_case("text/html"))
}

fn is_attachment(head: &Reply) -> bool {
    head.header(CONTENT_DISPOSITION).is_some_and(|how| how.to_lowercase().contains("attachment"))
}

fn is_binary_type(head: &Reply) -> bool {
    let readable = |kind: &str| ["json", "text/plain", "text/html"].iter().any(|known| kind.contains(known));
    head.header(CONTENT_TYPE).is_some_and(|kind| !readable(&kind.to_lowercase()))
}

pub(super) fn is_file(head: &Reply) -> bool {
    is_attachment(head) || is_binary_type(head)
}

fn denies_success(body: &[u8]) -> bool {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Envelope {
        success: Option<bool>,
        error_code: Option<u32>,
        error_type: Option<IgnoredAny>,
    }
    // Either word comes early, or late after a short message. Most replies have neither, and are not parsed.
    let start = &body[..body.len().min(MAX_ERROR_BYTES)];
    let denies = |it: Envelope| it.success == Some(false) || (it.error_code.is_some() && it.error_type.is_some());
    body.starts_with(b"{")
        && [&br#""success""#[..], br#""errorType""#].iter().any(|word| memchr::memmem::find(start, word).is_some())
        && serde_json::from_slice(body).is_ok_and(denies)
}

pub(super) fn outcome_of_reply(status: u16, flaw: Option<Flaw>) -> Outcome {
    match flaw {
        Some(Flaw::Refusal) => Outcome::Rejected,
        // Whoever gives a 4xx has not passed the request on.
        Some(_) if !(400..500).contains(&status) => Outcome::Unknown,
        _ => Outcome::of_status(status),
    }
}

/// With the status, if one came before the error.
pub(super) fn outcome_of_error(error: &CallError) -> (Outcome, Option<u16>) {
    match error.progress {
        Progress::NotSent => (Outcome::NotSent, None),
        Progress::MaybeSent => (Outcome::Unknown, None),
        Progress::Answered(status) => {
            let was_cut_off = error.kind == ErrorKind::NetworkError;
            (outcome_of_reply(status, was_cut_off.then_some(Flaw::Malformed)), Some(status))
        }
    }
}

/// The controller's own words from the masked `body`, then the next step.
pub(super) fn reason(status: u16, body: &[u8], hint: Option<&str>) -> String {
    let body = Some(opening(body)).filter(|body| body.len() <= MAX_ERROR_BYTES && !body.starts_with(b"<"));
    let body = body.unwrap_or_default();
    let json: Value = serde_json::from_slice(body).unwrap_or_else(|_| String::from_utf8_lossy(body).into());
    let places = [&json["message"], &json["error"]["message"], &json["error"]["msgKey"], &json["error"], &json];
    let said = places.into_iter().filter_map(Value::as_str).map(str::trim).find(|text| !text.is_empty());
    let said = said.map_or_else(
        || format!("The controller answered {status}."),
        |text| format!("The controller answered {status}: \"{text:.300}\"."),
    );
    format!("{said} {}", hint.unwrap_or(next_step(status)))
}

fn next_step(status: u16) -> &'static str {
    match status {
        403 => "Check each id in the path, and the rights of the controller's account.",
        404 | 405 => "Check each id in the path, and the operation with search_endpoints.",
        429 => "Wait, then send fewer calls at once.",
        502..=504 => "The controller may be busy or restarting: try again later.",
        _ => "Check the request against get_endpoint_details.",
    }
}
