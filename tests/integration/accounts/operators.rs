use super::*;
use crate::support::app::{EVERYTHING, READ, WRITE, simulator};
use crate::support::assert_mentions;
use crate::support::client::tool_call;

#[test]
fn suspension_stops_sessions_and_tokens_on_the_next_request() {
    let app = TestApp::start();
    let operator = person(&app, "op@example.com", true);
    let ann = person(&app, "ann@example.com", false);
    let token = ann.management_token(&app, READ);
    let invitation = ann.invite("bob@example.com");
    let statuses = || {
        let mcp = token.send("POST", "/mcp", &[], tool_call(json!({ "code": "return 1" })).to_string());
        let signed_in = sign_in(&app.visitor(), "ann@example.com", PASSWORD);
        [ann.get("/account"), token.send("GET", "/api/v1/account", &[], ""), mcp, signed_in].map(|it| it.status)
    };
    let suspend = |on| operator.post(&format!("/operator/users/{}/standing", ann.id), &[("suspended", on)]).status;
    assert_eq!(statuses(), [200, 200, 200, 303]);
    assert_eq!(suspend("true"), 303);
    assert_eq!(statuses(), [303, 401, 401, 403]);
    assert_eq!(app.visitor().get(&invitation).status, 410);
    assert_eq!(sign_in(&app.visitor(), "ann@example.com", "a guess").status, 422, "a stranger learns nothing");
    assert_eq!(suspend("false"), 303);
    assert_eq!(statuses(), [200, 200, 200, 303]);
}

#[test]
fn the_gateway_is_never_left_without_an_operator() {
    let app = TestApp::start();
    let first = person(&app, "op@example.com", true);
    let second = person(&app, "ann@example.com", true);
    let set = |whom: &Person, body| first.api("PATCH", &format!("/operator/users/{}", whom.id), body);
    assert_refused(&set(&first, json!({ "suspended": true })), 403, "forbidden");
    assert_eq!(set(&second, json!({ "suspended": true })).status, 200);
    assert_refused(&set(&first, json!({ "operator": false })), 409, "last_operator");
    let deletion = json!({ "email": "op@example.com", "current_password": PASSWORD });
    assert_refused(&first.api("DELETE", "/account", deletion), 409, "last_operator");

    assert_eq!(set(&second, json!({ "suspended": false })).status, 200);
    let (link, _) = first.issue(&format!("/operator/users/{}/reset-link", second.id), Value::Null);
    assert_eq!(set(&first, json!({ "operator": false })).status, 200);
    assert_eq!([first.get("/operator/users").status, app.visitor().get(&link).status], [403, 410]);
}

#[test]
fn a_quota_set_by_an_operator_binds_the_next_run() {
    let app = TestApp::start();
    let simulator = simulator();
    let operator = person(&app, "op@example.com", true);
    let user = app.user(&simulator, WRITE);
    let path = format!("/operator/users/{}/quota", user.id);
    assert_mentions(operator.post(&path, &[("daily", "-1"), ("monthly", "")]).text, "Give a whole number");
    assert_eq!(operator.post(&path, &[("daily", " 0 "), ("monthly", "")]).status, 303);
    let change = json!({ "method": "POST", "path": "/rkszones", "body": { "name": "New" } });
    assert_eq!(user.call(change)["error"], "quota_exceeded");

    assert_refused(&operator.api("PUT", &path, json!({ "daily": 7 })), 400, "invalid_request");
    let quota = operator.api("PUT", &path, json!({ "monthly_limit": 7 })).json();
    assert_eq!((&quota["daily_limit"], &quota["monthly_limit"]), (&json!(50), &json!(7)));
}

#[test]
fn users_are_paged_and_found_by_email_or_domain() {
    let app = TestApp::start();
    let operator = person(&app, "op@b.example", true);
    app.inside(async |rooms| {
        let users = (0..210).map(|n| NewUser { email: format!("u{n:03}@a.example"), password: None, operator: false });
        futures_util::future::try_join_all(users.map(|new| rooms.accounts.create_user(new))).await.unwrap();
    });
    let page = |query: &str| operator.read(&format!("/operator/users?{query}"));
    assert_eq!(["", "limit=999", "offset=200", "offset=999"].map(|query| emails(&page(query)).len()), [50, 200, 11, 0]);
    assert_mentions(&page("")["warnings"], "offset=50");
    assert_eq!(page("offset=161").get("warnings"), None);
    assert_eq!(emails(&page("search=+U20&offset=8")), ["u208@a.example", "u209@a.example"]);
    assert_eq!(emails(&page("search=@B.example")), ["op@b.example"]);
    assert_eq!(
        operator.get("/operator/users?search=u&offset=50").between("rel=\"next\" href=\"", "\""),
        "?search=u&#38;offset=100"
    );
    assert_refused(&operator.api("GET", "/operator/users?limit=many", Value::Null), 400, "invalid_request");
}

#[test]
fn a_token_gets_no_session_that_would_outrank_it() {
    let app = TestApp::start();
    let operator = person(&app, "op@example.com", true);
    let ann = person(&app, "ann@example.com", false);
    for (access, expected) in [(WRITE, [403, 403]), (EVERYTHING, [201, 200])] {
        let token = operator.management_token(&app, access);
        let reset = token.send("POST", &format!("/api/v1/operator/users/{}/reset-link", operator.id), &[], "");
        let promote = token.send("PATCH", &format!("/api/v1/operator/users/{}", ann.id), &[], r#"{"operator":true}"#);
        assert_eq!([reset.status, promote.status], expected);
    }

    let id = app.user_without_controller(READ).id;
    let passwordless = Person { id, browser: app.browser(id) };
    let body = json!({ "password": PASSWORD });
    let token = passwordless.management_token(&app, READ);
    assert_eq!(token.send("PUT", "/api/v1/account/password", &[], body.to_string()).status, 403);
    assert_eq!(passwordless.api("PUT", "/account/password", body).status, 204);
}

#[test]
fn an_operator_sees_the_members_of_any_workspace() {
    let app = TestApp::start();
    let operator = person(&app, "op@example.com", true);
    let ann = person(&app, "ann@example.com", false);
    let bob = ann.member("bob@example.com");
    let members = format!("/operator/users/{}/members", ann.id);
    assert_eq!(emails(&operator.read(&members)), ["ann@example.com", "bob@example.com"]);
    assert_refused(&ann.api("GET", &members, Value::Null), 403, "forbidden");
    let page = operator.get(&format!("/operator/users/{}", ann.id));
    assert!(page.text.contains(&format!(r#"href="/operator/users/{}">bob@example.com"#, bob.id)));
}
