//! Client ID Metadata Documents, fetched by the real binary from an HTTPS server on loopback.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use sz_mcp::crypto::TLS_PROVIDER;
use tempfile::TempDir;

use super::flow::*;
use crate::support::assert_mentions;
use crate::support::browser::Browser;
use crate::support::process::{Server, command};

const ALLOW: (&str, &str) = ("SZMCP_OAUTH__DOCUMENTS_ALLOW", r#"["127.0.0.1/32"]"#);

/// A client's web server, and a demo gateway with a browser signed in to it.
pub struct Publisher {
    origin: String,
    replies: Arc<Mutex<HashMap<String, String>>>,
    connections: Arc<Mutex<usize>>,
    pub gateway: Server,
    pub browser: Browser,
    _folder: TempDir,
}

impl Publisher {
    pub fn start() -> Publisher {
        Publisher::with_env(&[ALLOW])
    }

    fn with_env(env: Changes) -> Publisher {
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let key = rustls::pki_types::PrivateKeyDer::try_from(identity.signing_key.serialize_der()).unwrap();
        let tls =
            rustls::ServerConfig::builder_with_provider(TLS_PROVIDER.clone()).with_safe_default_protocol_versions();
        let tls = tls.unwrap().with_no_client_auth().with_single_cert(vec![identity.cert.der().clone()], key);
        let (tls, listener) = (Arc::new(tls.unwrap()), TcpListener::bind("127.0.0.1:0").unwrap());
        let origin = format!("https://{}", listener.local_addr().unwrap());
        let (replies, connections) = (Arc::<Mutex<HashMap<String, String>>>::default(), Arc::<Mutex<usize>>::default());
        let (served, counted) = (replies.clone(), connections.clone());
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                *counted.lock() += 1;
                let mut stream = rustls::StreamOwned::new(rustls::ServerConnection::new(tls.clone()).unwrap(), socket);
                let lines = BufReader::new(&mut stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let reply = head.first().and_then(|line| served.lock().get(line.split(' ').nth(1)?).cloned());
                let _ = stream.write_all(reply.unwrap_or_default().as_bytes());
            }
        });

        let folder = tempfile::tempdir().unwrap();
        let authority = folder.path().join("authority.pem");
        std::fs::write(&authority, identity.cert.pem()).unwrap();
        let mut demo = command(&["demo", "--aps", "10", "--clients", "10", "--data-dir"]);
        demo.arg(folder.path().join("data")).env("SSL_CERT_FILE", authority).envs(env.iter().copied());
        let gateway = Server::start(&mut demo);
        let browser = Browser::new(gateway.fact("url"));
        browser.post("/sign-in", &[("email", gateway.fact("email")), ("password", gateway.fact("password"))]);
        Publisher { origin, replies, connections, gateway, browser, _folder: folder }
    }

    /// Serves `metadata` with its own URL as its `client_id`, unless it has one.
    pub fn publish(&self, path: &str, mut metadata: Value) -> OAuthClient {
        metadata.as_object_mut().unwrap().entry("client_id").or_insert(format!("{}{path}", self.origin).into());
        self.reply(path, "200 OK\r\ncache-control: no-store", &metadata.to_string())
    }

    fn reply(&self, path: &str, head: &str, body: &str) -> OAuthClient {
        let reply = format!("HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        self.replies.lock().insert(path.into(), reply);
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

#[test]
fn a_document_stands_for_a_registration_and_is_cached_as_its_headers_say() {
    let publisher = Publisher::start();
    let (browser, fetches) = (&publisher.browser, || *publisher.connections.lock());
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
    assert_eq!(*publisher.connections.lock(), 0);
}
