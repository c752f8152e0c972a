//! Servers whose TLS or HTTP is not the simulator's.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::version::{TLS12, TLS13};
use serde_json::{Value, json};
use sz_mcp::crypto::Digest;

use crate::support::app::{EVERYTHING, READ, TestApp, User, WRITE};
use crate::support::assert_mentions;
use crate::support::stand_in::{StandIn, reply, tls};

/// Saves the controller, and gives what the test found of its TLS.
fn save(app: &TestApp, user: &User, host: &str, certificate: &[u8]) -> Value {
    let settings = json!({ "host": host, "username": "admin", "password": "pw", "pins": [Digest::of(certificate)] });
    app.browser(user.id).fetch("PUT", "/api/v1/controller", settings).json()["test"]["steps"][1].take()
}

#[test]
fn after_interim_replies_each_call_of_each_token_gets_its_own_answer() {
    let identity = rcgen::generate_simple_self_signed([]).unwrap();
    let controller = StandIn::start(tls(identity.cert.der(), &identity.signing_key, &TLS13), |asked, send| {
        let path = asked.target.split('?').next().unwrap();
        send("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nlink: </a>\r\n\r\n");
        std::thread::sleep(Duration::from_millis(20));
        send(&reply("200 OK", json!({ "apiSupportVersions": ["v13_1"], "serviceTicket": "ST-1", "path": path })));
    });
    let app = TestApp::start();
    let user = app.user_without_controller(EVERYTHING);
    save(&app, &user, &controller.address.to_string(), identity.cert.der());
    let reader = app.token(user.id, READ);
    let connections = controller.connections();
    for (zone, token) in [&*user, &reader, &*user, &reader].into_iter().enumerate() {
        let answer = token.call(json!({ "path": format!("/rkszones/{zone}") }));
        assert_eq!(answer["body"]["path"], format!("/wsg/api/public/v13_1/rkszones/{zone}"), "{answer}");
    }
    assert_eq!(controller.connections(), connections + 1, "the calls shared a connection");
}

fn openssl(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new("openssl");
    command.args(arguments.split_whitespace()).current_dir(folder).stdin(Stdio::null()).stderr(Stdio::null());
    command
}

/// What the test finds of OpenSSL's server, with a pinned certificate that has this key and these extensions.
fn meet_openssl(app: &TestApp, key: &str, extensions: &str, options: &str) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    std::fs::write(folder.join("extensions"), extensions).unwrap();
    // Without extensions, OpenSSL 3.0 makes a certificate of version 1.
    let extend = if extensions.is_empty() { "" } else { "-extfile extensions" };
    for step in [
        format!("req -new -newkey {key} -nodes -keyout key -subj /CN=sz -out request"),
        format!("x509 -req -in request -key key -out certificate {extend}"),
    ] {
        assert!(openssl(folder, &step).status().unwrap().success(), "{step}");
    }
    let serve = format!("s_server -www -accept 127.0.0.1:0 -cert certificate -key key {options}");
    let mut server = openssl(folder, &serve).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines().map_while(Result::ok);
    let host = lines.find_map(|line| line.strip_prefix("ACCEPT ").map(String::from)).unwrap();
    let certificate = CertificateDer::from_pem_file(folder.join("certificate")).unwrap();
    let found = save(app, &app.user_without_controller(READ), &host, &certificate);
    server.kill().and_then(|()| server.wait()).unwrap();
    found
}

const P256: &str = "ec -pkeyopt ec_paramgen_curve:P-256";

#[test]
fn a_pin_needs_only_the_key() {
    let app = TestApp::start();
    let unknown = "1.3.6.1.4.1.32473.1 = critical, ASN1:UTF8String:vendor";
    for (key, extensions) in [
        ("rsa:2048", ""),
        (P256, ""),
        ("ed25519", ""),
        (P256, unknown),
        ("ec -pkeyopt ec_paramgen_curve:P-384", "basicConstraints = critical, CA:TRUE"),
    ] {
        for version in ["-tls1_2", "-tls1_3"] {
            let found = meet_openssl(&app, key, extensions, version);
            assert_eq!(found["status"], "passed", "{key} {extensions} {version}: {found}");
        }
    }
}

#[test]
fn a_key_cipher_or_version_that_is_not_supported_is_named() {
    let app = TestApp::start();
    for (key, options, cause) in [
        ("rsa:1024", "-cipher DEFAULT@SECLEVEL=0", "has a 1024-bit RSA key that the gateway does not support"),
        ("ec -pkeyopt ec_paramgen_curve:P-521", "", "shares no cipher or kind of key"),
        (P256, "-tls1_2 -cipher ECDHE-ECDSA-AES128-SHA", "shares no cipher or kind of key"),
        (P256, "-tls1_1 -cipher DEFAULT@SECLEVEL=0", "only versions of TLS before 1.2"),
    ] {
        let found = meet_openssl(&app, key, "", options);
        assert_eq!(found["status"], "failed", "{found}");
        assert_mentions(&found["detail"], cause);
    }
}

#[test]
fn a_copy_of_the_pinned_certificate_is_no_use_without_its_key() {
    let app = TestApp::start();
    let identity = rcgen::generate_simple_self_signed([]).unwrap();
    for version in [&TLS12, &TLS13] {
        let other_key = rcgen::KeyPair::generate().unwrap();
        let impostor =
            StandIn::start(tls(identity.cert.der(), &other_key, version), |_, send| send(&reply("200 OK", "")));
        let found = save(&app, &app.user_without_controller(READ), &impostor.address.to_string(), identity.cert.der());
        assert_mentions(&found["detail"], "did not prove that it holds its certificate's key");
    }
}

