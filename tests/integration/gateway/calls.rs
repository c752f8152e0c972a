//! What `call` sends, where it may send it, and what it makes of the answer.

use std::time::Duration;

use serde_json::json;
use sz_mcp::controllers::ControllerForm;
use sz_mcp::simulator::Fault;

use crate::support::app::{READ, TestApp, WRITE, form, simulator};
use crate::support::assert_mentions;

#[test]
fn requests_are_sent_as_models_write_them() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, WRITE);
    let sent = |request: serde_json::Value| {
        let method = request["method"].as_str().unwrap().trim().to_uppercase();
        user.call(request);
        simulator
            .requests()
            .into_iter()
            .rfind(|arrived| arrived.method == method && arrived.query.contains("ST-"))
            .unwrap()
    };
    let query = json!({ "name": "a&b=c #é", "id": [1, 2], "absent": null });
    let get = sent(json!({ "method": " get", "path": "rkszones/?listSize=5", "query": query, "surface": "WSG" }));
    assert_eq!(get.path, "/wsg/api/public/v13_1/rkszones");
    assert!(get.query.starts_with("listSize=5&name=a%26b%3Dc%20%23%C3%A9&id=1&id=2&serviceTicket="), "{}", get.query);

    let delete = sent(json!({ "method": "DELETE", "path": "/blockClient", "body": r#"{"idList": ["x"]}"# }));
    assert_eq!((delete.method.as_str(), delete.body.as_str()), ("DELETE", r#"{"idList":["x"]}"#));

    let files = json!({ "uploadFile": { "name": "a\"\r\n.csv", "content": "User Name\r\nann" } });
    let upload = sent(json!({ "method": "POST", "path": "/rkszones/z/wlans/1/dpsk/upload", "files": files }));
    assert_mentions(&upload.body, "name=\"uploadFile\"; filename=\"a%22%0D%0A.csv\"");
    assert_mentions(&upload.body, "\r\n\r\nUser Name\r\nann\r\n--");
}

#[test]
fn a_request_that_cannot_be_sent_as_written_is_refused_with_the_fix() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, WRITE);
    for (request, fix) in [
        (r#"{path: "/../../../switchm/api/v13_1/switch"}"#, ".."),
        (r#"{path: "/rkszones/%2e%2e%2f%2e%2e/scg"}"#, "encoded slashes"),
        (r#"{path: "https://other.example/rkszones"}"#, "not be a URL"),
        (r#"{path: "/aps/{apMac}"}"#, "placeholder"),
        (r#"{path: "/rkszones", query: {_method: "DELETE"}}"#, "as method"),
        (r#"{path: "/rkszones", query: {filter: {a: 1}}}"#, "go in body"),
        (r#"{method: "TRACE", path: "/rkszones"}"#, "GET, POST"),
        (r#"{path: "/rkszones", surface: "scg"}"#, "switchm"),
        (r#"{method: "DELETE", path: "/blockClient", data: {}}"#, "unknown option data"),
        (r#"{method: "POST", path: "/query/ap", body: Array(200).fill(0).reduce((inner) => [inner])}"#, "128 levels"),
        (
            r#"{method: "POST", path: "/query/ap", body: Array(120).fill().reduce((inner) => [inner])}"#,
            "[0] is undefined, which",
        ),
    ] {
        let reply = user.result(&format!("return call({request})"));
        assert_eq!(
            (&reply["ok"], &reply["status"], &reply["error"]),
            (&json!(false), &json!(0), &json!("invalid_request"))
        );
        assert_mentions(&reply["message"], fix);
    }
    assert_eq!(simulator.counts().requests, 0);
}

#[test]
fn odd_replies_are_told_apart_from_good_ones() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    let answer = |fault: Fault| {
        simulator.inject(fault.on("/rkszones").times(1));
        user.call(json!({ "path": "/rkszones" }))
    };
    let with_header = |status, name: &str, value: &str, body: &str| Fault::Reply {
        status,
        headers: vec![(name.into(), value.into())],
        body: body.into(),
    };
    assert_eq!(answer(Fault::reply(200, "")), json!({ "ok": true, "status": 200, "body": null }));
    let text = answer(Fault::reply(200, "Service starting"));
    assert_eq!((&text["ok"], &text["body"]), (&json!(false), &json!("Service starting")));
    simulator.inject(Fault::reply(200, "3 packets").on("/newer"));
    assert_eq!(user.call(json!({ "path": "/newer/ping" })), json!({ "ok": true, "status": 200, "body": "3 packets" }));
    for fault in [Fault::Truncate, Fault::reply(200, r#"{"list":[{"id":"#), Fault::DropAfter] {
        let reply = answer(fault);
        assert_eq!((&reply["ok"], &reply["error"]), (&json!(false), &json!("network_error")), "{reply}");
    }
    assert_mentions(&answer(with_header(200, "Content-Type", "text/html", "<html>"))["message"], "web page");

    let elsewhere = crate::support::app::simulator();
    assert_eq!(answer(with_header(302, "Location", &elsewhere.url(), ""))["status"], 302);
    assert_eq!(elsewhere.counts().connections, 0);
}

#[test]
fn misleading_statuses_get_hints() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, WRITE);
    for (request, status, hint) in [
        (json!({ "path": "/rkszones/no-such-zone" }), 403, "does not exist"),
        (json!({ "path": "/rkszones/undefined/wlans" }), 403, "the variable"),
        (json!({ "path": "/rkzones" }), 404, "/rkszones"),
        (json!({ "method": "POST", "path": "/query/ap", "body": { "page": 0 } }), 400, "page"),
    ] {
        let reply = user.call(request);
        assert_eq!(reply["status"], status, "{reply}");
        assert_mentions(&reply["hint"], hint);
    }
    simulator.inject(Fault::reply(200, r#"{"successAps":[],"failAps":["00:00:5E:00:53:01"]}"#).on("/aps/move"));
    let moved = user.run(r#"await call({method: "POST", path: "/aps/move", body: {}})"#);
    assert_mentions(&moved["warnings"], "failAps");
}

#[test]
fn an_unapproved_certificate_gets_no_request_and_shows_its_fingerprint() {
    let app = TestApp::start();
    let simulator = simulator();
    let unpinned = app.user_without_controller(READ);
    let pinned = app.user(&simulator, READ);
    app.connect(&unpinned, ControllerForm { pins: Vec::new(), ..form(&simulator) });
    assert_eq!(pinned.call(json!({ "path": "/rkszones" }))["status"], 200);
    for user in [unpinned, pinned] {
        simulator.reset_observations();
        let reply = user.call(json!({ "path": "/rkszones" }));
        assert_eq!((&reply["error"], simulator.counts().requests), (&json!("untrusted_certificate"), 0));
        assert_mentions(&reply["message"], &simulator.pin());
        simulator.swap_certificate().unwrap();
    }
}

#[test]
fn loopback_is_refused_in_any_spelling_unless_its_range_is_allowed() {
    let app = TestApp::with_settings(|settings| settings.controllers.allow.clear());
    let simulator = simulator();
    let user = app.user_without_controller(READ);
    for host in ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"] {
        app.connect(
            &user,
            ControllerForm { host: format!("{host}:{}", simulator.address().port()), ..form(&simulator) },
        );
        let reply = user.call(json!({ "path": "/rkszones" }));
        assert_eq!(reply["error"], "invalid_host");
        assert_mentions(&reply["message"], "controllers.allow = [");
    }
    assert_eq!(simulator.counts().connections, 0);
}

#[test]
fn a_change_to_a_controller_that_is_down_is_not_sent() {
    let app = TestApp::with_limits(|limits| limits.user_idle = Duration::from_millis(50));
    let simulator = simulator();
    let user = app.user(&simulator, WRITE);
    user.call(json!({ "path": "/rkszones" }));
    drop(simulator);
    crate::support::eventually("its connections are gone", || app.rooms().services.metrics.active_users.get() == 0);
    let reply = user.run(r#"return call({method: "PUT", path: "/aps/00:00:5E:00:53:01/reboot"})"#);
    assert_eq!(reply["result"]["error"], "network_error");
    assert_eq!(reply["calls"]["changes"][0]["outcome"], "not_sent");
}
