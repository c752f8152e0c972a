//! Codes, refresh and revocation.

use serde_json::json;
use sz_mcp::accounts::NewUser;

use super::flow::*;
use crate::support::app::TestApp;
use crate::support::assert_mentions;

#[test]
fn a_code_is_bound_to_its_client_redirect_resource_and_challenge() {
    let (app, browser, client) = setting();
    let code = client.code(&browser);
    let other = OAuthClient::register(&app.url, public());
    assert_error(other.redeem(&code, &[]), 400, "invalid_grant");
    assert_error(client.redeem(&code, &[("redirect_uri", "https://client.example/other")]), 400, "invalid_grant");
    assert_error(client.redeem(&code, &[("resource", "https://other.example/mcp")]), 400, "invalid_target");
    assert_error(client.redeem(&code, &[("code_verifier", &"v".repeat(43))]), 400, "invalid_grant");

    let response = client.redeem(&code, &[]);
    let reply = response.json();
    assert_eq!((&reply["token_type"], &reply["scope"]), (&json!("Bearer"), &json!("sz:call")));
    assert!((2_591_970..=2_592_000).contains(&reply["expires_in"].as_u64().unwrap()));
    assert_eq!(response.header("cache-control"), "no-store");
    let issued = tokens(response);
    assert!(issued.access.starts_with("szmk_") && works(&app.url, &issued.access));
    assert!(!works(&app.url, &issued.refresh) && !works(&app.url, &code));
    assert_error(client.refresh(&issued.access), 400, "invalid_grant");
}

#[test]
fn a_verifier_has_43_to_128_characters() {
    use base64::Engine;
    let (_app, browser, client) = setting();
    for (length, status) in [(42, 400), (43, 200), (128, 200), (129, 400)] {
        let verifier = "v".repeat(length);
        let challenge = base64::engine::general_purpose::URL_SAFE.encode(sz_mcp::crypto::Digest::of(&verifier).0);
        let code = &answer(&client.approve(&browser, &[("code_challenge", &challenge)]))["code"];
        assert_eq!(client.redeem(code, &[("code_verifier", &verifier)]).status, status, "{length}");
    }
}

#[test]
fn a_replayed_code_revokes_what_it_issued_unless_the_verifier_is_wrong() {
    let (app, browser, client) = setting();
    let code = client.code(&browser);
    let renewed = tokens(client.refresh(&tokens(client.redeem(&code, &[])).refresh));
    assert_error(client.redeem(&code, &[("code_verifier", &"v".repeat(43))]), 400, "invalid_grant");
    assert!(works(&app.url, &renewed.access));
    assert_error(client.redeem(&code, &[]), 400, "invalid_grant");
    assert!(!works(&app.url, &renewed.access));
    assert_error(client.refresh(&renewed.refresh), 400, "invalid_grant");
}

#[test]
fn of_racing_redemptions_exactly_one_succeeds() {
    let (_app, browser, client) = setting();
    for _ in 0..5 {
        let code = client.code(&browser);
        let mut statuses = race(12, || client.redeem(&code, &[]).status);
        statuses.sort();
        assert_eq!(statuses, [&[200][..], &[400; 11]].concat());
    }
}

#[test]
fn a_refresh_keeps_the_grant_and_outlives_a_restart() {
    let (mut app, browser, client) = setting();
    let first = client.connect(&browser);
    let credential = |app: &TestApp, token: &str| {
        let token = token.to_owned();
        app.inside(async move |rooms| rooms.accounts.authenticate(&token).await.unwrap().unwrap().credential)
    };
    let second = tokens(client.refresh(&first.refresh));
    assert!(second.access != first.access && second.refresh != first.refresh);
    app.restart();
    assert_eq!(tokens(client.refresh(&first.refresh)), second);
    assert_eq!(credential(&app, &first.access), credential(&app, &second.access));
    let third = tokens(client.refresh(&second.refresh));
    assert_eq!(tokens(client.refresh(&first.refresh)), second);
    assert!(works(&app.url, &third.access));
}

#[test]
fn another_client_or_a_clipped_token_can_neither_use_nor_end_a_grant() {
    let (app, browser, client) = setting();
    let issued = client.connect(&browser);
    let other = OAuthClient::register(&app.url, public());
    assert_error(other.refresh(&issued.refresh), 400, "invalid_grant");
    assert_error(client.refresh(&issued.refresh[..80]), 400, "invalid_grant");
    let personal = app.user_without_controller(Default::default());
    for token in [&issued.access, &issued.refresh, &personal.token, "unknown"] {
        assert_eq!(other.revoke(token).status, 200);
    }
    assert!(works(&app.url, &personal.token) && works(&app.url, &tokens(client.refresh(&issued.refresh)).access));
}

