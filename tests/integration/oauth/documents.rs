//! Client ID Metadata Documents, fetched by the real binary from an HTTPS server on loopback.

use std::collections::HashMap;
use std::process::Command;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::flow::*;
use crate::support::browser::Browser;
use crate::support::process::{Server, command};
use crate::support::proxy::Proxy;
use crate::support::stand_in::{StandIn, reply, tls};
use crate::support::{assert_mentions, eventually};

const ALLOW: (&str, &str) = ("SZMCP_OAUTH__DOCUMENTS_ALLOW", r#"["127.0.0.1/32"]"#);

/// A client's web server, and a demo gateway with a browser signed in to it.
pub struct Publisher {
    origin: String,
    replies: Arc<Mutex<HashMap<String, String>>>,
    server: StandIn,
    demo: Command,
    pub gateway: Server,
    pub browser: Browser,
    _folder: TempDir,
}

impl Publisher {
    pub fn start() -> Publisher {
        Publisher::with_env(&[ALLOW])
    }

    /// The documents at `/famous` are the well-known ones.
    fn with_env(env: Changes) -> Publisher {
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1", "localhost"].map(String::from)).unwrap();
        let replies = Arc::<Mutex<HashMap<String, String>>>::default();
        let served = replies.clone();
        let tls = tls(identity.cert.der(), &identity.signing_key, &rustls::version::TLS13);
        let server = StandIn::start(tls, move |asked, send| send(&served.lock()[&asked.target]));
        let origin = format!("https://{}", server.address);

        let folder = tempfile::tempdir().unwrap();
        let authority = folder.path().join("authority.pem");
        std::fs::write(&authority, identity.cert.pem()).unwrap();
        let famous = format!("{origin}/famous, https://localhost:{}/famous", server.address.port());
        let demo = || {
            let mut demo = command(&["demo", "--aps", "10", "--clients", "10", "--data-dir"]);
            demo.arg(folder.path().join("data")).env("SSL_CERT_FILE", &authority);
            demo.env("SZMCP_OAUTH__WELL_KNOWN_CLIENTS", &famous).envs(env.iter().copied());
            demo
        };
        let gateway = Server::start(&mut demo());
        Publisher { origin, replies, server, demo: demo(), browser: sign_in(&gateway), gateway, _folder: folder }
    }

    /// The gateway, which gets another port.
    fn restart(mut self) -> Publisher {
        drop(self.gateway);
        self.gateway = Server::start(&mut self.demo);
        self.browser = sign_in(&self.gateway);
        self
    }

    fn offers_cimd(&self) -> bool {
        let metadata = self.browser.get("/.well-known/oauth-authorization-server").json();
        metadata["client_id_metadata_document_supported"].as_bool().unwrap()
    }

    /// Serves `metadata` with its own URL as its `client_id`, unless it has one.
    pub fn publish(&self, path: &str, mut metadata: Value) -> OAuthClient {
        metadata.as_object_mut().unwrap().entry("client_id").or_insert(format!("{}{path}", self.origin).into());
        self.reply(path, "200 OK\r\ncache-control: no-store", &metadata.to_string())
    }

    fn reply(&self, path: &str, head: &str, body: &str) -> OAuthClient {
        self.replies.lock().insert(path.into(), reply(head, body));
        OAuthClient {
            url: self.gateway.fact("url").into(),
            id: format!("{}{path}", self.origin),
            callback: CALLBACK.into(),
        }
    }

    #[track_caller]
    fn assert_refuses(&self, client: &OAuthClient, reason: &str) {
        let page = self.browser.get(&client.request(&[]));
        assert_mentions(page.between("role=\"alert\">", "</p>"), reason);
        assert_eq!((page.status, client.approve(&self.browser, &[]).status), (400, 400));
    }
}

fn sign_in(gateway: &Server) -> Browser {
    let browser = Browser::new(gateway.fact("url"));
    browser.post("/sign-in", &[("email", gateway.fact("email")), ("password", gateway.fact("password"))]);
    browser
}

#[test]
fn a_document_stands_for_a_registration_and_is_cached_as_its_headers_say() {
    let publisher = Publisher::start();
    let browser = &publisher.browser;
    let fetches = || publisher.server.connections();
    let client = publisher.reply("/client.json?v=1", "503 Unavailable\r\ncache-control: max-age=600", "");
    assert_eq!(Browser::new(&client.url).get(&client.request(&[])).status, 303);
    assert_eq!(fetches(), 0, "a stranger causes no fetch");
    publisher.assert_refuses(&client, "HTTP 503");

    let document = public_with("client_id", json!(client.id)).to_string();
    publisher.reply("/client.json?v=1", "200 OK\r\ncache-control: max-age=600", &document);
    assert_mentions(browser.get(&client.request(&[])).between("Published by", "</dd>"), "127.0.0.1");
    let issued = tokens(client.refresh(&client.connect(browser).refresh));
    assert!(works(&client.url, &issued.access));
    assert_eq!(fetches(), 3);

    let uncached = publisher.publish("/uncached", public());
    assert_error(uncached.refresh(&issued.refresh), 400, "invalid_grant");
    uncached.connect(browser);
    publisher.publish("/uncached", public_with("redirect_uris", json!(["https://client.example/moved"])));
    publisher.assert_refuses(&uncached, "redirect_uri is not one");

    let log = publisher.gateway.log();
    assert!(log.contains("/oauth/token") && !["szmk_", "szmr_", VERIFIER, "xyz"].iter().any(|text| log.contains(text)));
}

#[test]
fn a_bad_document_is_refused_with_its_cause() {
    let publisher = Publisher::start();
    for (name, value, reason) in [
        ("client_id", json!("https://claude.ai/oauth/client"), "other than its own URL"),
        ("token_endpoint_auth_method", json!("client_secret_post"), "must offer"),
        ("redirect_uris", json!([]), "redirect_uris needs"),
        ("logo_uri", json!("x".repeat(5 << 10)), "larger than"),
    ] {
        publisher.assert_refuses(&publisher.publish("/client", public_with(name, value)), reason);
    }
    publisher.assert_refuses(&publisher.reply("/page", "200 OK", "<html>"), "JSON object");
    publisher.publish("/good", public());
    publisher.assert_refuses(&publisher.reply("/moved", "302 Found\r\nlocation: /good", ""), "HTTP 302");
    for path in ["", "/", "/a/../good", "/good#x"] {
        publisher.assert_refuses(&publisher.publish(path, public()), "plain https URL");
    }
}

#[test]
fn a_document_needs_a_trusted_certificate() {
    let publisher = Publisher::with_env(&[ALLOW, ("SSL_CERT_FILE", "/dev/null")]);
    publisher.assert_refuses(&publisher.publish("/client", public()), "certificate");
}

#[test]
fn the_ranges_of_controllers_are_closed_to_documents() {
    let publisher = Publisher::with_env(&[("SZMCP_CONTROLLERS__ALLOW", ALLOW.1)]);
    publisher.assert_refuses(&publisher.publish("/client", public()), "oauth.documents_allow");
    assert_eq!(publisher.server.connections(), 0);
}

#[test]
fn the_last_good_copy_serves_across_a_restart_until_the_publisher_withdraws_the_document() {
    let publisher = Publisher::start();
    for path in ["/famous", "/client"] {
        publisher
            .assert_refuses(&publisher.publish(path, public_with("redirect_uris", json!(["app://a"]))), "redirect_uri");
        publisher.publish(path, public()).connect(&publisher.browser);
    }
    let publisher = publisher.restart();
    let long_page = "<p>Just a moment".repeat(1000);
    for path in ["/client", "/famous"] {
        for (head, body) in [
            ("403 Forbidden", &*long_page),
            ("503 Unavailable", ""),
            ("200 OK", "<html>"),
            ("200 OK", r#"{"error":"blocked by policy"}"#),
            ("x", ""),
        ] {
            let client = publisher.reply(path, head, body);
            assert!(works(&client.url, &client.connect(&publisher.browser).access), "{path} {head}");
        }
        assert!(publisher.offers_cimd());
        publisher.assert_refuses(&publisher.reply(path, "404 Not Found", ""), "is not there");
        publisher.assert_refuses(&publisher.reply(path, "503 Unavailable", ""), "HTTP 503");
    }
}

#[test]
fn clients_are_told_to_register_while_a_well_known_document_cannot_be_had() {
    let publisher = Publisher::with_env(&[ALLOW, ("SZMCP_LIMITS__CLIENT_DOCUMENT_RETRY", "50ms")]);
    let long_page = "<p>Blocked".repeat(1000);
    publisher.assert_refuses(&publisher.reply("/obscure", "403 Forbidden", &long_page), "with HTTP 403");
    assert!(publisher.offers_cimd(), "a user cannot turn it off for the others");
    let famous = publisher.reply("/famous", "403 Forbidden", &long_page);
    publisher.assert_refuses(&famous, "with HTTP 403");
    assert_eq!(publisher.browser.get(&famous.request(&[])).text.matches("Remove this gateway").count(), 1);
    assert!(!publisher.offers_cimd());

    let publisher = publisher.restart();
    assert!(!publisher.offers_cimd());
    publisher.publish("/famous", public());
    eventually("it is offered again", || publisher.offers_cimd());
}

#[test]
fn with_cimd_off_no_document_is_offered_or_fetched() {
    let publisher = Publisher::with_env(&[ALLOW, ("SZMCP_OAUTH__CIMD", "false")]);
    assert!(!publisher.offers_cimd());
    publisher.assert_refuses(&publisher.publish("/famous", public()), "oauth.cimd");
    assert_eq!(publisher.server.connections(), 0);
}

#[test]
fn the_outbound_proxy_gets_a_well_known_name_or_an_address_that_was_checked() {
    let proxy = Proxy::start();
    let mut publisher = Publisher::with_env(&[ALLOW, ("SZMCP_OUTBOUND_PROXY", &proxy.url)]);
    let port = publisher.server.address.port();
    publisher.origin = format!("https://localhost:{port}");
    for (path, host) in [("/famous", "localhost"), ("/client", "127.0.0.1")] {
        publisher.publish(path, public()).connect(&publisher.browser);
        assert_eq!(proxy.asked.lock().last(), Some(&format!("{host}:{port}")));
    }
    assert_eq!(proxy.asked.lock().drain(..).count(), publisher.server.connections());

    let publisher = Publisher::with_env(&[("SZMCP_OUTBOUND_PROXY", &proxy.url.replace("p%40ss", "mistyped"))]);
    publisher.assert_refuses(&publisher.publish("/client", public()), "oauth.documents_allow");
    assert!(proxy.asked.lock().is_empty());
    publisher.assert_refuses(&publisher.publish("/famous", public()), "could not reach");
    assert_mentions(publisher.gateway.log(), "outbound_proxy opened no tunnel: it answered HTTP 407");
    assert!(!publisher.gateway.log().contains("mistyped"));
}
