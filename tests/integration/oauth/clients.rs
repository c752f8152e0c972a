//! Discovery, what a client may register, and how it proves who it is.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::flow::*;
use crate::support::app::TestApp;
use crate::support::assert_mentions;
use crate::support::client::http;

#[test]
fn a_challenge_leads_to_both_documents_which_use_the_public_url() {
    let public = "https://sz.example.com";
    let app = TestApp::with_settings(|settings| settings.public_url = Some(format!("{public}/").try_into().unwrap()));
    let get = |path: &str| http("GET", &format!("{}{path}", app.url), &[("origin", "https://any.example")], "");

    let path = "/.well-known/oauth-protected-resource/mcp";
    let challenge = http("POST", &format!("{}/mcp", app.url), &[], "");
    assert_mentions(challenge.header("www-authenticate"), &format!(r#"resource_metadata="{public}{path}""#));
    let resource = get(path).json();
    assert_eq!(resource, get("/.well-known/oauth-protected-resource").json());
    assert_eq!(resource["resource"], format!("{public}/mcp"));
    assert_eq!(resource["authorization_servers"], json!([public]));
    assert_eq!(resource["scopes_supported"], json!(["sz:call"]));

    let server = get("/.well-known/oauth-authorization-server");
    assert_eq!(server.header("access-control-allow-origin"), "https://any.example");
    assert_eq!(server.json()["issuer"], public);
    assert_eq!(server.json()["token_endpoint"], format!("{public}/oauth/token"));
    assert_eq!(server.json()["code_challenge_methods_supported"], json!(["S256"]));
    assert!(!server.text.contains("null") && !server.text.contains("private_key_jwt"));
}

#[test]
fn bad_metadata_is_refused_with_its_cause() {
    let app = TestApp::start();
    let refusal = |metadata: Value| register(&app.url, &[], &metadata);
    for uris in [json!([]), json!(null), json!(["javascript:alert(1)"]), json!(["http://client.example/cb"])] {
        assert_error(refusal(public_with("redirect_uris", uris)), 400, "invalid_redirect_uri");
    }
    assert_error(refusal(public_with("redirect_uris", json!(CALLBACK))), 400, "invalid_client_metadata");
    assert_error(refusal(json!("hello")), 400, "invalid_client_metadata");
    assert_error(refusal(public_with("logo_uri", json!("x".repeat(16 << 10)))), 413, "invalid_request");

    let of_length = |length| public_with("redirect_uris", json!([format!("{CALLBACK:x<length$}")]));
    assert_eq!(refusal(of_length(2000)).status, 201);
    assert_error(refusal(of_length(2001)), 400, "invalid_redirect_uri");

    let url = format!("{}/oauth/register", app.url);
    assert_eq!(http("POST", &url, &[], format!("\u{feff}{}\r\n", public())).status, 201);
    assert_eq!(http("GET", &url, &[], "").status, 405);
}

#[test]
fn an_unusable_redirect_uri_is_left_out_of_a_registration() {
    let (app, browser, _) = setting();
    let response = register(&app.url, &[], &public_with("redirect_uris", json!(["data:text/html,x", CALLBACK])));
    assert_eq!(response.json()["redirect_uris"], json!([CALLBACK]));
    let client = OAuthClient::registered(&app.url, &response);
    assert_eq!(client.returning_to("data:text/html,x").approve(&browser, &[]).status, 400);
}

#[test]
fn a_client_that_names_no_method_gets_a_secret_for_basic() {
    let (app, browser, other) = setting();
    let response = register(&app.url, &[], &json!({ "redirect_uris": [CALLBACK] }));
    let client = OAuthClient::registered(&app.url, &response);
    let reply = response.json();
    assert_eq!(reply["token_endpoint_auth_method"], "client_secret_basic");
    assert_eq!((&reply["client_secret_expires_at"], response.header("cache-control")), (&json!(0), "no-store"));

    let code = client.code(&browser);
    let redeem = |secret: &str, named: &str| {
        let basic = format!("basic {}", STANDARD.encode(format!("{}:{secret}", client.id)));
        let form = [("grant_type", "authorization_code"), ("code", &code), ("code_verifier", VERIFIER)];
        client.post("token", &[("authorization", &basic)], &form, &[("client_id", named)])
    };
    let secret = reply["client_secret"].as_str().unwrap();
    assert_mentions(redeem("wrong", "").header("www-authenticate"), "Basic");
    assert_error(redeem("", ""), 401, "invalid_client");
    assert_error(redeem(secret, &other.id), 401, "invalid_client");
    let issued = tokens(redeem(secret, ""));
    assert_error(client.refresh(&issued.refresh), 401, "invalid_client");
    assert_error(client.revoke(&issued.refresh), 401, "invalid_client");
    assert!(works(&app.url, &issued.access));
}

#[test]
fn a_malformed_token_request_says_what_is_wrong() {
    let (app, _, client) = setting();
    assert_error(client.redeem("x", &[("grant_type", "password")]), 400, "unsupported_grant_type");
    assert_error(client.redeem("x", &[("client_id", "")]), 401, "invalid_client");
    assert_mentions(client.redeem("x", &[("code_verifier", "")]).text, "code_verifier is required");
    let send = |content_type, body: &str| {
        http("POST", &format!("{}/oauth/token", app.url), &[("content-type", content_type)], body).text
    };
    assert_mentions(send("application/json", "{}"), "x-www-form-urlencoded");
    assert_mentions(send("application/x-www-form-urlencoded", "grant_type=a&grant_type=b"), "more than once");
}
