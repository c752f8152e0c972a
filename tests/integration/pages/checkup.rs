//! Test connection.

use std::io::Write;
use std::net::TcpListener;
use std::time::Duration;

use serde_json::{Value, json};
use sz_mcp::simulator::{Fault, Service, Swagger, WhenFull};

use super::{ZONES, newcomer, save, saved, test};
use crate::support::app::{TestApp, simulator};
use crate::support::port::ReservedPort;
use crate::support::{assert_mentions, eventually};

/// The step that stopped a test, whose successors must all have been skipped.
#[track_caller]
fn failure(checkup: &Value) -> &Value {
    let steps = checkup["steps"].as_array().unwrap_or_else(|| panic!("not a test: {checkup}"));
    let failed = steps.iter().position(|step| step["status"] != "passed").unwrap();
    assert_eq!((&checkup["ok"], &steps[failed]["status"]), (&json!(false), &json!("failed")), "{checkup}");
    assert!(steps[failed + 1..].iter().all(|step| step["status"] == "skipped"), "{checkup}");
    assert!(steps[failed]["mend"].is_string());
    &steps[failed]
}

#[test]
fn passes_six_steps_and_replaces_the_ticket_even_with_no_session_to_spare() {
    let app = TestApp::start();
    let simulator = simulator();
    let (user, browser) = newcomer(&app);
    simulator.cap_sessions(1, WhenFull::Refuse);
    assert_eq!(save(&browser, &simulator, json!({})).json()["test"]["ok"], true);
    assert_eq!(user.result(ZONES)["status"], 200);

    let checkup = test(&browser);
    let steps = checkup["steps"].as_array().unwrap();
    let names: Vec<_> = steps.iter().map(|step| step["step"].as_str().unwrap()).collect();
    assert_eq!(names, ["address", "tls", "api_version", "logon", "rights", "catalog"]);
    assert!(steps.iter().all(|step| step["status"] == "passed"), "{checkup}");
    assert_eq!(user.result(ZONES)["status"], 200);
    let counts = simulator.counts();
    assert_eq!((counts.logons, counts.logoffs, counts.live_tickets), (2, 1, 1));
}

#[test]
fn names_the_step_that_failed_and_its_fix() {
    let app = TestApp::start();
    let simulator = simulator();
    let (_, browser) = newcomer(&app);
    let fails_at = |changes: Value, step: &str, fix: &str| {
        let saved = save(&browser, &simulator, changes).json();
        assert_eq!(failure(&saved["test"])["step"], step, "{saved}");
        assert_mentions(failure(&saved["test"]), fix);
        simulator.clear_faults();
    };

    let plain = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = plain.local_addr().unwrap().to_string();
    std::thread::scope(|scope| {
        let answer = |_| {
            let mut stream = plain.accept().unwrap().0;
            let _ = stream.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n");
            stream
        };
        let server = scope.spawn(move || (0..2).map(answer).collect::<Vec<_>>());
        fails_at(json!({ "host": host }), "tls", "does not speak TLS");
        drop(server.join());
    });
    let closed = ReservedPort::any();
    fails_at(json!({ "host": closed.address }), "address", "Check the port");
    simulator.inject(Fault::reply(200, "<html>").on("/apiInfo"));
    fails_at(json!({}), "api_version", "does not look like a SmartZone");
    fails_at(json!({ "password": "wrong" }), "logon", "refused the username or password");
    simulator.inject(Fault::reply(401, "{}").on("/userGroups"));
    fails_at(json!({}), "rights", "proxy");
}

#[test]
fn a_private_address_is_not_dialled_and_gets_the_line_for_the_operator() {
    let app = TestApp::with_settings(|settings| settings.controllers.allow.clear());
    let simulator = simulator();
    let (_, browser) = newcomer(&app);
    assert_eq!(failure(&save(&browser, &simulator, json!({})).json()["test"])["step"], "address");
    assert_mentions(browser.get("/controller").text, "controllers.allow = [");
    assert_eq!(simulator.counts().connections, 0);
}

#[test]
fn an_unknown_or_changed_certificate_stops_it_before_any_request() {
    let app = TestApp::start();
    let simulator = simulator();
    let (_, browser) = newcomer(&app);
    let first = save(&browser, &simulator, json!({ "pins": [] })).json()["test"].take();
    assert_eq!((&failure(&first)["step"], &first["fingerprint"]), (&json!("tls"), &json!(simulator.pin())));
    assert_eq!(simulator.counts().requests, 0);

    save(&browser, &simulator, json!({}));
    simulator.swap_certificate().unwrap();
    simulator.reset_observations();
    let changed = test(&browser);
    assert_mentions(failure(&changed), "not the one that was approved");
    assert_eq!((&changed["fingerprint"], simulator.counts().requests), (&json!(simulator.pin()), 0));
}

#[test]
fn a_domain_account_an_old_release_and_a_missing_catalog_all_pass() {
    let app = TestApp::start();
    let simulator = simulator();
    let (_, browser) = newcomer(&app);
    simulator.scope_account_to_domain(true);
    simulator.hide_api_info(true);
    simulator.set_swagger(Service::Wireless, Swagger::Hidden);
    let checkup = save(&browser, &simulator, json!({})).json()["test"].take();
    assert_eq!((&checkup["ok"], &checkup["steps"][5]["status"]), (&json!(true), &json!("warning")), "{checkup}");
    assert_mentions(&checkup["steps"][4], "WLAN (full access)");
}

