use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use serde_json::{Value, json};
use sz_mcp::model::QuotaOverride;
use sz_mcp::simulator::Simulator;

use super::{AP, rename, start};
use crate::support::app::{READ, TestApp, WRITE, simulator};
use crate::support::client::{Client, tool_call, try_http};
use crate::support::process::demo_on;
use crate::support::{assert_mentions, eventually};

#[test]
fn a_run_is_charged_once_and_only_for_a_change_that_is_sent() {
    let (app, simulator, user) = start(WRITE);
    let read = user.run(&format!("await call({{path: '{AP}'}}); return quota()"));
    assert_eq!([&read["result"]["remaining_today"], &read["result"]["remaining_this_month"]], [50, 500]);
    assert!(read.get("quota").is_none() && read.get("run_id").is_none());

    let three = format!("await Promise.all([1, 2, 3].map(() => call({})))", rename("Lobby"));
    assert_eq!(app.token(user.id, READ).run(&three)["quota"]["used_today"], 0);
    let reply = user.run(&three);
    assert_eq!((&reply["quota"]["used_today"], simulator.counts().changes), (&json!(1), 3));
    assert!(reply["run_id"].is_string());

    simulator.set_password("changed");
    simulator.expire_tickets();
    assert_eq!(user.call(json!({ "path": AP }))["error"], "invalid_credentials");
    let reply = user.run(&three);
    assert_eq!(
        [&reply["quota"]["used_today"], &reply["calls"]["changes"][0]["outcome"]],
        [&json!(1), &json!("not_sent")]
    );
}

#[test]
fn allowances_return_at_the_ends_of_the_day_and_the_month() {
    let mut app = TestApp::with_limits(|limits| {
        limits.daily_change_runs = 2;
        limits.monthly_change_runs = 3;
    });
    let simulator = simulator();
    app.clock.set("2028-02-28T23:58:00Z".parse().unwrap());
    let user = app.user(&simulator, WRITE);
    let other = app.user(&simulator, WRITE);
    let allowed = |client: &Client| (0..3).take_while(|_| client.call(rename("Lobby"))["ok"] == true).count();
    assert_eq!(allowed(&user), 2);
    app.restart();
    let refusal = user.call(rename("Lobby"));
    assert_eq!(refusal["error"], "quota_exceeded");
    assert_mentions(&refusal["message"], "2 runs with changes a day are used up. They reset at 2028-02-29T00:00:00Z");
    assert_mentions(&refusal["message"], "ask the operator");
    assert_eq!(user.call(json!({ "path": AP }))["ok"], true);
    assert_eq!(allowed(&other), 2);

    app.clock.set("2028-02-29T00:00:00Z".parse().unwrap());
    assert_eq!(allowed(&user), 1);
    assert_mentions(user.call(rename("Lobby")), "3 runs with changes a month are used up. They reset at 2028-03-01T00");
    for still_spent in ["2028-02-29T23:58:00Z", "2028-01-31T12:00:00Z"] {
        app.clock.set(still_spent.parse().unwrap());
        assert_eq!(allowed(&user), 0, "{still_spent}");
    }
    app.clock.set("2028-03-01T00:00:00Z".parse().unwrap());
    assert_eq!(allowed(&user), 2);
    assert_eq!(simulator.counts().attempted_changes, 7);
}

#[test]
fn an_override_counts_from_the_next_run() {
    let (app, _simulator, user) = start(WRITE);
    let set_daily = |daily| {
        let id = user.id;
        let limits = QuotaOverride { daily, monthly: None };
        app.inside(async move |rooms| rooms.services.store.override_quota(id, limits).await.unwrap());
    };
    assert_eq!(user.call(rename("Lobby"))["ok"], true);
    set_daily(Some(0));
    assert_eq!(user.call(rename("Lobby"))["error"], "quota_exceeded");
    for (daily, left) in [(Some(70), 69), (Some(900), 499), (None, 49)] {
        set_daily(daily);
        assert_eq!(user.result("return quota()")["remaining_today"], left);
    }
}

/// Sends 200 runs of one change from more threads than a user has places, and returns how many ended `ok`.
fn race(client: &Client, meanwhile: impl FnOnce()) -> usize {
    let body = tool_call(json!({ "code": format!("return (await call({})).ok", rename("Lobby")) })).to_string();
    let url = format!("{}/mcp", client.url);
    let bearer = format!("Bearer {}", client.token);
    let headers = [("authorization", bearer.as_str()), ("content-type", "application/json")];
    let succeeded = AtomicUsize::new(0);
    let run = || {
        while let Ok(response) = try_http("POST", &url, &headers, body.as_bytes()) {
            let reply: Value = response.json()["result"]["content"][0]["text"].as_str().unwrap().parse().unwrap();
            if reply["error"]["code"] != "busy" {
                succeeded.fetch_add(usize::from(reply["result"].as_bool().expect("the run ends well")), Relaxed);
                break;
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..50 {
            scope.spawn(|| (0..4).for_each(|_| run()));
        }
        meanwhile();
    });
    succeeded.into_inner()
}

fn sent(simulator: &Simulator) -> usize {
    simulator.counts().attempted_changes
}

#[test]
fn two_hundred_racing_runs_send_exactly_fifty() {
    let (_app, simulator, user) = start(WRITE);
    assert_eq!((race(&user, || ()), sent(&simulator)), (50, 50));
}

#[test]
fn at_most_fifty_are_sent_across_kills() {
    let simulator = simulator();
    let folder = tempfile::tempdir().unwrap();
    simulator.set_latency(Duration::from_millis(20));
    for kill_at in [5, 20] {
        let gateway = demo_on(&simulator, folder.path(), "write");
        race(&gateway.client(), || {
            eventually("changes arrive", || sent(&simulator) >= kill_at);
            drop(gateway);
        });
    }
    let gateway = demo_on(&simulator, folder.path(), "write");
    race(&gateway.client(), || ());
    // Each kill can cut off four runs between their charge and their change.
    assert!((42..=50).contains(&sent(&simulator)), "{} were sent", sent(&simulator));
    assert_eq!(gateway.client().result("return quota()")["used_today"], 50);
}
