//! Errors that teach, and the rarer kinds of request, against the vendor's Swagger.

use serde_json::{Value, json};
use sz_mcp::simulator::Fault;

use super::{FIRST_AP, Lab, vendor_options};
use crate::support::assert_mentions;

fn request(method: &str, path: &str, body: Value) -> Value {
    json!({ "method": method, "path": path, "body": body })
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn a_refusal_names_the_field_and_what_is_allowed_and_so_does_a_dry_run() {
    let Some(lab) = vendor_options().map(Lab::start) else { return };
    let ap = format!("/aps/{FIRST_AP}");
    let wlan = lab.wlan("Cork Office", "Guest");
    let patch = |path, body| request("PATCH", path, body);
    for (request, status, hint) in [
        (patch(&ap, json!({ "deviceName": "Lobby" })), 400, r#"did you mean "name"?"#),
        (patch(&ap, json!({ "name": 5 })), 400, "body.name must be a string"),
        (patch(&wlan, json!({ "vlan": { "accessVlan": 5000 } })), 400, "body.vlan.accessVlan must be 1 to 4094"),
        (patch(&wlan, json!({ "encryption": { "method": "wpa2" } })), 400, r#"method must be one of "WPA2""#),
        (request("POST", "/clients/disconnect", json!({ "mac": FIRST_AP })), 400, "body.apMac is required"),
        (request("POST", &format!("{ap}/reboot"), Value::Null), 405, "PUT /aps/{apMac}/reboot"),
        (request("POST", "/aps/mvoe/all", json!({})), 404, "The catalog has no POST"),
        (request("PUT", "/portSettings/1", json!({})), 404, r#"(surface "switchm")"#),
    ] {
        let sent = lab.owner.call(request.clone());
        assert_eq!(sent["status"], status, "{sent}");
        assert_mentions(sent["hint"].as_str().unwrap(), hint);
        let planned = lab.owner.tool(json!({ "code": "return call(input)", "input": request, "dry_run": true }));
        assert_eq!(planned["result"]["hint"], sent["hint"]);
        assert_mentions(planned["warnings"][0].as_str().unwrap(), hint);
    }
    for status in [422, 500] {
        lab.simulator.inject(Fault::reply(status, "{}").on(&ap).times(1));
        assert_mentions(&lab.owner.call(patch(&ap, json!({ "name": "x" })))["hint"], "body.name must be");
    }
    assert_eq!(lab.changes(), 0);
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn misleading_answers_are_explained() {
    let Some(lab) = vendor_options().map(Lab::start) else { return };
    let with_keys = json!({ "name": "Keys", "ssid": "Keys", "dpsk": { "dpskEnabled": true } });
    let by_status = json!({ "filters": [{ "type": "STATUS", "value": "Offline" }] });
    for (request, status, hint) in [
        (request("GET", "/aps/00:00:5E:FF:FF:FF", Value::Null), 403, "does not exist"),
        (request("POST", "/query/aps", json!({})), 404, "Nearest: POST /query/ap,"),
        (request("POST", "/query/ap", by_status), 400, "body.filters[0].type must be one of"),
        (request("POST", &format!("{}/wlans", lab.zone("Cork Office")), with_keys), 500, "create the WLAN, then PATCH"),
    ] {
        let reply = lab.owner.call(request);
        assert_eq!(reply["status"], status, "{reply}");
        assert_mentions(&reply["hint"], hint);
    }

    let zone = &lab.get(&lab.zone("Cork Office"))["id"];
    let warnings = |mac| {
        let request = request("POST", "/aps/move", json!({ "targetZoneId": zone, "apMacs": [mac] }));
        lab.owner.run(&format!("return call({request})"))["warnings"].clone()
    };
    assert_mentions(warnings("00:00:5E:FF:FF:FF"), "failAps");
    assert_eq!(warnings(FIRST_AP), Value::Null);
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn a_call_that_meets_a_hidden_trap_is_warned_and_one_that_avoids_it_is_not() {
    let Some(lab) = vendor_options().map(Lab::start) else { return };
    let zone = &lab.get(&lab.zone("Cork Office"))["id"];
    let with_group = json!({ "targetZoneId": zone, "targetApGroupId": "a-group", "apMacs": [FIRST_AP] });
    let sorted = json!({ "sortInfo": { "sortColumn": "vlanId", "dir": "ASC" } });
    let vlans = |body| json!({ "method": "POST", "path": "/vlans/query", "surface": "switchm", "body": body });
    let warnings = |request| {
        lab.owner.tool(json!({ "code": "await call(input); return 1", "input": request, "dry_run": true }))["warnings"]
            .clone()
    };
    assert_mentions(warnings(request("POST", "/alert/alarmSummary", json!({}))), "can give zeros");
    assert_mentions(warnings(request("POST", "/aps/move", with_group)), "can ignore targetApGroupId");
    assert_mentions(warnings(vlans(sorted)), "Leave out sortInfo");
    assert_eq!(warnings(vlans(json!({}))), Value::Null);
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn an_upload_and_a_delete_with_a_body_take_effect() {
    let Some(lab) = vendor_options().map(Lab::start) else { return };
    let keys = format!("{}/dpsk", lab.wlan("Ashford Campus", "Residents"));
    let code = "const file = name => `User Name,MAC Address,Passphrase\\r\\n${name},,key-of-${name}\\r\\n`;
        for (const content of [file('zoë'), new TextEncoder().encode(file('bo'))])
          await call({method: 'POST', path: input + '/upload', files: {uploadFile: {name: 'keys.csv', content}}});
        return (await paginate(input)).list.slice(8).map(key => key.passphrase)";
    assert_eq!(lab.owner.tool(json!({ "code": code, "input": keys }))["result"], json!(["key-of-zoë", "key-of-bo"]));
    assert_eq!(lab.owner.tool(json!({ "code": code, "input": keys, "dry_run": true }))["warnings"], Value::Null);

    let blocks = ["02:00:5E:00:00:01", "02:00:5E:00:00:02"].map(|mac| json!({ "mac": mac, "apMac": FIRST_AP }));
    let made = lab.owner.call(request("POST", "/blockClient", json!({ "blockClientList": blocks })));
    lab.owner.call(request("DELETE", "/blockClient", json!({ "idList": [made["body"][0]["id"]] })));
    assert_eq!(lab.query("/blockClient/query", "rows.map(block => block.mac)"), json!(["02:00:5E:00:00:02"]));
}
