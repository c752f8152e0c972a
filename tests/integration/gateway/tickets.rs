//! Logons, tickets and API versions.

use std::time::Duration;

use serde_json::{Value, json};
use sz_mcp::simulator::{Fault, Simulator, WhenFull};

use crate::support::app::{EVERYTHING, READ, TestApp, User, WRITE, form, simulator};
use crate::support::process::{Server, command};
use crate::support::{assert_mentions, eventually};

const THIRTY_CALLS: &str = r#"
    const replies = await Promise.all(Array.from({length: 30}, () => call({path: "/rkszones"})));
    return [...new Set(replies.map((reply) => reply.error ?? reply.status))]"#;

fn zones(user: &User) -> Value {
    user.call(json!({ "path": "/rkszones" }))
}

fn paths(simulator: &Simulator, ending: &str) -> Vec<String> {
    simulator.requests().into_iter().map(|request| request.path).filter(|path| path.ends_with(ending)).collect()
}

#[test]
fn thirty_calls_that_meet_no_ticket_or_a_dead_one_cause_one_logon() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    for logons in [1, 2, 3] {
        assert_eq!(user.result(THIRTY_CALLS), json!([200]));
        assert_eq!(simulator.counts().logons, logons);
        simulator.expire_tickets();
    }
}

#[test]
fn a_ticket_lasts_25_minutes_across_a_restart_and_is_then_logged_off() {
    let mut app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    zones(&user);
    app.restart();
    app.clock.advance(Duration::from_secs(24 * 60 + 30));
    zones(&user);
    assert_eq!(simulator.counts().logons, 1);
    app.clock.advance(Duration::from_secs(30));
    assert_eq!(user.result(THIRTY_CALLS), json!([200]));
    eventually("the old one is logged off", || simulator.counts().logoffs == 1);
    assert_eq!((simulator.counts().logons, simulator.counts().live_tickets), (2, 1));
}

#[test]
fn saving_and_deleting_flush_the_ticket() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    zones(&user);
    app.connect(&user, form(&simulator));
    eventually("it is logged off", || simulator.counts().live_tickets == 0);
    assert_eq!((&zones(&user)["status"], simulator.counts().logons), (&json!(200), 2));
    let id = user.id;
    app.inside(async move |rooms| rooms.controllers.delete_controller(id).await.unwrap());
    eventually("it is logged off again", || simulator.counts().live_tickets == 0);
    assert_eq!(user.run("return 1")["error"]["code"], "no_controller");
}

#[test]
fn a_refused_password_is_tried_once_until_the_credentials_are_saved() {
    let mut app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    simulator.set_password("changed by a colleague");
    assert_eq!(user.result(THIRTY_CALLS), json!(["invalid_credentials"]));
    app.restart();
    app.clock.advance(Duration::from_secs(86_400));
    assert_mentions(&zones(&user)["message"], "/controller");
    assert_eq!(simulator.counts().refused_logons, 1);
    app.connect(&user, form(&simulator));
    assert_eq!(zones(&user)["status"], 200);
}

#[test]
fn a_full_session_table_is_named_as_a_cause_and_an_evicted_ticket_is_replaced() {
    let app = TestApp::start();
    let simulator = simulator();
    let first = app.user(&simulator, READ);
    let second = app.user(&simulator, READ);
    simulator.cap_sessions(1, WhenFull::Refuse);
    zones(&first);
    assert_mentions(&zones(&second)["message"], "API sessions");
    app.connect(&second, form(&simulator));
    simulator.cap_sessions(1, WhenFull::EvictOldest);
    assert_eq!([&zones(&second)["status"], &zones(&first)["status"]], [200, 200]);
}