#[test]
fn it_lets_a_refused_password_be_tried_again() {
    let app = TestApp::start();
    let simulator = simulator();
    let (user, browser) = newcomer(&app);
    save(&browser, &simulator, json!({ "password": "the next one" }));
    simulator.set_password("the next one");
    assert_eq!(user.result(ZONES)["error"], "invalid_credentials");
    assert_eq!(test(&browser)["ok"], true);
    assert_eq!((&user.result(ZONES)["status"], &saved(&browser)["password_refused"]), (&json!(200), &json!(false)));
}

#[test]
fn no_mix_of_saves_tests_and_runs_sends_a_fourth_wrong_password() {
    let mut app = TestApp::start();
    let simulator = simulator();
    let (user, browser) = newcomer(&app);
    save(&browser, &simulator, json!({ "password": "wrong" }));
    std::thread::scope(|scope| (0..6).for_each(|_| _ = scope.spawn(|| test(&browser))));
    for _ in 0..3 {
        browser.fetch("DELETE", "/api/v1/controller", Value::Null);
        save(&browser, &simulator, json!({ "password": "wrong" }));
        assert_eq!(user.result(ZONES)["error"], "invalid_credentials");
    }
    app.restart();
    assert_mentions(failure(&save(&browser, &simulator, json!({})).json()["test"]), "Test again in 15 minutes");
    assert!((1..=3).contains(&simulator.counts().refused_logons), "{:?}", simulator.counts());

    app.clock.advance(Duration::from_mins(15));
    assert_eq!(user.result(ZONES)["status"], 200, "the right password was never refused, so it needs no test");
    assert_eq!(test(&browser)["ok"], true);
}

#[test]
fn tests_while_the_controller_restarts_do_not_count_against_the_password() {
    let app = TestApp::start();
    let simulator = simulator();
    let (user, browser) = newcomer(&app);
    save(&browser, &simulator, json!({}));
    simulator.inject(Fault::reply(503, "").on("/serviceTicket").method("POST"));
    (0..5).for_each(|_| assert_mentions(failure(&test(&browser)), "HTTP 503"));
    simulator.clear_faults();
    assert_eq!(saved(&browser)["password_refused"], false);
    assert_eq!(user.result(ZONES)["status"], 200);
}

#[test]
fn tests_that_meet_a_bare_401_send_three_logons_and_are_held_back_only_for_the_pause() {
    let app = TestApp::with_limits(|limits| limits.logon_retry = Duration::from_secs(60));
    let simulator = simulator();
    let (user, browser) = newcomer(&app);
    save(&browser, &simulator, json!({}));
    simulator.reset_observations();
    simulator.inject(Fault::reply(401, "").on("/serviceTicket").method("POST"));
    (0..3).for_each(|_| assert_mentions(failure(&test(&browser)), "not SmartZone's refusal"));
    (0..3).for_each(|_| assert_mentions(failure(&test(&browser)), "The password was not tried"));
    assert_eq!(user.result(ZONES)["error"], "invalid_host");
    assert_eq!(simulator.requests().iter().filter(|request| request.method == "POST").count(), 3);

    simulator.clear_faults();
    app.clock.advance(Duration::from_secs(60));
    assert_eq!(user.result(ZONES)["status"], 200);
    assert_eq!(test(&browser)["ok"], true);
}

#[test]
fn a_background_run_goes_on_through_a_test_and_shares_its_new_ticket() {
    let app = TestApp::start();
    let simulator = simulator();
    let (user, browser) = newcomer(&app);
    save(&browser, &simulator, json!({}));
    let code = "
        const statuses = new Set();
        for (let status; status !== 418; await new Promise((resolve) => setTimeout(resolve, 100))) {
            statuses.add(status = (await call({path: '/rkszones'})).status);
        }
        return [...statuses]";
    let calls = || simulator.requests().iter().filter(|request| request.path.ends_with("/rkszones")).count();
    let start = json!({ "code": code, "background": true }).to_string();
    let run = user.send("POST", "/api/v1/runs?wait=0", &[], start).json()["run_id"].take();
    eventually("it has begun", || calls() > 0);
    assert_eq!(test(&browser)["ok"], true);
    // Long enough for the run's settings to be checked.
    let before = calls();
    eventually("it goes on", || calls() > before + 15);
    simulator.inject(Fault::reply(418, "{}").on("/rkszones"));
    let reply = user.tool(json!({ "run_id": run }));
    assert_eq!(reply["result"], json!([200, 418]), "{reply}");
    eventually("one ticket is left", || simulator.counts().live_tickets == 1);
}

#[test]
fn saves_and_tests_share_one_limit_for_each_user() {
    let app = TestApp::with_limits(|limits| limits.controller_tests = 2);
    let simulator = simulator();
    let (_, browser) = newcomer(&app);
    assert_mentions(save(&browser, &simulator, json!({})).header("ratelimit"), "r=1");
    assert_eq!(test(&browser)["ok"], true);
    let connections = simulator.counts().connections;

    let refused = save(&browser, &simulator, json!({ "label": "later" }));
    assert_eq!((refused.status, &saved(&browser)["label"]), (429, &json!("")));
    assert!((800..=900).contains(&refused.header("retry-after").parse::<u32>().unwrap()));
    assert_eq!(
        (&test(&browser)["error"]["code"], simulator.counts().connections),
        (&json!("rate_limited"), connections)
    );
    assert_mentions(browser.submit("/controller/test", &[]).text, "try again in 15 minutes");
    assert_eq!(save(&newcomer(&app).1, &simulator, json!({})).status, 200);
    app.clock.advance(Duration::from_mins(15));
    assert_eq!(test(&browser)["ok"], true);
}
