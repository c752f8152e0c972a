//! Ways in which other servers have failed real clients, each after a public report.

use serde_json::{Value, json};
use sz_mcp::config::RegistrationLimit;

use super::documents::Publisher;
use super::flow::*;
use super::lifetimes::{DAY, sweep};
use super::registrations::{admitted, behind_proxy};
use crate::support::app::{TestApp, simulator};
use crate::support::assert_mentions;
use crate::support::client::{Client, http, tool_call};

/// <https://github.com/anthropics/claude-code/issues/88128>
#[test]
fn r1_a_modern_tool_list_has_its_type_and_cache_hints() {
    let (app, browser, client) = setting();
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let request = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": { "_meta": meta } });
    let headers = [("mcp-protocol-version", "2026-07-28"), ("mcp-method", "tools/list")];
    let holder = Client::new(&app.url, &client.connect(&browser).access);
    let result = &holder.send("POST", "/mcp", &headers, request.to_string()).json()["result"];
    assert_eq!((&result["resultType"], &result["tools"][0]["name"]), (&json!("complete"), &json!("code_mode")));
    assert!(result["ttlMs"].is_u64() && matches!(result["cacheScope"].as_str(), Some("public" | "private")));
}

/// Connects with `metadata` as a document, and then as a registration, whose reply it gives.
fn connect_both_ways(metadata: Value) -> Value {
    let publisher = Publisher::start();
    let published = publisher.publish("/oauth/client.json", metadata.clone());
    let registration = register(&published.url, &[], &metadata);
    for client in [OAuthClient::registered(&published.url, &registration), published] {
        assert!(works(&client.url, &client.connect(&publisher.browser).access));
    }
    registration.json()
}

/// <https://github.com/anthropics/claude-ai-mcp/issues/487>
#[test]
fn r2_grants_that_we_lack_are_ignored() {
    let urn = |name| format!("urn:ietf:params:oauth:grant-type:{name}");
    let grants = json!(["authorization_code", "refresh_token", urn("jwt-bearer"), urn("device_code")]);
    let reply = connect_both_ways(public_with("grant_types", grants));
    assert_eq!(reply["grant_types"], json!(["authorization_code", "refresh_token"]));
}

/// <https://github.com/django-oauth/django-oauth-toolkit/issues/1857>
#[test]
fn r3_a_client_that_prefers_private_key_jwt_but_offers_none_is_public() {
    let mut metadata = public_with("token_endpoint_auth_method", json!("private_key_jwt"));
    metadata["token_endpoint_auth_methods_supported"] = json!(["none", "private_key_jwt"]);
    assert_eq!(connect_both_ways(metadata)["token_endpoint_auth_method"], "none");
}

/// <https://github.com/anthropics/claude-ai-mcp/issues/1043>
#[test]
fn r4_client_secret_post_works() {
    let (app, browser, _) = setting();
    let response = register(&app.url, &[], &public_with("token_endpoint_auth_method", json!("client_secret_post")));
    let client = OAuthClient::registered(&app.url, &response);
    let reply = response.json();
    assert_eq!(reply["token_endpoint_auth_method"], "client_secret_post");
    let code = client.code(&browser);
    assert_error(client.redeem(&code, &[("client_secret", "wrong")]), 401, "invalid_client");
    tokens(client.redeem(&code, &[("client_secret", reply["client_secret"].as_str().unwrap())]));
}

/// <https://github.com/soflyy/agent-connector-for-wp/issues/111>
#[test]
fn r5_cursor_can_use_each_of_its_three_callbacks() {
    let (app, browser, _) = setting();
    let callbacks = [
        "cursor://anysphere.cursor-mcp/oauth/callback",
        "https://www.cursor.com/agents/mcp/oauth/callback",
        "http://localhost:8787/callback",
    ];
    let cursor = OAuthClient::register(&app.url, public_with("redirect_uris", json!(callbacks)));
    for (callback, local) in callbacks.into_iter().zip([true, false, true]) {
        let client = cursor.returning_to(callback);
        assert_eq!(browser.get(&client.request(&[])).text.contains("program on your device"), local);
        let approval = client.approve(&browser, &[]);
        assert!(approval.header("location").starts_with(&format!("{callback}?code=")));
        tokens(client.redeem(&answer(&approval)["code"], &[]));
    }
}