/// Ways for a logon to fail that say nothing of the password.
fn passing_failures() -> [fn(&Simulator); 5] {
    fn fail(simulator: &Simulator, fault: Fault) {
        simulator.inject(fault.on("/serviceTicket").method("POST"));
    }
    [
        |simulator| fail(simulator, Fault::reply(403, "<h1>Forbidden</h1>")),
        |simulator| fail(simulator, Fault::reply(401, r#"{"message":"Unauthorized"}"#)),
        |simulator| fail(simulator, Fault::reply(503, "")),
        |simulator| fail(simulator, Fault::DropBefore),
        |simulator| simulator.cap_sessions(simulator.counts().live_tickets, WhenFull::Refuse),
    ]
}

fn recover(app: &TestApp, simulator: &Simulator) {
    simulator.clear_faults();
    simulator.cap_sessions(64, WhenFull::Refuse);
    app.clock.advance(Duration::from_secs(30));
}

#[test]
fn a_logon_that_fails_for_any_cause_but_the_password_is_tried_again_within_30_seconds() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    for fail in passing_failures() {
        simulator.expire_tickets();
        fail(&simulator);
        assert_eq!(user.result(THIRTY_CALLS), json!(["invalid_host"]));
        recover(&app, &simulator);
        assert_eq!(zones(&user)["status"], 200);
    }
}

#[test]
fn a_password_that_was_sent_in_vain_is_not_sent_again_for_each_call() {
    let app = TestApp::with_limits(|limits| {
        limits.logon_retry = Duration::from_secs(60);
        limits.logon = Duration::from_secs(3);
    });
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    // The first meets no ticket, and the others one that has died.
    for fault in [
        Fault::reply(403, "<h1>Wrong credentials</h1>"),
        Fault::reply(401, ""),
        Fault::reply(401, r#"{"errorCode":401}"#),
        Fault::reply(401, r#"{"errorCode":202,"message":"Login blocked: maximum concurrent sessions reached"}"#),
        Fault::reply(500, r#"{"errorCode":0}"#),
        Fault::reply(200, r#"{"success":false}"#),
        Fault::Stall(Duration::from_secs(10)),
        Fault::DropBefore,
    ] {
        simulator.expire_tickets();
        simulator.reset_observations();
        simulator.inject(fault.on("/serviceTicket").method("POST"));
        (0..5).for_each(|_| assert_eq!(zones(&user)["error"], "invalid_host"));
        assert_eq!(simulator.requests().iter().filter(|request| request.method == "POST").count(), 1);
        assert!(paths(&simulator, "/rkszones").len() <= 1, "a dead ticket is not used again");
        simulator.clear_faults();
        app.clock.advance(Duration::from_secs(60));
        assert_eq!(zones(&user)["status"], 200);
    }
}

#[test]
fn a_reply_that_blames_the_password_is_a_refusal_whatever_its_code() {
    let app = TestApp::start();
    for (status, body) in [
        (401, json!({ "message": "Invalid username or password" })),
        (403, json!({ "errorCode": 211, "message": "Account is locked" })),
        (401, json!({ "errorCode": 201, "message": "Bad credentials." })),
        (401, json!({ "errorCode": 202, "message": "Session refused: too many attempts" })),
    ] {
        let simulator = simulator();
        let user = app.user(&simulator, READ);
        simulator.hide_api_info(true);
        simulator.inject(Fault::reply(status, body.to_string()).on("/serviceTicket"));
        for _ in 0..2 {
            assert_eq!(zones(&user)["error"], "invalid_credentials", "{body}");
            app.clock.advance(Duration::from_hours(1));
        }
        assert_eq!(paths(&simulator, "/serviceTicket").len(), 1, "{body}");
    }
}

#[test]
fn an_old_ticket_serves_until_a_new_one_can_be_had() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    zones(&user);
    for (round, fail) in (1..).zip(passing_failures()) {
        fail(&simulator);
        app.clock.advance(Duration::from_mins(25));
        assert_eq!(user.result(THIRTY_CALLS), json!([200]));
        assert_eq!(simulator.counts().logons, round);
        recover(&app, &simulator);
        assert_eq!(zones(&user)["status"], 200);
        eventually("it is replaced", || simulator.counts().logoffs == round);
    }
}

#[test]
fn a_demo_without_a_data_folder_logs_its_ticket_off_as_it_stops() {
    let simulator = simulator();
    let mut demo = command(&["demo", "--controller", &simulator.url(), "--pin", &simulator.pin()]);
    let mut demo =
        Server::start(demo.env("SZ_USERNAME", simulator.username()).env("SZ_PASSWORD", simulator.password()));
    demo.client().call(json!({ "path": "/rkszones" }));
    assert_eq!(simulator.counts().live_tickets, 1);
    rustix::process::kill_process(rustix::process::Pid::from_child(&demo.child), rustix::process::Signal::INT).unwrap();
    assert!(demo.child.wait().unwrap().success());
    assert_eq!(simulator.counts().live_tickets, 0);
}

#[test]
fn a_stalled_swagger_download_does_not_hold_up_runs_when_a_copy_is_stored() {
    let app = TestApp::with_limits(|limits| limits.controller_request = Duration::from_mins(5));
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    let program = "return (await list_tags()).count";
    let tags = user.result(program);
    simulator.reset_observations();
    // Longer than a run may take.
    simulator.inject(Fault::Stall(Duration::from_secs(120)).on("/openapi"));
    app.clock.advance(Duration::from_hours(1));
    (0..3).for_each(|_| assert_eq!(user.result(program), tags));
    eventually("the downloads have begun", || simulator.counts().requests >= 2);
    assert_eq!(simulator.counts().requests, 2, "one download for each surface");
}

#[test]
fn only_a_401_is_retried_and_only_once() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, WRITE);
    let reboot = || user.run(r#"return call({method: "PUT", path: "/aps/00:00:5E:00:53:01/reboot"})"#);
    let throttled = Fault::Reply { status: 429, headers: vec![("Retry-After".into(), "7".into())], body: "{}".into() };
    for (fault, sent, status, outcome) in [
        (Fault::reply(401, "{}").on("/aps").times(1), 2, 204, "done"),
        (Fault::reply(401, "{}").on("/aps"), 2, 401, "rejected"),
        (Fault::reply(403, "{}").on("/aps"), 1, 403, "rejected"),
        (Fault::reply(500, "{}").on("/aps"), 1, 500, "rejected"),
        (Fault::DropAfter.on("/aps"), 1, 0, "unknown"),
        (Fault::DropBefore.on("/aps"), 1, 0, "unknown"),
        (throttled.on("/aps"), 1, 429, "rejected"),
    ] {
        simulator.clear_faults();
        simulator.reset_observations();
        simulator.inject(fault);
        let reply = reboot();
        assert_eq!((paths(&simulator, "/reboot").len(), &reply["result"]["status"]), (sent, &json!(status)), "{reply}");
        assert_eq!(reply["calls"]["changes"][0]["outcome"], outcome);
    }
    assert_eq!(reboot()["result"]["retry_after"], 7);
}

#[test]
fn the_newest_version_is_used_on_both_surfaces_and_an_upgrade_is_followed() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    simulator.set_versions(&["v10_0", "v9_1", "v9_0"]);
    zones(&user);
    user.call(json!({ "method": "POST", "path": "/switch", "surface": "switchm", "body": {} }));
    assert_eq!(paths(&simulator, "/rkszones"), ["/wsg/api/public/v10_0/rkszones"]);
    assert_eq!(paths(&simulator, "/switch"), ["/switchm/api/v10_0/switch"]);

    // First with the ticket still alive, then with it lost in the restart.
    for (versions, newest) in [(["v20_0", "v21_10", "v21_9"], "v21_10"), (["v20_0", "v21_10", "v22_0"], "v22_0")] {
        simulator.set_versions(&versions);
        assert_eq!(user.result(THIRTY_CALLS), json!([200]));
        assert_mentions(paths(&simulator, "/rkszones").last().unwrap(), newest);
        simulator.expire_tickets();
    }
}

#[test]
fn candidates_are_tried_only_without_api_info_and_never_after_a_timeout() {
    let app = TestApp::with_limits(|limits| limits.version_probe = Duration::from_secs(2));
    let simulator = simulator();
    simulator.set_versions(&["v8_1", "v9_0"]);
    for fault in [Fault::reply(503, "{}"), Fault::reply(200, "<html>"), Fault::Stall(Duration::from_secs(10))] {
        simulator.inject(fault.on("/apiInfo").times(1));
        assert_eq!(zones(&app.user(&simulator, READ))["error"], "invalid_host");
        assert_eq!(paths(&simulator, "/serviceTicket").len(), 0);
    }
    simulator.hide_api_info(true);
    simulator.inject(Fault::Stall(Duration::from_secs(10)).on("/serviceTicket").times(1));
    let user = app.user(&simulator, READ);
    assert_mentions(&zones(&user)["message"], "within 2000ms");
    assert_eq!(paths(&simulator, "/serviceTicket").len(), 1);
    recover(&app, &simulator);
    assert_eq!(zones(&user)["status"], 200);
    assert_eq!(paths(&simulator, "/rkszones"), ["/wsg/api/public/v9_0/rkszones"]);
}

#[test]
fn a_slow_logon_is_an_invalid_host_for_all_who_waited() {
    let app = TestApp::with_limits(|limits| limits.logon = Duration::from_secs(3));
    let simulator = simulator();
    simulator.inject(Fault::Stall(Duration::from_secs(10)).on("/serviceTicket"));
    let code =
        r#"return (await Promise.all([1, 2, 3].map(() => call({path: "/rkszones"})))).map((reply) => reply.error)"#;
    assert_eq!(app.user(&simulator, READ).result(code), json!(vec!["invalid_host"; 3]));
    assert_eq!(paths(&simulator, "/serviceTicket").len(), 1);
}

#[test]
fn a_program_never_sees_a_ticket_or_the_password() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, EVERYTHING);
    simulator.inject(Fault::reply(500, format!("bad logon {}", simulator.password())).on("/serviceTicket").times(1));
    let failed_logon = zones(&user).to_string();
    assert!(failed_logon.contains("invalid_host") && !failed_logon.contains(&simulator.password()));

    recover(&app, &simulator);
    zones(&user);
    let ticket = simulator.requests().pop().unwrap().query.replace("serviceTicket=", "");
    simulator
        .inject(Fault::reply(500, format!("no handler for /rkszones?serviceTicket={ticket}")).on("/rkszones").times(1));
    simulator.inject(Fault::reply(200, r#"{"serviceTicket":"ST-of-another"}"#).on("/rkszones").times(1));
    assert_eq!(zones(&user)["body"], "no handler for /rkszones?serviceTicket=[masked]");
    assert_eq!(zones(&user)["body"]["serviceTicket"], "[masked]");

    simulator.reset_observations();
    for (method, path) in
        [("POST", "/serviceTicket"), ("delete", "//SERVICETICKET/"), ("DELETE", "/v13_1/service%54icket")]
    {
        assert_eq!(user.call(json!({ "method": method, "path": path }))["error"], "not_permitted");
    }
    assert_eq!(simulator.counts().requests, 0);
}
