//! Set-up lines and personal tokens.

use std::time::Duration;

use serde_json::{Value, json};

use super::{HOSTILE, assert_only_as_text, newcomer, token};
use crate::support::app::TestApp;
use crate::support::assert_mentions;
use crate::support::client::Client;

#[test]
fn a_token_is_shown_once_notes_its_use_and_is_refused_once_revoked() {
    let app = TestApp::start();
    let (_, browser) = newcomer(&app);
    let page = browser.submit("/connect", &[("label", HOSTILE)]);
    assert_only_as_text(&page);
    let client = Client::new(&app.url, page.between("<pre>", "</pre>"));
    let listed = || browser.get("/api/v1/tokens").json()["results"].take();
    let row = || listed().as_array().unwrap().iter().find(|row| row["label"] == HOSTILE).unwrap().clone();
    assert_eq!(
        [&row()["level"], &row()["secrets"], &row()["last_used_at"]],
        [&json!("read"), &json!(false), &Value::Null]
    );

    assert_eq!(client.send("GET", "/api/v1/quota", &[], "").status, 200);
    assert!(row()["last_used_at"].is_string());
    assert!(!browser.get("/connect").text.contains(&client.token) && !listed().to_string().contains(&client.token));
    browser.post(&format!("/connect/{}/revoke", row()["id"].as_str().unwrap()), &[]);
    assert_eq!(
        [client.send("GET", "/api/v1/quota", &[], "").status, client.send("POST", "/mcp", &[], "").status],
        [401; 2]
    );
}

#[test]
fn a_token_has_the_rights_and_lifetime_that_were_chosen() {
    let app = TestApp::start();
    let (_, browser) = newcomer(&app);
    let fields = [("label", "ci"), ("level", "write"), ("secrets", "true"), ("management", "true"), ("days", "7")];
    let manager = Client::new(&app.url, browser.submit("/connect", &fields).between("<pre>", "</pre>"));
    let make = |level: &str| {
        manager.send(
            "POST",
            "/api/v1/tokens",
            &[],
            json!({ "label": "a", "level": level, "secrets": true }).to_string(),
        )
    };
    assert_eq!([make("write").status, make("admin").status], [201, 403]);
    let first_page = manager.send("GET", "/api/v1/tokens?limit=2", &[], "").json();
    assert_eq!(first_page["count"], 3);
    assert_mentions(&first_page["warnings"], "offset=2");
    app.clock.advance(Duration::from_hours(7 * 24));
    assert_eq!(make("read").status, 401);
}

#[test]
fn a_label_has_at_most_100_characters() {
    let app = TestApp::start();
    let (_, browser) = newcomer(&app);
    token(&browser, json!({ "label": "é".repeat(100) }));
    assert_eq!(browser.fetch("POST", "/api/v1/tokens", json!({ "label": "é".repeat(101) })).status, 422);
    let page = browser.post("/connect", &[("label", &"é".repeat(101))]);
    assert_eq!(page.status, 422);
    assert_mentions(page.text, "at most 100 characters");
}

#[test]
fn each_client_has_its_lines() {
    let app = TestApp::start();
    let (_, browser) = newcomer(&app);
    let url = format!("{}/mcp", app.url);
    let lines =
        |id: &str| browser.get(&format!("/connect?client={id}")).between("<pre>", "</pre>").replace("&#34;", "\"");
    let settings = |id| serde_json::from_str::<Value>(&lines(id)).unwrap();
    assert_eq!([lines("claude"), lines("chatgpt")], [url.clone(), url.clone()]);
    assert_eq!(lines("claude-code"), format!("claude mcp add --transport http --scope user smartzone {url}"));
    assert_eq!(settings("cursor"), json!({ "mcpServers": { "smartzone": { "url": url } } }));
    assert_eq!(settings("vscode"), json!({ "servers": { "smartzone": { "type": "http", "url": url } } }));
    assert_eq!(settings("stdio")["mcpServers"]["smartzone"]["env"]["SZMCP_URL"], app.url);
}
