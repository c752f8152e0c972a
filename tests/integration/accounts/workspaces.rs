use super::*;
use crate::support::assert_mentions;

fn set_admin(by: &Person, member: &Person, admin: bool) -> Response {
    by.api("PATCH", &format!("/workspace/members/{}", member.id), json!({ "admin": admin }))
}

fn remove(by: &Person, member: &Person) -> Response {
    by.api("DELETE", &format!("/workspace/members/{}", member.id), Value::Null)
}

#[test]
fn a_removed_member_keeps_an_account_and_loses_the_invitations_they_issued() {
    let app = TestApp::start();
    let ann = person(&app, "ann@example.com", false);
    let bob = ann.member("bob@example.com");
    assert_eq!(emails(&bob.read("/workspace/members")), ["ann@example.com", "bob@example.com"]);
    assert_eq!(bob.read("/account")["workspace_admin"], false);
    assert_eq!(ann.post(&format!("/workspace/members/{}/role", bob.id), &[("admin", "true")]).status, 303);
    let bobs = bob.invite("eve@example.com");
    let anns = ann.invite("cy@example.com");

    assert_mentions(ann.submit(&format!("/workspace/members/{}/remove", bob.id), &[]).text, "The member is removed.");
    assert_eq!(emails(&ann.read("/workspace/members")), ["ann@example.com"]);
    assert_eq!(emails(&bob.read("/workspace/members")), ["bob@example.com"]);
    assert_eq!([bobs, anns].map(|link| app.visitor().get(&link).status), [410, 200]);
}

#[test]
fn an_existing_account_joins_only_by_its_own_choice() {
    let app = TestApp::start();
    let [ann, bob, eve] = ["ann", "bob", "eve"].map(|name| person(&app, &format!("{name}@example.com"), false));
    let link = ann.invite("bob@example.com");
    assert_eq!(
        app.visitor().post(&link, &[("email", "bob@example.com"), ("password", "another password")]).status,
        409
    );
    assert_eq!(eve.post(&format!("{link}/accept"), &[]).status, 403);
    assert_mentions(bob.get(&link).text, "ann@example.com invites you");
    assert_eq!(emails(&ann.read("/workspace/members")), ["ann@example.com"]);

    assert_eq!(bob.post(&format!("{link}/accept"), &[]).status, 303);
    assert_eq!(emails(&bob.read("/workspace/members")), ["ann@example.com", "bob@example.com"]);
    assert_eq!(remove(&bob, &bob).status, 204);
    assert_eq!(bob.post(&format!("{link}/accept"), &[]).status, 410);
}

#[test]
fn a_workspace_is_never_left_without_an_admin() {
    let app = TestApp::start();
    let ann = person(&app, "ann@example.com", false);
    let cy = person(&app, "cy@example.com", false);
    assert_refused(&set_admin(&ann, &ann, false), 409, "last_admin");
    let bob = ann.member("bob@example.com");
    assert_refused(&remove(&ann, &ann), 409, "last_admin");
    let deletion = json!({ "email": "ann@example.com", "current_password": PASSWORD });
    assert_refused(&ann.api("DELETE", "/account", deletion), 409, "last_admin");
    assert_mentions(ann.submit(&format!("{}/accept", cy.invite("ann@example.com")), &[]).text, "without an admin");

    let mut admin = &ann;
    for _ in 0..10 {
        assert_eq!([&ann, &bob].map(|member| set_admin(admin, member, true).status), [200, 200]);
        let step_down = |person| set_admin(person, person, false).status;
        let statuses = std::thread::scope(|scope| {
            [&ann, &bob].map(|person| scope.spawn(move || step_down(person))).map(|thread| thread.join().unwrap())
        });
        admin = match statuses {
            [409, 200] => &ann,
            [200, 409] => &bob,
            _ => panic!("exactly one may step down: {statuses:?}"),
        };
    }
}

#[test]
fn a_name_has_at_most_a_hundred_characters() {
    let app = TestApp::start();
    let ann = person(&app, "ann@example.com", false);
    let rename = |name: String| ann.api("PATCH", "/workspace", json!({ "name": name })).status;
    assert_eq!([" ".into(), "a\nb".into(), "é".repeat(101), "é".repeat(100)].map(rename), [422, 422, 422, 200]);
    assert_eq!(ann.read("/workspace")["name"], "é".repeat(100));
}
