//! Schedules, on a clock that the tests move.

use serde_json::{Value, json};
use sz_mcp::model::{ExportChange, ExportConflict, UserChange};

use super::{FOR_EVER, Long, change_user, colleague, start};
use crate::support::app::{READ, TestApp, User, simulator};
use crate::support::{assert_mentions, eventually};

fn schedule(app: &TestApp, user: &User, now: &str, cron: &str) -> Value {
    app.clock.set(now.parse().unwrap());
    user.create(json!({ "name": "e", "code": "[1]", "schedule": cron, "time_zone": "America/New_York" }))["next_run"]
        .clone()
}

/// Moves to `now`, where execution number `count` is due, and gives the time after that.
#[track_caller]
fn fire(app: &TestApp, user: &User, now: &str, count: usize) -> Value {
    app.clock.set(now.parse().unwrap());
    let execution = user.settled("e", count);
    assert_eq!(
        json!([execution["status"], execution["scheduled"], user.history("e").len()]),
        json!(["done", true, count])
    );
    user.get("/exports/e").json()["next_run"].clone()
}

#[test]
fn a_time_that_the_clocks_skip_fires_once() {
    let (app, _simulator, user) = start(READ);
    assert_eq!(schedule(&app, &user, "2030-03-09T12:00Z", "30 2 * * *"), "2030-03-10T07:00:00Z");
    assert_eq!(fire(&app, &user, "2030-03-10T07:00Z", 1), "2030-03-11T06:30:00Z");
    assert_eq!(user.get("/export-quota").json()["used_today"], 0);
}

#[test]
fn a_time_that_the_clocks_repeat_fires_once_even_across_a_restart() {
    let (mut app, _simulator, user) = start(READ);
    assert_eq!(schedule(&app, &user, "2030-11-02T12:00Z", "30 1 * * *"), "2030-11-03T05:30:00Z");
    assert_eq!(fire(&app, &user, "2030-11-03T05:30Z", 1), "2030-11-04T06:30:00Z");
    app.clock.set("2030-11-03T06:30Z".parse().unwrap());
    app.restart();
    user.create(json!({ "name": "witness", "code": "[1]", "schedule": "0 7 * * *" }));
    app.clock.set("2030-11-03T07:00Z".parse().unwrap());
    user.settled("witness", 1);
    assert_eq!(user.history("e").len(), 1);
}

#[test]
fn missed_times_collapse_into_one_and_a_second_replica_finds_it_taken() {
    let (app, _simulator, user) = start(READ);
    let due = schedule(&app, &user, "2030-06-01T00:10Z", "0 * * * *").as_str().unwrap().parse().unwrap();
    assert_eq!(fire(&app, &user, "2030-06-04T09:20Z", 1), "2030-06-04T10:00:00Z");
    let again = app.inside(async move |rooms| {
        let store = &rooms.services.store;
        let id = store.due_exports(jiff::Timestamp::MAX, 1).await.unwrap()[0].id;
        store.change_export(id, &ExportChange::Fire { due, next: None, execution: None }).await.unwrap().err()
    });
    assert_eq!(again, Some(ExportConflict::Gone));
}

#[test]
fn a_suspended_creator_s_time_is_skipped_and_a_missing_controller_is_a_failure() {
    let (app, _simulator, admin) = start(READ);
    let creator = colleague(&app, admin.id, READ);
    schedule(&app, &creator, "2030-06-01T00:10Z", "0 * * * *");
    change_user(&app, creator.id, UserChange::Suspended(true));
    app.clock.set("2030-06-01T01:01Z".parse().unwrap());
    let is_due =
        async |rooms: sz_mcp::doors::kit::Rooms| rooms.services.store.due_exports(rooms.services.clock.now(), 1).await;
    eventually("the time is skipped", || app.inside(is_due).unwrap().is_empty());
    assert!(admin.history("e").is_empty());

    change_user(&app, creator.id, UserChange::Suspended(false));
    app.clock.set("2030-06-01T02:01Z".parse().unwrap());
    assert_mentions(&admin.settled("e", 1)["problem"], "has no controller");
}

#[test]
fn one_users_stuck_schedules_leave_room_for_anothers_and_whoever_has_none_running_goes_first() {
    let app = TestApp::with_limits(|limits| {
        limits.scheduled_exports = 6;
        // Longer than the clock's jumps.
        limits.run_lease = std::time::Duration::from_secs(600);
    });
    let simulator = simulator();
    let [greedy, modest] = [(); 2].map(|()| app.user(&simulator, READ));
    let also_greedy = app.user(&simulator, READ);
    let stuck = |user: &User, cron: &str| {
        for number in 0..8 {
            user.create(json!({ "name": format!("e{number}"), "code": FOR_EVER, "schedule": cron }));
        }
    };
    let started = |user: &User| (0..8).filter(|number| !user.history(&format!("e{number}")).is_empty()).count();
    app.clock.set("2030-06-01T00:00:30Z".parse().unwrap());
    stuck(&greedy, "1 0 * * *");
    stuck(&also_greedy, "2 0 * * *");
    modest.create(json!({ "name": "e", "code": "[1]", "schedule": "3 0 * * *" }));

    app.clock.set("2030-06-01T00:01:01Z".parse().unwrap());
    eventually("their share is taken", || started(&greedy) == 4);
    // Two places are left, and a dozen exports have been due for longer than the modest one.
    app.clock.set("2030-06-01T00:03:01Z".parse().unwrap());
    assert_eq!(modest.settled("e", 1)["status"], "done");
    assert_eq!(started(&greedy), 4);
}
