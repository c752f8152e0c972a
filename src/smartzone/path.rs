//! The one spelling of a path, which is both classified and sent.
//!
//! A controller has nginx, Tomcat and Spring in a row, and each decodes and trims in its own way. So whatever
//! any of them could read differently is refused, and the rest is sent with a single, strict encoding.

use std::fmt;

use awc::http::Method;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::CallError;
use super::logon::version_number;
use crate::model::Surface;

const MAX_BYTES: usize = 2_000;

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b':');

/// Decoded, relative to its surface, with one slash before each segment and none at the end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ApiPath(String);

impl ApiPath {
    pub fn parse(surface: Surface, text: &str) -> Result<ApiPath, CallError> {
        if text.len() > MAX_BYTES {
            return Err(CallError::invalid("path must be under 2,000 bytes: put lists in the body"));
        }
        let text = text.trim();
        if text.contains("://") {
            return Err(CallError::invalid(
                "path must not be a URL, since calls go to your own controller only. Give the part after the API \
                 version, such as /rkszones",
            ));
        }
        let mut path = String::with_capacity(text.len() + 1);
        for segment in text.split('/').filter(|segment| !segment.is_empty()) {
            let decoded = percent_decode_str(segment).decode_utf8();
            let decoded = decoded.map_err(|_| CallError::invalid("path has percent-escapes that are not UTF-8"))?;
            check_segment(&decoded)?;
            path.push('/');
            path.push_str(&decoded);
        }
        let relative = without_base(surface, &path)?;
        if relative.is_empty() {
            return Err(CallError::invalid("path is empty: give one such as /rkszones, or use search_endpoints"));
        }
        if stems(relative).any(|name| name.eq_ignore_ascii_case("serviceTicket")) {
            return Err(logon_refusal());
        }
        Ok(ApiPath(relative.to_owned()))
    }

    /// `/session` is the older logon, by cookie. A GET of it only tells who is logged on.
    pub(super) fn check_method(&self, method: &Method) -> Result<(), CallError> {
        let is_session = stems(&self.0).next().is_some_and(|name| name.eq_ignore_ascii_case("session"));
        if is_session && method != Method::GET { Err(logon_refusal()) } else { Ok(()) }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// As it is sent.
    pub fn encoded(&self) -> impl fmt::Display {
        utf8_percent_encode(&self.0, ESCAPED)
    }
}

impl fmt::Display for ApiPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

fn check_segment(segment: &str) -> Result<(), CallError> {
    let problem = if segment.bytes().all(|byte| byte == b'.') {
        "path must not have . or .. segments"
    } else if segment.contains(['/', '\\']) {
        "path must not have backslashes or encoded slashes"
    } else if segment.contains([';', '?', '#']) {
        "path must not have ;, # or an encoded ?: put parameters in query"
    } else if segment.contains(char::is_control) || segment != segment.trim() {
        "path must not have control characters, or spaces around a segment: trim the value that you put in it"
    } else if percent_decode_str(segment).ne(segment.bytes()) {
        "path is percent-encoded twice: encode it once, or not at all"
    } else if segment.starts_with('{') && segment.ends_with('}') {
        return Err(CallError::invalid(format!("path still has the placeholder {segment}: put a real value there")));
    } else {
        return Ok(());
    };
    Err(CallError::invalid(problem))
}

/// Drops the base path that the vendor's guides show, such as `/wsg/api/public/v13_1` or `/v13_1`.
fn without_base(surface: Surface, mut path: &str) -> Result<&str, CallError> {
    loop {
        let rooted = Surface::ALL.into_iter().find_map(|owner| Some((owner, strip_segments(path, owner.api_root())?)));
        let first = path.split('/').nth(1).unwrap_or_default();
        path = match rooted {
            Some((owner, rest)) if owner == surface => rest,
            Some((owner, _)) => {
                return Err(CallError::invalid(format!(
                    "that path belongs to the other API: add surface: \"{owner}\""
                )));
            }
            None if version_number(first).is_some() => &path[1 + first.len()..],
            None => return Ok(path),
        };
    }
}

fn strip_segments<'a>(path: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = path.split_at_checked(prefix.len())?;
    (start.eq_ignore_ascii_case(prefix) && (rest.is_empty() || rest.starts_with('/'))).then_some(rest)
}

/// Spring may also match a path with a suffix such as `.json`, and with spaces before that.
fn stems(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').skip(1).map(|segment| segment.split('.').next().unwrap_or(segment).trim_end())
}

fn logon_refusal() -> CallError {
    CallError::not_permitted("the gateway logs on and off by itself: leave this call out")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::smartzone::ErrorKind;

    fn parse(text: &str) -> Result<String, ErrorKind> {
        ApiPath::parse(Surface::Wsg, text).map(|path| path.0).map_err(|error| error.kind)
    }

    #[test]
    fn harmless_spellings_become_one() {
        for text in ["/aps/x", "aps/x/", " //aps//x \n", "/%61ps/x", "/v13_1/aps/x", "/WSG/api/public/v9_1/aps/x"] {
            assert_eq!(parse(text).as_deref(), Ok("/aps/x"), "{text}");
        }
        let named = ApiPath::parse(Surface::Wsg, "/clients/byWlanName/Café 100%").unwrap();
        assert_eq!(named.encoded().to_string(), "/clients/byWlanName/Caf%C3%A9%20100%25");
    }

    #[test]
    fn ways_out_of_the_surface_are_refused() {
        let spellings = "/../x /a/./b /%2e%2E/x /%252e%252e/x /..;/x /a%2fb /a%5Cb /a\\b /a;b /a%3Bb /a%3Fb /a#b /a%00 \
            /a%0d%0aHost:x /..%20/x /%c0%ae%c0%ae/x https://other.example/aps /switchm/api/v13_1/switch / /aps/{apMac}";
        for text in spellings.split_whitespace() {
            assert_eq!(parse(text), Err(ErrorKind::InvalidRequest), "{text}");
        }
    }

    #[test]
    fn logon_and_logoff_are_out_of_reach() {
        for text in ["/serviceTicket", "SERVICETICKET/", "/v9_1/service%54icket", "/serviceTicket.json"] {
            assert_eq!(parse(text), Err(ErrorKind::NotPermitted), "{text}");
        }
        for text in ["/v9_1/s/service%54icket\u{a0}.json", "/serviceTicket .json"] {
            assert_eq!(parse(text), Err(ErrorKind::NotPermitted), "{text}");
        }
        assert!(ApiPath::parse(Surface::Wsg, "/session%20.x").unwrap().check_method(&Method::POST).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2_000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn what_is_sent_is_what_was_classified(
            text in r"(/|/|//|\.|%2e|%2f|%25|%41|%|;|\\| |é|aps|v9_1|serviceTicket|wsg/api/public|[ -~]){0,9}",
        ) {
            if let Ok(path) = ApiPath::parse(Surface::Wsg, &text) {
                let sent = format!("/wsg/api/public/v13_1{}", path.encoded());
                let url = url::Url::parse(&format!("https://sz.example{sent}")).unwrap();
                prop_assert_eq!(url.path(), &sent);
                prop_assert!(!sent.to_lowercase().split('/').any(|segment| segment == "serviceticket"));
                // Neither a second decoding nor a second pass changes it.
                prop_assert_eq!(&percent_decode_str(path.as_str()).decode_utf8_lossy(), path.as_str());
                prop_assert_eq!(ApiPath::parse(Surface::Wsg, &path.encoded().to_string()).unwrap(), path);
            }
        }
    }
}
