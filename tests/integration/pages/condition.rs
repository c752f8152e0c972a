//! What the pages say of a controller after its last test.

use serde_json::json;
use sz_mcp::simulator::Fault;

use super::{ZONES, newcomer, save};
use crate::support::app::{TestApp, simulator};
use crate::support::browser::Browser;
use crate::support::{assert_mentions, eventually};

/// Only a controller that is connected has the green steps of its test.
#[track_caller]
fn assert_condition(browser: &Browser, label: &str) {
    let badge = format!(">{label}</span>");
    // Home first, which knows only what has been kept.
    eventually(&format!("Home says {label}"), || browser.get("/").text.contains(&badge));
    assert_eq!(browser.get("/").text.contains("Needs attention"), label != "Connected");
    eventually(&format!("Controller says {label}"), || browser.get("/controller").text.contains(&badge));
    assert_eq!(browser.get("/controller").text.contains(r#"<li class="good">"#), label == "Connected");
}

#[test]
fn the_pages_follow_what_runs_find_out() {
    let app = TestApp::start();
    let simulator = simulator();
    let (user, browser) = newcomer(&app);
    save(&browser, &simulator, json!({}));
    assert_condition(&browser, "Connected");

    simulator.inject(Fault::reply(503, "").on("/"));
    assert_eq!(user.result(ZONES)["status"], 503);
    assert_condition(&browser, "Not answering");
    simulator.clear_faults();
    assert_eq!(user.result(ZONES)["status"], 200);
    assert_condition(&browser, "Connected");

    simulator.set_password("changed by a colleague");
    simulator.expire_tickets();
    assert_eq!(user.result(ZONES)["error"], "invalid_credentials");
    assert_condition(&browser, "Password refused");

    simulator.swap_certificate().unwrap();
    eventually("the old connection is closed", || browser.get("/controller").text.contains("certificate has changed"));
    assert_condition(&browser, "Needs approval");
}

#[test]
fn the_controller_page_finds_out_by_itself_and_sends_no_password() {
    let app = TestApp::start();
    let simulator = simulator();
    let (_, browser) = newcomer(&app);
    save(&browser, &simulator, json!({}));
    simulator.reset_observations();
    simulator.inject(Fault::reply(502, "").on("/"));
    assert_mentions(browser.get("/controller").text, ">Not answering<");
    assert_condition(&browser, "Not answering");
    simulator.clear_faults();
    eventually("Home's script learns that it is back", || browser.get("/controller/condition").text == "Connected");
    assert_condition(&browser, "Connected");
    assert!(simulator.requests().iter().all(|request| request.path.ends_with("/apiInfo")));
}

#[test]
fn a_run_that_works_corrects_what_a_page_found() {
    let app = TestApp::start();
    let simulator = simulator();
    let (user, browser) = newcomer(&app);
    save(&browser, &simulator, json!({}));
    assert_eq!(user.result(ZONES)["status"], 200);
    simulator.inject(Fault::reply(502, "").on("/apiInfo").times(1));
    assert_eq!(browser.get("/controller/condition").text, "Not answering");
    assert_eq!(user.result(ZONES)["status"], 200);
    assert_condition(&browser, "Connected");
}

#[test]
fn a_controller_that_never_connected_is_not_set_up() {
    let app = TestApp::start();
    let simulator = simulator();
    let (_, browser) = newcomer(&app);
    save(&browser, &simulator, json!({ "password": "wrong" }));
    let home = browser.get("/");
    assert_eq!(home.between(r#"class="current"><h3>"#, "<"), "Connect your controller");
    assert_mentions(home.text, "has never connected");
}
