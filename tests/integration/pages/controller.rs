//! Saving a controller, and its pins.

use std::time::Duration;

use serde_json::{Value, json};
use sz_mcp::simulator::{Fault, Simulator};

use super::{HOSTILE, ZONES, assert_only_as_text, newcomer, save, saved, test};
use crate::support::app::{TestApp, simulator};
use crate::support::browser::Browser;
use crate::support::client::Response;
use crate::support::{assert_mentions, eventually};

fn fill_in(browser: &Browser, simulator: &Simulator, password: &str, next: &str) -> Response {
    let host = format!(" {}/wsg/ ", simulator.url().to_uppercase());
    let username = simulator.username();
    browser.submit("/controller", &[("host", &host), ("username", &username), ("password", password), ("next", next)])
}

/// Presses the button of the approval form on `page`.
fn approve(browser: &Browser, page: &Response) -> Response {
    let shown = |name| (name, page.between(&format!(r#"name="{name}" value=""#), "\""));
    browser.post("/controller/pins", &["host", "fingerprint", "replace", "next"].map(shown))
}

/// Presses a button under the new settings that `page` shows.
fn decide(browser: &Browser, page: &Response, choice: &str) -> Response {
    browser.submit(
        "/controller/candidate",
        &[("revision", page.between(r#"name="revision" value=""#, "\"")), ("choice", choice)],
    )
}

#[test]
fn settings_that_fail_replace_nothing_until_the_user_insists() {
    let app = TestApp::start();
    let simulator = simulator();
    let (user, browser) = newcomer(&app);
    save(&browser, &simulator, json!({}));
    let working = saved(&browser);
    let elsewhere = self::simulator();
    elsewhere.inject(Fault::reply(200, "<html>").on("/"));

    let mistyped = decide(&browser, &fill_in(&browser, &elsewhere, "hunter2", ""), "approve");
    assert_mentions(&mistyped.text, "The new settings are not saved");
    assert!(mistyped.text.contains("does not look like a SmartZone") && !mistyped.text.contains("hunter2"));
    let refused = fill_in(&browser, &simulator, "wrong", "");
    assert_mentions(&refused.text, "refused the username or password");
    assert_mentions(decide(&browser, &mistyped, "insist").text, "changed at the same moment");
    assert_eq!((saved(&browser), &user.result(ZONES)["status"]), (working.clone(), &json!(200)));
    assert_eq!(simulator.counts().logons, 1, "the working ticket stays");
    assert!(!decide(&browser, &refused, "discard").text.contains("not saved"));

    let refused = fill_in(&browser, &simulator, "wrong", "");
    assert_mentions(decide(&browser, &refused, "insist").text, ">Password refused<");
    assert_eq!(user.result(ZONES)["error"], "invalid_credentials");
    assert_eq!((&saved(&browser)["pins"], simulator.counts().refused_logons), (&working["pins"], 2));
}

#[test]
fn waiting_settings_lose_a_certificate_that_is_withdrawn() {
    let app = TestApp::start();
    let simulator = simulator();
    let (_, browser) = newcomer(&app);
    save(&browser, &simulator, json!({}));
    fill_in(&browser, &simulator, "wrong", "");
    let page = browser.submit("/controller/pins/remove", &[("fingerprint", &simulator.pin())]);
    let page = decide(&browser, &page, "test");
    assert_eq!(simulator.counts().refused_logons, 1, "the password is not sent again");
    assert_mentions(decide(&browser, &page, "insist").text, "The new settings are saved");
    assert_eq!(saved(&browser)["pins"], json!([]));
}

#[test]
fn waiting_settings_share_the_certificates_approved_for_their_address() {
    let app = TestApp::start();
    let simulator = simulator();
    let (_, browser) = newcomer(&app);
    let old = simulator.pin();
    save(&browser, &simulator, json!({}));
    simulator.swap_certificate().unwrap();
    let page = fill_in(&browser, &simulator, "wrong", "");
    assert_mentions(page.between(r#"id="candidate""#, "</form>"), "The certificate has changed");
    let page = browser.submit("/controller/pins", &[("fingerprint", &simulator.pin())]);
    assert!(!page.text.contains("The certificate has changed"), "{}", page.text);
    let page = decide(&browser, &page, "test");
    assert_mentions(&page.text, "refused the username or password");
    decide(&browser, &page, "insist");
    assert_eq!(saved(&browser)["pins"], json!([old, simulator.pin()]));

    simulator.swap_certificate().unwrap();
    let page = decide(&browser, &fill_in(&browser, &simulator, "wrong", ""), "approve");
    assert_mentions(&page.text, "The new settings are not saved");
    assert_eq!(saved(&browser)["pins"], json!([simulator.pin()]));
}

#[test]
fn a_correction_without_a_password_keeps_the_waiting_one() {
    let app = TestApp::start();
    let first = simulator();
    let second = simulator();
    let (_, browser) = newcomer(&app);
    save(&browser, &first, json!({}));
    fill_in(&browser, &first, "wrong", "");
    assert_mentions(fill_in(&browser, &first, "", "").text, "The new settings are not saved");
    assert_eq!((first.counts().logons, first.counts().refused_logons), (1, 2));
    assert_eq!((fill_in(&browser, &second, "", "").status, second.counts().connections), (422, 0));

    // Past the limit on refused logons.
    app.clock.advance(Duration::from_hours(1));
    second.set_password("the second's own");
    let host = second.url();
    let mistyped = [("host", host.as_str()), ("username", "amdin"), ("password", "the second's own")];
    decide(&browser, &browser.submit("/controller", &mistyped), "approve");
    assert!(!fill_in(&browser, &second, "", "").text.contains("not saved"));
    assert_eq!((&saved(&browser)["pins"], second.counts().logons), (&json!([second.pin()]), 1));
}

#[test]
fn trying_new_settings_counts_against_the_limits_on_tests_and_wrong_passwords() {
    let app = TestApp::with_limits(|limits| limits.controller_tests = 6);
    let simulator = simulator();
    let (_, browser) = newcomer(&app);
    save(&browser, &simulator, json!({}));
    let mut page = fill_in(&browser, &simulator, "wrong", "");
    for _ in 0..4 {
        page = decide(&browser, &page, "test");
    }
    assert_mentions(&page.text, "The password was not tried");
    assert_mentions(decide(&browser, &page, "test").text, "Too many saves and tests");
    assert_eq!(simulator.counts().refused_logons, 3);
}

#[test]
fn a_server_that_is_no_smartzone_is_not_said_to_refuse_the_password() {
    let app = TestApp::start();
    let simulator = simulator();
    let (_, browser) = newcomer(&app);
    simulator.inject(Fault::reply(401, r#"{"message": "Invalid username or password"}"#).on("/"));
    let other = save(&browser, &simulator, json!({})).json();
    assert_eq!(other["password_refused"], false);
    assert_mentions(&other["test"], "does not look like a SmartZone");
    assert_mentions(browser.get("/controller").text, ">Not answering<");
    for _ in 0..4 {
        app.clock.advance(Duration::from_mins(1));
        test(&browser);
    }
    assert_eq!(simulator.requests().iter().filter(|request| request.method == "POST").count(), 3);
}

#[test]
fn saving_leads_to_the_approval_and_then_back_to_where_the_user_came_from() {
    let app = TestApp::start();
    let simulator = simulator();
    for (next, end) in [("/connect?client=cursor", "/connect?client=cursor"), ("//example.com", "/controller")] {
        let (user, browser) = newcomer(&app);
        let page = fill_in(&browser, &simulator, &simulator.password(), next);
        assert!(!page.text.contains(&simulator.password()));
        assert_eq!(approve(&browser, &page).header("location"), end);
        assert_eq!(user.result(ZONES)["status"], 200);
    }
}

#[test]
fn only_the_fingerprint_that_was_shown_is_approved_and_only_for_its_address() {
    let app = TestApp::start();
    let other = simulator();
    let simulator = simulator();
    let (_, browser) = newcomer(&app);
    let page = fill_in(&browser, &simulator, &simulator.password(), "");
    let shown = simulator.pin();
    simulator.swap_certificate().unwrap();
    approve(&browser, &page);
    assert_eq!((&saved(&browser)["pins"], simulator.counts().requests), (&json!([shown]), 0));

    save(&browser, &other, json!({ "pins": [] }));
    approve(&browser, &page);
    assert_mentions(browser.get("/controller").text, "for another address");
    assert_eq!(saved(&browser)["pins"], json!([]));
}

#[test]
fn the_link_in_untrusted_certificate_leads_straight_to_the_approval() {
    let app = TestApp::start();
    let simulator = simulator();
    let (user, browser) = newcomer(&app);
    save(&browser, &simulator, json!({}));
    simulator.swap_certificate().unwrap();
    eventually("the old connection is closed", || user.result(ZONES)["error"] == "untrusted_certificate");
    let refusal = user.result(ZONES);
    let page = browser.get(refusal["message"].as_str().unwrap().rsplit(' ').next().unwrap());
    assert_mentions(&page.text, "The certificate has changed");
    approve(&browser, &page);
    assert_eq!((&saved(&browser)["pins"], &user.result(ZONES)["status"]), (&json!([simulator.pin()]), &json!(200)));
}

#[test]
fn a_second_pin_carries_a_renewal_and_a_removed_one_counts_at_once() {
    let app = TestApp::start();
    let simulator = simulator();
    let (user, browser) = newcomer(&app);
    let old = simulator.pin();
    save(&browser, &simulator, json!({}));
    simulator.swap_certificate().unwrap();
    let add = |pin: &str| browser.fetch("POST", "/api/v1/controller/pins", json!({ "fingerprint": pin }));
    assert_eq!(add(&format!("sha256 Fingerprint={}\n", simulator.pin().to_uppercase())).status, 200);
    assert_eq!(add(&old).json()["pins"], json!([simulator.pin(), old]));
    assert_eq!((&user.result(ZONES)["status"], simulator.counts().logons), (&json!(200), 1));
    assert_mentions(add(&"ab".repeat(32)).text, "remove one first");
    assert_mentions(add("ab:cd").text, "64 hex digits");

    let remove = |pin: &str| browser.fetch("DELETE", &format!("/api/v1/controller/pins/{pin}"), Value::Null).status;
    assert_eq!([remove(&simulator.pin()), remove(&simulator.pin())], [204, 404]);
    assert_eq!(user.result(ZONES)["error"], "untrusted_certificate");
    browser.post("/controller/pins/remove", &[("fingerprint", &old)]);
    assert_eq!(saved(&browser)["pins"], json!([]));
}

#[test]
fn a_new_host_needs_the_password_again_and_an_approval_of_its_own() {
    let app = TestApp::start();
    let first = simulator();
    let second = simulator();
    let (_, browser) = newcomer(&app);
    save(&browser, &first, json!({}));
    assert_mentions(fill_in(&browser, &first, "", "").text, ">Connected<");

    let refused = fill_in(&browser, &second, "", "");
    assert_eq!((refused.status, second.counts().connections), (422, 0));
    assert_mentions(refused.text, "give the password again");
    let awaiting = fill_in(&browser, &second, &second.password(), "");
    assert_eq!((&saved(&browser)["pins"], second.counts().requests), (&json!([first.pin()]), 0));
    assert_mentions(decide(&browser, &awaiting, "approve").text, ">Connected<");
    assert_eq!((&saved(&browser)["pins"], second.counts().logons), (&json!([second.pin()]), 1));
    eventually("the first controller's tickets are logged off", || first.counts().live_tickets == 0);
}

#[test]
fn deleting_logs_off_and_ends_runs() {
    let app = TestApp::start();
    let simulator = simulator();
    let (user, browser) = newcomer(&app);
    save(&browser, &simulator, json!({}));
    assert_mentions(browser.submit("/controller/delete", &[]).text, "Connect your controller");
    assert_eq!(user.run(ZONES)["error"]["code"], "no_controller");
    assert_eq!(browser.get("/api/v1/controller").status, 404);
    eventually("the ticket is logged off", || simulator.counts().live_tickets == 0);
}

#[test]
fn each_field_is_taken_at_its_length_and_refused_one_past_it() {
    let app = TestApp::start();
    let simulator = simulator();
    let (user, browser) = newcomer(&app);
    for (field, most) in [("username", 200), ("password", 500), ("label", 100)] {
        assert_eq!(save(&browser, &simulator, json!({ field: "é".repeat(most) })).status, 200);
        let refused = save(&browser, &simulator, json!({ field: "é".repeat(most + 1) }));
        assert_eq!((refused.status, &refused.json()["error"]["field"]), (422, &json!(field)));
        assert_mentions(refused.text, &format!("at most {most} characters"));
    }
    let host = format!("{}xyz.invalid", "abcdefghij.".repeat(22));
    assert_mentions(save(&browser, &simulator, json!({ "host": format!("a{host}") })).text, "at most 253 characters");
    // Not through a door, whose test would look the name up.
    app.connect(
        &user,
        sz_mcp::controllers::ControllerForm { host: host.clone(), ..crate::support::app::form(&simulator) },
    );
    assert_eq!((host.len(), &saved(&browser)["host"]), (253, &json!(format!("{host}:8443"))));
}

#[test]
fn hostile_fields_and_replies_stay_text() {
    let app = TestApp::start();
    let simulator = simulator();
    let (_, browser) = newcomer(&app);
    assert_only_as_text(&browser.post("/controller", &[("host", HOSTILE), ("next", HOSTILE)]));
    let rights = json!({ "list": [{ "display": HOSTILE, "access": "READ" }] }).to_string();
    simulator.inject(Fault::reply(200, rights).on("/userGroups"));
    for fields in [json!({}), json!({ "label": HOSTILE, "username": HOSTILE })] {
        save(&browser, &simulator, fields);
        assert_only_as_text(&browser.get("/controller"));
    }
}
