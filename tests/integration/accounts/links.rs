use super::*;
use crate::support::assert_mentions;
use crate::support::process::{Server, command};

fn join(app: &TestApp, link: &str, email: &str) -> u16 {
    app.visitor().post(link, &[("email", email), ("password", PASSWORD)]).status
}

#[test]
fn the_first_operator_comes_from_a_printed_link_that_is_never_logged() {
    let folder = tempfile::tempdir().unwrap();
    let serve = |more: &[&str]| Server::start(command(&["serve"]).arg("--data-dir").arg(folder.path()).args(more));
    let secret = |server: &Server, key| server.fact(key).strip_prefix(server.fact("url")).unwrap().to_owned();
    let earlier = secret(&serve(&[]), "setup_url");

    let server = serve(&[]);
    let browser = Browser::new(server.fact("url"));
    let link = secret(&server, "setup_url");
    assert_mentions(browser.get(&link).text, "Set up this gateway");
    assert_eq!(browser.post(&link, &[("email", "op@example.com"), ("password", PASSWORD)]).status, 303);
    assert_eq!(browser.get("/operator/users").status, 200);
    for used in [&link, &earlier] {
        assert_eq!(browser.post(used, &[("email", "late@example.com"), ("password", PASSWORD)]).status, 410);
    }
    assert_mentions(server.log(), "/join/{link}");
    assert!(!server.log().contains(&link["/join/".len()..]) && !server.log().contains(PASSWORD));
    drop(server);

    let recover = || serve(&["--reset-link", "OP@example.com"]);
    let earlier = secret(&recover(), "reset_url");
    let server = recover();
    assert_eq!(server.facts.get("setup_url"), None);
    let browser = Browser::new(server.fact("url"));
    assert_eq!(browser.get(server.fact("reset_url")).status, 200);
    assert_eq!(browser.post(&earlier, &[("password", "a newer password")]).status, 303);
    assert_eq!(browser.get("/operator/users").status, 200);
    assert_eq!(Browser::new(server.fact("url")).get(server.fact("reset_url")).status, 410);
}

#[test]
fn going_back_to_a_link_just_used_leads_home() {
    let app = TestApp::start();
    let operator = person(&app, "op@example.com", true);
    let browser = app.visitor();
    let go_back = |link: &str| {
        assert_eq!(browser.get(link).header("location"), "/");
        let home = browser.get("/");
        assert_mentions(home.between("notice stack info", "</p>"), "You are signed in as ann@example.com");
        assert_eq!(app.visitor().get(link).status, 410);
    };
    let invitation = operator.issue("/operator/invitations", json!({ "email": "ann@example.com" })).0;
    browser.post(&invitation, &[("email", "ann@example.com"), ("password", PASSWORD)]);
    go_back(&invitation);

    let invitation = operator.invite("ann@example.com");
    browser.post(&format!("{invitation}/accept"), &[]);
    go_back(&invitation);

    let id = browser.get("/api/v1/account").json()["id"].as_str().unwrap().to_owned();
    let reset = operator.issue(&format!("/operator/users/{id}/reset-link"), Value::Null).0;
    browser.post(&reset, &[("password", "a newer password")]);
    go_back(&reset);
}

#[test]
fn setup_links_last_a_day_and_racing_ones_make_one_operator() {
    let app = TestApp::start();
    let link = || app.inside(async |rooms| rooms.accounts.setup_link().await.unwrap().unwrap().url.expose().to_owned());
    let old = link();
    app.clock.advance(DAY - MINUTE);
    assert_eq!(app.visitor().get(&old).status, 200);
    app.clock.advance(MINUTE);
    assert_eq!(app.visitor().get(&old).status, 410);

    let links = [(); 4].map(|()| link());
    let app = &app;
    let mut statuses = std::thread::scope(|scope| {
        let racers = [0, 1, 2, 3].map(|n| (links[n].as_str(), format!("op{n}@example.com")));
        racers.map(|(link, email)| scope.spawn(move || join(app, link, &email))).map(|thread| thread.join().unwrap())
    });
    statuses.sort();
    assert_eq!(statuses, [303, 410, 410, 410]);
}

#[test]
fn an_invitation_works_once_for_its_email_for_seven_days() {
    let app = TestApp::start();
    let operator = person(&app, "op@example.com", true);
    let invite = |email| operator.issue("/operator/invitations", json!({ "email": email })).0;
    let replaced = invite("ann@example.com");
    let late = invite("bob@example.com");
    let page = operator.submit("/operator/invitations", &[("email", "Ann@example.com")]);
    let link = page.between("<pre>", "</pre>");
    assert!(!operator.get("/operator/invitations").text.contains(link), "it is shown once");
    assert_eq!(join(&app, &replaced, "ann@example.com"), 410);

    app.clock.advance(7 * DAY - MINUTE);
    assert_eq!(app.visitor().get(&link.replace("/join/", "/reset/")).status, 410);
    assert_eq!(
        ["eve@example.com", "ann@example.com", "ann@example.com"].map(|it| join(&app, link, it)),
        [422, 303, 410]
    );
    let ann = &operator.read("/operator/users?search=ann")["results"][0];
    assert_eq!((&ann["operator"], &ann["workspace_admin"]), (&json!(false), &json!(true)));
    assert_ne!(ann["workspace"], operator.read("/workspace")["id"]);

    assert_eq!(emails(&operator.read("/operator/invitations")), ["bob@example.com"]);
    app.clock.advance(MINUTE);
    assert_eq!(join(&app, &late, "bob@example.com"), 410);
    assert_eq!(operator.read("/operator/invitations")["count"], 0);
}

