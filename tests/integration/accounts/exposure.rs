//! What a gateway exposes by default: nothing in the clear, and no more than backups to a backup job.

use serde_json::json;
use sz_mcp::config::Settings;
use sz_mcp::model::UserChange;

use crate::support::app::{READ, TestApp};
use crate::support::assert_mentions;
use crate::support::client::{Client, tool_call};
use crate::support::process::{command, finish};

#[test]
fn plain_http_beyond_loopback_is_refused_unless_something_says_that_it_is_safe_or_meant() {
    let everywhere = "0.0.0.0:8080";
    for (settings, starts) in [
        (json!({}), true),
        (json!({ "listen": "[::1]:8080", "public_url": "http://sz.example.com" }), true),
        (json!({ "listen": everywhere }), false),
        (json!({ "listen": "[::]:8080" }), false),
        (json!({ "listen": "192.0.2.7:8080" }), false),
        (json!({ "listen": everywhere, "public_url": "http://sz.example.com" }), false),
        (json!({ "listen": everywhere, "public_url": "http://localhost.example.com" }), false),
        (json!({ "listen": everywhere, "public_url": "https://sz.example.com" }), true),
        (json!({ "listen": everywhere, "public_url": "http://localhost:8080" }), true),
        (json!({ "listen": everywhere, "public_url": "http://[::1]:8080" }), true),
        (json!({ "listen": everywhere, "tls": { "certificate": "a.pem", "key": "b.pem" } }), true),
        (json!({ "listen": everywhere, "allow_cleartext": true }), true),
    ] {
        let verdict = serde_json::from_value::<Settings>(settings.clone()).unwrap().check_cleartext();
        assert_eq!(verdict.is_ok(), starts, "{settings}");
    }

    // The data folder cannot be made, so that even a gateway that missed the refusal would never listen.
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut serve = command(&["serve", "--listen", "0.0.0.0:0", "--data-dir"]);
    let (started, _, refusal) = finish(serve.arg(file.path().join("data")), "");
    assert!(!started);
    assert_mentions(refusal, "allow_cleartext = true");
}

#[test]
fn a_backup_token_takes_backups_while_its_owner_is_an_operator_and_does_nothing_else() {
    let app = TestApp::start();
    let [owner, colleague] = [(); 2].map(|()| app.user_without_controller(READ).id);
    let set_operator = |user, is_operator| {
        let change = UserChange::Operator(is_operator);
        app.inside(async move |rooms| rooms.services.store.change_user(user, &change, None).await.unwrap().unwrap());
    };
    let browser = app.browser(owner);
    let make = |fields| browser.fetch("POST", "/api/v1/tokens", fields);
    assert_eq!(make(json!({ "label": "nightly", "backup": true })).status, 403);
    assert!(!browser.get("/connect").text.contains("Backups only"));
    set_operator(owner, true);
    set_operator(colleague, true);
    for more in [json!({ "management": true }), json!({ "level": "write" }), json!({ "secrets": true })] {
        let mut fields = more;
        fields["label"] = "nightly".into();
        fields["backup"] = true.into();
        assert_eq!(make(fields).status, 422);
    }
    let page = browser.submit("/connect", &[("label", "nightly"), ("backup", "true")]);
    assert_mentions(&page.text, "backups only");
    let token = Client::new(&app.url, page.between("SZMCP_TOKEN=", " sz-mcp backup"));
    assert_eq!(browser.get("/api/v1/tokens").json()["results"][0]["backup"], true);

    let backup = token.send("GET", "/api/v1/backup", &[], "");
    assert_eq!(backup.status, 200);
    assert_mentions(backup.text, "nightly");
    let user = format!("/api/v1/operator/users/{colleague}");
    for (method, path, body) in [
        ("PATCH", user.as_str(), json!({ "suspended": true })),
        ("GET", "/api/v1/operator/users", json!({})),
        ("POST", "/api/v1/tokens", json!({ "label": "another" })),
        ("GET", "/api/v1/controller", json!({})),
        ("POST", "/api/v1/runs", json!({ "code": "return 1" })),
        ("GET", "/api/v1/exports", json!({})),
        ("GET", "/api/v1/files", json!({})),
        ("POST", "/mcp", tool_call(json!({ "code": "return 1" }))),
    ] {
        let refusal = token.send(method, path, &[], body.to_string());
        assert_eq!(refusal.status, 403, "{method} {path}");
        assert_mentions(refusal.text, "only takes backups");
    }
    set_operator(owner, false);
    assert_eq!(token.send("GET", "/api/v1/backup", &[], "").status, 403);
}
