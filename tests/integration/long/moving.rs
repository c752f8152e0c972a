//! Exports follow their creator to another workspace.

use std::time::Duration;

use super::*;
use crate::support::app::READ;
use crate::support::assert_mentions;

const ROWS: &str = "return [{ a: 1 }]";

fn account(app: &TestApp, user: UserId) -> Value {
    app.browser(user).get("/api/v1/account").json()
}

/// The page on which the guest ends up.
fn accept(app: &TestApp, host: UserId, guest: UserId) -> Response {
    let invited = json!({ "email": account(app, guest)["email"] });
    let invitation = app.browser(host).fetch("POST", "/api/v1/workspace/invitations", invited).json();
    app.browser(guest).submit(&format!("{}/accept", invitation["url"].as_str().unwrap()), &[])
}

fn names(user: &User) -> Vec<String> {
    let exports = user.get("/exports").json();
    exports["results"].as_array().unwrap().iter().map(|export| export["name"].as_str().unwrap().into()).collect()
}

#[test]
fn accepting_an_invitation_brings_exports_along_with_their_schedules_and_files() {
    let (app, _simulator, guest) = start(READ);
    let host = app.user_without_controller(READ);
    let long = "n".repeat(64);
    guest.create(json!({ "name": "aps", "code": ROWS, "schedule": "0 3 * * *" }));
    guest.execute("aps");
    let file = guest.get("/exports/aps/file").text;
    guest.create(json!({ "name": long, "code": ROWS }));
    for name in ["aps", "aps-2", &long] {
        host.create(json!({ "name": name, "code": ROWS }));
    }

    assert_mentions(accept(&app, host.id, guest.id).text, "with your exports. It had the names of 2 of them");
    assert_eq!(names(&host), ["aps", "aps-2", "aps-3", &format!("{}-2", &long[2..]), &long]);
    let moved = host.get("/exports/aps-3/file");
    assert_eq!((moved.status, moved.text), (200, file));
    app.clock.advance(Duration::from_hours(24));
    assert_eq!(guest.settled("aps-3", 2)["status"], "done");
}

#[test]
fn a_member_takes_only_their_own_and_is_refused_if_they_would_not_fit() {
    let app = TestApp::with_limits(|limits| limits.exports_per_workspace = 3);
    let [owner, host] = [(); 2].map(|()| app.user_without_controller(READ));
    let guest = colleague(&app, owner.id, READ);
    for (user, name) in [(&owner, "stays"), (&guest, "one"), (&guest, "two"), (&host, "a"), (&host, "b")] {
        user.create(json!({ "name": name, "code": ROWS }));
    }
    assert_mentions(accept(&app, host.id, guest.id).text, "you have 2 and that workspace can take 1 more");
    assert_eq!(names(&guest), ["one", "stays", "two"]);
    guest.send("DELETE", "/api/v1/exports/two", &[], "");
    accept(&app, host.id, guest.id);
    assert_eq!([names(&owner), names(&guest)], [vec!["stays"], vec!["a", "b", "one"]]);
}

#[test]
fn exports_left_in_a_workspace_without_members_go_back_to_their_creator() {
    let mut app = TestApp::start();
    let owner = app.user_without_controller(READ);
    let member = colleague(&app, owner.id, READ);
    member.create(json!({ "name": "left", "code": ROWS }));
    let browser = app.browser(owner.id);
    browser.fetch("DELETE", &format!("/api/v1/workspace/members/{}", member.id), Value::Null);
    assert_eq!(names(&owner), ["left"]);
    browser.fetch("DELETE", "/api/v1/account", json!({ "email": account(&app, owner.id)["email"] }));
    assert_eq!(names(&member), ["left"]);

    // As an earlier release accepted an invitation.
    let host = app.user_without_controller(READ);
    let [from, to] =
        [&member, &host].map(|user| account(&app, user.id)["workspace"].as_str().unwrap().parse().unwrap());
    change_user(&app, member.id, UserChange::Place { from, to, admin: false });
    app.restart();
    eventually("the export is found", || names(&host) == ["left"]);
}
