//! The simulator's own tests show that a partial PUT turns a port off.

use serde_json::{Value, json};
use sz_mcp::simulator::{Service, Swagger};

use super::{assert_refused, start};
use crate::support::app::EVERYTHING;

#[test]
fn a_put_that_would_reset_a_port_is_refused_with_or_without_a_catalog() {
    for swagger in [Swagger::Usual, Swagger::Hidden] {
        let (app, simulator, user) = start(EVERYTHING);
        simulator.set_swagger(Service::Switches, swagger);
        app.connect(&user, crate::support::app::form(&simulator));
        let ports =
            user.call(json!({ "surface": "switchm", "method": "POST", "path": "/portSettings/query", "body": {} }));
        let path = format!("/portSettings/{}", ports["body"]["list"][0]["id"].as_str().unwrap());
        let read = || user.call(json!({ "surface": "switchm", "path": path }))["body"].clone();
        let put =
            |path: &str, body: &Value| json!({ "surface": "switchm", "method": "put", "path": path, "body": body });
        let (before, rename) = (read(), json!({ "portName": "Lobby" }));

        for spelling in [path.clone(), format!("/v13_1/{path}/")] {
            assert_refused(&user, put(&spelling, &rename), "omits: portEnabled, poeEnabled,");
        }
        assert_refused(&user, put(&path.replace("portSettings", "PORTSETTINGS"), &rename), "resets what it omits");
        assert_refused(&user, put(&path, &Value::Null), "portName");
        assert_refused(&user, put("/portSettings/none", &rename), "could not be read");
        let planned = user.tool(json!({ "code": "return call(input)", "input": put(&path, &rename), "dry_run": true }));
        assert_eq!(planned["result"]["error"], "not_permitted");
        assert_eq!(simulator.counts().attempted_changes, 0);

        let mut whole = before.clone();
        whole
            .as_object_mut()
            .unwrap()
            .retain(|name, value| !value.is_null() && !["id", "switchId", "groupId", "port"].contains(&name.as_str()));
        whole["portName"] = "Lobby".into();
        assert_eq!(user.call(put(&path, &whole))["status"], 200);
        let after = read();
        assert!(after["portName"] == "Lobby" && after["portEnabled"] == true && after["poeEnabled"] == true);

        whole["taggedVlans"] = Value::Null;
        assert_eq!(user.call(put(&path, &whole))["status"], 200);
        assert!(before["taggedVlans"].is_string() && read()["taggedVlans"].is_null());
    }
}
