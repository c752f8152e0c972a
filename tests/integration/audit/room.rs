//! The record of a sent change stays for its whole retention, whatever its user or anyone else does next.

use bytesize::ByteSize;
use serde_json::{Value, json};
use sz_mcp::accounts::NewUser;
use sz_mcp::config::{Limits, Settings};
use sz_mcp::model::{Shelf, UserId};
use sz_mcp::simulator::Simulator;

use super::{get, list};
use crate::safety::{AP, rename, wlan};
use crate::support::app::{TestApp, User, WRITE, simulator};
use crate::support::{assert_mentions, eventually};

const ROOM: u64 = 100_000;

fn on_both_stores(change: impl Fn(&mut Limits), test: impl Fn(TestApp, &Simulator)) {
    let settings = |settings: &mut Settings| {
        settings.limits.audit_changes_per_user = ByteSize(ROOM);
        change(&mut settings.limits);
    };
    test(TestApp::on_sled(settings), &simulator());
    test(TestApp::on_postgres(settings), &simulator());
}

fn held(app: &TestApp, user: UserId) -> u64 {
    app.inside(async move |rooms| rooms.services.store.audit_bytes(Shelf::Changes, Some(user)).await.unwrap())
}

fn record_of(user: &User, reply: &Value) -> Value {
    get(user, &format!("/{}?limit=500", reply["run_id"].as_str().unwrap()))
}

/// A change with a body of 3,000 bytes, from a long program, and then refused changes with larger ones.
fn padded(user: &User, refusals: usize) -> Value {
    let code = format!(
        "const send = length => call({{method: 'PATCH', path: '{AP}', body: {{description: 'x'.repeat(length)}}}});
         const reply = await send(3000);
         for (let n = 0; n < {refusals}; n++) await send(10000);
         return reply.status ? 'sent' : reply.error // {}",
        "padding ".repeat(500)
    );
    user.tool(json!({ "code": code, "max_changes": 1 }))
}

/// Sends changes that have nothing to shed, until one is refused.
fn fill(user: &User) -> Value {
    let code = "for (let sent = 0; ; sent++) {
                    const reply = await call({method: 'DELETE', path: `/rkszones/z/wlans/${'9'.repeat(1500)}`});
                    if (!reply.status) return {sent, ...reply};
                }";
    user.tool(json!({ "code": code, "max_changes": 500 }))["result"].clone()
}

fn overview(app: &TestApp, name: &str) -> String {
    let new = NewUser { email: format!("{name}@example.com"), password: None, operator: true };
    let operator = app.inside(async move |rooms| rooms.accounts.create_user(new).await.unwrap().id);
    app.browser(operator).get("/operator").text
}

#[test]
fn padding_is_shed_and_the_record_of_a_deletion_stays() {
    on_both_stores(
        |_| (),
        |app, simulator| {
            let user = app.user(simulator, WRITE);
            let path = wlan(&user, "Guest");
            let deletion = user.run(&format!("await call({})", json!({ "method": "DELETE", "path": path })));
            let before = record_of(&user, &deletion);
            assert_eq!([&before["changes"][0]["path"], &before["changes"][0]["outcome"]], [path.as_str(), "done"]);

            let floods: Vec<_> = (0..12).map(|_| padded(&user, 15)).collect();
            assert!(floods.iter().all(|reply| reply["result"] == "sent"), "{floods:?}");
            eventually("the user is within their room", || held(&app, user.id) <= ROOM);
            let without_diff = |mut record: Value| {
                record["changes"][0].as_object_mut().unwrap().retain(|name, _| !name.starts_with("diff"));
                record
            };
            assert_eq!(without_diff(record_of(&user, &deletion)), without_diff(before));
            for reply in &floods {
                let record = record_of(&user, reply);
                let [change] = &record["changes"].as_array().unwrap()[..] else { panic!("{record}") };
                assert_eq!(json!([change["path"], change["cut"], change["body_bytes"]]), json!([AP, true, 3018]));
                assert_eq!(change["body"].as_str().unwrap().len(), 200);
                assert_eq!(record["change_counts"]["not_sent"], 15);
                assert_mentions(&record["program"], "dropped to make room");
            }
        },
    );
}

#[test]
fn a_user_without_room_sends_no_change_and_the_operator_is_told() {
    on_both_stores(
        |_| (),
        |mut app, simulator| {
            let user = app.user(simulator, WRITE);
            let other = app.user(simulator, WRITE);
            assert!(!overview(&app, "before").contains("space in the audit log"));
            let refusal = fill(&user);
            assert_eq!(refusal["error"], "quota_exceeded", "{refusal}");
            assert_mentions(&refusal["message"], "audit_changes_per_user");
            assert!((ROOM..ROOM + 15_000).contains(&held(&app, user.id)), "{}", held(&app, user.id));

            assert_eq!(user.call(rename("Lobby"))["error"], "quota_exceeded");
            assert_eq!(user.call(json!({ "path": AP }))["status"], 200);
            assert_eq!(user.result("return (await quota()).used_today"), 1);
            let arrived = simulator
                .requests()
                .iter()
                .filter(|request| request.path.contains("999") && request.method != "GET")
                .count();
            let run = get(&user, &format!("/{}?limit=500", list(&user, "q=999")[0]["id"].as_str().unwrap()));
            let recorded = run["changes"].as_array().unwrap().iter().filter(|change| change["status"].is_number());
            assert!(arrived > 20 && refusal["sent"] == arrived && recorded.count() == arrived, "{arrived}");

            eventually("it is counted", || app.rooms().services.metrics.audit_users_short_of_room.get() == 1);
            assert_mentions(overview(&app, "after"), "their changes are refused");
            assert_eq!(other.call(rename("Lobby"))["status"], 204);

            app.settings.limits.audit_changes_per_user = ByteSize(2 * ROOM);
            app.restart();
            assert!(fill(&user)["sent"].as_u64() > Some(20));
            app.clock.advance(app.settings.limits.audit_retention);
            eventually("age makes room", || held(&app, user.id) == 0);
            assert_eq!(user.call(rename("Lobby"))["status"], 204);
        },
    );
}

#[test]
fn other_accounts_take_neither_a_record_nor_a_body_nor_room() {
    on_both_stores(
        |limits| limits.audit_changes_size = ByteSize(ROOM / 2),
        |app, simulator| {
            let modest = app.user(simulator, WRITE);
            let first = padded(&modest, 0);
            let before = record_of(&modest, &first);
            let greedy = [(); 2].map(|()| app.user(simulator, WRITE));

            let floods = greedy.each_ref().map(|user| padded(user, 5));
            for (user, reply) in greedy.iter().zip(&floods) {
                eventually("the heaviest shed", || record_of(user, reply)["changes"][0]["cut"] == true);
            }
            greedy.iter().for_each(|user| assert_eq!(fill(user)["error"], "quota_exceeded"));
            eventually("the excess is counted", || app.rooms().services.metrics.audit_excess_bytes.get() > ROOM as i64);
            assert_mentions(overview(&app, "operator"), "outgrown");

            assert_eq!(record_of(&modest, &first), before);
            assert_eq!(padded(&modest, 0)["result"], "sent");
        },
    );
}
