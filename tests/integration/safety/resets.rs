//! No change resets what it omits. The simulator's own tests show that a partial PUT would.

use serde_json::{Value, json};
use sz_mcp::simulator::{Fault, Options, Service, Simulator, Swagger};

use super::{AP, assert_refused, start, wlan};
use crate::support::app::{EVERYTHING, TestApp, WRITE, form, small};
use crate::support::client::Client;
use crate::support::{assert_mentions, shared};

fn on_switches(method: &str, path: &str, body: &Value) -> Value {
    json!({ "surface": "switchm", "method": method, "path": path, "body": body })
}

fn rows(user: &Client, path: &str) -> Vec<Value> {
    user.call(on_switches("POST", path, &json!({ "limit": 1000 })))["body"]["list"].as_array().unwrap().clone()
}

fn with(object: &Value, changes: Value) -> Value {
    let mut object = object.clone();
    object.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    object
}

#[test]
fn a_put_that_would_reset_a_port_is_refused_with_or_without_a_catalog() {
    for swagger in [Swagger::Usual, Swagger::Hidden] {
        let (app, simulator, user) = start(EVERYTHING);
        simulator.set_swagger(Service::Switches, swagger);
        app.connect(&user, form(&simulator));
        let path = format!("/portSettings/{}", rows(&user, "/portSettings/query")[0]["id"].as_str().unwrap());
        let rename = json!({ "portName": "Lobby" });
        for spelling in [path.clone(), format!("/v13_1/{path}/")] {
            assert_refused(&user, on_switches("put", &spelling, &rename), "portEnabled, ");
        }
        assert_refused(&user, on_switches("PUT", &path, &Value::Null), "portName");
        assert_refused(&user, on_switches("PUT", "/portSettings/none", &rename), "could not be read");
        let planned =
            json!({ "code": "return call(input)", "input": on_switches("PUT", &path, &rename), "dry_run": true });
        assert_eq!(user.tool(planned)["result"]["error"], "not_permitted");
        assert_eq!(simulator.counts().attempted_changes, 0);
    }
}

#[test]
fn a_port_on_any_firmware_takes_back_what_its_get_gave() {
    let (_app, _simulator, user) = start(WRITE);
    let ports = rows(&user, "/portSettings/query");
    let switches = rows(&user, "/switch");
    assert_ne!(switches[0]["firmwareVersion"], switches[1]["firmwareVersion"]);
    for switch in &switches[..2] {
        let port = ports.iter().find(|port| port["switchId"] == switch["id"] && port["taggedVlans"] == "10,20,30");
        let path = format!("/portSettings/{}", port.unwrap()["id"].as_str().unwrap());
        let read = || user.call(on_switches("GET", &path, &Value::Null))["body"].clone();
        let before = read();
        let put = |changes| user.call(on_switches("PUT", &path, &with(&before, changes)));

        assert_eq!(put(json!({ "portName": "Lobby" }))["status"], 200);
        let after = read();
        assert_eq!(after, with(&before, json!({ "portName": "Lobby", "updatedTime": after["updatedTime"] })));
        assert_eq!(put(json!({ "taggedVlans": null, "pppoeIa": null }))["status"], 200);
        assert!(read()["taggedVlans"] != before["taggedVlans"] && read()["poeEnabled"] == before["poeEnabled"]);
        assert_eq!(put(json!({ "port": "9/9/9" }))["status"], 422, "a changed member is never left out");
    }
}

#[test]
fn a_bulk_change_and_a_vlan_are_guarded_too() {
    let (_app, simulator, user) = start(WRITE);
    let port = rows(&user, "/portSettings/query").into_iter().find(|port| port["taggedVlans"] == "10,20,30").unwrap();
    let mut bulk = with(&port, json!({ "idList": [port["port"]], "poeEnabled": false }));
    bulk.as_object_mut().unwrap().remove("taggedVlans");
    let request = |body: &Value| on_switches("POST", "/portSettings/bulk", body);
    assert_refused(&user, request(&bulk), "omits: taggedVlans. Use update(");
    assert_refused(&user, request(&with(&bulk, json!({ "idList": ["9/9/9"] }))), "could not be read");
    let vlan = format!("/vlans/{}", rows(&user, "/vlans/query")[0]["id"].as_str().unwrap());
    assert_refused(&user, on_switches("PUT", &vlan, &json!({ "name": "Voice" })), "spanningTree");
    assert_eq!(simulator.counts().attempted_changes, 0);

    let whole = user.call(on_switches("GET", &vlan, &Value::Null))["body"].clone();
    let reply = user.call(on_switches("PUT", &vlan, &with(&whole, json!({ "name": "Voice" }))));
    assert!(whole["arpInspectionTrustPort"] == "" && reply["ok"] == true, "{reply}");

    let reply = user.call(request(&with(&bulk, json!({ "ignoreList": ["taggedVlans"] }))));
    assert_eq!(reply["ok"], true, "{reply}");
    let after = rows(&user, "/portSettings/query").into_iter().find(|it| it["id"] == port["id"]).unwrap();
    assert!(after["poeEnabled"] == false && after["taggedVlans"] == port["taggedVlans"]);
}

fn a_put_cannot_open_a_wlan(options: Options) {
    let app = TestApp::start();
    let simulator = Simulator::start(options).unwrap();
    let user = app.user(&simulator, EVERYTHING);
    let path = wlan(&user, "Guest");
    let put = |body: &Value| json!({ "method": "PUT", "path": path, "body": body });
    let before = user.call(json!({ "path": path }))["body"].clone();
    let refusal = user.call(put(&json!({ "name": "Guest", "ssid": "Visitors" })));
    ["encryption", "vlan", "Use PATCH"].iter().for_each(|part| assert_mentions(&refusal["message"], part));
    assert_refused(&user, put(&with(&before, json!({ "encryption": { "method": "WPA2" } }))), "encryption.passphrase");
    let not_the_object = ["<html>", "", "{}", r#""starting""#, r#"{"message": "busy", "errorCode": 151}"#];
    let failures = [(403, "<html>"), (404, "<html>"), (500, "{}")];
    for (status, body) in not_the_object.map(|body| (200, body)).into_iter().chain(failures) {
        simulator.inject(Fault::reply(status, body).on(&path).method("GET"));
        assert_mentions(&user.call(put(&json!({ "name": "Guest" })))["message"], "could not be read");
        simulator.clear_faults();
    }
    assert_eq!(simulator.counts().attempted_changes, 0);

    let reply = user.call(put(&with(&before, json!({ "ssid": "Visitors" }))));
    assert_eq!(reply["status"], 204, "{reply}");
    let after = user.call(json!({ "path": path }))["body"].clone();
    assert!(
        after["ssid"] == "Visitors" && after["encryption"] == before["encryption"] && after["vlan"] == before["vlan"]
    );

    simulator.reset_observations();
    assert_eq!(user.call(json!({ "method": "PUT", "path": format!("{AP}/reboot") }))["status"], 204);
    assert_eq!(simulator.requests()[0].method, "PUT", "an action has no object to read first");
}

#[test]
fn a_put_cannot_open_a_wlan_by_the_built_in_document() {
    a_put_cannot_open_a_wlan(small());
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn a_put_cannot_open_a_wlan_by_the_vendors_document() {
    let Some(spec) = shared::path("smartzone/wsg-v13_1.json") else { return };
    a_put_cannot_open_a_wlan(Options { spec: Some(spec), ..small() });
}
