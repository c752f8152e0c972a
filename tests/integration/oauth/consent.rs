//! The consent page, and what a user's choice there grants.

use serde_json::json;

use super::flow::*;
use crate::support::app::{TestApp, simulator};
use crate::support::assert_mentions;
use crate::support::client::Client;

#[test]
fn a_visitor_signs_in_first_and_keeps_the_request() {
    let (app, browser, client) = setting();
    let request = format!("{}&prompt=consent&note=a\\b", client.request(&[]));
    for response in [app.visitor().get(&request), app.visitor().post(&request, &[("decision", "approve")])] {
        let sign_in = response.header("location");
        assert!(sign_in.starts_with("/sign-in?next="), "{sign_in}");
        let back = browser.get(sign_in);
        assert_mentions(browser.get(back.header("location")).text, "Test client");
    }
}

#[test]
fn the_page_names_the_client_and_its_host_and_preselects_read() {
    let (_app, browser, client) = setting();
    let page = browser.get(&client.request(&[]));
    assert_mentions(page.between("<h1>", "</h1>"), "Test client");
    assert_mentions(page.between("Returns to", "</dd>"), "client.example");
    assert_mentions(&page.text, r#"value="read" checked"#);
    assert_eq!(page.text.matches(" checked").count(), 1);
    assert_mentions(page.header("content-security-policy"), "frame-ancestors 'none'");
    assert_mentions(&page.text, r#"href="/controller?next=%2Foauth%2Fauthorize"#);
    assert!(!page.text.contains("program on your device"));
}

#[test]
fn a_token_has_the_access_that_was_chosen_and_works_on_mcp_only() {
    let app = TestApp::start();
    let simulator = simulator();
    let browser = app.browser(app.user(&simulator, Default::default()).id);
    let client = OAuthClient::register(&app.url, public());
    assert!(!browser.get(&client.request(&[])).text.contains("no controller yet"));
    let granted = |choice: Changes| {
        let approval = browser.post(&client.request(&[]), &[&[("decision", "approve")], choice].concat());
        Client::new(&app.url, &tokens(client.redeem(&answer(&approval)["code"], &[])).access)
    };
    let may = |holder: &Client| {
        [("PUT", "/aps/00:00:5E:00:53:01/reboot"), ("DELETE", "/rkszones/none"), ("POST", "/ftps")]
            .map(|(method, path)| holder.call(json!({ "method": method, "path": path }))["error"] != "not_permitted")
    };
    assert_eq!(may(&granted(&[])), [false, false, false]);
    assert_eq!(may(&granted(&[("level", "write")])), [true, false, false]);
    assert_eq!(may(&granted(&[("level", "admin")])), [true, true, false]);
    let everything = granted(&[("level", "admin"), ("secrets", "true")]);
    assert_eq!(may(&everything), [true, true, true]);
    assert_eq!(everything.send("GET", "/api/v1/quota", &[], "").status, 403);
}

#[test]
fn every_answer_carries_the_issuer_and_the_unchanged_state() {
    let (app, browser, _) = setting();
    let client = OAuthClient::register(&app.url, public_with("redirect_uris", json!([format!("{CALLBACK}?own=1")])));
    let state = "a b+c&d=é\"<\r\n";
    for (decision, key) in [("approve", "code"), ("deny", "error")] {
        let answer = answer(&browser.post(&client.request(&[("state", state)]), &[("decision", decision)]));
        assert_eq!((&answer["iss"], answer["state"].as_str(), answer["own"].as_str()), (&app.url, state, "1"));
        assert!(answer.contains_key(key) && answer.contains_key("code") != answer.contains_key("error"));
    }
    let bare = answer(&client.approve(&browser, &[("state", ""), ("redirect_uri", ""), ("scope", "")]));
    assert_eq!(bare.keys().collect::<Vec<_>>(), ["code", "iss", "own"]);
}

#[test]
fn an_approval_needs_the_csrf_token_and_a_post() {
    let (_app, browser, client) = setting();
    let form = [("content-type", "application/x-www-form-urlencoded")];
    assert_eq!(browser.send("POST", &client.request(&[]), &form, "decision=approve").status, 403);
    assert_eq!(browser.get(&client.request(&[("decision", "approve"), ("csrf", &browser.csrf())])).status, 200);
}

#[test]
fn a_bad_request_is_never_redirected_unasked() {
    let (_app, browser, client) = setting();
    let refused = |changes: Changes| {
        let page = browser.get(&client.request(changes));
        let approval = client.approve(&browser, changes);
        assert_eq!((page.status, approval.status, approval.header("location")), (400, 400, ""), "{changes:?}");
        page.text
    };
    for uri in
        ["https://evil.example/callback", "https://client.example/callback/", "https://client.example:8/callback"]
    {
        assert!(!refused(&[("redirect_uri", uri)]).contains("Return to"));
    }
    assert!(!refused(&[("client_id", "")]).contains("Return to"));
    for (name, value, error) in [
        ("response_type", "token", "unsupported_response_type"),
        ("code_challenge", "", "invalid_request"),
        ("code_challenge", "short", "invalid_request"),
        ("code_challenge_method", "plain", "invalid_request"),
        ("code_challenge_method", "", "invalid_request"),
        ("resource", "https://other.example/mcp", "invalid_target"),
    ] {
        let page = refused(&[(name, value)]);
        assert_mentions(&page, &format!(r#"href="{CALLBACK}?error={error}&"#));
        assert_mentions(&page, "state=xyz&#38;iss=");
    }
}

#[test]
fn a_hostile_name_stays_one_short_line_of_text() {
    let (app, browser, _) = setting();
    let name = format!("<script>alert(1)</script>\"><img src=x>\u{202e}\r\n{{{{ 7*7 }}}}{}", "é".repeat(200));
    let client = OAuthClient::register(&app.url, public_with("client_name", json!(name)));
    client.connect(&browser);
    for path in [client.request(&[("state", "\"><img src=x>")]), "/connect".into()] {
        let page = browser.get(&path).text;
        assert_mentions(&page, "&#60;script&#62;alert(1)&#60;/script&#62;&#34;&#62;&#60;img src=x&#62; {{ 7*7 }}é");
        assert!(["<script>alert", "<img src=x", "\u{202e}", &"é".repeat(100)].iter().all(|raw| !page.contains(raw)));
    }
}