/// <https://github.com/microsoft/vscode/issues/278512>
#[test]
fn r6_a_loopback_port_may_change_and_the_code_is_bound_to_the_one_used() {
    let (app, browser, _) = setting();
    for (registered, used) in [
        ("http://127.0.0.1:33418/", "http://127.0.0.1:50123/"),
        ("http://localhost/callback", "http://localhost:50123/callback"),
        ("http://[::1]:1/cb", "http://[::1]:2/cb"),
    ] {
        let client = OAuthClient::register(&app.url, public_with("redirect_uris", json!([registered])));
        let code = client.returning_to(used).code(&browser);
        assert_error(client.redeem(&code, &[]), 400, "invalid_grant");
        tokens(client.returning_to(used).redeem(&code, &[]));
        assert_eq!(client.returning_to(&format!("{used}x")).approve(&browser, &[]).status, 400);
    }
}

/// <https://github.com/anthropics/claude-ai-mcp/issues/250>
#[test]
fn r7_the_browser_is_sent_on_with_303() {
    let (_app, browser, client) = setting();
    for decision in ["approve", "deny"] {
        assert_eq!(browser.post(&client.request(&[]), &[("decision", decision)]).status, 303);
    }
}

/// <https://github.com/PrefectHQ/fastmcp/issues/3369>. `tests/clients/oauth.test.ts` shows it in a browser.
#[test]
fn r8_neither_consent_nor_sign_in_restricts_where_its_form_leads() {
    let (app, browser, client) = setting();
    let visitor = app.visitor();
    for page in [browser.get(&client.request(&[])), visitor.get(visitor.get(&client.request(&[])).header("location"))] {
        let policy = page.header("content-security-policy");
        assert!(page.status == 200 && policy.contains("default-src") && !policy.contains("form-action"), "{policy}");
    }
}

/// <https://github.com/getsentry/sentry-mcp/issues/1247>
#[test]
fn r9_each_spelling_of_the_resource_is_the_same_audience() {
    let (app, browser, client) = setting();
    let url = &app.url;
    let spellings = ["", "/", "/mcp/", "/mcp?utm_source=x"].map(|end| format!("{url}{end}"));
    for resource in spellings.iter().chain(&[format!("{}/mcp", url.to_uppercase()), String::new()]) {
        let code = &answer(&client.approve(&browser, &[("resource", resource)]))["code"];
        assert!(works(url, &tokens(client.redeem(code, &[("resource", &format!("{url}/mcp"))])).access), "{resource}");
    }
    for resource in [format!("{url}/mcp2"), format!("{url}/api/v1"), format!("{url}@other.example/mcp")] {
        assert_mentions(client.approve(&browser, &[("resource", &resource)]).text, "invalid_target");
    }
}

/// <https://github.com/anthropics/claude-ai-mcp/issues/453>
#[test]
fn r10_any_scope_gets_the_one_scope_and_a_refresh_token() {
    let (app, browser, _) = setting();
    let client = OAuthClient::register(&app.url, public_with("scope", json!("sz:call")));
    for scope in ["sz:call offline_access", " offline_access", "openid email profile", ""] {
        let response = client.redeem(&answer(&client.approve(&browser, &[("scope", scope)]))["code"], &[]);
        assert_eq!(response.json()["scope"], "sz:call");
        tokens(client.refresh(&tokens(response).refresh));
    }
}

/// <https://github.com/anthropics/claude-code/issues/85236>
#[test]
fn r11_racing_refreshes_all_get_one_working_pair() {
    let (app, browser, client) = setting();
    let mut held = client.connect(&browser);
    for _ in 0..5 {
        let mut pairs = race(12, || tokens(client.refresh(&held.refresh)));
        pairs.dedup();
        assert_eq!(pairs.len(), 1);
        assert!(pairs[0] != held && works(&app.url, &pairs[0].access) && works(&app.url, &held.access));
        held = pairs.remove(0);
    }
}

