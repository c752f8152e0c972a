//! Two gateways on one database.

use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use sz_mcp::model::UserChange;

use crate::support::app::{READ, TestApp, User, WRITE, form, simulator};
use crate::support::client::{Client, tool_call};
use crate::support::eventually;

/// The promise itself, not a guess at how long something takes.
const A_SECOND: Duration = Duration::from_secs(1);

fn through(apps: [&TestApp; 2], user: &User) -> [Client; 2] {
    apps.map(|app| Client::new(&app.url, &user.token))
}

fn at_once(clients: &[Client; 2], times: usize, code: &str) -> Vec<Value> {
    thread::scope(|scope| {
        let runs: Vec<_> = (0..times).map(|number| scope.spawn(move || clients[number % 2].result(code))).collect();
        runs.into_iter().map(|run| run.join().unwrap()).collect()
    })
}

#[test]
fn they_share_one_ticket_and_one_takes_up_the_others_replacement_at_once() {
    let first = TestApp::on_postgres(|_| ());
    let simulator = simulator();
    let second = first.replica();
    let clients = through([&first, &second], &first.user(&simulator, READ));
    let read = "return (await call({path: '/rkszones'})).status";
    for logons in [1, 2] {
        assert!(clients.iter().all(|client| client.result(read) == 200));
        assert_eq!(simulator.counts().logons, logons);
        simulator.expire_tickets();
    }
    assert_eq!(at_once(&clients, 8, read), [200; 8]);
    eventually("a ticket that lost the race is logged off", || simulator.counts().live_tickets == 1);
}

#[test]
fn a_revocation_a_suspension_and_new_credentials_reach_the_other_within_a_second() {
    let first = TestApp::on_postgres(|_| ());
    let old = simulator();
    let new = simulator();
    let second = first.replica();
    let users = [(); 3].map(|()| first.user(&old, READ));
    let status = |user: &User| {
        let call = tool_call(json!({ "code": "await call({path: '/rkszones'})" })).to_string();
        Client::new(&second.url, &user.token).send("POST", "/mcp", &[], call).status
    };
    for _ in 0..2 {
        assert_eq!(users.each_ref().map(status), [200; 3]);
    }
    let revoked = users[0].id;
    let suspended = users[1].id;
    first.inside(async move |rooms| {
        let store = &rooms.services.store;
        store.revoke_token(revoked, store.tokens_of(revoked).await.unwrap()[0].id).await.unwrap();
        store.change_user(suspended, &UserChange::Suspended(true), None).await.unwrap().unwrap();
    });
    first.connect(&users[2], form(&new));
    thread::sleep(A_SECOND);
    new.reset_observations();
    assert_eq!(users.each_ref().map(status), [401, 401, 200]);
    assert!(new.requests().iter().any(|request| request.path.ends_with("/rkszones")));
}

#[test]
fn a_quota_is_exact_between_them() {
    let first = TestApp::on_postgres(|settings| settings.limits.daily_change_runs = 5);
    let simulator = simulator();
    let second = first.replica();
    let clients = through([&first, &second], &first.user(&simulator, WRITE));
    let change =
        "return (await call({method: 'POST', path: '/rkszones', body: {name: 'z' + Math.random()}})).error ?? 'sent'";
    let outcomes = at_once(&clients, 16, change);
    let count = |outcome: &str| outcomes.iter().filter(|each| *each == outcome).count();
    assert_eq!((count("sent"), count("quota_exceeded")), (5, 11), "{outcomes:?}");
    assert_eq!(
        simulator.requests().iter().filter(|sent| sent.method == "POST" && sent.path.ends_with("/rkszones")).count(),
        5
    );
}

#[test]
fn a_background_run_is_collected_and_cancelled_from_the_other() {
    let first = TestApp::on_postgres(|_| ());
    let simulator = simulator();
    let second = first.replica();
    let [starter, other] = through([&first, &second], &first.user(&simulator, READ));
    let start = |code: &str| starter.tool(json!({ "code": code, "background": true }))["run_id"].clone();
    let short = start("await sleep(3000); return 7");
    eventually("the result is collected", || other.tool(json!({ "run_id": short }))["result"] == 7);
    let long = start("for (;;) await sleep(100)");
    other.tool(json!({ "run_id": long, "cancel": true }));
    eventually("it is cancelled", || starter.tool(json!({ "run_id": long }))["status"] == "cancelled");
}
