//! Nobody reaches another user's controller or tokens, and each kind of token reaches only its own routes.

use std::collections::HashSet;

use serde_json::{Value, json};
use sz_mcp::simulator::Simulator;

use super::{ZONES, newcomer, save, saved, token};
use crate::oauth::flow::{OAuthClient, public, works};
use crate::support::app::{TestApp, simulator};
use crate::support::client::{Client, http};

const OWNERS_ROUTES: [&str; 2] = ["POST /runs", "GET /quota"];
const MANAGERS_ROUTES: [&str; 11] = [
    "GET /controller",
    "PUT /controller",
    "POST /controller/test",
    "POST /controller/pins",
    "DELETE /controller/pins/ab",
    "DELETE /controller",
    "GET /tokens",
    "POST /tokens",
    "DELETE /tokens/00000000000000000000000000000000",
    "GET /clients",
    "DELETE /clients/00000000000000000000000000000000",
];
const FORMS: [&str; 7] = [
    "/controller",
    "/controller/test",
    "/controller/delete",
    "/controller/pins",
    "/controller/pins/remove",
    "/connect",
    "/connect/00000000000000000000000000000000/revoke",
];

fn tickets(simulator: &Simulator) -> HashSet<String> {
    simulator
        .requests()
        .iter()
        .filter_map(|request| Some(request.query.split_once("serviceTicket=")?.1.into()))
        .collect()
}

#[test]
fn two_users_on_two_controllers_get_only_their_own() {
    let app = TestApp::start();
    let simulators = [simulator(), simulator()];
    let users = [0, 1].map(|index| {
        let (user, browser) = newcomer(&app);
        save(&browser, &simulators[index], json!({}));
        let code = format!("return call({{ method: 'POST', path: '/domains', body: {{ name: 'only {index}' }} }})");
        browser.fetch("POST", "/api/v1/runs?level=write", json!({ "code": code }));
        user
    });
    std::thread::scope(|scope| {
        for (index, user) in users.iter().enumerate().cycle().take(8) {
            scope.spawn(move || {
                let domains = user.call(json!({ "path": "/domains" })).to_string();
                assert!(
                    domains.contains(&format!("only {index}")) && !domains.contains(&format!("only {}", 1 - index))
                );
            });
        }
    });
    let [first, second] = simulators.each_ref().map(tickets);
    assert!(first.len() == 1 && second.len() == 1 && first != second);
}

#[test]
fn users_of_one_address_share_no_pin_connection_or_ticket() {
    let app = TestApp::start();
    let simulator = simulator();
    let [(trusting, first), (other_pin, second), (no_password, third)] = [(); 3].map(|()| newcomer(&app));
    save(&first, &simulator, json!({}));
    save(&second, &simulator, json!({ "pins": ["ab".repeat(32)] }));
    save(&third, &simulator, json!({ "password": "wrong" }));
    for _ in 0..3 {
        assert_eq!(trusting.result(ZONES)["status"], 200);
        let requests = simulator.counts().requests;
        assert_eq!(other_pin.result(ZONES)["error"], "untrusted_certificate");
        assert_eq!(no_password.result(ZONES)["error"], "invalid_credentials");
        assert_eq!(simulator.counts().requests, requests);
    }
    save(&second, &simulator, json!({}));
    assert_eq!((&other_pin.result(ZONES)["status"], tickets(&simulator).len()), (&json!(200), 2));
}

#[test]
fn another_users_identifiers_name_nothing() {
    let app = TestApp::start();
    let simulator = simulator();
    let (_, owner) = newcomer(&app);
    let (_, stranger) = newcomer(&app);
    save(&owner, &simulator, json!({}));
    let (client, id) = token(&owner, json!({ "label": "the owner's" }));
    assert_eq!(stranger.get("/api/v1/controller").status, 404);
    save(&stranger, &simulator, json!({ "pins": [] }));
    for path in [format!("tokens/{id}"), format!("clients/{id}"), format!("controller/pins/{}", simulator.pin())] {
        assert_eq!(stranger.fetch("DELETE", &format!("/api/v1/{path}"), Value::Null).status, 404, "{path}");
    }
    assert_eq!(stranger.post(&format!("/connect/{id}/revoke"), &[]).status, 404);
    stranger.post("/controller/pins/remove", &[("fingerprint", &simulator.pin())]);
    stranger.post("/controller/delete", &[]);
    assert!(["/connect", "/api/v1/tokens"].iter().all(|path| !stranger.get(path).text.contains(&id)));
    assert_eq!((&client.result(ZONES)["status"], &saved(&owner)["pins"]), (&json!(200), &json!([simulator.pin()])));
}

#[test]
fn each_kind_of_token_reaches_only_its_routes() {
    let app = TestApp::start();
    let (personal, browser) = newcomer(&app);
    let (management, _) = token(&browser, json!({ "label": "all", "management": true }));
    let oauth = Client::new(&app.url, &OAuthClient::register(&app.url, public()).connect(&browser).access);
    for route in OWNERS_ROUTES.iter().chain(&MANAGERS_ROUTES) {
        let (method, path) = route.split_once(' ').unwrap();
        let path = format!("/api/v1{path}");
        let is_refused = |status| matches!(status, 401 | 403);
        assert_eq!(http(method, &format!("{}{path}", app.url), &[], "").status, 401, "{route}");
        assert_eq!(
            is_refused(personal.send(method, &path, &[], "").status),
            MANAGERS_ROUTES.contains(route),
            "{route}"
        );
        assert_eq!(oauth.send(method, &path, &[], "").status, 403, "{route}");
        assert!(!is_refused(management.send(method, &path, &[], "").status), "{route}");
        assert_eq!(is_refused(browser.send(method, &path, &[], "").status), method != "GET", "{route} without CSRF");
    }
    for path in FORMS {
        assert_eq!(browser.send("POST", path, &[], "csrf=wrong").status, 403, "{path}");
        assert!(app.visitor().post(path, &[("fingerprint", "")]).header("location").starts_with("/sign-in"), "{path}");
    }
    for page in ["/controller", "/connect", "/console"] {
        assert!(management.send("GET", page, &[], "").header("location").starts_with("/sign-in"), "{page}");
    }
}

#[test]
fn a_connected_client_is_seen_and_revoked_by_its_owner_alone() {
    let app = TestApp::start();
    let (_, owner) = newcomer(&app);
    let (_, stranger) = newcomer(&app);
    let client = OAuthClient::register(&app.url, public());
    let tokens = client.connect(&owner);
    assert!(works(&app.url, &tokens.access));
    let listed = owner.get("/api/v1/clients").json()["results"][0].take();
    assert!(listed["client_id"] == client.id && listed["last_used_at"].is_string(), "{listed}");
    assert_eq!(stranger.get("/api/v1/clients").json()["count"], 0);

    let path = format!("/api/v1/clients/{}", listed["id"].as_str().unwrap());
    assert_eq!((stranger.fetch("DELETE", &path, Value::Null).status, works(&app.url, &tokens.access)), (404, true));
    assert_eq!((owner.fetch("DELETE", &path, Value::Null).status, works(&app.url, &tokens.access)), (204, false));
    assert_eq!(client.refresh(&tokens.refresh).status, 400);
}