/// <https://github.com/anthropics/claude-code/issues/84614>
#[test]
fn r12_an_authorized_registration_is_kept_and_an_expired_one_is_explained() {
    let (app, browser, authorized) = setting();
    let unused = OAuthClient::register(&app.url, public());
    authorized.connect(&browser);
    app.clock.advance(400 * DAY);
    sweep(&app);
    let browser = app.browser(new_user(&app));
    authorized.connect(&browser);
    assert_error(unused.refresh("any"), 401, "invalid_client");
    let page = browser.get(&unused.request(&[]));
    assert_eq!(page.status, 400);
    assert_mentions(page.text, "then add it again");
}

/// <https://github.com/MicrosoftDocs/mcp/issues/135>
#[test]
fn r13_users_behind_one_address_do_not_share_a_limit() {
    let app = behind_proxy(|settings| {
        settings.limits.registrations_per_hour = 1;
        let range = "192.0.2.0/24".parse().unwrap();
        settings.oauth.registration_limits.push(RegistrationLimit { range, per_hour: 50 });
    });
    assert_eq!(admitted(&app, "192.0.2.1", 30), 30);
    let client = OAuthClient::register(&app.url, public());
    assert_eq!(register(&app.url, &[], &public()).status, 429);
    for _ in 0..25 {
        let issued = tokens(client.refresh(&client.connect(&app.browser(new_user(&app))).refresh));
        assert!(works(&app.url, &issued.access));
    }
}

/// <https://github.com/actionhero/keryx/pull/499>
#[test]
fn r14_one_list_of_origins_decides_preflights_and_requests_errors_included() {
    let app = TestApp::start();
    let send = |method, path, origin| http(method, &format!("{}{path}", app.url), &[("origin", origin)], "");
    for path in ["/mcp", "/oauth/register", "/oauth/token", "/oauth/revoke"] {
        for origin in ["https://claude.ai", "https://chatgpt.com", "http://localhost:6274", &app.url] {
            let preflight = send("OPTIONS", path, origin);
            let refusal = send("POST", path, origin);
            assert!(preflight.status == 204 && matches!(refusal.status, 400 | 401), "{path}");
            assert_mentions(preflight.header("access-control-allow-headers"), "MCP-Protocol-Version");
            assert_mentions(refusal.header("access-control-expose-headers"), "WWW-Authenticate");
            for response in [preflight, refusal] {
                assert_eq!(response.header("access-control-allow-origin"), origin);
                assert_eq!(response.header("access-control-allow-credentials"), "");
            }
        }
        for origin in ["https://claude.ai.evil.example", "null"] {
            assert_eq!([send("OPTIONS", path, origin).status, send("POST", path, origin).status], [403, 403]);
        }
    }
    assert_eq!(send("OPTIONS", "/.well-known/oauth-authorization-server", "https://claude.ai").status, 204);
    assert_eq!(send("GET", "/oauth/authorize", "https://claude.ai").header("access-control-allow-origin"), "");
}

/// <https://github.com/anthropics/claude-code/issues/55677>
#[test]
fn r15_everything_is_in_one_text_block() {
    let app = TestApp::start();
    let simulator = simulator();
    let browser = app.browser(app.user(&simulator, Default::default()).id);
    let holder = Client::new(&app.url, &OAuthClient::register(&app.url, public()).connect(&browser).access);
    let call = tool_call(json!({ "code": "console.log('seen'); return { answer: 42 }" }));
    let result = &holder.send("POST", "/mcp", &[], call.to_string()).json()["result"];
    assert!(result.get("structuredContent").is_none() && result["content"].as_array().unwrap().len() == 1);
    let text: Value = serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap();
    assert_eq!((&text["result"], &text["logs"]), (&json!({ "answer": 42 }), &json!(["seen"])));
}