/// Answers each call with the type and text of its body.
fn echoing_controller(app: &TestApp, user: &User) {
    let criteria = json!([{ "in": "body", "name": "body", "schema": { "$ref": "#/definitions/queryCriteria" } }]);
    let field = |name| json!([{ "in": "formData", "name": name, "type": "string" }]);
    let form = "application/x-www-form-urlencoded";
    let paths = json!({
        "/export": { "post": { "consumes": [form], "parameters": criteria } },
        "/wrapped": { "post": { "parameters": field("json") } },
        "/health": { "post": { "consumes": ["text/plain"], "parameters": criteria } },
        "/either": { "post": { "consumes": ["text/plain", "application/json"], "parameters": criteria } },
        "/banner": { "put": { "consumes": ["text/plain;charset=UTF-8"] } },
        "/form": { "post": { "consumes": [form], "parameters": field("name") } },
        "/parts": { "post": { "consumes": ["multipart/form-data"], "parameters": field("name") } },
    });
    let identity = rcgen::generate_simple_self_signed([]).unwrap();
    let controller = StandIn::start(tls(identity.cert.der(), &identity.signing_key, &TLS13), move |asked, send| {
        let kind = asked.header("content-type").and_then(|kind| kind.split(';').next());
        let answer = match asked.target.contains("serviceTicket=") {
            true => json!({ "got": [kind, asked.body] }),
            false => {
                json!({ "apiSupportVersions": ["v13_1"], "serviceTicket": "ST-1", "swagger": "2.0", "paths": paths })
            }
        };
        send(&reply("200 OK", answer));
    });
    save(app, user, &controller.address.to_string(), identity.cert.der());
}

#[test]
fn a_body_is_sent_as_its_operation_takes_it() {
    let app = TestApp::start();
    let user = app.user_without_controller(WRITE);
    echoing_controller(&app, &user);
    let form = "application/x-www-form-urlencoded";
    let wrapped = "json=%7B%22limit%22%3A5%7D";
    for (method, path, body, kind, sent) in [
        ("POST", "/export", json!({ "limit": 5 }), form, wrapped),
        ("POST", "/export", json!({ "json": "{\"limit\": 5}" }), form, wrapped),
        ("POST", "/wrapped", json!({ "json": { "limit": 5 } }), form, wrapped),
        ("POST", "/health", json!("{\"limit\": 1, \"limit\": 5}"), "text/plain", r#"{"limit":5}"#),
        ("POST", "/either", json!({ "limit": 5 }), "application/json", r#"{"limit":5}"#),
        ("POST", "/unlisted", json!({ "limit": 5 }), "application/json", r#"{"limit":5}"#),
        ("PUT", "/banner", json!("Say \"h\u{e9}\"\n"), "text/plain", "Say \"h\u{e9}\"\n"),
        ("POST", "/form", json!({ "name": "a&b=c", "id": [1, 2], "none": null }), form, "name=a%26b%3Dc&id=1&id=2"),
        ("POST", "/form", json!("name=a+b"), form, "name=a+b"),
    ] {
        let answer = user.call(json!({ "method": method, "path": path, "body": body }));
        assert_eq!(answer["body"]["got"], json!([kind, sent]), "{path}: {answer}");
    }
    let parts = user.call(json!({ "method": "POST", "path": "/parts", "body": { "name": "Lobby" } }));
    assert_eq!(parts["body"]["got"][0], "multipart/form-data");
    assert_mentions(parts["body"]["got"][1].as_str().unwrap(), "name=\"name\"\r\n\r\nLobby\r\n");
}

#[test]
fn no_encoding_gets_a_body_past_the_checks() {
    let app = TestApp::start();
    let user = app.user_without_controller(WRITE);
    echoing_controller(&app, &user);
    let probe = json!({ "sortInfo": { "sortColumn": "passphrase" } });
    for (path, body, cause) in [
        ("/export", probe.clone(), "needs secrets"),
        ("/export", json!({ "json": probe.to_string() }), "needs secrets"),
        ("/export", json!({ "json": format!("{probe} x") }), "takes JSON"),
        ("/health", json!(format!("/**/{probe}")), "takes JSON"),
        ("/form", json!("sortColumn=pass%70hrase"), "needs secrets"),
        ("/form", json!("%5Fmethod=DELETE"), "named _method"),
        ("/parts", json!({ "_HttpMethod": "DELETE" }), "named _HttpMethod"),
        ("/form", json!({ "name": "[masked]" }), "overwrite the real secret"),
        ("/wrapped", json!({ "name": "[masked]" }), "overwrite the real secret"),
        ("/form", json!({ "name": { "first": "a" } }), "takes a form"),
    ] {
        let answer = user.call(json!({ "method": "POST", "path": path, "body": body }));
        assert_eq!(answer["status"], 0, "{path} {body}: {answer}");
        assert_mentions(&answer["message"], cause);
    }
    let code = r#"return call({method: "POST", path: "/form", body: input})"#;
    let plan = user.tool(json!({ "code": code, "input": "password=hunter2", "dry_run": true }));
    assert_eq!(plan["calls"]["changes"][0]["body"], json!({ "password": "[masked]" }), "{plan}");
}
