//! Every route, asked by those who may not use it.

use super::*;
use crate::oauth::flow::{OAuthClient, public};
use crate::support::app::EVERYTHING;
use crate::support::client::http;

/// The API's method and path, the page's path if a form does the same, and what both are sent. `USER` and `LINK`
/// stand for identifiers.
type Route = (&'static str, &'static str, &'static str, &'static str);

const OWN: &[Route] = &[
    ("GET", "/account", "", "{}"),
    ("DELETE", "/account", "/account/delete", r#"{"email": "ann@example.com"}"#),
    ("PUT", "/account/password", "/account/password", r#"{"password": "a newer password"}"#),
    ("GET", "/workspace", "", "{}"),
    ("GET", "/workspace/members", "", "{}"),
];
const ADMIN: &[Route] = &[
    ("PATCH", "/workspace", "/workspace/name", r#"{"name": "Taken"}"#),
    ("GET", "/workspace/invitations", "", "{}"),
    ("POST", "/workspace/invitations", "/workspace/invitations", r#"{"email": "x@example.com"}"#),
    ("DELETE", "/workspace/invitations/LINK", "/workspace/invitations/LINK/withdraw", "{}"),
    ("PATCH", "/workspace/members/USER", "/workspace/members/USER/role", r#"{"admin": true}"#),
    ("DELETE", "/workspace/members/USER", "/workspace/members/USER/remove", "{}"),
];
const OPERATOR: &[Route] = &[
    ("GET", "/operator/users", "/operator/users", "{}"),
    ("GET", "/operator/users/USER", "/operator/users/USER", "{}"),
    ("PATCH", "/operator/users/USER", "/operator/users/USER/standing", r#"{"suspended": true}"#),
    ("DELETE", "/operator/users/USER", "/operator/users/USER/delete", r#"{"email": "bob@example.com"}"#),
    ("PUT", "/operator/users/USER/quota", "/operator/users/USER/quota", "{}"),
    ("POST", "/operator/users/USER/reset-link", "/operator/users/USER/reset-link", "{}"),
    ("GET", "/operator/invitations", "/operator/invitations", "{}"),
    ("POST", "/operator/invitations", "/operator/invitations", r#"{"email": "x@example.com"}"#),
    ("DELETE", "/operator/invitations/LINK", "/operator/invitations/LINK/withdraw", "{}"),
];

/// Ann is an operator, and the admin of a workspace with Bob and an open invitation.
struct Scene {
    app: TestApp,
    ann: Person,
    bob: Person,
    link: String,
}

impl Scene {
    fn new() -> Scene {
        let app = TestApp::start();
        let ann = person(&app, "ann@example.com", true);
        let (_, link) = ann.issue("/workspace/invitations", json!({ "email": "dee@example.com" }));
        Scene { bob: ann.member("bob@example.com"), app, ann, link }
    }

    fn fill(&self, path: &str) -> String {
        path.replace("USER", &self.bob.id.to_string()).replace("LINK", &self.link)
    }

    fn state(&self) -> [Value; 4] {
        ["/workspace", "/workspace/invitations", "/operator/users", "/operator/invitations"].map(|it| self.ann.read(it))
    }

    #[track_caller]
    fn assert_all(&self, who: &Person, routes: impl IntoIterator<Item = &'static Route>, status: u16) {
        for (method, api, page, body) in routes {
            let body: Value = serde_json::from_str(body).unwrap();
            let values =
                body.as_object().unwrap().iter().map(|(name, value)| (name, value.to_string().replace('"', "")));
            let values: Vec<_> = values.collect();
            let mut fields: Vec<_> = values.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
            if page.ends_with("/quota") {
                fields = vec![("daily", "1"), ("monthly", "1")];
            }
            if !page.is_empty() {
                let page = self.fill(page);
                let response = if *method == "GET" { who.get(&page) } else { who.post(&page, &fields) };
                assert_eq!(response.status, status, "{page}");
            }
            assert_eq!(who.api(method, &self.fill(api), body).status, status, "{method} {api}");
        }
    }
}

#[test]
fn members_and_other_workspaces_change_and_learn_nothing() {
    let scene = Scene::new();
    let member = scene.ann.member("cy@example.com");
    let stranger = person(&scene.app, "eve@example.com", false);
    let before = scene.state();
    scene.assert_all(&member, ADMIN.iter().chain(OPERATOR), 403);
    scene.assert_all(&stranger, OPERATOR, 403);
    scene.assert_all(&stranger, &ADMIN[3..], 404);
    // A workspace's invitation is not on the operators' list.
    scene.assert_all(&scene.ann, OPERATOR.last(), 404);
    assert_eq!(scene.state(), before);
    assert_eq!(emails(&stranger.read("/workspace/members")), ["eve@example.com"]);
    assert_eq!(stranger.read("/workspace/invitations")["count"], 0);
    assert!(!member.get("/workspace").text.contains("dee@example.com"));
}

#[test]
fn management_needs_a_token_made_for_it_or_a_session_with_its_csrf_token() {
    let scene = Scene::new();
    let app = &scene.app;
    let ann = &scene.ann;
    let before = scene.state();
    let plain = app.token(ann.id, EVERYTHING);
    let unknown = Client::new(&app.url, "szmk_unknown");
    let oauth = Client::new(&app.url, &OAuthClient::register(&app.url, public()).connect(ann).access);
    let own = ann.csrf();
    let others = scene.bob.csrf();
    for (method, api, page, body) in [OWN, ADMIN, OPERATOR].concat() {
        let api = format!("/api/v1{}", scene.fill(api));
        let page = scene.fill(page);
        let body = if method == "GET" { "" } else { body };
        assert_refused(&http(method, &format!("{}{api}", app.url), &[], body), 401, "unauthorized");
        assert_refused(&unknown.send(method, &api, &[], body), 401, "unauthorized");
        assert_refused(&plain.send(method, &api, &[], body), 403, "forbidden");
        assert_refused(&oauth.send(method, &api, &[], body), 403, "forbidden");
        if method != "GET" {
            for (token, site) in [("", "same-origin"), (&others, "same-origin"), (&own, "same-site")] {
                let headers = [("x-csrf-token", token), ("sec-fetch-site", site)];
                assert_refused(&ann.send(method, &api, &headers, body), 403, "forbidden");
                assert_eq!(ann.send("POST", &page, &headers[1..], format!("csrf={token}")).status, 403, "{page}");
            }
            assert_eq!(app.visitor().post(&page, &[]).header("location"), "/sign-in", "{page}");
        }
    }
    assert_eq!(scene.state(), before);

    let token = ann.management_token(app, EVERYTHING);
    assert_eq!(token.send("PATCH", "/api/v1/workspace", &[], "\u{feff}{\"name\": \"Lab\"}\r\n").json()["name"], "Lab");
    assert_refused(&token.send("PATCH", "/api/v1/workspace", &[], "{"), 400, "invalid_request");
    assert_refused(&token.send("PUT", "/api/v1/workspace", &[], ""), 405, "method_not_allowed");
    assert_refused(&token.send("GET", "/api/v1/operator/users/nobody", &[], ""), 404, "not_found");
    assert_refused(&token.send("GET", "/api/v1/nothing", &[], ""), 404, "not_found");
}

#[test]
fn another_site_cannot_sign_a_visitor_in() {
    let app = TestApp::start();
    person(&app, "ann@example.com", false);
    let form = format!("csrf={}&email=ann@example.com&password={PASSWORD}", app.visitor().csrf());
    assert_eq!(app.visitor().send("POST", "/sign-in", &[], form).status, 403);
}
