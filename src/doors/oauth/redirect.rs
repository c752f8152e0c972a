//! Which redirect URIs a client may have, and when a request's matches one.

use url::Url;

use crate::doors::kit::cors::is_loopback;

/// Schemes that a browser handles itself, or with which it hands over any other URL.
const REFUSED_SCHEMES: &str =
    "about blob chrome chrome-extension data file filesystem ftp intent jar javascript vbscript view-source ws wss";

/// HTTPS, HTTP on loopback, or an app's own scheme. MCP allows only the first two, but Cursor needs the third.
pub(super) fn parse(uri: &str) -> Option<Url> {
    // The parser drops spaces and control characters, and what is compared must be what is used.
    let url = Url::parse(uri).ok().filter(|_| uri.bytes().all(|byte| byte.is_ascii_graphic()))?;
    let safe = match url.scheme() {
        "http" => is_loopback(&url),
        scheme => !REFUSED_SCHEMES.split(' ').any(|refused| refused == scheme),
    };
    (safe && url.fragment().is_none() && url.username().is_empty() && url.password().is_none()).then_some(url)
}

/// Exactly, except that a program on the user's machine listens on whichever port is free.
pub(super) fn matches(registered: &str, requested: &str) -> bool {
    let portless = |uri| {
        let mut url = parse(uri).filter(|url| url.scheme() == "http")?;
        url.set_port(None).ok().map(|()| url)
    };
    registered == requested || portless(requested).is_some_and(|url| Some(url) == portless(registered))
}

/// Whether any program on the user's device could be the one that listens there.
pub(super) fn is_local(url: &Url) -> bool {
    url.scheme() != "https" || is_loopback(url)
}

/// Where it leads, for people. An app's own scheme can carry any host name, so that is not shown.
pub(super) fn destination(url: &Url) -> String {
    match (url.scheme(), url.host_str()) {
        ("http" | "https", Some(host)) => host.to_owned(),
        (scheme, _) => format!("{scheme}://"),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn refuses_what_a_browser_would_run_or_send_in_the_clear() {
        let refused = "javascript:alert(1) JavaScript:alert(1) data:text/html,x file:///etc/passwd /callback \
            http://example.com/cb http://localhost.example.com/cb http://127.0.0.1.example.com/cb \
            http://localhost@example.com/cb https://claude.ai@example.com/cb https://example.com/cb#x";
        for uri in refused.split_whitespace().chain(["java\tscript:alert(1)", " https://example.com/", ""]) {
            assert!(parse(uri).is_none(), "{uri}");
        }
        for uri in ["https://example.com/cb?a=1", "http://[::1]:9/cb", "cursor://a.b/cb", "com.example.app:/cb"] {
            assert!(parse(uri).is_some(), "{uri}");
        }
    }

    #[test]
    fn an_app_scheme_cannot_borrow_a_known_host_name() {
        assert_eq!(destination(&parse("evil://claude.ai/cb").unwrap()), "evil://");
        assert_eq!(destination(&parse("https://xn--clude-5ve.ai/cb").unwrap()), "xn--clude-5ve.ai");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(3), ..Default::default() })]

        #[test]
        fn only_a_loopback_port_may_differ(
            start in "https?://(localhost|127.0.0.1|example.com)",
            middle in "(:[0-9]{1,4})?(|@|\\.|\\\\|#|\\?|:@)(|evil.test|localhost)",
            end in "/(cb|cb/|x/../cb|CB)(|\\?a|#a)",
        ) {
            let requested = format!("{start}{middle}{end}");
            if matches("http://localhost/cb", &requested) {
                let url = Url::parse(&requested).unwrap();
                prop_assert_eq!((url.scheme(), url.host_str(), url.path()), ("http", Some("localhost"), "/cb"));
                prop_assert_eq!((url.query(), url.fragment()), (None, None));
            }
            prop_assert_eq!(matches("https://example.com/cb", &requested), requested == "https://example.com/cb");
        }
    }
}