#[test]
fn open_invitations_are_bounded_and_can_be_withdrawn() {
    let app = TestApp::with_limits(|limits| limits.open_invitations = 1);
    let ann = person(&app, "ann@example.com", false);
    let (link, id) = ann.issue("/workspace/invitations", json!({ "email": "bob@example.com" }));
    assert_refused(
        &ann.api("POST", "/workspace/invitations", json!({ "email": "cy@example.com" })),
        422,
        "invalid_field",
    );
    assert_eq!(ann.post(&format!("/workspace/invitations/{id}/withdraw"), &[]).status, 303);
    assert_eq!(join(&app, &link, "bob@example.com"), 410);
    assert_eq!(join(&app, &ann.invite("cy@example.com"), "cy@example.com"), 303);
}

#[test]
fn a_reset_link_works_once_for_a_day_ends_sessions_and_lifts_the_throttle() {
    let app = TestApp::with_limits(|limits| limits.sign_in_failures_per_account = 1);
    let operator = person(&app, "op@example.com", true);
    let ann = person(&app, "ann@example.com", false);
    let issue = || operator.issue(&format!("/operator/users/{}/reset-link", ann.id), Value::Null).0;
    let reset = |link: &str, password| app.visitor().post(link, &[("password", password)]).status;
    let expired = issue();
    app.clock.advance(DAY);
    assert_eq!(reset(&expired, "a newer password"), 410);

    let replaced = issue();
    let link = issue();
    app.clock.advance(DAY - MINUTE);
    assert_eq!(reset(&replaced, "a newer password"), 410);
    assert_eq!(join(&app, &link.replace("/reset/", "/join/"), "eve@example.com"), 410);
    assert_eq!([(); 2].map(|()| sign_in(&app.visitor(), "ann@example.com", "a guess").status), [422, 429]);
    assert_eq!(["short", "a newer password", "a third password"].map(|it| reset(&link, it)), [422, 303, 410]);
    assert!(!is_signed_in(&ann));
    assert_eq!(sign_in(&ann, "ann@example.com", "a newer password").status, 303);

    let overtaken = issue();
    let body = json!({ "current_password": "a newer password", "password": PASSWORD });
    assert_eq!(ann.api("PUT", "/account/password", body).status, 204);
    assert_eq!(reset(&overtaken, "a third password"), 410);
}

#[test]
fn a_suspended_users_reset_link_changes_nothing_until_they_are_reinstated() {
    let app = TestApp::start();
    let operator = person(&app, "op@example.com", true);
    let user = format!("/operator/users/{}", person(&app, "ann@example.com", false).id);
    let link = operator.issue(&format!("{user}/reset-link"), Value::Null).0;
    operator.api("PATCH", &user, json!({ "suspended": true }));
    for page in [app.visitor().get(&link), app.visitor().post(&link, &[("password", "a newer password")])] {
        assert_eq!(page.status, 403);
        assert_mentions(page.text, "This account is suspended, so its password cannot be changed.");
    }
    operator.api("PATCH", &user, json!({ "suspended": false }));
    assert_eq!(sign_in(&app.visitor(), "ann@example.com", PASSWORD).status, 303);
    assert_eq!(app.visitor().post(&link, &[("password", "a newer password")]).status, 303);
}

#[test]
fn no_older_invitation_lets_a_deleted_user_back_in() {
    let app = TestApp::start();
    let operator = person(&app, "op@example.com", true);
    let admin = person(&app, "admin@example.com", false);
    let unused = [
        operator.issue("/operator/invitations", json!({ "email": "ann@example.com" })).0,
        operator.invite("ann@example.com"),
    ];
    let similar = operator.invite("ann@example.com.au");
    let ann = admin.member("ann@example.com");
    let deletion =
        operator.api("DELETE", &format!("/operator/users/{}", ann.id), json!({ "email": "ann@example.com" }));
    assert_eq!(deletion.status, 204);
    assert_eq!(unused.map(|link| join(&app, &link, "ann@example.com")), [410, 410]);
    assert_eq!(join(&app, &similar, "ann@example.com.au"), 303);
    assert_eq!(join(&app, &admin.invite("ann@example.com"), "ann@example.com"), 303);
}