#[test]
fn revoking_either_token_ends_that_grant_alone() {
    let (app, browser, client) = setting();
    let bystander = OAuthClient::register(&app.url, public()).connect(&browser);
    for by_access_token in [true, false] {
        let first = client.connect(&browser);
        let second = tokens(client.refresh(&first.refresh));
        assert_eq!(client.revoke(if by_access_token { &second.access } else { &second.refresh }).status, 200);
        for ended in [first, second] {
            assert!(!works(&app.url, &ended.access));
            assert_error(client.refresh(&ended.refresh), 400, "invalid_grant");
        }
    }
    assert!(works(&app.url, &bystander.access));
}

#[test]
fn a_token_is_for_the_url_that_it_was_issued_under() {
    let (mut app, browser, client) = setting();
    let issued = client.connect(&browser);
    app.settings.public_url = Some("https://moved.example".to_owned().try_into().unwrap());
    app.restart();
    assert!(!works(&app.url, &issued.access));
    assert_error(client.refresh(&issued.refresh), 400, "invalid_grant");
}

#[test]
fn grants_codes_and_access_tokens_are_bounded() {
    let (app, browser, client) = setting_in(TestApp::with_limits(|limits| {
        limits.clients_per_user = 2;
        limits.access_tokens_per_client = 2;
    }));
    let [used, unused] = [(); 2].map(|()| OAuthClient::register(&app.url, public()).connect(&browser));
    assert!(works(&app.url, &used.access));
    let first = client.connect(&browser);
    assert_eq!([&used, &unused, &first].map(|issued| works(&app.url, &issued.access)), [true, false, true]);

    let second = tokens(client.refresh(&first.refresh));
    let third = tokens(client.refresh(&second.refresh));
    assert_eq!([first, second, third].map(|issued| works(&app.url, &issued.access)), [false, true, true]);

    let codes = [(); 3].map(|()| client.code(&browser));
    assert_eq!(codes.map(|code| client.redeem(&code, &[]).status), [400, 200, 200]);
}

#[test]
fn a_suspended_account_gets_no_tokens() {
    let app = TestApp::start();
    let operator = NewUser { email: "op@example.com".into(), password: None, operator: true };
    let operator = app.browser(app.inside(async |rooms| rooms.accounts.create_user(operator).await.unwrap().id));
    let user = new_user(&app);
    let client = OAuthClient::register(&app.url, public());
    let issued = client.connect(&app.browser(user));
    let code = client.code(&app.browser(user));
    let suspend = |on| operator.post(&format!("/operator/users/{user}/standing"), &[("suspended", on)]);
    suspend("true");
    assert!(!works(&app.url, &issued.access));
    assert_error(client.refresh(&issued.refresh), 400, "invalid_grant");
    assert_error(client.redeem(&code, &[]), 400, "invalid_grant");
    suspend("false");
    assert!(works(&app.url, &tokens(client.refresh(&issued.refresh)).access));
}

#[test]
fn approving_a_client_again_replaces_its_older_grant_and_no_other() {
    let (app, browser, client) = setting();
    let approve = |level| {
        answer(&browser.post(&client.request(&[]), &[("decision", "approve"), ("level", level)]))["code"].clone()
    };
    let namesake = OAuthClient::register(&app.url, public()).connect(&browser);
    let strangers = client.connect(&app.browser(new_user(&app)));
    let write = tokens(client.redeem(&approve("write"), &[]));
    assert_mentions(browser.get(&client.request(&[])).text, "Approving replaces the write access");

    let code = approve("read");
    assert!(works(&app.url, &write.access));
    let read = tokens(client.redeem(&code, &[]));
    assert_eq!([&write, &read, &namesake, &strangers].map(|it| works(&app.url, &it.access)), [false, true, true, true]);
    assert_error(client.refresh(&write.refresh), 400, "invalid_grant");
    assert_eq!(browser.get("/api/v1/clients").json()["count"], 2);
    assert_mentions(browser.get("/api/v1/audit?kind=client_revoked").text, "replaced by a new approval");
}
