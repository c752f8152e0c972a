use serde_json::{Value, json};
use sz_mcp::simulator::{Options, Simulator};

use super::{assert_whole, first_change, read, undo};
use crate::safety::{AP, start, wlan};
use crate::support::app::{EVERYTHING, READ, TestApp, WRITE, small};
use crate::support::client::Client;
use crate::support::{assert_mentions, shared};

fn update(client: &Client, request: Value) -> Value {
    client.tool(json!({ "code": "return update(input)", "input": request }))
}

#[test]
fn one_field_of_a_port_a_vlan_or_a_wlan_changes_and_is_taken_back() {
    let (_app, simulator, user) = start(WRITE);
    let first = |path: &str| {
        let rows =
            user.call(json!({ "surface": "switchm", "method": "POST", "path": format!("{path}/query"), "body": {} }));
        format!("{path}/{}", rows["body"]["list"][0]["id"].as_str().unwrap())
    };
    for (surface, path, body, method, field) in [
        ("switchm", first("/portSettings"), json!({ "portName": "Lobby" }), "PUT", "portName"),
        ("switchm", first("/vlans"), json!({ "name": "Lobby" }), "PUT", "name"),
        (
            "wsg",
            wlan(&user, "Guest"),
            json!({ "encryption": { "algorithm": "TKIP_AES" } }),
            "PATCH",
            "encryption.algorithm",
        ),
    ] {
        let before = simulator.configuration();
        let reply = update(&user, json!({ "surface": surface, "path": path, "body": body }));
        assert_whole(&reply);
        let change = first_change(&reply);
        assert_eq!([&change["method"], &change["effect"], &change["diff"][0]["field"]], [method, "applied", field]);
        assert_eq!(change["diff"].as_array().unwrap().len(), 1, "{change}");
        assert_eq!(before.differences(&simulator.configuration()).len(), 1, "{path}");
        assert_whole(&undo(&user, &reply));
        assert_eq!(before.differences(&simulator.configuration()), [""; 0]);
    }
}

#[test]
fn it_is_held_to_the_same_rights_and_says_how_it_is_used() {
    let (app, simulator, user) = start(WRITE);
    let rename = json!({ "path": AP, "body": { "name": "Lobby" } });
    let refusal = |client: &Client, request| update(client, request)["result"].clone();
    assert_eq!(refusal(&app.token(user.id, READ), rename)["error"], "not_permitted");
    for request in [
        json!({ "path": AP }),
        json!({ "path": AP, "body": [] }),
        json!({ "path": AP, "method": "PUT", "body": { "a": 1 } }),
    ] {
        assert_mentions(&refusal(&user, request)["message"], "update takes");
    }
    let masked = json!({ "path": wlan(&user, "Guest"), "body": { "encryption": { "passphrase": "[masked]" } } });
    assert_mentions(&refusal(&user, masked)["message"], "overwrite the real secret");
    assert_eq!(refusal(&user, json!({ "path": "/aps/00:00:5E:00:00:00", "body": { "name": "x" } }))["ok"], false);
    assert_eq!(simulator.counts().attempted_changes, 0);
}

#[test]
fn a_dry_run_builds_on_its_own_earlier_steps() {
    let (_app, simulator, user) = start(WRITE);
    let code = "for (const name of ['One', 'Two']) await update({path: input, body: {name}})";
    let reply = user.tool(json!({ "code": code, "input": AP, "dry_run": true }));
    assert_eq!(reply["calls"]["changes"][1]["diff"], json!([{ "field": "name", "from": "One", "to": "Two" }]));
    assert_eq!(simulator.counts().attempted_changes, 0);
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn a_put_keeps_a_secret_that_the_program_cannot_see_and_is_refused_if_the_controller_hides_it() {
    let Some(spec) = shared::path("smartzone/wsg-v13_1.json") else { return };
    let simulator = Simulator::start(Options { spec: Some(spec), ..small() }).unwrap();
    let app = TestApp::start();
    let user = app.user(&simulator, EVERYTHING);
    let unseeing = app.token(user.id, sz_mcp::model::Access { secrets: false, ..EVERYTHING });
    let first =
        |collection: &str| format!("{collection}/{}", read(&user, collection)["list"][0]["id"].as_str().unwrap());
    let before = simulator.configuration();

    let snmp = first("/apSnmpAgentProfiles");
    assert_mentions(read(&unseeing, &snmp), "[masked]");
    let kept = update(&unseeing, json!({ "path": snmp, "body": { "description": "Changed" } }));
    assert_eq!([&first_change(&kept)["method"], &first_change(&kept)["effect"]], ["PUT", "applied"]);
    assert_eq!(first_change(&kept)["diff"].as_array().unwrap().len(), 1, "{kept}");

    let refused = update(&user, json!({ "path": first("/adminaaa"), "body": { "name": "Changed" } }));
    assert_mentions(&refused["result"]["message"], "would reset radiusServer.sharedSecret");
    let differences = before.differences(&simulator.configuration());
    assert!(matches!(&differences[..], [only] if only.contains("description")), "{differences:?}");
}

#[test]
fn diff_compares_any_two_values_with_or_without_await() {
    let (_app, _simulator, user) = start(READ);
    let code =
        "const [a, b] = [{n: 1, deep: {x: [1], same: 2}, gone: true}, {n: 2, deep: {x: [2], same: 2}, fresh: null}];
                return [diff(a, b), await diff(a, a), diff(1, 2)]";
    let [fields, none, scalars] = serde_json::from_value::<[Vec<Value>; 3]>(user.result(code)).unwrap();
    for field in [
        json!({ "field": "n", "from": 1, "to": 2 }),
        json!({ "field": "deep.x", "from": [1], "to": [2] }),
        json!({ "field": "gone", "from": true }),
    ] {
        assert!(fields.contains(&field), "{fields:?}");
    }
    assert_eq!((none.len(), &scalars[0]["from"], &scalars[0]["to"]), (0, &json!(1), &json!(2)));
}
